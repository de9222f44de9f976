"""Which processes are alive. One that runs trials locks a file, and the system frees it however it ends.

A lock needs no heartbeat and no clock, and is not fooled by a suspended process or a reused process id.
"""

import contextlib
import uuid
from pathlib import Path

import filelock


class Holders:
    """Call `enter` and `living` only while writing. Then no file is seen made but not yet locked."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "locks"
        self.name = uuid.uuid4().hex
        self._lock = self._lock_of(self.name)

    def enter(self) -> str:
        """Makes this process a holder, and gives its name."""
        if not self._lock.is_locked:
            self._folder.mkdir(exist_ok=True)
            self.living()  # Clears away the files of the dead.
            self._lock.acquire()
        return self.name

    def leave(self) -> None:
        if self._lock.is_locked:
            self._lock.release()
            with contextlib.suppress(OSError):
                Path(self._lock.lock_file).unlink()

    def living(self) -> list[str]:
        return [file.stem for file in self._folder.glob("*.holder") if self.is_alive(file.stem)]

    def is_alive(self, name: str) -> bool:
        lock = self._lock_of(name)
        file = Path(lock.lock_file)
        if name == self.name or not (name.isalnum() and file.exists()):
            return name == self.name and self._lock.is_locked
        try:
            with lock:
                file.unlink(missing_ok=True)
        except OSError:  # Held, or not ours to try: in doubt, a trial is never run twice at once.
            return True
        return False

    def choosing(self) -> filelock.BaseFileLock:
        """Held while choosing trials, so that each command sees the others' and keeps to the budget."""
        self._folder.mkdir(exist_ok=True)
        return filelock.FileLock(self._folder / "choosing")

    def _lock_of(self, name: str) -> filelock.BaseFileLock:
        return filelock.FileLock(self._folder / f"{name}.holder", blocking=False, thread_local=False)
