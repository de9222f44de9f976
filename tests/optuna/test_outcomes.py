import math

import optuna
import pytest
from optuna.trial import TrialState

import jtc
from jtc.optuna import CompletionSampler
from jtc.optuna.given_space import GivenSpace
from jtc.optuna.store import OptunaStore
from jtc.trials.goal import Goal

BOTH_MODES = pytest.mark.parametrize(
    "space", [{"x": jtc.Float(0, 1), "y": jtc.Float(0, 1)}, None], ids=["grid", "no grid"]
)


def point(trial):
    return trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)


def read(*endings, direction="minimize"):
    """What the search's model gets, for endings that are a value or a state, a curve, and constraints."""
    study = optuna.create_study(direction=direction)
    for ending, curve, constraints in endings:
        trial = study.ask({"x": optuna.distributions.IntDistribution(0, 0)})
        for step, value in enumerate(curve):
            trial.report(value, step)
        for name, value in constraints.items():
            trial.set_constraint(name, value)
        study.tell(trial, **{"state" if isinstance(ending, TrialState) else "values": ending})
    store = OptunaStore(GivenSpace(jtc.Grid({"x": [0]})), study)
    return Goal.of(store.grid, {"value": direction}).valued(store.trials())


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_a_pruned_trial_ends_as_completed_ones_like_it_did(direction, sign):
    completed = [(sign * final, [sign * first], {}) for first, final in [(10, 1), (20, 3)]]
    pruned = [(TrialState.PRUNED, [sign * value], {}) for value in (15, 30, 5, math.nan)]
    trials = read(*pruned, *completed, (TrialState.PRUNED, [], {}), direction=direction)
    assert [trial.state for trial in trials] == [*["pruned"] * 3, "failed", "done", "done", "failed"]
    assert [sign * trial.values["value"] for trial in trials[:3]] == [2, 5, 1]


def test_an_infinite_value_is_the_best_so_far_or_a_failure():
    trials = read(*((value, [], {}) for value in (2, 5, -math.inf, math.inf, TrialState.FAIL)))
    assert [trial.values.get("value") for trial in trials] == [2, 5, 2, None, None]


def test_a_missing_constraint_is_met_once_it_has_been_seen():
    trials = read(*((0, [], constraints) for constraints in ({}, {"c": 2}, {}, {"c": math.inf})))
    assert [trial.values.get("constraint c") for trial in trials] == [None, 2, -2, 2]


def test_very_many_constraints_count_as_their_worst():
    [trial] = read((0, [], {str(n): n - 30 for n in range(40)}))
    assert trial.values == {"value": 0, "constraints": 9}


@BOTH_MODES
def test_the_search_keeps_to_constraints(space):
    def objective(trial):
        x, y = point(trial)
        if trial.number:
            trial.set_constraint("budget", x + y - 0.8)
        return 2 * x + y if trial.number else 0

    study = optuna.create_study(direction="maximize", sampler=CompletionSampler(space, seed=0))
    study.optimize(objective, 18)
    assert 1.5 < study.best_value <= 1.6


@BOTH_MODES
def test_two_directions_give_a_front(space):
    def objective(trial):
        x, y = point(trial)
        return x + (y - 0.7) ** 2, x - (y - 0.7) ** 2

    study = optuna.create_study(directions=["minimize", "maximize"], sampler=CompletionSampler(space, seed=0))
    study.optimize(objective, 18)
    assert sum(abs(trial.params["y"] - 0.7) < 0.1 for trial in study.trials[10:]) >= 6


@BOTH_MODES
def test_pruned_trials_lead_to_the_best(space):
    def objective(trial):
        x, y = point(trial)
        loss = (x - 0.8) ** 2 + (y - 0.2) ** 2
        trial.report(1 + loss, 0)
        if loss > 0.001:
            raise optuna.TrialPruned
        return loss

    study = optuna.create_study(sampler=CompletionSampler(space, seed=0))
    study.optimize(objective, 20)
    assert study.best_value <= 0.001


def test_too_many_directions_are_refused():
    study = optuna.create_study(directions=["minimize"] * 9, sampler=CompletionSampler({"x": [0, 1]}))
    with pytest.raises(jtc.InputError, match="8 objectives"):
        study.ask().suggest_int("x", 0, 1)
