import itertools

import numpy as np
import pytest

import jtc
from jtc.datasets import Tensor
from jtc.errors import InputError
from jtc.experiments import designs
from jtc.experiments.problems import Problem, fingerprint
from jtc.observations import sample_stack, unstack


@pytest.fixture
def whole(smooth_tensor):
    return Tensor("whole", smooth_tensor, jtc.Grid.from_shape(smooth_tensor.shape))


@pytest.fixture
def holed(whole):
    missing = np.random.default_rng(0).random(whole.values.shape) < 0.3
    return Tensor("holed", np.where(missing, np.nan, whole.values), whole.grid)


def as_set(index):
    return set(map(tuple, index.tolist()))


def users_design(folder, body):
    (folder / "design.py").write_text(f"import numpy as np\ndef choose(request):\n    {body}\n")
    return designs.find(f"{folder / 'design.py'}:choose")


@pytest.mark.parametrize("name", designs.BUILT_IN)
def test_a_design_observes_different_known_cells_by_its_seed(holed, name):
    first, again, other = (designs.observe(designs.find(name), holed, 8, seed) for seed in (0, 0, 1))
    assert len(as_set(first.index)) == len(first) == (len(first) if name == "one_factor" else 8)
    assert np.array_equal(first.value, holed.values[tuple(first.index.T)])
    assert fingerprint(first) == fingerprint(again) != fingerprint(other)


def test_random_is_the_protocols_permutation(holed):
    known = np.flatnonzero(~np.isnan(holed.values))
    flat = np.ravel_multi_index(designs.random(holed, 20, 3).T, holed.values.shape)
    assert np.array_equal(flat, known[np.random.RandomState(3).permutation(known.size)[:20]])


def test_balanced_uses_the_levels_of_each_axis_equally(whole):
    for levels, length in zip(designs.balanced(whole, 24, 0).T, whole.values.shape, strict=True):
        assert np.ptp(np.bincount(levels, minlength=length)) <= 1


@pytest.mark.parametrize("maximize", [True, False])
def test_one_factor_varies_each_axis_of_a_good_cell(holed, maximize):
    for seed in range(10):
        index = designs.one_factor(holed, 1, seed, maximize)
        baseline, known = tuple(index[0]), holed.values[~np.isnan(holed.values)]
        better = known > holed.values[baseline] if maximize else known < holed.values[baseline]
        assert better.mean() <= 0.2
        assert as_set(index) == {
            cell
            for cell in itertools.product(*map(range, holed.values.shape))
            if sum(np.not_equal(cell, baseline)) <= 1 and not np.isnan(holed.values[cell])
        }


def test_the_corner_has_the_lower_levels_of_two_axes():
    grid = jtc.Grid({"heat": [50, 40, 30, 20, 10], "salt": list("abcde"), "stir": [0, 1]}, ordered=["heat"])
    tensor = Tensor("pot", np.ones(grid.shape), grid)
    assert as_set(designs.corner(tensor, 18, 0)) == set(itertools.product([2, 3, 4], [0, 1, 2], [0, 1]))
    with pytest.raises(InputError, match="corner of pot has 18 cells"):
        designs.corner(tensor, 19, 0)


def test_a_search_heads_the_way_that_is_better(holed):
    highest, lowest = (designs.observe(designs.search, holed, 16, 0, way).value for way in (True, False))
    assert lowest.mean() < np.nanmedian(holed.values) < highest.mean()
    assert lowest.min() <= np.nanquantile(holed.values, 0.02)
    assert highest.max() >= np.nanquantile(holed.values, 0.98)


def test_a_design_leaves_the_history_random(whole, holed):
    problem = Problem(holed, [whole], 0.5)
    observed = problem.observe(0.1, 4, designs.corner)
    chosen, past = unstack(observed)
    assert fingerprint(chosen) == fingerprint(Problem(holed).observe(0.1, 4, designs.corner))
    assert as_set(past.index) == as_set(
        unstack(sample_stack([holed.values, whole.values], [0.1, 0.5], 4))[1].index
    )
    assert (~problem.hidden(observed)).sum() == len(chosen)


def test_what_a_users_design_measures_is_observed(tmp_path, whole):
    body = "return [[int(request.measure([[0, 0, 0], [1, 0, 0]]).argmax()), 1, 1], [0, 0, 0]]"
    assert users_design(tmp_path, body)(whole, 3, 0, True).tolist() == [[0, 0, 0], [1, 0, 0], [1, 1, 1]]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return request.cells[request.measure(request.cells).argsort()[:3]]", "its budget is 3"),
        ("return request.cells[:4]", "observes 4 cells"),
        ("return [[0, 0, -1]]", "out of range"),
        ("return [[0.5, 0, 0]]", "whole-number index"),
        ("return [1, 2, 3]", "whole-number index"),
        ("return [[0, 0, 1]]", r"\(0, 0, 1\) has no value"),
        ("pass", "no cell"),
        ("return request.values", "AttributeError"),
    ],
)
def test_a_faulty_design_is_named(tmp_path, holed, body, message):
    with pytest.raises(InputError, match=f"design.py:choose' failed on holed.*{message}"):
        users_design(tmp_path, body)(holed, 3, 0, True)
