import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, clone

import jtc
from jtc.sklearn import CompletionSearchCV
from jtc.sklearn.space import Space

X = np.zeros((4, 1))


class Bowl(BaseEstimator):
    def __init__(self, rate=0.01, count=7, shift=3.0, kind="plain"):
        self.rate, self.count, self.shift, self.kind = rate, count, shift, kind

    def fit(self, X, y=None):
        return self

    def score(self, X, y=None):
        return -((np.log10(self.rate) + 2) ** 2) - (self.count - 7) ** 2 / 20 - np.log(self.shift / 3) ** 2


class Layers:
    def rvs(self, random_state):
        return (8,) * random_state.randint(1, 4)


def search(space=None, **options):
    return CompletionSearchCV(Bowl(), space, **{"cv": 2, "random_state": 0, **options})


def drawn(distribution):
    space = Space({"x": distribution})
    cells = space.grid.region().sample(2000, np.random.default_rng(0))
    return [space.params(cell)["x"] for cell in space.grid.as_cells(cells)]


@pytest.mark.parametrize(
    ("distribution", "span"),
    [
        (stats.uniform(2, 3), jtc.Float(2, 5)),
        (stats.uniform, jtc.Float(0.001, 1)),
        (stats.loguniform(1e-4, 10), jtc.Float(1e-4, 10, log=True)),
        (stats.reciprocal(a=1, b=9, scale=2), jtc.Float(2, 18, log=True)),
        (stats.randint(1, 9), jtc.Int(1, 8)),
        (stats.randint(low=1, high=9, loc=10), jtc.Int(11, 18)),
    ],
)
def test_flat_distributions_are_ranges(distribution, span):
    assert Space({"x": distribution}).grid.modes[0].ranges == (span,)


@pytest.mark.parametrize(
    "distribution", [stats.expon(scale=100), stats.cauchy(), stats.beta(2, 5), stats.loguniform(1, 99, loc=5)]
)
def test_a_uniform_sample_of_the_searched_axis_follows_the_distribution(distribution):
    assert stats.kstest(drawn(distribution), distribution.cdf).pvalue > 0.01
    levels = Space({"x": distribution}).real_grid.axes["x"]
    assert distribution.cdf(levels) == pytest.approx(np.linspace(0, 1, 49), abs=0.003)


def test_discrete_distributions_and_those_with_only_rvs_give_their_own_values():
    assert set(map(repr, drawn(stats.binom(3, 0.5)))) == {"0", "1", "2", "3"}
    assert set(drawn(stats.rv_discrete(values=([2, 16], [0.9, 0.1])))) == {2, 16}
    assert set(drawn(Layers())) == {(8,), (8, 8), (8, 8, 8)}


@pytest.mark.parametrize("wrong", [stats.uniform(1, -1), stats.gamma, stats.norm([0, 1]), stats.Normal()])
def test_a_distribution_that_cannot_be_searched_is_named(wrong):
    with pytest.raises(jtc.InputError, match="'shift'"):
        search({"shift": wrong}).fit(X)


def test_every_result_is_in_real_values():
    space = {"rate": stats.loguniform(1e-5, 1), "count": jtc.Int(1, 20), "shift": stats.expon(scale=10)}
    fitted = pickle.loads(pickle.dumps(search(space, n_iter=25).fit(X)))
    results = fitted.cv_results_
    assert [Bowl(**params).score(X) for params in results["params"]] == list(results["mean_test_score"])
    assert list(results["param_shift"]) == [params["shift"] for params in results["params"]]
    assert fitted.best_score_ > -0.1 and type(fitted.best_params_["count"]) is int
    best, worse = fitted.completion_.predict(
        [{"rate": 0.01, "count": 7, "shift": shift} for shift in (3, 40)]
    )
    assert best > -0.5 > worse


def test_a_list_of_dicts_may_give_one_name_lists_ranges_and_distributions():
    parts = [
        {"kind": ["a"], "shift": stats.uniform(1, 1)},
        {"kind": ["b"], "shift": stats.expon(loc=10)},
        {"kind": ["c"], "shift": [3], "count": stats.poisson(5)},
    ]
    fitted = clone(search(param_distributions=parts, n_iter=9)).fit(X)
    for params in fitted.cv_results_["params"]:
        assert {"a": 1 <= params["shift"] <= 2, "b": params["shift"] > 10, "c": params["shift"] == 3}[
            params["kind"]
        ]
        assert ("count" in params) == (params["kind"] == "c")
    assert set(fitted.cv_results_["param_kind"]) == {"a", "b", "c"}


def test_a_small_range_of_integers_is_covered_once():
    assert list(search({"count": stats.randint(5, 9)}).fit(X).cv_results_["param_count"]) == [5, 6, 7, 8]


def test_the_space_is_given_once():
    for wrong in (search(), search({"count": [1]}, param_distributions={"count": [1]})):
        with pytest.raises(jtc.InputError, match="one of param_grid and param_distributions"):
            wrong.fit(X)


def test_a_pair_of_numbers_is_two_levels_with_a_warning():
    with pytest.warns(UserWarning, match="jtc.Float"):
        assert list(search({"count": (1, 9)}).fit(X).cv_results_["param_count"]) == [1, 9]


def test_a_journal_resumes_with_ranges_and_refuses_other_ones(tmp_path):
    space = {"rate": jtc.Float(1e-5, 1, log=True), "shift": stats.expon(), "kind": Layers()}
    first, second = (search(space, n_iter=n, journal=tmp_path / "j").fit(X).cv_results_ for n in (2, 4))
    rows = [second["params"].index(params) for params in first["params"]]
    assert len(second["params"]) == 4 and list(second["mean_fit_time"][rows]) == list(first["mean_fit_time"])
    for change in ({"shift": stats.expon(scale=2)}, {"rate": jtc.Float(1e-5, 1)}):
        with pytest.raises(jtc.InputError, match="another job"):
            search(space | change, journal=tmp_path / "j").fit(X)


def test_a_uniform_distribution_from_0_never_gives_0_itself():
    [span] = Space({"C": stats.uniform(0, 4)}).grid.modes[0].ranges
    assert 0 < span.low < 0.01 and span.high == 4
