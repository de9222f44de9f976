"""`Trial`: one evaluation of one cell, and the steps of its life."""

import collections
import dataclasses
import math
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from jtc.grid.grid import Cell
from jtc.redaction import redacted

# In the order of how far a trial got.
State = Literal["done", "censored", "pruned", "failed", "skipped", "running", "interrupted", "planned"]
OBJECTIVE = "value"  # The name of a lone objective among a trial's values.
SECONDS = "seconds"  # An outcome that jtc measures, if a goal names it and the function does not give it.
ENQUEUED = {"enqueued": True}  # Such a trial's details.
MAX_ATTEMPTS = 4  # A trial may itself be what kills its process, as by using up the memory.


@dataclasses.dataclass(frozen=True, slots=True)
class Trial:
    """A trial of a search or a study, an Optuna trial, or a table's row. It never changes.

    Attributes:
      cell: its coordinates on the grid. Empty if it lies outside the space.
      state: a "censored" trial has a limit, such as <5, in place of a score, and a "pruned" one was stopped
        early: neither can be the best. An "interrupted" one lost its process, and is offered again. A
        "skipped" one never ran, and is not. A "planned" one was enqueued, or is a row with no score yet.
      values: what was measured, by name.
      note: why it is not done, or which outcomes a done one lacks.
      details: any JSON that is kept with it.
      number: given by the store, from 0. A row has the one that a spreadsheet shows.
      params: its levels by axis, which outlast a change of the space. A row has them as they were written.
      index: a row's nearest levels, where a completion has it. Empty if `cell` is.
      curve: the first objective at each step, rising by step.
      step: the last that its present run has reported.
      holder: the process that runs it in a study. None if `jtc ask` gave it out.
      attempts: how often it was started, less the times that it was stopped on purpose.
    """

    cell: Cell = ()
    state: State = "running"
    values: Mapping[str, float] = dataclasses.field(default_factory=dict)
    note: str | None = None
    details: Any = None
    number: int = -1
    params: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    index: tuple[int, ...] = ()
    curve: Mapping[int, float] = dataclasses.field(default_factory=dict)
    holder: str | None = None
    attempts: int = 0
    step: int = 0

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
        return self.state in ("done", "censored", "pruned", "failed")

    @property
    def is_waiting(self) -> bool:
        return self.state in ("interrupted", "planned")

    @property
    def is_enqueued(self) -> bool:
        """Whether the user asked for this run, and so for all of it."""
        return self.details == ENQUEUED

    @property
    def value(self) -> float:
        """A lone objective with no name. NaN unless the trial is done."""
        return self.values.get(OBJECTIVE, math.nan) if self.state == "done" else math.nan

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def started(self, holder: str | None) -> Self:
        return self.replace(state="running", holder=holder, attempts=self.attempts + 1, step=0)

    def lost(self) -> Self:
        """What becomes of a running trial whose process has died."""
        if self.attempts < MAX_ATTEMPTS:
            return self.replace(state="interrupted", holder=None)
        note = f"Its process died each of the {self.attempts} times that it ran."
        return self.replace(state="failed", holder=None, note=note)

    def released(self) -> Self:
        """What becomes of a running trial whose store is being closed."""
        return self.replace(attempts=self.attempts - is_stopping_on_purpose()).lost()

    def __repr__(self) -> str:
        facts = [f"number {self.number}"] if self.number >= 0 else []
        facts += [f"cell {self.cell}", self.state, *(f"{name}={x:g}" for name, x in self.values.items())]
        if self.note:
            facts.append(repr(self.note.strip().rpartition("\n")[2]))  # A traceback ends with its cause.
        return f"Trial({', '.join(facts)})"


def is_stopping_on_purpose() -> bool:
    """Ctrl-C or an error that the user sees is no fault of the running trials. A `sys.exit` may be."""
    return not isinstance(sys.exception(), SystemExit)


def by_cell(trials: Iterable[Trial]) -> dict[Cell, list[Trial]]:
    """The replicates on each cell."""
    replicates = collections.defaultdict(list)
    for trial in trials:
        replicates[trial.cell].append(trial)
    return replicates


def tally(trials: Iterable[Trial]) -> str:
    """Such as "7 done, 1 failed"."""
    counts = collections.Counter(trial.state for trial in trials)
    return ", ".join(f"{count:,} {state}" for state, count in sorted(counts.items())) or "no trials"
