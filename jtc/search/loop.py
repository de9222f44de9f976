"""One call that optimises a function within a budget."""

import logging
from collections.abc import Callable
from typing import Any

import joblib
from tqdm import tqdm

from jtc.errors import InputError, check_count
from jtc.search.ask_tell import Search
from jtc.search.evaluation import evaluate


def optimize(
    function: Callable[[dict[str, Any]], float | None],
    space: Any,
    budget: int,
    *,
    n_jobs: int | None = None,
    progress: bool = True,
    **options: Any,
) -> Search:
    """Evaluates `function(params)` until there are `budget` results, and returns the closed `Search`.

    Results in the journal or in `results` count towards the budget. An evaluation that raises is recorded as
    failed, and the search goes on. `n_jobs` is joblib's, and `options` are those of `Search`.
    """
    check_count("budget", budget)
    batch = joblib.effective_n_jobs(n_jobs)
    with Search(space, **options) as search:
        ended = len(search.results)
        with tqdm(total=budget, initial=min(ended, budget), unit="cell", disable=not progress) as bar:
            while ended < budget and (started := search.reserve(min(batch, budget - ended))):
                for trial in evaluate(function, search.grid, [trial.cell for trial in started], n_jobs):
                    search.store.finish(trial)
                    if trial.error:
                        params = search.grid.params(trial.cell)
                        logging.getLogger("jtc").warning("%s failed. %s", params, trial.error)
                    if progress:
                        bar.set_postfix(best=search.best_value, refresh=False)
                    bar.update()
                ended += len(started)
    results = search.store.results()
    if results and search.best_value is None:
        raise InputError(f"All {len(results)} evaluations failed. The first: {results[0].error}")
    return search
