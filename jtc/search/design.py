"""Chooses cells without a model, so that every level is tried about equally often and ranges are filled."""

import numpy as np

from jtc.grid import Grid
from jtc.grid.ranges import Range, is_finite_number
from jtc.grid.region import Region, leaders
from jtc.search import sparse
from jtc.search.offer import Offer
from jtc.trials.goal import Goal

_CANDIDATES, _RECENT, _MOST_BALANCED = 128, 64, 100
_LEAST_CELLS, _MOST_CELLS = 4, 12
_FIRST_WORK = 0.3  # The first design runs at the highest fidelity with at most this share of the work.


def size(grid: Grid, strategy: str = "best", has_history: bool = False) -> int:
    """How many results come from the first design, before the model chooses."""
    if strategy == "paper":
        return int(min(max(min(Region.exact(grid).size, 2000) // 20, 10), 100))
    # Enough to show every level, but for those that can be told from their neighbours.
    unordered = [len(axis.levels) for axis in grid.modes if axis.likely_kind != "ordered" and not axis.ranges]
    ranges = sum(bool(axis.ranges) for axis in grid.modes)
    return 2 if has_history else min(max([*unordered, ranges + 1, _LEAST_CELLS]), _MOST_CELLS)


def first_rung(goal: Goal) -> dict[int, float]:
    """For `Region.holding`."""
    fidelity = goal.fidelity
    if fidelity is None or not len(fidelity.rungs):
        return {}
    cheap = fidelity.rungs[fidelity.work_of(fidelity.rungs) <= _FIRST_WORK]
    return {fidelity.axis: cheap[-1] if len(cheap) else fidelity.rungs[0]}


def fill(offer: Offer, region: Region, count: int, random: np.random.Generator, balance: bool = True) -> None:
    """Adds `count` cells of `region` to the offer, if it has so many."""
    wanted = len(offer.cells) + count
    spare = sparse.at_random(offer, region, count + (_CANDIDATES if offer.grid.has_ranges else 64), random)
    parts = min(max(len(offer.used()) + count, size(offer.grid)), _RECENT)
    for _ in range(balance * min(count, len(spare), _MOST_BALANCED)):
        offer.add(_balanced(offer, region, spare[:256], parts, random))
    offer.add(leaders(spare, np.zeros(len(spare)), wanted - len(offer.cells), offer.is_free))


def _balanced(
    offer: Offer, region: Region, spare: np.ndarray, parts: int, random: np.random.Generator
) -> np.ndarray:
    """The free cell whose levels were used least, and then the farthest from the used cells.

    A range counts as `parts` equal levels, as in a Latin hypercube.
    `spare` has free cells, in case none is found whose levels are all among the least used.
    """
    grid, used = offer.grid, offer.used()
    lengths = np.array(
        [min(parts, len(axis.levels)) if axis.ranges else len(axis.levels) for axis in grid.modes]
    )

    def strata(cells: np.ndarray) -> np.ndarray:
        return (grid.nearest(cells) + 0.5) * lengths // np.array(grid.shape)

    counts = [
        np.bincount(levels.astype(int), minlength=length)
        for levels, length in zip(strata(used).T, lengths, strict=True)
    ]
    if grid.has_ranges:
        cells = np.concatenate(
            [_centre(grid, spare[:1])[: len(used) == 0], region.sample(8 * _CANDIDATES, random)]
        )
    else:
        cells = Region([[np.flatnonzero(uses == uses.min()) for uses in counts]]).sample(_CANDIDATES, random)
    cells = np.concatenate([cells[region.contains(cells)], spare])
    crowding = sum(
        uses[levels.astype(int)] - uses.min() for uses, levels in zip(counts, strata(cells).T, strict=True)
    )
    gaps = np.abs(grid.nearest(cells)[:, None] - grid.nearest(used[-_RECENT:])[None]) / np.array(grid.shape)
    is_range = np.array([bool(axis.ranges) for axis in grid.modes])
    gaps = np.where(
        is_range, np.minimum(gaps, 1 - gaps), gaps
    )  # Or else the corners would always be farthest.
    distance = ((gaps > 0) + gaps).mean(axis=2).min(axis=1, initial=2)
    tie_breaker = distance / 2.001  # Under 1, the least difference in crowding.
    return leaders(cells, tie_breaker - crowding, 1, offer.is_free)


def _centre(grid: Grid, cells: np.ndarray) -> np.ndarray:
    """These cells, moved to the middle of their ranges, where people put the values that they expect."""
    centred = cells.copy()
    for cell in centred:
        for axis, entry in enumerate(grid.parts[grid.part_of(cell) or 0]):
            if isinstance(entry, Range) and is_finite_number(cell[axis]):
                cell[axis] = entry.nearest(float(f"{entry.from_shares(0.5):.12g}"))
    return centred
