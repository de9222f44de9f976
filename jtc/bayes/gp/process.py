"""The infinite-rank limit of CPD-S: a Gaussian process with a product kernel. Cubic in the cells observed."""

import dataclasses
import functools
from collections.abc import Sequence

import jax
import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.special import ndtri

from jtc.bayes import programs
from jtc.bayes.data import CHAINS, Data, random_keys
from jtc.bayes.gp import kernel, langevin
from jtc.bayes.gp.kernel import Kernel, Temper
from jtc.bayes.warp import Warp
from jtc.engine.batch import pad, padded_length

MAX_CELLS, MAX_LEVELS = 2500, 512
# Counts need amplitudes that differ by level, and most tuning surfaces do better without. Chains alternate.
_TEMPER = Temper(uneven=(0, 1), warped=1, gap_spread=1, temperature=1)
# A chain moves on a random subset of at most this many cells. Predictions use them all.
_CELLS_PER_STEP = 256
# Steps between samples, first without the chain's fold and then with every cell.
_HELD_OUT_STEPS, _FINAL_STEPS = (60, 20, 20), (40, 15, 15, 15, 15)


@dataclasses.dataclass(frozen=True, eq=False)
class GaussianProcess:
    """The process under one kernel, given the observed cells."""

    kernel: Kernel
    shape: tuple[int, ...]
    index: np.ndarray
    target: np.ndarray
    precision: np.ndarray

    def latent(self, index: np.ndarray, with_deviation: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """The mean of the warped target in the cells `index`, and the deviation of a measurement there."""
        cells = one_hot(index, self.shape)
        covariance = self.kernel.covariance(cells, self._observed)
        mean = covariance @ self._weights
        if not with_deviation:
            return mean, None
        prior, noise = self.kernel.variances(cells)
        explained = np.square(covariance @ self._whitener.T).sum(axis=1)
        return mean, np.sqrt(np.maximum(prior - explained, 0) + noise)

    def joint(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `latent`, with the covariance of measurements in the cells `index`."""
        cells = one_hot(index, self.shape)
        cross = self.kernel.covariance(cells, self._observed)
        whitened = cross @ self._whitener.T
        covariance = self.kernel.covariance(cells, cells.toarray()) - whitened @ whitened.T
        return cross @ self._weights, covariance + np.diag(self.kernel.variances(cells)[1])

    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """As `latent`, for each observed cell given the others."""
        variance = 1 / np.square(self._whitener).sum(axis=0)
        return self.warp.apply(self.target) - self._weights * variance, np.sqrt(variance)

    @functools.cached_property
    def warp(self) -> Warp:
        return self.kernel.warp.standardising(self.target, np.ones_like(self.target))

    @functools.cached_property
    def _observed(self) -> np.ndarray:
        return one_hot(self.index, self.shape).toarray()

    @functools.cached_property
    def _whitener(self) -> np.ndarray:
        covariance = self.kernel.covariance(self._observed, self._observed)
        covariance += np.diag(self.kernel.variances(self._observed)[1] / np.minimum(self.precision, 100))
        return scipy.linalg.lapack.dtrtri(scipy.linalg.cholesky(covariance, lower=True), lower=True)[0]

    @functools.cached_property
    def _weights(self) -> np.ndarray:
        return self._whitener.T @ (self._whitener @ self.warp.apply(self.target))


@dataclasses.dataclass(frozen=True, eq=False)
class KernelSamples:
    processes: Sequence[GaussianProcess]

    def centres(self, index: np.ndarray, count: int) -> np.ndarray:
        """(count, cells): the median of the target under each sample, in rotation."""
        medians = [each.warp.invert(each.latent(index, False)[0]) for each in self.processes[:count]]
        return np.array(medians)[np.arange(count) % len(medians)]

    def draws(self, index: np.ndarray, count: int) -> np.ndarray:
        """(count, cells): measurements that the posterior expects."""
        noise = ndtri((np.arange(count) + 0.5) / count)
        result = np.empty((count, len(index)))
        for at, each in enumerate(self.processes[:count]):
            mean, deviation = each.latent(index, True)
            own = slice(at, None, len(self.processes))
            result[own] = each.warp.invert(mean + noise[own, None] * deviation)
        return result


class Chains:
    """The sampler's chains. They can go on from where they stand as new cells arrive."""

    def __init__(self, data: Data, random: np.random.Generator, temper: Temper, size_bits: int = 2) -> None:
        self._tempers = Temper(*(np.resize(np.array(each, np.float32), CHAINS) for each in temper))
        self._size_bits = size_bits  # Fewer bits mean more padding, and fewer programs to compile.
        self._random, self._levels = random, sum(data.shape)
        self._layout = kernel.layout(data.axes, padded_length(max(self._levels, 32), bits=2))
        self._states = langevin.start(len(self._layout.first), random)
        starts = np.cumsum((0, *data.shape[:-1]))
        self._places = np.concatenate(
            [start + axis.place for start, axis in zip(starts, data.axes, strict=True)]
        )

    def advance(self, data: Data, seen: np.ndarray, steps: int) -> list[GaussianProcess]:
        """Moves each chain on its row of `seen` (chains, cells), and conditions its kernel on `data`."""
        size = padded_length(min(max(len(data.target), 32), _CELLS_PER_STEP), self._size_bits)
        places, batches = data.places(), []
        for own in seen:
            rows = self._random.permutation(np.flatnonzero(own))[:_CELLS_PER_STEP]
            levels = pad(one_hot(places[rows], data.shape).toarray().T, len(self._layout.first)).T
            columns = (levels, data.target[rows], data.precision[rows])
            batches.append(langevin.Batch(*(pad(column.astype(np.float32), size) for column in columns)))
        stacked = langevin.Batch(*map(np.stack, zip(*batches, strict=True)))
        moved = programs.run(
            langevin.advance,
            self._states,
            random_keys(self._random),
            stacked,
            self._tempers,
            self._layout,
            steps,
        )
        self._states, kernels = moved
        return [
            GaussianProcess(
                self._of_chain(kernels, chain), data.shape, data.index, data.target, data.precision
            )
            for chain in range(CHAINS)
        ]

    def _of_chain(self, kernels: Kernel, chain: int) -> Kernel:
        """Without padding, in double precision, and with the levels in the grid's own order."""
        return jax.tree.map(
            lambda leaf: leaf[chain][np.ix_(*[self._places] * (leaf.ndim - 1))].astype(float), kernels
        )


def suits(data: Data) -> bool:
    return len(data.target) <= MAX_CELLS and sum(data.shape) <= MAX_LEVELS


def sample(data: Data, random: np.random.Generator) -> tuple[KernelSamples, np.ndarray]:
    """The posterior, and (samples, cells) predictions of each cell by a kernel that never saw it."""
    chains = Chains(data, random, _TEMPER)
    kept = slice(None if len(data.target) <= 1000 else -1, None)  # Each sample costs cells³.
    held_out = []
    for processes in [chains.advance(data, data.training(), steps) for steps in _HELD_OUT_STEPS][kept]:
        by_chain = np.array([each.warp.invert(each.left_out()[0]) for each in processes])
        held_out.append(by_chain[data.fold, np.arange(len(data.fold))])
        processes.clear()  # Frees their Cholesky factors.
    everything = np.ones((CHAINS, len(data.target)), bool)
    final = [chains.advance(data, everything, steps) for steps in _FINAL_STEPS][kept]
    return KernelSamples([each for processes in final for each in processes]), np.array(held_out)


def one_hot(index: np.ndarray, shape: Sequence[int]) -> scipy.sparse.csr_array:
    """(cells, levels of all the axes)."""
    columns = (index + np.cumsum((0, *shape[:-1]))).ravel()
    rows = np.arange(len(index) + 1) * len(shape)
    return scipy.sparse.csr_array((np.ones(columns.size), columns, rows), shape=(len(index), sum(shape)))
