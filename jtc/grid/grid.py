"""Named axes and their levels, to and from integer indices. Host only: no array of cells is built."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from jtc.errors import InputError, check_choice
from jtc.grid import ranges
from jtc.grid.axis import Axis, Kind, checked_levels
from jtc.grid.levels import INACTIVE, decode, encode, is_inactive, lookup_key
from jtc.grid.ranges import Range, is_finite_number

MAX_AXES = 32
Cell = tuple[Any, ...]  # A coordinate on each axis: a level's index, or a float on an axis with a range.
Box = Sequence[
    Sequence[int] | Range
]  # For each axis, the indices of the levels that it may take, or a range.
Axes = Mapping[str, Iterable[Any] | Range]


class Grid:
    """A space of cells: one level from each axis.

    Args:
      axes: each axis's levels, which are any Python objects, or a `Float` or `Int`. A list of such mappings
        is a conditional space: its cells are those of any of them, and have only that one's axes.
      ordered: the axes on which neighbouring levels behave alike. Numeric levels are their own
        positions; a mapping gives positions for others, as in `{"size": [1, 2, 10]}`.
      categorical: the axes whose order means nothing. An axis in neither is left to the model.
      descriptors: for some axes, numbers that describe each level, as in `{"solvent": {"DMF": [36.7, 153]}}`.
        The default model predicts a level from those like it.
    """

    def __init__(
        self,
        axes: Axes | Sequence[Axes],
        *,
        ordered: Iterable[str] | Mapping[str, Sequence[float] | None] = (),
        categorical: Iterable[str] = (),
        descriptors: Mapping[str, Any] | None = None,
    ) -> None:
        boxes: Sequence[Box] = ()
        ranged: dict[str, Axis] = {}
        if isinstance(axes, Mapping) and any(isinstance(levels, Range) for levels in axes.values()):
            axes = [axes]
        if isinstance(axes, list | tuple) and all(isinstance(part, Mapping) for part in axes):
            axes, boxes, ranged = _union(axes)
        if not isinstance(axes, Mapping) or not 1 <= len(axes) <= MAX_AXES:
            raise InputError(f"A grid is a mapping from 1 to {MAX_AXES} axis names to their levels.")
        positions = ordered if isinstance(ordered, Mapping) else dict.fromkeys(_as_names(ordered))
        kinds: dict[str, Kind] = dict.fromkeys(positions, "ordered")
        for name in _as_names(categorical):
            if kinds.setdefault(name, "categorical") == "ordered":
                raise InputError(f"Axis {name!r} is declared both ordered and categorical.")
        described = {} if descriptors is None else descriptors
        if not isinstance(described, Mapping):
            raise InputError("descriptors must map axis names to the numbers of their levels.")
        for name in ranged:
            if kinds.get(name) == "categorical" or positions.get(name) is not None or name in described:
                raise InputError(f"Axis {name!r} is a range: it has no categories, positions or descriptors.")
        modes = [
            ranged.get(name)
            or Axis.of(
                name, axes[name], kinds.get(name, "unknown"), positions.get(name), None, described.get(name)
            )
            for name in axes
        ]
        for name in (*kinds, *described):
            check_choice("axis", name, axes)
        self._hold(modes, boxes)

    @classmethod
    def from_modes(cls, modes: Sequence[Axis], boxes: Sequence[Box] = ()) -> Self:
        """The grid of these axes. If there are `boxes`, only the cells inside them are possible."""
        if not 1 <= len(modes) <= MAX_AXES or len({axis.name for axis in modes}) < len(modes):
            raise InputError(f"A grid has from 1 to {MAX_AXES} axes, with different names.")
        grid = cls.__new__(cls)
        cls._hold(grid, modes, boxes)
        return grid

    def _hold(self, modes: Sequence[Axis], boxes: Sequence[Box]) -> None:
        self.modes = tuple(modes)
        self.axes = {axis.name: axis.levels for axis in modes}
        self.names = tuple(self.axes)
        self.shape = tuple(len(axis.levels) for axis in modes)
        self.size = math.prod(self.shape)
        self.ordered = {axis.name: axis.positions for axis in modes if axis.positions is not None}
        self.categorical = tuple(axis.name for axis in modes if axis.kind == "categorical")
        self.has_ranges = any(axis.ranges for axis in modes)
        self._given = [
            [entry if isinstance(entry, Range) else np.array(entry) for entry in box] for box in boxes
        ] or [[*map(np.arange, self.shape)]]
        # Each box as the indices of its levels, and as their coordinates or a range.
        self.boxes = [[*map(_level_indices, modes, box)] for box in self._given]
        self.parts = (
            [[*map(_coordinates, modes, box)] for box in self._given] if self.has_ranges else self._given
        )

    @classmethod
    def from_shape(cls, shape: Sequence[int]) -> Self:
        """A grid whose axes are `axis_0`, `axis_1`, ... and whose levels are indices."""
        return cls({f"axis_{axis}": range(length) for axis, length in enumerate(shape)})

    def with_dataset_mode(self, datasets: int) -> Self:
        """This grid behind a new first axis, as in a stack of tensors."""
        name = "dataset"
        while name in self.axes:
            name += "_"
        return self.from_modes([Axis.of(name, range(datasets), "categorical"), *self.modes])

    def index(self, params: Mapping[str, Any]) -> tuple[int, ...]:
        """The indices of these levels. A value in a range gets that of the nearest level."""
        return tuple(map(Axis.index, self.modes, self._levels(params)))

    def cell(self, params: Mapping[str, Any]) -> Cell:
        """The exact coordinates of these parameters, which must be a possible combination."""
        cell = tuple(map(Axis.coordinate, self.modes, self._levels(params)))
        if self.part_of(cell) is None:
            raise InputError(f"No part of the space has the combination {dict(params)!r}.")
        return cell

    def params_of(self, cell: Sequence[Any]) -> dict[str, Any]:
        """The inverse of `cell`."""
        if not self.has_ranges:
            return self.params(cell)
        part = self.part_of(cell) if len(self.parts) > 1 else 0
        if part is None:
            raise InputError(f"No part of the space has the cell {cell}.")
        params = {}
        for axis, entry, coordinate in zip(self.modes, self._given[part], cell, strict=True):
            if isinstance(entry, Range):
                params[axis.name] = entry.value(coordinate)
            else:
                index = entry[axis.coordinates[entry] == coordinate][0] if axis.ranges else int(coordinate)
                params[axis.name] = axis.levels[index]
        return {name: level for name, level in params.items() if not is_inactive(level)}

    def part_of(self, cell: Sequence[Any]) -> int | None:
        """The number of the first of the `parts` that has this cell."""
        numbers = self._every_part
        for (by_coordinate, by_range), coordinate in zip(self._parts_by_axis, cell, strict=True):
            holding = [bits for span, bits in by_range.items() if span.holds(coordinate)]
            numbers &= by_coordinate.get(coordinate, 0) + sum(holding)
        return (numbers & -numbers).bit_length() - 1 if numbers else None

    def is_rounding(self, told: Cell, asked: Cell) -> bool:
        """Whether these differ only in that values of ranges were rounded."""
        entries = zip(self.parts[self.part_of(asked) or 0], told, asked, strict=True)
        return all(a == b or (isinstance(span, Range) and span.is_rounding(a, b)) for span, a, b in entries)

    def as_cells(self, rows: np.ndarray) -> list[Cell]:
        """From an array (cells, axes)."""
        columns = (
            column if axis.ranges else column.astype(int)
            for axis, column in zip(self.modes, rows.T, strict=True)
        )
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def as_rows(self, cells: Iterable[Cell]) -> np.ndarray:
        """(cells, axes), also where there is no cell."""
        return np.array(list(cells), float if self.has_ranges else np.int32).reshape(-1, len(self.shape))

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        """(cells, axes): the indices of the levels nearest to these coordinates."""
        return np.stack([*map(Axis.nearest, self.modes, rows.T)], axis=1)

    def _levels(self, params: Mapping[str, Any]) -> list[Any]:
        if not isinstance(params, Mapping):
            raise InputError(f"A cell is a dict of levels by axis, not {params!r}.")
        for name in params:
            check_choice("axis", name, self.names)
        if missing := [axis.name for axis in self.modes if not (axis.name in params or axis.is_conditional)]:
            raise InputError(f"The cell {dict(params)!r} has no level for {', '.join(missing)}.")
        return [params.get(name, INACTIVE) for name in self.names]

    @property
    def _every_part(self) -> int:
        return (1 << len(self.parts)) - 1

    @functools.cached_property
    def _parts_by_axis(self) -> list[tuple[dict[float, int], dict[Range, int]]]:
        """The parts that list each coordinate, and that have each range, as bits: there may be thousands."""
        tables: list[tuple[dict[Any, int], dict[Any, int]]] = [({}, {}) for _ in self.modes]
        for number, part in enumerate(self.parts):
            for (by_coordinate, by_range), entry in zip(tables, part, strict=True):
                table, keys = (
                    (by_range, [entry]) if isinstance(entry, Range) else (by_coordinate, entry.tolist())
                )
                for key in keys:
                    table[key] = table.get(key, 0) | 1 << number
        return tables

    def level_index(self, name: str, level: Any) -> int:
        check_choice("axis", name, self.names)
        return self.modes[self.names.index(name)].index(level)

    def params(self, index: Iterable[int]) -> dict[str, Any]:
        """The levels of a cell, by axis name."""
        chosen = ((axis.name, axis.levels[level]) for axis, level in zip(self.modes, index, strict=True))
        return {name: level for name, level in chosen if not is_inactive(level)}

    def to_json(self) -> list[dict[str, Any]]:
        has_parts = self.has_ranges or any(tuple(map(len, box)) != self.shape for box in self.boxes)
        return [
            {
                "name": axis.name,
                "levels": [*map(encode, axis.levels)],
                "positions": axis.positions and list(axis.positions),
                "categorical": axis.kind == "categorical",
                **({"descriptors": [*map(list, axis.descriptors)]} if axis.descriptors else {}),
                **({"parts": [_entry_json(box[mode]) for box in self._given]} if has_parts else {}),
            }
            for mode, axis in enumerate(self.modes)
        ]

    @classmethod
    def from_json(cls, axes: Sequence[Mapping[str, Any]]) -> Self:
        modes, by_axis = [], []
        for axis in axes:
            entries = [
                ranges.from_json(entry) if isinstance(entry, Mapping) else entry
                for entry in axis.get("parts", ())
            ]
            by_axis.append(entries)
            kind: Kind = (
                "ordered" if axis["positions"] else "categorical" if axis["categorical"] else "unknown"
            )
            levels = map(decode, axis["levels"])
            listed = Axis.of(axis["name"], levels, kind, axis["positions"], None, axis.get("descriptors"))
            spans = dict.fromkeys(entry for entry in entries if isinstance(entry, Range))
            modes.append(dataclasses.replace(listed, ranges=tuple(spans)))
        return cls.from_modes(modes, [*zip(*by_axis, strict=True)])

    def __repr__(self) -> str:
        sizes = (
            f"{axis.hull.low:g} to {axis.hull.high:g}" if axis.ranges else len(axis.levels)
            for axis in self.modes
        )
        return f"Grid({' x '.join(map('{}[{}]'.format, self.names, sizes))})"


def all_cells(shape: Sequence[int]) -> np.ndarray:
    """Every cell's index, in C order: (cells, axes)."""
    return np.indices(shape, dtype=np.int32).reshape(len(shape), -1).T


