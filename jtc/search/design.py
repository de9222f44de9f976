"""Chooses cells without a model, so that every level is tried about equally often and ranges are filled."""

from typing import Any

import numpy as np

from jtc.grid.grid import Cell, Grid
from jtc.grid.ranges import Range
from jtc.grid.region import Region, leaders
from jtc.search import candidates
from jtc.search.batch import Batch
from jtc.trials.goal import Goal

_CANDIDATES, _RECENT, _MOST_BALANCED = 128, 64, 400
_LEAST_CELLS, _MOST_CELLS = 4, 12
_FIRST_WORK = 0.3  # The first design runs at the highest fidelity with at most this share of the work.


def size(grid: Grid, strategy: str = "best", has_history: bool = False) -> int:
    """How many results come from the first design, before the model chooses."""
    if strategy == "paper":
        return int(min(max(min(grid.region().size, 2000) // 20, 10), 100))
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


def fill(batch: Batch, region: Region, count: int, random: np.random.Generator, balance: bool = True) -> None:
    """Adds `count` cells of `region` to the batch, if it has so many."""
    wanted = len(batch.cells) + count
    spare = candidates.sample(batch, region, count + (_CANDIDATES if batch.grid.has_ranges else 64), random)
    parts = min(max(len(batch.used()) + count, size(batch.grid)), _RECENT)
    for _ in range(balance * min(count, len(spare), _MOST_BALANCED)):
        batch.add(_balanced(batch, region, spare[:256], parts, random))
    batch.add(batch.free(spare, wanted - len(batch.cells)))


def _balanced(
    batch: Batch, region: Region, spare: np.ndarray, parts: int, random: np.random.Generator
) -> np.ndarray:
    """The free cell whose levels were used least, and then the farthest from the used cells.

    A range counts as `parts` equal levels, as in a Latin hypercube.
    `spare` has free cells, in case none is found whose levels are all among the least used.
    """
    grid, used = batch.grid, batch.used()
    shape, is_range = np.array(grid.shape), np.array([bool(axis.ranges) for axis in grid.modes])
    lengths = np.where(is_range, np.minimum(shape, parts), shape)

    def strata(cells: np.ndarray) -> np.ndarray:
        return ((grid.nearest(cells) + 0.5) * lengths // shape).astype(int).T

    counts = [np.bincount(levels, minlength=n) for levels, n in zip(strata(used), lengths, strict=True)]
    least_used = Region([[np.flatnonzero(uses == uses.min()) for uses in counts]])
    if grid.has_ranges:
        centre = spare[:0] if len(used) else _centre(grid, spare[0])
        anywhere = region.sample(8 * _CANDIDATES, random)
        even = np.where(is_range, anywhere, least_used.sample(len(anywhere), random))
        cells = np.concatenate([centre, even, anywhere])
    else:
        cells = least_used.sample(_CANDIDATES, random)
    cells = np.concatenate([cells[region.contains(cells)], spare])
    excess = np.array([uses[levels] - uses.min() for uses, levels in zip(counts, strata(cells), strict=True)])
    overuse = (
        np.where(is_range, 1, len(shape)) @ excess
    )  # Listed levels come first: their balance can be seen.
    gaps = np.abs(grid.nearest(cells)[:, None] - grid.nearest(used[-_RECENT:])[None]) / shape
    gaps = np.where(is_range, np.minimum(gaps, 1 - gaps), gaps)  # Or the corners would always be farthest.
    distance = ((gaps > 0) + gaps).mean(axis=2).min(axis=1, initial=2)
    tie_breaker = distance / 2.001  # Under 1, the least difference in overuse.
    return leaders(cells, tie_breaker - overuse, 1, batch.is_free)


def middling(grid: Grid, region: Region, random: np.random.Generator) -> list[Cell]:
    """Cells of a region that is not empty, first with each open range at its middle."""
    boxes = [[np.array([x.middle]) if isinstance(x, Range) else x for x in box] for box in region.boxes]
    middles = Region(boxes, region.dtype).sample(_CANDIDATES, random)
    return grid.as_cells(np.concatenate([middles, region.sample(_CANDIDATES, random)]))


def _centre(grid: Grid, cell: Any) -> np.ndarray:
    """This cell, moved to the middle of its ranges, where people put the values that they expect."""
    entries = zip(grid.parts[grid.part_of(cell) or 0], cell, strict=True)
    return grid.as_rows([tuple(entry.middle if isinstance(entry, Range) else x for entry, x in entries)])
