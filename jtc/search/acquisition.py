"""How much a cell is worth evaluating, under samples of a Gaussian process."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import erfcx, logsumexp

from jtc.bayes.gp.process import GaussianProcess

_CELLS_PER_QUERY = 2048
# Takes (samples, cells) means and (samples, cells, cells) covariances.
Worth = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Improvement:
    """The logarithm of the expected improvement on the best target so far, averaged over the samples."""

    def __init__(self, processes: Sequence[GaussianProcess], best_target: float) -> None:
        self._processes = processes
        self._best = np.array([each.warp.apply(np.array([best_target])) for each in processes])

    def alone(self, index: np.ndarray) -> np.ndarray:
        result = np.empty(len(index))
        for first in range(0, len(index), _CELLS_PER_QUERY):
            part = slice(first, first + _CELLS_PER_QUERY)
            beliefs = np.array([each.latent(index[part], True) for each in self._processes])
            result[part] = self._of(*np.swapaxes(beliefs, 0, 1))
        return result

    def __call__(self, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        return self._of(mean, np.sqrt(_variances(covariance)))

    def _of(self, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
        # σ φ(z) (1 + z Φ(z) / φ(z)), in a form that does not underflow far below the best.
        z = ((mean - self._best) / deviation).clip(-1e3, 20)
        factor = 1 + z * np.sqrt(np.pi / 2) * erfcx(-z / 2**0.5)
        return logsumexp(np.log(deviation * np.maximum(factor, 1e-12)) - z**2 / 2, axis=0)


def variance_removed(mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """How much measuring each cell would lower the others' summed variance."""
    variances = _variances(covariance)
    return (np.square(covariance).sum(axis=2) / variances - variances).mean(axis=0)


def choose(
    processes: Sequence[GaussianProcess], worth: Worth, cells: np.ndarray, pending: np.ndarray, count: int
) -> list[int]:
    """Rows of `cells`. A pending or chosen cell counts as measured at its mean, which spreads a batch."""
    means, covariances = zip(
        *(each.joint(np.concatenate([cells, pending])) for each in processes), strict=True
    )
    mean, covariance = np.array(means), np.array(covariances)

    def measure(at: int) -> None:
        column = covariance[:, at] / np.sqrt(_variances(covariance)[:, at, None])
        covariance[...] -= column[:, :, None] * column[:, None]

    for at in range(len(cells), len(cells) + len(pending)):
        measure(at)
    chosen: list[int] = []
    while len(chosen) < min(count, len(cells)):
        scores = worth(mean, covariance)[: len(cells)]
        scores[chosen] = -np.inf
        chosen.append(int(scores.argmax()))
        measure(chosen[-1])
    return chosen


def _variances(covariance: np.ndarray) -> np.ndarray:
    return np.maximum(np.diagonal(covariance, axis1=1, axis2=2), 1e-9)
