"""Drives the sampler of kernels, for a completion and for a search alike."""

import jax
import numpy as np

from jtc.bayes import programs
from jtc.bayes.data import CHAINS, Data, random_keys
from jtc.bayes.gp import kernel, langevin, priors
from jtc.bayes.gp.process import GaussianProcess, KernelSamples, one_hot
from jtc.engine.batch import pad, padded_length

MAX_CELLS, MAX_LEVELS = 2500, 512
# A chain moves on a random subset of at most this many cells. Predictions use them all.
_CELLS_PER_STEP = 256
# Steps between samples, first without the chain's fold and then with every cell.
_HELD_OUT_STEPS, _FINAL_STEPS = (60, 20, 20), (40, 15, 15, 15, 15)


class Chains:
    """The sampler's chains. They can go on from where they stand as new cells arrive."""

    def __init__(
        self, data: Data, random: np.random.Generator, prior: priors.Prior, size_bits: int = 2
    ) -> None:
        self._priors, self._random = prior.by_chain(CHAINS), random
        self._size_bits = size_bits  # Fewer bits mean more padding, and fewer programs to compile.
        self._layout = kernel.layout(data.axes, padded_length(max(sum(data.shape), 32), bits=2))
        self._states = langevin.start(len(self._layout.first), random)
        starts = np.cumsum((0, *data.shape[:-1]))
        self._places = np.concatenate(
            [start + axis.place for start, axis in zip(starts, data.axes, strict=True)]
        )

    def advance(self, data: Data, seen: np.ndarray, steps: int) -> list[GaussianProcess]:
        """Moves each chain on its row of `seen` (chains, cells), and conditions its kernel on `data`."""
        size = padded_length(min(max(len(data.target), 32), _CELLS_PER_STEP), self._size_bits)
        places, batches = data.places(), []
        for is_seen in seen:
            rows = self._random.permutation(np.flatnonzero(is_seen))[:_CELLS_PER_STEP]
            levels = pad(one_hot(places[rows], data.shape).toarray().T, len(self._layout.first)).T
            columns = (levels, data.target[rows], data.precision[rows])
            batches.append([pad(column.astype(np.float32), size) for column in columns])
        stacked, keys = langevin.Batch(*map(np.stack, zip(*batches, strict=True))), random_keys(self._random)
        self._states, kernels = programs.run(
            langevin.advance, self._states, keys, stacked, self._priors, self._layout, steps
        )
        by_chain = (self._of_chain(kernels, chain) for chain in range(CHAINS))
        return [
            GaussianProcess(drawn, data.shape, data.index, data.target, data.precision) for drawn in by_chain
        ]

    def _of_chain(self, kernels: kernel.Kernel, chain: int) -> kernel.Kernel:
        """Without padding, in double precision, and with the levels in the grid's own order."""
        return jax.tree.map(
            lambda leaf: leaf[chain][np.ix_(*[self._places] * (leaf.ndim - 1))].astype(float), kernels
        )


def suits(data: Data) -> bool:
    return len(data.target) <= MAX_CELLS and sum(data.shape) <= MAX_LEVELS


def sample(data: Data, random: np.random.Generator) -> tuple[KernelSamples, np.ndarray]:
    """The posterior, and (samples, cells) predictions of each cell by a kernel that never saw it."""
    chains = Chains(data, random, priors.COMPLETION)
    kept = slice(None if len(data.target) <= 1000 else -1, None)  # Each sample costs cells³.
    held_out = []
    for processes in [chains.advance(data, data.training(), steps) for steps in _HELD_OUT_STEPS][kept]:
        by_chain = np.array([process.warp.invert(process.left_out()[0]) for process in processes])
        held_out.append(by_chain[data.fold, np.arange(len(data.fold))])
        processes.clear()  # Frees their Cholesky factors.
    everything = np.ones((CHAINS, len(data.target)), bool)
    final = [chains.advance(data, everything, steps) for steps in _FINAL_STEPS][kept]
    return KernelSamples([process for processes in final for process in processes]), np.array(held_out)
