"""Functional ANOVA: how much of a tensor's variance each axis, and each pair of axes, explains.

Predictions are smoother than the tensor, so their shares overstate the main effects. The shares are therefore
those of joint draws from the posterior, each of which is as rough as the tensor.
"""

import numpy as np
import scipy.sparse

from jtc.grid import Grid
from jtc.grid.levels import is_inactive
from jtc.grid.region import Region


class Anova:
    """From every cell, the exact decomposition. From a uniform sample of cells, an unbiased estimate.

    `values` is (cells, draws), and each result has the draws on its last axis.
    """

    def __init__(self, index: np.ndarray, values: np.ndarray, grid: Grid, sampled: bool) -> None:
        self.index, self.sampled, self._shape = index, sampled, grid.shape
        self.mean, self._range = values.mean(axis=0), (values.min(), values.max())
        self._residual = values - self.mean
        self._total = np.where(np.ptp(values, axis=0), np.sum(self._residual**2, axis=0), np.inf)
        self._effects = [np.zeros((length, values.shape[1])) for length in grid.shape]
        # In a sample or a conditional grid the axes are not orthogonal, so each pass corrects the last.
        # What an axis shares with the one that switches it on goes to the latter, which comes first.
        order = np.argsort([any(map(is_inactive, levels)) for levels in grid.axes.values()], kind="stable")
        for axis in order.tolist() * (1 if len(index) == grid.size and not sampled else 5):
            step = _group_means(index[:, axis], self._residual, grid.shape[axis])
            self._effects[axis] += step
            self._residual -= step[index[:, axis]]

    def importance(self, axis: int) -> np.ndarray:
        levels = self.index[:, axis]
        return self._share(levels, self._residual + self._effects[axis][levels])

    def interaction(self, first: int, second: int) -> np.ndarray:
        return self._share(self._pair_levels(first, second), self._residual)

    def level_means(self, axis: int) -> np.ndarray:
        """(levels, draws): the mean over the other axes."""
        return (self.mean + self._effects[axis]).clip(*self._range)

    def pair_means(self, first: int, second: int) -> np.ndarray:
        """(levels of `first`, levels of `second`, draws): the mean over the other axes."""
        shape = self._shape[first], self._shape[second]
        joint = _group_means(self._pair_levels(first, second), self._residual, shape[0] * shape[1])
        additive = self.mean + self._effects[first][:, None] + self._effects[second]
        return (additive + joint.reshape(*shape, -1)).clip(*self._range)

    def _pair_levels(self, first: int, second: int) -> np.ndarray:
        return self.index[:, first].astype(np.int64) * self._shape[second] + self.index[:, second]

    def _share(self, labels: np.ndarray, values: np.ndarray) -> np.ndarray:
        _, groups, counts = np.unique(labels, return_inverse=True, return_counts=True)
        between = counts @ _group_means(groups, values, len(counts)) ** 2
        if self.sampled:  # Less what the sampling noise of the groups' means adds.
            if len(counts) == len(values):
                return np.zeros_like(between)
            within = np.einsum("cd,cd->d", values, values) - between
            between -= (len(counts) - 1) * within / (len(values) - len(counts))
        return np.asarray(between / self._total).clip(0, 1)


def even_sample(region: Region, count: int) -> np.ndarray:
    """By Sobol's sequence where it can be: a random sample makes a flat effect look jagged."""
    if len(region.boxes) > 1:
        return region.sample(count, np.random.default_rng(0))
    from scipy.stats import qmc  # Slow to import, and a small grid does without.

    box = [*map(np.asarray, region.boxes[0])]
    shares = qmc.Sobol(len(box), seed=0).random(count).T
    columns = [levels[(share * len(levels)).astype(int)] for levels, share in zip(box, shares, strict=True)]
    return np.stack(columns, axis=1, dtype=np.int32)


def _group_means(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    shares = 1 / np.bincount(groups, minlength=count)[groups]
    members = scipy.sparse.csc_array((shares, groups, np.arange(len(groups) + 1)), (count, len(groups)))
    return np.asarray(members @ values)
