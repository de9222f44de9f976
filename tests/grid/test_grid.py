import json

import numpy as np
import pytest
from sklearn.svm import SVC

from jtc import Grid, InputError


def test_levels_of_different_types_stay_distinct():
    levels = [1, 1.0, True, "1", None, (1,), [1], {"a": 1}, float("nan"), SVC(C=1), SVC(C=2)]
    grid = Grid({"x": levels})
    assert [grid.index({"x": level})[0] for level in levels] == list(range(len(levels)))


def test_equal_levels_are_found_whatever_their_spelling():
    grid = Grid({"n": [2, 3], "rate": np.array([0.1, 0.5]), "model": [SVC(C=1), SVC(C=2)]})
    assert grid.index({"n": 3.0, "rate": 0.5, "model": SVC(C=2)}) == (1, 1, 1)
    assert grid.index({"model": SVC(C=1), "n": np.int64(2), "rate": np.float64(0.1)}) == (0, 0, 0)


def test_objects_that_look_alike_are_told_apart():
    functions = [lambda: 1, lambda: 2]
    assert Grid({"f": functions}).index({"f": functions[1]}) == (1,)


def test_json_keeps_levels_and_declarations():
    axes = {"a": [None, (1, "b"), {"k": [1.0]}, float("inf")], "lr": [0.1, 0.01], "size": ["s", "l"]}
    grid = Grid(axes, ordered={"lr": None, "size": [1, 10]}, categorical="a")
    again = Grid.from_json(json.loads(json.dumps(grid.to_json(), allow_nan=False)))
    assert repr(again.axes) == repr(grid.axes)
    assert again.ordered == {"lr": (0.1, 0.01), "size": (1.0, 10.0)}
    assert again.categorical == ("a",)


def test_a_huge_grid_needs_no_array():
    grid = Grid({f"x{axis}": range(100) for axis in range(12)})
    assert grid.size == 10**24
    assert grid.index(grid.params(range(12))) == tuple(range(12))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Grid({}), "mapping"),
        (lambda: Grid({"a": []}), "'a' needs from 1"),
        (lambda: Grid({"a": range(10**12)}), "'a' needs from 1"),
        (lambda: Grid({"a": "relu"}), "list of levels"),
        (lambda: Grid({"a": [1, 2, 1]}), "level 1 twice"),
        (lambda: Grid({"depth": [1]}, ordered=["dept"]), "Did you mean depth"),
        (lambda: Grid({"a": [1]}, ordered=["a"], categorical=["a"]), "both"),
        (lambda: Grid({"a": [1, 2]}, ordered={"a": [1]}), "2 finite positions"),
        (lambda: Grid({"a": [1, 2]}).index({"a": True}), "no level True"),
        (lambda: Grid({"a": [1], "b": [1]}).index({"a": 1}), "no level for b"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
