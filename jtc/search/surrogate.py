"""The default model's Gaussian process, with its chains carried on from one ask to the next."""

from collections.abc import Sequence

import numpy as np

from jtc.bayes.data import CHAINS, Data
from jtc.bayes.gp.kernel import Temper
from jtc.bayes.gp.process import Chains, GaussianProcess
from jtc.space.axis import Geometry
from jtc.space.grid import Grid
from jtc.space.observations import Observations

_MAX_LEVELS, _MAX_CELLS, _CELLS_PER_STEP = 256, 600, 128
_FIRST_STEPS, _STEPS = 100, 15
_FAILURE_PRECISION = 0.5
# The freedom that gives the best map makes a search hedge. A stiffer process, near its mode, follows
# trends to the edges of the grid, where narrow optima often lie.
_TEMPER = Temper(uneven=0, warped=(0, 1), gap_spread=0.3, temperature=(0.02, 0.1, 0.1, 0.5))


class Surrogate:
    """`history` has other data sets' results, with higher values better."""

    def __init__(self, grid: Grid, history: Sequence[Observations], random: np.random.Generator) -> None:
        self._random, self._stacked = random, bool(history)
        axes = believed_axes(grid.with_dataset_mode(1 + len(history)) if history else grid)
        longest = max(
            cap for cap in range(1, _MAX_LEVELS) if sum(min(len(a.place), cap) for a in axes) <= _MAX_LEVELS
        )
        self._axes, self._merged = zip(*(_coarsened(axis, longest) for axis in axes), strict=True)
        self._history = []
        for at, past in enumerate(history, start=1):
            kept = self._kept(past.value, max(_MAX_CELLS // len(history), 4))
            self._history.append((self.encode(past.index[kept], at), _target(past.value)[kept]))
        self._chains: Chains | None = None
        self._seen, self._processes = -1, list[GaussianProcess]()

    def encode(self, index: np.ndarray, dataset: int = 0) -> np.ndarray:
        """The processes' index of the grid's cells."""
        index = np.insert(index, 0, dataset, axis=1) if self._stacked else index
        return np.stack(
            [merged[levels] for merged, levels in zip(self._merged, index.T, strict=True)], axis=1
        )

    def processes(self, index: np.ndarray, values: np.ndarray) -> list[GaussianProcess]:
        """Posterior samples given these results. A failure, NaN, counts as a little worse than the worst."""
        if len(values) == self._seen:
            return self._processes
        kept = self._kept(values, _MAX_CELLS)
        parts = [(self.encode(index[kept]), _target(values)[kept]), *self._history]
        cells, target = map(np.concatenate, zip(*parts, strict=True))
        precision = np.ones(len(target))
        precision[: len(kept)][np.isnan(values[kept])] = _FAILURE_PRECISION
        data = Data(list(self._axes), cells, target, precision, np.zeros(len(target), int))

        # More steps after more news, and a full burn-in at first.
        steps = (
            _FIRST_STEPS if self._chains is None else min(_STEPS * (len(values) - self._seen), _FIRST_STEPS)
        )
        self._chains = self._chains or Chains(data, self._random, _TEMPER, size_bits=1)
        # History must not crowd this data set's cells out of the subset on which a chain moves.
        priority = self._random.random((CHAINS, len(target))) + (np.arange(len(target)) >= len(kept))
        seen = priority.argsort(axis=1).argsort(axis=1) < _CELLS_PER_STEP
        self._seen, self._processes = len(values), self._chains.advance(data, seen, steps)
        return self._processes

    def _kept(self, values: np.ndarray, most: int) -> np.ndarray:
        """The cost is cubic, so of many results only the best quarter of `most` and a random part count."""
        order = np.argsort(-np.nan_to_num(values, nan=-np.inf), kind="stable")
        return np.sort(
            np.concatenate([order[: most // 4], self._random.permutation(order[most // 4 :])])[:most]
        )


def _target(values: np.ndarray) -> np.ndarray:
    """From 0 to 1. Far below the rest, as for a loss that blew up, the scale turns logarithmic."""
    failed = np.isnan(values)
    if failed.all():
        return np.zeros(len(values))
    target = np.where(failed, np.nanmin(values), values)
    knee = np.nanquantile(values, 0.25, method="higher")
    reach = 2 * (target.max() - knee) or np.ptp(target) or 1
    target = np.maximum(target - knee, 0) / reach - np.log1p(np.maximum(knee - target, 0) / reach)
    target -= failed * 0.1 * (np.ptp(target) or 1)
    return (target - target.min()) / np.ptp(target) if np.ptp(target) else np.full(len(values), 0.5)


def believed_axes(grid: Grid) -> list[Geometry]:
    """A search has too few cells to find out that numbers are ordered, so it starts from that belief."""
    return [axis.geometry._replace(kind=axis.likely_kind) for axis in grid.modes]


def _coarsened(axis: Geometry, most: int) -> tuple[Geometry, np.ndarray]:
    """An axis with neighbouring levels merged until there are at most `most`, and where each level went."""
    count = min(len(axis.place), most)
    position = np.interp(np.linspace(0, 1, count), np.linspace(0, 1, len(axis.place)), axis.position)
    return Geometry(axis.kind, np.arange(count), position), axis.place * count // len(axis.place)
