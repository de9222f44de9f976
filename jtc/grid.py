"""Named axes and their levels, to and from integer indices. Host only: no array of cells is built."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from jtc import levels as level_format
from jtc.errors import InputError, check_choice

MAX_AXES = 32
MAX_LEVELS = 100_000
INACTIVE = level_format.Described("inactive")  # The level of an axis that a cell does not use.


class Grid:
    """A space of cells: one level from each axis.

    Args:
      axes: each axis's levels, which are any Python objects. A list of such mappings is a conditional
        space: its cells are those of any of them, and have only that one's axes.
      ordered: the axes on which neighbouring levels behave alike. Numeric levels are their own
        positions; a mapping gives positions for others, as in `{"size": [1, 2, 10]}`.
      categorical: the axes whose order means nothing. An axis in neither is left to the model.
    """

    def __init__(
        self,
        axes: Mapping[str, Iterable[Any]] | Sequence[Mapping[str, Iterable[Any]]],
        *,
        ordered: Iterable[str] | Mapping[str, Sequence[float] | None] = (),
        categorical: Iterable[str] = (),
    ) -> None:
        parts: list[list[list[int]]] = []
        if isinstance(axes, list | tuple) and all(isinstance(part, Mapping) for part in axes):
            axes, parts = _union(axes)
        if not isinstance(axes, Mapping) or not 1 <= len(axes) <= MAX_AXES:
            raise InputError(f"A grid is a mapping from 1 to {MAX_AXES} axis names to their levels.")
        self.axes = {name: _checked_levels(name, levels) for name, levels in axes.items()}
        self.names = tuple(self.axes)
        self.shape = tuple(len(levels) for levels in self.axes.values())
        self.size = math.prod(self.shape)
        self._lookup = {name: _lookup_table(name, levels) for name, levels in self.axes.items()}
        self._within(parts)

        given = ordered if isinstance(ordered, Mapping) else dict.fromkeys(_as_names(ordered))
        self.categorical = _as_names(categorical)
        for name in (*given, *self.categorical):
            check_choice("axis", name, self.names)
            if name in given and name in self.categorical:
                raise InputError(f"Axis {name!r} is declared both ordered and categorical.")
        self.ordered = {name: _positions(name, self.axes[name], given[name]) for name in given}

    @classmethod
    def from_shape(cls, shape: Sequence[int]) -> Self:
        """A grid whose axes are `axis_0`, `axis_1`, ... and whose levels are indices."""
        return cls({f"axis_{axis}": range(length) for axis, length in enumerate(shape)})

    def with_dataset_mode(self, datasets: int) -> Self:
        """This grid behind a new first axis, as in a stack of tensors."""
        name = "dataset"
        while name in self.axes:
            name += "_"
        axes = {name: range(datasets), **self.axes}
        return type(self)(axes, ordered=self.ordered, categorical=[name, *self.categorical])

    def index(self, params: Mapping[str, Any]) -> tuple[int, ...]:
        """The cell with these levels."""
        for name in params:
            check_choice("axis", name, self.names)
        unused = level_format.identity(INACTIVE)
        missing = [name for name in self.names if name not in params and unused not in self._lookup[name]]
        if missing:
            raise InputError(f"The cell {dict(params)!r} has no level for {', '.join(missing)}.")
        return tuple(self.level_index(name, params.get(name, INACTIVE)) for name in self.names)

    def level_index(self, name: str, level: Any) -> int:
        check_choice("axis", name, self.names)
        levels = self.axes[name]
        matches = self._lookup[name].get(level_format.identity(level), [])
        if not matches and is_number(level):  # 3.0 finds 3 on an axis that has no 3.0.
            matches = [at for at, known in enumerate(levels) if is_number(known) and known == level]
        if len(matches) > 1:
            matches = [at for at in matches if levels[at] is level]
        if not matches:
            shown = ", ".join(map(repr, levels[:12])) + (", ..." if len(levels) > 12 else "")
            raise InputError(f"Axis {name!r} has no level {level!r}. Its levels are {shown}.")
        return matches[0]

    def params(self, index: Iterable[int]) -> dict[str, Any]:
        """The levels of a cell, by axis name."""
        chosen = ((name, levels[at]) for (name, levels), at in zip(self.axes.items(), index, strict=True))
        return {name: level for name, level in chosen if not is_inactive(level)}

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "levels": [level_format.encode(level) for level in levels],
                "positions": list(self.ordered[name]) if name in self.ordered else None,
                "categorical": name in self.categorical,
                **({"parts": [box[axis].tolist() for box in self._boxes]} if self._conditional else {}),
            }
            for axis, (name, levels) in enumerate(self.axes.items())
        ]

    @classmethod
    def from_json(cls, axes: Sequence[Mapping[str, Any]]) -> Self:
        grid = cls(
            {axis["name"]: [level_format.decode(level) for level in axis["levels"]] for axis in axes},
            ordered={axis["name"]: axis["positions"] for axis in axes if axis["positions"] is not None},
            categorical=[axis["name"] for axis in axes if axis["categorical"]],
        )
        return grid._within(
            [*zip(*(axis["parts"] for axis in axes), strict=True)] if "parts" in axes[0] else []
        )

    def _within(self, boxes: Sequence[Sequence[Sequence[int]]]) -> Self:
        """Limits a new grid to the cells of `boxes`, if any. A box lists each axis's level indices."""
        self._boxes = [[*map(np.array, box)] for box in boxes] or [[*map(np.arange, self.shape)]]
        self._conditional = any(tuple(map(len, box)) != self.shape for box in boxes)
        return self

    def __repr__(self) -> str:
        return f"Grid({' x '.join(f'{name}[{len(levels)}]' for name, levels in self.axes.items())})"


