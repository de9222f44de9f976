"""An axis of a grid. Whether its levels are ordered, and where they lie, is decided here alone."""

import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from jtc.errors import InputError, listing
from jtc.grid.descriptors import Descriptors, checked_descriptors, features
from jtc.grid.levels import identity, is_inactive, is_number, lookup_key
from jtc.grid.ranges import SINGLE_PRECISION, Entry, Float, Range, is_finite_number

MAX_LEVELS = 100_000
_LEVELS_OF_A_RANGE = 49
_NO_NUMBER = -1e200  # Far below any range.
Kind = Literal["ordered", "categorical", "unknown"]


class Geometry(NamedTuple):
    """All that a model knows of an axis."""

    kind: Kind
    place: np.ndarray  # Each level's place in the likely order.
    position: np.ndarray  # From 0 to 1, by place.
    # `kind`, with "unknown" split into "numbers", "indices" (0, 1, 2, ... or partly numbers) and "words".
    nature: str
    spacings: np.ndarray  # (3, levels): positions from 0 to 1, by place, in rank, in value and in logarithm.
    features: np.ndarray  # (levels, features), by place, from the descriptors.


@dataclasses.dataclass(frozen=True, eq=False)
class Axis:
    """A name and its levels. Make one with `Axis.of`, or `Axis.of_ranges`.

    A level's coordinate is its index, unless the axis has ranges. There a number is its own coordinate, and
    the levels are the points at which a tensor has values.

    Attributes:
      kind: "unknown" leaves it to a model to find out whether neighbouring levels behave alike.
      positions: where each level of an ordered axis lies, and None on any other.
      spellings: each level as the user's file wrote it, if it came from one.
      descriptors: numbers that describe each level, if any were given.
    """

    name: str
    levels: tuple[Any, ...]
    kind: Kind = "unknown"
    positions: tuple[float, ...] | None = None
    spellings: tuple[str, ...] | None = None
    descriptors: Descriptors | None = None
    ranges: tuple[Range, ...] = ()

    @classmethod
    def of(
        cls,
        name: str,
        levels: Any,
        kind: Kind = "unknown",
        positions: Sequence[float] | None = None,
        spellings: Sequence[str] | None = None,
        descriptors: Any = None,
    ) -> Self:
        """A checked axis. An ordered one lies at `positions`, or else at its numbers, or else evenly."""
        levels = checked_levels(name, levels)
        placed = _checked_positions(name, levels, positions) if kind == "ordered" else None
        described = None if descriptors is None else checked_descriptors(name, levels, descriptors)
        return cls(name, levels, kind, placed, None if spellings is None else tuple(spellings), described)

    @classmethod
    def of_ranges(
        cls, name: str, ranges: Sequence[Range], listed: Sequence[Any], most: int | None = None
    ) -> Self:
        """An axis that takes any value of the `ranges`, and the `listed` levels. Ranges are cut here alone.

        A table, whose levels are printed, asks for at `most` so many round numbers.
        """
        spans = tuple(dict.fromkeys(ranges))
        count = _LEVELS_OF_A_RANGE if most is None else min(most, _LEVELS_OF_A_RANGE) // len(spans)
        cuts = [(span, value) for span in spans for value in span.spread(count)]
        points = {span.rounded(x) for span, x in cuts} if most else [span.value(x) for span, x in cuts]
        levels = {lookup_key(level): level for level in (*points, *listed)}.values()
        others = [level for level in levels if not is_finite_number(level)]
        numbers = sorted(filter(is_finite_number, levels))
        axis = cls.of(name, numbers + others, "unknown" if others else "ordered")
        return dataclasses.replace(axis, ranges=spans)

    def __repr__(self) -> str:
        return f"Axis({self.name!r}, {self.kind}: {self._contents()})"

    def __post_init__(self) -> None:
        for index, level in enumerate(self.levels) if len(self._by_key) < len(self.levels) else ():
            if self._by_key[lookup_key(level)] != index:
                raise InputError(f"Axis {self.name!r} has the level {level!r} twice.")

    @functools.cached_property
    def geometry(self) -> Geometry:
        count = len(self.levels)
        even, place, nature = np.linspace(0, 1, count), np.arange(count), str(self.kind)
        spacings, position = np.array([even] * 3), even
        if self.positions is not None:
            place, spacings = np.argsort(np.argsort(self.positions, kind="stable")), _spacings(self.positions)
            # Whoever chose the levels spaced them by their effect, so the positions count only half.
            position = (even + min(spacings[1:], key=lambda spacing: np.sum(np.diff(spacing) ** 2))) / 2
        elif self.kind == "unknown":  # Numbers go by value. Other levels, such as None, stay where they are.
            numeric = np.flatnonzero(self.is_placed)
            place[sorted(numeric, key=self.levels.__getitem__)] = numeric
            nature = "indices" if len(numeric) > 1 else "words"
            are_indices = all(type(level) is int and level == n for n, level in enumerate(self.levels))
            if len(numeric) == count and all(abs(level) < 1e300 for level in self.levels) and not are_indices:
                nature, spacings = "numbers", _spacings(self.levels)
        described = features(self.descriptors) if self.descriptors else np.zeros((count, 0))
        return Geometry(self.kind, place, position, nature, spacings, described[np.argsort(place)])

    @functools.cached_property
    def is_placed(self) -> np.ndarray:
        """Whether each level has neighbours: all do if the axis is ordered, and numbers if it is unknown."""
        if self.kind == "unknown":
            return np.array([is_number(level) and not math.isnan(level) for level in self.levels])
        return np.full(len(self.levels), self.kind == "ordered")

    @property
    def reordering(self) -> tuple[int, ...]:
        """The indices of the levels in their likely order. Empty if they are listed so, or in reverse."""
        order = np.argsort(self.geometry.place)
        return tuple(order.tolist()) if (np.abs(np.diff(order)) > 1).any() else ()

    @property
    def likely_kind(self) -> Kind:
        """The kind to assume where there are too few cells to find out: numbers are ordered."""
        return "ordered" if self.kind == "unknown" and all(map(is_number, self.levels)) else self.kind

    @functools.cached_property
    def is_conditional(self) -> bool:
        """Whether some cells do not use this axis."""
        return any(map(is_inactive, self.levels))

    @functools.cached_property
    def labels(self) -> tuple[str, ...]:
        """Each level as text."""
        return self.spellings or tuple(map(str, self.levels))

    @functools.cached_property
    def hull(self) -> Range:
        """The least range that holds every number of an axis with ranges."""
        numbers = [*filter(is_finite_number, self.levels)]
        return Float(numbers[0], numbers[-1], numbers[0] > 0 and any(span.log for span in self.ranges))

    @functools.cached_property
    def coordinates(self) -> np.ndarray:
        """Of each level."""
        if not self.ranges:
            return np.arange(len(self.levels))
        numbered = enumerate(self.levels, start=1)
        return np.array([x if is_finite_number(x) else _NO_NUMBER * n for n, x in numbered], float)

    def coordinate(self, level: Any) -> float:
        if not self.ranges:
            return self._listed_index(level)
        spans = self.ranges if is_finite_number(level) else ()
        for span in spans:
            if span.holds(float(level)):
                return float(span.nearest(float(level)))
        for span in spans if identity(level) not in self._by_identity else ():
            near = float(span.nearest(float(level)))
            if _has_drifted(level, near, 0 if span.log else 1e-12 * (span.high - span.low)):
                return near
        return float(self.coordinates[self._listed_index(level)])

    def level_at(self, coordinate: Any, entry: Entry) -> Any:
        """The inverse of `coordinate`, among the levels or in the range that a part of the grid takes."""
        if isinstance(entry, Range):
            return entry.value(coordinate)
        index = entry[self.coordinates[entry] == coordinate][0] if self.ranges else int(coordinate)
        return self.levels[index]

    def indices(self, levels: Iterable[Any]) -> list[int]:
        return sorted({self._by_key[lookup_key(level)] for level in levels})

    def levels_in(self, entry: Entry) -> np.ndarray:
        return np.flatnonzero(entry.holds(self.coordinates)) if isinstance(entry, Range) else entry

    def coordinates_in(self, entry: Entry) -> Entry:
        return entry if isinstance(entry, Range) or not self.ranges else np.unique(self.coordinates[entry])

    def shares(self, coordinates: np.ndarray) -> np.ndarray:
        """Where each coordinate lies in the `hull`, from 0 to 1. NaN for a level that is not a number."""
        return np.where(coordinates > _NO_NUMBER, self.hull.shares(self.hull.nearest(coordinates)), np.nan)

    def nearest(self, coordinates: np.ndarray) -> np.ndarray:
        """The index of the level nearest to each coordinate."""
        if not self.ranges:
            return coordinates.astype(np.int32)
        numbers = self.shares(self.coordinates[self.coordinates > _NO_NUMBER])
        index = np.searchsorted((numbers[1:] + numbers[:-1]) / 2, self.shares(coordinates))
        listed = np.rint(coordinates / _NO_NUMBER) - 1
        return np.where(coordinates > _NO_NUMBER, index, listed).astype(np.int32)

    def index(self, level: Any) -> int:
        """Of a value in a range, that of the nearest level."""
        if self.ranges and identity(level) not in self._by_identity:
            return int(self.nearest(np.array(self.coordinate(level))))
        return self._listed_index(level)

    def _listed_index(self, level: Any) -> int:
        matches = self._by_identity.get(identity(level), [])
        if not matches and is_number(level):  # 3.0 finds 3 on an axis that has no 3.0.
            matches = [i for i, known in enumerate(self.levels) if is_number(known) and known == level]
        if not matches and is_finite_number(level):
            matches = [i for i, known in enumerate(self.levels) if _has_drifted(level, known)]
        if len(matches) > 1:  # Different objects can share a description, as two lambdas do.
            matches = [i for i in matches if self.levels[i] is level]
        if not matches:
            raise InputError(f"Axis {self.name!r} has no level {level!r}. Its levels are {self._contents()}.")
        return matches[0]

    def _contents(self) -> str:
        in_ranges = {index for span in self.ranges for index in self.levels_in(span)}
        listed = (level for index, level in enumerate(self.levels) if index not in in_ranges)
        return listing(map(repr, itertools.chain(self.ranges, listed)))

    @functools.cached_property
    def _by_key(self) -> dict[str | int, int]:
        return {lookup_key(level): index for index, level in enumerate(self.levels)}

    @functools.cached_property
    def _by_identity(self) -> dict[str, list[int]]:
        table: dict[str, list[int]] = {}
        for index, level in enumerate(self.levels):
            table.setdefault(identity(level), []).append(index)
        return table


