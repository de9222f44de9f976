"""`CompletionSearchCV`: scikit-learn's `GridSearchCV`, on a budget.

`BaseSearchCV.fit` is replaced, not extended. Its `evaluate_candidates` draws shuffled folds again in each
round, raises when a whole round fails, and cannot take results from a journal.
"""

import collections
import copy
import functools
import itertools
import math
import numbers
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from sklearn.base import _fit_context, clone, is_classifier
from sklearn.metrics._scorer import _MultimetricScorer
from sklearn.model_selection import ParameterGrid, _validation, check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import check_random_state, indexable, parallel
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import _check_method_params, check_is_fitted

from jtc.completion import Completion, complete
from jtc.errors import InputError
from jtc.search import Search, design
from jtc.search.evaluation import as_finished
from jtc.search.stores import open_store
from jtc.search.trial import Trial
from jtc.space import levels
from jtc.space.grid import Cell, Grid
from jtc.space.levels import INACTIVE
from jtc.space.region import Region

__all__ = ["CompletionSearchCV"]

Fold = dict[str, Any]  # What scikit-learn reports of one fit.


class CompletionSearchCV(BaseSearchCV):
    """Cross-validates `n_iter` candidates of `param_grid`, each chosen from the results before it.

    The other arguments and the attributes are `GridSearchCV`'s. `cv_results_` holds measured scores only,
    in the grid's order, and `completion_` has the predicted ones. Of several metrics, the search follows
    the one that `refit` names, or else the first.

    Args:
      batch_size: the candidates in each round after the first. Raise it to occupy more workers than folds.
      journal: a file that keeps every finished candidate. The same fit resumes from it.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseSearchCV._parameter_constraints,
        "param_grid": [dict, list],
        "n_iter": [Interval(numbers.Integral, 1, None, closed="left")],
        "batch_size": [Interval(numbers.Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
        "journal": [str, os.PathLike, None],
    }

    def __init__(
        self,
        estimator: Any,
        param_grid: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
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
        self.n_iter = n_iter
        self.random_state = random_state
        self.batch_size = batch_size
        self.journal = journal

    @property
    def completion_(self) -> Completion:
        """The mean test score of every candidate, measured or predicted. Computed on first use."""
        check_is_fitted(self)
        return self._surface.completion

    @_fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        scorers, _ = self._get_scorers()
        X, y = indexable(X, y)
        params = _check_method_params(X, params=params)
        routed = self._get_routed_params_for_fit(params)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(X, y, **routed.splitter.split))
        if not splits:
            raise InputError("No fits were performed, because cv gave no split.")
        self.n_splits_ = len(splits)
        parts = ParameterGrid(self.param_grid).param_grid
        grid = Grid(parts if any(parts) else {"": [INACTIVE]})

        task = self._init_callback_context(max_subtasks=1 + (self.refit is not False))
        task.call_on_fit_task_begin(estimator=self, X=X, y=y)
        arguments = {
            "X": X,
            "y": y,
            "scorer": scorers,
            "fit_params": routed.estimator.fit,
            "score_params": routed.scorer.score,
            "return_train_score": self.return_train_score,
            "return_times": True,
            "error_score": self.error_score,
            "verbose": self.verbose,
            "caller": self,
        }
        job = None if self.journal is None else self._job((X, y, params), splits)
        seed = int(check_random_state(self.random_state).randint(2**31))
        # A budget that covers the grid needs no model.
        initial = self.n_iter if self.n_iter >= Region.of(grid).size else design.size(grid)
        with open_store(grid, self.journal, job) as store:
            self._search(
                Search(grid, seed=seed, initial=initial, store=store), initial, arguments, splits, task
            )
        results = sorted(store.results(), key=_grid_order(grid, parts))

        self._surface = _Surface(grid, [(each.cell, each.value) for each in results], seed)
        self._store(grid, results)
        self.scorer_ = scorers._scorers if isinstance(scorers, _MultimetricScorer) else scorers
        if self.refit:
            self._refit(X, y, routed.estimator.fit, task.subcontext(task_name="refit-with-best-params"))
        task.call_on_fit_task_end(estimator=self, X=X, y=y)
        return self

    def _job(self, data: Any, splits: Sequence[Any]) -> dict[str, Any]:
        """All that decides a candidate's record, but for the grid."""
        return {
            "estimator": levels.identity(self.estimator),
            "data": joblib.hash(data),
            "folds (give a shuffling cv a random_state)": joblib.hash(splits),
            "scoring": levels.identity([self.scoring, self.refit if isinstance(self.refit, str) else None]),
            "error_score": levels.identity(self.error_score),
            "return_train_score": self.return_train_score,
        }

    def _search(
        self, search: Search, initial: int, arguments: Mapping[str, Any], splits: Sequence[Any], root: Any
    ) -> None:
        results, budget = search.store.results(), min(self.n_iter, Region.of(search.grid).size)
        fits = max(budget - len(results), 0) * len(splits)
        if self.verbose:
            print(f"Fitting {len(splits)} folds for each of {fits // len(splits)} candidates")
        task = root.subcontext(task_name="search", max_subtasks=fits, sequential_subtasks=False)
        task.call_on_fit_task_begin(estimator=self)
        numbered = itertools.count()

        def calls(cells: Sequence[Cell]) -> Iterator[Any]:
            for cell, (at, (train, test)) in itertools.product(cells, enumerate(splits)):
                yield parallel.delayed(_fit_fold)(
                    (cell, at),
                    clone(self.estimator),
                    **arguments,
                    train=train,
                    test=test,
                    parameters=search.grid.params(cell),
                    split_progress=(at, len(splits)),
                    callback_ctx=task.subcontext(
                        task_name="candidate-split-evaluation", task_id=next(numbered)
                    ),
                )

        while len(results) < budget:
            count = min(max(self.batch_size, initial - len(results)), budget - len(results))
            cells = [trial.cell for trial in search.reserve(count)]
            if not cells:
                break
            folds: dict[Cell, dict[int, Fold]] = collections.defaultdict(dict)
            # A list, since a subcontext made while `self` is being pickled would break the pickling.
            finished = as_finished(
                [*calls(cells)], self.n_jobs, parallel.Parallel, pre_dispatch=self.pre_dispatch
            )
            for (cell, at), fold in finished:
                folds[cell][at] = fold
                if len(folds[cell]) == len(splits):
                    search.store.finish(self._result(cell, [folds[cell][at] for at in range(len(splits))]))
            results = search.store.results()
        task.call_on_fit_task_end(estimator=self)

    def _result(self, cell: Cell, folds: Sequence[Fold]) -> Trial:
        """A failed fit is a failure to the search, whatever `error_score` puts in `cv_results_`."""
        details = [{name: _plain(entry) for name, entry in fold.items()} for fold in folds]
        error = next((fold["fit_error"] for fold in folds if fold["fit_error"]), None)
        scores = [fold["test_scores"] for fold in details]
        if isinstance(scores[0], dict) and not error:
            metric = self.refit if self.refit in scores[0] else next(iter(scores[0]))
            scores = [score[metric] for score in scores]
        return Trial.ended(cell, math.nan if error else float(np.mean(scores)), error, details)

    def _store(self, grid: Grid, results: Sequence[Trial]) -> None:
        folds = copy.deepcopy([fold for result in results for fold in result.details])
        _validation._warn_or_raise_about_fit_failures(folds, self.error_score)
        if callable(self.scoring):
            _validation._insert_error_scores(folds, self.error_score)
        self.cv_results_ = self._format_results(
            [grid.params(each.cell) for each in results], self.n_splits_, folds
        )
        self.multimetric_ = isinstance(folds[0]["test_scores"], dict)
        if self.multimetric_:
            self._check_refit_for_multimetric(folds[0]["test_scores"])
        if self.refit or not self.multimetric_:
            metric = self.refit if self.multimetric_ else "score"
            self.best_index_ = self._select_best_index(self.refit, metric, self.cv_results_)
            self.best_params_ = self.cv_results_["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]

    def _refit(self, X: Any, y: Any, fit_params: Mapping[str, Any], task: Any) -> None:
        self.best_estimator_ = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        with task.propagate_callback_context(self.best_estimator_):
            task.call_on_fit_task_begin(estimator=self, X=X, y=y)
            start = time.perf_counter()
            self.best_estimator_.fit(*((X,) if y is None else (X, y)), **fit_params)
            self.refit_time_ = time.perf_counter() - start
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_
        task.call_on_fit_task_end(estimator=self, X=X, y=y)


class _Surface:
    def __init__(self, grid: Grid, measured: list[tuple[Cell, float]], seed: int) -> None:
        self._grid, self._measured, self._seed = grid, measured, seed

    @functools.cached_property
    def completion(self) -> Completion:
        return complete(self._measured, grid=self._grid, seed=self._seed)


def _fit_fold(label: Any, estimator: Any, **arguments: Any) -> tuple[Any, Fold]:
    return label, _validation._fit_and_score(estimator, **arguments)


def _plain(entry: Any) -> Any:
    if isinstance(entry, dict):
        return {name: float(score) for name, score in entry.items()}
    return entry if entry is None or isinstance(entry, str) else float(entry)


def _grid_order(grid: Grid, parts: Sequence[Mapping[str, Any]]) -> Callable[[Trial], list[int]]:
    """`ParameterGrid`'s order, so that a tie goes to the candidate that `GridSearchCV` would choose."""
    boxes = [Region([box]) for box in Region.of(grid).boxes]
    listed = [
        {
            grid.names.index(name): [grid.level_index(name, level) for level in part[name]]
            for name in sorted(part)
        }
        for part in parts
    ]

    def key(result: Trial) -> list[int]:
        at = next(at for at, box in enumerate(boxes) if box.contains(np.array([result.cell]))[0])
        return [at, *(own.index(result.cell[axis]) for axis, own in listed[at].items())]

    return key
