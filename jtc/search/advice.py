"""`Advice`: whether a search is worth going on with, from joint draws of the cells that it has not tried."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError, check_count, check_number
from jtc.grid.bounds import limits
from jtc.grid.grid import Cell, Grid
from jtc.grid.levels import is_number
from jtc.grid.ranges import Range
from jtc.grid.region import Region, distinct
from jtc.search import candidates
from jtc.search.batch import Batch
from jtc.search.goal_model import GoalPosterior
from jtc.search.recommendation import Ranking
from jtc.search.review import Review

_DRAWN_CELLS, _ALLOWED_CELLS, _DRAWS_EACH, _MOST_MORE = 12_000, 2400, 32, 10_000
_TOLERANCE = 0.05  # Unless one is given: this share of the gap between the best and a typical cell.
_EDGE, _INSIDE = 0.02, 0.1  # Shares of a range.
_LEAST_RESULTS, _PROMISING_CELLS = 4, 600
# Outcomes often level off where the model expects them to go on rising. So it is given this chance that they
# do, and a lucky gain counts by its logarithm beyond this share of the lead of the best over the median.
# `benchmarks/search_advice.py` measures both.
LEVELS_OFF, _LUCK = 0.15, 0.04


@dataclasses.dataclass(frozen=True)
class Advice:
    """Of the first objective, at full fidelity and within the limits. Print it.

    Attributes:
      expected_gain: by how much `more` evaluations are expected to improve the best. Infinite while
        there are too few results to tell.
      chance: that no cell beats the best found by more than `tolerance`.
      edges: "low" or "high", for each range or list of numbers at whose end the best found lies, and still
        improves.
      outliers: the (params, value) pairs that the model takes for faults. The best found is none of them.
    """

    more: int
    expected_gain: float
    tolerance: float
    chance: float
    edges: Mapping[str, str]
    outliers: Sequence[tuple[dict[str, Any], float]] = ()

    def __str__(self) -> str:
        if math.isinf(self.expected_gain):
            return "There are too few good results to tell what more evaluations would gain. Go on."
        # Above 95%, the figure is finer than its calibration bears out.
        chance = "over 95%" if self.chance > 0.95 else f"{self.chance:.0%}"
        lines = [
            f"{self.more:,} more evaluations are expected to improve the best by {self.expected_gain:.2g}.",
            f"The chance that it is within {self.tolerance:.2g} of the best possible is {chance}.",
        ]
        for name, end in self.edges.items():
            lines.append(f"It lies at the {end} edge of {name!r}: look beyond it if you can.")
        for params, value in self.outliers[:5]:
            cell = ", ".join(f"{name}={level}" for name, level in params.items())
            lines.append(f"Passed over as an outlier, so check it or run it again: {value:g} at {cell}.")
        return "\n".join(lines)


def advise(review: Review, more: int, tolerance: float | None) -> Advice:
    batch, random = review.batch, review.random()
    check_count("more", more, most=_MOST_MORE)
    if tolerance is not None:
        check_number("tolerance", tolerance, least=0)
    grid, goal, ranked = batch.grid, batch.goal, batch.goal.ranked(batch.results)
    untried = _untried(batch, goal.at_full_fidelity(batch.region), random)
    done = [trial.values for trial in batch.results if trial.state == "done"]
    seen = [values[goal.first] for values in done if goal.first in values]
    if not (ranked or goal.over) or len(seen) < _LEAST_RESULTS or len(set(seen)) == 1:
        is_over = bool(ranked) and not len(untried)
        return Advice(more, 0.0 if is_over else math.inf, tolerance or 0.0, float(is_over), {})

    posterior = review.posterior
    surrogate = posterior.objectives[0]
    faults = {
        trial.cell: (grid.params_of(trial.cell), trial.values[goal.first]) for trial in surrogate.outliers
    }
    if goal.is_averaged:
        share = more / (more + len(seen)) * bool(len(untried))
        return _of_choices(review.ranking, goal.signs[goal.first], more, share, tolerance, [*faults.values()])
    leader = next((trial for trial in ranked if trial.cell not in faults), ranked[0])
    best, ceiling = goal.scores(leader)[0], limits(surrogate.bounds)[1]
    if tolerance is None:
        tolerance = _TOLERANCE * max(
            float(best - np.median(surrogate.unwarped(posterior.typical[:, 0]))), 0.0
        )
    edges = dict(_rising_edges(posterior, leader.cell, tolerance)) if ceiling - best > tolerance else {}
    if not len(untried):
        return Advice(more, 0.0, tolerance, 1.0, edges, [*faults.values()])

    draws = surrogate.joint_draws(untried, _DRAWS_EACH, random)
    works = np.log(random.random(draws.shape)) < posterior.log_feasibility(untried)
    gains = random.permutation(np.maximum(np.minimum(draws, ceiling) - best, 0) * works)
    chance = LEVELS_OFF + (1 - LEVELS_OFF) * float(np.mean(gains.max(axis=1) <= tolerance))
    likely = np.minimum(gains, np.median(gains, axis=0))
    luck = _LUCK * (abs(best - goal.signs[goal.first] * np.median(seen)) or np.ptp(seen))
    gain = _gain_of_batch(likely + luck * np.log1p((gains - likely) / luck), more)
    return Advice(more, gain, tolerance, chance, edges, [*faults.values()])


def _of_choices(
    ranking: Ranking, sign: int, more: int, share: float, tolerance: float | None, outliers: Sequence[Any]
) -> Advice:
    """More runs are taken to remove their `share` of the recommendation's expected regret."""
    if not ranking.choices:
        return Advice(more, math.inf, tolerance or 0.0, 0.0, {})
    regrets = np.max(sign * (ranking.draws - ranking.draws[:, :1]), axis=1)
    if tolerance is None:
        tolerance = _TOLERANCE * float(np.ptp(np.median(ranking.draws, axis=0)))
    chance = LEVELS_OFF + (1 - LEVELS_OFF) * float(np.mean(regrets <= tolerance))
    return Advice(more, share * float(np.median(regrets)), tolerance, chance, {}, outliers)


