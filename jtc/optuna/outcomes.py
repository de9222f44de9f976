"""`Outcomes`: what a study's finished trials measured, as a search's objectives and limits."""

import collections
import math
from collections.abc import Sequence

import numpy as np
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from jtc.errors import InputError
from jtc.optuna import internals
from jtc.trials.goal import MAX_LIMITS, MAX_OBJECTIVES
from jtc.trials.trial import OBJECTIVE, State

_WORST_CONSTRAINT = "constraints"


class Outcomes:
    """Some values are guesses from the other trials: a pruned trial's, infinite ones, missing constraints."""

    def __init__(self, directions: Sequence[StudyDirection]) -> None:
        if len(directions) > MAX_OBJECTIVES:
            raise InputError(f"CompletionSampler takes {MAX_OBJECTIVES} objectives at most.")
        names = [f"{OBJECTIVE} {n}" for n in range(len(directions))] if len(directions) > 1 else [OBJECTIVE]
        self.objectives = {name: way.name.lower() for name, way in zip(names, directions, strict=True)}
        self.completed = 0
        self._signs = {name: 1 if way == "maximize" else -1 for name, way in self.objectives.items()}
        self._ends: dict[str, tuple[float, float]] = {}  # The least and the greatest finite value.
        self._first_with: dict[str, int] = {}  # The number of the first trial that set each constraint.
        self._curves: dict[int, list[tuple[float, float]]] = collections.defaultdict(list)  # (then, final)
        self._ranked: dict[int, np.ndarray] = {}  # The same, each column sorted, until a trial completes.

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
            self._ranked.clear()
            measured |= zip(self.objectives, frozen.values, strict=True)
            for step, value in frozen.intermediate_values.items():
                if math.isfinite(value) and math.isfinite(frozen.values[0]):
                    self._curves[step].append((value, frozen.values[0]))
        for name, value in measured.items():
            if math.isfinite(value):
                low, high = self._ends.get(name, (value, value))
                self._ends[name] = min(low, value), max(high, value)

    def read(self, frozen: FrozenTrial) -> tuple[State, dict[str, float], str | None]:
        """A finished trial's state, values and note."""
        # A model needs a result to improve on. Until a trial completes, the pruned ones stand in.
        state: State = "pruned" if frozen.state == TrialState.PRUNED and self.completed else "done"
        if frozen.state == TrialState.COMPLETE:
            values = dict(zip(self.objectives, frozen.values, strict=True))
        elif frozen.state == TrialState.PRUNED and frozen.intermediate_values and len(self.objectives) == 1:
            values = {OBJECTIVE: self._final_guess(frozen)}
        else:
            values = {OBJECTIVE: math.nan}
        for name, value in values.items():
            if name in self._ends and value * self._signs[name] == math.inf:  # As good as any, at least.
                values[name] = self._ends[name][value > 0]
            elif not math.isfinite(value):
                return "failed", {}, f"The value was {value}."
        return state, values | self._limited(frozen), None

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

    def _final_guess(self, frozen: FrozenTrial) -> float:
        """The final value whose rank among the completed trials is this one's at its last step."""
        reported, sign = frozen.intermediate_values, self._signs[OBJECTIVE]
        if not math.isfinite(last := reported[max(reported)]) or OBJECTIVE not in self._ends:
            return last
        shared = [step for step, value in reported.items() if step in self._curves and math.isfinite(value)]
        if not shared:
            return self._ends[OBJECTIVE][sign < 0]
        if (step := max(shared)) not in self._ranked:
            self._ranked[step] = np.sort(sign * np.array(self._curves[step]).T)
        (then, final), value = self._ranked[step], sign * reported[step]
        # Gaps tend to close as runs go on, and the trials that completed show by how much.
        slope = min(np.ptp(final) / np.ptp(then), 1) if np.ptp(then) and np.ptp(final) else 1
        return sign * float(np.interp(value, then, final) - slope * max(then[0] - value, 0))


def _constraints(frozen: FrozenTrial) -> dict[str, float]:
    return {f"constraint {key}": float(value) for key, value in internals.constraints(frozen).items()}
