"""`CompletionSearchCV`: a search in place of `GridSearchCV` or `RandomizedSearchCV`."""

import collections
import functools
import itertools
import math
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import check_random_state, parallel
from sklearn.utils.validation import check_is_fitted

from jtc.completion import Completion, complete
from jtc.errors import InputError, check_count
from jtc.grid import levels
from jtc.grid.grid import Cell
from jtc.io.journal import recorded_job
from jtc.redaction import redacted
from jtc.search import Search, design
from jtc.sklearn import fingerprints
from jtc.sklearn.internals import BudgetedSearchCV, Fold, fit_fold
from jtc.sklearn.space import Space
from jtc.trials.evaluation import as_finished
from jtc.trials.journal import open_store
from jtc.trials.store import Store
from jtc.trials.trial import Trial

__all__ = ["CompletionSearchCV"]
_UNBOUNDED_SCORERS = ("neg_", "mutual_info", "positive_likelihood")


class CompletionSearchCV(BudgetedSearchCV):
    """Cross-validates `n_iter` candidates of `param_grid`, each chosen from the results before it.

    `estimator`, `scoring`, `n_jobs`, `refit`, `cv`, `verbose`, `pre_dispatch`, `error_score`,
    `return_train_score` and the attributes are `GridSearchCV`'s. `cv_results_` holds measured scores only,
    in the grid's order, and `completion_` has the predicted ones. Of several metrics, the search follows
    the one that `refit` names, or else the first.

    Args:
      param_grid: for each parameter a list, a `jtc.Float`, a `jtc.Int` or a SciPy distribution. Or a list of
        such dicts.
      param_distributions: `RandomizedSearchCV`'s name for `param_grid`. Give one of the two.
      n_iter: how many candidates to try. If that covers a grid, the answer is `GridSearchCV`'s.
      random_state: seeds the choice of candidates.
      batch_size: the candidates in each round after the first. Raise it to occupy more workers than folds.
      journal: a file that keeps every finished candidate. The same fit resumes from it.

    Examples:
      >>> from sklearn import datasets, svm
      >>> search = CompletionSearchCV(svm.SVC(), {"C": [0.1, 1, 10, 100, 1000]}, n_iter=4, random_state=0)
      >>> search.fit(*datasets.load_iris(return_X_y=True)).best_score_.round(1).item()
      1.0
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        *,
        param_distributions: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        n_iter: int = 50,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        batch_size: int = 1,
        journal: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.param_grid = param_grid
        self.param_distributions = param_distributions
        self.n_iter = n_iter
        self.random_state = random_state
        self.batch_size = batch_size
        self.journal = journal

    @property
    def completion_(self) -> Completion:
        """The mean test score of every candidate, measured or predicted. Computed on first use."""
        check_is_fitted(self)
        return self._surface.completion

    def __dir__(self) -> list[str]:
        """As scikit-learn's, which lists what can be read, but without computing `completion_`."""
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            names = object.__dir__(self)
            return [name for name in names if hasattr(self, "_surface" if name == "completion_" else name)]

    def _evaluate(
        self, data: Any, splits: Sequence[Any], by_split: Sequence[Mapping[str, Any]], task: Any
    ) -> tuple[list[dict[str, Any]], list[Fold]]:
        if (self.param_grid is None) == (self.param_distributions is None):
            raise InputError("Give one of param_grid and param_distributions. They mean the same.")
        check_count("n_iter", self.n_iter)
        check_count("batch_size", self.batch_size)
        space = Space(self.param_distributions if self.param_grid is None else self.param_grid)
        seed = int(check_random_state(self.random_state).randint(2**31))
        job = None if self.journal is None else self._job(data, splits, Path(self.journal))
        with open_store(space.grid, self.journal, job) as store:
            self._search(space, store, seed, by_split, task)
        trials = sorted(store.results(), key=lambda trial: space.place(trial.cell))
        candidates = [space.params(trial.cell) for trial in trials]
        measured = [(space.index(trial.cell), trial.value) for trial in trials]
        scores = np.array([trial.value for trial in trials if trial.state == "done"])
        bounds = (0 if all(scores >= 0) else None, 1) if self._ends_at_one() and all(scores <= 1) else None
        self._surface = _Surface(measured, {"grid": space.real_grid, "seed": seed, "bounds": bounds})
        return candidates, [fold for trial in trials for fold in trial.details]

    def _ends_at_one(self) -> bool:
        """Whether 1 is a perfect score, as it is of accuracy and R², the defaults."""
        metric = self.scoring
        if isinstance(metric, list | tuple | dict):
            name = self.refit if self.refit in metric else next(iter(metric))
            metric = metric[name] if isinstance(metric, dict) else name
        is_default = metric is None and (is_classifier(self.estimator) or is_regressor(self.estimator))
        return is_default or (isinstance(metric, str) and not metric.startswith(_UNBOUNDED_SCORERS))

    def _job(self, data: Any, splits: Sequence[Any], journal: Path) -> dict[str, Any]:
        """All that decides a candidate's record, but for the grid."""
        recorded = recorded_job(journal)
        recorded = recorded if isinstance(recorded, dict) else {}  # The journal says what is wrong with it.
        contents = {"data": data, "folds (give a shuffling cv a random_state)": splits}
        return {
            "estimator": levels.identity(self.estimator),
            **{name: fingerprints.for_journal(part, recorded.get(name)) for name, part in contents.items()},
            "scoring": levels.identity([self.scoring, self.refit if isinstance(self.refit, str) else None]),
            "error_score": levels.identity(self.error_score),
            "return_train_score": self.return_train_score,
            "functions": [self.estimator, self.scoring],
        }

    def _search(
        self, space: Space, store: Store, seed: int, by_split: Sequence[Mapping[str, Any]], root: Any
    ) -> None:
        grid, ended, size = store.grid, len(store.results()), store.grid.region().size
        budget, splits = min(self.n_iter, size), range(len(by_split))
        initial = budget if budget == size else design.size(grid)  # To cover the grid needs no model.
        search, left = Search(grid, seed=seed, initial=initial, store=store), max(budget - ended, 0)
        if self.verbose:
            print(f"Fitting {len(splits)} folds for each of {left} candidates")
        task = root.subcontext(task_name="search", max_subtasks=left * len(splits), sequential_subtasks=False)
        task.call_on_fit_task_begin(estimator=self)
        task_ids = itertools.count()

        def call(cell: Cell, split: int) -> Any:
            subtask = task.subcontext(task_name="candidate-split-evaluation", task_id=next(task_ids))
            estimator, params = clone(self.estimator), space.params(cell)
            return parallel.delayed(fit_fold)((cell, split), estimator, params, subtask, by_split[split])

        while ended < budget:
            started = search.reserve(min(max(self.batch_size, initial - ended), budget - ended))
            if not started:
                break
            # A list, since a subcontext made while `self` is being pickled would break the pickling.
            calls = [call(trial.cell, split) for trial in started for split in splits]
            finished = as_finished(calls, self.n_jobs, parallel.Parallel, pre_dispatch=self.pre_dispatch)
            folds: dict[Cell, dict[int, Fold]] = collections.defaultdict(dict)
            for (cell, split), fold in finished:
                folds[cell][split] = fold
                if len(folds[cell]) == len(splits):
                    store.finish(self._trial(cell, [folds[cell][split] for split in splits]))
            ended += len(started)
        task.call_on_fit_task_end(estimator=self)

    def _trial(self, cell: Cell, folds: Sequence[Fold]) -> Trial:
        """A failed fit is a failure to the search, whatever `error_score` puts in `cv_results_`."""
        details = [{name: _plain(entry) for name, entry in fold.items()} for fold in folds]
        error = next((fold["fit_error"] for fold in folds if fold["fit_error"]), None)
        scores = [fold["test_scores"] for fold in details]
        if isinstance(scores[0], dict) and not error:
            metric = self.refit if self.refit in scores[0] else next(iter(scores[0]))
            scores = [score[metric] for score in scores]
        return Trial.ended(cell, math.nan if error else float(np.mean(scores)), error, details)


class _Surface:
    def __init__(self, measured: list[tuple[Cell, float]], options: Mapping[str, Any]) -> None:
        self._measured, self._options = measured, options

    @functools.cached_property
    def completion(self) -> Completion:
        return complete(self._measured, **self._options)


def _plain(entry: Any) -> Any:
    if isinstance(entry, dict):
        return {name: float(score) for name, score in entry.items()}
    return redacted(entry) if isinstance(entry, str) else None if entry is None else float(entry)
