import dataclasses
import math

import numpy as np
import pytest

import jtc

SQUARE = {"x": jtc.Float(0, 1), "y": jtc.Float(0, 1)}


def slope(params):
    return params["x"] - (params["y"] - 0.4) ** 2


def test_advice_stops_a_search_that_has_converged_and_names_the_edge():
    search = jtc.optimize(slope, SQUARE, 60, until=lambda advice: advice.chance > 0.9, progress=False)
    advice = search.advice(tolerance=0.02)
    assert len(search.results) < 40 and search.best_value > 0.99
    assert advice.chance > 0.9 and advice.expected_gain < 0.01 and advice.edges == {"x": "high"}
    assert "high edge of 'x'" in str(advice)
    assert "is over 95%." in str(dataclasses.replace(advice, chance=0.999))


def test_advice_says_to_go_on_among_random_values_and_scales_with_them():
    values = np.random.default_rng(0).normal(size=(12, 12))
    grid = jtc.Grid.from_shape(values.shape)
    cells = [divmod(int(flat), 12) for flat in np.random.default_rng(1).permutation(144)[:12]]
    small, large = (
        jtc.Search(
            grid, maximize=scale > 0, results=[(grid.params(cell), scale * values[cell]) for cell in cells]
        )
        for scale in (1, -1024)
    )
    assert small.advice().chance < 0.4
    assert 0.03 < small.advice(10).expected_gain < small.advice(50).expected_gain < 3
    assert math.isclose(large.advice().expected_gain, 1024 * small.advice().expected_gain)


def test_advice_changes_no_choice_and_knows_both_ends_of_a_search():
    def tried(ask_advice):
        search = jtc.Search({"x": [0, 0.5, 1], "y": [0, 0.4, 1]})
        assert search.advice().expected_gain == math.inf
        while asked := search.ask():
            search.tell(asked[0], slope(asked[0]))
            ask_advice and search.advice()
        assert (search.advice().chance, search.advice().expected_gain) == (1, 0)
        return search.results

    assert tried(True) == tried(False)


@pytest.mark.parametrize("sign", [1, -1])
def test_advice_counts_no_gain_beyond_a_bound(sign):
    space, values = {"a": range(20), "b": range(20)}, np.random.default_rng(0).random(12)
    results = [({"a": n, "b": 7 * n % 20}, sign * value) for n, value in enumerate(values)]
    search, end = jtc.Search(space, maximize=sign > 0, results=results), values.max() + 0.001
    assert (
        0
        < search.advice(bounds=sorted([0, sign * end])).expected_gain
        <= 0.001
        < search.advice().expected_gain
    )
