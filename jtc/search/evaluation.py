"""Evaluates cells, records the results, and resumes. Searches and tensor generators share this."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import joblib

from jtc.errors import InputError
from jtc.io.journal import Journal
from jtc.space.grid import Grid
from jtc.space.observations import checked_index

Cell = tuple[int, ...]


class Result(NamedTuple):
    """`value` is NaN if the evaluation failed, and `error` then says why. `details` is any JSON."""

    cell: Cell
    value: float
    error: str | None = None
    details: Any = None


class Ledger:
    """The results on a grid so far, kept in a journal at `path` unless that is None.

    `job` holds whatever else decides the results, so that a journal of another job is refused.
    """

    def __init__(
        self, grid: Grid, path: str | os.PathLike[str] | None = None, job: Mapping[str, Any] | None = None
    ) -> None:
        self.grid = grid
        self.results: list[Result] = []
        self.finished: set[Cell] = set()
        self._started: dict[Cell, None] = {}
        axes = [[axis["name"], axis["levels"]] for axis in grid.to_json()]
        self._journal = None if path is None else Journal(path, {"grid": axes, **(job or {})})
        for line, record in enumerate(self._journal.records if self._journal else (), start=2):
            try:
                self._replay(record)
            except (KeyError, TypeError, ValueError) as error:
                self.close()
                raise InputError(f"{path} is damaged at line {line}. Remove that line to go on.") from error

    @property
    def unfinished(self) -> list[Cell]:
        """Cells that were started and have no result, oldest first."""
        return list(self._started)

    def start(self, cells: Iterable[Cell]) -> None:
        self._write({"started": [list(cell) for cell in cells]})

    def record(self, result: Result) -> None:
        """Returns once the result is on disk. A value that is not finite counts as a failure."""
        record: dict[str, Any] = {"cell": list(result.cell), "value": result.value}
        if not math.isfinite(result.value):
            record |= {"value": None, "error": result.error or f"The value was {result.value}."}
        self._write(record if result.details is None else {**record, "details": result.details})

    def close(self) -> None:
        if self._journal:
            self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _write(self, record: dict[str, Any]) -> None:
        if self._journal:
            self._journal.append(record)
        self._replay(record)

    def _replay(self, record: Mapping[str, Any]) -> None:
        index = checked_index(record["started"] if "started" in record else [record["cell"]], self.grid.shape)
        cells = [tuple(cell) for cell in index.tolist()]
        if "started" in record:
            self._started |= dict.fromkeys(cell for cell in cells if cell not in self.finished)
            return
        value = math.nan if record["value"] is None else float(record["value"])
        self.results.append(Result(cells[0], value, record.get("error"), record.get("details")))
        self.finished.add(cells[0])
        self._started.pop(cells[0], None)


def evaluate(
    function: Callable[[dict[str, Any]], Any], grid: Grid, cells: Iterable[Cell], n_jobs: int | None = None
) -> Iterator[Result]:
    """Yields the result of `function(levels)` for each cell as it finishes. One that raises has failed."""
    jobs = (joblib.delayed(_attempt)(function, cell, grid.params(cell)) for cell in cells)
    return as_finished(jobs, n_jobs)


def as_finished(
    jobs: Iterable[Any], n_jobs: int | None, runner: Any = joblib.Parallel, **options: Any
) -> Iterator[Any]:
    """Runs joblib's delayed calls, one to a batch, so that a finished one never waits to be recorded."""
    return runner(n_jobs, return_as="generator_unordered", batch_size=1, **options)(jobs)


def as_value(value: Any) -> float:
    """What an evaluation gave, as a number. None is a failure."""
    try:
        if isinstance(value, str | bytes):
            raise TypeError
        return math.nan if value is None else float(value)
    except (TypeError, ValueError):
        raise InputError(
            f"An evaluation must give one number, or None if it failed, not {value!r}."
        ) from None


def _attempt(function: Callable[[dict[str, Any]], Any], cell: Cell, params: dict[str, Any]) -> Result:
    try:
        value = function(params)
    except Exception as error:  # The user's function may raise anything.
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):  # A library wrapped a Ctrl-C.
            raise KeyboardInterrupt from error
        return Result(cell, math.nan, f"{type(error).__name__}: {error}")
    return Result(cell, as_value(value))
