"""What a study searches, for what and with which command, and how that may change."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Self

from jtc.errors import InputError, check_choice
from jtc.grid.grid import Cell, Grid
from jtc.grid.levels import identity
from jtc.io.text import printable
from jtc.redaction import masks
from jtc.trials.goal import Goal
from jtc.trials.study.table import FIRST_COLUMNS, spelt
from jtc.trials.trial import Trial


@dataclasses.dataclass(frozen=True)
class Definition:
    grid: Grid
    goal: Goal
    command: str | None = None  # Only its digest, as it may hold a secret.
    step_name: str | None = None  # Under which the command reports its step.

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        if not {"objectives", "limits"} <= settings["target"].keys():
            raise ValueError("its target is not whole")  # The defaults would hide that.
        grid = Grid.from_json(settings["space"])
        return cls(grid, Goal.of(grid, **settings["target"]), settings["command"], settings.get("step_name"))

    def to_settings(self) -> dict[str, Any]:
        return {"space": self.grid.to_json(), "target": self.goal.options, "command": self.command} | {
            "step_name": self.step_name
        }

    @property
    def other_columns(self) -> tuple[str, ...]:
        """Those of trials.csv that hold no measured value."""
        return (*FIRST_COLUMNS, *self.grid.names)

    def check(self) -> None:
        columns = [*self.other_columns, *self.goal.names]
        if twice := [name for name in columns if columns.count(name) > 1]:
            raise InputError(
                f"{twice[0]!r} would name two columns of trials.csv, which has trial, state, the parameters "
                "and the values. Rename one."
            )
        for name, levels in self.grid.axes.items():
            if len(set(map(identity, levels))) < len(levels):
                raise InputError(
                    f"A study could not tell the levels of {name!r} apart later. Give them names."
                )

    def check_no_new_secret(self, earlier: Self | None) -> None:
        for name, levels in self.grid.axes.items():
            stored = earlier.grid.axes.get(name, ()) if earlier else ()
            if masks(name, {*map(spelt, levels)} - {*map(spelt, stored)}):
                raise InputError(
                    f"A level of {name!r} holds a secret, and a study stores and shows its levels. "
                    "Give the secret in the command or the environment. If it is none, rename the parameter."
                )

    def placed(self, trial: Trial) -> Trial:
        """With its cell, if the search can use it: inside the space, and not done for another target."""
        has_enough = any if trial.note else all  # A note says that the trial itself missed an outcome.
        if trial.state == "done" and not has_enough(name in trial.values for name in self.goal.names):
            return trial
        return trial.replace(cell=self._cell_of(trial.params))

    def check_same_purpose(self, earlier: Self, trials: Collection[Trial]) -> None:
        """Results of another target or command may not be comparable, so only the user can let them stay."""
        if trials and all(trial.state == "failed" for trial in trials):
            return
        comparable = {"over": None, "repeats": None}  # They change what is sought, and no result.
        if earlier.goal.options | comparable != self.goal.options | comparable:
            change = f"target was {earlier.goal}, and is now {self.goal}"
        elif earlier.command and self.command and earlier.command != self.command:
            change = "command was not this one"
        else:
            return
        raise InputError(
            f"The study's {printable(change)}.\n"
            "To go on and keep its trials, add --force to `jtc tune`. Or else choose another folder."
        )

    def completed(
        self, earlier: Self, trials: Collection[Trial], old_values: Mapping[str, Any]
    ) -> Iterator[Trial]:
        """The trials that lack a parameter of this space, with the value that it had when they ran."""
        for name in old_values:
            check_choice("parameter", name, self.grid.names)
        always = [axis.name for axis in self.grid.modes if not axis.is_conditional]
        for name in always if trials else ():
            if name not in earlier.grid.names and name not in old_values:
                raise InputError(
                    f"The parameter {name!r} is new. Say which value it had in the earlier trials, with "
                    f"`jtc tune --was={printable(name)}=VALUE`. Or else choose another folder."
                )
        for trial in trials if old_values else ():
            params = {name: old_values[name] for name in always if name in old_values} | dict(trial.params)
            # Of the conditional parameters, a trial gets those that its part of the space has.
            fillings = [{}, *({name: value} for name, value in old_values.items()), old_values]
            options = ({**filling, **params} for filling in fillings)
            params = next((option for option in options if self._cell_of(option)), params)
            if len(params) > len(trial.params):
                yield trial.replace(params=params)

    def _cell_of(self, params: Mapping[str, Any]) -> Cell:
        try:
            return self.grid.cell(params)
        except InputError:
            return ()
