"""`StudyStore`: an Optuna study, seen as the trials on a grid."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from optuna import Study
from optuna.trial import FrozenTrial, TrialState

from jtc.errors import InputError
from jtc.optuna import internals
from jtc.search.stores import Store
from jtc.search.trial import Trial
from jtc.space.grid import Cell, Grid

# System attributes: the levels that were chosen for a trial, and its note and details.
_PLANNED, _REMARKS = "jtc:planned", "jtc:remarks"


class StudyStore(Store):
    """Failed and pruned trials have failed, waiting ones are running, and those off the grid are left out.

    Attributes:
      asking: the number of a trial that Optuna has started, and that gets the next cell to be reserved.
    """

    def __init__(self, grid: Grid, study: Study) -> None:
        self.grid = grid
        self.asking: int | None = None
        self._storage, self._study_id = self.location = internals.location(study)
        self._ended: dict[int, list[Trial]] = {}  # They cannot change, so each is read once.

    def trials(self) -> list[Trial]:
        running = []
        # Not `study.get_trials`, which some pruners filter.
        for frozen in self._storage.get_all_trials(self._study_id, deepcopy=False):
            if not frozen.state.is_finished():
                running += self._read(frozen)
            elif frozen.number not in self._ended:
                self._ended[frozen.number] = self._read(frozen)
        return [trial for trials in self._ended.values() for trial in trials] + running

    def reserve(self, cells: Iterable[Cell]) -> list[Trial]:
        taken = {trial.cell for trial in self.trials()}
        return [Trial(cell, number=self.plan(cell)) for cell in dict.fromkeys(cells) if cell not in taken]

    def finish(self, trial: Trial) -> None:
        running = {started.cell: started.number for started in self.trials() if started.state == "running"}
        number = running.get(trial.cell)
        trial_id = self._id(self.plan(trial.cell) if number is None else number)
        self._storage.set_trial_system_attr(trial_id, _REMARKS, [trial.note, trial.details])
        if trial.state == "done":
            self._storage.set_trial_state_values(trial_id, TrialState.COMPLETE, [trial.value])
        else:
            self._storage.set_trial_state_values(trial_id, TrialState.FAIL)

    def plan(self, cell: Cell) -> int:
        """Gives a cell, free or not, to the trial that is `asking`, or to a new one. Returns its number."""
        number, self.asking = self.asking, None
        if number is None:
            number = self._storage.get_trial_number_from_id(self._storage.create_new_trial(self._study_id))
        levels = {
            name: level.item() if isinstance(level, np.generic) else level
            for name, level in self.grid.params(cell).items()
        }
        self._storage.set_trial_system_attr(self._id(number), _PLANNED, levels)
        return number

    def planned(self, number: int) -> dict[str, Any] | None:
        """The levels that were chosen for a trial, if any were."""
        return self._storage.get_trial_system_attrs(self._id(number)).get(_PLANNED)

    def _id(self, number: int) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._study_id, number)

    def _read(self, frozen: FrozenTrial) -> list[Trial]:
        """The trial that ran. If it left the cell that was planned, that cell is listed too."""
        plan = frozen.system_attrs.get(_PLANNED, {})
        # Where they are equal the plan counts, since Optuna stores the choices 1, 1.0 and True as one.
        changed = {
            name: level for name, level in given(frozen).items() if name not in plan or plan[name] != level
        }
        planned, actual = self._cell(plan), self._cell({**plan, **changed})
        has_ended, trials = frozen.state.is_finished(), []
        if planned and planned != actual:  # The same plan would end the same way, so it is not made again.
            trials.append(Trial(planned, "skipped" if has_ended else "running"))
        if actual:
            value = frozen.value if frozen.state == TrialState.COMPLETE else None
            remarks = frozen.system_attrs.get(_REMARKS, ())
            ended = Trial.ended(actual, math.nan if value is None else value, *remarks)
            trials.append(ended if has_ended else Trial(actual))
        return [dataclasses.replace(trial, number=frozen.number) for trial in trials]

    def _cell(self, params: Mapping[str, Any]) -> Cell | None:
        try:
            return self.grid.index({name: level for name, level in params.items() if name in self.grid.axes})
        except InputError:
            return None


def given(frozen: FrozenTrial) -> dict[str, Any]:
    """The levels that a trial was enqueued with, or has been given since."""
    return {**frozen.system_attrs.get(internals.FIXED, {}), **frozen.params}
