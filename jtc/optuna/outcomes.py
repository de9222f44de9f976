"""`Outcomes`: what a study's finished trials measured, as a search's objectives and limits."""

import math
from collections.abc import Sequence

from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from jtc.errors import InputError
from jtc.optuna import internals
from jtc.trials.goal import MAX_LIMITS, MAX_OBJECTIVES
from jtc.trials.trial import OBJECTIVE, State, Trial

_WORST_CONSTRAINT = "constraints"


class Outcomes:
    """Some values are guesses from the other trials: infinite ones, and missing constraints."""

    def __init__(self, directions: Sequence[StudyDirection]) -> None:
        if len(directions) > MAX_OBJECTIVES:
            raise InputError(f"CompletionSampler takes {MAX_OBJECTIVES} objectives at most.")
        names = [f"{OBJECTIVE} {n}" for n in range(len(directions))] if len(directions) > 1 else [OBJECTIVE]
        self.objectives = {name: way.name.lower() for name, way in zip(names, directions, strict=True)}
        self.completed = 0
        self._signs = {name: 1 if way == "maximize" else -1 for name, way in self.objectives.items()}
        self._ends: dict[str, tuple[float, float]] = {}  # The least and the greatest finite value.
        self._first_with: dict[str, int] = {}  # The number of the first trial that set each constraint.

    @property
    def limits(self) -> dict[str, tuple[None, float]]:
        names = self._first_with if len(self._first_with) <= MAX_LIMITS else [_WORST_CONSTRAINT]
        return dict.fromkeys(names, (None, 0.0))

    def add(self, frozen: FrozenTrial) -> None:
        """Takes note of a finished trial."""
        if frozen.state == TrialState.FAIL:
            return
        measured = _constraints(frozen)
        for name in measured:
            self._first_with[name] = min(self._first_with.get(name, frozen.number), frozen.number)
        if frozen.state == TrialState.COMPLETE:
            self.completed += 1
            measured |= zip(self.objectives, frozen.values, strict=True)
        for name, value in measured.items():
            if math.isfinite(value):
                low, high = self._ends.get(name, (value, value))
                self._ends[name] = min(low, value), max(high, value)

    def read(self, frozen: FrozenTrial) -> Trial:
        """A finished trial, but for its cell. A pruned one has its last report as its value."""
        reported = frozen.intermediate_values
        if frozen.state == TrialState.COMPLETE:
            values = dict(zip(self.objectives, frozen.values, strict=True))
        elif frozen.state == TrialState.PRUNED and reported and len(self.objectives) == 1:
            values = {OBJECTIVE: reported[max(reported)]}
        else:
            values = {OBJECTIVE: math.nan}
        for name, value in values.items():
            if name in self._ends and value * self._signs[name] == math.inf:  # As good as any, at least.
                values[name] = self._ends[name][value > 0]
            elif not math.isfinite(value):
                return Trial.ended((), value)
        curve = {step: value for step, value in reported.items() if math.isfinite(value)}
        state: State = "pruned" if frozen.state == TrialState.PRUNED else "done"
        return Trial((), state, values | self._limited(frozen), curve=curve)

    def _limited(self, frozen: FrozenTrial) -> dict[str, float]:
        """Optuna counts a missing constraint as met. Before any trial had set it, it is just unknown."""
        measured, values = _constraints(frozen), {}
        for name, first in self._first_with.items():
            low, high = self._ends.get(name, (0, 0))
            size = max(abs(low), abs(high)) or 1.0
            if name in measured:
                values[name] = min(max(measured[name], -size), size)
            elif frozen.state == TrialState.COMPLETE and frozen.number > first:
                values[name] = low / 2 if low < 0 else -size
        if len(self._first_with) > MAX_LIMITS and values:
            return {_WORST_CONSTRAINT: max(values.values())}
        return values


def _constraints(frozen: FrozenTrial) -> dict[str, float]:
    return {f"constraint {key}": float(value) for key, value in internals.constraints(frozen).items()}
