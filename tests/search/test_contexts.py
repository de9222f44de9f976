"""The best choice over contexts and noise, against aggregates worked out by hand."""

import collections
import itertools

import numpy as np
import pytest

import jtc
from jtc.search import acquisition

# "bold" has the best mean and the best cell, and fails on one substrate. "steady" has the best worst case.
YIELDS = {
    "bold": [95, 90, 85, 10],
    "steady": [62, 60, 58, 56],
    "poor": [40, 35, 30, 20],
    "narrow": [92, 30, 25, 15],
}
SPACE = {"ligand": [*YIELDS], "substrate": ["s0", "s1", "s2", "s3"]}
RESULTS = [({"ligand": x, "substrate": f"s{n}"}, y) for x, row in YIELDS.items() for n, y in enumerate(row)]


@pytest.mark.parametrize(
    ("over", "ligand", "value"), [(["substrate"], "bold", 70), ({"substrate": "worst"}, "steady", 56)]
)
def test_a_measured_table_gives_its_own_mean_or_worst_case(over, ligand, value):
    search = jtc.Search(SPACE, over=over, results=RESULTS)
    best = search.recommend()
    assert (best.params, best.runs, best.in_logs) == ({"ligand": ligand}, 4, False)
    assert best.low <= value <= best.high and best.value == pytest.approx(value)
    assert search.best_params == {"ligand": "bold", "substrate": "s0"}
    assert search.completion.top(1, over=over) == [({"ligand": ligand}, pytest.approx(value))]


def test_the_worst_case_of_a_cost_is_its_highest():
    results = [(params, 200 - value) for params, value in RESULTS]
    best = jtc.Search(SPACE, maximize=False, over={"substrate": "worst"}, results=results).recommend()
    assert (best.params, best.value) == ({"ligand": "steady"}, pytest.approx(144))


def test_times_that_span_decades_are_averaged_in_logs():
    seconds = {"a": [1, 10, 100, 1100], "b": [2, 20, 200, 1000 - 300]}
    space = {"flags": [*seconds], "program": [*"wxyz"]}
    results = [
        ({"flags": x, "program": p}, t) for x in seconds for p, t in zip("wxyz", seconds[x], strict=True)
    ]
    search = jtc.Search(space, maximize=False, over="program", results=results)
    mean = pytest.approx(np.exp(np.log(seconds["a"]).mean()))
    assert (search.recommend().params, search.recommend().value, search.recommend().in_logs) == (
        {"flags": "a"},
        mean,
        True,
    )
    assert search.completion.top(1, over="program") == [({"flags": "a"}, mean)]
    linear = jtc.Search(space, maximize=False, over="program", results=results, scale="linear")
    assert linear.recommend().params == {"flags": "b"}


def test_limits_and_further_objectives_apply_to_the_aggregate():
    # No cell of "steady" costs as little as the cheapest of "bold", and one breaks the limit.
    costs = {"bold": [1, 9, 9, 9], "steady": [3, 3, 3, 7], "poor": [2, 2, 2, 2], "narrow": [8, 8, 8, 8]}
    results = [(x, {"yield": y, "cost": costs[x["ligand"]][int(x["substrate"][1])]}) for x, y in RESULTS]
    options = {"over": ["substrate"], "results": results}
    best = jtc.Search(SPACE, objectives={"yield": "max"}, limits={"cost": (None, 5)}, **options).recommend()
    assert (best.params, best.values["cost"]) == ({"ligand": "steady"}, pytest.approx(4))
    front = jtc.Search(SPACE, objectives={"yield": "max", "cost": "min"}, **options).front
    assert [params["ligand"] for params, _ in front] == ["bold", "steady", "poor"]


def test_a_search_finds_the_best_choice_where_contexts_differ_far_more():
    random = np.random.default_rng(0)
    worth, level = np.r_[random.uniform(0, 1, 11), 2], random.normal(0, 10, 20)
    table = worth[:, None] + level + random.normal(0, 0.1, (12, 20))
    space = {"choice": [f"c{n}" for n in range(12)], "context": [f"x{n}" for n in range(20)]}
    grid = jtc.Grid(space)
    search = jtc.optimize(lambda x: table[grid.index(x)], grid, 60, over=["context"], progress=False)
    assert search.recommend().params == {"choice": "c11"}
    assert len({str(params) for params, _ in search.results}) == 60
    assert 0 <= search.advice().expected_gain < 1


def test_a_choice_that_often_fails_is_not_recommended():
    results = [(x, None if x["ligand"] == "bold" and y < 95 else y) for x, y in RESULTS]
    assert jtc.Search(SPACE, over=["substrate"], results=results).recommend().params == {"ligand": "steady"}


