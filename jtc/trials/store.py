"""`Store`: the one record of a search's trials, in memory or from a table."""

import abc
import collections
import dataclasses
import math
import statistics
from collections.abc import Collection, Iterable, Mapping, Sequence

from jtc.grid.grid import Cell, Grid
from jtc.io.files import Closing
from jtc.tables.runs import Run
from jtc.trials.trial import Trial


class Store(Closing, abc.ABC):
    """The trials on a grid. tests/search/test_stores.py holds every store to the same rules."""

    grid: Grid
    resumed = 0  # How many cells earlier runs finished. It keeps a run from repeating their random numbers.

    @abc.abstractmethod
    def trials(self) -> list[Trial]:
        """Every trial. Those that have ended come in the order in which they did."""

    @abc.abstractmethod
    def reserve(self, cells: Iterable[Cell]) -> list[Trial]:
        """Starts a trial on each of the cells that has none, or restarts its interrupted one."""

    @abc.abstractmethod
    def finish(self, trial: Trial, asked: Cell | None = None) -> None:
        """Replaces the trial that was started on `asked`, or else on this one's cell, or else adds it."""

    def started(self) -> Collection[Cell]:
        """The cells of the trials that wait for a result."""
        return [trial.cell for trial in self.trials() if trial.state in ("running", "interrupted")]

    def settle(self, trial: Trial) -> None:
        """As `finish`, for a cell that came back from the user, who may have rounded it."""
        started, asked = self.started() if self.grid.has_ranges else (), None
        if trial.cell not in started:
            near = (cell for cell in started if self.grid.is_rounding(trial.cell, cell))
            asked = min(near, key=lambda cell: math.dist(cell, trial.cell), default=None)
        self.finish(trial, asked)

    def results(self) -> list[Trial]:
        """The trials that are done or that failed."""
        return [trial for trial in self.trials() if trial.has_ended]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.grid}, {tally(self.trials())})"


class MemoryStore(Store):
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._by_number: dict[int | None, Trial] = {}  # In the order of their last changes.
        self._started: dict[Cell, Trial] = {}
        self._ended: set[Cell] = set()

    def trials(self) -> list[Trial]:
        return list(self._by_number.values())

    def reserve(self, cells: Iterable[Cell]) -> list[Trial]:
        return [self._put(Trial(cell)) for cell in self._free(cells)]

    def finish(self, trial: Trial, asked: Cell | None = None) -> None:
        self._put(trial, asked)

    def started(self) -> Collection[Cell]:
        return self._started.keys()

    def _free(self, cells: Iterable[Cell]) -> list[Cell]:
        fresh = (cell for cell in dict.fromkeys(cells) if cell not in self._ended)
        return [
            cell for cell in fresh if cell not in self._started or self._started[cell].state == "interrupted"
        ]

    def _put(self, trial: Trial, asked: Cell | None = None) -> Trial:
        earlier = self._started.pop(asked or trial.cell, None)
        trial = dataclasses.replace(trial, number=len(self._by_number) if earlier is None else earlier.number)
        self._by_number.pop(trial.number, None)
        self._by_number[trial.number] = trial
        if trial.has_ended:
            self._ended.add(trial.cell)
        else:
            self._started[trial.cell] = trial
        return trial


class TableStore(MemoryStore):
    """Starts from a table's rows, with replicates averaged. The table itself is never written to."""

    def __init__(self, grid: Grid, runs: Sequence[Run], maximize: Mapping[str, bool]) -> None:
        super().__init__(grid)
        by_cell = collections.defaultdict(list)
        for run in runs:
            by_cell[run.cell].append(run)
        scored = [run for run in runs if run.state in ("done", "censored")]
        middle = {name: statistics.median(_scores(scored, name)) for name in maximize}
        for cell, same in by_cell.items():
            assert cell is not None
            states = {run.state for run in same}
            if done := [run for run in same if run.state in ("done", "censored")]:
                means = {
                    name: statistics.mean(scores) for name in maximize if (scores := _scores(done, name))
                }
                self._put(Trial(cell, "done", means))
            elif "pruned" in states:  # No better than the middle, whatever it had reached.
                guesses = {
                    name: (min if is_higher else max)([middle[name], *_scores(same, name)])
                    for name, is_higher in maximize.items()
                }
                self._put(Trial(cell, "pruned", guesses))
            else:
                self._put(Trial(cell, "failed" if "failed" in states else "running"))


def _scores(runs: Iterable[Run], name: str) -> list[float]:
    return [run.values[name] for run in runs if name in run.values]


def tally(trials: Iterable[Trial]) -> str:
    """Such as "7 done, 1 failed"."""
    counts = collections.Counter(trial.state for trial in trials)
    return ", ".join(f"{count:,} {state}" for state, count in sorted(counts.items())) or "no trials"
