"""Evaluates cells on joblib's workers. Searches and tensor generators share this."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import joblib
from joblib.parallel import MultiprocessingBackend, get_active_backend

from jtc.grid.grid import Cell, Grid
from jtc.trials.goal import Goal
from jtc.trials.trial import SECONDS, Trial


def evaluate(
    function: Callable[[dict[str, Any]], Any],
    grid: Grid,
    cells: Iterable[Cell],
    n_jobs: int | None = None,
    goal: Goal | None = None,
) -> Iterator[Trial]:
    """Yields the trial of `function(levels)` for each cell as it finishes. One that raises has failed.

    Cells are a search's if there is a `goal`, and else indices.
    """
    params = grid.params if goal is None else grid.params_of
    goal = goal or Goal.of(grid)
    jobs = (joblib.delayed(_attempt)(function, cell, params(cell), goal) for cell in cells)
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


def _attempt(
    function: Callable[[dict[str, Any]], Any], cell: Cell, params: dict[str, Any], goal: Goal
) -> Trial:
    start, note = time.perf_counter(), None
    try:
        result = function(params)
    except Exception as error:  # The user's function may raise anything.
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):  # A library wrapped a Ctrl-C.
            raise KeyboardInterrupt from error
        result, note = None, f"{type(error).__name__}: {error}"
    return goal.trial(cell, with_seconds(goal, result, start), note)


def with_seconds(goal: Goal, result: Any, start: float) -> Any:
    """With the time since `start`, if the goal names it and the result lacks it."""
    if SECONDS in goal.names:
        others = [name for name in goal.names if name != SECONDS]
        if not isinstance(result, Mapping) and (result is None or len(others) == 1):
            result = {(others or [SECONDS])[0]: result}
        if isinstance(result, Mapping):
            result = {SECONDS: time.perf_counter() - start, **result}
    return result
