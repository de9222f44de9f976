"""One call that optimises a function within a budget."""

import logging
import math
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
        results = search._ledger.results
        with tqdm(total=budget, initial=min(len(results), budget), unit="cell", disable=not progress) as bar:
            while cells := search._ask(min(batch, max(budget - len(results), 0))):
                for result in evaluate(function, search.grid, cells, n_jobs):
                    search._tell(result)
                    if math.isnan(result.value):
                        failed = search.grid.params(result.cell)
                        logging.getLogger("jtc").warning("%s failed. %s", failed, results[-1].error)
                    if progress:
                        bar.set_postfix(best=search.best_value, refresh=False)
                    bar.update()
    if results and search.best_value is None:
        raise InputError(f"All {len(results)} evaluations failed. The first: {results[0].error}")
    return search
