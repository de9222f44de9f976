"""A hyperparameter tensor: the cross-validated score of a scikit-learn estimator at every setting."""

import importlib.util
import os
import pkgutil
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.pipeline import Pipeline

from jtc.errors import InputError, check_choice, check_flag
from jtc.grid import levels as level_format
from jtc.grid.bounds import OPEN, Bounds
from jtc.grid.grid import Cell
from jtc.tasks import samples
from jtc.tasks.generation import Task, checked_settings
from jtc.trials.evaluation import evaluate
from jtc.trials.trial import Trial

FAMILIES = {
    "knn": "sklearn.neighbors:KNeighborsClassifier",
    "decision_tree": "sklearn.tree:DecisionTreeClassifier",
    "random_forest": "sklearn.ensemble:RandomForestClassifier",
    "extra_trees": "sklearn.ensemble:ExtraTreesClassifier",
    "gradient_boosting": "sklearn.ensemble:GradientBoostingClassifier",
    "svm": "sklearn.svm:SVC",
}
_PREPROCESSING = ("smote", "scaler", "pca")  # In the order that the paper's tensors were made with.
# By a pattern for the scorer's name.
_SCORE_BOUNDS: dict[str, Bounds] = {
    r"(balanced_|top_k_)?accuracy|average_precision|(f1|jaccard|precision|recall|roc_auc)(_\w+)?": (0, 1),
    r"matthews_corrcoef": (-1, 1),
    r"r2|explained_variance|d2_\w+": (None, 1),
    r"neg_\w+": (None, 0),
}


class EstimatorTask(Task):
    """A grid of a scikit-learn estimator's settings, scored by cross-validation, for `generate`.

    Args:
      dataset: a CSV, TSV or Parquet file, or breast_cancer, diabetes, digits, iris or wine.
      model: knn, decision_tree, random_forest, extra_trees, gradient_boosting or svm; an import path such
        as "sklearn.linear_model:Ridge"; or an estimator.
      axes: the levels of the estimator's parameters, and of `smote` (a flag), `scaler` (None, "minmax" or
        "standard") and `pca` (None or a count). Those three are fitted in that order, inside each fold.
      fixed: such settings that do not vary.
      target: the column to predict, by default the last.
      drop: columns to leave out.
      positive: of two classes, the positive one for F1. By default it is the one that sorts last.
      scoring: a scikit-learn scorer's name. By default f1, f1_weighted for more classes, or r2.
      folds: from 2 to 20. Every class needs that many rows.
      stratified: False for plain shuffled folds.
      seed: of the folds and the models.
    """

    kind = "NDL"

    def __init__(
        self,
        *,
        dataset: str | os.PathLike[str],
        model: Any,
        axes: Mapping[str, Sequence[Any]],
        fixed: Mapping[str, Any] | None = None,
        target: str = "",
        drop: Sequence[str] = (),
        positive: Any = "",
        scoring: str = "",
        folds: int = 5,
        stratified: bool = True,
        seed: int = 0,
    ) -> None:
        self._model, self._seed = _estimator(model, seed), seed
        known = [*_PREPROCESSING, *self._model.get_params()]
        self.grid, self._fixed = checked_settings(axes, fixed, known, type(self._model).__name__)
        self._check_preprocessing()
        self._samples = samples.load(dataset, target, drop, positive, is_classifier(self._model))
        self._splits = self._samples.splits(folds, seed, stratified)
        self._scoring = scoring or {0: "r2", 2: "f1"}.get(len(self._samples.classes), "f1_weighted")
        check_choice("scoring", self._scoring, get_scorer_names())
        known_bounds = (ends for name, ends in _SCORE_BOUNDS.items() if re.fullmatch(name, self._scoring))
        self.bounds = next(known_bounds, OPEN)
        self.description = (
            f"{folds}-fold {self._scoring} of {type(self._model).__name__} on {self._samples.describe()}."
        )
        self.job = {
            "model": _described(self._model),
            "fixed": level_format.encode(self._fixed),
            "data": self._samples.checksum(),
            **{"scoring": self._scoring, "folds": folds, "stratified": bool(stratified), "seed": seed},
        }

    def results(self, cells: Sequence[Cell], n_jobs: int | None) -> Iterator[Trial]:
        """Evaluates the `cells` on `n_jobs` of joblib's workers."""
        return evaluate(self.score, self.grid, cells, n_jobs)

    def score(self, params: Mapping[str, Any]) -> float:
        """The mean over the folds, at `params`, which has one level of each axis."""
        features, target, scorer = self._samples.features, self._samples.target, get_scorer(self._scoring)
        pipeline, scores = self._pipeline({**self._fixed, **params}), []
        # Too few iterations is a level like any other.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for training, test in self._splits:
                fitted = clone(pipeline).fit(features[training], target[training])
                scores.append(scorer(fitted, features[test], target[test]))
        return float(np.mean(scores))

    def _pipeline(self, settings: dict[str, Any]) -> Any:
        smote, scaler, pca = (settings.pop(name, None) for name in _PREPROCESSING)
        encoding, steps = self._samples.encoding(), samples.scaler(scaler)
        if pca is not None:
            steps.append(("pca", PCA(pca, random_state=self._seed)))
        steps.append(("model", clone(self._model).set_params(**clone(settings, safe=False))))
        if not smote:
            return Pipeline([*encoding, *steps])
        import imblearn.over_sampling
        import imblearn.pipeline

        oversampler = imblearn.over_sampling.SMOTE(random_state=self._seed)
        return imblearn.pipeline.Pipeline([*encoding, ("smote", oversampler), *steps])

    def _check_preprocessing(self) -> None:
        levels = {**{name: (value,) for name, value in self._fixed.items()}, **self.grid.axes}
        for level in levels.get("scaler", ()):
            samples.scaler(level)
        for level in levels.get("smote", ()):
            check_flag("smote", level)
            if level and not importlib.util.find_spec("imblearn"):
                raise InputError("SMOTE needs imbalanced-learn: pip install 'jtc[smote]'")


def _estimator(model: Any, seed: int) -> Any:
    if isinstance(model, str) and not {".", ":"} & set(model):
        check_choice("model", model, FAMILIES)
    try:
        found = pkgutil.resolve_name(FAMILIES.get(model, model)) if isinstance(model, str) else model
        estimator = clone(found() if callable(found) else found)
        if not (is_classifier(estimator) or is_regressor(estimator)):
            raise TypeError("it is neither a classifier nor a regressor")
    except Exception as error:  # The user's module may raise anything.
        raise InputError(f"Cannot make an estimator of {model!r}: {error}") from error
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unseeded, seed))


def _described(estimator: Any) -> str:
    """Text that identifies it in a journal. Defaults are left out, since scikit-learn may add new ones."""
    unabridged = {"N_CHAR_MAX": 10**9} if isinstance(estimator, BaseEstimator) else {}
    with config_context(print_changed_only=True):
        text = estimator.__repr__(**unabridged)
    return " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text).split())
