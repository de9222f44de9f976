"""One suite for every store."""

import math

import optuna
import pytest

import jtc
from jtc.optuna import CompletionSampler
from jtc.optuna.store import StudyStore
from jtc.tables.runs import Run
from jtc.trials.goal import Goal
from jtc.trials.journal import JournalStore
from jtc.trials.store import MemoryStore, TableStore
from jtc.trials.study.definition import Definition
from jtc.trials.study.store import SharedStore
from jtc.trials.trial import Trial

GRID = jtc.Grid({"depth": [2, 4, None], "rate": [0.01, 0.1]})
FIRST = (2, 1)  # A table cannot be empty, so every store starts with 0.5 in this cell.


def run(cell, state, **values):
    return Run(1, (), cell, cell, state, values)


def study_store(storage):
    return StudyStore(GRID, optuna.create_study(storage=storage))


EMPTY = {
    "memory": lambda folder: MemoryStore(GRID),
    "journal": lambda folder: JournalStore(GRID, folder / "journal"),
    "shared": lambda folder: SharedStore(folder, Definition(GRID, Goal.of(GRID))),
    "study": lambda folder: study_store(None),
    "stored study": lambda folder: study_store(
        optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(folder / "study")))
    ),
}


@pytest.fixture(params=[*EMPTY, "table"])
def store(request, tmp_path):
    if request.param == "table":
        yield TableStore(GRID, [run(FIRST, "done", value=0.5)], {"value": True})
        return
    with EMPTY[request.param](tmp_path) as store:
        store.finish(Trial.ended(FIRST, 0.5))
        yield store


def summary(trials):
    return [(trial.number, trial.cell, trial.state) for trial in trials]


def test_a_trial_keeps_its_number_from_start_to_end(store):
    started = store.reserve([(0, 0), (1, 1), (0, 1)])
    assert summary(started) == [(1, (0, 0), "running"), (2, (1, 1), "running"), (3, (0, 1), "running")]
    assert store.trials()[1:] == started
    store.finish(Trial.ended((1, 1), 0.25))
    store.finish(Trial.ended((0, 0), math.nan))
    assert summary(store.results()) == [(0, FIRST, "done"), (2, (1, 1), "done"), (1, (0, 0), "failed")]
    assert len(store.trials()) == 4 and started[0].state == "running"


def test_no_cell_is_reserved_twice(store):
    store.finish(Trial.ended((1, 0), math.nan))
    assert [trial.cell for trial in store.reserve([FIRST, (1, 0), (0, 0), (0, 0)])] == [(0, 0)]
    assert store.reserve([(0, 0)]) == []


def test_values_notes_and_details_are_kept(store):
    store.finish(Trial.ended((0, 0), 0.0, details=[{"seconds": 2}]))
    store.finish(Trial.ended((0, 1), math.nan, "MemoryError"))
    store.finish(Trial.ended((1, 0), math.inf))
    assert [(trial.values, trial.note, trial.details) for trial in store.results()[1:]] == [
        ({"value": 0.0}, None, [{"seconds": 2}]),
        ({}, "MemoryError", None),
        ({}, "The value was inf.", None),
    ]


def test_a_second_result_for_a_cell_is_a_replicate(store):
    store.finish(Trial.ended(FIRST, 1.5))
    assert [(trial.number, trial.value) for trial in store.trials()] == [(0, 0.5), (1, 1.5)]
    assert jtc.Search(GRID, store=store).best_value == 1.0


def test_searches_that_share_a_store_offer_every_cell_once(store):
    first, second = (jtc.Search(GRID, store=store) for _ in range(2))
    asked = first.ask(2) + second.ask(2) + first.ask(9)
    assert len(asked) == 5 and {FIRST, *map(GRID.index, asked)} == {
        (d, r) for d in range(3) for r in range(2)
    }
    second.tell(asked[0], 0.75)
    assert first.results == [(GRID.params(FIRST), 0.5), (asked[0], 0.75)]


def test_a_cell_that_another_writer_takes_meanwhile_is_replaced(store):
    taken = []

    def rival(params):
        if not taken:
            taken.extend(store.reserve([GRID.index(params)]))
        return True

    started = jtc.Search(GRID, store=store, where=rival).reserve(5)
    assert len({trial.cell for trial in [*taken, *started]}) == 5 and len(started) == 4


def test_an_ask_that_fails_reserves_nothing(store):
    with pytest.raises(KeyError):
        jtc.Search(GRID, store=store, where=lambda params: params["depth"] or params["typo"]).ask(5)
    assert len(store.trials()) == 1


def test_a_store_and_its_search_print_their_counts(store):
    search = jtc.Search(GRID, store=store)
    [started] = search.reserve(fixed={"depth": 4, "rate": 0.1})
    counts = "Grid(depth[3] x rate[2]), 1 done, 1 running"
    assert repr(store) == f"{type(store).__name__}({counts})"
    assert repr(search) == f"Search({counts}, best 0.5 at {{'depth': None, 'rate': 0.1}})"
    assert repr(started) == "Trial(number 1, cell (1, 1), running)"
    assert repr(store.results()[0]) == "Trial(number 0, cell (2, 1), done, value=0.5)"


def test_interrupted_trials_come_first_under_their_numbers_however_often_a_journal_is_opened(tmp_path):
    with JournalStore(GRID, tmp_path / "journal") as store:
        started = store.reserve([(1, 1), (0, 0), (2, 0)])
        store.finish(Trial.ended((0, 0), math.nan, "MemoryError", {"fold": 2}))
        results = store.results()
    for count in (1, 2):
        with jtc.Search(GRID, journal=tmp_path / "journal") as search:
            assert search.store.results() == results
            assert search.reserve(count) == [started[0], started[2]][:count]


def test_a_table_gives_a_cell_the_mean_of_its_scores_though_it_also_failed():
    scored = [run((0, 0), "done", value=value) for value in (1, 2)]
    others = [run((0, 0), "failed"), run((0, 1), "failed"), run((1, 0), "planned")]
    store = TableStore(GRID, [*scored, *others], {"value": True})
    assert summary(store.trials()) == [(0, (0, 0), "done"), (1, (0, 1), "failed"), (2, (1, 0), "running")]
    assert store.trials()[0].value == 1.5


def test_a_plan_that_an_optuna_trial_did_not_follow_is_skipped():
    grid = jtc.Grid({"x": [0, 1], "y": [0, 1]})
    sampler = CompletionSampler(grid)
    study = optuna.create_study(sampler=sampler)
    study.enqueue_trial({"x": 0})
    study.optimize(lambda trial: trial.suggest_int("y", 0, 1) + trial.suggest_int("x", 0, 1), 1)
    [first] = StudyStore(grid, study).trials()
    trial = study.ask()
    x = trial.suggest_int("x", 0, 1)
    planned = StudyStore(grid, study).trials()[-1].cell
    y = trial.suggest_int("y", 1 - planned[1], 1 - planned[1])  # A range of one value skips the sampler.
    study.tell(trial, 1.0)
    assert summary(StudyStore(grid, study).trials()) == [
        (0, first.cell, "done"),
        (1, planned, "skipped"),
        (1, (x, y), "done"),
    ]
    assert repr(sampler) == "CompletionSampler(Grid(x[2] x y[2]), seed=0)"


def test_a_store_of_another_grid_or_beside_a_journal_is_refused(tmp_path):
    for space, journal in [({"depth": [1, 2]}, None), (GRID, tmp_path / "journal")]:
        with pytest.raises(jtc.InputError, match="store"):
            jtc.Search(space, journal=journal, store=MemoryStore(GRID))
