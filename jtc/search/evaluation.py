"""Evaluates cells on joblib's workers. Searches and tensor generators share this."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import joblib
from joblib.parallel import MultiprocessingBackend, get_active_backend

from jtc.errors import InputError
from jtc.search.trial import Trial
from jtc.space.grid import Cell, Grid


def evaluate(
    function: Callable[[dict[str, Any]], Any], grid: Grid, cells: Iterable[Cell], n_jobs: int | None = None
) -> Iterator[Trial]:
    """Yields the trial of `function(levels)` for each cell as it finishes. One that raises has failed."""
    jobs = (joblib.delayed(_attempt)(function, cell, grid.params(cell)) for cell in cells)
    return as_finished(jobs, n_jobs)


def as_finished(
    jobs: Iterable[Any], n_jobs: int | None, runner: Any = joblib.Parallel, **options: Any
) -> Iterator[Any]:
    """Runs joblib's delayed calls, one to a batch, so that a finished one never waits to be recorded."""
    backend, _ = get_active_backend()
    if type(backend) is MultiprocessingBackend:
        # It forks, which can hang once JAX has started. Loky gives as many local processes, started afresh.
        options["backend"] = "loky"
    elif not backend.supports_return_generator:
        waiting, workers = iter(jobs), joblib.effective_n_jobs(n_jobs)
        rounds = iter(lambda: list(itertools.islice(waiting, workers)), [])
        return itertools.chain.from_iterable(map(runner(n_jobs, batch_size=1, **options), rounds))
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


def _attempt(function: Callable[[dict[str, Any]], Any], cell: Cell, params: dict[str, Any]) -> Trial:
    try:
        value = function(params)
    except Exception as error:  # The user's function may raise anything.
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):  # A library wrapped a Ctrl-C.
            raise KeyboardInterrupt from error
        return Trial.ended(cell, math.nan, f"{type(error).__name__}: {error}")
    return Trial.ended(cell, as_value(value))
