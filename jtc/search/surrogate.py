"""The surrogate of one outcome: the default model's Gaussian process, whose chains go on from ask to ask."""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from jtc.bayes.data import CHAINS, Data
from jtc.bayes.gp import priors
from jtc.bayes.gp.chains import Chains, advance
from jtc.bayes.gp.process import GaussianProcess
from jtc.bayes.scales import Scales
from jtc.grid import Grid
from jtc.grid.axis import Axis
from jtc.grid.bounds import OPEN
from jtc.observations import in_slice
from jtc.search.knots import Knots
from jtc.search.slots import Slots
from jtc.search.target import Target
from jtc.trials.trial import Trial

_MAX_LEVELS, _MAX_CELLS, _CELLS_PER_STEP = 256, 600, 128  # These bound the cost of an ask.
_BURN_IN_STEPS, _STEPS_PER_RESULT = 100, 15
_PRUNED_PRECISION = 0.2  # Its value is a guess from a part of the run.
_FEW_VALUES = 12  # A range with no more is a list of levels.


class Draws(NamedTuple):
    """A Gaussian over measurements of the candidates, for each draw of the model, on that draw's scale."""

    mean: np.ndarray  # (draws, candidates)
    deviation: np.ndarray  # (draws, candidates)
    covariance: np.ndarray | None = None  # (draws, candidates, candidates)

    @classmethod
    def of_joint(cls, mean: np.ndarray, covariance: np.ndarray) -> Self:
        variances = np.maximum(np.diagonal(covariance, axis1=1, axis2=2), 1e-9)
        return cls(mean, np.sqrt(variances), covariance)

    def fantasize(self, candidate: int) -> Self:
        """These joint draws, had that candidate been measured at its mean."""
        assert self.covariance is not None
        column = self.covariance[:, candidate] / self.deviation[:, candidate, None]
        return self.of_joint(self.mean, self.covariance - column[:, :, None] * column[:, None])


class Outcome(NamedTuple):
    """What a surrogate models."""

    read: Callable[[Trial], float]  # NaN where a trial says nothing of it.
    prior: priors.Prior
    is_objective: bool = False  # If so, high values matter most.
    may_take_logs: bool = True

    def target(self, values: np.ndarray) -> Target:
        return Target.of(values, self.is_objective, self.may_take_logs)


