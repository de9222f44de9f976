"""`CompletionSampler`: `jtc.Search` as an Optuna sampler. Needs the `optuna` extra."""

import contextlib
import math
import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from jtc.errors import InputError, check_seed
from jtc.search import Search
from jtc.search.evaluation import Cell, Result
from jtc.space.grid import Grid
from jtc.space.region import Region

__all__ = ["CompletionSampler"]

_PLANNED = "jtc:planned"  # The system attribute that holds the levels chosen for a trial.


class CompletionSampler(BaseSampler):
    """Takes the place of `GridSampler`, and tries the most promising cells first.

    The study is the only record: a resumed one goes on from its trials. Failed and pruned trials count as
    failures. No cell is repeated within one process, and `optimize` stops once the grid is used up.

    Args:
      search_space: each parameter's levels, or a `Grid`.
      fallback: samples the parameters that are not in the grid. At random, unless given.
    """

    def __init__(
        self,
        search_space: Mapping[str, Iterable[Any]] | Grid,
        seed: int | None = None,
        *,
        fallback: BaseSampler | None = None,
    ) -> None:
        self._grid = search_space if isinstance(search_space, Grid) else Grid(search_space)
        self._seed = 0 if seed is None else seed
        check_seed(self._seed)
        self._fallback = fallback or RandomSampler(seed)
        self._lock = threading.RLock()
        self._view: _StudyView | None = None

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        self._raise_error_if_multi_objective(study)
        return {}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        self._raise_error_if_multi_objective(study)
        if param_name not in self._grid.axes:
            return self._fallback.sample_independent(study, trial, param_name, param_distribution)
        with self._lock:
            planned = study._storage.get_trial_system_attrs(trial._trial_id).get(_PLANNED)
            if planned is None:
                planned = self._grid.params(self._current(study).choose(trial))
                planned = {
                    name: np.asarray(level).item() if isinstance(level, np.generic) else level
                    for name, level in planned.items()
                }
                study._storage.set_trial_system_attr(trial._trial_id, _PLANNED, planned)
        if param_name not in planned:
            raise InputError(
                f"The objective asks for {param_name!r}, which the cell {planned} does not have."
            )
        level = planned[param_name]
        if not param_distribution._contains(param_distribution.to_internal_repr(level)):
            warnings.warn(f"The grid's {param_name}={level!r} is outside {param_distribution}.", stacklevel=2)
        return level

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        self._raise_error_if_multi_objective(study)
        self._fallback.before_trial(study, trial)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        self._fallback.after_trial(study, trial, state, values)
        with self._lock:
            if self._current(study).is_used_up() and not study.get_trials(False, [TrialState.WAITING]):
                with contextlib.suppress(RuntimeError):  # Under ask and tell there is no loop to stop.
                    study.stop()

    def reseed_rng(self) -> None:
        self._fallback.reseed_rng()  # The search needs none: its reservations keep threads apart.

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None, "_view": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.RLock())

    def _current(self, study: Study) -> "_StudyView":
        if self._view is None or self._view.identity != (study._storage, study._study_id):
            self._view = _StudyView(study, self._grid, self._seed)
        # Not `study.get_trials`, which some pruners filter.
        self._view.update(study._storage.get_all_trials(study._study_id, deepcopy=False))
        return self._view


class _StudyView:
    """A search that is told what a study's trials found."""

    def __init__(self, study: Study, grid: Grid, seed: int) -> None:
        self.identity = study._storage, study._study_id
        self._grid, self._told, self._random = grid, set[int](), np.random.default_rng(seed)
        self._search = Search(grid, maximize=study.direction == StudyDirection.MAXIMIZE, seed=seed)

    def update(self, trials: Sequence[FrozenTrial]) -> None:
        running = []
        for trial in trials:
            if trial.number in self._told:
                continue
            planned, actual = self._cells(trial)
            if not trial.state.is_finished():
                running += [cell for cell in (planned, actual) if cell]
                continue
            self._told.add(trial.number)
            if actual:
                succeeded = trial.state == TrialState.COMPLETE and trial.value is not None
                self._search._tell(Result(actual, float(trial.value or 0) if succeeded else math.nan))
            if planned:  # Even if the objective replaced a level: the same plan would end the same way.
                self._search._ledger.finished.add(planned)
        self._search._pending = dict.fromkeys(running)

    def choose(self, trial: FrozenTrial) -> Cell:
        fixed = {**trial.system_attrs.get("fixed_params", {}), **trial.params}
        fixed = {name: level for name, level in fixed.items() if self._is_level(name, level)}
        cells = self._search._ask(1, fixed)
        if cells:
            return cells[0]
        warnings.warn("CompletionSampler has no untried cell left, and repeats one.", stacklevel=2)
        return tuple(Region.of(self._grid, fixed).sample(1, self._random)[0].tolist())

    def is_used_up(self) -> bool:
        return len({*self._search._ledger.finished, *self._search._pending}) >= Region.of(self._grid).size

    def _cells(self, trial: FrozenTrial) -> list[Cell | None]:
        """The cell that was planned for a trial and the one that it ran, where they are on the grid."""
        planned = trial.system_attrs.get(_PLANNED, {})
        given = {**trial.system_attrs.get("fixed_params", {}), **trial.params}
        # Where they are equal the plan counts, since Optuna stores the choices 1, 1.0 and True as one.
        changed = {
            name: level for name, level in given.items() if name not in planned or planned[name] != level
        }
        return [self._cell(planned), self._cell({**planned, **changed})]

    def _cell(self, params: Mapping[str, Any]) -> Cell | None:
        try:
            return self._grid.index(
                {name: level for name, level in params.items() if name in self._grid.axes}
            )
        except InputError:
            return None

    def _is_level(self, name: str, level: Any) -> bool:
        try:
            self._grid.level_index(name, level)
        except InputError:
            return False
        return True
