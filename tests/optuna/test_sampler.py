import pickle

import optuna
import pytest
from optuna.testing import pytest_samplers

from jtc.optuna import CompletionSampler

SPACE = {"x": list(range(12)), "y": list(range(10))}
SMALL = {"x": [0, 1, 2], "y": [0, 1]}


def bowl(trial):
    return (trial.suggest_int("x", 0, 11) - 8) ** 2 + (trial.suggest_int("y", 0, 9) - 3) ** 2


def cells(study):
    return [(trial.params["x"], trial.params["y"]) for trial in study.trials]


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_both_directions(direction, sign):
    study = optuna.create_study(direction=direction, sampler=CompletionSampler(SPACE, seed=1))
    study.optimize(lambda trial: sign * bowl(trial), n_trials=20)
    assert study.best_params == {"x": 8, "y": 3}


def test_the_brackets_of_hyperband_repeat_no_cell():
    def objective(trial):
        for step in range(3):
            trial.report(bowl(trial), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return bowl(trial)

    pruner = optuna.pruners.HyperbandPruner(max_resource=9)
    study = optuna.create_study(study_name="s", sampler=CompletionSampler(SMALL), pruner=pruner)
    study.optimize(objective, n_trials=6)
    assert len(set(cells(study))) == 6


def test_threads_repeat_no_cell():
    study = optuna.create_study(sampler=CompletionSampler(SPACE))
    study.optimize(bowl, n_trials=24, n_jobs=4)
    assert len(set(cells(study))) == 24


def test_enqueued_failed_and_pruned_trials_use_up_their_cells():
    def objective(trial):
        value = bowl(trial) + trial.suggest_float("off_grid", 0, 1)
        if trial.params["x"] == 0:
            trial.report(-99, 0)
            raise optuna.TrialPruned if trial.params["y"] else RuntimeError
        return value

    study = optuna.create_study(sampler=CompletionSampler(SMALL))
    study.enqueue_trial({"x": 2, "y": 1})
    study.enqueue_trial({"x": 2})
    study.enqueue_trial({"x": 7, "y": 7})
    study.optimize(objective, n_trials=50, catch=[RuntimeError])
    assert cells(study)[:3] == [(2, 1), (2, 0), (7, 7)]
    assert len(set(cells(study))) == len(study.trials) == 7
    assert len({trial.params["off_grid"] for trial in study.trials}) == 7


def test_ask_and_tell_past_the_end():
    study = optuna.create_study(sampler=CompletionSampler(SMALL))
    for trial, value in [(trial, bowl(trial)) for trial in (study.ask() for _ in range(6))]:
        study.tell(trial, value)
    assert len(set(cells(study))) == 6
    with pytest.warns(UserWarning, match="no untried cell"):
        bowl(study.ask())


def test_a_stored_study_resumes(tmp_path):
    sampler = CompletionSampler(SPACE)
    for trials in (13, 7):
        study = optuna.create_study(
            storage=f"sqlite:///{tmp_path}/s.db", study_name="s", sampler=sampler, load_if_exists=True
        )
        study.optimize(bowl, n_trials=trials)
        sampler = pickle.loads(pickle.dumps(sampler))
    assert len(set(cells(study))) == 20 and study.best_value == 0


def test_choices_that_optuna_stores_as_one_are_each_tried():
    seen, study = [], optuna.create_study(sampler=CompletionSampler({"a": [1, 1.0, True]}))
    study.optimize(lambda trial: seen.append(trial.suggest_categorical("a", [1, 1.0, True])) or 0, n_trials=9)
    assert sorted(map(repr, seen)) == ["1", "1.0", "True"]


class TestConformance(pytest_samplers.BasicSamplerTestCase, pytest_samplers.SingleOnlySamplerTestCase):
    @pytest.fixture
    def sampler(self):
        return lambda: CompletionSampler({"unused": range(1000)})


def test_a_queue_that_covers_the_grid_is_run():
    study = optuna.create_study(sampler=CompletionSampler({"x": [0, 1], "y": [0]}))
    for x in (0, 1):
        study.enqueue_trial({"x": x, "y": 0})
    study.optimize(bowl, n_trials=5)
    assert cells(study) == [(0, 0), (1, 0)]
