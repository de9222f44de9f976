"""Ranges, objectives, limits, cost, fidelity and budgets."""

import math
import os
import time

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import jtc
from jtc import Float, Int

SQUARE = {"x": Float(0, 1), "y": Float(0, 1)}


def optimize(*arguments, **options):
    return jtc.optimize(*arguments, progress=False, **options)


def bowl(params):
    return -((params["x"] - 0.31234) ** 2) - (params["y"] - 0.7) ** 2


def test_a_range_is_a_continuum_and_its_completion_answers(tmp_path):
    search = optimize(lambda params: bowl(params) + params["y"] * (params["y"] - 1.4) * 0.9, SQUARE, 30)
    assert search.best_params["x"] == pytest.approx(0.31234, abs=0.005)
    search.completion.save(tmp_path / "saved.jtc")
    for completion in (search.completion, jtc.load(tmp_path / "saved.jtc")):
        assert completion.importance()["x"] > 0.8
        assert completion.predict([{"x": 0.5123, "y": 0.7}])[0] == pytest.approx(-0.481, abs=0.02)


def test_logs_integers_and_a_condition():
    common = {"rate": Float(1e-6, 1, log=True), "width": Int(4, 1024, log=True)}
    space = [
        {"solver": ["adam"], **common},
        {"solver": ["sgd"], **common, "momentum": Float(0, 0.9, step=0.1)},
    ]

    def loss(params):
        assert type(params["width"]) is int and ("momentum" in params) == (params["solver"] == "sgd")
        miss = (math.log10(params["rate"]) + 4.2) ** 2 + (math.log2(params["width"]) - 8) ** 2 / 4
        return miss + 4 * (params.get("momentum", 0) - 0.5) ** 2

    assert optimize(loss, space, 30, maximize=False).best_value < 0.05


def test_finite_ranges_are_used_up():
    asked = jtc.Search([{"n": Int(1, 20)}, {"n": Int(15, 30, step=5)}, {"n": [None]}]).ask(99)
    assert sorted(params["n"] or 0 for params in asked) == [*range(21), 25, 30]


def test_a_first_batch_fills_every_range_and_later_ones_spread_out():
    search = jtc.Search(SQUARE)
    first = search.ask(8)
    for name in SQUARE:
        assert np.diff([0, *sorted(params[name] for params in first), 1]).max() < 0.25
    for params in first:
        search.tell(params, math.sin(9 * params["x"]) * math.cos(7 * params["y"]))
    later = search.ask(3) + search.ask() + search.ask()
    assert pdist([[*params.values()] for params in later]).min() > 0.02


def test_two_objectives_give_a_wide_front():
    def outcomes(params):
        return {"gain": params["x"] ** 0.5 - (params["y"] - 0.6) ** 2, "price": params["x"], "note": "text"}

    search = optimize(outcomes, SQUARE, 30, objectives={"gain": "max", "price": "min"})
    gains, prices = np.array([[values["gain"], values["price"]] for _, values in search.front]).T
    assert (np.diff(gains) < 0).all() and (np.diff(prices) < 0).all()
    assert -np.diff(prices, prepend=1) @ gains > 0.6  # The true front's area is 2/3.
    assert (search.best_params, search.best_value) == (search.front[0][0], gains[0])


def test_the_best_lies_within_the_limits():
    def outcomes(params):
        return {"speed": params["x"] + params["y"], "memory": 8 * math.hypot(params["x"], params["y"])}

    search = optimize(outcomes, SQUARE, 25, objectives={"speed": "max"}, limits={"memory": (None, 4)})
    [(_, best)] = search.front
    assert best["memory"] <= 4 and best["speed"] > 0.97 * 0.5**0.5


def test_a_region_that_crashes_is_left_alone_though_it_looks_best():
    search = optimize(
        lambda params: None if params["x"] > 0.6 else params["x"] + bowl({**params, "x": 0.3}), SQUARE, 32
    )
    assert search.best_value > 0.55
    assert np.mean([params["x"] > 0.7 for params, _ in search.results[12:]]) < 0.15


def test_partial_runs_screen_cells_and_never_win():
    def outcomes(params):
        return {"score": bowl(params) + 1 / params["epochs"], "hours": params["epochs"]}

    space = {**SQUARE, "epochs": [27, 1, 9, 3]}
    search = optimize(
        outcomes, space, max_cost=150, objectives={"score": "max"}, cost="hours", fidelity="epochs"
    )
    epochs = [params["epochs"] for params, _ in search.results]
    assert 150 <= sum(epochs) < 150 + epochs[-1] and len(epochs) > 10
    assert search.best_params["epochs"] == 27 and bowl(search.best_params) > -0.01


