"""Named axes, and the cells that they span. Host only: no array of cells is built.

A cell has a coordinate on each axis: the index of a level or, on an axis with a range, the number itself. A
tensor needs a finite grid, which is `Grid.discrete`. Its cells are indices, and `Grid.nearest` leads to them.
"""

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
from jtc.grid.ranges import Entry, Range
from jtc.grid.region import Region

MAX_AXES = 32
Cell = tuple[Any, ...]
Box = Sequence[Sequence[int] | Entry]  # For each axis, the indices of the levels that it takes, or a range.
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

    Attributes:
      axes: each axis's levels, by name. Those of a range are up to 49 points, evenly spaced on its scale.
      names: the names of the axes, of which there are at most 32.
      shape: the number of levels of each axis, and so the shape of a tensor on this grid.

    Examples:
      >>> grid = Grid({"depth": [2, 4, None], "lr": [0.01, 0.1]}, ordered=["lr"])
      >>> grid.shape, grid.index({"depth": None, "lr": 0.1}), grid.params((0, 1))
      ((3, 2), (2, 1), {'depth': 2, 'lr': 0.1})
    """

    def __init__(
        self,
        axes: Axes | Sequence[Axes],
        *,
        ordered: Iterable[str] | Mapping[str, Sequence[float] | None] = (),
        categorical: Iterable[str] = (),
        descriptors: Mapping[str, Any] | None = None,
    ) -> None:
        parts: Sequence[Any] = axes if isinstance(axes, list | tuple) else [axes]
        names = [*dict.fromkeys(name for part in parts if isinstance(part, Mapping) for name in part)]
        if not all(isinstance(part, Mapping) for part in parts) or not 1 <= len(names) <= MAX_AXES:
            raise InputError(f"A grid is a mapping from 1 to {MAX_AXES} axis names to their levels.")
        positions = ordered if isinstance(ordered, Mapping) else dict.fromkeys(_as_names(ordered))
        kinds: dict[str, Kind] = dict.fromkeys(positions, "ordered")
        for name in _as_names(categorical):
            if kinds.setdefault(name, "categorical") == "ordered":
                raise InputError(f"Axis {name!r} is declared both ordered and categorical.")
        described = {} if descriptors is None else descriptors
        if not isinstance(described, Mapping):
            raise InputError("descriptors must map axis names to the numbers of their levels.")
        for name in (*kinds, *described):
            check_choice("axis", name, names)

        modes, by_axis = [], list[Sequence[Any]]()
        for name in names:
            given = [part.get(name, [INACTIVE]) for part in parts]
            entries = [entry if isinstance(entry, Range) else checked_levels(name, entry) for entry in given]
            levels = [level for entry in entries if not isinstance(entry, Range) for level in entry]
            if not isinstance(axes, Mapping):  # Parts may share a level.
                levels = [*{lookup_key(level): level for level in levels}.values()]
            kind, spans = kinds.get(name, "unknown"), [entry for entry in entries if isinstance(entry, Range)]
            if not spans:
                modes.append(Axis.of(name, levels, kind, positions.get(name), None, described.get(name)))
            elif kind == "categorical" or positions.get(name) is not None or name in described:
                raise InputError(f"Axis {name!r} is a range: it has no categories, positions or descriptors.")
            else:
                modes.append(Axis.of_ranges(name, spans, levels))
            taken = (entry if isinstance(entry, Range) else modes[-1].indices(entry) for entry in entries)
            by_axis.append([*taken] if spans or len(parts) > 1 else [range(len(levels))])
        self._hold(modes, [*zip(*by_axis, strict=True)])

    @classmethod
    def from_modes(cls, modes: Sequence[Axis], parts: Sequence[Box] = ()) -> Self:
        """The grid whose axes are `modes`. If there are `parts`, only the cells inside them are possible."""
        if not 1 <= len(modes) <= MAX_AXES or len({axis.name for axis in modes}) < len(modes):
            raise InputError(f"A grid has from 1 to {MAX_AXES} axes, with different names.")
        grid = cls.__new__(cls)
        cls._hold(grid, modes, parts)
        return grid

    def _hold(self, modes: Sequence[Axis], parts: Sequence[Box]) -> None:
        self.modes = tuple(modes)
        self.axes = {axis.name: axis.levels for axis in modes}
        self.names = tuple(self.axes)
        self.shape = tuple(len(axis.levels) for axis in modes)
        self.size = math.prod(self.shape)
        self.ordered = {axis.name: axis.positions for axis in modes if axis.positions is not None}
        self.categorical = tuple(axis.name for axis in modes if axis.kind == "categorical")
        self.has_ranges = any(axis.ranges for axis in modes)
        self.parts: Sequence[Sequence[Any]] = [
            [entry if isinstance(entry, Range) else np.array(entry) for entry in part] for part in parts
        ] or [[*map(np.arange, self.shape)]]

    @classmethod
    def from_shape(cls, shape: Sequence[int]) -> Self:
        """A grid of this `shape`, whose axes are `axis_0`, `axis_1`, ... and whose levels are indices."""
        return cls({f"axis_{axis}": range(length) for axis, length in enumerate(shape)})

    def with_dataset_mode(self, datasets: int) -> Self:
        """This grid behind a new first axis of so many `datasets`, as in a stack of tensors."""
        name = "dataset"
        while name in self.axes:
            name += "_"
        return self.from_modes([Axis.of(name, range(datasets), "categorical"), *self.modes])

    @functools.cached_property
    def discrete(self) -> "Grid":
        """This grid with each range replaced by its levels."""
        if not self.has_ranges:
            return self
        parts = [[*map(Axis.levels_in, self.modes, part)] for part in self.parts]
        return self.from_modes([dataclasses.replace(axis, ranges=()) for axis in self.modes], parts)

    def axis(self, name: str) -> Axis:
        """The axis called `name`."""
        check_choice("axis", name, self.names)
        return self.modes[self.names.index(name)]

    def region(self, fixed: Mapping[str, Any] | None = None) -> Region:
        """The possible cells, or those of them that have the `fixed` levels."""
        held = {name: self.axis(name).coordinate(level) for name, level in (fixed or {}).items()}
        return self._region.holding({self.names.index(name): value for name, value in held.items()})

    def cell(self, params: Mapping[str, Any]) -> Cell:
        """The cell of `params`, which has a level for each axis and must be a possible combination."""
        cell = tuple(map(Axis.coordinate, self.modes, self._levels(params)))
        if self.part_of(cell) is None:
            raise InputError(f"No part of the space has the combination {dict(params)!r}.")
        return cell

    def params_of(self, cell: Iterable[Any]) -> dict[str, Any]:
        """The levels of `cell`, such as a trial's, by axis name. Axes that it does not use are left out."""
        # Its part says whether a coordinate of 1 is the level 1 or the value 1.0 of a range.
        part = self.part_of(cell := tuple(cell)) if self.has_ranges and len(self.parts) > 1 else 0
        if part is None:
            raise InputError(f"No part of the space has the cell {cell}.")
        chosen = zip(self.modes, self.parts[part], cell, strict=True)
        levels = ((axis.name, axis.level_at(coordinate, entry)) for axis, entry, coordinate in chosen)
        return {name: level for name, level in levels if not is_inactive(level)}

    def index(self, params: Mapping[str, Any]) -> tuple[int, ...]:
        """Where `params` lies in a tensor on this grid. A value of a range counts as the nearest level."""
        return tuple(map(Axis.index, self.modes, self._levels(params)))

    def params(self, index: Iterable[int]) -> dict[str, Any]:
        """The levels at `index` of a tensor on this grid, by axis name."""
        return self.discrete.params_of(index)

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        """(cells, axes): the cells of `discrete` that are nearest to `rows`."""
        return np.stack([*map(Axis.nearest, self.modes, rows.T)], axis=1)

    def part_of(self, cell: Sequence[Any]) -> int | None:
        """The number of the first of the `parts` that has `cell`."""
        return self._region.box_of(cell)

    def is_rounding(self, told: Cell, asked: Cell) -> bool:
        """Whether `told` differs from `asked` only in that values of ranges were rounded."""
        entries = zip(self.parts[self.part_of(asked) or 0], told, asked, strict=True)
        return all(a == b or (isinstance(span, Range) and span.is_rounding(a, b)) for span, a, b in entries)

    def as_cells(self, rows: np.ndarray) -> list[Cell]:
        """The cells of `rows`, an array (cells, axes)."""
        pairs = zip(self.modes, rows.T, strict=True)
        return list(zip(*((x if axis.ranges else x.astype(int)).tolist() for axis, x in pairs), strict=True))

    def as_rows(self, cells: Iterable[Cell]) -> np.ndarray:
        """`cells` as an array (cells, axes), also where there are none."""
        return np.array(list(cells), self._region.dtype).reshape(-1, len(self.shape))

    def to_json(self) -> list[dict[str, Any]]:
        """The axes as plain data, for a stored file."""
        has_parts = self.has_ranges or any(tuple(map(len, part)) != self.shape for part in self.parts)
        parts = [[x.to_json() if isinstance(x, Range) else x.tolist() for x in part] for part in self.parts]
        return [
            {
                "name": axis.name,
                "levels": [*map(encode, axis.levels)],
                "positions": axis.positions and list(axis.positions),
                "categorical": axis.kind == "categorical",
                **({"descriptors": [*map(list, axis.descriptors)]} if axis.descriptors else {}),
                **({"parts": [part[mode] for part in parts]} if has_parts else {}),
            }
            for mode, axis in enumerate(self.modes)
        ]

    @classmethod
    def from_json(cls, axes: Sequence[Mapping[str, Any]]) -> Self:
        """The grid whose `to_json` gave `axes`."""
        modes, by_axis = [], []
        for axis in axes:
            entries = [ranges.from_json(x) if isinstance(x, Mapping) else x for x in axis.get("parts", ())]
            by_axis.append(entries)
            levels, positions = map(decode, axis["levels"]), axis["positions"]
            kind: Kind = "ordered" if positions else "categorical" if axis["categorical"] else "unknown"
            listed = Axis.of(axis["name"], levels, kind, positions, None, axis.get("descriptors"))
            if any(max(x) >= len(listed.levels) for x in entries if not isinstance(x, Range)):
                raise ValueError(f"a part of the space has a level that {listed.name!r} lacks")
            spans = dict.fromkeys(entry for entry in entries if isinstance(entry, Range))
            modes.append(dataclasses.replace(listed, ranges=tuple(spans)))
        return cls.from_modes(modes, [*zip(*by_axis, strict=True)])

    def __repr__(self) -> str:
        sizes = (f"{x.hull.low:g} to {x.hull.high:g}" if x.ranges else len(x.levels) for x in self.modes)
        return f"Grid({' x '.join(map('{}[{}]'.format, self.names, sizes))})"

    @functools.cached_property
    def _region(self) -> Region:
        boxes = [[*map(Axis.coordinates_in, self.modes, part)] for part in self.parts]
        return Region(boxes, float if self.has_ranges else np.int32)

    def _levels(self, params: Mapping[str, Any]) -> list[Any]:
        if not isinstance(params, Mapping):
            raise InputError(f"A cell is a dict of levels by axis, not {params!r}.")
        for name in params:
            check_choice("axis", name, self.names)
        if missing := [axis.name for axis in self.modes if not (axis.name in params or axis.is_conditional)]:
            raise InputError(f"The cell {dict(params)!r} has no level for {', '.join(missing)}.")
        return [params.get(name, INACTIVE) for name in self.names]


def all_cells(shape: Sequence[int]) -> np.ndarray:
    """Every cell's index, in C order: (cells, axes)."""
    return np.indices(shape, dtype=np.int32).reshape(len(shape), -1).T


def _as_names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
