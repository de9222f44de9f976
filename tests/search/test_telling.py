"""Results as they really come back: rounded, through single precision, or with an outcome missing."""

import itertools
import math

import numpy as np
import optuna
import pytest

import jtc
from jtc import Float, Int
from jtc.cli import main
from jtc.optuna import CompletionSampler

SQUARE = {"a": Float(0, 1), "b": Float(0, 1)}
OVEN = {"heat": [20, 40, 60], "salt": [1, 2]}
GOAL = {"objectives": {"strength": "max", "wear": "min"}}


@pytest.fixture(params=["memory", "journal", "study"])
def kept(request, tmp_path):
    """The options that choose a store."""
    return {} if request.param == "memory" else {request.param: tmp_path / "kept"}


def reopened(search, kept, **options):
    search.close()
    return jtc.Search(search.grid, **kept, **options) if kept else search


def states(search):
    return sorted(trial.state for trial in search.store.trials())


def bowl(params):
    return -((params["a"] - 0.3) ** 2) - (params["b"] - 0.6) ** 2


def test_a_search_works_when_numpy_is_set_to_raise_on_underflow():
    seen = set()

    def objective(params):
        seen.add(np.geterr()["under"])
        return bowl(params)

    with np.errstate(all="raise"):
        search = jtc.optimize(objective, SQUARE, budget=12, progress=False)
        assert search.advice().expected_gain < 1
        study = optuna.create_study(direction="maximize", sampler=CompletionSampler(seed=0))
        study.optimize(lambda trial: objective({name: trial.suggest_float(name, 0, 1) for name in "ab"}), 8)
    assert len(search.results) == 12 and seen == {"raise"}


@pytest.mark.parametrize(
    "changed",
    [
        lambda x: round(x, 1),
        round,
        np.float32,
        lambda x: np.float32(x).item(),
        lambda x: np.float32(round(x, 1)),
    ],
)
def test_a_result_told_at_the_rounded_value_settles_the_trial_that_was_asked(kept, changed):
    search = jtc.Search({"salt": Float(0, 50), "pan": ["tin", "iron"]}, **kept)
    made = [{**params, "salt": changed(params["salt"])} for params in search.ask(3)]
    for params in made:
        search.tell(params, -((params["salt"] - 30) ** 2))
    search = reopened(search, kept)
    assert states(search) == ["done"] * 3
    assert [params for params, _ in search.results] == made
    assert changed(search.ask()[0]["salt"]) not in [params["salt"] for params in made]
    search.close()


def test_a_rounded_value_settles_a_trial_that_was_asked_before_a_restart(kept):
    search = jtc.Search({"lr": Float(1e-5, 0.1, log=True)}, **kept)
    asked = search.ask(4)
    search = reopened(search, kept)
    for params in asked:
        search.tell({"lr": float(f"{params['lr']:.2g}")}, 0.5)
    assert states(search) == ["done"] * 4
    search.close()


@pytest.mark.parametrize(
    ("axis", "asked", "told"),
    [
        (Float(0, 50), 49.6168, 49.8),
        (Float(0, 50), 49.6168, 49.6102),
        (Float(0, 1), 0.42, 0.5),
        (Float(0, 1), 0.3, 0),
        (Float(1e-5, 1, log=True), 0.004, 0.01),
        (Int(1, 1000), 499, 500),
        (Float(0, 50, step=0.1), 49.9, 50),
    ],
)
def test_another_point_settles_nothing(axis, asked, told):
    search = jtc.Search({"x": axis})
    search.reserve(fixed={"x": asked})
    search.tell({"x": told}, 1.0)
    assert states(search) == ["done", "running"]


@pytest.mark.parametrize(
    ("axis", "asked", "told"),
    [
        (Float(0, 50), 49.68, 49.6),
        (Float(0, 50), 49.31, 49.5),
        (Float(0, 100), 23.2, 25),
        (Float(0, 1), 0.46, 0.5),
        (Float(1e-5, 0.1, log=True), 0.0142, 0.01),
        (Int(1, 10_000), 4987, 5000),
    ],
)
def test_other_ways_of_rounding_settle_it_too(axis, asked, told):
    search = jtc.Search({"x": axis})
    search.reserve(fixed={"x": asked})
    search.tell({"x": told}, 1.0)
    assert states(search) == ["done"] and search.best_params == {"x": told}


def test_a_rounded_value_settles_only_the_nearest_trial_with_the_same_levels():
    search = jtc.Search({"x": Float(0, 50), "pan": ["tin", "iron"]})
    for x, pan in ((20.04, "tin"), (20.02, "tin"), (20.01, "iron")):
        search.reserve(fixed={"x": x, "pan": pan})
    search.tell({"x": 20.0, "pan": "tin"}, 1.0)
    assert [trial.number for trial in search.store.results()] == [1]


@pytest.mark.parametrize(
    ("axis", "told", "meant"),
    [
        (Float(1e-5, 0.1, log=True), math.exp(math.log(0.1)), 0.1),
        (Float(1e-5, 0.1, log=True), np.float32(1e-5).item(), 1e-5),
        (Float(0, 1), 0.3 - 0.1 - 0.2, 0),
        (Float(0, 1, step=0.001), np.float32(0.987).item(), 0.987),
        ([0.1, 0.01], np.float32(0.01).item(), 0.01),
        ([0.1, 0.3, None], 0.1 + 0.2, 0.3),
    ],
)
def test_a_value_that_drifted_in_its_last_digits_is_the_end_or_the_level(axis, told, meant):
    search = jtc.Search({"lr": axis, "depth": [2, 4]})
    search.tell({"lr": told, "depth": 2}, 0.9)
    assert search.best_params == {"lr": meant, "depth": 2}