def apparent_kind(levels: Sequence[Any], *, from_text: bool = False) -> Kind:
    """The kind of an axis that no user has described.

    Numbers are ordered, also where they rise to a last None, which means no limit. Levels read `from_text`
    show less: a number may be a code, and text such as "8 GB" may hold a quantity.
    """
    if from_text:
        has_number = any(is_number(level) or re.search(r"\d", str(level)) for level in levels)
        return "unknown" if has_number else "categorical"
    numbers = list(levels[:-1] if levels[-1] is None else levels)
    if numbers and all(map(is_number, numbers)):
        return "ordered" if levels[-1] is not None or numbers == sorted(numbers) else "unknown"
    return "unknown" if any(map(is_number, levels)) else "categorical"


def checked_levels(name: str, levels: Any) -> tuple[Any, ...]:
    if not isinstance(name, str):
        raise InputError(f"Axis names are text, not {name!r}.")
    # A set's order changes between processes, which would change every index.
    if isinstance(levels, str | bytes | Mapping | set | frozenset) or not isinstance(levels, Iterable):
        raise InputError(f"Axis {name!r} needs a list of levels, not {levels!r}.")
    kept = tuple(level for level, _ in zip(levels, range(MAX_LEVELS + 1), strict=False))
    if not 1 <= len(kept) <= MAX_LEVELS:
        raise InputError(f"Axis {name!r} needs from 1 to {MAX_LEVELS:,} levels.")
    if any(isinstance(level, Range) for level in kept):
        raise InputError(
            f"Axis {name!r} has a range inside a list. Give the range alone or, to search both, a list of "
            "spaces: one with the range, and one with the levels."
        )
    return kept


