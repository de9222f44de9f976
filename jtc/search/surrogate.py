"""The surrogate of one outcome: the default model's Gaussian process, whose chains go on from ask to ask."""

import collections
import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from jtc.bayes.data import CHAINS, Data, piles, turned
from jtc.bayes.gp import priors
from jtc.bayes.gp.chains import Chains, advance
from jtc.bayes.gp.process import GaussianProcess
from jtc.bayes.gp.sampler import outlier_chance
from jtc.bayes.scales import winsorised
from jtc.completion.outcome import assumed_bounds
from jtc.completion.surfaces import of_process
from jtc.grid.axis import Axis
from jtc.grid.bounds import OPEN, Bounds, limits
from jtc.observations import in_slice
from jtc.search.knots import Knots
from jtc.search.slots import Slots
from jtc.tables import names
from jtc.trials.goal import Goal
from jtc.trials.trial import Trial

_MAX_LEVELS, _MAX_CELLS, _CELLS_PER_STEP = 256, 600, 128  # These bound the cost of an ask.
_BURN_IN_STEPS, _STEPS_PER_RESULT, _ROUND_STEPS, _THOROUGH_ROUNDS = 100, 15, 30, 4
# Of each chain. Warmer ones would spend a search on ruling out unlikely kernels.
_TEMPERATURES = (0.02, 0.1, 0.1, 0.5)
_LARGEST = 1e150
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
    name: str = ""  # Of a measured value. Anything else is modelled as it is, with no warp and no outliers.
    sign: int = 1  # `read` gives the measured value times this.
    stated: Bounds | None = None
    scale: str = "auto"

    def bounds(self, read: np.ndarray) -> Bounds:
        """As a completion of a table takes them, but of what is `read`."""
        values = self.sign * read
        top = names.full_marks(self.name, values.min(), values.max())
        bounds = assumed_bounds(values, self.stated or ((0, top) if top else None), self.scale)
        return _signed(bounds, self.sign) if self.name else OPEN


