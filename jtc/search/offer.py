"""`Offer`: the cells that one ask has chosen so far, and the trials from which it chooses."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from jtc.search.trial import Trial
from jtc.space.grid import Cell, Grid
from jtc.space.region import Region


class Offer:
    """Nothing is reserved until a store is given `cells`, so an ask that fails leaves no trace.

    Attributes:
      region: where the cells must lie.
      sign: 1 if higher values are better, and else -1.
      results: the trials that have ended.
      pending: the cells that are running, and then those chosen here.
    """

    def __init__(
        self,
        grid: Grid,
        region: Region,
        where: Callable[[dict[str, Any]], object] | None,
        trials: Sequence[Trial],
        sign: int,
    ) -> None:
        self.grid, self.region, self.sign, self._where = grid, region, sign, where
        self.cells: list[Cell] = []
        self.results = [trial for trial in trials if trial.has_ended]
        self.interrupted = [trial for trial in trials if trial.state == "interrupted"]
        self.pending = list(dict.fromkeys(trial.cell for trial in trials if trial.state == "running"))
        self._taken = {trial.cell for trial in trials if trial.state != "interrupted"}

    def is_free(self, index: Any) -> bool:
        cell = tuple(map(int, index))
        return cell not in self._taken and (self._where is None or bool(self._where(self.grid.params(cell))))

    def add(self, index: Iterable[Any]) -> None:
        """Chooses these cells, which must be free and different."""
        cells = [tuple(map(int, cell)) for cell in index]
        self.cells += cells
        self.pending += cells
        self._taken.update(cells)

    def leaders(self, count: int) -> np.ndarray:
        """The cells of the best results."""
        results = self.by_cell()
        order = np.argsort([-self.sign * trial.value for trial in results])
        return self.index(results[row].cell for row in order[:count])

    def by_cell(self) -> list[Trial]:
        """The results sorted by cell, so that the order in which parallel evaluations end changes nothing."""
        return sorted(self.results, key=lambda trial: trial.cell)

    def index(self, cells: Iterable[Cell]) -> np.ndarray:
        """(cells, axes), also where there is no cell."""
        return np.array(list(cells), np.int32).reshape(-1, len(self.grid.shape))
