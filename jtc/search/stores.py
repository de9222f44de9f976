"""`Store`: the one record of a search's trials, in memory, in a journal or from a table."""

import abc
import collections
import dataclasses
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any

from jtc.errors import InputError
from jtc.io.files import Closing
from jtc.io.journal import Journal
from jtc.search.trial import Trial
from jtc.space.grid import Cell, Grid
from jtc.space.observations import Observations, checked_index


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
    def finish(self, trial: Trial) -> None:
        """Ends the trial that was started on this one's cell. If there is none, this one is added."""

    def results(self) -> list[Trial]:
        """The trials that are done or that failed."""
        return [trial for trial in self.trials() if trial.has_ended]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.grid}, {tally(self.trials())})"


class MemoryStore(Store):
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._by_number: dict[int | None, Trial] = {}  # In the order of their last changes.
        self._latest: dict[Cell, Trial] = {}

    def trials(self) -> list[Trial]:
        return list(self._by_number.values())

    def reserve(self, cells: Iterable[Cell]) -> list[Trial]:
        return [self._put(Trial(cell)) for cell in self._free(cells)]

    def finish(self, trial: Trial) -> None:
        self._put(trial)

    def _free(self, cells: Iterable[Cell]) -> list[Cell]:
        latest = self._latest
        return [
            cell for cell in dict.fromkeys(cells) if cell not in latest or latest[cell].state == "interrupted"
        ]

    def _put(self, trial: Trial) -> Trial:
        earlier = self._latest.get(trial.cell)
        number = len(self._by_number) if earlier is None or earlier.has_ended else earlier.number
        self._by_number.pop(number, None)
        self._by_number[number] = self._latest[trial.cell] = dataclasses.replace(trial, number=number)
        return self._by_number[number]


class JournalStore(MemoryStore):
    """Puts each change on disk before it returns. docs/formats.md describes the records.

    `job` holds whatever else decides the results, so that a journal of another job is refused.
    """

    def __init__(
        self, grid: Grid, path: str | os.PathLike[str], job: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(grid)
        axes = [[axis["name"], axis["levels"]] for axis in grid.to_json()]
        self._journal = Journal(path, {"grid": axes, **(job or {})})
        for line, record in enumerate(self._journal.records, start=2):
            try:
                self._replay(record)
            except (KeyError, TypeError, ValueError) as error:
                self.close()
                raise InputError(f"{path} is damaged at line {line}. Remove that line to go on.") from error
        self.resumed = len({trial.cell for trial in self.results()})

    def reserve(self, cells: Iterable[Cell]) -> list[Trial]:
        if free := self._free(cells):
            self._journal.append({"started": free})
        return super().reserve(free)

    def finish(self, trial: Trial) -> None:
        record: dict[str, Any] = {"cell": trial.cell, "value": trial.value}
        if trial.state == "failed":
            record |= {"value": None, "error": trial.note}
        self._journal.append(record if trial.details is None else {**record, "details": trial.details})
        super().finish(trial)

    def close(self) -> None:
        """Lets another writer in. The trials can still be listed."""
        self._journal.close()

    def _replay(self, record: Mapping[str, Any]) -> None:
        index = checked_index(record["started"] if "started" in record else [record["cell"]], self.grid.shape)
        cells = [tuple(cell) for cell in index.tolist()]
        if "started" in record:  # A journal has one writer, so whoever started these has gone.
            for cell in self._free(cells):
                self._put(Trial(cell, "interrupted"))
        else:
            value = math.nan if record["value"] is None else float(record["value"])
            self._put(Trial.ended(cells[0], value, record.get("error"), record.get("details")))


class TableStore(MemoryStore):
    """Starts from a table's rows, with replicates averaged. The table itself is never written to."""

    def __init__(
        self, grid: Grid, scored: Observations, failed: Iterable[Cell], running: Iterable[Cell]
    ) -> None:
        super().__init__(grid)
        means, values = scored.averaged(), dict.fromkeys(failed, math.nan)
        values |= zip(map(tuple, means.index.tolist()), means.value.tolist(), strict=True)
        for cell, value in values.items():
            self._put(Trial.ended(cell, value))
        for cell in running:
            self._put(Trial(cell))


def open_store(
    grid: Grid, journal: str | os.PathLike[str] | None, job: Mapping[str, Any] | None = None
) -> Store:
    """The store at `journal`, or one in memory if that is None."""
    return MemoryStore(grid) if journal is None else JournalStore(grid, journal, job)


def tally(trials: Iterable[Trial]) -> str:
    """Such as "7 done, 1 failed"."""
    counts = collections.Counter(trial.state for trial in trials)
    return ", ".join(f"{count:,} {state}" for state, count in sorted(counts.items())) or "no trials"
