"""Shows progress on standard error: a bar on a terminal, and a few plain lines in a log."""

import sys
from time import monotonic

from tqdm import tqdm

from jtc.io.files import Closing

_FIRST_LINE_SECONDS = 10.0  # A log's later lines come at twice the time of the last, so a day has 14.


class Bar(Closing):
    """Counts up to `total`. It stays hidden for `delay` seconds, and `leave` keeps its last state in view."""

    def __init__(
        self, doing: str, total: int | None, done: int = 0, *, shown: bool, delay: float = 0, leave: bool
    ) -> None:
        self.is_drawn = shown and sys.stderr.isatty()
        self.done, self._doing, self._total, self._note = done, doing, total, ""
        self._is_logged, self._leave = shown and not self.is_drawn, leave
        self._start, self._due = monotonic(), max(delay, _FIRST_LINE_SECONDS)
        self._bar = tqdm(None, doing, total, leave, initial=done, delay=delay, disable=not self.is_drawn)

    def update(self, count: int = 1, note: str = "") -> None:
        self.done, self._note = self.done + count, note
        self._bar.update(count)
        self._bar.set_postfix_str(note, refresh=bool(note))  # This draws the new count too, however soon.
        if (seconds := monotonic() - self._start) >= self._due:
            self._due = 2 * seconds
            self._log()

    def close(self) -> None:
        self._bar.close()
        if self._leave:
            self._log()

    def _log(self) -> None:
        if self._is_logged:
            count = f"{self.done:,}" + (f" of {self._total:,}" if self._total else "")
            say(f"{self._doing}: {count} in {monotonic() - self._start:,.0f} s. {self._note}".strip())


def say(line: str) -> None:
    """Prints a line apart from any bar."""
    tqdm.write(line, file=sys.stderr)
