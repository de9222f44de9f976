"""The infinite-rank limit of CPD-S: a Gaussian process with a product kernel. Cubic in the cells observed."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.special import ndtri

from jtc.bayes.gp.kernel import Kernel
from jtc.bayes.scales import Warp

# Catmull and Rom's weights of the four nearest levels, by falling power. They reproduce any quadratic.
_CUBIC = np.array([[-1, 3, -3, 1], [2, -5, 4, -1], [-1, 0, 1, 0], [0, 2, 0, 0]]) / 2


@dataclasses.dataclass(frozen=True, eq=False)
class GaussianProcess:
    """The process under one kernel, given the observed cells."""

    kernel: Kernel
    shape: tuple[int, ...]
    index: np.ndarray
    target: np.ndarray
    precision: np.ndarray
    outlier_variance: np.ndarray  # Each cell's variance beyond its noise.
    excess: np.ndarray  # How far past `target` a censored cell lies, on the warped scale.

    def latent(self, index: np.ndarray, with_deviation: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """The mean of the warped target in the cells `index`, and the deviation of a measurement there."""
        cells = one_hot(index, self.shape)
        covariance = self.kernel.covariance(cells, self._observed)
        mean = covariance @ self._weights
        if not with_deviation:
            return mean, None
        prior, noise = self.kernel.variances(cells)
        if index.dtype.kind == "f":
            prior = self.kernel.variances_between(cells)
        explained = np.square(covariance @ self._whitener.T).sum(axis=1)
        return mean, np.sqrt(np.maximum(prior - explained, 0) + noise)

    def joint(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `latent`, with the covariance of measurements in the cells `index`."""
        cells = one_hot(index, self.shape)
        cross = self.kernel.covariance(cells, self._observed)
        whitened = cross @ self._whitener.T
        covariance = self.kernel.covariance(cells, dense(cells)) - whitened @ whitened.T
        return cross @ self._weights, covariance + np.diag(self.kernel.variances(cells)[1])

    def supposing(self, index: np.ndarray) -> "GaussianProcess":
        """This process, had the cells `index` been measured at their means."""
        mean, sure = self.latent(index, False)[0], np.ones(len(index))
        target = self.warp.invert(mean)
        added = (index, target, sure, 0 * sure, mean - self.warp.apply(target))
        held = (self.index, self.target, self.precision, self.outlier_variance, self.excess)
        return GaussianProcess(self.kernel, self.shape, *map(np.concatenate, zip(held, added, strict=True)))

    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """As `latent`, for each observed cell given the others."""
        variance = 1 / np.square(self._whitener).sum(axis=0)
        return self.warp.apply(self.target) + self.excess - self._weights * variance, np.sqrt(variance)

    def noise(self) -> np.ndarray:
        """The variance of each observed cell's noise."""
        return self.kernel.variances(self._observed)[1] / np.minimum(self.precision, 100)

    def noise_at(self, index: np.ndarray) -> np.ndarray:
        return self.kernel.variances(one_hot(index, self.shape))[1]

    def inverse(self) -> np.ndarray:
        """Of the observed cells' covariance."""
        return self._whitener.T @ self._whitener

    def solve(self, right: np.ndarray) -> np.ndarray:
        """`inverse() @ right`, without the cubic cost."""
        return self._whitener.T @ (self._whitener @ right)

    @property
    def warp(self) -> Warp:
        return self.kernel.warp

    @functools.cached_property
    def _observed(self) -> np.ndarray:
        return dense(one_hot(self.index, self.shape))

    @functools.cached_property
    def _whitener(self) -> np.ndarray:
        covariance = self.kernel.covariance(self._observed, self._observed)
        covariance += np.diag(self.noise() + self.outlier_variance)
        return scipy.linalg.lapack.dtrtri(scipy.linalg.cholesky(covariance, lower=True), lower=True)[0]

    @functools.cached_property
    def _weights(self) -> np.ndarray:
        return self.solve(self.warp.apply(self.target) + self.excess)


@dataclasses.dataclass(frozen=True, eq=False)
class KernelSamples:
    processes: Sequence[GaussianProcess]

    def centres(self, index: np.ndarray, count: int) -> np.ndarray:
        """(count, cells): the median of the target under each sample, in rotation."""
        medians = [process.warp.invert(process.latent(index, False)[0]) for process in self.processes[:count]]
        return np.array(medians)[np.arange(count) % len(medians)]

    def draws(self, index: np.ndarray, count: int) -> np.ndarray:
        """(count, cells): measurements that the posterior expects."""
        noise = ndtri((np.arange(count) + 0.5) / count)
        result = np.empty((count, len(index)))
        for first, process in enumerate(self.processes[:count]):
            mean, deviation = process.latent(index, True)
            rows = slice(first, None, len(self.processes))
            result[rows] = process.warp.invert(mean + noise[rows, None] * deviation)
        return result


def one_hot(index: np.ndarray, shape: Sequence[int]) -> Any:
    """(cells, levels of all the axes): sparse, unless the indices are fractions, which lie between levels."""
    columns = index + np.cumsum((0, *shape[:-1]))
    if index.dtype.kind == "f":
        return _cubic_weights(columns, sum(shape))
    rows = np.arange(len(index) + 1) * len(shape)
    return scipy.sparse.csr_array((np.ones(index.size), columns.ravel(), rows), (len(index), sum(shape)))


def dense(cells: Any) -> np.ndarray:
    return cells if isinstance(cells, np.ndarray) else cells.toarray()


def _cubic_weights(columns: np.ndarray, levels: int) -> np.ndarray:
    whole, rows = columns.astype(int), np.arange(len(columns))[:, None]
    past, weights = columns - whole, np.zeros((len(columns), 1 + levels + 2))
    for offset, (cube, square, line, constant) in enumerate(_CUBIC.T):
        weights[rows, whole + offset] += ((cube * past + square) * past + line) * past + constant
    return weights[:, 1:-2]
