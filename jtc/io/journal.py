"""An append-only record of finished work, which survives `kill -9`.

It is JSON Lines: a header that says whose journal it is, then one record a line.
"""

import itertools
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from jtc.errors import InputError, check_format
from jtc.io import files

FORMAT = 3


class Journal(files.Closing):
    """Opens or starts the journal at `path`, and holds it against other writers until closed.

    `job` says what the records belong to. A journal of another job is refused and left untouched.
    `version` is the format that a new journal states: the lowest that has its records.
    """

    def __init__(self, path: str | os.PathLike[str], job: Mapping[str, Any], version: int = 1) -> None:
        self.path, self._version = Path(path), version
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(f"{self.path.resolve()}.lock", blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise InputError(f"{self.path} is in use by another writer.") from None
        try:
            self._open(json.loads(json.dumps(job)))
        except BaseException:
            self.close()
            raise

    @property
    def records(self) -> Iterator[dict[str, Any]]:
        """Read afresh each time, so that a long journal takes no memory."""
        return read(self.path)[1]

    def append(self, record: Mapping[str, Any]) -> None:
        """Returns once the record is on disk."""
        if not self._lock.is_locked:
            raise InputError(f"{self.path} is closed.")
        line = json.dumps(record).encode() + b"\n"
        with self.path.open("r+b") as file:
            file.truncate(self._whole_bytes)  # Drops what a crash or a full disk left of a record.
            file.seek(self._whole_bytes)
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._whole_bytes += len(line)

    def close(self) -> None:
        self._lock.release()

    def _open(self, job: dict[str, Any]) -> None:
        if not files.has_content(self.path):
            with files.replacing(self.path.resolve()) as draft:
                draft.write_bytes(json.dumps({"jtc_journal": self._version, "job": job}).encode() + b"\n")
        recorded, records = read(self.path)
        # Compared as text, in which 1, 1.0 and True differ.
        differing = [
            name
            for name in sorted({*job, *recorded})
            if json.dumps(job.get(name), sort_keys=True) != json.dumps(recorded.get(name), sort_keys=True)
        ]
        if differing:
            raise InputError(
                f"{self.path} belongs to another job, which differs in: {', '.join(differing)}. "
                "It was left as it is; choose another place for this job."
            )
        for _ in records:  # Damage must show before anything is added.
            pass
        self._whole_bytes = sum(map(len, _whole_lines(self.path)))
        if self._whole_bytes < self.path.stat().st_size:
            # A last line with no end may have been typed, so the old file is kept.
            with files.replacing(self.path.resolve()) as draft, draft.open("wb") as file:
                file.writelines(_whole_lines(self.path))


def read(path: Path) -> tuple[dict[str, Any], Iterator[dict[str, Any]]]:
    """A journal's job and its whole records so far. It takes no lock, and writes nothing."""
    header = _parse(next(_whole_lines(path), b""))
    if header is None or "jtc_journal" not in header or not isinstance(header.get("job"), dict):
        raise InputError(f"{path} is not a jtc journal.")
    check_format(path, header["jtc_journal"], FORMAT)
    return header["job"], _records(path)


def recorded_job(path: Path) -> Any:
    """The job in a journal's header, or None if there is none."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return (_parse(file.readline()) or {}).get("job")


def _whole_lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from (line for line in file if line.endswith(b"\n"))


def _records(path: Path) -> Iterator[dict[str, Any]]:
    for number, line in itertools.islice(enumerate(_whole_lines(path), start=1), 1, None):
        if (record := _parse(line)) is None:
            raise InputError(f"{path} is damaged at line {number}. Remove that line to go on.")
        yield record


def _parse(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except ValueError:
        return None
    return record if isinstance(record, dict) else None
