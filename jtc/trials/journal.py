"""`JournalStore`: trials in a file that one process writes. docs/formats.md describes the records."""

import collections
import contextlib
import json
import math
import os
import weakref
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jtc.errors import InputError
from jtc.grid.grid import Cell, Grid
from jtc.io import functions, journal
from jtc.observations import checked_index
from jtc.trials.store import MemoryStore, Store
from jtc.trials.trial import OBJECTIVE, Trial

MAX_DEATHS = 3  # A cell whose process died this often is taken to kill it.
_NAMED_FORMAT = 2  # Of a journal with ranges or named outcomes. Others stay at 1, which every release reads.


class JournalStore(MemoryStore):
    """Puts each change on disk before it returns.

    `job` holds whatever else decides the results, so that a journal of another job is refused. Its
    "functions", if any, are objects whose functions decide them too.
    """

    def __init__(
        self, grid: Grid, path: str | os.PathLike[str], job: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(grid)
        described = grid.to_json()
        job = {"grid": [[axis["name"], axis["levels"]] for axis in described], **(job or {})}
        if grid.has_ranges:
            job["parts"] = [axis["parts"] for axis in described]
        recorded = journal.recorded_job(Path(path))
        if isinstance(recorded, dict) and _are_alike(job["grid"], recorded.get("grid")):
            job["grid"] = recorded["grid"]
        job = _with_functions(job, [axis.levels for axis in grid.modes], recorded)
        version = _NAMED_FORMAT if grid.has_ranges or "outcomes" in job else 1
        self._journal = journal.Journal(path, job, version)
        self._deaths = collections.Counter[Cell]()
        for line, record in enumerate(self._journal.records, start=2):
            try:
                self._replay(record)
            except (KeyError, TypeError, ValueError) as error:
                self._journal.close()
                raise InputError(f"{path} is damaged at line {line}. Remove that line to go on.") from error
        self._running: set[Cell] = set()
        self._close = weakref.finalize(self, _close, self._journal, self._running)
        for trial in self.trials():
            if trial.state == "interrupted" and self._deaths[trial.cell] >= MAX_DEATHS:
                self.finish(Trial.ended(trial.cell, math.nan, f"Its process died {MAX_DEATHS} times."))
        self.resumed = len({trial.cell for trial in self.results()})

    def reserve(self, cells: Iterable[Cell]) -> list[Trial]:
        if free := self._free(cells):
            self._journal.append({"started": free})
            self._running.update(free)
        return super().reserve(free)

    def finish(self, trial: Trial, asked: Cell | None = None) -> None:
        record: dict[str, Any] = {
            "cell": trial.cell,
            "value": None if math.isnan(trial.value) else trial.value,
        }
        if trial.state == "failed" or trial.note:
            record["error" if trial.state == "failed" else "note"] = trial.note
        if asked:
            record["asked"] = asked
        if trial.values.keys() - {OBJECTIVE} or "note" in record:
            record["values"] = dict(trial.values)
        self._journal.append(record if trial.details is None else {**record, "details": trial.details})
        self._running.discard(asked or trial.cell)
        super().finish(trial, asked)

    def close(self) -> None:
        """Lets another writer in. The trials can still be listed."""
        self._close()

    def _replay(self, record: Mapping[str, Any]) -> None:
        listed = record["started"] if "started" in record else [record["cell"]]
        if self.grid.has_ranges:
            cells = self.grid.as_cells(np.array(listed, float))
            if None in map(self.grid.part_of, cells):
                raise ValueError("A cell lies outside the space.")
        else:
            cells = self.grid.as_cells(checked_index(listed, self.grid.shape))
        if "started" in record:  # A journal has one writer, so whoever started these has gone.
            for cell in self._free(cells):
                self._put(Trial(cell, "interrupted"))
                self._deaths[cell] += -1 if record.get("closed") else 1
        else:
            self._put(_ended(cells[0], record), tuple(record.get("asked", ())))


def open_store(
    grid: Grid, path: str | os.PathLike[str] | None, job: Mapping[str, Any] | None = None
) -> Store:
    """The store at `path`, or one in memory if that is None."""
    return MemoryStore(grid) if path is None else JournalStore(grid, path, job)


def is_journal(path: Path) -> bool:
    return journal.recorded_job(path) is not None


def results_in(path: Path) -> list[tuple[dict[str, Any], Mapping[str, float]]]:
    """The parameters and the outcomes of a journal's results, whatever its space. A failure has none."""
    job, records = journal.read(path)
    try:
        axes = [
            {"name": name, "levels": levels, "positions": None, "categorical": False}
            for name, levels in job["grid"]
        ]
        for axis, parts in zip(axes, job.get("parts", ()), strict=False):
            axis["parts"] = parts
        params = Grid.from_json(axes).params_of
        trials = [_ended(tuple(record["cell"]), record) for record in records if "cell" in record]
        return [(params(trial.cell), trial.values if trial.state == "done" else {}) for trial in trials]
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise InputError(f"{path} is damaged, or is not the journal of a search.") from error


def _are_alike(first: Any, second: Any) -> bool:
    """Levels on a log scale differ in their last digit from one processor to another."""
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(_are_alike, first, second))
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=1e-14)
    return json.dumps(first, sort_keys=True) == json.dumps(second, sort_keys=True)


def _with_functions(job: dict[str, Any], levels: Any, recorded: Any) -> dict[str, Any]:
    """The first release recorded only the functions' names, and its journals are taken on trust."""
    marks = functions.marks([levels, job.pop("functions", None)])
    if not isinstance(recorded, dict):
        return {**job, "functions": marks} if marks else job
    if "functions" not in recorded:
        return job
    is_same = functions.are_same(marks, recorded["functions"])
    return {**job, "functions": recorded["functions"] if is_same else marks}


def _close(writer: journal.Journal, running: set[Cell]) -> None:
    """Notes that the running cells were left in good order, as by Ctrl-C, and did not kill the process."""
    with contextlib.closing(writer), contextlib.suppress(OSError):
        if running:
            writer.append({"started": sorted(running), "closed": True})


def _ended(cell: Cell, record: Mapping[str, Any]) -> Trial:
    note = record.get("error", record.get("note"))
    note = note and str(note)
    if "values" in record:
        values = {name: float(value) for name, value in dict(record["values"]).items()}
        return Trial(cell, "failed" if "error" in record else "done", values, note, record.get("details"))
    value = math.nan if record["value"] is None else float(record["value"])
    return Trial.ended(cell, value, note, record.get("details"))