def test_of_equal_cells_the_cheap_ones_are_run():
    def outcomes(params):
        return {"score": bowl({**params, "y": 0.7}), "price": 100 ** params["y"]}

    goal = {"objectives": {"score": "max"}, "cost": "price"}
    searches = [optimize(outcomes, SQUARE, 16, seed=seed, **goal) for seed in range(4)]
    assert np.median([params["y"] for search in searches for params, _ in search.results[4:]]) < 0.2


def test_seconds_are_measured_and_end_a_search():
    search = optimize(lambda params: time.sleep(0.05) or 1.0, SQUARE, 99, cost="seconds", max_cost=0.1)
    assert len(search.results) <= 2 and search.results[0][1]["seconds"] >= 0.05
    assert len(optimize(lambda params: time.sleep(0.6) or 1.0, SQUARE, timeout=0.5).results) <= 1


def test_shares_that_sum_to_100_need_few_checks():
    calls = []

    def is_whole(params):
        calls.append(params)
        return sum(params.values()) == 100

    def closeness(params):
        return -np.square(np.subtract([*params.values()], [50, 30, 20, 0, 0])).sum()

    search = optimize(closeness, dict.fromkeys("abcde", range(0, 101, 5)), 25, where=is_whole)
    assert all(sum(params.values()) == 100 for params, _ in search.results)
    assert search.best_value >= -50 and len(calls) < 25 * 10_000  # Of four million cells.


def test_a_journal_keeps_exact_values_and_named_outcomes(tmp_path):
    options = {"objectives": {"a": "max", "b": "min"}, "journal": tmp_path / "j"}
    with jtc.Search(SQUARE, **options) as search:
        search.tell({"x": 0.1234567890123456, "y": 1}, {"a": 1, "b": 2, "extra": 3})
        failing, waiting = search.ask(2)
        search.tell(failing, {"a": math.inf})
    with jtc.Search(SQUARE, **options) as again:
        assert again.front == [({"x": 0.1234567890123456, "y": 1.0}, {"a": 1, "b": 2, "extra": 3})]
        assert again.store.results() == search.store.results() and again.ask() == [waiting]
    for space, other in [(SQUARE, {"objectives": {"c": "max"}}), ({**SQUARE, "y": Float(0, 2)}, {})]:
        with pytest.raises(jtc.InputError, match="another job"):
            jtc.Search(space, **options | other)


def test_a_cell_that_kills_a_worker_fails_alone():
    search = optimize(lambda params: params["a"] or os._exit(1), {"a": [0, 1]}, 2, n_jobs=2)
    assert sorted(str(value) for _, value in search.results) == ["1.0", "nan"]


def test_a_pair_stays_two_levels_with_a_warning():
    with pytest.warns(UserWarning, match=r"jtc\.Float\(0\.1, 0\.9\)"):
        assert sorted(params["x"] for params in jtc.Search({"x": (0.1, 0.9)}).ask(5)) == [0.1, 0.9]


def test_mistakes_are_named_and_record_nothing():
    search = jtc.Search(SQUARE, objectives={"a": "max"}, limits={"b": (0, None)}, cost="c")
    middle, conditional = {"x": 0.5, "y": 0.5}, jtc.Search([{"k": [0]}, {"k": [1], "g": [1, 2]}])
    for mistake, message in [
        (lambda: search.tell({"x": 1.1, "y": 0}, {"a": 1, "b": 1, "c": 1}), "no level 1.1"),
        (lambda: search.tell(middle, {"b": 1, "c": 1}), "has no 'a'"),
        (lambda: search.tell(middle, 0.5), "dict of a, b, c"),
        (lambda: search.tell(middle, (1, 2, 3)), "dict of a, b, c"),
        (lambda: search.tell(middle, {"a": "1", "b": 1, "c": 1}), "one number for 'a'"),
        (lambda: search.tell(middle, {"a": 1, "b": 1, "c": -1}), "negative"),
        (lambda: conditional.tell({"k": 0, "g": 1}, 1), "No part"),
        (lambda: jtc.Search(SQUARE, maximize="minimize"), "True or False"),
        (lambda: jtc.Search(SQUARE, objectives={"a": "up"}), "'max' or 'min'"),
        (lambda: jtc.Search(SQUARE, objectives={"a": "max"}, maximize=False), "once"),
        (lambda: jtc.Search(SQUARE, limits={"a": 8}), r"\(low, high\)"),
        (lambda: jtc.Search(SQUARE, fidelity="epochs"), "Unknown fidelity"),
        (lambda: optimize(bowl, SQUARE), "Give a budget"),
        (lambda: optimize(bowl, SQUARE, max_cost=3), "needs `cost`"),
    ]:
        with pytest.raises(jtc.InputError, match=message):
            mistake()
    assert not search.store.trials() and not conditional.store.trials()
