"""The private names of scikit-learn that jtc uses. `tests/test_private_names.py` fails if one moves.

`BaseSearchCV.fit` is replaced, not extended. Its `evaluate_candidates` draws shuffled folds again in each
round, raises when a whole round fails, and cannot take results from a journal.
"""

import abc
import copy
import numbers
import os
import time
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from sklearn.base import _fit_context, clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._validation import (
    _fit_and_score,
    _insert_error_scores,
    _warn_or_raise_about_fit_failures,
)
from sklearn.utils import indexable

from jtc.errors import InputError

Fold = dict[str, Any]  # What scikit-learn reports of one fit.


class BudgetedSearchCV(BaseSearchCV):
    """Does all that `GridSearchCV.fit` does, but for choosing the candidates and running their fits."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseSearchCV._parameter_constraints,
        "param_grid": [dict, list, None],
        "param_distributions": [dict, list, None],
        "n_iter": [numbers.Integral],
        "batch_size": [numbers.Integral],
        "random_state": ["random_state"],
        "journal": [str, os.PathLike, None],
    }

    @_fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Runs the search and returns itself. `X`, `y` and `params` are as for `GridSearchCV.fit`."""
        scorers, _ = self._get_scorers()
        task = self._init_callback_context(max_subtasks=1 + (self.refit is not False))
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(params)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(X, y, **routed.splitter.split))
        if not splits:
            raise InputError("No fits were performed, because cv gave no split.")
        self.n_splits_ = len(splits)

        hooks = routed.get("callback", {})  # Their metadata, which scikit-learn routes from 1.10 on.
        begin = {"estimator": self, "X": X, "y": y, "metadata": hooks.get("on_fit_task_begin")}
        end = {**begin, "metadata": hooks.get("on_fit_task_end")}
        task.call_on_fit_task_begin(**begin)
        shared = {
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
            **({"callback_params": hooks} if hooks else {}),
        }
        by_split = [
            {**shared, "train": train, "test": test, "split_progress": (split, len(splits))}
            for split, (train, test) in enumerate(splits)
        ]
        self._set_results(*self._evaluate((X, y, params), splits, by_split, task))
        self.scorer_ = getattr(scorers, "_scorers", scorers)  # Several are given by name.
        if self.refit:
            self.best_estimator_ = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
            refitting = task.subcontext(task_name="refit-with-best-params")
            with refitting.propagate_callback_context(self.best_estimator_):
                refitting.call_on_fit_task_begin(**begin)
                start = time.perf_counter()
                self.best_estimator_.fit(*((X,) if y is None else (X, y)), **routed.estimator.fit)
                self.refit_time_ = time.perf_counter() - start
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_
            refitting.call_on_fit_task_end(**end)
        task.call_on_fit_task_end(**end)
        return self

    @abc.abstractmethod
    def _evaluate(
        self, data: Any, splits: Sequence[Any], by_split: Sequence[Mapping[str, Any]], task: Any
    ) -> tuple[list[dict[str, Any]], list[Fold]]:
        """The candidates that were tried, and their folds. `by_split` has the arguments of `fit_fold`."""

    def _get_fitted_attr_html(self, doc_link: str = "") -> Any:
        """A notebook's view reads every attribute, so it gets a copy that has no `completion_` to compute."""
        shown = copy.copy(self)
        shown.__dict__.pop("_surface", None)
        return BaseSearchCV._get_fitted_attr_html(shown, doc_link)

    def _set_results(self, candidates: list[dict[str, Any]], folds: list[Fold]) -> None:
        _warn_or_raise_about_fit_failures(folds, self.error_score)
        if callable(self.scoring):
            _insert_error_scores(folds, self.error_score)
        self.cv_results_ = self._format_results(candidates, self.n_splits_, folds)
        self.multimetric_ = isinstance(folds[0]["test_scores"], dict)
        if self.multimetric_:
            self._check_refit_for_multimetric(folds[0]["test_scores"])
        if self.refit or not self.multimetric_:
            metric = self.refit if self.multimetric_ else "score"
            self.best_index_ = self._select_best_index(self.refit, metric, self.cv_results_)
            self.best_params_ = self.cv_results_["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]


def fit_fold(
    label: Any, estimator: Any, params: Mapping[str, Any], task: Any, arguments: Mapping[str, Any]
) -> tuple[Any, Fold]:
    return label, _fit_and_score(estimator, parameters=params, callback_ctx=task, **arguments)
