"""The warped target that each chain of Bayesian CPD-S fits."""

from typing import NamedTuple, Self

import numpy as np

from jtc.bayes.data import CHAINS, Data
from jtc.bayes.warp import Warp

_BACKFITS = 4


class Targets(NamedTuple):
    warps: list[Warp]  # By chain.
    warped: np.ndarray  # (chains, cells)
    precision: np.ndarray

    @classmethod
    def of(cls, data: Data, warps: list[Warp], excess: np.ndarray | float, outliers: np.ndarray) -> Self:
        """`outliers` has each cell's probability of being one."""
        # A chain magnifies the last digit, so round it away: rescaled values then give the same chain.
        warped = np.round(np.array([warp.apply(data.target) for warp in warps]) + excess, 4)
        return cls(warps, warped, data.precision * (1 - outliers))


def most_additive_warps(data: Data) -> list[Warp]:
    """Where no Gaussian process has learned warps: the two scales on which main effects fit best."""
    scaled, slopes = data.scales.evaluate(data.target)
    log_likelihood = np.where(data.scales.applies, np.log(slopes[data.side == 0]).sum(axis=0), -np.inf)
    for scale, residual in enumerate(scaled.T.copy()):
        for levels in [*data.index.T] * _BACKFITS:
            residual -= (np.bincount(levels, residual) / (np.bincount(levels) + 1))[levels]
        log_likelihood[scale] -= np.sum(data.side == 0) * np.log(np.abs(residual).mean() + 1e-6)
    best = np.argsort(-log_likelihood)[: min(2, data.scales.applies.sum())]
    return [data.scales.blend(weights) for weights in np.eye(len(log_likelihood))[np.resize(best, CHAINS)]]
