"""What a study searches, for what and with which command, and how that may change."""

import dataclasses
import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Self

from jtc.errors import InputError, check_choice
from jtc.grid.grid import Cell, Grid
from jtc.grid.levels import identity
from jtc.io.text import printable
from jtc.redaction import masks
from jtc.trials.goal import Goal
from jtc.trials.study.database import Record
from jtc.trials.study.table import FIRST_COLUMNS, spelt


@dataclasses.dataclass(frozen=True)
class Definition:
    grid: Grid
    goal: Goal
    command: str | None = None  # Only its digest, as it may hold a secret.

    @property
    def target(self) -> dict[str, Any]:
        """The goal as JSON, and as the options of a `Search`."""
        goal = self.goal
        limits = sorted(goal.limits.items())
        return {
            "objectives": {name: "max" if sign > 0 else "min" for name, sign in goal.signs.items()},
            "limits": {name: [end if math.isfinite(end) else None for end in ends] for name, ends in limits},
            "cost": goal.cost,
            "fidelity": goal.fidelity and self.grid.names[goal.fidelity.axis],
        }

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        grid = Grid.from_json(settings["space"])
        return cls(grid, Goal.of(grid, **settings["target"]), settings["command"])

    def to_settings(self) -> dict[str, Any]:
        return {"space": self.grid.to_json(), "target": self.target, "command": self.command}

    def purpose(self) -> str:
        """Such as "the lowest loss, with memory at most 8", for a terminal."""
        target = self.target
        wanted = (
            f"the {'highest' if sign > 0 else 'lowest'} {name}" for name, sign in self.goal.signs.items()
        )
        parts = [" and ".join(wanted)]
        for name, (low, high) in target["limits"].items():
            parts += [f"with {name} at least {low:.12g}"] if low is not None else []
            parts += [f"with {name} at most {high:.12g}"] if high is not None else []
        parts += [f"with {target[role]} as the {role}" for role in ("cost", "fidelity") if target[role]]
        return printable(", ".join(parts))

    def check(self) -> None:
        columns = [*FIRST_COLUMNS, *self.grid.names, *self.goal.names]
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

    def cell_of(self, params: Mapping[str, Any]) -> Cell | None:
        """None outside the space."""
        try:
            return self.grid.cell(params)
        except InputError:
            return None

    def check_same_purpose(self, earlier: Self, records: Collection[Record]) -> None:
        """Results of another target or command may not be comparable, so only the user can let them stay."""
        if records and all(record.state == "failed" for record in records):
            return
        if earlier.target != self.target:
            change = f"target was {earlier.purpose()}, and is now {self.purpose()}"
        elif earlier.command and self.command and earlier.command != self.command:
            change = "command was not this one"
        else:
            return
        raise InputError(
            f"The study's {printable(change)}.\n"
            "To go on and keep its trials, add --force to `jtc tune`. Or else choose another folder."
        )

    def completed(
        self, earlier: Self, records: Collection[Record], old_values: Mapping[str, Any]
    ) -> Iterator[Record]:
        """The records that lack a parameter of this space, with the value that it had when they ran."""
        for name in old_values:
            check_choice("parameter", name, self.grid.names)
        always = [axis.name for axis in self.grid.modes if not axis.is_conditional]
        for name in always if records else ():
            if name not in earlier.grid.names and name not in old_values:
                raise InputError(
                    f"The parameter {name!r} is new. Say which value it had in the earlier trials, with "
                    f"`jtc tune --was={printable(name)}=VALUE`. Or else choose another folder."
                )
        for record in records if old_values else ():
            params = {name: old_values[name] for name in always if name in old_values} | dict(record.params)
            # Of the conditional parameters, a trial gets those that its part of the space has.
            fillings = [{}, *({name: value} for name, value in old_values.items()), old_values]
            options = ({**filling, **params} for filling in fillings)
            params = next((option for option in options if self.cell_of(option) is not None), params)
            if len(params) > len(record.params):
                yield dataclasses.replace(record, params=params)
