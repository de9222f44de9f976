"""Suggestions and advice are possible, and rest on nothing arbitrary."""

import itertools

import numpy as np
import pytest

import jtc
from jtc.bayes.gp import kernel, priors
from jtc.bayes.scales import NAMES
from jtc.tables.names import full_marks

SPACE = {"heat": [20, 40, 60, 80, 100, 120], "dose": [1, 2, 3, 4, 5], "solvent": ["a", "b", "c"]}
CELLS = [dict(zip(SPACE, levels, strict=True)) for levels in itertools.product(*SPACE.values())]


def true_yield(cell):
    hill = np.exp(-(((cell["heat"] - 100) / 60) ** 2) - ((cell["dose"] - 4) / 3) ** 2)
    return round(float(99 * hill * {"a": 1, "b": 0.8, "c": 0.6}[cell["solvent"]]), 1)


def sample(count, seed):
    return [CELLS[place] for place in np.random.default_rng(seed).permutation(len(CELLS))[:count]]


@pytest.mark.parametrize(
    ("name", "direction", "values"),
    [
        ("error", "min", [0.5, 0.38, 0.29, 0.2, 0.1, 0.03, 0.01, 0.005]),
        ("accuracy", "max", [0.5, 0.62, 0.71, 0.8, 0.9, 0.97, 0.99, 0.995]),
        ("yield", "max", [0.05, 0.22, 0.41, 0.6, 0.7, 0.87, 0.98, 0.995]),
    ],
)
def test_the_expected_gain_is_at_most_what_is_left_to_a_perfect_score(name, direction, values):
    cells = sorted(sample(8, seed=2), key=true_yield)
    results = [(cell, {name: value}) for cell, value in zip(cells, values, strict=True)]
    assert jtc.Search(SPACE, objectives={name: direction}, results=results).advice().expected_gain <= 0.005


def test_a_yield_has_full_marks_only_as_a_fraction_or_a_percentage():
    assert [full_marks(name, 5, 95) for name in ("yield", "Yield (%)", "yield_pct")] == [None, 100, 100]


def test_a_slipped_decimal_point_is_named_and_does_not_steer_the_search():
    cells = sample(30, seed=0)
    worst = min(cells, key=true_yield)
    results = [(cell, true_yield(cell) * (100 if cell is worst else 1)) for cell in cells]
    search = jtc.Search(SPACE, results=results)
    assert search.advice().outliers == [(worst, 100 * true_yield(worst))]
    assert np.mean([*map(true_yield, search.ask(5))]) > 1.3 * np.mean([*map(true_yield, CELLS)])


@pytest.mark.parametrize("batch", [1, 10])
def test_the_budget_is_not_spent_on_near_copies_of_the_best_point(batch):
    search = jtc.Search({"a": jtc.Float(0, 1), "b": jtc.Float(0, 1)})
    for _ in range(30 // batch):
        for params in search.ask(batch):
            search.tell(params, params["a"] + params["b"])
    points = np.array([[params["a"], params["b"]] for params, _ in search.results])
    assert min(np.linalg.norm(one - other) for one, other in itertools.combinations(points, 2)) >= 0.004
    assert search.best_value > 1.99


def test_an_edge_is_named_only_if_the_outcome_still_rises_there():
    space = {"rising": [1, 2, 3, 4, 5], "level": [1, 2, 3, 4, 5], "other": [1, 2, 3]}
    cells = [dict(zip(space, x, strict=True)) for x in itertools.product(*space.values()) if x[2] == 2]
    results = [(x, 10 + x["rising"] - 4 * 0.05 ** (x["level"] - 1)) for x in cells]
    search = jtc.Search(space, results=results)
    assert search.best_params["level"] == 5 and search.advice().edges == {"rising": "high"}


def test_the_prior_knows_nothing_of_the_order_in_which_words_are_listed():
    [axis] = jtc.Grid({"solvent": ["a", "b", "c", "d"]}).modes
    layout = kernel.layout([axis.geometry], priors.DEFAULT, np.ones(len(NAMES), bool), 4)
    drawn = kernel.from_latent(np.zeros(len(layout.mean), "f"), layout)
    for table in (drawn.log_similarity, drawn.additive):
        assert np.ptp(np.asarray(table)[~np.eye(4, dtype=bool)]) < 1e-6
