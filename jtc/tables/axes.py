"""Turns a column of text into an axis: its levels or its range, and where each row lies on it."""

import dataclasses
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from jtc.grid.axis import Axis, apparent_kind
from jtc.grid.levels import is_inactive, is_number
from jtc.grid.ranges import Float, Int, Range, is_finite_number
from jtc.io import quantities
from jtc.tables.columns import is_round
from jtc.tables.spellings import Reading, rank

_MOST_SET_LEVELS, _MOST_UNEVEN_LEVELS = 12, 64  # Beyond these, numbers may have come from a range.


@dataclasses.dataclass(frozen=True)
class Parameter:
    """A column, read as an axis."""

    axis: Axis
    rows: np.ndarray  # Each row's level, or -1 if it has none of them.
    coordinates: np.ndarray  # Each row's.
    declared: Mapping[str, int]  # The level of each spelling in the declared grid.
    retired: frozenset[int] = frozenset()  # Levels with scores that are not to be run again.

    @classmethod
    def of(
        cls, name: str, cells: Sequence[str], scored: np.ndarray, reading: Reading, declared: Sequence[str]
    ) -> Self:
        """Its levels are the `declared` ones in their order, and those of the cells that have a score."""
        every = reading.levels(name, [*cells, *declared])
        found, listed = ({cell: every[cell] for cell in part} for part in (cells, declared))
        # A trial that stopped early leaves parameters blank without their being inactive.
        in_scored = {cell for cell, used in zip(cells, scored, strict=True) if used}
        usable = {
            cell: level
            for cell, level in found.items()
            if cell in in_scored or not (declared or is_inactive(level))
        }
        first: dict[Hashable, tuple[Any, str]] = {}
        for cell, level in (*usable.items(), *listed.items()):
            key = reading.key(level)
            if key not in first or (is_number(level) and len(cell) + 6 < len(first[key][1])):
                first[key] = level, cell
        keys = sorted(first, key=lambda key: rank(first[key][0]))
        sizes = _sizes({key: first[key][0] for key in keys}, reading)
        keys.sort(key=lambda key: sizes.get(key, math.inf))
        wanted = dict.fromkeys(map(reading.key, listed.values()))
        keys = list(wanted | dict.fromkeys(keys))
        place = {key: index for index, key in enumerate(keys)}
        by_cell = {cell: place.get(reading.key(level), -1) for cell, level in found.items()}
        rows = np.array([by_cell[cell] for cell in cells], int)
        levels = [reading.objects.get(first[key][1], first[key][0]) for key in keys]
        spellings = ["" if is_inactive(first[key][0]) else first[key][1] for key in keys]
        if len(sizes) == len(keys):
            axis = Axis.of(name, levels, "ordered", [sizes[key] for key in keys], spellings)
        else:
            axis = Axis.of(
                name,
                levels,
                "unknown" if declared else apparent_kind(levels, from_text=True),
                None,
                spellings,
            )
        dropped = (place[key] for key in keys if declared and key not in wanted and spellings[place[key]])
        return cls(
            axis, rows, rows, {cell: place[reading.key(x)] for cell, x in listed.items()}, frozenset(dropped)
        )

    @property
    def size(self) -> int:
        return len(self.axis.levels)

    @property
    def blank(self) -> int | None:
        return self.axis.labels.index("") if self.axis.is_conditional else None

    def sampled_range(self, settings: np.ndarray) -> Range | None:
        """The range that its numbers were drawn from, if any. `settings` has one row of each setting."""
        numbers = np.array([*filter(is_finite_number, self.axis.levels)], float)  # They come first, rising.
        rows = self.rows[settings]
        counts = np.bincount(rows[(rows >= 0) & (rows < len(numbers))], minlength=len(numbers))
        is_precise = np.mean([float(f"{number:.8g}") != number for number in numbers[:100]] or 0) > 0.5
        is_varied = len(numbers) > max(counts.sum() / 2, 4 if is_precise else _MOST_SET_LEVELS)
        # Where many values were drawn only once, others were not drawn at all.
        has_unseen = np.mean(counts == 1) > 1 / 3 if len(numbers) > _MOST_SET_LEVELS else False
        is_uneven = has_unseen or (len(numbers) > _MOST_UNEVEN_LEVELS and np.ptp(counts) > np.median(counts))
        if not (is_varied or is_uneven) or self.declared or np.abs(numbers).max() > 2**53:
            return None
        low, high, middle = numbers[0], numbers[-1], np.median(numbers)
        is_log = bool(low > 0 and high > 8 * low and middle < (math.sqrt(low * high) + (low + high) / 2) / 2)
        if is_log and len(numbers) <= _MOST_UNEVEN_LEVELS and all(map(is_round, numbers)):
            return None  # Powers of two, or 1, 2, 5: what lies between them may not be possible.
        if (numbers == np.round(numbers)).all():
            return Int(low, high, is_log, int(np.gcd.reduce(np.diff(numbers).astype(np.int64))))
        steps = (10.0**-places for places in range(1, 4))
        step = next(
            (step for step in steps if np.allclose(numbers / step, np.round(numbers / step), 0, 1e-6)), None
        )
        return Float(low, high, is_log, step and round(step, 3))

    def over(self, ranges: Sequence[Range], most_levels: int, reading: Reading) -> Self:
        """This parameter as one that takes any value of the `ranges`, and those of its rows."""
        old = self.axis
        numbers = [*filter(is_finite_number, old.levels)]
        if not all(any(span.holds(number) for span in ranges) for number in numbers):
            ends = [*numbers, *(end for span in ranges for end in (span.low, span.high))]
            ranges = [*ranges, Float(min(ends), max(ends), ranges[0].log and min(ends) > 0)]
        others = [level for level in old.levels if not is_finite_number(level)]
        axis = Axis.of_ranges(old.name, ranges, others, most_levels)
        labels = dict(zip(map(repr, old.levels), old.labels, strict=True))
        like = labels[repr(numbers[0])] if numbers else ""
        spellings = (reading.spelt(x, like) if is_finite_number(x) else labels[repr(x)] for x in axis.levels)
        axis = dataclasses.replace(axis, spellings=tuple(spellings))
        coordinates = np.array([*map(axis.coordinate, old.levels)], float)
        index = axis.nearest(coordinates)
        declared = {cell: int(index[level]) for cell, level in self.declared.items()}
        return type(self)(
            axis, np.where(self.rows < 0, -1, index[self.rows]), coordinates[self.rows], declared
        )

    def described_by(self, columns: Sequence[Sequence[float]]) -> Self:
        """With descriptors from columns of numbers. A level that no row describes gets the mean."""
        table = np.full((self.size, len(columns)), np.nan)
        for place, numbers in enumerate(np.array(columns, float)):
            known = (self.rows >= 0) & np.isfinite(numbers)
            table[self.rows[known], place] = numbers[known]
        table = np.where(np.isnan(table), np.nanmean(table, axis=0), table)
        return dataclasses.replace(
            self, axis=dataclasses.replace(self.axis, descriptors=tuple(map(tuple, table.tolist())))
        )

    def describe(self) -> str:
        axis = self.axis
        shown = [" ".join(text.split())[:120] or "(blank)" for text in axis.labels]
        if axis.ranges:
            span, others = (
                axis.ranges[0],
                [x for x, level in zip(shown, axis.levels, strict=True) if not is_number(level)],
            )
            kind, digits = ("whole numbers", 16) if isinstance(span, Int) else ("continuous", 6)
            text = (
                f"{axis.name}: {kind}, from {span.low:.{digits}g} to {span.high:.{digits}g}"
                + ", on a log scale" * span.log
            )
            return "; or ".join([text, *others])
        listing = ", ".join(shown if len(shown) <= 9 else [*shown[:6], "...", *shown[-2:]])
        return f"{axis.name} ({len(shown)}): {listing}"


def _sizes(levels: Mapping[Hashable, Any], reading: Reading) -> dict[Hashable, float]:
    """Of the levels that are quantities, if all but the blank and None are, and some have a unit."""
    given = {key: level for key, level in levels.items() if not (level is None or is_inactive(level))}
    if not any(isinstance(level, str) and quantities.split(level).unit for level in given.values()):
        return {}
    sizes = quantities.sizes([*map(str, given.values())], reading.decimal_mark)
    return dict(zip(given, sizes, strict=True)) if sizes else {}
