"""Finds `NAME=VALUE`, `NAME: VALUE` and lines of JSON in a command's output, of any size and any bytes."""

import functools
import json
import re
from collections.abc import Iterable, Iterator

_LONGEST_LINE = 2**20
_TAIL_BYTES = 2**16
_LONGEST_VALUE = 400
_MOST_OTHER_NAMES = 32

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_IN_A_NAME = r"[\w./@-]"  # So that val_loss and train/loss are not taken for loss.
_NAME = rf"[A-Za-z]{_IN_A_NAME}{{0,63}}"
_VALUE = r"""(?:[^\s,;|)\]}'"]|,(?=\d))+"""
_LIKE_A_NUMBER = re.compile(r"[-+−]?(\.?\d|(nan|inf|infinity|none|null|n/a)\b)", re.IGNORECASE)
_ANY_NAME = re.compile(rf"(?<!{_IN_A_NAME})({_NAME})=[-+.\d]|^\s*({_NAME}): [-+.\d]\S*$")


class Reports:
    """Reads one stream, and keeps the text of the last value of each of `names`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._last: dict[str, str] = {}
        self._unfinished = bytearray()
        self._tail = b""

    def feed(self, chunk: bytes) -> None:
        self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
        self._unfinished += chunk
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        if end < 0 and len(self._unfinished) > _LONGEST_LINE:
            # Cut between words if there are any, so that no number is read in part.
            end = max(chunk.rfind(b", "), chunk.rfind(b"\0"))
            end = chunk.rfind(b" ") if end < 0 else end
            if end < 0 and len(self._unfinished) > 2 * _LONGEST_LINE:
                end = 0
        if end >= 0:
            cut = len(self._unfinished) - len(chunk) + end + 1
            self._last |= _last_reports(bytes(self._unfinished[:cut]), self._names)
            del self._unfinished[:cut]

    def values(self) -> dict[str, str]:
        """Once the stream has ended. Other names that it reported near its end are kept too."""
        tail = self._tail if len(self._tail) < _TAIL_BYTES else self._tail.partition(b"\n")[2]
        others = [name for name in dict.fromkeys(_names_in(tail)) if name not in self._names]
        last = self._last | _last_reports(bytes(self._unfinished), self._names)
        return last | _last_reports(tail, others[-_MOST_OTHER_NAMES:])

    def last_line(self) -> str:
        return next((line.strip() for line in reversed(_lines(self._tail)) if line.strip()), "")


def _lines(block: bytes) -> list[str]:
    return _COLOUR.sub("", block.decode(errors="replace")).splitlines()


def _last_reports(block: bytes, names: Iterable[str]) -> dict[str, str]:
    """Looks from the end, and only for names that occur, so that most of a long output is never parsed."""
    found: dict[str, str] = {}
    lines: list[str] = []
    for name in names:
        spellings = {name, json.dumps(name)[1:-1]}
        if any(spelling.encode(errors="replace") in block for spelling in spellings):
            lines = lines or _lines(block)
            text = "\n".join(lines)
            if any(_pattern(spelling).search(text) for spelling in spellings):
                reports = (_report(line, name) for line in reversed(lines))
                if (last := next((value for value in reports if value is not None), None)) is not None:
                    found[name] = last[:_LONGEST_VALUE]
    return found


@functools.cache
def _pattern(name: str) -> re.Pattern[str]:
    literal = re.escape(name)  # It comes first, because `re` finds a literal start fastest.
    return re.compile(
        rf"""{literal}(?<!{_IN_A_NAME}{literal})['"]?([ \t]*[:=](?!=)[ \t]*)['"]?({_VALUE}|[\[{{]|$)""",
        re.MULTILINE,
    )


def _report(line: str, name: str) -> str | None:
    if (record := _json_object(line)) is not None:
        if name not in record:
            return None
        value = record[name]
        return value if isinstance(value, str) else json.dumps(value)
    for match in reversed(list(_pattern(name).finditer(line))):
        separator, value = match.groups()
        is_whole_line = value and line.strip().removesuffix(")") == match[0]
        # Anything else is prose, such as "computing the loss: done".
        if _LIKE_A_NUMBER.match(value) or separator == "=" or is_whole_line:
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
    for line in _lines(block):
        if (record := _json_object(line)) is not None:
            yield from (name for name in record if 0 < len(name) <= 64 and name.isprintable())
        elif "\ufffd" not in line and line.expandtabs().isprintable():
            yield from (match[1] or match[2] for match in _ANY_NAME.finditer(line))
