import json

import numpy as np
import pytest
import scipy.stats

import jtc
from jtc import Float, Int
from jtc.grid.grid import all_cells

SPACES = [
    {"rate": Float(1e-5, 0.1, log=True), "layers": Int(1, 8), "act": ["relu", None]},
    {"a": Float(-10.2, 10.2, step=0.1), "b": Int(-7, 10**12, step=3), "c": Float(2, 2)},
    [
        {"kernel": ["linear"], "C": Float(0.1, 10, log=True)},
        {"kernel": ["rbf"], "C": Float(1, 1000, log=True), "gamma": Float(0, 1)},
        {"kernel": ["poly"], "C": [1, 5000], "gamma": ["scale", None, 0]},
    ],
    [{"kind": ["count"], "features": Int(1, 10)}, {"kind": ["share"], "features": Float(0.1, 1)}],
]


@pytest.mark.parametrize("space", SPACES)
def test_cells_and_their_neighbours_come_back_exactly_from_their_parameters(space):
    grid, random = jtc.Grid(space), np.random.default_rng(0)
    stored, region = jtc.Grid.from_json(json.loads(json.dumps(grid.to_json()))), grid.region()
    rows = region.sample(60, random)
    rows = np.concatenate([rows, region.neighbours(rows[:6], random)])
    for cell, index in zip(grid.as_cells(rows), grid.nearest(rows).tolist(), strict=True):
        params = grid.params_of(cell)
        assert grid.cell(params) == stored.cell(params) == cell
        assert repr(stored.params_of(cell)) == repr(params)
        assert np.abs(np.subtract(grid.index(params), index)).max() <= 1  # 1 and 1.0 are two levels.


def test_a_value_has_the_type_of_its_own_part():
    grid = jtc.Grid(SPACES[3])
    for params in ({"kind": "count", "features": 1}, {"kind": "share", "features": 1.0}):
        assert repr(grid.params_of(grid.cell(params))) == repr(params)


def test_samples_follow_scipys_distributions():
    random = np.random.default_rng(0)
    for span, reference in [
        (Float(1e-4, 3, log=True), scipy.stats.loguniform(1e-4, 3)),
        (Float(-2, 5), scipy.stats.uniform(-2, 7)),
    ]:
        assert scipy.stats.kstest(span.sample(4000, random), reference.cdf).pvalue > 0.01
    values, counts = np.unique(Int(2, 12, step=3).sample(4000, random), return_counts=True)
    assert values.tolist() == [2, 5, 8, 11] and scipy.stats.chisquare(counts).pvalue > 0.01


def test_steps_are_the_decimals_that_a_person_would_write():
    grid = jtc.Grid({"x": Float(0, 0.75, step=0.1)})
    assert grid.axes["x"] == (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
    assert grid.cell({"x": 0.1 + 0.2}) == (0.3,)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Float(1, 0), "reversed"),
        (lambda: Float(0, 1, log=True), "above 0"),
        (lambda: Int(-1, 9, log=True), "above 0"),
        (lambda: Float(0, np.inf), "finite"),
        (lambda: Float("0", 1), "finite number"),
        (lambda: Float(0, 1, 0.1), "True or False"),
        (lambda: Float(0, 1, step=0), "step above 0"),
        (lambda: Int(0.5, 3), "whole number"),
        (lambda: Int(0, 10**400), "too large"),
        (lambda: jtc.Grid({"x": [None, Int(1, 3)]}), "range inside a list"),
        (lambda: jtc.Grid({"x": Int(1, 3)}, categorical="x"), "is a range"),
        (lambda: jtc.Grid({"x": Int(1, 3)}).cell({"x": 1.5}), r"no level 1.5.*Int\(1, 3\)"),
        (lambda: jtc.Grid({"x": Float(0, 1)}).cell({"x": np.nan}), "no level nan"),
        (lambda: jtc.Grid(SPACES[2]).cell({"kernel": "linear", "C": 50}), "No part"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(jtc.InputError, match=message):
        mistake()


@pytest.mark.parametrize("space", SPACES)
def test_the_discrete_grid_has_each_possible_level_and_its_cells_are_indices(space):
    grid = jtc.Grid(space)
    discrete = grid.discrete
    assert not discrete.has_ranges and discrete.discrete is discrete and discrete.axes == grid.axes
    for index in discrete.as_cells(discrete.region().sample(40, np.random.default_rng(0))):
        params = discrete.params_of(index)
        assert grid.index(params) == discrete.cell(params) == index
        assert grid.params_of(grid.cell(params)) == params


def test_many_parts_are_looked_up_as_few_are():
    grid = jtc.Grid([{"a": [n], "b": [n % 3, 5]} for n in range(20)])
    cells, possible = all_cells(grid.shape), {(n, b) for n in range(20) for b in (n % 3, 5)}
    inside = [tuple(grid.params(cell).values()) in possible for cell in cells]
    assert grid.region().contains(cells).tolist() == inside and len(grid.region().cells()) == 40


def test_a_table_cuts_a_range_where_a_search_does_but_for_rounding():
    span, random = Float(1e-4, 1, log=True), np.random.default_rng(0)
    rows = [{"rate": rate, "score": random.random()} for rate in span.sample(30, random)]
    table = jtc.tables.read(rows, "score", grid={"rate": span})
    assert table.grid.axes["rate"] == pytest.approx(jtc.Grid({"rate": span}).axes["rate"], rel=0.005)
