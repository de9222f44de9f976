"""A completion's effects and interactions, each with a 90% interval from the posterior's joint draws."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from jtc.completion import Completion
from jtc.completion.result import anova_of
from jtc.report import predicted

_LEVELS_OF_A_LONG_AXIS = 13
_PAIRS, _LEAST_SHARE, _MOST_PAIR_CELLS = 3, 0.005, 100_000
_TAIL = 0.025  # On measured grids, the draws' own 90% intervals hold only about 80% of the true values.


class Effect(NamedTuple):
    """Of one axis or of two. Each array starts with (3,): the estimate, and the ends of its interval."""

    modes: tuple[int, ...]
    share: np.ndarray  # Of the variance. That of a pair is beyond its axes' own.
    levels: list[np.ndarray]  # For each of the `modes`, the levels that `means` has.
    means: np.ndarray  # Over the other axes. NaN where no cell has those levels.


class Effects(NamedTuple):
    axes: list[Effect]  # Largest share first.
    pairs: list[Effect]
    has_intervals: bool  # The paper's models have no posterior.


def of(completion: Completion) -> Effects:
    grid, anova = completion.grid, anova_of(completion)
    varying = [mode for mode, length in enumerate(grid.shape) if length > 1]
    shares = {
        pair: _with_interval(anova.interaction(*pair))
        for pair in itertools.combinations(varying, 2)
        if math.prod(grid.shape[mode] for mode in pair) <= _MOST_PAIR_CELLS
    }
    ranked = sorted(shares, key=lambda pair: -shares[pair][0])
    strongest = [pair for pair in ranked[:_PAIRS] if shares[pair][0] >= _LEAST_SHARE]
    # A sample has too few cells for each pair of levels of two long axes.
    coarse = predicted.within(grid, predicted.thinned(grid, _LEVELS_OF_A_LONG_AXIS))
    is_thinned = anova.sampled and strongest and coarse.size < grid.discrete.region().size
    of_pairs = anova_of(completion, coarse) if is_thinned else anova

    def of_axis(mode: int) -> Effect:
        levels = np.unique(anova.index[:, mode])
        means = _with_interval(anova.level_means(mode)[levels])
        return Effect((mode,), _with_interval(anova.importance(mode)), [levels], means)

    def of_pair(pair: tuple[int, int]) -> Effect:
        index, exists = of_pairs.index[:, pair], np.zeros(np.take(grid.shape, pair), bool)
        exists[tuple(index.T)] = True
        levels = [*map(np.unique, index.T)]
        means = _with_interval(of_pairs.pair_means(*pair)[np.ix_(*levels)])
        return Effect(pair, shares[pair], levels, np.where(exists[np.ix_(*levels)], means, np.nan))

    axes = sorted(map(of_axis, varying), key=lambda effect: -effect.share[0])
    return Effects(axes, [*map(of_pair, strongest)], len(anova.mean) > 1)


def _with_interval(draws: np.ndarray) -> np.ndarray:
    """The true value is as likely to take any rank among the draws, which is Weibull's rule."""
    return np.quantile(draws, [0.5, _TAIL, 1 - _TAIL], axis=-1, method="weibull")
