"""`Batch`: the cells that one ask has chosen so far, and the trials from which it chooses."""

import collections
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jtc.grid.grid import Cell, Grid
from jtc.grid.region import Region
from jtc.trials.goal import Goal
from jtc.trials.trial import Trial


class Batch:
    """Nothing is reserved until a store is given `cells`, so an ask that fails leaves no trace.

    Attributes:
      region: where the cells must lie.
      results: the trials that have ended, sorted by cell, so that the order in which parallel evaluations
        end changes nothing.
      waiting: the enqueued trials, and then the interrupted ones.
      pending: the cells that are running, and then those chosen here.
    """

    def __init__(
        self,
        grid: Grid,
        goal: Goal,
        region: Region,
        where: Callable[[dict[str, Any]], object] | None,
        trials: Sequence[Trial],
    ) -> None:
        self.grid, self.goal, self.region, self.where = grid, goal, region, where
        self.cells: list[Cell] = []
        self.results = sorted((trial for trial in trials if trial.has_ended), key=lambda trial: trial.cell)
        self.waiting = sorted(
            (x for x in trials if x.is_waiting), key=lambda x: (x.state != "planned", x.number)
        )
        self.pending = [trial.cell for trial in trials if trial.state == "running"]
        self.repeats = goal.repeats  # How often a cell may be taken.
        self._taken = collections.Counter(trial.cell for trial in trials if not trial.is_waiting)

    @property
    def has_objectives(self) -> bool:
        measured = {name for trial in self.results if trial.state == "done" for name in trial.values}
        return measured >= self.goal.signs.keys()

    def is_free(self, row: np.ndarray) -> bool:
        cell = tuple(row.tolist())
        return self._taken[cell] < self.repeats and self.allows(cell)

    def allows(self, cell: Sequence[Any]) -> bool:
        return self.where is None or bool(self.where(self.grid.params_of(cell)))

    def free(self, rows: np.ndarray, most: int | None = None) -> np.ndarray:
        """The first free cells of `rows`. `where` is the user's Python, so it is asked only as needed."""
        return rows[[*itertools.islice((n for n, row in enumerate(rows) if self.is_free(row)), most)]]

    def add(self, rows: np.ndarray) -> None:
        """Chooses these cells, which must be free and different."""
        cells = self.grid.as_cells(rows)
        self.cells += cells
        self.pending += cells
        self._taken.update(cells)

    def used(self) -> np.ndarray:
        """The cells that have ended or are pending."""
        return self.grid.as_rows([*(trial.cell for trial in self.results), *self.pending])

    def best_cells(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Of the results: from the Pareto front, then the best ranked, then any by their scores."""
        first, sign = self.goal.first, self.goal.signs[self.goal.first]
        front = self.goal.front(self.results)
        done = [trial for trial in self.results if trial.state == "done"]
        ordered = [
            *(front[row] for row in random.permutation(len(front))),
            *self.goal.ranked(done)[: count // 2],
            *sorted(done, key=lambda trial: -sign * trial.values.get(first, -sign * np.inf)),
        ]
        return self.grid.as_rows([*dict.fromkeys(trial.cell for trial in ordered)][:count])
