"""All that a report says, before it is laid out as text or as a page."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jtc.completion import Completion
from jtc.grid import Grid
from jtc.report.curves import Ending
from jtc.search.recommendation import Recommendation
from jtc.tables.labels import Labels
from jtc.trials.goal import Goal
from jtc.trials.trial import Trial


class Outcome(NamedTuple):
    name: str
    maximize: bool
    completion: Completion


class Prediction(NamedTuple):
    value: float
    low: float  # The ends of the 90% interval.
    high: float


class Suggestion(NamedTuple):
    written: tuple[str, ...]  # Each axis's level, in the table's spelling.
    predictions: Mapping[str, Prediction]  # By target.
    reason: str


class Choice(NamedTuple):
    written: Mapping[str, str]  # Its level on each axis that is no context, in the table's spelling.
    recommendation: Recommendation

    def __str__(self) -> str:
        return ", ".join(f"{name}={level}" for name, level in self.written.items() if level)


@dataclasses.dataclass(frozen=True)
class Findings:
    """Attributes:
    goal: which runs are best.
    outcomes: one for each target, all on one grid. The first leads.
    runs: in the table's order.
    choices: those that the posterior favours, best first.
    advice: whether more runs are worth it, in a few lines.
    reading: how the table was read, in lines.
    retired: for each axis, the indices of the levels that have scores but may not be recommended.
    endings: of the unfinished runs, if runs have steps. `last_step` is then the step's name and its end.
    """

    title: str
    goal: Goal
    outcomes: Sequence[Outcome]
    runs: Sequence[Trial]
    choices: Sequence[Choice]
    suggestions: Sequence[Suggestion]
    advice: str
    reading: str
    retired: Sequence[frozenset[int]]
    endings: Sequence[Ending] = ()
    last_step: tuple[str, float] | None = None
    labels: Labels = dataclasses.field(default_factory=Labels)

    @property
    def grid(self) -> Grid:
        return self.outcomes[0].completion.grid
