"""`OptunaStore`: an Optuna study, seen as the trials on a grid."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from optuna import Study
from optuna.trial import FrozenTrial

from jtc.grid.grid import Cell
from jtc.grid.levels import decode, encode
from jtc.optuna import internals
from jtc.optuna.given_space import GivenSpace
from jtc.optuna.learned_space import LearnedSpace
from jtc.optuna.outcomes import Outcomes
from jtc.trials.store import Store
from jtc.trials.trial import Trial

PLANNED = "jtc:planned"  # The system attribute that has the levels which were chosen for a trial.
_GROWTH = 1.25  # Guesses are made again when the completed trials have grown so, which keeps the cost linear.
_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.4)  # Seconds, while another worker gives way.


class OptunaStore(Store):
    """Optuna starts and ends the trials, so this store only reads them and gives them cells.

    Waiting trials count as running, and those outside the space are left out.

    Attributes:
      asking: the number of the trial that Optuna has started, and that gets the next cell to be reserved.
    """

    def __init__(self, space: GivenSpace | LearnedSpace, study: Study) -> None:
        super().__init__(space.grid)
        self._space, self.outcomes = space, Outcomes(study.directions)
        self.asking: int | None = None
        self._storage, self._study_id = internals.location(study)
        # A finished trial cannot change, so it is placed once.
        self._finished: dict[int, tuple[FrozenTrial, Cell | None, Cell | None]] = {}
        self._results: list[Trial] = []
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
                self._listed += [self._on_cell(Trial(), cell, frozen.number) for cell in cells]
        completed, limits = self._guessed_from
        if self.outcomes.completed > _GROWTH * completed or self.outcomes.limits != limits:
            self._guessed_from = self.outcomes.completed, self.outcomes.limits
            self._results, fresh = [], list(self._finished)
        self._results += [trial for number in fresh for trial in self._as_ended(*self._finished[number])]
        return self._results + self._listed

    def reserve(self, cells: Iterable[Cell], repeats: int = 1) -> list[Trial]:
        seen, taken = {trial.number for trial in self._listed}, {trial.cell for trial in self.trials()}
        for cell in cells:
            if self.asking is not None and cell not in taken and self._claim(self.asking, cell, seen):
                number, self.asking = self.asking, None
                return [self._on_cell(Trial(), cell, number)]
        return []

    def plan(self, number: int, cell: Cell | None) -> None:
        """Gives a trial this cell, free or not, or takes its cell away."""
        levels = {} if cell is None else self.grid.params_of(cell)
        stored = {name: encode(level) for name, level in levels.items()}
        trial_id = self._storage.get_trial_id_from_study_id_trial_number(self._study_id, number)
        self._storage.set_trial_system_attr(trial_id, PLANNED, stored)

    def _write(self, trials: Sequence[Trial]) -> None:
        raise NotImplementedError("Only Optuna ends its trials.")

    def _claim(self, number: int, cell: Cell, seen: set[int]) -> bool:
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
            if any(trial.cell == cell for trial in self._results):
                break
            if not rivals:
                return True
            if any(rival.number < number for rival in rivals):
                break
            time.sleep(pause)
        self.plan(number, None)
        return False

    def _cells(self, frozen: FrozenTrial) -> tuple[Cell | None, Cell | None]:
        """The cell that was planned, and the one that ran."""
        plan = {name: decode(level) for name, level in frozen.system_attrs.get(PLANNED, {}).items()}
        levels = self._space.levels(frozen, frozen.system_attrs.get(internals.FIXED, {}))
        # Where they are equal the plan counts, since Optuna stores the choices 1, 1.0 and True as one.
        changed = {name: level for name, level in levels.items() if not _agrees(plan, name, level)}
        fill = bool(plan) or (frozen.state.is_finished() and bool(levels))
        return self._space.cell(plan), self._space.cell({**plan, **changed}, fill)

    def _as_ended(self, frozen: FrozenTrial, planned: Cell | None, actual: Cell | None) -> list[Trial]:
        trials = [self._on_cell(self.outcomes.read(frozen), actual, frozen.number)] if actual else []
        if planned and planned != actual:  # The same plan would end the same way, so it is not made again.
            trials.insert(0, self._on_cell(Trial(state="skipped"), planned, frozen.number))
        return trials

    def _on_cell(self, trial: Trial, cell: Cell, number: int) -> Trial:
        return trial.replace(cell=cell, number=number, params=self.grid.params_of(cell))


def _agrees(plan: Mapping[str, Any], name: str, level: Any) -> bool:
    return name in plan and (plan[name] == level) is True
