"""`StudyStore`: an Optuna study, seen as the trials on a grid."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from optuna import Study
from optuna.trial import FrozenTrial, TrialState

from jtc.grid.grid import Cell, Grid
from jtc.grid.levels import decode, encode
from jtc.optuna import internals
from jtc.optuna.given_space import GivenSpace
from jtc.optuna.learned_space import LearnedSpace
from jtc.optuna.outcomes import Outcomes
from jtc.trials.store import Store
from jtc.trials.trial import Trial

# System attributes: the levels that were chosen for a trial, and its note and details.
PLANNED, _REMARKS = "jtc:planned", "jtc:remarks"
_GROWTH = 1.25  # Guesses are made again when the completed trials have grown so, which keeps the cost linear.
_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.4)  # Seconds, while another worker gives way.


class StudyStore(Store):
    """Waiting trials count as running, and those outside the space are left out.

    Attributes:
      asking: the number of a trial that Optuna has started, and that gets the next cell to be reserved.
    """

    def __init__(self, space: Grid | GivenSpace | LearnedSpace, study: Study) -> None:
        self._space = GivenSpace(space) if isinstance(space, Grid) else space
        self.grid, self.outcomes = self._space.grid, Outcomes(study.directions)
        self.asking: int | None = None
        self._storage, self._study_id = internals.location(study)
        # A finished trial cannot change, so it is placed once.
        self._finished: dict[int, tuple[FrozenTrial, Cell | None, Cell | None]] = {}
        self._ended: list[Trial] = []
        self._guessed_from = 0, self.outcomes.limits
        self._listed: list[Trial] = []  # The running trials, as last listed.

    def trials(self) -> list[Trial]:
        # Not `study.get_trials`, which some pruners filter.
        every = self._storage.get_all_trials(self._study_id, deepcopy=False)
        fresh, self._listed = [], []
        for frozen in (frozen for frozen in every if frozen.number not in self._finished):
            if frozen.state.is_finished():
                self.outcomes.add(frozen)
                self._finished[frozen.number] = frozen, *self._cells(frozen)
                fresh.append(frozen.number)
            elif frozen.number != self.asking:
                cells = filter(None, dict.fromkeys(self._cells(frozen)))
                self._listed += [Trial(cell, number=frozen.number) for cell in cells]
        completed, limits = self._guessed_from
        if self.outcomes.completed > _GROWTH * completed or self.outcomes.limits != limits:
            self._guessed_from = self.outcomes.completed, self.outcomes.limits
            self._ended, fresh = [], list(self._finished)
        self._ended += [trial for number in fresh for trial in self._as_ended(*self._finished[number])]
        return self._ended + self._listed

    def reserve(self, cells: Iterable[Cell]) -> list[Trial]:
        seen = {trial.number for trial in self._listed}
        taken, started = {trial.cell for trial in self.trials()}, []
        for cell in (cell for cell in dict.fromkeys(cells) if cell not in taken):
            if self.asking is None:
                started.append(Trial(cell, number=self._new_trial(cell)))
            elif self._claim(self.asking, cell, seen):
                started.append(Trial(cell, number=self.asking))
                self.asking = None
        return started

    def finish(self, trial: Trial, asked: Cell | None = None) -> None:
        running = {started.cell: started.number for started in self.trials() if started.state == "running"}
        number = running.get(asked or trial.cell)
        if asked and number is not None:
            self.plan(number, trial.cell)
        trial_id = self._id(self._new_trial(trial.cell) if number is None else number)
        self._storage.set_trial_system_attr(trial_id, _REMARKS, [trial.note, trial.details])
        if trial.state == "done" and trial.values.keys() >= self.outcomes.objectives.keys():  # Optuna's rule.
            values = [trial.values[name] for name in self.outcomes.objectives]
            self._storage.set_trial_state_values(trial_id, TrialState.COMPLETE, values)
        else:
            self._storage.set_trial_state_values(trial_id, TrialState.FAIL)

    def plan(self, number: int, cell: Cell | None) -> None:
        """Gives a trial this cell, free or not, or takes its cell away."""
        levels = {} if cell is None else self.grid.params_of(cell)
        stored = {name: encode(level) for name, level in levels.items()}
        self._storage.set_trial_system_attr(self._id(number), PLANNED, stored)

    def _claim(self, number: int, cell: Cell, seen: set[int | None]) -> bool:
        """A storage has no lock, so a worker writes first and looks after: of two, at least one sees both.

        The later trial gives way. The earlier waits for that, and gives way itself if it was not seen. On
        ranges, a cell very near is a rival too, unless it was `seen` when this one was chosen.
        """
        self.plan(number, cell)
        for pause in _PAUSES:
            self.trials()
            others = [trial for trial in self._listed if trial.number not in seen or trial.cell == cell]
            nearest = self.grid.nearest(self.grid.as_rows([cell, *(trial.cell for trial in others)]))
            rivals = [trial for trial, row in zip(others, nearest[1:], strict=True) if all(row == nearest[0])]
            if any(trial.cell == cell for trial in self._ended):
                break
            if not rivals:
                return True
            if any((rival.number or 0) < number for rival in rivals):
                break
            time.sleep(pause)
        self.plan(number, None)
        return False

    def _new_trial(self, cell: Cell) -> int:
        number = self._storage.get_trial_number_from_id(self._storage.create_new_trial(self._study_id))
        self.plan(number, cell)
        return number

    def _id(self, number: int) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._study_id, number)

    def _cells(self, frozen: FrozenTrial) -> tuple[Cell | None, Cell | None]:
        """The cell that was planned, and the one that ran."""
        plan = {name: decode(level) for name, level in frozen.system_attrs.get(PLANNED, {}).items()}
        levels = self._space.levels(frozen, frozen.system_attrs.get(internals.FIXED, {}))
        # Where they are equal the plan counts, since Optuna stores the choices 1, 1.0 and True as one.
        changed = {name: level for name, level in levels.items() if not _agrees(plan, name, level)}
        fill = bool(plan) or (frozen.state.is_finished() and bool(levels))
        return self._space.cell(plan), self._space.cell({**plan, **changed}, fill)

    def _as_ended(self, frozen: FrozenTrial, planned: Cell | None, actual: Cell | None) -> list[Trial]:
        trials = []
        if planned and planned != actual:  # The same plan would end the same way, so it is not made again.
            trials.append(Trial(planned, "skipped", number=frozen.number))
        if actual:
            state, values, cause = self.outcomes.read(frozen)
            note, details = frozen.system_attrs.get(_REMARKS, (None, None))
            trials.append(Trial(actual, state, values, note or cause, details, frozen.number))
        return trials


def _agrees(plan: Mapping[str, Any], name: str, level: Any) -> bool:
    return name in plan and (plan[name] == level) is True
