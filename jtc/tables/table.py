"""A table of results, understood: its grid, its scores, and an account of how it was read."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jtc.grid.grid import Cell, Grid
from jtc.grid.levels import is_inactive
from jtc.observations import Observations
from jtc.tables.directions import Direction
from jtc.tables.labels import Labels
from jtc.tables.sheet import Sheet
from jtc.tables.spellings import Reading
from jtc.trials.goal import Goal
from jtc.trials.trial import Trial


class Target(NamedTuple):
    direction: Direction
    observations: Observations  # With a stand-in for each score that is only a limit.
    limits: np.ndarray  # For each observation.
    sides: np.ndarray  # -1 where the score lies below its limit, 1 where above, and else 0.


class Details(NamedTuple):
    """What the commands need beyond the grid and the first target's scores."""

    targets: Mapping[str, Target]
    runs: Sequence[Trial]
    retired: Sequence[frozenset[int]]  # For each axis, the levels that are not to be offered.
    columns: Sequence[str]  # The table's name for each axis.
    constants: Mapping[str, str]  # The cell of each setting that never changes and is no axis.
    implied: Mapping[str, tuple[int, Mapping[int, str]]]  # For a descriptor, its axis and its cell by level.
    sheet: Sheet
    reading: Reading
    labels: Labels

    def goal(self, grid: Grid, maximize: Mapping[str, bool], repeats: int | None = None) -> Goal:
        """These targets and directions, with the contexts, and a study's limits and fidelity."""
        objectives = {name: "max" if is_higher else "min" for name, is_higher in maximize.items()}
        options = {**self.sheet.goal, **({} if repeats is None else {"repeats": repeats})}
        if options.get("fidelity") not in grid.names:
            options["fidelity"] = None
        return Goal.of(grid, objectives, **options)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Table:
    """For `jtc.complete(table.observations, grid=table.grid)`. Print it to see how it was read.

    Attributes:
      target: the column of the scores.
      failed: the cells of the rows that failed or were pruned, as indices. `running` is alike.
      written: (observations, axes), the text of each observation's row.
      row_numbers: of each observation, as a spreadsheet shows them.
      maximize: whether higher is better, or None if the table does not say.
      roles: by column.
    """

    grid: Grid
    observations: Observations
    target: str
    failed: list[Cell]
    running: list[Cell]
    written: np.ndarray
    _account: list[str]
    row_numbers: Sequence[int] = ()
    maximize: bool | None = None
    roles: Mapping[str, str] = dataclasses.field(default_factory=dict)
    _runs: Sequence[Trial] = ()

    @property
    def results(self) -> list[tuple[dict[str, Any], float | None]]:
        """Pairs of params and score, as a search takes them: exact in a range, with None for a failure."""
        return [
            (
                dict(_params(self.grid, run.cell)),
                None if run.state in ("failed", "pruned") else run.values[self.target],
            )
            for run in self._runs
            if run.cell and run.state not in ("running", "planned")
        ]

    def __str__(self) -> str:
        return "\n".join(self._account)

    def __repr__(self) -> str:
        return f"Table({len(self.observations):,} scores of {self.target!r} on {self.grid})"


def _params(grid: Grid, cell: Cell) -> Iterator[tuple[str, Any]]:
    """Unlike `Grid.params_of`, also of a run outside the declared space."""
    for axis, coordinate in zip(grid.modes, cell, strict=True):
        span = next((span for span in axis.ranges if span.holds(coordinate)), None)
        level = span.value(coordinate) if span else axis.levels[axis.nearest(np.array(coordinate))]
        if not is_inactive(level):
            yield axis.name, level


def allows(grid: Grid, retired: Sequence[frozenset[int]], params: Mapping[str, Any]) -> bool:
    return not any(level in levels for level, levels in zip(grid.index(params), retired, strict=True))
