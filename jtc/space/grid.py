"""Named axes and their levels, to and from integer indices. Host only: no array of cells is built."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from jtc.errors import InputError, check_choice
from jtc.space.axis import Axis, Kind, checked_levels
from jtc.space.levels import INACTIVE, decode, encode, is_inactive, lookup_key

MAX_AXES = 32
Cell = tuple[int, ...]
Box = Sequence[Sequence[int]]  # For each axis, the indices of the levels that it may take.


class Grid:
    """A space of cells: one level from each axis.

    Args:
      axes: each axis's levels, which are any Python objects. A list of such mappings is a conditional
        space: its cells are those of any of them, and have only that one's axes.
      ordered: the axes on which neighbouring levels behave alike. Numeric levels are their own
        positions; a mapping gives positions for others, as in `{"size": [1, 2, 10]}`.
      categorical: the axes whose order means nothing. An axis in neither is left to the model.
      descriptors: for some axes, numbers that describe each level, as in `{"solvent": {"DMF": [36.7, 153]}}`.
        The default model predicts a level from those like it.
    """

    def __init__(
        self,
        axes: Mapping[str, Iterable[Any]] | Sequence[Mapping[str, Iterable[Any]]],
        *,
        ordered: Iterable[str] | Mapping[str, Sequence[float] | None] = (),
        categorical: Iterable[str] = (),
        descriptors: Mapping[str, Any] | None = None,
    ) -> None:
        boxes: Sequence[Box] = ()
        if isinstance(axes, list | tuple) and all(isinstance(part, Mapping) for part in axes):
            axes, boxes = _union(axes)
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
        modes = [
            Axis.of(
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
        self.boxes = [[*map(np.array, box)] for box in boxes] or [[*map(np.arange, self.shape)]]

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
        """The cell with these levels."""
        for name in params:
            check_choice("axis", name, self.names)
        if missing := [axis.name for axis in self.modes if not (axis.name in params or axis.is_conditional)]:
            raise InputError(f"The cell {dict(params)!r} has no level for {', '.join(missing)}.")
        return tuple(axis.index(params.get(axis.name, INACTIVE)) for axis in self.modes)

    def level_index(self, name: str, level: Any) -> int:
        check_choice("axis", name, self.names)
        return self.modes[self.names.index(name)].index(level)

    def params(self, index: Iterable[int]) -> dict[str, Any]:
        """The levels of a cell, by axis name."""
        chosen = ((axis.name, axis.levels[level]) for axis, level in zip(self.modes, index, strict=True))
        return {name: level for name, level in chosen if not is_inactive(level)}

    def to_json(self) -> list[dict[str, Any]]:
        is_conditional = any(tuple(map(len, box)) != self.shape for box in self.boxes)
        return [
            {
                "name": axis.name,
                "levels": [*map(encode, axis.levels)],
                "positions": axis.positions and list(axis.positions),
                "categorical": axis.kind == "categorical",
                **({"descriptors": [*map(list, axis.descriptors)]} if axis.descriptors else {}),
                **({"parts": [box[mode].tolist() for box in self.boxes]} if is_conditional else {}),
            }
            for mode, axis in enumerate(self.modes)
        ]

    @classmethod
    def from_json(cls, axes: Sequence[Mapping[str, Any]]) -> Self:
        modes = []
        for axis in axes:
            kind: Kind = (
                "ordered" if axis["positions"] else "categorical" if axis["categorical"] else "unknown"
            )
            modes.append(
                Axis.of(
                    axis["name"],
                    map(decode, axis["levels"]),
                    kind,
                    axis["positions"],
                    None,
                    axis.get("descriptors"),
                )
            )
        return cls.from_modes(modes, [*zip(*(axis.get("parts", ()) for axis in axes), strict=True)])

    def __repr__(self) -> str:
        return f"Grid({' x '.join(f'{name}[{len(levels)}]' for name, levels in self.axes.items())})"


def all_cells(shape: Sequence[int]) -> np.ndarray:
    """Every cell's index, in C order: (cells, axes)."""
    return np.indices(shape, dtype=np.int32).reshape(len(shape), -1).T


def _union(parts: Sequence[Mapping[str, Iterable[Any]]]) -> tuple[dict[str, list[Any]], Sequence[Box]]:
    """The levels of all the parts, by axis, and each part as a box."""
    axes: dict[str, list[Any]] = {name: [] for part in parts for name in part}
    boxes: list[list[list[int]]] = [[] for _ in parts]
    for name, levels in axes.items():
        index_of: dict[Any, int] = {}
        for part, box in zip(parts, boxes, strict=True):
            listed = checked_levels(name, part.get(name, [INACTIVE]))
            for level in listed:
                if index_of.setdefault(lookup_key(level), len(levels)) == len(levels):
                    levels.append(level)
            box.append(sorted({index_of[lookup_key(level)] for level in listed}))
    return axes, boxes


def _as_names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