def _has_drifted(given: Any, known: Any, near_zero: float = 0) -> bool:
    """Whether single precision, or an error of arithmetic, made the float `given` of `known`."""
    are_numbers = isinstance(given, float | np.floating) and is_finite_number(known)
    return are_numbers and math.isclose(given, known, rel_tol=SINGLE_PRECISION, abs_tol=near_zero)


def _checked_positions(name: str, levels: Sequence[Any], given: Sequence[float] | None) -> tuple[float, ...]:
    def usable(values: Sequence[Any]) -> bool:
        return len(values) == len(levels) and all(is_number(v) and math.isfinite(v) for v in values)

    if given is None:
        given = levels if usable(levels) else range(len(levels))
    if not usable(given):
        raise InputError(f"Axis {name!r} needs {len(levels)} finite positions, not {given!r}.")
    return tuple(map(float, given))


def _spacings(positions: Sequence[float]) -> np.ndarray:
    values = np.sort(np.array(positions, float))
    steps = np.diff(np.unique(values))
    # Where there is no logarithm, as of a dropout of 0, the first level lies half a step from the pole.
    from_pole = values if values[0] > 0 else values - values[0] + (steps[0] / 2 if len(steps) else 1)
    scales = np.arange(len(values)), values, np.log(from_pole)
    return np.array([(scale - scale[0]) / (scale[-1] - scale[0] or 1) for scale in scales])
