import os
import pickle

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.callback import FitCallback
from sklearn.datasets import load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import check_estimator

from jtc import InputError
from jtc.sklearn import CompletionSearchCV

X, y = load_iris(return_X_y=True)
PIPELINE = Pipeline([("scale", "passthrough"), ("model", SVC())])
GRIDS = [
    {"scale": [StandardScaler(), "passthrough"], "model__kernel": ["linear"], "model__C": [1, 0.01]},
    {"scale": [MinMaxScaler()], "model__C": np.logspace(-2, 2, 5), "model__gamma": [0.01, 0.1, 1, "scale"]},
    {"model": [DecisionTreeClassifier(random_state=0)], "model__max_depth": [None, 1]},
]


def test_a_full_budget_gives_the_answer_of_grid_search():
    options = {
        "scoring": ["accuracy", "f1_macro"],
        "refit": "f1_macro",
        "cv": GroupKFold(3),
        "return_train_score": True,
    }
    ours, theirs = (
        kind(PIPELINE, GRIDS, **options).fit(X, y, groups=np.arange(150) % 6)
        for kind in (CompletionSearchCV, GridSearchCV)
    )
    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    for name in (name for name in theirs.cv_results_ if "time" not in name):
        assert list(ours.cv_results_[name]) == list(theirs.cv_results_[name])
    assert (ours.best_index_, ours.best_params_, ours.best_score_) == (
        theirs.best_index_,
        theirs.best_params_,
        theirs.best_score_,
    )
    assert np.array_equal(ours.predict(X), theirs.predict(X))


def test_a_small_budget_measures_some_and_predicts_the_rest():
    search = CompletionSearchCV(PIPELINE, GRIDS, n_iter=14, cv=3, random_state=0).fit(X, y)
    full = GridSearchCV(PIPELINE, GRIDS, cv=3).fit(X, y).cv_results_
    rows = [full["params"].index(params) for params in search.cv_results_["params"]]
    assert len(set(rows)) == 14 and np.array_equal(
        search.cv_results_["mean_test_score"], full["mean_test_score"][rows]
    )
    restored = pickle.loads(pickle.dumps(search))
    assert restored.completion_.predict(full["params"])[rows] == pytest.approx(full["mean_test_score"][rows])
    assert len(restored.completion_.top(99)) == 26
    assert np.array_equal(
        clone(search).fit(X, y).cv_results_["mean_test_score"], full["mean_test_score"][rows]
    )


def test_every_candidate_gets_the_same_shuffled_folds():
    grid = {"cache_size": list(range(100, 120))}
    search = CompletionSearchCV(SVC(C=0.1), grid, n_iter=16, cv=KFold(3, shuffle=True)).fit(X, y)
    assert len(set(search.cv_results_["split0_test_score"])) == 1


def test_failed_candidates_keep_their_rows():
    grid = {"C": [*range(-12, 0), 1, 2]}
    with pytest.warns(FitFailedWarning):
        search = CompletionSearchCV(SVC(), grid, n_iter=13, cv=2, error_score=0, random_state=0).fit(X, y)
    assert search.best_params_["C"] > 0 and np.sum(search.cv_results_["mean_test_score"] == 0) >= 11
    with pytest.raises(ValueError, match="All the 4 fits failed"):
        CompletionSearchCV(SVC(), {"C": [-1, -2]}, cv=2).fit(X, y)
    with pytest.raises(ValueError, match="'C' parameter"):
        CompletionSearchCV(SVC(), grid, error_score="raise").fit(X, y)


def test_nested_cross_validation_and_an_empty_grid():
    ours, theirs = (
        cross_val_score(kind(SVC(), {"C": [0.01, 1]}, cv=2), X, y, cv=3)
        for kind in (CompletionSearchCV, GridSearchCV)
    )
    assert np.array_equal(ours, theirs)
    assert CompletionSearchCV(SVC(), {}).fit(X, y).best_params_ == {}


