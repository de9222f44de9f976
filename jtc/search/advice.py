"""`Advice`: whether a search is worth going on with, from joint draws of the cells that it has not tried."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np

from jtc.errors import InputError, check_count, check_number
from jtc.grid.bounds import Bounds, limits
from jtc.grid.levels import is_number
from jtc.grid.ranges import Range
from jtc.grid.region import Region, distinct
from jtc.search import acquisition, candidates
from jtc.search.batch import Batch
from jtc.search.goal_model import GoalModel, GoalPosterior
from jtc.trials.trial import Trial

_SCORED_CELLS, _DRAWN_CELLS, _SAMPLES, _MOST_MORE = 20_000, 600, 192, 10_000
_TOLERANCE = 0.05  # Unless one is given: this share of the gap between the best and a typical cell.
_EDGE = 0.02  # Of a range.
_LEAST_RESULTS = 4
# The search's process is stiff, and so too sure of itself. Its deviations are widened by this, give or take
# this many e-folds. `benchmarks/search_advice.py` measures the outcome.
_WIDENING, _WIDENING_SPREAD = 1.25, 0.4


@dataclasses.dataclass(frozen=True)
class Advice:
    """Of the first objective, at full fidelity and within the limits. Print it.

    Attributes:
      expected_gain: by how much `more` evaluations are expected to improve the best. Infinite while
        there are too few results to tell.
      chance: that no cell beats the best found by more than `tolerance`.
      edges: "low" or "high", for each range or list of numbers at whose end the best found lies.
    """

    more: int
    expected_gain: float
    tolerance: float
    chance: float
    edges: Mapping[str, str]

    def __str__(self) -> str:
        if math.isinf(self.expected_gain):
            return "There are too few good results to tell what more evaluations would gain. Go on."
        # Above 95%, the figure is finer than its calibration bears out.
        chance = "under 1%" if self.chance < 0.01 else f"{self.chance:.0%}"
        chance = "over 95%" if self.chance > 0.95 else chance
        lines = [
            f"{self.more:,} more evaluations are expected to improve the best by {self.expected_gain:.2g}.",
            f"The chance that it is within {self.tolerance:.2g} of the best possible is {chance}.",
        ]
        for name, end in self.edges.items():
            lines.append(f"It lies at the {end} edge of {name!r}: look beyond it if you can.")
        return "\n".join(lines)


def advise(
    batch: Batch,
    history: Sequence[Sequence[Trial]],
    more: int,
    tolerance: float | None,
    bounds: Bounds,
    random: np.random.Generator,
) -> Advice:
    check_count("more", more, most=_MOST_MORE)
    if tolerance is not None:
        check_number("tolerance", tolerance, least=0)
    goal, ranked = batch.goal, batch.goal.ranked(batch.results)
    region = batch.region.holding({goal.fidelity.axis: goal.fidelity.full}) if goal.fidelity else batch.region
    untried = _untried(batch, region, random)
    edges = _edges(batch, ranked[0]) if ranked else {}
    if ranked and not len(untried):
        return Advice(more, 0.0, tolerance or 0.0, 1.0, edges)
    done = [trial.values for trial in batch.results if trial.state == "done"]
    seen = [values[goal.first] for values in done if goal.first in values]
    if not ranked or len(seen) < _LEAST_RESULTS or len(set(seen)) == 1:
        return Advice(more, math.inf, tolerance or 0.0, 0.0, edges)

    first_only = dataclasses.replace(goal, signs={goal.first: goal.signs[goal.first]}, cost=None)
    posterior = GoalModel(batch.grid, first_only, history, random).posterior(batch.results)
    best = goal.scores(ranked[0])[0]
    if tolerance is None:
        typical = np.median(posterior.objectives[0].unwarped(posterior.typical))
        tolerance = _TOLERANCE * max(float(best - typical), 0.0)
    ceiling = max(goal.signs[goal.first] * end for end in limits(bounds))
    gains = np.maximum(np.minimum(_sampled(posterior, untried, random), ceiling) - best, 0)
    chance = float(np.mean(gains.max(axis=1) <= tolerance))
    return Advice(more, _gain_of_batch(gains, more), tolerance, chance, edges)


def _untried(batch: Batch, region: Region, random: np.random.Generator) -> np.ndarray:
    """All the free cells or, of many, a sample and those near the best results."""
    if region.size <= _SCORED_CELLS:
        return batch.free(region.cells())
    near = region.neighbours(batch.best_cells(8, random), random)
    count = 4 * _DRAWN_CELLS if batch.where else _SCORED_CELLS // 2
    try:
        spread = candidates.sample(batch, region, count, random)
    except InputError:  # `where` allows no other cell that can be found.
        spread = near
    return batch.free(distinct(np.concatenate([near, spread])))


def _sampled(posterior: GoalPosterior, cells: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(samples, cells): the objective in the likeliest cells, and -inf where one fails or breaks a limit."""
    [surrogate], best = posterior.objectives, posterior.incumbent(cells[:1])

    def promise(part: np.ndarray) -> np.ndarray:
        draws = surrogate.posterior(part)
        wide = draws._replace(deviation=_WIDENING * math.exp(_WIDENING_SPREAD) * draws.deviation)
        return acquisition.log_expected_improvement(wide, best) + posterior.log_feasibility(part)

    scores = np.concatenate([*map(promise, np.array_split(cells, len(cells) // 2048 + 1))])
    cells = cells[np.argsort(-scores - random.gumbel(size=len(cells)))[:_DRAWN_CELLS]]
    draws = surrogate.posterior(cells, joint=True)
    assert draws.covariance is not None
    factors = np.linalg.cholesky(draws.covariance + 1e-8 * np.eye(len(cells)))
    e_folds = _WIDENING_SPREAD * random.normal(size=(len(factors), _SAMPLES, 1)).clip(-2.5, 2.5)
    widening = _WIDENING * np.exp(e_folds)
    noise = widening * random.normal(size=(len(factors), _SAMPLES, len(cells))) @ factors.transpose(0, 2, 1)
    values = surrogate.unwarped(draws.mean[:, None] + noise).reshape(-1, len(cells))
    works = np.log(random.random(values.shape)) < posterior.log_feasibility(cells)
    return random.permutation(np.where(works, values, -np.inf))


def _gain_of_batch(gains: np.ndarray, count: int) -> float:
    """Of the cells that half of the samples choose greedily, on the other half."""
    # A far tail in logarithms would swamp the mean.
    gains = np.minimum(gains, np.quantile(gains.max(axis=1), 0.98))
    choosing, judging = np.split(gains, 2)
    chosen, gained = [], np.zeros((len(choosing), 1))
    for _ in range(min(count, gains.shape[1])):
        worth = np.maximum(choosing - gained, 0).sum(axis=0)
        if not worth.any():
            return float(judging.max(axis=1).mean())
        chosen.append(worth.argmax())
        gained = np.maximum(gained, choosing[:, chosen[-1:]])
    return float(judging[:, chosen].max(axis=1).mean())


def _edges(batch: Batch, best: Trial) -> dict[str, str]:
    grid, fidelity, edges = batch.grid, batch.goal.fidelity, dict[str, str]()
    part = grid.parts[grid.part_of(best.cell) or 0]
    for number, (axis, entry, coordinate) in enumerate(zip(grid.modes, part, best.cell, strict=True)):
        is_listed = not axis.ranges and axis.kind != "categorical"
        levels = [axis.levels[index] for index in entry] if is_listed else []
        if fidelity and number == fidelity.axis:
            continue
        if isinstance(entry, Range) and entry.count > 2:
            share = entry.shares(coordinate) / entry.shares(entry.nearest(entry.high))
            if not _EDGE < share < 1 - _EDGE:
                edges[axis.name] = "low" if share <= _EDGE else "high"
        elif len(levels) > 2 and all(map(is_number, levels)):
            ends = {min(levels): "low", max(levels): "high"}
            if end := ends.get(axis.levels[coordinate]):
                edges[axis.name] = end
    return edges
