"""Finds `NAME=VALUE`, `NAME: VALUE` and lines of JSON in a command's output, of any size and any bytes."""

import functools
import json
import re
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jtc.io.quantities import IN_A_LINE

_LONGEST_LINE = 2**20
_TAIL_BYTES = 2**16
_SAME_MOMENT_SECONDS = 0.1  # Two pipes do not show the order of what comes closer than this.
_MOST_OTHER_NAMES = 32

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_IN_A_NAME = r"[\w./@-]"  # So that val_loss and train/loss are not taken for loss.
_NAME = rf"[A-Za-z]{_IN_A_NAME}{{0,63}}"
# As in "computing the loss: done" or "plot of the loss: loss.png". Whatever else follows a name is a report.
_PROSE = re.compile(r"(?:done|ok|finished)\b|[\w./~-]*[^\W\d]\w*\.[a-z]{2,4}(?:\s|$)", re.IGNORECASE)
_PROGRESS_BAR = re.compile(r"%\||it/s|s/it")
_SUMMARY = re.compile(r"wandb: +(\S.*) (\S+)")
_ANY_NAME = re.compile(rf"(?<!{_IN_A_NAME})({_NAME})=[-+.\d]|^\s*({_NAME}): [-+.\d]\S*$")


class Report(NamedTuple):
    value: str
    line: str
    moment: float


class Reports:
    """Reads one stream, and keeps the last report of each of `names`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self.last: dict[str, Report] = {}
        self._unfinished = bytearray()
        self._tail, self._moment = b"", 0.0

    def feed(self, chunk: bytes) -> bytes:
        """Gives the lines that this chunk finishes."""
        self._tail, self._moment = (self._tail + chunk)[-_TAIL_BYTES:], time.monotonic()
        self._unfinished += chunk
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        if end < 0 and len(self._unfinished) > _LONGEST_LINE:
            # Cut between words if there are any, so that no number is read in part.
            end = max(chunk.rfind(b", "), chunk.rfind(b"\0"))
            end = chunk.rfind(b" ") if end < 0 else end
            if end < 0 and len(self._unfinished) > 2 * _LONGEST_LINE:
                end = 0
        cut = 0 if end < 0 else len(self._unfinished) - len(chunk) + end + 1
        finished = bytes(self._unfinished[:cut])
        del self._unfinished[:cut]
        self.last |= _last_reports(finished, self._names, self._moment)
        return finished

    def finish(self) -> bytes:
        """Gives the unfinished line. Other names that the stream reported near its end are kept too."""
        tail = self._tail if len(self._tail) < _TAIL_BYTES else self._tail.partition(b"\n")[2]
        others = [name for name in dict.fromkeys(_names_in(tail)) if name not in self._names]
        self.last |= _last_reports(rest := bytes(self._unfinished), self._names, self._moment)
        self.last |= _last_reports(tail, others[-_MOST_OTHER_NAMES:], moment=0.0)
        return rest

    def summary(self) -> dict[str, Report]:
        """What wandb prints as it ends, rounded."""
        rows = filter(None, map(_SUMMARY.fullmatch, lines(self._tail.partition(b"Run summary:")[2])))
        return {row[1]: Report(row[2], row[0], 0.0) for row in rows if row[1] in self._names}

    def last_line(self) -> str:
        return next((line.strip() for line in reversed(lines(self._tail)) if line.strip()), "")


def last_of(output: Reports, errors: Reports) -> dict[str, Report]:
    """The later report of each name. A progress bar is no news: it is drawn once more as a program ends."""
    last = errors.last | output.last
    for name, report in errors.last.items():
        if report.moment > last[name].moment + _SAME_MOMENT_SECONDS and not is_progress_bar(report.line):
            last[name] = report
    return last


def is_progress_bar(line: str) -> bool:
    return bool(_PROGRESS_BAR.search(line))


def lines(block: bytes) -> list[str]:
    return _COLOUR.sub("", block.decode(errors="replace")).splitlines()


def _last_reports(block: bytes, names: Iterable[str], moment: float) -> dict[str, Report]:
    """Looks from the end, and only for names that occur, so that most of a long output is never parsed."""
    found: dict[str, Report] = {}
    parsed: list[str] = []
    for name in names:
        spellings = {name, json.dumps(name)[1:-1]}
        if any(spelling.encode(errors="replace") in block for spelling in spellings):
            parsed = parsed or lines(block)
            text = "\n".join(parsed)
            if any(_pattern(spelling).search(text) for spelling in spellings):
                for line in reversed(parsed):
                    if (value := value_in(line, name)) is not None:
                        found[name] = Report(value[:_TAIL_BYTES], line.strip()[:_TAIL_BYTES], moment)
                        break
    return found


@functools.cache
def _pattern(name: str) -> re.Pattern[str]:
    literal = re.escape(name)  # It comes first, because `re` finds a literal start fastest.
    return re.compile(
        rf"""{literal}(?<!{_IN_A_NAME}{literal})['"]?[ \t]*([:=])(?![:=])[ \t]*['"]?({IN_A_LINE}|)"""
    )


def value_in(line: str, name: str) -> str | None:
    if (record := _json_object(line)) is not None:
        if name not in record:
            return None
        value = record[name]
        return value if isinstance(value, str) else json.dumps(value)
    for match in reversed(list(_pattern(name).finditer(line))):
        separator, value = match.groups()
        if separator == "=" or line.strip() == match[0] or not _PROSE.match(value):
            return value.removesuffix(".")
    return None


def _json_object(line: str) -> dict[str, object] | None:
    if not line.lstrip().startswith("{"):
        return None
    try:
        return json.loads(line, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        return None


def _names_in(block: bytes) -> Iterator[str]:
    for line in lines(block):
        if (record := _json_object(line)) is not None:
            yield from (name for name in record if 0 < len(name) <= 64 and name.isprintable())
        elif "\ufffd" not in line and line.expandtabs().isprintable():
            yield from (match[1] or match[2] for match in _ANY_NAME.finditer(line))
