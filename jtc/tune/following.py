"""`Follower`: records a running command's steps in its study, and says whether the command should go on."""

from collections.abc import Callable, Iterable

from jtc.errors import InputError
from jtc.trials import stopping
from jtc.trials.study.store import SharedStore
from jtc.trials.trial import Trial
from jtc.tune import results
from jtc.tune.runs import Output
from jtc.tune.steps import Step


class Follower:
    """The trial ends only once the command has, since it may reach its end before it can be stopped."""

    def __init__(self, store: SharedStore, trial: Trial) -> None:
        self._store, self._goal, self._trial = store, store.definition.goal, trial
        self._units = results.units_of(store.all_trials() if self._goal.steps else ())
        self._failure: str | None = None
        self._is_hopeless = False

    def goes_on(self, step: Step) -> bool:
        def change(trial: Trial, others: Callable[[], Iterable[Trial]]) -> Trial:
            try:
                outcomes = {
                    self._goal.first: results.number(self._goal, self._goal.first, step.value, self._units)
                }
                moved = stopping.stepped(self._goal, trial, step.number, outcomes)
            except InputError as error:
                moved = trial.replace(state="failed", note=str(error))
            if moved.has_ended:
                self._failure = f"{moved.note} The line: {step.line}"
                return trial
            self._is_hopeless = self._is_hopeless or stopping.is_hopeless(self._goal, moved, others)
            return moved.replace(note=None)

        if self._failure is None:
            self._trial = self._store.update(self._trial.cell, change)
        return not (self._failure or self._is_hopeless)

    def ending(self, output: Output, others: Iterable[Trial] = ()) -> Trial:
        if self._failure:
            return Trial((), "failed", note=self._failure)
        if output.is_stopped:
            return stopping.stopped(self._goal, self._trial.replace(details={"units": self._units}))
        return results.from_output(self._store.definition, output, others)

    def complaint(self, output: Output) -> str | None:
        """Why the run could not have been stopped early."""
        name, first = self._store.definition.step_name, self._goal.first
        if self._goal.steps and not self._trial.step and not (output.failure or self._failure):
            example = f"{name}=1 {first}=0.5"
            return f"The command never printed a step, as in `{example}`, so it cannot be stopped early."
        if output.is_buffered:
            return "The command's steps came in bursts, so it seems to buffer its output. Flush each line."
        return None
