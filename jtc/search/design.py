"""Chooses cells without a model: at random, or so that every level is tried about equally often."""

import itertools
from collections.abc import Sequence

import numpy as np

from jtc.errors import InputError
from jtc.space.region import Allowed, Region, leaders

_MAX_SCANNED, _CANDIDATES, _RECENT = 2**20, 128, 64


def at_random(space: Region, count: int, is_free: Allowed, random: np.random.Generator) -> np.ndarray:
    """Different free cells. Fewer than `count` only if there are no more."""
    for tries in (4 * count + 64, _MAX_SCANNED):
        whole = space.size <= tries
        cells = random.permutation(space.cells()) if whole else space.sample(tries, random)
        cells = cells if whole else cells[np.sort(np.unique(cells, axis=0, return_index=True)[1])]
        chosen = cells[list(itertools.islice((at for at, cell in enumerate(cells) if is_free(cell)), count))]
        if whole or len(chosen) == count:
            return chosen
    if not len(chosen):
        raise InputError(
            f"`where` ruled out all of {_MAX_SCANNED:,} random cells. Describe the space as a list of grids."
        )
    return chosen


def balanced(
    space: Region,
    shape: Sequence[int],
    used: np.ndarray,
    spare: np.ndarray,
    is_free: Allowed,
    random: np.random.Generator,
) -> np.ndarray:
    """The free cell whose levels were `used` least, and then the farthest from the used cells.

    `spare` has free cells, in case none is found whose levels are all among the least used.
    """
    counts = [np.bincount(levels, minlength=length) for levels, length in zip(used.T, shape, strict=True)]
    rare = Region([[np.flatnonzero(own == own.min()) for own in counts]]).sample(_CANDIDATES, random)
    cells = np.concatenate([rare[space.contains(rare)], spare])
    crowding = sum(own[levels] - own.min() for own, levels in zip(counts, cells.T, strict=True))
    gaps = np.abs(cells[:, None] - used[None, -_RECENT:]) / np.array(shape)
    distance = ((gaps > 0) + gaps).mean(axis=2).min(
        axis=1, initial=2
    ) / 2.001  # Under 1, so it only breaks ties.
    return leaders(cells, distance - crowding, 1, is_free)
