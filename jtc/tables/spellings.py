"""What the cells of a parameter stand for, and how a new value is written among them."""

import collections
import dataclasses
import math
import re
import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.doubts import Doubt
from jtc.grid.levels import INACTIVE, is_inactive, is_number
from jtc.io import parsing
from jtc.tables import names

# These mean what they do in Python, even among names.
_WORDS = {"": INACTIVE, "nan": INACTIVE, "<na>": INACTIVE, "true": True, "false": False}


@dataclasses.dataclass(frozen=True)
class Reading:
    """How a table spells things. If `typed`, 1 and 1.0 differ. `objects` are a data frame's, by text."""

    decimal_mark: str | None
    typed: bool
    objects: Mapping[str, Any]

    def levels(self, name: str, cells: Sequence[str]) -> dict[str, Any]:
        """The level that each distinct cell stands for."""
        distinct = list(dict.fromkeys(cells))
        if _are_versions(name, distinct):
            return {cell: cell or INACTIVE for cell in distinct}
        # Beside scores with a decimal point, 100,50 is a list of sizes.
        has_commas = (cell for cell in distinct if self.decimal_mark == "." and "," in cell)
        lists = {cell for cell in has_commas if parsing.decimal_mark_of([cell]) == ","}
        guarded = [f"({cell})" if cell in lists else cell for cell in distinct]
        numbers = parsing.numbers(guarded, self.decimal_mark, name)
        levels = {cell: self._level(cell, number) for cell, number in zip(distinct, numbers, strict=True)}
        if any(map(is_number, levels.values())):
            # For a parameter, "none" is a setting: no limit, or no dropout.
            gaps = (cell for cell in distinct if parsing.is_missing(cell) and cell.casefold() != "none")
            levels |= dict.fromkeys(gaps, INACTIVE)
        return levels

    def key(self, level: Any) -> Hashable:
        """Equal for two spellings of one level."""
        if is_number(level):
            return self.typed and isinstance(level, float), _without_drift(level)
        if isinstance(level, str) and level.startswith(("(", "[")):
            return re.sub(r"\s|,(?=\s*[])])", "", level).translate(str.maketrans("[]", "()"))
        return repr(level)

    def spelt(self, number: float, like: str) -> str:
        """A new value, in the manner of the cell `like`."""
        text = f"{100 * number:.12g}%" if like.endswith("%") else f"{number:.12g}"
        if isinstance(number, float) and self.typed and text.lstrip("-").isdecimal():
            text += ".0"
        return text.replace(".", ",") if self.decimal_mark == "," else text

    def _level(self, cell: str, number: float | None) -> Any:
        if cell == "None":
            return None
        if cell.casefold() in _WORDS:
            return _WORDS[cell.casefold()]
        if number is None or math.isnan(number) or re.match(r"0\d", cell):  # 007 is a name.
            return unicodedata.normalize("NFC", " ".join(cell.split()))
        return int(cell) if re.fullmatch(r"[-+]?[0-9]{1,100}", cell) else number


def unified(name: str, cells: Sequence[str], spellings: str | None) -> list[str]:
    """THF and thf may be one level, and Co and CO two. If they are the "same", the commonest stays."""
    usual: dict[str, str] = {}
    for cell, _ in collections.Counter(cells).most_common():
        other = usual.setdefault(parsing.outline(cell), cell)
        if spellings is None and other != cell:
            levels = Reading(".", False, {}).levels(name, [other, cell])
            if levels[other] != levels[cell]:
                answers = {"they are": {"spellings": "same"}, "they differ": {"spellings": "different"}}
                raise Doubt(f"Are {other[:60]!r} and {cell[:60]!r} the same {name}?", answers)
    return [usual[parsing.outline(cell)] for cell in cells] if spellings == "same" else list(cells)


def rank(level: Any) -> tuple[Any, ...]:
    """Numbers by value, then text with its digits by value, then None and blank."""
    if is_number(level):
        return 0, level, isinstance(level, float)
    pieces = re.split(r"([0-9]{1,18})", str(level))
    kind = 3 if is_inactive(level) else 2 if level is None else 1
    return kind, [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], str(level)


def _without_drift(number: float) -> float:
    """Sums give 0.30000000000000004, and single precision gives 0.30000001192092896."""
    if isinstance(number, int) or not 1e-30 < abs(number) < 1e12:
        return number
    short = float(f"{number:.6g}")
    return short if float(np.float32(short)) == number else float(f"{number:.13g}")


def _are_versions(name: str, cells: Sequence[str]) -> bool:
    """3.10 follows 3.9. As a number it would be 3.1."""
    given = {cell for cell in cells if cell}
    tens = {cell for cell in given if re.fullmatch(r"\d{1,3}\.[1-9]0", cell)}
    if not tens or not all(re.fullmatch(r"\d{1,3}\.(0|[1-9]\d?)(\.\d+)?", cell) for cell in given):
        return False
    neighbours = {
        f"{major}.{int(minor) + step}"
        for major, minor in (cell.split(".") for cell in tens)
        for step in (-2, -1, 1, 2)
    }
    has_short = any(re.fullmatch(r"[1-9]\d*\.\d", cell) for cell in given)
    return "version" in names.words(name) or (has_short and bool(neighbours & given))
