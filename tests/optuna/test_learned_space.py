"""What is learned from the trials of random search, which needs no model and so is quick."""

import numpy as np
import optuna
import pytest

import jtc
from jtc.optuna import CompletionSampler, planner
from jtc.optuna.learned_space import Calls, LearnedSpace


def learned(*versions):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    for objective, trials in versions:
        study.optimize(lambda trial, objective=objective: objective(trial) or 0, trials, catch=[RuntimeError])
    return LearnedSpace([*map(Calls.of, study.trials)]), study


def nested(trial):
    is_saga = trial.suggest_categorical("solver", ["saga", "lbfgs"]) == "saga"
    if is_saga and trial.suggest_categorical("penalty", ["l1", "l2", "both"]) == "both":
        trial.suggest_float("ratio", 0, 1)
    trial.suggest_float("C", 0.1, 10, log=True)


def layers(trial):
    for layer in range(trial.suggest_int("layers", 1, 4)):
        trial.suggest_int(f"units_{layer}", 4, 64, log=True)
        trial.suggest_float(f"dropout_{layer}", 0, 0.5)


def independent(trial):
    for name in "abc":
        if trial.suggest_categorical(name, [True, False]):
            trial.suggest_float(f"{name}_size", 0, 1, step=0.1)


def conjunction(trial):
    first, second = (trial.suggest_categorical(name, ["x", "y"]) for name in "ab")
    if (first, second) == ("x", "y"):
        trial.suggest_float("c", 0, 1)


def range_by_choice(trial):
    is_adam = trial.suggest_categorical("optimiser", ["adam", "sgd"]) == "adam"
    trial.suggest_float("rate", *((1e-5, 1e-3) if is_adam else (1e-2, 1)), log=True)


def crashing(trial):
    if trial.suggest_float("x", 0, 1) > 0.5:
        raise RuntimeError
    trial.suggest_float("y", 0, 1)


@pytest.mark.parametrize(
    ("objective", "parts"),
    [(nested, 3), (layers, 4), (independent, 8), (conjunction, 3), (range_by_choice, 2), (crashing, 1)],
)
def test_the_parts_are_those_that_can_occur(objective, parts):
    space, study = learned((objective, 30))
    assert len(space.parts) == parts and all(space.fits(Calls.of(trial)) for trial in study.trials)
    asked = {name: known for trial in study.trials for name, known in trial.distributions.items()}
    for cell in space.grid.as_cells(space.grid.region().sample(50, np.random.default_rng(0))):
        params = {
            name: asked[name].choices[int(level[1:])] if isinstance(level, str) else level
            for name, level in space.grid.params_of(cell).items()
        }
        if objective is not crashing:
            objective(replay := optuna.trial.FixedTrial(params))
            assert replay.params == params


def test_a_threshold_on_a_float_is_found():
    space, _ = learned((lambda t: t.suggest_float("x", 0, 1) > 0.3 and t.suggest_float("y", 0, 1), 40))
    without, having = space.parts
    assert "y" in having and "y" not in without and without["x"].high == pytest.approx(0.3, abs=0.05)


def test_the_last_version_of_an_objective_counts():
    def first(trial):
        trial.suggest_float("x", 0, 10), trial.suggest_float("old", 0, 1)

    def second(trial):
        trial.suggest_float("x", 2, 5), trial.suggest_int("new", 1, 3)

    space, study = learned((first, 20), (second, 4))
    assert space.parts == [{"x": jtc.Float(2, 5), "new": jtc.Int(1, 3)}]
    for trial in study.trials[:20]:
        x = trial.params["x"]
        assert space.cell(space.levels(trial, {}), fill=True) == ((x, 2) if 2 <= x <= 5 else None)


def test_conditions_that_cannot_be_learned_or_are_too_many_leave_parameters_always_there():
    def erratic(trial):
        trial.suggest_categorical("a", [0, 1])
        if trial.number % 3:
            trial.suggest_float("b", 0, 1)

    def many(trial):
        for name in "abcdefghij":
            if trial.suggest_categorical(name, [True, False]):
                trial.suggest_float(f"{name}_size", 0, 1)

    for objective, parts in [(erratic, 1), (many, 64)]:
        space, study = learned((objective, 40))
        assert len(space.parts) == parts
        assert all(space.cell(space.levels(trial, {}), fill=True) for trial in study.trials)


def test_numbers_among_choices_keep_their_order():
    space, _ = learned((lambda trial: trial.suggest_categorical("size", [64, 16, 32]), 1))
    assert space.grid.modes[0].geometry.place.tolist() == [2, 0, 1]