def _union(parts: Sequence[Axes]) -> tuple[dict[str, list[Any]], Sequence[Box], dict[str, Axis]]:
    """The levels of all the parts, by axis; each part as a box; and the axes that have a range."""
    axes: dict[str, list[Any]] = {name: [] for part in parts for name in part}
    boxes: list[list[list[int] | Range]] = [[] for _ in parts]
    ranged = {}
    for name in axes:
        given = [part.get(name, [INACTIVE]) for part in parts]
        entries = [entry if isinstance(entry, Range) else checked_levels(name, entry) for entry in given]
        listed = [level for entry in entries if not isinstance(entry, Range) for level in entry]
        axes[name] = [*{lookup_key(level): level for level in listed}.values()]
        if spans := [entry for entry in entries if isinstance(entry, Range)]:
            ranged[name] = Axis.of_ranges(name, list(dict.fromkeys(spans)), axes[name])
            axes[name] = list(ranged[name].levels)
        index_of = {lookup_key(level): index for index, level in enumerate(axes[name])}
        for box, entry in zip(boxes, entries, strict=True):
            box.append(
                entry
                if isinstance(entry, Range)
                else sorted({index_of[lookup_key(level)] for level in entry})
            )
    return axes, boxes, ranged


def _level_indices(axis: Axis, entry: np.ndarray | Range) -> np.ndarray:
    if not isinstance(entry, Range):
        return entry
    return np.flatnonzero([is_finite_number(level) and entry.holds(level) for level in axis.levels])


def _coordinates(axis: Axis, entry: np.ndarray | Range) -> np.ndarray | Range:
    return entry if isinstance(entry, Range) else np.unique(axis.coordinates[entry])


def _entry_json(entry: np.ndarray | Range) -> Any:
    return entry.to_json() if isinstance(entry, Range) else entry.tolist()


def _as_names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
