"""`Planner`: chooses a cell for each trial of one study, with one `Search` while the space stays the same."""

import contextlib
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from jtc.errors import InputError
from jtc.grid import Grid
from jtc.grid.ranges import Range
from jtc.optuna import distributions, internals
from jtc.optuna.given_space import GivenSpace
from jtc.optuna.learned_space import Calls, LearnedSpace
from jtc.optuna.store import OptunaStore
from jtc.search import Search, design

_NEARBY_STEPS = np.array([0, 1, -1, 2, -2, 3, -3, 4, -4])


class Plan(NamedTuple):
    levels: Mapping[str, Any]
    space: GivenSpace | LearnedSpace  # As it was then: another thread may have learned more since.


class Planner:
    """With no `grid`, it learns the space from the study. `plans` has those of the running trials."""

    def __init__(self, study: Study, grid: Grid | None, seed: int) -> None:
        self.location = internals.location(study)
        self.plans: dict[int, Plan] = {}
        self._seed = seed
        self._space = LearnedSpace([]) if grid is None else GivenSpace(grid)
        self._store: OptunaStore | None = None
        self._search: Search | None = None
        self._history: dict[int, Calls] = {}  # Of the finished trials.
        self._learned_from = 0
        self._tried: set[tuple[str, Any]] = set()  # Choices, with their parameters' names.
        self._combinations: set[frozenset[tuple[str, Any]]] = set()  # The levels of the finished trials.
        self._introduced: set[str] = set()

    def plan(self, study: Study, trial: FrozenTrial) -> Plan:
        if trial.number not in self.plans:
            if isinstance(self._space, LearnedSpace):
                self._learn(self._space, trial.number)
            is_unknown = isinstance(self._space, LearnedSpace) and not self._space.names
            self.plans[trial.number] = Plan({} if is_unknown else self._choose(study, trial), self._space)
        return self.plans[trial.number]

    def value(self, study: Study, trial: FrozenTrial, name: str, distribution: BaseDistribution) -> Any:
        """The answer to a `suggest_*` call, where the space is learned."""
        (levels, space), entry = self.plan(study, trial), distributions.entry_of(distribution)
        assert isinstance(space, LearnedSpace) and entry is not None
        known = space.known.get(name)
        if name in levels and isinstance(entry, Range) and isinstance(known, Range):
            level = entry.from_shares(levels[name]) if name in space.moving else levels[name]
            if name in space.moving and entry.step:  # Different shares round to one value.
                others = {**levels, **Calls.of(trial).levels}
                nearby = entry.nearest(level + entry.step * _NEARBY_STEPS).tolist()
                fresh = (
                    x for x in nearby if frozenset((others | {name: x}).items()) not in self._combinations
                )
                level = next(fresh, level)
        elif name in levels and known == entry:
            level = levels[name]
        else:
            is_first = bool(levels) and known is None and name not in self._introduced
            self._introduced.add(name)
            level = distributions.unplanned(name, entry, self._seed, 0 if is_first else trial.number)
        return distributions.value_of(level, distribution, entry)

    def is_used_up(self, study: Study) -> bool:
        """Whether every cell that can still be asked for has a trial."""
        grid, trials = self._space.grid, self._store_of(study).trials()
        region = grid.region(self._possible(self._pinned(study)))
        if len(trials) * len(region.boxes) < region.size:  # The size counts a cell once for each box.
            return False
        return {trial.cell for trial in trials}.issuperset(grid.as_cells(region.cells()))

    def _learn(self, space: LearnedSpace, asking: int) -> None:
        storage, study_id = self.location
        running, is_stale = {}, False
        for frozen in storage.get_all_trials(study_id, deepcopy=False):
            if frozen.number in self._history or frozen.number == asking:
                continue
            calls = Calls.of(frozen)
            self._tried.update(
                pair for pair in calls.levels.items() if isinstance(calls.entries[pair[0]], tuple)
            )
            if frozen.state.is_finished():
                self._history[frozen.number] = calls
                self._combinations.add(frozenset(calls.levels.items()))
                is_stale = is_stale or not space.fits(calls)
            else:
                running[frozen.number] = calls
                is_stale = is_stale or not calls.entries.keys() <= space.known.keys()
        # A rule that no trial has contradicted may still have become too cautious.
        if is_stale or len(self._history) > 2 * self._learned_from:
            self._learned_from = len(self._history)
            self._space = LearnedSpace([calls for _, calls in sorted((self._history | running).items())])
            if not self._space.is_like(space):
                self._store = self._search = None

    def _choose(self, study: Study, trial: FrozenTrial) -> dict[str, Any]:
        store = self._store_of(study)
        store.asking = trial.number
        try:
            results, outcomes = len(store.results()), store.outcomes
            if self._search is None or self._search.goal.limits.keys() != outcomes.limits.keys():
                store.resumed = trial.number  # So workers with one seed draw different numbers.
                self._search = Search(
                    store.grid,
                    objectives=outcomes.objectives,
                    limits=outcomes.limits,
                    seed=self._seed,
                    store=store,
                )
            promised = self._pinned(study)
            promised |= trial.system_attrs.get(internals.FIXED, {})
            fixed = self._possible(self._space.levels(trial, promised))
            if results >= design.size(store.grid) and trial.number % 2 == 0:
                fixed = self._with_untried_choice(fixed)
            if started := self._search.reserve(fixed=fixed):
                return dict(started[0].params)
            if isinstance(self._space, GivenSpace):
                warnings.warn("CompletionSampler has no untried cell left, and repeats one.", stacklevel=2)
            random = np.random.default_rng([self._seed, trial.number])
            [cell] = store.grid.as_cells(store.grid.region(fixed).sample(1, random))
            store.plan(trial.number, cell)
            return store.grid.params_of(cell)
        finally:
            store.asking = None

    def _store_of(self, study: Study) -> OptunaStore:
        self._store = self._store or OptunaStore(self._space, study)
        return self._store

    def _pinned(self, study: Study) -> dict[str, Any]:
        """Pinning a conditional parameter must not force the choice that asks for it."""
        always = {axis.name for axis in self._space.grid.modes if not axis.is_conditional}
        return {name: value for name, value in internals.pinned(study).items() if name in always}

    def _possible(self, levels: Mapping[str, Any]) -> dict[str, Any]:
        """As many of these as some cell has together."""
        kept: dict[str, Any] = {}
        for name, level in levels.items():
            with contextlib.suppress(InputError):
                if self._space.grid.region({**kept, name: level}).size:
                    kept[name] = level
        return kept

    def _with_untried_choice(self, fixed: dict[str, Any]) -> dict[str, Any]:
        """The model cannot know what parameters lie behind a choice that was never made."""
        switches = self._space.switches if isinstance(self._space, LearnedSpace) else {}
        for name, choices in switches.items():
            for choice in (choice for choice in choices if (name, choice) not in self._tried):
                if name not in fixed and name in (wider := self._possible({**fixed, name: choice})):
                    self._tried.add((name, choice))
                    return wider
        return fixed
