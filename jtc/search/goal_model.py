"""A surrogate for each outcome that a goal names, and the acquisition function that combines them."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from jtc.grid import Grid
from jtc.grid.bounds import Bounds
from jtc.search import acquisition
from jtc.search.surrogate import Outcome, Surrogate
from jtc.trials.goal import Goal
from jtc.trials.trial import Trial

MAX_FANTASIES = 100  # Pending or failed cells. The cost is cubic in them.
_CELLS_PER_QUERY, _TYPICAL_CELLS = 2048, 256
# Of the hypervolume beyond the worst results, beside that beyond a typical cell. It fills out a front's ends.
_FRINGE_WEIGHT = 0.02
# Dividing by the whole cost would spend a search on cheap cells that teach almost nothing.
_COST_POWER = 0.5
_CAUTION = 4.0  # A power of the chance of success: a failure teaches nothing of the objective.
# Near the end of a search, only cells that fail still promise a gain, and no such power outweighs it. So
# below this share of the chance of the cells that worked, the power is far higher.
_RISKY, _SHUNNING = 0.5, 100.0
# One level is often far better than a Gaussian prior expects, so each untried one doubles a cell's worth.
_NOVELTY = 0.7
_NEVER = 1e9  # Finite, so that a range with no room left still ranks its cells.


@dataclasses.dataclass(frozen=True, eq=False)
class GoalPosterior:
    """Objectives are turned so that higher is better, and lie on their surrogates' scales."""

    grid: Grid
    goal: Goal
    objectives: Sequence[Surrogate]
    limits: Sequence[tuple[Surrogate, np.ndarray]]  # With the ends (draws, 2).
    success: Surrogate | None
    worked: np.ndarray  # Cells that did not fail.
    cost: Surrogate | None  # Of a unit of the fidelity's work.
    front: np.ndarray  # (draws, points, objectives): the Pareto front so far.
    typical: np.ndarray  # (draws, objectives)
    worst: np.ndarray
    avoided: np.ndarray  # The cells that failed or are pending.

    def log_acquisition(self, cells: np.ndarray) -> np.ndarray:
        """The expected improvement, where the cell works and meets the limits, for its cost."""
        parts = np.split(cells, range(_CELLS_PER_QUERY, len(cells), _CELLS_PER_QUERY))
        return np.concatenate([*map(self._log_acquisition, parts)])

    def log_feasibility(self, cells: np.ndarray) -> np.ndarray:
        """Of the probability that each cell works and meets the limits."""
        return self.log_success(cells) + self._log_within_limits(cells)

    def log_cost(self, cells: np.ndarray) -> np.ndarray:
        fidelity = self.goal.fidelity
        work = np.log(fidelity.work_of(cells[:, fidelity.axis])) if fidelity else np.zeros(len(cells))
        return work + self.cost.unwarped(self.cost.means(cells)).mean(axis=0) if self.cost else work

    def incumbent(self, cells: np.ndarray) -> np.ndarray:
        """(draws, cells): what the first objective must beat, were the others at their means."""
        rivals = np.ones((*self.front.shape[:2], len(cells)), bool)
        for objective, surrogate in enumerate(self.objectives[1:], start=1):
            rivals &= self.front[:, :, objective, None] >= surrogate.means(cells)[:, None]
        beaten = np.where(rivals, self.front[:, :, :1], -np.inf).max(axis=1, initial=-np.inf)
        return np.maximum(beaten, self.worst[:, :1])

    def fantasize(self, cells: np.ndarray) -> Self:
        """Had these cells been measured at their means. That spreads a batch."""
        if not len(cells):
            return self
        is_full = np.array([self.goal.is_full(cell) for cell in cells])
        eligible = cells[is_full & (self.log_feasibility(cells) > np.log(0.5))]
        expected = np.stack([surrogate.means(eligible) for surrogate in self.objectives], axis=2)
        return dataclasses.replace(
            self,
            objectives=[surrogate.fantasize(cells) for surrogate in self.objectives],
            front=np.concatenate([self.front, expected], axis=1),
            avoided=np.concatenate([self.avoided, cells]),
        )

    def _log_acquisition(self, cells: np.ndarray) -> np.ndarray:
        gain = self._log_improvement(cells) + acquisition.log_local_penalty(self.grid, cells, self.avoided)
        taken = np.vstack([self.worked, self.avoided])
        gain += _NOVELTY * acquisition.untried_levels(self.grid, cells, taken)
        gain -= _NEVER * acquisition.is_near_copy(self.grid, cells, taken)
        return gain + self.log_affordability(cells) + self._log_within_limits(cells)

    def log_affordability(self, cells: np.ndarray) -> np.ndarray:
        """What the risk of failure and the cost leave of any gain."""
        success = self.log_success(cells)
        risk = _CAUTION * success + _SHUNNING * np.minimum(success - self._log_risky, 0)
        return risk - _COST_POWER * self.log_cost(cells)

    def log_success(self, cells: np.ndarray) -> np.ndarray:
        if not self.success:
            return np.zeros(len(cells))
        ends = self.success.warped(np.array([0.5, 0.5])) + np.array([0, np.inf])
        return acquisition.log_probability_between(self.success.posterior(cells), ends)

    def _log_within_limits(self, cells: np.ndarray) -> np.ndarray:
        each = (acquisition.log_probability_between(x.posterior(cells), ends) for x, ends in self.limits)
        return sum(each, np.zeros(len(cells)))

    @functools.cached_property
    def _log_risky(self) -> float:
        return math.log(_RISKY) + float(np.median(self.log_success(self.worked)))

    def _log_improvement(self, cells: np.ndarray) -> np.ndarray:
        draws = [surrogate.posterior(cells) for surrogate in self.objectives]
        if len(draws) == 1:
            return acquisition.log_expected_improvement(draws[0], self.incumbent(cells[:1]))
        core, whole = (acquisition.hypervolume_improvement(draws, boxes) for boxes in self._boxes)
        return np.log(core + _FRINGE_WEIGHT * whole + 1e-300)

    @functools.cached_property
    def _boxes(self) -> list[list[acquisition.Boxes]]:
        return [[*map(acquisition.Boxes.beyond, self.front, corner)] for corner in (self.typical, self.worst)]


