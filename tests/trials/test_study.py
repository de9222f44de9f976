"""What only the shared store does. test_stores.py has the rules of every store."""

import csv
import sqlite3
import subprocess
import sys

import pytest

import jtc
from jtc.trials.goal import Goal
from jtc.trials.study.definition import Definition
from jtc.trials.study.store import SharedStore
from jtc.trials.trial import Trial

SPACE = {"x": list(range(40))}
GRID = jtc.Grid(SPACE)
DEFINITION = Definition(GRID, Goal.of(GRID))
OPEN = """
import os, sys
from jtc.trials.study.store import SharedStore
from jtc.trials.trial import Trial
store = SharedStore(sys.argv[1])
"""


def start(program, folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", OPEN + program, folder], text=True, **pipes)


def rows(folder):
    with (folder / "trials.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def store(tmp_path):
    with SharedStore(tmp_path, DEFINITION) as store:
        yield store


def test_eight_processes_never_take_one_cell_or_lose_a_write(store, tmp_path):
    program = """
print(flush=True); input()
for x in range(40):
    for trial in store.reserve([(x,)]):
        store.finish(Trial.ended(trial.cell, os.getpid()))
        print(trial.number, x, os.getpid())
"""
    processes = [start(program, tmp_path) for _ in range(8)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    taken = sorted(
        tuple(map(int, line.split()))
        for process in processes
        for line in process.communicate()[0].splitlines()
    )
    assert [number for number, _, _ in taken] == list(range(40))
    assert sorted((trial.number, *trial.cell, trial.value) for trial in store.trials()) == taken
    assert [(int(row["trial"]), int(row["x"]), float(row["value"])) for row in rows(tmp_path)] == taken


def test_a_trial_is_freed_when_its_process_dies_until_it_has_killed_four(store, tmp_path):
    states = []
    for _ in range(4):
        process = start("print(store.reserve([(5,)])[0].number, flush=True); input()", tmp_path)
        assert process.stdout.readline() == "0\n"
        assert store.trials()[0].state == "running" and store.reserve([(5,)]) == []
        process.kill()
        process.communicate()
        states.append(store.trials()[0].state)
    assert states == ["interrupted"] * 3 + ["failed"]
    assert len(list(tmp_path.glob("locks/*.holder"))) == 1, "only this process's own is left"


def test_a_torn_write_is_undone_and_a_torn_table_is_written_again(tmp_path):
    with SharedStore(tmp_path, DEFINITION) as store:
        store.finish(Trial.ended((1,), 0.5))
    whole = (tmp_path / "study.db").read_bytes()
    program = """
connection = store._database._connection
connection.executescript("PRAGMA cache_size = 1; BEGIN; UPDATE trials SET content = hex(zeroblob(99999))")
os._exit(9)
"""
    start(program, tmp_path).communicate()
    assert (tmp_path / "study.db").read_bytes() != whole
    (tmp_path / "trials.csv").write_text("trial,sta")
    with jtc.Search(SPACE, study=tmp_path) as search:
        assert search.results == [({"x": 1}, 0.5)]
    assert [row["value"] for row in rows(tmp_path)] == ["0.5"]


def test_a_search_resumes_on_a_changed_space_with_levels_of_any_kind(tmp_path):
    first = {"shape": [(8, 4), None, len], "rate": jtc.Float(0.1, 1)}
    told = [({"shape": shape, "rate": 0.1 + 0.2}, float(rank)) for rank, shape in enumerate(first["shape"])]
    jtc.Search(first, study=tmp_path, results=told).close()
    with jtc.Search(
        {"rate": jtc.Float(0.01, 9, log=True), "shape": [len, "new", (8, 4)]}, study=tmp_path
    ) as search:
        assert search.results == [told[0], told[2]]
    with jtc.Search(first, study=tmp_path) as search:
        assert search.results == told
    with pytest.raises(jtc.InputError, match="closed"):
        search.tell(*told[0])
    with pytest.raises(jtc.InputError, match="target was the highest value"):
        jtc.Search(first, maximize=False, study=tmp_path)


def test_a_new_conditional_parameter_goes_only_to_the_trials_of_its_part(tmp_path):
    told = [({"kernel": "linear"}, 1.0), ({"kernel": "poly"}, 2.0)]
    jtc.Search({"kernel": ["linear", "poly"]}, study=tmp_path, results=told).close()
    grid = jtc.Grid([{"kernel": ["linear"]}, {"kernel": ["poly"], "degree": [2, 3]}])
    with SharedStore(tmp_path, Definition(grid, Goal.of(grid)), old_values={"degree": 3}) as store:
        params = [grid.params_of(trial.cell) for trial in store.trials()]
    assert params == [{"kernel": "linear"}, {"kernel": "poly", "degree": 3}]


def test_levels_that_cannot_be_told_apart_and_a_second_store_are_refused(tmp_path):
    with pytest.raises(jtc.InputError, match="apart"):
        jtc.Search({"f": [lambda: 1, lambda: 2]}, study=tmp_path)
    with pytest.raises(jtc.InputError, match="journal"):
        jtc.Search(SPACE, study=tmp_path, journal=tmp_path / "journal")
    assert not list(tmp_path.iterdir())


def test_a_damaged_or_newer_study_is_refused_and_left_as_it_is(store, tmp_path):
    store.close()
    path = tmp_path / "study.db"
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    for content, cause in [(path.read_bytes(), "Upgrade jtc"), (b"not a database" * 99, "damaged")]:
        path.write_bytes(content)
        with pytest.raises(jtc.InputError, match=cause):
            jtc.Search(SPACE, study=tmp_path)
        assert path.read_bytes() == content


def test_a_study_is_a_warm_start_for_another(tmp_path):
    told = [({"x": 3}, 1.0), ({"x": 17}, 2.0), ({"x": 20}, None)]
    jtc.Search(SPACE, study=tmp_path, results=told).close()
    assert jtc.Search({"x": jtc.Int(0, 99)}, warm_start=tmp_path).ask() == [{"x": 17}]
