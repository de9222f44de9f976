"""How unlike the unobserved cells the observed ones are, as after one factor at a time or a search.

A cell is new in two ways: its levels may be rare among the observed cells, and its pairs of levels unseen.
In a random sample, an unobserved cell is about as new as an observed one is among the others. Whatever it
is beyond that, neither the model nor its cross-validation has been tested on, so its interval is widened.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtri

from jtc.bayes.posterior import Posterior
from jtc.completion.calibrated import Calibrated
from jtc.grid import Grid
from jtc.grid.bounds import limits
from jtc.observations import Observations

_CHANCE = 2.0  # Standard errors of a shift in newness that a random sample may show.
_LEAST_SHIFT, _FULL_SHIFT = 0.02, 0.05  # Beyond chance: where the allowance begins, and is whole.
# A cell that is wholly new in one of the two ways may differ by this many times the values' usual size, or
# by this many e-folds on a log scale. The observed range is no guide: around a good baseline it is tiny.
_RARITY_WEIGHT, _UNSEEN_WEIGHT = 1.125, 1.65
# Scores between 0 and 1 do collapse. Other values far from 0, such as kelvins, stay within a few ranges.
_MOST_RANGES = 5

Predictor = Posterior | Calibrated


class Design:
    """`unobserved` is a fixed random sample of up to `sample` possible cells that were not observed."""

    def __init__(
        self, grid: Grid, observed: Observations, is_outlier: np.ndarray, sample: int, allowance: float
    ) -> None:
        self._observed, self._sound = observed, observed.value[~is_outlier]
        self._modes = [mode for mode, length in enumerate(grid.shape) if length > 1] or [0]
        pairs = itertools.combinations_with_replacement(self._modes, 2)
        self._seen = {
            pair: np.unique(self._codes(observed.index, pair), return_counts=True) for pair in pairs
        }
        region, random = grid.discrete.region(), np.random.default_rng(0)
        is_small = region.size <= sample + 4 * len(observed)
        cells = random.permutation(region.cells()) if is_small else region.sample(2 * sample, random)
        self.unobserved = cells[observed.find(cells) < 0][:sample]

        # For each way of being new: its measure, its mean among the observed cells, and its weight.
        self._ways: list[tuple[Callable[[np.ndarray], np.ndarray], float, float]] = []
        for measure, weight in ((self._rarity, _RARITY_WEIGHT), (self._unseen, _UNSEEN_WEIGHT)):
            if len(observed) > 1 and len(self.unobserved):
                tested = measure(observed.index, 1)
                untested = measure(self.unobserved)
                chance = _CHANCE * (tested.var() / len(tested) + untested.var() / len(untested)) ** 0.5
                if (shift := untested.mean() - tested.mean() - chance) > _LEAST_SHIFT:
                    self._ways.append(
                        (measure, tested.mean(), allowance * weight * min(shift / _FULL_SHIFT, 1))
                    )
        self.is_biased = bool(self._ways)

    def quantiles(self, model: Predictor, index: np.ndarray, shares: np.ndarray, point: Any) -> np.ndarray:
        """(shares, cells): the model's quantiles, with a long-tailed allowance for what is untested."""
        quantiles, bounds, in_logs = model.quantiles(index, shares), model.bounds, model.in_logs
        if not self._ways:
            return quantiles
        values = self._sound
        untested = sum(
            weight * np.maximum(measure(index) - usual, 0) for measure, usual, weight in self._ways
        )
        are_shares = values.min() >= 0 and values.max() <= 1
        spread = np.ptp(np.log(values) if in_logs else values)
        size = 1.0 if in_logs else max(abs(np.median(values)) * (0 in bounds), spread / 2)
        size = size if are_shares or not spread else min(size, _MOST_RANGES * spread)
        normal = ndtri(shares)[:, None] / ndtri(0.95)
        centre, scaled = (
            np.log(np.maximum(part, 1e-300)) if in_logs else part for part in (point, quantiles)
        )
        wider = centre + np.sign(normal) * np.hypot(scaled - centre, untested * size * normal**2)
        wider = np.exp(np.minimum(wider, 700)) if in_logs else wider
        if are_shares:
            wider = np.minimum(wider, np.maximum(quantiles, 1))
        return wider.clip(*limits(bounds))

    def _rarity(self, index: np.ndarray, itself: int = 0) -> np.ndarray:
        """The share of a cell's levels that another observed cell does not have, on average."""
        sharing = sum(self._count(index, (mode, mode)) - itself for mode in self._modes)
        return 1 - np.asarray(sharing) / len(self._modes) / (len(self._observed) - itself)

    def _unseen(self, index: np.ndarray, itself: int = 0) -> np.ndarray:
        """The share of a cell's levels and pairs of levels that no other observed cell has."""
        return np.asarray(sum(self._count(index, pair) == itself for pair in self._seen)) / len(self._seen)

    def _count(self, index: np.ndarray, pair: tuple[int, int]) -> np.ndarray:
        (codes, counts), asked = self._seen[pair], self._codes(index, pair)
        rows = np.searchsorted(codes, asked).clip(max=len(codes) - 1)
        return counts[rows] * (codes[rows] == asked)

    def _codes(self, index: np.ndarray, pair: tuple[int, int]) -> np.ndarray:
        return index[:, pair[0]].astype(np.int64) * self._observed.shape[pair[1]] + index[:, pair[1]]