class GoalModel:
    """Keeps the surrogates from ask to ask. `bounds` and `scale` are those of the first objective."""

    def __init__(
        self,
        history: Sequence[Sequence[Trial]],
        scale: str,
        goal: Goal,
        bounds: Bounds | None,
        is_thorough: bool,
        random: np.random.Generator,
    ) -> None:
        self._is_thorough, self._stated = is_thorough, {goal.first: (bounds, scale)}
        self._grid, self._goal, self._history, self._random = goal.over.grid, goal, history, random
        self._surrogates: dict[tuple[str, str], Surrogate] = {}
        self._sample = goal.at_full_fidelity(self._grid.region()).sample(_TYPICAL_CELLS, random)

    def posterior(self, results: Sequence[Trial]) -> GoalPosterior:
        """`results` are the ended trials, of which one or more must have each objective."""
        goal = self._goal

        def learnt(role: str, name: str, outcome: Outcome) -> Surrogate | None:
            if all(math.isnan(outcome.read(trial)) for trial in results):
                return None
            if (role, name) not in self._surrogates:
                given = goal, outcome, self._history, self._random, self._is_thorough
                self._surrogates[role, name] = Surrogate(*given)
            self._surrogates[role, name].condition(results)
            return self._surrogates[role, name]

        # A missing outcome tells against its cell only once another run has had them all.
        has_whole = not all(map(goal.falls_short, results))

        def fails(trial: Trial) -> bool:
            return goal.falls_short(trial) if has_whole else trial.state == "failed"

        failed = self._grid.as_rows(trial.cell for trial in results if fails(trial))
        failed = self._random.permutation(failed)[:MAX_FANTASIES]
        objectives, reads = [], [functools.partial(_measured, *each) for each in goal.signs.items()]
        for read, (name, sign) in zip(reads, goal.signs.items(), strict=True):
            surrogate = learnt("objective", name, Outcome(read, name, sign, *self._stated.get(name, ())))
            assert surrogate is not None
            # Or else a region that fails would stay unknown, and so promising, for ever.
            objectives.append(surrogate.fantasize(failed) if len(failed) else surrogate)
        outliers = {trial.cell for surrogate in objectives for trial in surrogate.outliers}
        front, found, worst = goal.front(trial for trial in results if trial.cell not in outliers), [], []
        for read, surrogate in zip(reads, objectives, strict=True):
            found.append(surrogate.warped(np.array([*map(read, front)])))
            worst.append(surrogate.warped(np.nanmin([*map(read, results)], keepdims=True))[:, 0] - 0.1)
        limits = []
        for name, ends in goal.limits.items():
            read = functools.partial(_measured, name, 1)
            if surrogate := learnt("limit", name, Outcome(read, name)):
                limits.append((surrogate, np.where(np.isinf(ends), ends, surrogate.warped(np.array(ends)))))
        works = Outcome(lambda trial: float(not fails(trial)))
        success = learnt("success", "", works) if len(failed) else None
        costs = [trial.values.get(goal.cost or "", 0) for trial in results]
        least = min((cost for cost in costs if cost > 0), default=1) / 2
        cost = learnt("cost", "", Outcome(functools.partial(_log_rate, goal, least)))
        lowest = np.stack(worst, axis=1)
        medians = [np.median(surrogate.means(self._sample), axis=1) for surrogate in objectives]
        typical, points = np.maximum(np.stack(medians, axis=1), lowest), np.stack(found, axis=2)
        worked = self._grid.as_rows(trial.cell for trial in results if not fails(trial))
        return GoalPosterior(
            self._grid, goal, objectives, limits, success, worked, cost, points, typical, lowest, failed
        )


def _measured(name: str, sign: int, trial: Trial) -> float:
    return math.nan if trial.state == "failed" else sign * trial.values.get(name, math.nan)


def _log_rate(goal: Goal, least: float, trial: Trial) -> float:
    values: Mapping[str, float] = trial.values if trial.state == "done" else {}
    if goal.cost not in values:
        return math.nan
    work = goal.fidelity.work_of(trial.cell[goal.fidelity.axis]) if goal.fidelity else 1
    return math.log(max(values[goal.cost or ""], least) / work)
