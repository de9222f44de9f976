"""`CompletionSampler`: `jtc.Search` as an Optuna sampler. Needs the `optuna` extra."""

import contextlib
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
from jtc.optuna import internals
from jtc.optuna.store import StudyStore, given
from jtc.search import Search
from jtc.space.grid import Grid
from jtc.space.region import Region

__all__ = ["CompletionSampler"]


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
        self._current: tuple[StudyStore, Search] | None = None

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        _check_one_objective(study)
        return {}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        _check_one_objective(study)
        if param_name not in self._grid.axes:
            return self._fallback.sample_independent(study, trial, param_name, param_distribution)
        with self._lock:
            store, search = self._search_of(study)
            if store.planned(trial.number) is None:
                self._plan(store, search, trial)
            planned = store.planned(trial.number) or {}
        if param_name not in planned:
            raise InputError(
                f"The objective asks for {param_name!r}, which the cell {planned} does not have."
            )
        level = planned[param_name]
        if not internals.allows(param_distribution, level):
            warnings.warn(f"The grid's {param_name}={level!r} is outside {param_distribution}.", stacklevel=2)
        return level

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        _check_one_objective(study)
        self._fallback.before_trial(study, trial)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        self._fallback.after_trial(study, trial, state, values)
        with self._lock:
            taken = {trial.cell for trial in self._search_of(study)[0].trials()}
            if len(taken) >= Region.of(self._grid).size and not study.get_trials(False, [TrialState.WAITING]):
                with contextlib.suppress(RuntimeError):  # Under ask and tell there is no loop to stop.
                    study.stop()

    def reseed_rng(self) -> None:
        self._fallback.reseed_rng()  # The search needs none: its reservations keep threads apart.

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None, "_current": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.RLock(), _current=None)

    def __repr__(self) -> str:
        return f"CompletionSampler({self._grid}, seed={self._seed})"

    def _search_of(self, study: Study) -> tuple[StudyStore, Search]:
        """The search is kept while the study stays the same, so that its chains go on."""
        if self._current is None or self._current[0].location != internals.location(study):
            store, maximize = StudyStore(self._grid, study), study.direction == StudyDirection.MAXIMIZE
            self._current = store, Search(self._grid, maximize=maximize, seed=self._seed, store=store)
            self._repeats = np.random.default_rng(self._seed)
        return self._current

    def _plan(self, store: StudyStore, search: Search, trial: FrozenTrial) -> None:
        fixed = {name: level for name, level in given(trial).items() if self._is_level(name, level)}
        store.asking = trial.number
        if not search.reserve(fixed=fixed):
            warnings.warn("CompletionSampler has no untried cell left, and repeats one.", stacklevel=2)
            store.plan(tuple(Region.of(self._grid, fixed).sample(1, self._repeats)[0].tolist()))

    def _is_level(self, name: str, level: Any) -> bool:
        try:
            self._grid.level_index(name, level)
        except InputError:
            return False
        return True


def _check_one_objective(study: Study) -> None:
    if len(study.directions) > 1:
        raise InputError("CompletionSampler takes one objective, and cannot do multi-objective optimization.")
