"""`Column`: what the cells of one column show, before its role is known."""

import dataclasses
import functools
import math
import re
from collections.abc import Iterable, Sequence
from typing import Literal, Self

import numpy as np

from jtc.io import parsing, quantities
from jtc.tables import names

_EXAMINED = 300  # Different cells. More would tell no more of how a column is written.
_STAMP = re.compile(
    r"\d{4}[-/]\d\d[-/]\d\d.*|\d\d?[./-]\d\d?[./-]\d{2,4}\b.*|[0-9a-f-]{16,}|.*[/\\].*[/\\].*"
)


@dataclasses.dataclass(frozen=True, eq=False)
class Column:
    """Attributes:
    levels: the different cells of the scored rows.
    codes: each scored row's place among them.
    numbers: each level's number, or NaN.
    filled_elsewhere: whether each row with no score has a cell here.
    """

    name: str
    levels: list[str]
    codes: np.ndarray
    numbers: np.ndarray
    filled_elsewhere: np.ndarray

    @classmethod
    def of(cls, name: str, scored: Sequence[str], unscored: Sequence[str], decimal_mark: str | None) -> Self:
        distinct = list(dict.fromkeys(scored))
        written = [quantities.split(cell).number for cell in distinct]
        parsed = np.array(parsing.numbers(written, "," if decimal_mark == "," else "."), float)
        places: dict[str, int] = {}
        place_of = {}
        for cell, number, text in zip(distinct, parsed.tolist(), written, strict=True):
            is_plain = math.isfinite(number) and text == cell
            key = f"{number:.12g}" if is_plain else "" if cell.casefold() == "nan" else cell
            place_of[cell] = places.setdefault(key, len(places))
        first = np.unique(np.array([*place_of.values()], int), return_index=True)[1]
        codes = np.fromiter(map(place_of.__getitem__, scored), np.int64, len(scored))
        filled = np.array([not parsing.is_missing(cell) for cell in unscored], bool)
        numbers = np.where(np.isfinite(parsed), parsed, np.nan)[first]
        return cls(name, [distinct[place] for place in first], codes, numbers, filled)

    @property
    def size(self) -> int:
        return len(self.levels)

    @functools.cached_property
    def hint(self) -> names.Hint:
        return names.hint(self.name)

    @property
    def repeats(self) -> bool:
        return self.size <= 0.8 * len(self.codes)

    @property
    def recurs(self) -> bool:
        """Whether it has each level twice, on average."""
        return self.repeats and self.size <= max(len(self.codes) / 2, 2)

    @property
    def is_patchy(self) -> bool:
        """Whether it is mostly blank. None is a setting."""
        is_blank = self.is_gap & [level.casefold() != "none" for level in self.levels]
        return bool(is_blank[self.codes].mean() > 0.5)

    @property
    def is_blank_unless_scored(self) -> bool:
        """A run that gave no score still has its parameters."""
        is_full = self.is_gap[self.codes].mean() <= 0.1
        return bool(is_full and len(self.filled_elsewhere) and not self.filled_elsewhere.any())

    @functools.cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes)

    @functools.cached_property
    def is_gap(self) -> np.ndarray:
        """For each level."""
        return np.array([*map(parsing.is_missing, self.levels)], bool)

    @functools.cached_property
    def is_numeric(self) -> bool:
        return bool(np.sum(~np.isnan(self.numbers)) > 0.6 * np.sum(~self.is_gap))

    @functools.cached_property
    def values(self) -> np.ndarray:
        """The different numbers, rising."""
        return np.unique(self.numbers[~np.isnan(self.numbers)])

    @functools.cached_property
    def is_whole(self) -> bool:
        return self.is_numeric and bool((self.values == np.round(self.values)).all())

    @property
    def is_consecutive(self) -> bool:
        return self.is_whole and np.ptp(self.values) == len(self.values) - 1

    @property
    def counts_rows(self) -> bool:
        """Rows that failed or were deleted leave gaps in a row number."""
        rows = len(self.codes)
        if not (self.is_whole and len(self.values) == rows > 2):
            return False
        is_rising = bool((np.diff(self.numbers) > 0).all()) and self.values[0] <= 1 and rows >= 8
        return bool(np.ptp(self.values) < rows + len(self.filled_elsewhere) + rows * is_rising // 2)

    @property
    def is_odd(self) -> bool:
        """Whether it holds numbers that nobody would type."""
        return self.is_numeric and self.style == "irregular"

    @property
    def is_size(self) -> bool:
        """Whether it could count weights or bytes."""
        return self.is_whole and bool(self.values[0] > 1000) and not all(map(is_round, self.values[:20]))

    @property
    def is_coded(self) -> bool:
        """Whether it holds a design's coded levels, such as -1, 0 and 1."""
        return self.is_numeric and bool(self.values[0] == -self.values[-1])

    @property
    def is_swept(self) -> bool:
        """Whether each row has the next of some numbers, as in a sweep of one parameter."""
        if not self.is_numeric or len(self.values) < max(len(self.codes), 3):
            return False
        return len(set(np.sign(np.diff(self.numbers)))) == 1 and not self.counts_rows

    @property
    def is_flag(self) -> bool:
        return {level.casefold() for level in self.levels} <= {"true", "false", "yes", "no", ""}

    @property
    def is_stamp(self) -> bool:
        """Whether it holds dates, hashes or paths."""
        return not self.is_numeric and all(
            _STAMP.fullmatch(level[:300]) for level in self.levels[:_EXAMINED] if level
        )

    @property
    def is_prose(self) -> bool:
        return bool(np.mean([level.count(" ") for level in self.levels]) > 5) and "(" not in self.levels[0]

    @property
    def names_rows(self) -> bool:
        is_words = not (self.is_numeric or self.is_stamp or self.is_serial or self.is_gap.any())
        return is_words and self.size == len(self.codes)

    @property
    def is_balanced(self) -> bool:
        """Whether its levels are about as even as drawing them at random would make them."""
        counts = self.counts / np.gcd.reduce(self.counts)  # Replicates would magnify the differences.
        return bool(np.sum((counts - counts.mean()) ** 2) / counts.mean() <= 2 * self.size + 2)

    @functools.cached_property
    def style(self) -> Literal["round", "counts", "irregular"]:
        """People choose round numbers. Small counts are round whoever made them."""
        values = self.values
        if (
            self.is_whole
            and len(values) > 2
            and np.median(np.diff(values)) == 1
            and values[-1] < 4 * len(values)
        ):
            return "counts"
        steps = [np.diff(values), *([np.diff(np.log(values))] if values[0] > 0 else [])]
        is_lattice = len(values) > 3 and any(np.ptp(step) < 0.02 * step.mean() for step in steps)
        if self.is_whole and len(values) > 5 and np.abs(values).max() < 2**53:  # Some multiples of 16, say.
            unit = np.gcd.reduce(values.astype(np.int64))
            is_lattice = is_lattice or (unit >= 4 and np.ptp(values) < 4 * unit * len(values))
        if len(values) == 5 and self.recurs:  # A central composite design's lie evenly about its centre.
            is_lattice = is_lattice or np.ptp(values + values[::-1]) < 2e-3 * np.ptp(values)
        share = np.mean([*map(is_round, values[:: len(values) // _EXAMINED + 1].tolist())])
        return "round" if is_lattice or share >= 0.75 else "irregular"

    @functools.cached_property
    def has_tails(self) -> bool:
        """Whether its levels thin out, as a count's do. A few chosen ones may be uneven without that."""
        is_stray = np.mean(self.counts == 1) > 1 / 3 and self.counts.mean() >= 3
        return bool(
            is_stray or (self.size > 8 and not self.is_balanced) or self.counts.mean() < 3 < self.size / 4
        )

    @functools.cached_property
    def is_rerun(self) -> bool:
        """Whether numbers with more digits than anyone types recur. No measurement repeats so exactly."""
        is_precise = [float(f"{value:.6g}") != value for value in self.values[:_EXAMINED]]
        return bool(np.mean(is_precise) > 0.5 and np.median(self.counts) > 1)

    @property
    def is_serial(self) -> bool:
        return self.size == len(self.codes) and self.is_numbered

    @property
    def is_numbered(self) -> bool:
        """Whether it holds names such as run1, run2, run3."""
        matches = [re.fullmatch(r"\D*(\d{1,9})\D*", level[:300]) for level in self.levels[:_EXAMINED]]
        numbers = [int(match[1]) for match in matches if match]
        return len(numbers) == len(matches) and bool(np.ptp(numbers) < 1.5 * self.size)


def is_round(number: float) -> bool:
    """As are 0.003, 25, 120, 0.999, 384 and 0.0625."""
    digits = f"{abs(number):.6e}".partition("e")[0].replace(".", "").rstrip("0")
    is_binary = math.frexp(abs(number))[0] in (0.5, 0.625, 0.75)
    is_tens = len(digits) == 2 and (digits[1] == "5" or abs(number) >= 100)
    return len(digits) <= 1 or is_binary or is_tens or digits in ("125", "175") or not digits.strip("9")


def joined(columns: Iterable[Column], rows: int) -> np.ndarray:
    """A code from 0 for each row, equal where rows agree in all these columns."""
    codes, size = np.zeros(rows, np.int64), 1
    for column in columns:
        codes, size = codes * column.size + column.codes, size * column.size
        if size > 2**40:
            codes, size = np.unique(codes, return_inverse=True)[1], rows
    return np.unique(codes, return_inverse=True)[1]