class Surrogate:
    """`history` has the trials on other data sets, which join as a dataset mode.

    Attributes:
      outliers: the results that most chains pass over.
      bounds: those that the outcome is taken to keep within.
    """

    def __init__(
        self,
        goal: Goal,
        outcome: Outcome,
        history: Sequence[Sequence[Trial]],
        random: np.random.Generator,
        is_thorough: bool = False,
    ) -> None:
        """If it `is_thorough`, it has a completion's posterior, and else one that suits choosing cells."""
        self._goal, self.outcome, self._random, self._is_thorough = goal, outcome, random, is_thorough
        self._grid = grid = goal.over.grid
        self._history: list[tuple[np.ndarray, np.ndarray]] = []
        for past in history:
            known, values = self._known(past)
            if known and np.ptp(values):  # A constant says nothing of a cell.
                kept, values = self._kept(values, max(_MAX_CELLS // len(history), 4)), winsorised(values)
                cells = in_slice(grid.as_rows(known[row].cell for row in kept), 1 + len(self._history))
                self._history.append((cells, (values[kept] - values.min()) / np.ptp(values)))
        stacked = grid.with_dataset_mode(1 + len(self._history)) if self._history else grid
        longest = max(n for n in range(1, _MAX_LEVELS) if np.minimum(stacked.shape, n).sum() <= _MAX_LEVELS)
        self._layouts = [_layout(axis, longest) for axis in stacked.modes]
        for layout, name in zip(self._layouts, stacked.names, strict=True):
            if name in goal.over.ways and layout.geometry.nature in ("words", "categorical"):
                layout.geometry = layout.geometry._replace(nature="context")
        self._chains: Chains | None = None
        self._results, self._processes = 0, list[GaussianProcess]()

    def condition(self, trials: Sequence[Trial]) -> None:
        """Learns from all the trials that have ended. At least one must have the outcome."""
        known, values = self._known(trials)
        if len(known) == self._results:
            return
        self._results, news = len(known), abs(len(known) - self._results)
        most = _MAX_CELLS * (2 if self._is_thorough and self._goal.over else 1)
        known, values, counts = (
            _halved(known, values) if len(known) > most else (known, values, 1 + 0 * values)
        )
        kept = self._kept(values, most)
        data = self._data([known[row] for row in kept], values[kept], counts[kept])
        # History must not crowd this data set's cells out of the subset on which a chain moves.
        is_history = np.arange(len(data.target)) >= len(kept)
        priority = self._random.random((CHAINS, len(is_history))) + is_history
        seen = priority.argsort(axis=1).argsort(axis=1) < _CELLS_PER_STEP
        steps = min(_STEPS_PER_RESULT * news, _BURN_IN_STEPS)
        if self._chains is None:
            prior = priors.STIFF if self._grid.has_ranges or len(self._goal.signs) > 1 else priors.PLAIN
            prior = priors.DEFAULT if self._is_thorough or self._goal.over else prior
            if self._goal.repeats > 1 and self.outcome.name:
                prior = prior._replace(shared={**prior.shared, **priors.NOISY})
            temperatures = (1,) * CHAINS if self._is_thorough else _TEMPERATURES
            self._chains = Chains(data, self._random, prior, temperatures, 1, _CELLS_PER_STEP)
            advance([self._chains], [seen], _BURN_IN_STEPS - _ROUND_STEPS, least_stride=0.1)
            steps = _ROUND_STEPS
        else:
            self._chains.take(data)
        self._processes = []
        # A search looks for surprises, so it doubts only a value that lies far beyond the rest.
        may_doubt = bool(self.outcome.name and (self._is_thorough or self._chains.noise_class.any()))
        for _ in range(_THOROUGH_ROUNDS if self._is_thorough else 1):
            # The last kernel judges a new result before it has bent to fit it.
            self._chains.redraw_cells(self._chains.processes(), with_noise=may_doubt)
            advance([self._chains], [seen], steps)
            self._processes += self._chains.processes()
        self.outliers = [known[row] for row in kept[outlier_chance(self._processes)[: len(kept)] > 0.5]]

    def posterior(self, candidates: np.ndarray, *, joint: bool = False) -> Draws:
        """With the covariance of the candidates if `joint`."""
        index = self._places(self._in_stack(candidates))
        moments = (x.joint(index) if joint else x.latent(index, True) for x in self._processes)
        mean, spread = map(np.array, zip(*moments, strict=True))
        return Draws.of_joint(self._sign * mean, spread) if joint else Draws(self._sign * mean, spread)

    def means(self, candidates: np.ndarray) -> np.ndarray:
        """`posterior(candidates).mean`, for less."""
        index = self._places(self._in_stack(candidates))
        return self._sign * np.array([process.latent(index, False)[0] for process in self._processes])

    def noise(self, cells: np.ndarray) -> np.ndarray:
        """(draws, cells): the part of a measurement's variance that a repeat would not share."""
        index = self._places(self._in_stack(cells))
        return np.array([process.noise_at(index) for process in self._processes])

    def joint_draws(
        self, cells: np.ndarray, each: int, random: np.random.Generator, with_noise: bool = True
    ) -> np.ndarray:
        """(`each` times the processes, cells): what measuring all these cells might give."""
        index = self._places(self._in_stack(cells))
        return self._sign * np.concatenate(
            [of_process(x, index, each, random, with_noise) for x in self._processes]
        )

    def fantasize(self, cells: np.ndarray) -> Self:
        """This model, had those cells been measured at their means: a kriging believer's fantasies."""
        fantasy, index = copy.copy(self), self._places(self._in_stack(cells))
        vars(fantasy)["_processes"] = [process.supposing(index) for process in self._processes]
        return fantasy

    def warped(self, values: np.ndarray) -> np.ndarray:
        """(draws, values): the outcome's `values` on each draw's scale, which rises with them."""
        return self._sign * np.array([x.warp.apply(self._sign * values) for x in self._processes])

    def unwarped(self, warped: np.ndarray) -> np.ndarray:
        rows = zip(self._processes, self._sign * warped, strict=True)
        return self._sign * np.array([process.warp.invert(row) for process, row in rows])

    def _data(self, trials: Sequence[Trial], own: np.ndarray, counts: np.ndarray) -> Data:
        self.bounds = self.outcome.bounds(own)
        own = own.clip(*limits(self.bounds))
        own = own if np.ptp(own) > 1e-12 * np.abs(own).max() else np.full(len(own), own[0])
        low, high = np.quantile(winsorised(own), [0, 1]) if np.ptp(own) else _around(own[0], self.bounds)
        earlier = ((cells, low + shares * (high - low)) for cells, shares in self._history)
        rows = self._in_stack(self._grid.as_rows(trial.cell for trial in trials))
        cells, values = map(np.concatenate, zip((rows, own), *earlier, strict=True))
        is_history = np.arange(len(values)) >= len(own)
        for layout, tried in zip(self._layouts, cells[np.lexsort([-values, is_history])].T, strict=True):
            layout.update(tried)
        precision = np.ones(len(values))
        precision[: len(own)] = counts * np.where([x.state == "pruned" for x in trials], _PRUNED_PRECISION, 1)
        spread = values if np.ptp(own) else np.append(values, [low, high])
        # The scales are of the measured values, so that a log is of positive ones.
        sign, scale = self.outcome.sign, self.outcome.scale if self.outcome.name else "none"
        turn, scales = turned(sign * spread, _signed(self.bounds, sign), scale)
        self._sign = sign * turn
        axes, sides = [layout.geometry for layout in self._layouts], self._sign * piles(values, self.bounds)
        return Data(axes, self._places(cells), self._sign * values, sides, precision, 0 * sides, scales)

    def _known(self, trials: Sequence[Trial]) -> tuple[list[Trial], np.ndarray]:
        values = np.array([*map(self.outcome.read, trials)], float).clip(-_LARGEST, _LARGEST)
        rows = np.flatnonzero(~np.isnan(values))
        return [trials[row] for row in rows.tolist()], values[rows]

    def _in_stack(self, cells: np.ndarray) -> np.ndarray:
        return in_slice(cells, 0) if self._history else cells

    def _places(self, cells: np.ndarray) -> np.ndarray:
        return np.stack([x.places(column) for x, column in zip(self._layouts, cells.T, strict=True)], 1)

    def _kept(self, values: np.ndarray, most: int) -> np.ndarray:
        """The cost is cubic, so of many results only a random part counts, with the highest."""
        order, best = (
            np.argsort(-values, kind="stable"),
            most // 4 * bool(self.outcome.name and not self._goal.over),
        )
        return np.sort(np.concatenate([order[:best], self._random.permutation(order[best:])])[:most])


def _halved(trials: Sequence[Trial], values: np.ndarray) -> tuple[list[Trial], np.ndarray, np.ndarray]:
    """Each cell's replicates as two means, with their counts. Two still show the noise."""
    halves = collections.defaultdict(list)
    for row, trial in enumerate(trials):  # Replicates are neighbours.
        halves[trial.cell, row % 2].append(row)
    means, counts = np.array([(values[rows].mean(), len(rows)) for rows in halves.values()]).T
    return [trials[rows[0]] for rows in halves.values()], means, counts


def _layout(axis: Axis, most: int) -> Knots | Slots:
    return Knots(axis, most) if any(span.count > _FEW_VALUES for span in axis.ranges) else Slots(axis, most)


def _signed(bounds: Bounds, sign: int) -> Bounds:
    low, high = (None if end is None else sign * end for end in bounds[::sign])
    return low, high


def _around(value: float, bounds: Bounds) -> list[float]:
    """A range in which to place history beside results that are all equal."""
    return np.clip(value + np.array([-0.5, 0.5]) * (abs(value) or 1), *limits(bounds)).tolist()