def test_an_interrupted_fit_resumes_from_its_journal(tmp_path):
    scored = []

    def scorer(estimator, X, y):
        if len(scored) == 7:
            scored.append("interrupted")
            raise KeyboardInterrupt
        scored.append(estimator.C)
        return {"accuracy": estimator.score(X, y)}

    search = CompletionSearchCV(
        SVC(), {"C": [0.01, 0.1, 1, 10]}, cv=3, scoring=scorer, refit="accuracy", journal=tmp_path / "j"
    )
    with pytest.raises(KeyboardInterrupt):
        search.fit(X, y)
    search.fit(X, y)
    assert len(scored[8:]) == 6 and not set(scored[:6]) & set(scored[8:])
    full = GridSearchCV(SVC(), search.param_grid, cv=3).fit(X, y)
    assert np.array_equal(search.cv_results_["mean_test_accuracy"], full.cv_results_["mean_test_score"])
    with pytest.raises(InputError, match="differs in: data"):
        search.fit(2 * X, y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "grid"), [(Ridge(), {"alpha": [0.1, 1.0]}), (GaussianNB(), {"var_smoothing": [1e-9, 1e-8]})]
)
def test_it_passes_the_estimator_checks_that_grid_search_passes(estimator, grid):
    ours, theirs = (
        {
            check["check_name"]
            for check in check_estimator(kind(estimator, grid, cv=2, error_score="raise"), on_fail=None)
            if check["status"] == "failed"
        }
        for kind in (CompletionSearchCV, GridSearchCV)
    )
    assert ours <= theirs and len(theirs) < 5


def test_callbacks_hear_of_the_tasks_that_grid_search_s_do():
    class Listener(FitCallback):
        def __init__(self):
            self.heard = []

        def on_fit_task_begin(self, estimator, context):
            self.heard.append(context.task_name)

        def on_fit_task_end(self, estimator, context):
            self.heard.append(f"end of {context.task_name}")

    ours, theirs = Listener(), Listener()
    for kind, listener in ((CompletionSearchCV, ours), (GridSearchCV, theirs)):
        kind(SVC(), {"C": [1, 2]}, cv=2).set_callbacks(listener).fit(X, y, sample_weight=np.ones(150))
    assert ours.heard == theirs.heard and len(ours.heard) == 14


@pytest.mark.parametrize("name", ["n_iter", "batch_size"])
def test_a_count_below_one_is_refused(name):
    with pytest.raises(ValueError, match=name):
        CompletionSearchCV(SVC(), {"C": [1, 2]}, **{name: 0}).fit(X, y)


def test_the_notebook_view_fits_no_completion(monkeypatch):
    search = CompletionSearchCV(SVC(), {"C": [0.01, 0.1, 1, 10, 100]}, n_iter=3, cv=2).fit(X, y)
    completed = []
    monkeypatch.setattr("jtc.sklearn.complete", lambda measured, **options: completed.append(measured))
    assert "best_params_" in estimator_html_repr(search) and not completed
    assert "completion_" in dir(search) and not completed
    assert "completion_" not in dir(CompletionSearchCV(SVC(), {"C": [1]}))
    assert hasattr(search, "completion_") and len(completed) == 1


@pytest.mark.slow
def test_folds_run_on_a_dask_cluster():
    from distributed import Client, LocalCluster

    def scorer(estimator, X, y):
        return {"accuracy": estimator.score(X, y), "process": os.getpid()}

    search = CompletionSearchCV(
        PIPELINE, GRIDS, n_iter=13, cv=2, scoring=scorer, refit="accuracy", random_state=0
    )
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        remote = clone(search).set_params(n_jobs=2).fit(X, y).cv_results_
    assert os.getpid() not in remote["split0_test_process"]
    assert np.array_equal(remote["mean_test_accuracy"], search.fit(X, y).cv_results_["mean_test_accuracy"])


@pytest.mark.parametrize(
    "options", [{}, {"scoring": "f1_macro"}, {"scoring": ["neg_log_loss", "accuracy"], "refit": "accuracy"}]
)
def test_a_score_that_ends_at_one_is_never_predicted_above_it(options):
    space = {"n_neighbors": [1, 3, 5, 9, 15, 30, 60, 90], "p": [1, 2, 3]}
    search = CompletionSearchCV(KNeighborsClassifier(), space, n_iter=6, random_state=0, **options)
    assert search.fit(X, y).completion_.interval(0.999)[1].max() <= 1
