"""The default model's Gaussian process as a search's surrogate. Its chains go on from ask to ask."""

from collections.abc import Sequence

import numpy as np

from jtc.bayes.data import CHAINS, Data
from jtc.bayes.gp import priors
from jtc.bayes.gp.chains import Chains, advance
from jtc.bayes.gp.process import GaussianProcess
from jtc.bayes.scales import Scales
from jtc.search.slots import Slots
from jtc.search.surrogate import Draws
from jtc.search.trial import Trial
from jtc.space.bounds import OPEN
from jtc.space.grid import Grid
from jtc.space.observations import Observations, in_slice

_MAX_LEVELS, _MAX_CELLS, _CELLS_PER_STEP = 256, 600, 128  # These bound the cost of an ask.
_BURN_IN_STEPS, _STEPS_PER_RESULT = 100, 15
# A failure counts as a little worse than the worst result, and as half a measurement, since it may be chance.
_FAILURE_DROP, _FAILURE_PRECISION = 0.1, 0.5


class ProcessSurrogate:
    """`history` has other data sets' results. `sign` is 1 if higher values are better, and else -1."""

    def __init__(
        self, grid: Grid, sign: int, history: Sequence[Observations], random: np.random.Generator
    ) -> None:
        self._sign, self._random, self._stacked = sign, random, bool(history)
        grid = grid.with_dataset_mode(1 + len(history)) if history else grid
        longest = max(
            cap for cap in range(1, _MAX_LEVELS) if np.minimum(grid.shape, cap).sum() <= _MAX_LEVELS
        )
        self._slots = [Slots(axis, longest) for axis in grid.modes]
        self._history = []
        for dataset, past in enumerate(history, start=1):
            kept = self._kept(sign * past.value, max(_MAX_CELLS // len(history), 4))
            self._history.append((in_slice(past.index[kept], dataset), _target(sign * past.value)[kept]))
        self._chains: Chains | None = None
        self._results, self._processes = -1, list[GaussianProcess]()

    def condition(self, trials: Sequence[Trial]) -> None:
        if len(trials) == self._results:
            return
        values = self._sign * np.array([trial.value for trial in trials])
        kept = self._kept(values, _MAX_CELLS)
        index = self._in_stack(np.array([trials[row].cell for row in kept]))
        cells, target = map(np.concatenate, zip((index, _target(values)[kept]), *self._history, strict=True))
        is_history = np.arange(len(target)) >= len(kept)
        for slots, tried in zip(self._slots, cells[np.lexsort([-target, is_history])].T, strict=True):
            slots.update(tried)
        precision = np.ones(len(target))
        precision[: len(kept)][np.isnan(values[kept])] = _FAILURE_PRECISION
        axes = [slots.geometry for slots in self._slots]
        scales, zeros = (
            Scales.of(target if np.ptp(target) else np.arange(2.0), OPEN, "linear", wild_share=0),
            np.zeros(len(target), int),
        )
        data = Data(axes, self._in_slots(cells), target, zeros, precision, zeros, scales)

        steps = _STEPS_PER_RESULT * (len(trials) - self._results) if self._chains else _BURN_IN_STEPS
        self._chains = self._chains or Chains(data, self._random, priors.SEARCH, size_bits=1)
        # History must not crowd this data set's cells out of the subset on which a chain moves.
        priority = self._random.random((CHAINS, len(target))) + is_history
        seen = priority.argsort(axis=1).argsort(axis=1) < _CELLS_PER_STEP
        self._chains.take(data)
        advance([self._chains], [seen], min(steps, _BURN_IN_STEPS))
        self._processes = self._chains.processes()
        self._results = len(trials)

    def draws(self, candidates: np.ndarray, *, joint: bool = False) -> Draws:
        index = self._in_slots(self._in_stack(candidates))
        best = np.array([process.warp.apply(np.ones(1)) for process in self._processes])
        beliefs = [
            process.joint(index) if joint else process.latent(index, True) for process in self._processes
        ]
        mean, spread = map(np.array, zip(*beliefs, strict=True))
        return Draws.of_joint(mean, spread, best) if joint else Draws(mean, spread, best)

    def _in_stack(self, index: np.ndarray) -> np.ndarray:
        return in_slice(index, 0) if self._stacked else index

    def _in_slots(self, index: np.ndarray) -> np.ndarray:
        return np.stack(
            [slots.of_level[levels] for slots, levels in zip(self._slots, index.T, strict=True)], 1
        )

    def _kept(self, values: np.ndarray, most: int) -> np.ndarray:
        """The cost is cubic, so of many results only the best quarter of `most` and a random part count."""
        order = np.argsort(-np.nan_to_num(values, nan=-np.inf), kind="stable")
        best, others = order[: most // 4], self._random.permutation(order[most // 4 :])
        return np.sort(np.concatenate([best, others])[:most])


def _target(values: np.ndarray) -> np.ndarray:
    """From 0 to 1. Far below the rest, as for a loss that blew up, the scale turns logarithmic."""
    failed = np.isnan(values)
    if failed.all():
        return np.zeros(len(values))
    target = np.where(failed, np.nanmin(values), values)
    knee = np.nanquantile(values, 0.25, method="higher")
    reach = 2 * (target.max() - knee) or np.ptp(target) or 1
    target = np.maximum(target - knee, 0) / reach - np.log1p(np.maximum(knee - target, 0) / reach)
    target -= failed * _FAILURE_DROP * (np.ptp(target) or 1)
    return (target - target.min()) / np.ptp(target) if np.ptp(target) else np.full(len(values), 0.5)