def _untried(batch: Batch, region: Region, random: np.random.Generator) -> np.ndarray:
    """All the free cells or, of many, a sample and those near the best results."""
    if region.size <= _DRAWN_CELLS:
        return batch.free(region.cells())
    near = region.neighbours(batch.best_cells(8, random), random)
    try:
        spread = candidates.sample(
            batch, region, _ALLOWED_CELLS if batch.where else _DRAWN_CELLS // 2, random
        )
    except InputError:  # `where` allows no other cell that can be found.
        spread = near
    return batch.free(distinct(np.concatenate([near, spread])))


def _gain_of_batch(gains: np.ndarray, count: int) -> float:
    """Of the cells that half of the draws choose greedily, on the other half."""
    promising = np.argsort(-gains[: len(gains) // 2].sum(axis=0))[: _PROMISING_CELLS + count]
    choosing, judging = np.split(gains[:, promising], 2)
    chosen, gained = [], np.zeros((len(choosing), 1))
    for _ in range(min(count, gains.shape[1])):
        worth = np.maximum(choosing - gained, 0).sum(axis=0)
        if not worth.any():
            return float(judging.max(axis=1).mean())
        chosen.append(worth.argmax())
        gained = np.maximum(gained, choosing[:, chosen[-1:]])
    return float(judging[:, chosen].max(axis=1).mean())


def _rising_edges(posterior: GoalPosterior, best: Cell, tolerance: float) -> Iterator[tuple[str, str]]:
    """The edges towards which the last step gains more than the tolerance, under most kernels."""
    grid, fidelity, surrogate = posterior.grid, posterior.goal.fidelity, posterior.objectives[0]
    for number, end, inside in _edges(grid, best):
        pair = grid.as_rows([best, (*best[:number], inside, *best[number + 1 :])])
        at_edge, before = surrogate.unwarped(surrogate.means(pair)).T
        if np.quantile(at_edge - before, 0.25) > tolerance and not (fidelity and number == fidelity.axis):
            yield grid.names[number], end


def _edges(grid: Grid, cell: Cell) -> Iterator[tuple[int, str, float]]:
    """Each axis at whose end the cell lies, that end, and the coordinate one step inside it."""
    part = grid.parts[grid.part_of(cell) or 0]
    for number, (axis, entry, coordinate) in enumerate(zip(grid.modes, part, cell, strict=True)):
        if isinstance(entry, Range) and entry.count > 2:
            share = entry.shares(coordinate) / entry.shares(entry.nearest(entry.high))
            step = max(_INSIDE, 1 / (entry.count - 1))
            if not _EDGE < share < 1 - _EDGE:
                end, inside = ("low", step) if share <= _EDGE else ("high", 1 - step)
                yield number, end, float(entry.nearest(entry.from_shares(inside)))
        elif not axis.ranges and axis.kind != "categorical":
            numbers = [index for index in entry.tolist() if is_number(axis.levels[index])]
            rising = sorted(numbers, key=axis.levels.__getitem__)
            if len(rising) == len(entry) > 2 and coordinate in (rising[0], rising[-1]):
                yield (number, "low", rising[1]) if coordinate == rising[0] else (number, "high", rising[-2])
