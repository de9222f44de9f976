"""One call that optimises a function within a budget."""

import contextlib
import inspect
import logging
import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import joblib

from jtc.errors import InputError, check_count, check_number, listing
from jtc.io.progress import Bar
from jtc.search.advice import Advice
from jtc.search.ask_tell import Search
from jtc.trials.evaluation import evaluate, with_seconds
from jtc.trials.trial import Trial

_ADVICE_FROM, _ADVICE_EVERY = 15, 5  # Results. Advice from fewer is too often wrong to stop on.


def optimize(
    function: Callable[[dict[str, Any]], Any],
    space: Any,
    budget: int | None = None,
    *,
    max_cost: float | None = None,
    timeout: float | None = None,
    until: Callable[[Advice], object] | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
    **options: Any,
) -> Search:
    """Optimises a function until the first budget is spent. A budget never cuts a run short.

    Args:
      function: from a dict of parameters to a result, as for `Search.tell`. If it raises, the trial fails.
        With `steps`, it yields a result at each step, and is closed when its run is stopped.
      space: as for `Search`.
      budget: a number of results. Those in the journal or in `results` count too.
      max_cost: a sum of the outcome `cost`, likewise. With only a `fidelity` or `steps`, it is in full runs.
      timeout: seconds, from this call.
      until: stops the search once `until(search.advice())` is true.
      n_jobs: how many of joblib's workers evaluate at once. With `steps`, they are threads.
      progress: whether to show it.
      **options: those of `Search`.

    Returns:
      The closed `Search`.

    Examples:
      >>> import jtc
      >>> jtc.optimize(lambda params: -params["x"] ** 2, {"x": [-2, 1, 3]}, 3, progress=False).best_params
      {'x': 1}
    """
    if budget is None and max_cost is None and timeout is None and until is None:
        raise InputError("Give a budget: a number of evaluations, `max_cost`, `timeout` or `until`.")
    if budget is not None:
        check_count("budget", budget)
    for name, limit in (("max_cost", max_cost), ("timeout", timeout)):
        if limit is not None:
            check_number(name, limit, above=0)
    if max_cost is not None and all(options.get(name) is None for name in ("cost", "fidelity", "steps")):
        raise InputError("max_cost needs `cost`, the name of an outcome, a `fidelity` or `steps`.")
    if inspect.isgeneratorfunction(function) and options.get("steps") is None:
        raise InputError("The function yields, so give `steps`: how many results a full run has.")
    if until is not None and not callable(until):
        raise InputError(f"until must be a function of the search's advice, not {until!r}.")
    deadline, batch = time.monotonic() + (timeout or math.inf), joblib.effective_n_jobs(n_jobs)
    with Search(space, **options) as search:
        ended, advised = len(search.store.results()), _ADVICE_FROM - _ADVICE_EVERY
        with Bar("Searching", budget, min(ended, budget or ended), shown=progress, leave=True) as bar:
            while budget is None or ended < budget:
                trials = search.store.trials()
                if time.monotonic() > deadline or (max_cost and search.goal.spent(trials) >= max_cost):
                    break
                if until and ended >= advised + _ADVICE_EVERY:
                    advised = ended
                    if until(search.advice()):
                        break
                # One of the interrupted cells may have killed the process, and must not take others with it.
                size = 1 if any(trial.state == "interrupted" for trial in trials) else batch
                if not (started := search.reserve(size if budget is None else min(size, budget - ended))):
                    break
                for trial in _outcomes(function, search, started, n_jobs):
                    if trial.note and trial.state != "pruned":
                        params = search.grid.params_of(trial.cell)
                        logging.getLogger("jtc").warning("%s %s. %s", params, trial.state, trial.note)
                    best = search.best_value if progress else None
                    bar.update(note=f"Best: {best:g}" if best is not None else "")
                ended = len(search.store.results())
                if budget is None and ended >= _ADVICE_FROM:  # No other budget might ever end it.
                    _check_some_success(search)
    _check_some_success(search)
    if ended and search.best_value is None:
        goal = search.goal
        wanted = [
            "whole",
            *["at full fidelity"] * bool(goal.fidelity),
            *["within the limits"] * bool(goal.limits),
        ]
        logging.getLogger("jtc").warning("No result is %s yet, so there is no best.", listing(wanted))
    return search


def _outcomes(
    function: Callable[[dict[str, Any]], Any], search: Search, started: Sequence[Trial], n_jobs: int | None
) -> Iterator[Trial]:
    """Records and yields each trial that ends. If a worker dies, joblib drops all the unfinished ones."""
    if search.goal.steps:
        runs = (joblib.delayed(_follow)(function, search, trial) for trial in started)
        yield from joblib.Parallel(n_jobs, "threading", "generator_unordered")(runs)
        return
    waiting = list(started)
    try:
        for trial in evaluate(function, search.grid, [x.cell for x in started], n_jobs, search.goal):
            search.store.finish(trial)
            waiting.remove(next(x for x in waiting if x.cell == trial.cell))
            yield trial
    except BrokenProcessPool:
        yield from (trial for trial in (search.store.lose(x.number) for x in waiting) if trial.has_ended)


def _follow(function: Callable[[dict[str, Any]], Any], search: Search, trial: Trial) -> Trial:
    """A run that ends sooner by itself, as on its own early stopping, is done with its last result."""
    note, result, start = None, None, time.perf_counter()

    def yielded() -> Generator[Any, None, None]:
        nonlocal note
        try:
            if isinstance(run := function(dict(trial.params)), Iterable) and not isinstance(run, Mapping):
                return (yield from run)
        except Exception as error:  # The user's function may raise anything.
            note = f"{type(error).__name__}: {error}"
            return
        raise InputError(f"With `steps`, the function must yield a result at each step, not return {run!r}.")

    def ended(running: Trial, _: object) -> Trial:
        ending = search.goal.trial(trial.cell, None if note else result, note)
        return running.replace(state=ending.state, values=ending.values, note=ending.note, holder=None)

    with contextlib.closing(yielded()) as results:
        for step, told in enumerate(results, start=1):
            result = with_seconds(search.goal, told, start)
            if not search.report(trial.params, step, result):
                break
        else:
            search.store.update(trial.cell, ended)
    return next(each for each in reversed(search.store.results()) if each.number == trial.number)


def _check_some_success(search: Search) -> None:
    results = search.store.results()
    if results and all(trial.state == "failed" for trial in results):
        raise InputError(f"All {len(results)} evaluations failed. The first: {results[0].note}")
