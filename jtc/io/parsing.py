"""What a cell's text means: a number as people write it, or a missing value."""

import decimal
import math
import re
import unicodedata
from collections.abc import Sequence

from jtc.errors import InputError

# In place of a decimal mark: where semicolons separate the cells, 1.500 may well be fifteen hundred.
EITHER_MARK = "?"
MISSING = frozenset({"", "-", "–", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"})
WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)  # That fits in 64 bits.
CODE = re.compile(r"0\d+|\d{19,}", re.ASCII)  # As numbers, two such codes could merge.


def is_missing(cell: str) -> bool:
    """Whether this is a gap among numbers or dates. Among names only a blank is: NA may be Namibia."""
    return cell.casefold() in MISSING


def numbers(cells: Sequence[str], decimal_mark: str | None = None, column: str = "") -> list[float | None]:
    """A column's numbers: NaN for a missing value, and None for other text. 93% is 0.93.

    `decimal_mark` settles 1,234 and 1.234 where the column itself does not.
    """
    distinct = dict.fromkeys(cells)
    mark = decimal_mark_of(list(distinct)) or decimal_mark
    try:
        parsed = {cell: _number(unicodedata.normalize("NFKC", cell), mark) for cell in distinct}
    except InputError as error:
        raise InputError(f"In the column {column}, {error}") if column else error from None
    return [parsed[cell] for cell in cells]


def outline(name: str) -> str:
    """Equal for names that look alike, and so may be one name typed in two ways."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def decimal_mark_of(cells: Sequence[str]) -> str | None:
    """The mark, "." or ",", of most of the cells that are numbers under only one of them."""
    point, comma = ({cell for cell in cells if _NUMBER[mark].fullmatch(cell)} for mark in ".,")
    return None if point == comma else "." if len(point) >= len(comma) else ","


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{other}'’ \xa0\u202f]\d{{3}})+|\d+"
    return re.compile(
        rf"[-+−]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d{{1,3}})?\s?%?", re.ASCII
    )


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def _number(cell: str, mark: str | None) -> float | None:
    if is_missing(cell):
        return math.nan
    if re.fullmatch(r"[-+]?inf(inity)?", cell, re.IGNORECASE):
        return float(cell)
    point = "," if mark == "," else "."
    if not _NUMBER[point].fullmatch(cell):
        return None
    if mark != point and "," in cell:
        raise InputError(
            f"{cell!r} may have a decimal comma or a thousands separator. Write it without a comma."
        )
    if mark == EITHER_MARK and "." in cell:
        raise InputError(
            f"{cell!r} may have a decimal point or a thousands separator. Drop the point, or add a decimal."
        )
    plain = re.sub(rf"[^-+\deE{point}]", "", cell.replace("−", "-")).replace(",", ".")
    return float(decimal.Decimal(plain).scaleb(-2) if cell.endswith("%") else plain)
