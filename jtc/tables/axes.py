"""Turns a column of text into an axis: its levels, how each was spelt, and each row's level."""

import dataclasses
import math
import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from jtc.io import parsing
from jtc.space.axis import Axis, apparent_kind
from jtc.space.grid import Grid
from jtc.space.levels import INACTIVE, is_inactive, is_number

# These mean what they do in Python, even among names.
_WORDS = {"": INACTIVE, "nan": INACTIVE, "<na>": INACTIVE, "true": True, "false": False}


@dataclasses.dataclass(frozen=True)
class Reading:
    """How a table spells things. If `typed`, 1 and 1.0 differ. `objects` are a data frame's, by text."""

    decimal_mark: str | None
    typed: bool
    objects: Mapping[str, Any]
    may_bin: bool = True

    def levels(self, name: str, cells: Sequence[str]) -> dict[str, Any]:
        """The level that each distinct cell stands for."""
        distinct = list(dict.fromkeys(cells))
        # Beside scores with a decimal point, 100,50 is a list of sizes.
        lists = {
            cell for cell in distinct if self.decimal_mark == "." and parsing.decimal_mark_of([cell]) == ","
        }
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
            return self.typed and isinstance(level, float), level
        if isinstance(level, str) and level.startswith(("(", "[")):
            return re.sub(r"\s|,(?=\s*[])])", "", level).translate(str.maketrans("[]", "()"))
        return repr(level)

    def _level(self, cell: str, number: float | None) -> Any:
        if cell == "None":
            return None
        if cell.casefold() in _WORDS:
            return _WORDS[cell.casefold()]
        if number is None or math.isnan(number) or re.match(r"0\d", cell):  # 007 is a name.
            return unicodedata.normalize("NFC", " ".join(cell.split()))
        return int(cell) if re.fullmatch(r"[-+]?[0-9]{1,100}", cell) else number


@dataclasses.dataclass(frozen=True)
class Parameter:
    """A column, read as an axis."""

    axis: Axis
    rows: np.ndarray  # Each row's level, or -1 if it has none of them.
    declared: dict[str, int]  # The level of each spelling in the declared grid.
    bins: list[str] | None = None  # The range of each bin, if the values were continuous.

    @classmethod
    def of(
        cls, name: str, cells: Sequence[str], scored: np.ndarray, reading: Reading, declared: Sequence[str]
    ) -> Self:
        """Its levels are the `declared` ones, in their order, or else the cells'."""
        found, listed = reading.levels(name, cells), reading.levels(name, declared)
        # A trial that stopped early leaves parameters blank without their being inactive.
        in_scored = {cell for cell, used in zip(cells, scored, strict=True) if used}
        usable = {cell: level for cell, level in found.items() if cell in in_scored or not is_inactive(level)}
        first: dict[Hashable, tuple[Any, str]] = {}
        for cell, level in (*usable.items(), *listed.items()):
            first.setdefault(reading.key(level), (level, cell))
        keys = sorted(first, key=lambda key: _rank(first[key][0]))
        if declared:
            blank = [key for key in keys if is_inactive(first[key][0])]
            keys = list(dict.fromkeys([*map(reading.key, listed.values()), *blank]))
        place = {key: index for index, key in enumerate(keys)}
        by_cell = {cell: place.get(reading.key(level), -1) for cell, level in found.items()}
        rows = np.array([by_cell[cell] for cell in cells], int)
        levels = [reading.objects.get(first[key][1], first[key][0]) for key in keys]
        spellings = ["" if is_inactive(first[key][0]) else first[key][1] for key in keys]
        bins = None
        if reading.may_bin and not declared and (groups := _bins(levels, spellings, rows)):
            bins = [f"{levels[group[0]]:.3g} to {levels[group[-1]]:.3g}" for group in groups]
            others = range(groups[-1][-1] + 1, len(levels))
            bins += [spellings[index] for index in others]
            groups += [[index] for index in others]
            middles = [group[len(group) // 2] for group in groups]
            levels, spellings = [levels[index] for index in middles], [spellings[index] for index in middles]
            rows = np.where(rows < 0, -1, np.repeat(range(len(groups)), [*map(len, groups)])[rows])
        kind = "unknown" if declared else apparent_kind(levels, from_text=True)
        axis = Axis.of(name, levels, kind, spellings=spellings)
        return cls(axis, rows, {cell: place[reading.key(level)] for cell, level in listed.items()}, bins)

    @property
    def size(self) -> int:
        return len(self.axis.levels)

    @property
    def blank(self) -> int | None:
        return self.axis.index(INACTIVE) if self.axis.is_conditional else None

    def describe(self) -> str:
        name, labels = self.axis.name, self.axis.labels
        shown = [" ".join(text.split())[:120] or "(blank)" for text in self.bins or labels]
        listing = ", ".join(shown if len(shown) <= 9 else [*shown[:6], "...", *shown[-2:]])
        if self.bins:
            return f"{name}: continuous, so binned; a bin is named by its middle value: {listing}"
        alike = len(set(map(parsing.outline, labels))) < len(labels)
        return f"{name} ({len(shown)}): {listing}" + "; some look alike, but are kept apart" * alike


def spelt(grid: Grid, cell: Iterable[int]) -> list[str]:
    """A cell's levels, as the table wrote them."""
    return [axis.labels[level] for axis, level in zip(grid.modes, cell, strict=True)]


def _bins(levels: Sequence[Any], spellings: Sequence[str], rows: np.ndarray) -> list[list[int]]:
    """The numeric levels in groups of about equal counts, if the numbers differ in nearly every row."""
    count = sum(map(is_number, levels))  # They come first, in ascending order.
    sampled = all(len(text.replace(".", "").lstrip("-0")) > 8 for text in spellings[:count])
    if count < 0.8 * np.count_nonzero((rows >= 0) & (rows < count)) or count <= (4 if sampled else 12):
        return []
    return [group.tolist() for group in np.array_split(range(count), min(max(round(count**0.5), 3), 8))]


def _rank(level: Any) -> tuple[Any, ...]:
    """Numbers by value, then text with its digits by value, then None and blank."""
    if is_number(level):
        return 0, level, isinstance(level, float)
    pieces = re.split(r"([0-9]{1,18})", str(level))
    kind = 3 if is_inactive(level) else 2 if level is None else 1
    return kind, [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], str(level)