class Surrogate:
    """`history` has the trials on other data sets, which join as a dataset mode."""

    def __init__(
        self, grid: Grid, outcome: Outcome, history: Sequence[Sequence[Trial]], random: np.random.Generator
    ) -> None:
        self._grid, self._outcome, self._random = grid, outcome, random
        self._history: list[tuple[np.ndarray, np.ndarray]] = []
        for past in history:
            known, values = self._known(past)
            if known and np.ptp(values):  # A constant says nothing of a cell.
                kept = self._kept(values, max(_MAX_CELLS // len(history), 4))
                cells = in_slice(grid.as_rows(known[row].cell for row in kept), 1 + len(self._history))
                self._history.append((cells, outcome.target(values).apply(values[kept])))
        stacked = grid.with_dataset_mode(1 + len(self._history)) if self._history else grid
        longest = max(n for n in range(1, _MAX_LEVELS) if np.minimum(stacked.shape, n).sum() <= _MAX_LEVELS)
        self._layouts = [_layout(axis, longest) for axis in stacked.modes]
        self._chains: Chains | None = None
        self._results, self._processes = 0, list[GaussianProcess]()

    def condition(self, trials: Sequence[Trial]) -> None:
        """Learns from all the trials that have ended. At least one must have the outcome."""
        known, values = self._known(trials)
        if len(known) == self._results:
            return
        kept, self._target = self._kept(values, _MAX_CELLS), self._outcome.target(values)
        rows = self._grid.as_rows(known[row].cell for row in kept)
        latest = self._in_stack(rows), self._target.apply(values[kept])
        cells, target = map(np.concatenate, zip(latest, *self._history, strict=True))
        is_history = np.arange(len(target)) >= len(kept)
        for layout, tried in zip(self._layouts, cells[np.lexsort([-target, is_history])].T, strict=True):
            layout.update(tried)
        precision = np.ones(len(target))
        precision[: len(kept)][[known[row].state == "pruned" for row in kept]] = _PRUNED_PRECISION
        axes, zeros = [layout.geometry for layout in self._layouts], np.zeros(len(target), int)
        scales = Scales.of(target if np.ptp(target) else np.arange(2.0), OPEN, "linear", outlier_share=0)
        data = Data(axes, self._places(cells), target, zeros, precision, zeros, scales)

        steps = _STEPS_PER_RESULT * abs(len(known) - self._results) if self._chains else _BURN_IN_STEPS
        self._chains = self._chains or Chains(data, self._random, self._outcome.prior, 1, _CELLS_PER_STEP)
        # History must not crowd this data set's cells out of the subset on which a chain moves.
        priority = self._random.random((CHAINS, len(target))) + is_history
        seen = priority.argsort(axis=1).argsort(axis=1) < _CELLS_PER_STEP
        self._chains.take(data)
        advance([self._chains], [seen], min(steps, _BURN_IN_STEPS))
        self._processes = self._chains.processes()
        self._results = len(known)

    def posterior(self, candidates: np.ndarray, *, joint: bool = False) -> Draws:
        """With the covariance of the candidates if `joint`."""
        index = self._places(self._in_stack(candidates))
        moments = (x.joint(index) if joint else x.latent(index, True) for x in self._processes)
        mean, spread = map(np.array, zip(*moments, strict=True))
        return Draws.of_joint(mean, spread) if joint else Draws(mean, spread)

    def means(self, candidates: np.ndarray) -> np.ndarray:
        """`posterior(candidates).mean`, for less."""
        index = self._places(self._in_stack(candidates))
        return np.array([process.latent(index, False)[0] for process in self._processes])

    def fantasize(self, cells: np.ndarray) -> Self:
        """This model, had those cells been measured at their means: a kriging believer's fantasies."""
        fantasy, index = copy.copy(self), self._places(self._in_stack(cells))
        vars(fantasy)["_processes"] = [process.supposing(index) for process in self._processes]
        return fantasy

    def warped(self, values: np.ndarray) -> np.ndarray:
        """(draws, values): the outcome's `values` on each draw's scale, which rises with them."""
        return np.array([process.warp.apply(self._target.apply(values)) for process in self._processes])

    def unwarped(self, warped: np.ndarray) -> np.ndarray:
        targets = [process.warp.invert(row) for process, row in zip(self._processes, warped, strict=True)]
        return self._target.invert(np.array(targets))

    def _known(self, trials: Sequence[Trial]) -> tuple[list[Trial], np.ndarray]:
        values = np.array([*map(self._outcome.read, trials)], float)
        rows = np.flatnonzero(~np.isnan(values))
        return [trials[row] for row in rows.tolist()], values[rows]

    def _in_stack(self, cells: np.ndarray) -> np.ndarray:
        return in_slice(cells, 0) if self._history else cells

    def _places(self, cells: np.ndarray) -> np.ndarray:
        return np.stack([x.places(column) for x, column in zip(self._layouts, cells.T, strict=True)], 1)

    def _kept(self, values: np.ndarray, most: int) -> np.ndarray:
        """The cost is cubic, so of many results only a random part counts, with an objective's best."""
        order, best = np.argsort(-values, kind="stable"), most // 4 * self._outcome.is_objective
        return np.sort(np.concatenate([order[:best], self._random.permutation(order[best:])])[:most])


def _layout(axis: Axis, most: int) -> Knots | Slots:
    return Knots(axis, most) if any(span.count > _FEW_VALUES for span in axis.ranges) else Slots(axis, most)
