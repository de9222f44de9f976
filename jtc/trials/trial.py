"""`Trial`: one evaluation of one cell."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any, Self

from jtc.grid.grid import Cell
from jtc.redaction import redacted
from jtc.trials.study.database import State

OBJECTIVE = "value"  # The name of a lone objective among a trial's values.
SECONDS = "seconds"  # An outcome that jtc measures, if a goal names it and the function does not give it.


@dataclasses.dataclass(frozen=True)
class Trial:
    """A trial never changes. Its store replaces it with another of the same number.

    Attributes:
      state: an "interrupted" trial lost its process, and is offered again. A "skipped" one never ran, and
        is not offered again. A "pruned" one was stopped early: its values are guesses, and never win.
      values: what was measured, by name.
      note: why the trial failed, or which outcomes a done one lacks.
      details: any JSON that is kept with the trial.
      number: given by the store, from 0.
    """

    cell: Cell
    state: State = "running"
    values: Mapping[str, float] = dataclasses.field(default_factory=dict)
    note: str | None = None
    details: Any = None
    number: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "note", self.note and redacted(self.note))  # It may quote any error.

    @classmethod
    def ended(cls, cell: Cell, value: float, note: str | None = None, details: Any = None) -> Self:
        """A trial that is done, or that failed if `value` is not finite."""
        if math.isfinite(value):
            return cls(cell, "done", {OBJECTIVE: float(value)}, None, details)
        return cls(cell, "failed", {}, note or f"The value was {value}.", details)

    @property
    def has_ended(self) -> bool:
        return self.state in ("done", "failed", "pruned")

    @property
    def value(self) -> float:
        """A lone objective with no name. NaN unless the trial is done."""
        return self.values.get(OBJECTIVE, math.nan) if self.state == "done" else math.nan

    @property
    def error(self) -> str | None:
        return self.note if self.state == "failed" else None

    def __iter__(self) -> Iterator[Any]:
        """A task's results unpack as (cell, value, error, details)."""
        return iter((self.cell, self.value, self.error, self.details))

    def __repr__(self) -> str:
        facts = [
            f"cell {self.cell}",
            self.state,
            *(f"{name}={value:g}" for name, value in self.values.items()),
        ]
        if self.number is not None:
            facts.insert(0, f"number {self.number}")
        if self.note:
            facts.append(repr(self.note.strip().rpartition("\n")[2]))  # A traceback ends with its cause.
        return f"Trial({', '.join(facts)})"
