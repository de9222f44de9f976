import os

import joblib
import numpy as np
import pytest
from joblib.parallel import ThreadingBackend
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

import jtc
from jtc.sklearn import CompletionSearchCV
from jtc.tasks import EstimatorTask, generate

GRID = {"max_depth": [1, 2, 3], "min_samples_leaf": [1, 30]}


class ListsOnly(ThreadingBackend):
    """A backend that gives no result before it has them all."""

    supports_return_generator = False


@pytest.fixture(params=["multiprocessing", "lists only"])
def backend(request, monkeypatch):
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("A fork after JAX has started can hang."))
    return request.param if request.param == "multiprocessing" else ListsOnly()


def test_optimize(backend):
    with joblib.parallel_config(backend):
        search = jtc.optimize(
            lambda params: sum(params.values()), GRID, 6, n_jobs=2, initial=6, progress=False
        )
    assert sorted(value for _, value in search.results) == [2, 3, 4, 31, 32, 33]


def test_the_search_of_scikit_learn(backend):
    tree, data = DecisionTreeClassifier(random_state=0), load_iris(return_X_y=True)
    with joblib.parallel_config(backend):
        ours = CompletionSearchCV(tree, GRID, cv=2, n_jobs=2).fit(*data).cv_results_
    theirs = GridSearchCV(tree, GRID, cv=2).fit(*data).cv_results_
    assert np.array_equal(ours["mean_test_score"], theirs["mean_test_score"])


def test_generate(backend):
    task = EstimatorTask(dataset="iris", model=DecisionTreeClassifier(), axes=GRID, folds=2)
    with joblib.parallel_config(backend):
        values = generate(task, n_jobs=2).values
    assert np.isfinite(values).all() and np.array_equal(values, generate(task).values)
