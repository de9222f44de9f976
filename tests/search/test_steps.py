"""Learning curves: reporting steps, stopping hopeless runs, and enqueueing."""

import csv
import math

import numpy as np
import optuna
import pytest

import jtc
from jtc.optuna import CompletionPruner, CompletionSampler

SPACE = {"x": range(100)}


def run(search, x, curve):
    """Gives the step at which the trial was over."""
    return next(step for step, value in enumerate(curve, 1) if not search.report({"x": x}, step, value))


def falling(final, steps=16):
    return [final + 1 / step for step in range(1, steps + 1)]


def test_a_hopeless_run_is_stopped_and_is_neither_a_failure_nor_the_best():
    search = jtc.Search(SPACE, maximize=False, steps=16)
    assert run(search, 0, falling(1)) == 16
    assert run(search, 1, [9.0, 0.1]) == 1
    assert run(search, 2, falling(0.5)) == 16
    assert [trial.state for trial in search.store.results()] == ["done", "pruned", "done"]
    assert search.best_params == {"x": 2} and math.isnan(search.results[1][1])
    assert search.goal.spent(search.store.trials()) == pytest.approx(2 + 1 / 16)
    assert not search.report({"x": 1}, 2, 0.0) and search.store.results()[1].curve == {1: 9.0}
    with pytest.raises(jtc.InputError, match="no `tell`"):
        search.tell({"x": 1}, 0.0)


def test_most_of_many_random_runs_are_stopped_and_the_best_is_not():
    search, finals = jtc.Search(SPACE, maximize=False, steps=16), np.random.default_rng(0).random(100)
    ends = [run(search, x, falling(final)) for x, final in enumerate(finals)]
    assert sum(ends) < 0.3 * 1600 and search.best_params == {"x": finals.argmin()}


def test_slow_starters_survive_once_early_ranks_have_misled():
    search = jtc.Search(SPACE, steps=16)
    for x in range(5):  # The better the start, the worse the end.
        assert run(search, x, [x] * 15 + [10 - x]) == 16
    assert run(search, 5, [-1] * 15 + [11]) == 16


@pytest.mark.parametrize(
    ("step", "message"),
    [(2, "follow step 3"), (3, "follow step 3"), (17, "passes the last"), (0, "at least 1"), (4.5, "whole")],
)
def test_a_bad_step_is_refused_and_the_earlier_ones_stay(step, message):
    search = jtc.Search(SPACE, steps=16)
    assert search.report({"x": 0}, 1, 0.1) and search.report({"x": 0}, 3, 0.2)
    with pytest.raises(jtc.InputError, match=message):
        search.report({"x": 0}, step, 0.3)
    assert search.report({"x": 0}, 4, 0.4) and search.store.trials()[0].curve == {1: 0.1, 3: 0.2, 4: 0.4}


@pytest.mark.parametrize("keeping", ["journal", "study"])
def test_curves_and_enqueued_trials_are_kept(keeping, tmp_path):
    options = {keeping: tmp_path / "kept", "maximize": False, "steps": 4}
    with jtc.Search(SPACE, **options) as search:
        assert [run(search, x, curve) for x, curve in enumerate([[4, 3, 2, 1], [9], [3, math.nan]])] == [
            4,
            1,
            2,
        ]
        assert search.report({"x": 3}, 1, 2.0) and search.report({"x": 3}, 2, 1.5)
        search.enqueue({"x": 50})
    with jtc.Search(SPACE, **options) as search:
        assert [
            (trial.state, trial.curve) for trial in sorted(search.store.trials(), key=lambda x: x.cell)
        ] == [
            ("done", {1: 4, 2: 3, 3: 2, 4: 1}),
            ("pruned", {1: 9}),
            ("failed", {1: 3}),
            ("interrupted", {1: 2, 2: 1.5}),
            ("planned", {}),
        ]
        assert search.ask(2) == [{"x": 50}, {"x": 3}]
        assert run(search, 50, [9, 9, 9, 9]) == 4, "an enqueued run was stopped"
        assert run(search, 3, [2.1, 1.4, 1, 0.5]) == 4
    if keeping == "study":
        rows = list(csv.reader((tmp_path / "kept/curves.csv").read_text().splitlines()))
        assert rows[:2] == [["trial", "step", "value"], ["0", "1", "4.0"]] and len(rows) == 15
    with pytest.raises(jtc.InputError, match="steps"):
        jtc.Search(SPACE, **options | {"steps": 5})


def test_enqueue_fills_in_the_rest_and_runs_nothing_twice():
    search = jtc.Search({"lr": jtc.Float(1e-4, 1, log=True), "layers": [1, 2, 3]})
    search.enqueue({"layers": 3})
    search.enqueue({"layers": 3})
    assert search.ask() == [{"lr": pytest.approx(0.01), "layers": 3}] and len(search.store.trials()) == 1
    with pytest.raises(jtc.InputError, match="no level 7"):
        search.enqueue({"layers": 7})


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_optimize_closes_a_stopped_run_and_keeps_to_its_cost(n_jobs):
    closed = []

    def train(params):
        try:
            if params["x"] > 0.9:
                raise MemoryError
            yield from falling((params["x"] - 0.3) ** 2)
        finally:
            closed.append(params)

    search = jtc.optimize(
        train, {"x": jtc.Float(0, 1)}, maximize=False, steps=16, max_cost=8, n_jobs=n_jobs, progress=False
    )
    trials = search.store.trials()
    assert len(closed) == len(trials) > 12 and 8 <= search.goal.spent(trials) < 10
    assert abs(search.best_params["x"] - 0.3) < 0.1 and abs(search.recommend().params["x"] - 0.3) < 0.1
    assert all((trial.state == "failed") == (trial.params["x"] > 0.9) for trial in trials)


def test_a_run_that_ends_by_itself_is_done_and_a_function_must_match_steps():
    def brief(params):
        yield from (1.0, 2.0)

    assert jtc.optimize(brief, SPACE, 1, steps=16, progress=False).best_value == 2
    with pytest.raises(jtc.InputError, match="give `steps`"):
        jtc.optimize(brief, SPACE, 1)
    with pytest.raises(jtc.InputError, match="must yield"):
        jtc.optimize(lambda _: 1.0, SPACE, 1, steps=4, progress=False)


@pytest.mark.parametrize("first", [0, 1])
def test_the_optuna_pruner_stops_the_same_runs(first):
    finals, search = np.random.default_rng(1).random(30), jtc.Search(SPACE, maximize=False, steps=16)

    def objective(trial):
        for step, value in enumerate(falling(finals[trial.number]), first):
            trial.report(value, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return value

    study = optuna.create_study(pruner=CompletionPruner())
    study.optimize(objective, len(finals))
    lengths = [len(trial.intermediate_values) for trial in study.trials]
    assert lengths == [run(search, x, falling(final)) for x, final in enumerate(finals)] and min(lengths) < 16


def test_the_optuna_sampler_takes_constraints_func():
    sampler = CompletionSampler({"x": [1, 2, 3]}, constraints_func=lambda trial: [2 - trial.params["x"]])
    study = optuna.create_study(sampler=sampler)
    study.optimize(lambda trial: trial.suggest_int("x", 1, 3), n_trials=3)
    assert study.best_params == {"x": 2}
