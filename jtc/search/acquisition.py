"""Acquisition functions: how much a candidate is worth evaluating, given a posterior. Higher is better."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import erfcx, log_ndtr, logsumexp, ndtri

from jtc.grid.axis import Axis
from jtc.grid.grid import Grid
from jtc.search.surrogate import Draws
from jtc.trials.goal import undominated

_MOST_BOXES = 256
_FAR = 1e3  # In deviations of the warped target.
_PENALTY_RADIUS, _COPY_RADIUS = 0.05, 0.004  # Of a range.
_OUTCOMES = ndtri((np.arange(32) + 0.5) / 32)[::-1]  # Of a partial run, in its deviations, best first.


def log_excess(mean: np.ndarray, deviation: np.ndarray, bar: np.ndarray | float) -> np.ndarray:
    """log E[max(y − bar, 0)] for a normal y."""
    # σ φ(z) (1 + z Φ(z) / φ(z)), in a form that does not underflow far below the bar.
    z = (mean - bar) / deviation
    near = z.clip(-1e3, 20)
    factor = 1 + near * np.sqrt(np.pi / 2) * erfcx(-near / 2**0.5)
    scale = deviation * np.maximum(factor, 1e-12) * np.maximum(z / 20, 1)
    return np.log(scale) - (near**2 + np.log(2 * np.pi)) / 2


def log_expected_improvement(draws: Draws, best: np.ndarray) -> np.ndarray:
    """`best` is (draws, 1)."""
    return logsumexp(log_excess(draws.mean, draws.deviation, best), axis=0, b=1 / len(best))


def log_probability_between(draws: Draws, ends: np.ndarray) -> np.ndarray:
    """`ends` is (draws, 2), and may be infinite."""
    low, high = ((end[:, None] - draws.mean) / draws.deviation for end in ends.T)
    # Mirrored into the lower tail, where the logarithm is exact.
    low, high = np.where(low > 0, (-high, -low), (low, high))
    share = -np.expm1(log_ndtr(low) - log_ndtr(high))
    return logsumexp(log_ndtr(high) + np.log(np.maximum(share, 1e-12)), axis=0, b=1 / len(ends))


def log_local_penalty(grid: Grid, cells: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """Local penalisation, which keeps cells of a range away from those that are `taken`.

    A surrogate's noise is independent from cell to cell, so two all but equal runs would count as two.
    """
    return np.log(1e-12 - np.expm1(-((_distance(grid, cells, taken) / _PENALTY_RADIUS) ** 4)))


def untried_levels(grid: Grid, cells: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """How many of each cell's listed levels no cell that is `taken` has."""
    listed = (number for number, axis in enumerate(grid.modes) if not axis.ranges)
    return sum((~np.isin(cells[:, number], taken[:, number]) for number in listed), np.zeros(len(cells)))


def is_near_copy(grid: Grid, cells: np.ndarray, taken: np.ndarray) -> np.ndarray:
    return _distance(grid, cells, taken) < _COPY_RADIUS


def _distance(grid: Grid, cells: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """From each cell to the nearest that is `taken`, in shares of the ranges."""

    def places(axis: Axis, coordinates: np.ndarray) -> np.ndarray:
        apart = 2 + axis.nearest(coordinates)  # A listed level lies out of reach of all else.
        return np.where(np.isnan(shares := axis.shares(coordinates)), apart, shares) if axis.ranges else apart

    if not grid.has_ranges or not len(taken):
        return np.full(len(cells), np.inf)
    ours, theirs = (np.stack([*map(places, grid.modes, rows.T)], axis=1) for rows in (cells, taken))
    return cdist(ours, theirs).min(axis=1)


class Boxes(NamedTuple):
    """Disjoint boxes (boxes, objectives) that fill the space which a Pareto front does not dominate."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def beyond(cls, points: np.ndarray, reference: np.ndarray) -> Self:
        """The space above `reference`. With many objectives, the smallest boxes are left out."""
        low, high = reference[None], np.full((1, len(reference)), _FAR)
        for point in points[undominated(points)]:
            is_cut = (low < point).all(axis=1)
            lows, highs, rest_low, rest_high = [low[~is_cut]], [high[~is_cut]], low[is_cut], high[is_cut]
            for objective, score in enumerate(point):
                is_above = rest_high[:, objective] > score
                lows.append(rest_low[is_above])
                highs.append(rest_high[is_above])
                lows[-1][:, objective] = score
                rest_high[is_above, objective] = score
            low, high = np.concatenate(lows), np.concatenate(highs)
            if len(low) > _MOST_BOXES:
                volumes = (np.minimum(high, points.max(axis=0) + 1) - low).prod(axis=1)
                largest = np.argsort(-volumes)[:_MOST_BOXES]
                low, high = low[largest], high[largest]
        return cls(low, high)


def hypervolume_improvement(by_objective: Sequence[Draws], by_draw: Sequence[Boxes]) -> np.ndarray:
    """Its expectation, which is exact for objectives that are independent."""
    total = 0.0
    for draw, boxes in enumerate(by_draw):
        volumes = 1.0
        for draws, low, high in zip(by_objective, boxes.low.T, boxes.high.T, strict=True):
            bars, place = np.unique([low, high], return_inverse=True)
            excess = np.exp(log_excess(draws.mean[draw], draws.deviation[draw], bars[:, None]))
            from_low, from_high = excess[place.reshape(2, -1)]
            volumes = volumes * np.maximum(from_low - from_high, 0)
        total = total + np.sum(volumes, axis=0)
    return np.asarray(total) / len(by_draw)


def log_knowledge_gradient(means: np.ndarray, sensitivity: np.ndarray) -> np.ndarray:
    """How much measuring each cell would raise the best of the `means` (draws, choices).

    A result z deviations from its mean moves them by z times `sensitivity` (draws, choices, cells). Each
    rival's chance of passing the leader is taken alone, which gives a bound that stays exact in the tails.
    """
    draws, leader = np.arange(len(means)), means.argmax(axis=1)
    spread = np.abs(sensitivity - sensitivity[draws, leader][:, None]) + 1e-12
    gains = log_excess((means - means[draws, leader, None])[..., None], spread, 0.0)
    return logsumexp(gains.max(axis=1), axis=0)


def variance_removed(draws: Draws) -> np.ndarray:
    """How much measuring each cell would lower the others' summed variance."""
    assert draws.covariance is not None
    variances = draws.deviation**2
    return (np.square(draws.covariance).sum(axis=2) / variances - variances).mean(axis=0)


def log_screening_advantage(
    full: Draws, best: np.ndarray, correlation: np.ndarray, cost: np.ndarray
) -> np.ndarray:
    """The improvement per cost of a partial run first, over that of the full run at once.

    The partial run costs `cost` full runs, and the full run follows only if it looks good enough.
    """
    told = (correlation.clip(0, 0.999) * full.deviation)[..., None]
    left = np.sqrt(full.deviation[..., None] ** 2 - told**2)
    after = logsumexp(log_excess(full.mean[..., None] + told * _OUTCOMES, left, best[..., None]), axis=0)
    gained = np.logaddexp.accumulate(after, axis=1)
    followed = np.arange(1, len(_OUTCOMES) + 1) / len(_OUTCOMES)
    return (gained - gained[:, -1:] - np.log(cost[:, None] + followed)).max(axis=1)
