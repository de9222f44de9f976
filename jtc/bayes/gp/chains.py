"""Drives the sampler of kernels, for a completion and for a search alike."""

import itertools
from collections.abc import Sequence

import jax
import numpy as np

from jtc.bayes import programs
from jtc.bayes.data import CHAINS, Data, random_keys
from jtc.bayes.gp import cells, kernel, langevin, priors
from jtc.bayes.gp.process import GaussianProcess, dense, one_hot
from jtc.engine.batch import pad, padded_length

# A chain moves on a random subset of at most this many cells. Predictions use them all.
CELLS_PER_STEP = 256


class Chains:
    """One problem's chains. They can go on from where they stand as new cells arrive."""

    def __init__(
        self,
        data: Data,
        random: np.random.Generator,
        prior: priors.Prior,
        temperatures: Sequence[float] = (1,) * CHAINS,
        size_bits: int = 2,
        cells_per_step: int = CELLS_PER_STEP,
    ) -> None:
        """A temperature of 1 samples the posterior, and a lower one stays near its mode."""
        self._random, self._temperatures = random, np.array(temperatures, "f")
        self._size_bits = size_bits  # Fewer bits mean more padding, and fewer programs to compile.
        self._prior, self._cells_per_step = prior, cells_per_step
        starts = np.cumsum((0, *data.shape[:-1]))
        self._places = np.concatenate([axis.place for axis in data.axes]) + np.repeat(starts, data.shape)
        self._kernels: list[kernel.Kernel] = []
        self.take(data)
        self.states = [langevin.start(len(self.layout.mean), random) for _ in range(CHAINS)]

    def take(self, data: Data) -> None:
        """Goes on with these cells, on the same axes."""
        levels = sum(data.shape)
        levels = padded_length(max(levels, 32), bits=2 if levels < 128 else 4)  # A step costs levels².
        self.layout = kernel.layout(data.axes, self._prior, data.scales.applies, levels)
        self.data, (self._scales, slopes) = data, data.scales.evaluate(data.target)
        self._slopes = slopes * (data.side == 0)[:, None]
        padded_shape = (*data.shape[:-1], len(self.layout.first) - sum(data.shape[:-1]))
        self._levels = one_hot(data.places(), padded_shape)
        # What lies far beyond the rest starts as an outlier, and may yet be explained.
        self.noise_class = np.tile(
            (data.is_outlying() | data.stands_alone()) * cells.OUTLIER_CLASS, (CHAINS, 1)
        )
        self.excess = np.zeros(self.noise_class.shape)

    def processes(self) -> list[GaussianProcess]:
        """Each chain's latest kernel, conditioned on all the cells."""
        observed = self.data.shape, self.data.index, self.data.target
        return [
            GaussianProcess(self._plain(drawn), *observed, *self._noise(chain), self.excess[chain].copy())
            for chain, drawn in enumerate(self._kernels)
        ]

    def redraw_cells(self, processes: Sequence[GaussianProcess], with_noise: bool) -> None:
        for chain, process in enumerate(processes):
            self.noise_class[chain], self.excess[chain] = cells.redraw(
                process, self.noise_class[chain], self.data.side, with_noise, self._random
            )

    def pack(self, seen: np.ndarray, steps: int, least_stride: float) -> list[langevin.Chain]:
        """The program's input for each chain, which moves on its row of `seen` (chains, cells)."""
        size = padded_length(min(max(len(self.data.target), 32), self._cells_per_step), self._size_bits)
        packed = []
        for chain, key in enumerate(random_keys(self._random)):
            rows = self._random.permutation(np.flatnonzero(seen[chain]))[: self._cells_per_step]
            by_cell = self._scales, self._slopes, self.excess[chain], *self._noise(chain)
            columns = dense(self._levels[rows]), *(column[rows] for column in by_cell)
            batch = langevin.Batch(*(pad(column.astype("f"), size) for column in columns))
            settings = self._temperatures[chain], np.int32(steps), np.float32(least_stride)
            packed.append(langevin.Chain(self.states[chain], key, batch, self.layout, *settings))
        return packed

    def unpack(self, moved: Sequence[tuple[langevin.State, kernel.Kernel]]) -> None:
        self.states, self._kernels = [state for state, _ in moved], [drawn for _, drawn in moved]

    def _plain(self, padded: kernel.Kernel) -> kernel.Kernel:
        """Without padding, in double precision, and with the levels in the grid's own order."""
        drawn = jax.tree.map(
            lambda leaf: leaf[np.ix_(*[self._places] * leaf.ndim)].astype(float), padded._replace(warp=None)
        )
        return drawn._replace(warp=self.data.scales.blend(padded.warp))

    def _noise(self, chain: int) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's precision, and its variance beyond the noise."""
        classes = self.noise_class[chain]
        return self.data.precision.clip(max=100) / cells.FACTORS[classes], cells.ADDED_VARIANCE[classes]


def advance(
    problems: Sequence[Chains], seen: Sequence[np.ndarray], steps: int, least_stride: float = 0.0
) -> None:
    """Moves the chains of all the problems together."""
    packed = [chains.pack(rows, steps, least_stride) for chains, rows in zip(problems, seen, strict=True)]
    moved = programs.run(langevin.advance, [*itertools.chain(*packed)])
    for number, chains in enumerate(problems):
        chains.unpack(moved[number * CHAINS : (number + 1) * CHAINS])
