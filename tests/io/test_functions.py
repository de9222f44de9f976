"""A journal must not hand the results of one lambda or local function to another."""

import functools
import json

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.metrics import make_scorer, mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import jtc
from jtc.io.functions import marks
from jtc.sklearn import CompletionSearchCV


def times(factor):
    return lambda x: np.sum(factor) * x


def applying(function):
    def applied(x):
        return function(x)

    return applied


PAIRS = {
    "operators": [lambda x: x + 3, lambda x: x * 3],
    "constants": [lambda x: x + 1, lambda x: x + 2],
    "defaults": [lambda x, k=k: x * k for k in (1, 2)],
    "captured numbers": [times(1), times(2)],
    "captured lists": [times([1]), times([2])],
    "captured functions": [applying(np.sin), applying(np.cos)],
    "captured lambdas": [applying(lambda x: x), applying(lambda x: -x)],
    "partials": [functools.partial(lambda k, x: x - k, 1), functools.partial(lambda k, x: x + k, 1)],
}


def results(levels, journal):
    search = jtc.optimize(lambda params: params["f"](2), {"f": levels}, 2, journal=journal, progress=False)
    return [value for _, value in search.results]


def edit_job(journal, change):
    header, *records = journal.read_text().splitlines()
    header = json.loads(header)
    change(header["job"])
    journal.write_text("\n".join([json.dumps(header), *records, ""]))


def as_from_another_python(job):
    for mark in job["functions"]:
        mark.update(python="cpython 3.0.0", bytecode="other")


@pytest.mark.parametrize("is_upgraded", [False, True])
@pytest.mark.parametrize("kind", PAIRS)
def test_levels_resume_in_their_order_only(tmp_path, kind, is_upgraded):
    first = results(PAIRS[kind], tmp_path / "j")
    if is_upgraded:
        edit_job(tmp_path / "j", as_from_another_python)
    assert results(PAIRS[kind], tmp_path / "j") == first
    with pytest.raises(jtc.InputError, match="differs in: functions"):
        results(PAIRS[kind][::-1], tmp_path / "j")


def test_the_same_code_in_another_place_resumes(tmp_path):
    first = results([lambda x: x + 3, lambda x: x * 3], tmp_path / "j")
    moved = [
        lambda x: x + 3,
        lambda x: x * 3,
    ]
    assert results(moved, tmp_path / "j") == first
    edit_job(tmp_path / "j", as_from_another_python)
    assert results(moved, tmp_path / "j") == first


def test_a_journal_that_has_only_the_names_resumes(tmp_path):
    first = results(PAIRS["operators"], tmp_path / "j")
    edit_job(tmp_path / "j", lambda job: job.pop("functions"))
    assert results(PAIRS["operators"], tmp_path / "j") == first


def test_a_function_s_own_state_may_change(tmp_path, caplog):
    calls, count = [], 0

    def counted(x):
        nonlocal count
        count += 1
        calls.append(x)
        return x

    assert results([counted, abs], tmp_path / "j") == results([counted, abs], tmp_path / "j")
    assert count == 1 and "counted captures a list" in caplog.text


def test_code_with_no_source_is_told_apart_and_survives_an_upgrade(tmp_path, caplog):
    levels = eval("[lambda x: x + 3, lambda x: x * 3]")
    first = results(levels, tmp_path / "j")
    with pytest.raises(jtc.InputError, match="functions"):
        results(levels[::-1], tmp_path / "j")
    edit_job(tmp_path / "j", as_from_another_python)
    assert results(levels, tmp_path / "j") == first and "no source code" in caplog.text


@pytest.mark.parametrize(
    "options",
    [
        lambda f: {"scoring": lambda model, X, y: f(1.0)},
        lambda f: {"scoring": {"a": make_scorer(lambda y, predicted: f(1.0))}, "refit": "a"},
        lambda f: {"estimator": make_pipeline(FunctionTransformer(f), DummyRegressor())},
        lambda f: {"param_grid": {"functiontransformer": [FunctionTransformer(f)]}},
    ],
    ids=["scorer", "make_scorer", "estimator", "level"],
)
def test_a_fit_with_another_function_is_refused(tmp_path, options):
    def fit(function):
        usual = {"estimator": make_pipeline(FunctionTransformer(), DummyRegressor()), "param_grid": {}}
        search = CompletionSearchCV(**usual | options(function), cv=2, journal=tmp_path / "j")
        return search.fit(np.eye(6), np.arange(6)).cv_results_["mean_fit_time"]

    assert fit(PAIRS["operators"][0]) == fit(PAIRS["operators"][0])
    with pytest.raises(jtc.InputError, match="differs in: functions"):
        fit(PAIRS["operators"][1])


def defined(source):
    """The function `f`, as if from the top of a script."""
    names = {"__name__": "__main__"}
    exec(source, names)
    return names["f"]


def test_an_edit_of_a_named_function_is_noticed(tmp_path):
    first = results([defined("def f(x): return x + 3"), np.median], tmp_path / "j")
    assert results([defined("def f(x): return x + 3"), np.median], tmp_path / "j") == first
    with pytest.raises(jtc.InputError, match="differs in: functions"):
        results([defined("def f(x): return x * 3"), np.median], tmp_path / "j")


def test_a_library_may_be_upgraded():
    assert marks([json.dumps, make_pipeline, make_scorer(mean_squared_error)]) == []


def test_a_journal_that_marks_only_the_unnamed_functions_resumes(tmp_path):
    levels = [times, lambda x: x]
    jtc.Search({"f": levels}, journal=tmp_path / "j", results=[({"f": times}, 1.0)]).close()
    edit_job(tmp_path / "j", lambda job: job["functions"].pop(0))
    with jtc.Search({"f": levels}, journal=tmp_path / "j") as search:
        assert search.best_value == 1
