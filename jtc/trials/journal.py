"""`JournalStore`: trials in a file that one process writes. docs/formats.md describes the records."""

import contextlib
import json
import math
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jtc.errors import InputError
from jtc.grid.grid import Cell, Grid
from jtc.io import functions, journal, migrations
from jtc.io.files import PathLike
from jtc.observations import checked_index
from jtc.trials.store import Store
from jtc.trials.trial import ENQUEUED, OBJECTIVE, Trial, is_stopping_on_purpose

FORMAT = 3


class JournalStore(Store):
    """Puts each change on disk before it returns.

    `job` holds whatever else decides the results, so that a journal of another job is refused. Its
    "functions", if any, are objects whose functions decide them too.
    """

    def __init__(self, grid: Grid, path: PathLike, job: Mapping[str, Any] | None = None) -> None:
        super().__init__(grid)
        self._journal = journal.Journal(path, _job(grid, dict(job or {}), Path(path)), FORMAT)
        self._close = weakref.finalize(self, _close, self._journal, self._waiting)
        for line, record in enumerate(self._journal.records, start=2):
            try:
                self._replay(record)
            except (KeyError, TypeError, ValueError) as error:
                self.close()
                raise InputError(f"{path} is damaged at line {line}. Remove that line to go on.") from error
        self._write(
            [x.lost() for x in self._waiting.values() if x.state != "planned"]
        )  # Their one writer has gone.
        self.resumed = len({trial.cell for trial in self.results()})

    def close(self) -> None:
        """Lets another writer in. The trials can still be listed."""
        self._close()

    def _write(self, trials: Sequence[Trial]) -> None:
        """An interrupted trial needs no record: its start has no result after it."""
        running = [trial for trial in trials if trial.state == "running" and not trial.step]
        # A replay could not tell a repeat from a restart of the trial before it.
        repeated = [trial for trial in running if trial.number not in self._trials and self._on(trial.cell)]
        if started := [trial.cell for trial in running if trial not in repeated]:
            self._journal.append({"started": started})
        if repeated:
            self._journal.append({"started": [trial.cell for trial in repeated], "repeat": True})
        for trial in trials:
            if trial.has_ended:
                self._journal.append(_record(trial, self._waiting.get(trial.number, trial).cell))
            elif trial.state == "planned":
                self._journal.append({"enqueued": trial.cell})
            elif trial.state == "running" and trial.step:
                self._journal.append(
                    {"reported": trial.cell, "step": trial.step, "value": trial.curve[trial.step]}
                )
        super()._write(trials)

    def _replay(self, record: Mapping[str, Any]) -> None:
        listed = record.get("started") or [record.get("enqueued") or record.get("reported") or record["cell"]]
        if self.grid.has_ranges:
            cells = self.grid.as_cells(np.array(listed, float))
            if None in map(self.grid.part_of, cells):
                raise ValueError("A cell lies outside the space.")
        else:
            cells = self.grid.as_cells(checked_index(listed, self.grid.shape))
        if "enqueued" in record or "reported" in record:
            [trial] = self._startable(cells, math.inf)
            if "enqueued" in record:
                return self._keep(trial.replace(state="planned", details=ENQUEUED))
            curve = {step: value for step, value in trial.curve.items() if step < record["step"]}
            return self._keep(
                trial.replace(
                    state="interrupted", curve=curve | {int(record["step"]): float(record["value"])}
                )
            )
        if "started" not in record:
            return self._keep(self._ended(_result(cells[0], record), tuple(record.get("asked", cells[0]))))
        for trial in self._startable(cells, math.inf, restarts="repeat" not in record):
            attempts = trial.attempts + (-1 if record.get("closed") else 1)
            self._keep(trial.replace(state="interrupted", attempts=attempts))


def open_store(grid: Grid, path: PathLike | None, job: Mapping[str, Any] | None = None) -> Store:
    """The store at `path`, or one in memory if that is None."""
    return Store(grid) if path is None else JournalStore(grid, path, job)


def read(path: Path) -> list[Trial]:
    """A journal's results with their `params`, whatever its space. It takes no lock."""
    job, records = journal.read(path)
    try:
        axes = [
            {"name": name, "levels": levels, "positions": None, "categorical": False}
            for name, levels in job["grid"]
        ]
        for axis, parts in zip(axes, job.get("parts", ()), strict=False):
            axis["parts"] = parts
        grid = Grid.from_json(axes)
        trials = [_result(tuple(record["cell"]), record) for record in records if "cell" in record]
        return [trial.replace(params=grid.params_of(trial.cell)) for trial in trials]
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise InputError(f"{path} is damaged, or is not the journal of a search.") from error


def _record(trial: Trial, asked: Cell) -> dict[str, Any]:
    record: dict[str, Any] = {"cell": trial.cell, "value": None if math.isnan(trial.value) else trial.value}
    if trial.state == "failed" or trial.note:
        record["error" if trial.state == "failed" else "note"] = trial.note
    if asked != trial.cell:
        record["asked"] = asked
    if trial.values.keys() - {OBJECTIVE} or "note" in record:
        record["values"] = dict(trial.values)
    if trial.step:
        record |= {"curve": [*trial.curve.items()], "step": trial.step, "stopped": trial.state == "pruned"}
    return record if trial.details is None else {**record, "details": trial.details}


def _result(cell: Cell, record: Mapping[str, Any]) -> Trial:
    note = record.get("error", record.get("note"))
    note = note and str(note)
    if "values" in record:
        values = {name: float(value) for name, value in dict(record["values"]).items()}
        trial = Trial(cell, "failed" if "error" in record else "done", values, note, record.get("details"))
    else:
        value = math.nan if record["value"] is None else float(record["value"])
        trial = Trial.ended(cell, value, note, record.get("details"))
    curve = {int(step): float(value) for step, value in record.get("curve", ())}
    return trial.replace(
        state="pruned" if record.get("stopped") else trial.state, curve=curve, step=int(record.get("step", 0))
    )


def _job(grid: Grid, given: dict[str, Any], path: Path) -> dict[str, Any]:
    """What the header must say. The levels and functions that it has already need only be alike."""
    axes = grid.to_json()
    marks = functions.marks([[axis.levels for axis in grid.modes], given.get("functions")])
    job = {"grid": [[axis["name"], axis["levels"]] for axis in axes], **given, "functions": marks}
    if grid.has_ranges:
        job["parts"] = [axis["parts"] for axis in axes]
    if isinstance(recorded := journal.recorded_job(path), dict):
        if _are_alike(job["grid"], recorded.get("grid")):
            job["grid"] = recorded["grid"]
        if functions.are_same(marks, migrations.search_job(recorded, marks)["functions"]):
            job["functions"] = recorded.get("functions")
    return job


def _are_alike(first: Any, second: Any) -> bool:
    """Levels on a log scale differ in their last digit from one processor to another."""
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(_are_alike, first, second))
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=1e-14)
    return json.dumps(first, sort_keys=True) == json.dumps(second, sort_keys=True)


def _close(writer: journal.Journal, waiting: Mapping[int, Trial]) -> None:
    """Notes that the running trials were left in good order, and did not kill the process."""
    running = sorted(trial.cell for trial in waiting.values() if trial.state == "running")
    with contextlib.closing(writer), contextlib.suppress(OSError):
        if running and is_stopping_on_purpose():
            writer.append({"started": running, "closed": True})