def all_cells(shape: Sequence[int]) -> np.ndarray:
    """Every cell's index, in C order: (cells, axes)."""
    return np.indices(shape, dtype=np.int32).reshape(len(shape), -1).T


def is_number(level: Any) -> bool:
    return isinstance(level, numbers.Real) and not isinstance(level, bool)


def is_inactive(level: Any) -> bool:
    return isinstance(level, level_format.Described) and level == INACTIVE


def _union(
    parts: Sequence[Mapping[str, Iterable[Any]]],
) -> tuple[dict[str, list[Any]], list[list[list[int]]]]:
    """Every part's levels by axis, and for each part and axis the indices of its own."""
    axes: dict[str, list[Any]] = {name: [] for part in parts for name in part}
    boxes: list[list[list[int]]] = [[] for _ in parts]
    for name, levels in axes.items():
        known: dict[Any, int] = {}
        for part, box in zip(parts, boxes, strict=True):
            own = set()
            for level in _checked_levels(name, part.get(name, [INACTIVE])):
                identity = level_format.identity(level)
                key = id(level) if '{"object":' in identity else identity  # Two lambdas look alike.
                if key not in known:
                    known[key] = len(levels)
                    levels.append(level)
                own.add(known[key])
            box.append(sorted(own))
    return axes, boxes


def _as_names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _checked_levels(name: str, levels: Any) -> tuple[Any, ...]:
    if not isinstance(name, str):
        raise InputError(f"Axis names are text, not {name!r}.")
    # A set's order changes between processes, which would change every index.
    if isinstance(levels, str | bytes | Mapping | set | frozenset) or not isinstance(levels, Iterable):
        raise InputError(f"Axis {name!r} needs a list of levels, not {levels!r}.")
    kept = tuple(level for level, _ in zip(levels, range(MAX_LEVELS + 1), strict=False))
    if not 1 <= len(kept) <= MAX_LEVELS:
        raise InputError(f"Axis {name!r} needs from 1 to {MAX_LEVELS:,} levels.")
    return kept


def _lookup_table(name: str, levels: Sequence[Any]) -> dict[str, list[int]]:
    table: dict[str, list[int]] = {}
    for at, level in enumerate(levels):
        identity = level_format.identity(level)
        twins = table.setdefault(identity, [])
        # Different objects can share a description, as two lambdas do.
        if twins and ('{"object":' not in identity or any(levels[twin] is level for twin in twins)):
            raise InputError(f"Axis {name!r} has the level {level!r} twice.")
        twins.append(at)
    return table


def _positions(name: str, levels: Sequence[Any], given: Sequence[float] | None) -> tuple[float, ...]:
    def usable(values: Sequence[Any]) -> bool:
        return len(values) == len(levels) and all(is_number(v) and math.isfinite(v) for v in values)

    if given is None:
        given = levels if usable(levels) else range(len(levels))
    if not usable(given):
        raise InputError(f"Axis {name!r} needs {len(levels)} finite positions, not {given!r}.")
    return tuple(map(float, given))
