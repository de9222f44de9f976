"""Chooses cells without a model: at random, or so that every level is tried about equally often."""

import itertools

import numpy as np

from jtc.errors import InputError
from jtc.search.offer import Offer
from jtc.space.grid import Grid
from jtc.space.region import Allowed, Region, leaders

_MAX_SCANNED, _CANDIDATES, _RECENT = 2**20, 128, 64
_LEAST_CELLS, _MOST_CELLS = 4, 12


def size(grid: Grid, strategy: str = "best", has_history: bool = False) -> int:
    """How many results come from the first design, before the model chooses."""
    if strategy == "paper":
        return min(max(Region.of(grid).size // 20, 10), 100)
    # Enough to show every level, but for those that can be told from their neighbours.
    unordered = [len(axis.levels) for axis in grid.modes if axis.likely_kind != "ordered"]
    return 2 if has_history else min(max([*unordered, _LEAST_CELLS]), _MOST_CELLS)


def at_random(space: Region, count: int, is_free: Allowed, random: np.random.Generator) -> np.ndarray:
    """Different free cells. Fewer than `count` only if there are no more."""
    for tries in (4 * count + 64, _MAX_SCANNED):
        whole = space.size <= tries
        cells = random.permutation(space.cells()) if whole else space.sample(tries, random)
        cells = cells if whole else cells[np.sort(np.unique(cells, axis=0, return_index=True)[1])]
        free_rows = (row for row, cell in enumerate(cells) if is_free(cell))
        chosen = cells[list(itertools.islice(free_rows, count))]
        if whole or len(chosen) == count:
            return chosen
    if not len(chosen):
        raise InputError(
            f"`where` ruled out all of {_MAX_SCANNED:,} random cells. Describe the space as a list of grids."
        )
    return chosen


def balanced(offer: Offer, spare: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The free cell whose levels were used least, and then the farthest from the used cells.

    `spare` has free cells, in case none is found whose levels are all among the least used.
    """
    used, shape = offer.index([*(trial.cell for trial in offer.results), *offer.pending]), offer.grid.shape
    counts = [np.bincount(levels, minlength=length) for levels, length in zip(used.T, shape, strict=True)]
    rare = Region([[np.flatnonzero(uses == uses.min()) for uses in counts]]).sample(_CANDIDATES, random)
    cells = np.concatenate([rare[offer.region.contains(rare)], spare])
    crowding = sum(uses[levels] - uses.min() for uses, levels in zip(counts, cells.T, strict=True))
    gaps = np.abs(cells[:, None] - used[None, -_RECENT:]) / np.array(shape)
    distance = ((gaps > 0) + gaps).mean(axis=2).min(axis=1, initial=2)
    tie_breaker = distance / 2.001  # Under 1, the least difference in crowding.
    return leaders(cells, tie_breaker - crowding, 1, offer.is_free)