def test_replicates_outweigh_a_lucky_run():
    random = np.random.default_rng(0)
    means = {"a": 0.0, "b": 1.0, "c": 0.1, "d": 0.2}
    results = [({"x": x}, mean + random.normal(0, 0.5)) for x, mean in means.items() for _ in range(12)]
    search = jtc.Search({"x": [*means, "lucky"]}, results=[*results, ({"x": "lucky"}, 1.3)])
    best = search.recommend()
    assert (search.best_params, best.params) == ({"x": "lucky"}, {"x": "b"})
    assert best.low < 1 < best.high and 0.2 < best.high - best.low < 1


def test_repeats_go_to_the_close_rivals_and_stop_at_their_limit():
    random, means = np.random.default_rng(1), dict(zip("abcdef", [5, 4.9, 0, 0, 0, 0], strict=True))
    search = jtc.optimize(
        lambda x: means[x["x"]] + random.normal(0, 0.5), {"x": [*means]}, 18, repeats=6, progress=False
    )
    runs = collections.Counter(params["x"] for params, _ in search.results)
    assert max(runs.values()) <= 6 and runs["a"] + runs["b"] >= 9


@pytest.mark.parametrize("keeping", ["journal", "study"])
def test_repeats_that_run_at_once_all_resume(keeping, tmp_path):
    options = {keeping: tmp_path / "kept", "repeats": 5}
    with jtc.Search({"x": [1, 2]}, **options) as search:
        asked = search.ask(3) + [params for _ in range(9) for params in search.ask()]
        assert collections.Counter(params["x"] for params in asked) == {1: 5, 2: 5}
        search.tell({"x": 1}, 0.5)
    with jtc.Search({"x": [1, 2]}, **options) as search:
        assert collections.Counter(params["x"] for params in search.ask(99)) == {1: 4, 2: 5}


def test_a_plate_is_diverse_and_shares_its_temperature():
    space = {"ligand": [*"abcdefgh"], "base": [*"wxyz"], "dose": [1, 2, 3], "heat": [40, 60, 80]}
    search = jtc.Search(space)
    for _ in range(2):  # From the design, and then from the model.
        plate = search.ask(24, same=["heat"])
        assert len({params["heat"] for params in plate}) == 1 and len({*map(str, plate)}) == 24
        assert len({params["ligand"] for params in plate}) > 2
        for params in plate:
            search.tell(params, np.sin(search.grid.index(params)).sum())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"over": ["substrat"]}, "Did you mean substrate"),
        ({"over": [*SPACE]}, "nothing is left to choose"),
        ({"over": {"substrate": "best"}}, "mean, worst"),
        ({"repeats": 0}, "repeats"),
        ({"over": ["substrate"], "steps": 5}, "only one of"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(jtc.InputError, match=message):
        jtc.Search(SPACE, **options)


def test_there_is_no_recommendation_before_a_result():
    assert jtc.Search(SPACE).recommend() is jtc.Search(SPACE, over="substrate").recommend() is None
    assert jtc.Search(SPACE, results=RESULTS[:1]).recommend().params == RESULTS[0][0]


def test_the_knowledge_gradient_of_two_choices_equals_a_simulation():
    means, sensitivity = np.array([[1.0, 0.7]]), np.array([[[0.5, 0.1], [-0.1, 0.6]]])
    moved = means[0, :, None, None] + sensitivity[0, ..., None] * np.random.default_rng(0).normal(size=10**6)
    simulated = moved.max(axis=0).mean(axis=1) - 1
    assert np.exp(acquisition.log_knowledge_gradient(means, sensitivity)) == pytest.approx(
        simulated, abs=2e-3
    )


def test_top_over_two_contexts_equals_the_arrays_own():
    values = np.random.default_rng(0).normal(size=(5, 3, 4, 2))
    result = jtc.complete(values, "median")
    worth = values.mean(axis=3).min(axis=1)
    best = sorted(itertools.product(range(5), range(4)), key=lambda cell: -worth[cell])[:3]
    found = result.top(3, over={"axis_1": "worst", "axis_3": "mean"})
    assert found == [(cell, pytest.approx(worth[cell])) for cell in best]


def test_a_searchs_bounds_refuse_a_result_and_can_lift_those_of_a_name():
    with pytest.raises(jtc.InputError, match="outside the search's bounds"):
        jtc.Search({"x": [1, 2]}, bounds=(0, 1)).tell({"x": 1}, 2.0)
    results = [({"x": x}, {"accuracy": x / 8.02}) for x in range(1, 9)]
    options = {"objectives": {"accuracy": "max"}, "results": results}
    assert jtc.Search({"x": range(1, 12)}, **options).advice().expected_gain < 0.003
    assert jtc.Search({"x": range(1, 12)}, bounds=(None, None), **options).advice().expected_gain > 0.1
