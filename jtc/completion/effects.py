"""Functional ANOVA: how much of a tensor's variance each axis, and each pair of axes, explains."""

import numpy as np

from jtc.grid import Grid
from jtc.grid.levels import is_inactive


class Anova:
    """From every cell, the exact decomposition. From a uniform sample of cells, an unbiased estimate."""

    def __init__(self, index: np.ndarray, values: np.ndarray, grid: Grid, sampled: bool) -> None:
        shape = grid.shape
        self._index, self._shape, self._sampled = index, shape, sampled
        self.mean = float(values.mean())
        self._residual = values - self.mean
        self._total = float(np.sum(self._residual**2)) if np.ptp(values) else np.inf
        self.main_effects = [np.zeros(length) for length in shape]
        # In a sample or a conditional grid the axes are not orthogonal, so each pass corrects the last.
        # What an axis shares with the one that switches it on goes to the latter, which comes first.
        order = np.argsort([any(map(is_inactive, levels)) for levels in grid.axes.values()], kind="stable")
        for axis in order.tolist() * (1 if len(index) == grid.size and not sampled else 5):
            effect = self.main_effects[axis]
            step = _group_means(index[:, axis], self._residual, len(effect))
            effect += step
            self._residual -= step[index[:, axis]]

    def importance(self, axis: int) -> float:
        levels = self._index[:, axis]
        return self._share(levels, self._residual + self.main_effects[axis][levels])

    def interaction(self, first: int, second: int) -> float:
        return self._share(self._pair_levels(first, second), self._residual)

    def pair_means(self, first: int, second: int) -> np.ndarray:
        """(levels of `first`, levels of `second`): the mean over the other axes."""
        shape = self._shape[first], self._shape[second]
        joint = _group_means(self._pair_levels(first, second), self._residual, shape[0] * shape[1])
        additive = self.mean + self.main_effects[first][:, None] + self.main_effects[second]
        return additive + joint.reshape(shape)

    def _pair_levels(self, first: int, second: int) -> np.ndarray:
        return self._index[:, first].astype(np.int64) * self._shape[second] + self._index[:, second]

    def _share(self, labels: np.ndarray, values: np.ndarray) -> float:
        distinct, groups = np.unique(labels, return_inverse=True)
        fitted = _group_means(groups, values, len(distinct))[groups]
        between = np.sum(fitted**2)
        if self._sampled:  # Less what the sampling noise of the groups' means adds.
            if len(distinct) == len(values):
                return 0.0
            between -= (len(distinct) - 1) * np.sum((values - fitted) ** 2) / (len(values) - len(distinct))
        return float(max(between, 0) / self._total)


def _group_means(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(groups, values, count) / np.maximum(np.bincount(groups, minlength=count), 1)
