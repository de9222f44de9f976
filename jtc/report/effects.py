"""A completion's effects and interactions, each with a 90% interval from the posterior's joint draws."""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jtc.completion import Completion
from jtc.completion.effects import Anova
from jtc.completion.result import joint_draws
from jtc.grid.region import Region
from jtc.report import predicted

_DRAWS, _DRAWN_CELLS, _SAMPLED_CELLS, _LEVELS_OF_A_LONG_AXIS = 64, 3000, 2**13, 13
_PAIRS, _LEAST_SHARE, _MOST_PAIR_CELLS = 3, 0.005, 100_000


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


def of_part(completion: Completion, outliers: np.ndarray) -> Effects:
    """From a few thousand cells of a large grid."""
    region = predicted.within(completion.grid, predicted.thinned(completion.grid, _LEVELS_OF_A_LONG_AXIS))
    sampled = region.size > _SAMPLED_CELLS
    index = _even_sample(region) if sampled else region.cells()
    return of_cells(completion, outliers, index, completion.predict(index), sampled)


def of_cells(
    completion: Completion, outliers: np.ndarray, index: np.ndarray, values: np.ndarray, sampled: bool = False
) -> Effects:
    """The estimates are those of the predictions `values`, as in `Completion.importance`."""
    grid, rows = completion.grid, completion.observed.find(index)
    is_outlier = np.isin(rows, completion.observed.find(outliers))
    values = np.where(is_outlier, completion.held_out[rows], values)
    anova = Anova(index, values, grid, sampled)
    reference, drawn = _drawn(completion, index, values, sampled)

    def with_interval(measure: Callable[[Anova], Any]) -> np.ndarray:
        estimate = measure(anova)
        ends = np.quantile([*map(measure, drawn or [reference])], [0.05, 0.95], axis=0)
        low, high = ends + (estimate - measure(reference))
        # Predictions are smoother than any one draw, so their shares can lie outside the draws'.
        return np.array([estimate, np.minimum(low, estimate), np.maximum(high, estimate)])

    def of_axis(mode: int) -> Effect:
        levels = np.unique(index[:, mode])
        means = with_interval(lambda each: each.main_effects[mode][levels]) + anova.mean
        return Effect((mode,), with_interval(lambda each: each.importance(mode)).clip(0, 1), [levels], means)

    def of_pair(pair: tuple[int, int]) -> Effect:
        levels, exists = (
            [np.unique(index[:, mode]) for mode in pair],
            np.zeros(np.take(grid.shape, pair), bool),
        )
        exists[index[:, pair[0]], index[:, pair[1]]] = True
        block = np.ix_(*levels)
        means = with_interval(lambda each: each.pair_means(*pair)[block] - each.mean) + anova.mean
        share = with_interval(lambda each: each.interaction(*pair)).clip(0, 1)
        return Effect(pair, share, levels, np.where(exists[block], means, np.nan))

    varying = [mode for mode, length in enumerate(grid.shape) if length > 1]
    shares = {
        pair: anova.interaction(*pair)
        for pair in itertools.combinations(varying, 2)
        if math.prod(grid.shape[mode] for mode in pair) <= _MOST_PAIR_CELLS
    }
    strongest = sorted(shares, key=lambda pair: -shares[pair])[:_PAIRS]
    return Effects(
        sorted(map(of_axis, varying), key=lambda effect: -effect.share[0]),
        [of_pair(pair) for pair in strongest if shares[pair] >= _LEAST_SHARE],
        bool(drawn),
    )


def _even_sample(region: Region) -> np.ndarray:
    """By Sobol's sequence where it can be: a random sample makes a flat effect look jagged."""
    if len(region.boxes) > 1:
        return region.sample(_SAMPLED_CELLS, np.random.default_rng(0))
    from scipy.stats import qmc  # Slow to import, and a small grid does without.

    box = [*map(np.asarray, region.boxes[0])]
    shares = qmc.Sobol(len(box), seed=0).random(_SAMPLED_CELLS).T
    columns = [levels[(share * len(levels)).astype(int)] for levels, share in zip(box, shares, strict=True)]
    return np.stack(columns, axis=1, dtype=np.int32)


def _drawn(
    completion: Completion, index: np.ndarray, values: np.ndarray, sampled: bool
) -> tuple[Anova, list[Anova]]:
    """Of the predictions and of the draws, on the same cells: what their choice does to both cancels."""
    grid, random = completion.grid, np.random.default_rng(0)
    is_part = sampled or len(index) > _DRAWN_CELLS
    chosen = random.permutation(len(index))[:_DRAWN_CELLS]
    index, values, drawn = index[chosen], values[chosen], []
    for row in joint_draws(completion, index, _DRAWS):
        # Halves differ as much as whole samples would, which allows for an estimate that is itself sampled.
        kept = random.permutation(len(index))[: len(index) // 2] if sampled else slice(None)
        drawn.append(Anova(index[kept], row[kept], grid, is_part))
    return Anova(index, values, grid, is_part), drawn
