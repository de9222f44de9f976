"""Context axes, such as a substrate or a data set: not the user's to choose, and so averaged over."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from jtc.errors import InputError, check_choice
from jtc.grid.grid import Grid

Over = str | Iterable[str] | Mapping[str, str] | None
_DECADE, _MOST_PERCENT = 10, 120  # A measured yield can pass 100%.


@dataclasses.dataclass(frozen=True, eq=False)
class Contexts:
    """A choice is any of its cells: the levels on the context axes do not count.

    Its worth is its mean over the "mean" axes, in the worst case of the "worst" ones.
    """

    grid: Grid
    ways: Mapping[str, str]

    @classmethod
    def of(cls, grid: Grid, over: Over) -> Self:
        names = () if over is None else [over] if isinstance(over, str) else over
        if not isinstance(names, Iterable):
            raise InputError(f"over is a list of axes, or maps each to 'mean' or 'worst', not {over!r}.")
        ways = {name: over[name] if isinstance(over, Mapping) else "mean" for name in names}
        for name, way in ways.items():
            check_choice(f"way to take {name!r} in `over`", way, ("mean", "worst"))
            if grid.axis(name).is_conditional:
                raise InputError(f"The context {name!r} must be in every part of the space.")
        if ways and all(name in ways for name in grid.names):
            raise InputError("Every axis is a context in `over`, so nothing is left to choose.")
        return cls(grid, {name: ways[name] for name in grid.names if name in ways})

    def __bool__(self) -> bool:
        return bool(self.ways)

    def __str__(self) -> str:
        """Such as "on average over seed, in the worst case over substrate"."""
        heads = {"mean": "on average over", "worst": "in the worst case over"}
        named = {way: " and ".join(self.grid.names[axis] for axis in self.axes(way)) for way in heads}
        return ", ".join(f"{heads[way]} {names}" for way, names in named.items() if names)

    def axes(self, way: str | None = None) -> list[int]:
        return [self.grid.names.index(name) for name, own in self.ways.items() if way in (None, own)]

    def choices(self, cells: np.ndarray) -> np.ndarray:
        """The first of these cells for each choice."""
        return cells[np.sort(np.unique(np.delete(cells, self.axes(), 1), axis=0, return_index=True)[1])]

    def params(self, choice: Iterable[Any]) -> dict[str, Any]:
        return {name: level for name, level in self.grid.params_of(choice).items() if name not in self.ways}

    def levels(self, most: int, random: np.random.Generator, first: np.ndarray | None = None) -> np.ndarray:
        """(cases, contexts to average, context axes): about `most`, or all. Half of a sample is `first`'s."""
        cases = self._combinations(self.axes("worst"), most, random, first)
        averaged = self._combinations(self.axes("mean"), max(most // len(cases), 1), random, first)
        return (cases[:, None] + averaged[None])[..., self.axes()]

    def cells(self, choices: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Each choice in each of those contexts."""
        cells = np.tile(choices[:, None, None], (1, *levels.shape[:2], 1))
        cells[..., self.axes()] = levels
        return cells.reshape(-1, choices.shape[1])

    def _combinations(
        self, axes: list[int], most: int, random: np.random.Generator, first: np.ndarray | None
    ) -> np.ndarray:
        """(combinations, all axes), with 0 on the other axes."""
        lists = [self.grid.modes[axis].coordinates for axis in axes]
        if math.prod(map(len, lists)) <= 100 * most:
            every = np.array(np.meshgrid(*lists, indexing="ij")).T.reshape(-1 if axes else 1, len(axes))
        else:
            every = np.stack([random.choice(levels, 2 * most) for levels in lists], axis=1)
        if len(every) > most:
            known = [*dict.fromkeys(map(tuple, [] if first is None else first[:, axes].tolist()))]
            chosen = dict.fromkeys([*known[: most // 2], *map(tuple, random.permutation(every).tolist())])
            every = np.array([*chosen][:most])
        rows = np.zeros((len(every), len(self.grid.shape)))
        rows[:, axes] = every
        return rows


def aggregate(scores: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(..., choices), from (..., the `Contexts.cells` of these `levels`). Higher scores are better."""
    return scores.reshape(*scores.shape[:-1], -1, *levels.shape[:2]).mean(axis=-1).min(axis=-1)


def is_averaged_in_logs(values: np.ndarray, maximize: bool, scale: str) -> bool:
    """Unless the scale is given: if they span a decade, as run times do, and are no shares to raise."""
    if scale != "auto" or values.min() <= 0:
        return scale == "log"
    low, high = np.quantile(values, [0.05, 0.95])
    return bool(high >= _DECADE * low and not (maximize and values.max() <= _MOST_PERCENT))