def run(objective, trials):
    study = optuna.create_study(sampler=CompletionSampler(seed=0))
    study.optimize(objective, trials)
    return study


def test_a_search_starts_in_the_middle_and_is_seldom_rebuilt(monkeypatch):
    def objective(trial):
        kind = trial.suggest_categorical("kind", ["a", "b", "c"])
        loss = (trial.suggest_float("x", 0, 10) - 7) ** 2 / 20 + (kind != "b")
        return loss + (trial.suggest_float(f"{kind}_rate", 1e-4, 1, log=True) - 0.01) ** 2

    built = []
    monkeypatch.setattr(planner, "Search", lambda *a, **k: built.append(a) or jtc.Search(*a, **k))
    study = run(objective, 20)
    firsts = [next(t.params[f"{k}_rate"] for t in study.trials if t.params["kind"] == k) for k in "abc"]
    assert study.trials[0].params["x"] == 5 and firsts == [0.01] * 3
    assert len(built) == 3 and study.best_value < 0.02


def test_every_choice_that_may_hide_parameters_is_tried():
    def objective(trial):
        kind = trial.suggest_categorical("kind", range(15))
        return trial.suggest_float("x", 0, 1) + kind + (kind % 2 and trial.suggest_float("odd", 0, 1))

    assert len({trial.params["kind"] for trial in run(objective, 28).trials}) == 15


def test_a_range_that_ends_at_another_parameter_is_searched():
    def objective(trial):
        low = trial.suggest_float("low", 0, 1)
        return (low - 0.3) ** 2 + (trial.suggest_float("high", low, 1) - 0.6) ** 2

    study = run(objective, 20)
    assert all(t.params["low"] <= t.params["high"] for t in study.trials) and study.best_value < 1e-3


def test_a_moving_range_of_integers_tries_a_neighbour_in_place_of_a_repeat():
    def objective(trial):
        size = trial.suggest_int("size", 1, 10)
        return (size - 7) ** 2 + (trial.suggest_int("part", 1, size) - 3) ** 2

    study = run(objective, 16)
    pairs = [tuple(trial.params.values()) for trial in study.trials]
    for number, (size, part) in enumerate(pairs):
        neighbours = {(size, other) for other in range(1, size + 1) if abs(other - part) <= 4}
        assert (size, part) not in pairs[:number] or neighbours <= set(pairs[:number])
    assert study.best_value == 0


def test_trials_that_meet_a_parameter_together_differ_in_it():
    study = optuna.create_study(sampler=CompletionSampler(seed=0))
    trials = [study.ask() for _ in range(5)]
    for name in "xy":
        assert len({trial.suggest_float(name, 0, 1) for trial in trials}) == 5


def test_parameters_beyond_the_grid_s_room_go_to_the_fallback():
    class Lowest(optuna.samplers.RandomSampler):
        def sample_independent(self, study, trial, name, distribution):
            return distribution.low

    study = optuna.create_study(sampler=CompletionSampler(seed=0, fallback=Lowest()))
    study.optimize(lambda trial: sum(trial.suggest_float(f"x{n}", 0, 1) for n in range(40)), 3)
    assert [value == 0 for value in study.trials[-1].params.values()] == [False] * 32 + [True] * 8


def test_a_finite_space_is_covered_and_then_repeated_in_silence(recwarn):
    study = run(lambda trial: trial.suggest_int("x", 0, 2) + trial.suggest_categorical("y", [0, 5]), 9)
    assert len(study.trials) == 9 and len({trial.value for trial in study.trials[:6]}) == 6 and not recwarn


def test_an_enqueued_trial_keeps_its_values_and_gets_the_rest():
    def objective(trial):
        return trial.suggest_int("x", 0, 2) + 10 * len(trial.suggest_categorical("y", ["a", "bb"]))

    study = run(objective, 0)
    for params in ({"x": 1, "y": "bb"}, {"y": "bb"}, {"y": "bb"}):
        study.enqueue_trial(params)
    study.optimize(objective, 6)
    values = [trial.value for trial in study.trials]
    assert (values[0], set(values[1:3]), set(values[3:])) == (21, {20, 22}, {10, 11, 12})


def test_each_finished_trial_is_read_a_few_times_at_most(monkeypatch):
    _, study = learned((nested, 300))
    study.sampler, read, original = CompletionSampler(seed=0), [], Calls.of
    study.optimize(lambda trial: nested(trial) or 0, 1)
    monkeypatch.setattr(Calls, "of", lambda frozen: read.append(frozen) or original(frozen))
    study.optimize(lambda trial: nested(trial) or 0, 5)
    assert len(read) <= 20
