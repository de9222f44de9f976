"""`CompletionSampler`: `jtc.Search` as an Optuna sampler. Needs the `optuna` extra."""

import contextlib
import difflib
import secrets
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from jtc.errors import InputError, check_seed
from jtc.grid.grid import Axes, Grid
from jtc.optuna import distributions, internals
from jtc.optuna.learned_space import LearnedSpace
from jtc.optuna.planner import Planner
from jtc.optuna.pruner import CompletionPruner
from jtc.search.ask_tell import as_grid

__all__ = ["CompletionPruner", "CompletionSampler"]

_PATIENCE = 20  # Trials. An axis that none of so many asked for is likely a mistake.


class CompletionSampler(BaseSampler):
    """Chooses each trial's parameters with jtc's search. The study is the only record.

    Args:
      search_space: leave it out to follow the `suggest_*` calls. If it is given, as for `jtc.Search`, no
        cell is repeated, and `optimize` stops once all are used.
      seed: of the search. By default 0 with a `search_space`, and else a random one.
      fallback: samples the parameters that the search does not: those outside `search_space`, by default at
        random, or without one those beyond the first 32, by default with TPE.
      constraints_func: from a finished trial to numbers that must be at most 0, as for Optuna's samplers.

    Examples:
      >>> import optuna
      >>> from jtc.optuna import CompletionSampler
      >>> study = optuna.create_study(sampler=CompletionSampler({"x": [-2, 1, 3]}))
      >>> study.optimize(lambda trial: trial.suggest_int("x", -2, 3) ** 2, n_trials=3)
      >>> study.best_params
      {'x': 1}
    """

    def __init__(
        self,
        search_space: Axes | Sequence[Axes] | Grid | None = None,
        seed: int | None = None,
        *,
        fallback: BaseSampler | None = None,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
    ) -> None:
        self._constraints_func = constraints_func
        self._grid = None if search_space is None else as_grid(search_space)
        self._seed = (0 if self._grid else secrets.randbits(31)) if seed is None else seed
        check_seed(self._seed)
        self._fallback = fallback or (
            RandomSampler(seed) if self._grid else TPESampler(seed=self._seed, multivariate=False)
        )
        self._lock = threading.RLock()
        self._planner: Planner | None = None
        self._unasked = {axis.name for axis in self._grid.modes} if self._grid else set()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        """Only the fallback's. The search plans a whole cell at the first call of `sample_independent`."""
        if self._grid is None and not self._left_out(study, trial):
            return {}
        space = self._fallback.infer_relative_search_space(study, trial)
        return {name: space[name] for name in space if self._falls_back(study, trial, name, space[name])}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        others = {
            name: asked for name, asked in search_space.items() if self._falls_back(study, trial, name, asked)
        }
        params = self._fallback.sample_relative(study, trial, others) if others else {}
        for name, distribution in search_space.items():
            if name not in others:
                params[name] = self.sample_independent(study, trial, name, distribution)
        return params

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        if self._falls_back(study, trial, param_name, param_distribution):
            return self._fallback.sample_independent(study, trial, param_name, param_distribution)
        with self._lock:
            planner = self._planner_of(study)
            if self._grid is None:
                return planner.value(study, trial, param_name, param_distribution)
            levels = planner.plan(study, trial).levels
        if param_name not in levels:
            raise InputError(f"The objective asks for {param_name!r}, which the cell {levels} does not have.")
        level = levels[param_name]
        if not internals.allows(param_distribution, level):
            warnings.warn(f"The grid's {param_name}={level!r} is outside {param_distribution}.", stacklevel=2)
        return level

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        self._fallback.before_trial(study, trial)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if self._constraints_func and state in (TrialState.COMPLETE, TrialState.PRUNED):
            internals.set_constraints(study, trial, self._constraints_func(trial))
        self._fallback.after_trial(study, trial, state, values)
        with self._lock:
            planner = self._planner_of(study)
            planner.plans.pop(trial.number, None)
            if self._grid is None:
                return
            is_used_up = planner.is_used_up(study)
            self._unasked -= trial.params.keys()
            if self._unasked and state == TrialState.COMPLETE:
                self._point_out_unasked(study, trial, is_used_up)
            if is_used_up and not study.get_trials(False, [TrialState.WAITING]):
                with contextlib.suppress(RuntimeError):  # Under ask and tell there is no loop to stop.
                    study.stop()

    def reseed_rng(self) -> None:
        self._fallback.reseed_rng()  # The search needs none: its reservations keep threads apart.

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None, "_planner": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(
            {"_unasked": set(), "_constraints_func": None, **state}, _lock=threading.RLock(), _planner=None
        )

    def __repr__(self) -> str:
        return f"CompletionSampler({f'{self._grid}, ' if self._grid else ''}seed={self._seed})"

    def _planner_of(self, study: Study) -> Planner:
        if self._planner is None or self._planner.location != internals.location(study):
            self._planner = Planner(study, self._grid, self._seed)
        return self._planner

    def _falls_back(self, study: Study, trial: FrozenTrial, name: str, asked: BaseDistribution) -> bool:
        if self._grid:
            return name not in self._grid.axes
        return distributions.entry_of(asked) is None or name in self._left_out(study, trial)

    def _left_out(self, study: Study, trial: FrozenTrial) -> set[str]:
        with self._lock:
            space = self._planner_of(study).plan(study, trial).space
        return space.left_out if isinstance(space, LearnedSpace) else set()

    def _point_out_unasked(self, study: Study, trial: FrozenTrial, is_used_up: bool) -> None:
        """At once if the objective asked for a name much like it, or for nothing of the grid."""
        assert self._grid is not None
        off_grid = [name for name in trial.params if name not in self._grid.axes]
        is_due = is_used_up or trial.number >= _PATIENCE or 0 < len(off_grid) == len(trial.params)
        for name in sorted(self._unasked):
            similar = difflib.get_close_matches(name, off_grid, 1, cutoff=0.85)
            if not (similar or is_due):
                continue
            self._unasked.remove(name)
            axis = self._grid.modes[self._grid.names.index(name)]
            is_idle = len(axis.levels) == 1 or axis.is_conditional
            if (similar or not is_idle) and not any(name in past.params for past in study.get_trials(False)):
                hint = f" It asks for {similar[0]!r}, which is sampled outside the grid." if similar else ""
                warnings.warn(f"The objective has not asked for the grid's {name!r}.{hint}", stacklevel=2)