@pytest.mark.parametrize(
    ("axis", "told"),
    [
        (Float(0, 0.1), 0.10001),
        (Float(1e-20, 1, log=True), 0.0),
        ([0.1, 0.01], 0.010001),
        (Int(1, 10**8), 10**8 + 1),
    ],
)
def test_a_value_that_is_really_outside_the_space_is_refused(axis, told):
    with pytest.raises(jtc.InputError, match="no level"):
        jtc.Search({"lr": axis}).tell({"lr": told}, 0.9)


@pytest.mark.parametrize("missing", [{"wear": math.nan}, {"wear": None}, {}])
def test_a_measured_objective_is_kept_when_another_was_not_measured(kept, missing):
    search = jtc.Search(OVEN, **GOAL, **kept)
    search.tell({"heat": 20, "salt": 1}, {"strength": 3.0, "wear": 0.4})
    search.tell({"heat": 60, "salt": 2}, {"strength": 9.0, **missing})
    search = reopened(search, kept, **GOAL)
    assert search.results[1][1]["strength"] == 9.0 and math.isnan(search.results[1][1]["wear"])
    assert search.store.trials()[1].note == "It has no wear."
    assert search.front == [({"heat": 20, "salt": 1}, {"strength": 3.0, "wear": 0.4})]
    assert search.best_value == 3.0
    assert {"heat": 60, "salt": 2} not in search.ask(6)
    search.close()


def test_the_command_keeps_the_other_outcomes_of_a_nan(tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")  # The commands set it, and this puts it back.
    jtc.Search(OVEN, **GOAL, study=tmp_path).close()
    main(["ask", str(tmp_path)])
    main(["tell", str(tmp_path), "--trial=0", "strength=9", "wear=nan"])
    with jtc.Search(OVEN, **GOAL, study=tmp_path) as search:
        assert states(search) == ["done"] and search.results[0][1]["strength"] == 9


def test_a_missing_outcome_can_be_told_later():
    search = jtc.Search(OVEN, **GOAL)
    for outcomes in ({"strength": 9.0}, {"wear": 0.1}):
        search.tell({"heat": 60, "salt": 2}, outcomes)
    assert search.front == [({"heat": 60, "salt": 2}, {"strength": 9.0, "wear": 0.1})]


def test_a_trial_that_lacks_a_limited_outcome_is_not_the_best():
    search = jtc.Search(OVEN, objectives={"strength": "max"}, limits={"wear": (None, 1)})
    search.tell({"heat": 60, "salt": 2}, {"strength": 9.0})
    assert search.best_params is None and search.completion.predict([{"heat": 60, "salt": 2}]) == [9.0]


def test_results_with_one_outcome_each_guide_the_search():
    results = [
        ({"a": a}, {"wear": abs(a - 0.7)} if number % 2 else {"strength": -abs(a - 0.7)})
        for number, a in enumerate(np.linspace(0, 1, 14))
    ]
    search = jtc.Search({"a": Float(0, 1)}, **GOAL, results=results)
    assert search.ask()[0]["a"] == pytest.approx(0.7, abs=0.1)


def test_an_outcome_that_is_missing_now_and_then_does_not_hide_the_best_region():
    def bake(params):
        wear = None if next(count) % 3 == 0 else 1 - bowl(params)
        return {"strength": bowl(params), "wear": wear}

    count = itertools.count()
    assert jtc.optimize(bake, SQUARE, 24, **GOAL, progress=False).best_value > -0.005


def test_a_search_leaves_a_region_where_an_outcome_is_always_missing():
    def bake(params):
        return {"strength": params["a"], "wear": params["b"] if params["a"] < 0.6 else None}

    search = jtc.optimize(bake, SQUARE, 24, **GOAL, progress=False)
    assert sum(params["a"] > 0.7 for params, _ in search.results[10:]) <= 3


def test_an_outcome_that_is_never_measured_does_not_stop_the_search():
    search = jtc.optimize(lambda params: {"strength": bowl(params)}, SQUARE, 8, **GOAL, progress=False)
    assert len(search.results) == 8 and search.front == [] and math.isinf(search.advice().expected_gain)


def test_a_run_with_nothing_but_its_time_has_failed():
    search = jtc.Search(OVEN, objectives={"loss": "min", "seconds": "min"})
    search.tell({"heat": 20, "salt": 1}, {"loss": math.nan, "seconds": 0.1})
    assert states(search) == ["failed"]


def test_a_run_with_no_objective_has_failed_and_keeps_its_other_outcomes():
    search = jtc.Search(OVEN, objectives={"loss": "min"}, limits={"memory": (None, 8)})
    search.tell({"heat": 20, "salt": 1}, {"loss": math.nan, "memory": 3})
    assert states(search) == ["failed"] and search.results[0][1]["memory"] == 3


@pytest.mark.parametrize("name", ["Waer", "abrasion"])
def test_an_outcome_by_another_name_is_not_taken_for_a_missing_one(name):
    with pytest.raises(jtc.InputError, match="no 'wear'"):
        jtc.Search(OVEN, **GOAL).tell({"heat": 20, "salt": 1}, {"strength": 1.0, name: 0.2})
