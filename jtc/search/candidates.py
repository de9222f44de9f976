"""Finds free cells as candidates, also where `where` allows very few, as when shares must sum to 100."""

import math

import numpy as np

from jtc.errors import InputError
from jtc.grid.region import Region, distinct
from jtc.search.batch import Batch

_MAX_SCANNED, _FIRST_SCAN, _WALKS = 2**20, 2048, 24
_TILTS = np.array([1, 1, 1, 1, 3, 9, 1 / 3, 1 / 9])  # Powers that lean a sample to either end of every axis.


def sample(batch: Batch, region: Region, count: int, random: np.random.Generator) -> np.ndarray:
    """Different free cells. Fewer than `count` only if there are no more, or no more can be found."""
    found = batch.grid.as_rows([])

    def keep(cells: np.ndarray) -> int:
        nonlocal found
        known, cells = set(map(tuple, found.tolist())), random.permutation(distinct(cells))
        is_new = np.array([cell not in known for cell in map(tuple, cells.tolist())], bool)
        fresh = batch.free(cells[is_new], count - len(found))
        found = np.concatenate([found, fresh])
        return len(fresh)

    tries, scanned = max(4 * count + 64, _FIRST_SCAN * (batch.where is not None)), 0
    while len(found) < count and region.size and scanned < _MAX_SCANNED:
        if region.size <= (4 * tries if scanned else tries):
            keep(region.cells())
            return found
        keep(_tilted(region, tries, random) if scanned else region.sample(tries, random))
        # Allowed cells lie near other allowed cells.
        for _ in range(_WALKS * (batch.where is not None)):
            starts = np.concatenate([found, batch.used()])
            if len(found) == count or not len(starts):
                break
            if not keep(trades(region, starts[random.integers(len(starts), size=64)], random, starts)):
                break
        scanned, tries = scanned + tries, min(2 * tries, _MAX_SCANNED // 4)
    if count and region.size and not len(found):
        raise InputError(
            f"`where` ruled out all of {_MAX_SCANNED:,} random cells. Describe the space as a list of grids."
        )
    return found


def trades(region: Region, cells: np.ndarray, random: np.random.Generator, known: np.ndarray) -> np.ndarray:
    """Moves that keep a sum: one axis goes up as another goes down, or by the gap of two `known` cells."""
    axes, starts = cells.shape[1], np.repeat(cells, 32, axis=0)
    rows, (up, down) = np.arange(len(starts)), random.integers(axes, size=(2, len(starts)))
    traded, size = starts.copy(), random.geometric(0.4, len(starts))
    traded[rows, up] += size
    traded[rows, down] -= size
    swapped = starts.copy()
    swapped[rows, up], swapped[rows, down] = starts[rows, down], starts[rows, up]
    plus, minus = known[random.integers(len(known), size=(2, len(starts)))]
    moved = np.concatenate([traded, swapped[::4], starts + plus - minus])
    return moved[region.contains(moved)] if region.dtype is np.int32 else region.snapped(moved)


def _tilted(region: Region, count: int, random: np.random.Generator) -> np.ndarray:
    """A sum far from the usual one is met by few uniform cells."""
    ordered = np.sort(region.sample(count, random), axis=0)
    shares = random.random(ordered.shape) ** random.choice(_TILTS, (count, 1))
    cells = np.take_along_axis(ordered, (shares * (count - 1)).astype(int), axis=0)
    return np.concatenate([cells[region.contains(cells)], region.sample(math.ceil(count / 2), random)])
