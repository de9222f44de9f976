import concurrent.futures
import pickle
import threading
import time

import optuna
import pytest

import jtc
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


@pytest.mark.parametrize("space", [SPACE, None], ids=["grid", "no grid"])
def test_threads_repeat_no_cell(space):
    study = optuna.create_study(sampler=CompletionSampler(space, seed=0))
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


@pytest.mark.parametrize("space", [SPACE, None], ids=["grid", "no grid"])
def test_a_stored_study_resumes(tmp_path, space):
    sampler = CompletionSampler(space, seed=0)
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


def test_a_queue_that_covers_the_grid_is_run():
    study = optuna.create_study(sampler=CompletionSampler({"x": [0, 1], "y": [0]}))
    for x in (0, 1):
        study.enqueue_trial({"x": x, "y": 0})
    study.optimize(bowl, n_trials=5)
    assert cells(study) == [(0, 0), (1, 0)]


def test_a_study_of_overlapping_grids_stops():
    study = optuna.create_study(sampler=CompletionSampler([{"a": [0, 1]}, {"a": [1, 2]}]))
    study.optimize(lambda trial: trial.suggest_int("a", 0, 2), n_trials=10)
    assert sorted(trial.params["a"] for trial in study.trials) == [0, 1, 2]


def test_an_enqueued_combination_that_no_cell_has_is_run():
    parts = [{"x": [0], "y": [0], "z": [1, 2]}, {"x": [1], "y": [1], "z": [1, 2]}]
    study = optuna.create_study(sampler=CompletionSampler(parts))
    study.enqueue_trial({"x": 0, "y": 1})
    study.optimize(lambda trial: bowl(trial) + trial.suggest_int("z", 1, 2), n_trials=2)
    assert cells(study)[0] == (0, 1) and cells(study)[1] in [(0, 0), (1, 1)]


def test_a_grid_may_have_ranges():
    study = optuna.create_study(sampler=CompletionSampler({"x": jtc.Float(0, 1), "y": jtc.Int(2, 4)}))
    study.optimize(lambda t: (t.suggest_float("x", -9, 9) - 0.37) ** 2 + t.suggest_int("y", 0, 9) / 9, 15)
    assert all(0 <= x <= 1 and y in (2, 3, 4) for x, y in cells(study))
    assert study.best_params == {"x": pytest.approx(0.37, abs=0.03), "y": 2}


@pytest.mark.parametrize(("axis", "trials"), [("learning_rte", 1), ("eta", 4)])
def test_an_axis_that_is_never_asked_for_is_pointed_out(axis, trials):
    study = optuna.create_study(sampler=CompletionSampler({axis: [0.1, 1.0], "x": [0, 1]}))
    with pytest.warns(UserWarning, match=f"not asked for the grid's '{axis}'"):
        study.optimize(
            lambda trial: trial.suggest_float("learning_rate", 0, 1) + trial.suggest_int("x", 0, 1), trials
        )


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_a_relative_fallback_does_its_own_sampling():
    fallback = optuna.samplers.QMCSampler(seed=0, scramble=False, warn_independent_sampling=False)
    study = optuna.create_study(sampler=CompletionSampler(SPACE, fallback=fallback))
    study.optimize(lambda trial: bowl(trial) + trial.suggest_float("z", 0, 1), n_trials=5)
    assert sorted(trial.params["z"] for trial in study.trials[1:]) == [0, 0.25, 0.5, 0.75]


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize(("space", "trials"), [(SPACE, 99), (None, 12)])
def test_inside_partial_fixed_sampler_no_cell_is_repeated(space, trials):
    sampler = optuna.samplers.PartialFixedSampler({"y": 5}, CompletionSampler(space, seed=0))
    study = optuna.create_study(sampler=sampler)
    study.optimize(bowl, n_trials=trials)
    assert sorted(cells(study)) == [(x, 5) for x in range(12)]


@pytest.mark.filterwarnings("ignore:Choices for a categorical")
@pytest.mark.parametrize("is_given", [True, False])
def test_tuple_levels_work_in_a_database(tmp_path, is_given):
    space, seen = {"layers": [(8,), (8, 8)], "depth": [1, 2]}, []

    def objective(trial):
        seen.append(tuple(trial.suggest_categorical(name, levels) for name, levels in space.items()))
        return 0

    study = optuna.create_study(storage=f"sqlite:///{tmp_path}/s.db")
    for _ in range(2):
        study.sampler = CompletionSampler(space if is_given else None, seed=0)
        study.optimize(objective, n_trials=2)
    assert sorted(seen) == [((8,), 1), ((8,), 2), ((8, 8), 1), ((8, 8), 2)]


@pytest.mark.parametrize("space", [SPACE, None], ids=["grid", "no grid"])
def test_workers_with_one_seed_repeat_no_cell(space):
    class SlowStorage(optuna.storages.InMemoryStorage):
        def set_trial_system_attr(self, *arguments):
            time.sleep(0.02)
            super().set_trial_system_attr(*arguments)

    def objective(trial):
        together.wait(60)
        return bowl(trial)

    def work(_):
        sampler = CompletionSampler(space, seed=0)
        optuna.load_study(study_name="s", storage=storage, sampler=sampler).optimize(objective, 6)

    storage, together = SlowStorage(), threading.Barrier(3)
    study = optuna.create_study(study_name="s", storage=storage)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert len(set(cells(study))) == 18
