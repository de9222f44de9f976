"""`CompletionPruner`: jtc's rule for stopping runs, as an Optuna pruner."""

import math

from optuna import Study
from optuna.pruners import BasePruner
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from jtc.errors import check_count
from jtc.grid import Grid
from jtc.trials import stopping
from jtc.trials.goal import Goal
from jtc.trials.trial import OBJECTIVE, State, Trial

_STATES: dict[TrialState, State] = {
    TrialState.COMPLETE: "done",
    TrialState.PRUNED: "pruned",
    TrialState.FAIL: "failed",
}
_ANY_GRID = Grid({"": [0]})  # The rule reads only the curves.


class CompletionPruner(BasePruner):
    """Stops hopeless trials by successive halving, and spares slow starters. It suits any sampler.

    Args:
      steps: the number of steps of a full run. By default, that of the longest completed trial.

    Examples:
      >>> import optuna
      >>> from jtc.optuna import CompletionPruner, CompletionSampler
      >>> study = optuna.create_study(sampler=CompletionSampler(), pruner=CompletionPruner())
    """

    def __init__(self, steps: int | None = None) -> None:
        if steps is not None:
            check_count("steps", steps)
        self._steps = steps

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        if trial.last_step is None or math.isnan(trial.intermediate_values[trial.last_step]):
            return trial.last_step is not None
        first = 1 if 0 in trial.intermediate_values else 0  # Optuna's steps often count from 0.
        done = () if self._steps else study.get_trials(False, [TrialState.COMPLETE])
        if not (steps := self._steps or max(((each.last_step or 0) + first for each in done), default=0)):
            return False

        def read(frozen: FrozenTrial) -> Trial:
            curve = {step + first: value for step, value in sorted(frozen.intermediate_values.items())}
            values = {} if frozen.value is None else {OBJECTIVE: frozen.value}
            state = _STATES.get(frozen.state, "running")
            return Trial((), state, values, number=frozen.number, curve=curve, step=max(curve, default=0))

        goal = Goal.of(_ANY_GRID, maximize=study.direction == StudyDirection.MAXIMIZE, steps=steps)
        return stopping.is_hopeless(goal, read(trial), lambda: map(read, study.get_trials(False)))
