"""One suite for every store."""

import math
import subprocess
import sys

import optuna
import pytest

import jtc
from jtc.optuna import CompletionSampler
from jtc.optuna.given_space import GivenSpace
from jtc.optuna.store import OptunaStore
from jtc.trials.goal import Goal
from jtc.trials.journal import JournalStore
from jtc.trials.store import Store
from jtc.trials.study.definition import Definition
from jtc.trials.study.store import SharedStore
from jtc.trials.trial import Trial

GRID = jtc.Grid({"depth": [2, 4, None], "rate": [0.01, 0.1]})
FIRST = (2, 1)  # Every store starts with 0.5 in this cell.


class DrivenByOptuna(OptunaStore):
    """Optuna starts and ends its trials itself, as it does around a sampler."""

    def __init__(self, storage):
        self.study = optuna.create_study(storage=storage)
        super().__init__(GivenSpace(GRID), self.study)

    def reserve(self, cells, repeats=1):
        started = []
        for cell in cells:
            if cell not in [trial.cell for trial in self.trials()]:
                self.asking = self.study.ask().number
                started += super().reserve([cell])
        return started

    def finish(self, result):
        waiting = [trial for trial in self.trials() if trial.cell == result.cell and not trial.has_ended]
        number = (waiting or [self.study.ask()])[0].number
        self.plan(number, result.cell)
        self.study.tell(number, **{"values": result.value} if result.values else {"state": FAIL})


FAIL = optuna.trial.TrialState.FAIL
LASTING = {
    "journal": lambda folder: JournalStore(GRID, folder / "journal"),
    "study": lambda folder: SharedStore(folder, Definition(GRID, Goal.of(GRID))),
}
OWN = {"memory": lambda folder: Store(GRID), **LASTING}
EVERY = {
    **OWN,
    "optuna": lambda folder: DrivenByOptuna(None),
    "optuna on disk": lambda folder: DrivenByOptuna(
        optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(folder / "study")))
    ),
}


@pytest.fixture(params=EVERY)
def store(request, tmp_path):
    with EVERY[request.param](tmp_path) as store:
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
    assert [trial.params for trial in store.trials()] == [GRID.params(trial.cell) for trial in store.trials()]
    assert len(store.trials()) == 4 and started[0].state == "running"


def test_no_cell_is_reserved_twice(store):
    store.finish(Trial.ended((1, 0), math.nan))
    assert [trial.cell for trial in store.reserve([FIRST, (1, 0), (0, 0), (0, 0)])] == [(0, 0)]
    assert store.reserve([(0, 0)]) == []


@pytest.mark.parametrize("store", OWN, indirect=True)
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


@pytest.mark.parametrize("store", OWN, indirect=True)
def test_a_trial_fails_once_it_has_lost_four_workers(store):
    states = [store.lose(store.reserve([(0, 0)])[0].number).state for _ in range(4)]
    assert states == ["interrupted"] * 3 + ["failed"]
    assert summary(store.trials())[1:] == [(1, (0, 0), "failed")] and not store.reserve([(0, 0)])


@pytest.mark.parametrize("kind", LASTING)
def test_interrupted_trials_come_first_under_their_numbers_however_often_a_store_is_opened(kind, tmp_path):
    with LASTING[kind](tmp_path) as store:
        started = store.reserve([(1, 1), (0, 0), (2, 0)])
        store.finish(Trial.ended((0, 0), math.nan, "MemoryError", {"fold": 2}))
        results = store.results()
    for count in (1, 2, 1, 2, 2):
        with LASTING[kind](tmp_path) as store:
            assert store.results() == results
            assert summary(jtc.Search(GRID, store=store).reserve(count)) == summary(started[::2][:count])


OPEN = """
import os, sys
from jtc import Grid
from jtc.trials.goal import Goal
from jtc.trials.journal import JournalStore
from jtc.trials.study.definition import Definition
from jtc.trials.study.store import SharedStore
grid = Grid({"depth": [2, 4, None], "rate": [0.01, 0.1]})
stores = JournalStore(grid, "journal"), SharedStore(".", Definition(grid, Goal.of(grid)))
for store in stores:
    store.reserve([(0, 0)])
os._exit(137)
"""


def test_a_trial_fails_once_it_has_killed_four_processes(tmp_path):
    for state in ["interrupted"] * 3 + ["failed"]:
        assert subprocess.run([sys.executable, "-c", OPEN], cwd=tmp_path).returncode == 137
        for opened in LASTING.values():
            with opened(tmp_path) as store:
                assert summary(store.trials()) == [(0, (0, 0), state)]


def test_a_journal_that_is_left_open_does_not_count_against_its_trials(tmp_path):
    for _ in range(4):
        JournalStore(GRID, tmp_path / "journal").reserve([(0, 0)])
    assert summary(JournalStore(GRID, tmp_path / "journal").trials()) == [(0, (0, 0), "interrupted")]


@pytest.mark.parametrize("kind", LASTING)
@pytest.mark.parametrize(
    ("error", "state"),
    [(KeyboardInterrupt, "interrupted"), (KeyError, "interrupted"), (SystemExit, "failed")],
)
def test_only_an_exit_counts_against_a_trial(kind, tmp_path, error, state):
    for _ in range(4):
        with pytest.raises(error), LASTING[kind](tmp_path) as store:
            store.reserve([(0, 0)])
            raise error
    with LASTING[kind](tmp_path) as store:
        assert [trial.state for trial in store.trials()] == [state]


def test_a_plan_that_an_optuna_trial_did_not_follow_is_skipped():
    grid = jtc.Grid({"x": [0, 1], "y": [0, 1]})
    sampler = CompletionSampler(grid)
    study = optuna.create_study(sampler=sampler)
    study.enqueue_trial({"x": 0})
    study.optimize(lambda trial: trial.suggest_int("y", 0, 1) + trial.suggest_int("x", 0, 1), 1)
    [first] = OptunaStore(GivenSpace(grid), study).trials()
    trial = study.ask()
    x = trial.suggest_int("x", 0, 1)
    planned = OptunaStore(GivenSpace(grid), study).trials()[-1].cell
    y = trial.suggest_int("y", 1 - planned[1], 1 - planned[1])  # A range of one value skips the sampler.
    study.tell(trial, 1.0)
    assert summary(OptunaStore(GivenSpace(grid), study).trials()) == [
        (0, first.cell, "done"),
        (1, planned, "skipped"),
        (1, (x, y), "done"),
    ]
    assert repr(sampler) == "CompletionSampler(Grid(x[2] x y[2]), seed=0)"


def test_a_store_of_another_grid_or_beside_a_journal_is_refused(tmp_path):
    for space, journal in [({"depth": [1, 2]}, None), (GRID, tmp_path / "journal")]:
        with pytest.raises(jtc.InputError, match="store"):
            jtc.Search(space, journal=journal, store=Store(GRID))
