"""Whatever a user does to a file that jtc wrote, the edit survives the next command."""

import contextlib
import csv
import io
import os
import random
import shlex
import shutil
import sqlite3
import warnings
from pathlib import Path

import pytest

from jtc.cli import main

FIXTURES = Path(__file__).parent.parent / "fixtures"
ROUNDS = int(os.environ.get("JTC_EDIT_ROUNDS", "1"))  # Edits of each file.
TUNE = "tune --space=space.json --target=yield:max --out=out"
ECHO = f"{TUNE} --budget=4 -- echo yield={{x}} {{kind}}"
TABLE = "runs.csv --target=yield:max --axes=depth,kind"
LEARN = "cardinality learn log.csv --source=people.csv --out=out/model.npz"
GENERATE = "generate --config=hpo_knn --out=out/t.npz"
# The commands that make a folder, and those that may write to it afterwards, if they are others.
JOBS = {
    "study": (
        [TUNE, "ask out --count=3", "tell out --trial=0 yield=0.5"],
        [
            TUNE,
            "ask out",
            "tell out --trial=1 yield=2",
            "tell out --trial=0 --force yield=3",
            "status out --brief",
        ],
    ),
    "tune": ([ECHO.replace("=4", "=2")], [ECHO]),
    "suggest": (
        [f"suggest {TABLE} --count=2 --out=out/next.csv"],
        [f"suggest {TABLE} --count=1 --out=out/next.csv"],
    ),
    "complete": ([f"complete {TABLE} --out=out"], [f"complete {TABLE} --out=out --seed=1"]),
    "run": (["run --config=graph_config.py --workdir=out"], []),
    "generate": (
        [f"{GENERATE} --fraction=0.001"],
        [f"{GENERATE} --fraction=0.002"],
    ),
    "match": (
        ["match fit sweep_graph.tsv --solver=als --rank=2 --out=out/m.jtc"],
        ["match fit sweep_graph.tsv --solver=als --rank=3 --out=out/m.jtc"],
    ),
    "cardinality": (
        [LEARN],
        [f"{LEARN} --seed=1", "cardinality update out/model.npz log.csv --source=people.csv"],
    ),
}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")  # The commands set it, and this puts it back.
    for name in ("graph_config.py", "sweep_graph.tsv"):
        shutil.copy(FIXTURES / name, ".")
    cells = [(2, "a"), (2, "b"), (4, "b"), (4, "c"), (8, "a"), (8, "c")]
    runs = "".join(f"{depth},{kind},{50 + 3.1 * n:.1f},\n" for n, (depth, kind) in enumerate(cells))
    Path("runs.csv").write_text("depth,kind,yield,notes\n" + runs)
    Path("space.json").write_text('{"x": [0.001, 0.123456789012, 3], "kind": [true, false]}')
    Path("people.csv").write_text("age\n" + "".join(f"{n % 50}\n" for n in range(200)))
    Path("log.csv").write_text("query,count\n" + "".join(f"age < {n},{4 * n}\n" for n in (10, 20, 30, 40)))
    Path("out").mkdir()


def jtc(command):
    """All that it said, and whether it stopped."""
    said = io.StringIO()
    with contextlib.redirect_stderr(said), warnings.catch_warnings():
        warnings.simplefilter("default")
        try:
            main(shlex.split(command))
        except SystemExit as stop:
            return f"{said.getvalue()}{stop}", True
    return said.getvalue(), False


def prepare(commands):
    for command in commands:
        said, stopped = jtc(command)
        assert not stopped, said


def contents():
    return {path: path.read_bytes() for path in sorted(Path("out").rglob("*")) if path.is_file()}


def rows_of(path):
    return [*csv.reader(Path(path).read_text().splitlines())]


def save(rows, path="out/trials.csv", encoding="utf-8", **dialect):
    with Path(path).open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)


def edit(path, mark, rng):
    """Puts the `mark` anywhere in any file, or into a table as a spreadsheet would."""
    if path.suffix == ".csv" and rng.random() < 0.7:
        rows = rows_of(path)
        row, place = rng.choice(rows), rng.randrange(len(rows[0]) + 1)
        if rng.random() < 0.2:
            rows.append(row := [*row])
        row[place : place + 1] = [mark]
        return save(rows, path, rng.choice(["utf-8", "utf-8-sig"]), delimiter=rng.choice(",;"))
    old = path.read_bytes()
    start = rng.choice([0, len(old), rng.randrange(len(old) + 1)])
    end = rng.choice([start, start + len(mark), len(old)])
    return path.write_bytes(old[:start] + mark.encode() + rng.choice([b"", b"\n"]) + old[end:])


@pytest.mark.parametrize("job", JOBS)
def test_any_edit_survives_any_command(job):
    making, later = JOBS[job]
    later, rng = later or making, random.Random(job)
    prepare(making)
    shutil.copytree("out", "untouched")
    # SQLite's and the locks' files hold nothing that a person reads.
    written = [path for path in contents() if not any(part in str(path) for part in ("study.db", "lock"))]
    assert written and ROUNDS > 0
    for path in written * (ROUNDS * (30 if job == "study" else 1)):
        shutil.rmtree("out")
        shutil.copytree("untouched", "out")
        edit(path, mark := str(rng.uniform(1, 9))[:9], rng)
        said, stopped = jtc(command := rng.choice(later))
        holders = [holder for holder, content in contents().items() if mark.encode() in content]
        assert holders, f"`{command}` lost an edit of {path}"
        assert (path in holders and not stopped) or path.name in said, (command, path, said)


@pytest.mark.parametrize("job", JOBS)
def test_untouched_outputs_are_replaced_in_silence(job):
    making, later = JOBS[job]
    prepare([*making, *(later or making)])
    assert not [path for path in contents() if "kept" in path.name]


@pytest.mark.parametrize("job", ["study", "suggest", "run", "match"])
def test_outputs_with_no_recorded_checksum_stop_no_command(job):
    making, later = JOBS[job]
    prepare(making)
    Path("out/.jtc-written").unlink(missing_ok=True)
    if job == "study":
        change_study("DELETE FROM settings WHERE name = 'table'")
    prepare(later or making)
    assert job in ("suggest", "match") or not [path for path in contents() if "kept" in path.name]


def change_study(statement):
    with contextlib.closing(sqlite3.connect("out/study.db")) as database, database:
        database.execute(statement)


@pytest.mark.parametrize("typed", [["", "weighed twice"], ["61.5", ""]])
def test_suggest_stops_at_a_copy_that_was_filled_in(typed):
    prepare(JOBS["suggest"][0])
    rows = rows_of("out/next.csv")
    save([*rows[:-1], rows[-1][:2] + typed], "out/next.csv")
    before = contents()
    said, stopped = jtc(JOBS["suggest"][1][0])
    assert stopped and "next.csv" in said and contents() == before


@pytest.mark.parametrize(("encoding", "separator"), [("utf-8", ","), ("utf-8-sig", ";"), ("utf-16", "\t")])
def test_the_commands_that_are_shown_record_typed_scores(encoding, separator):
    prepare(
        [
            TUNE,
            "ask out --count=5",
            "tell out --trial=0 yield=1 mass=7",
            "tell out --trial=1 yield=0.1234567891",
        ]
    )
    header, *rows = rows_of("out/trials.csv")
    for row, score in zip(rows, ["1.5", "0.123456789", "2.5", "", "3.5"], strict=True):
        row[2:5] = f"{float(row[2]):.9G}", row[3].upper(), score  # As a spreadsheet saves them.
    rows[4][2] = "99"  # So it is not that trial's result.
    save([["Runs of May"], map(str.title, header), *reversed(rows)], encoding=encoding, delimiter=separator)
    typed = Path("out/trials.csv").read_bytes()
    said = jtc("status out --brief")[0]
    prepare(line.removeprefix("  jtc ") for line in said.splitlines() if line.startswith("  jtc tell"))
    told = [row[4:6] for row in rows_of("out/trials.csv")[1:]]
    assert told == [["1.5", "7.0"], ["0.1234567891", ""], ["2.5", ""], ["", ""], ["", ""]]
    assert [path.read_bytes() for path in Path("out").glob("*kept*")] == [typed]


@pytest.mark.parametrize("lost", [0, 2])
def test_a_study_that_has_lost_a_trial_stops_until_its_table_is_put_away(lost):
    prepare(JOBS["study"][0])
    change_study(f"DELETE FROM trials WHERE number = {lost}")
    rows = rows_of("out/trials.csv")
    said, stopped = jtc("ask out")
    assert stopped and f"trial {lost}, which study.db lacks" in said and rows_of("out/trials.csv") == rows
    Path("out/trials.csv").rename("old.csv")
    prepare(["ask out"])
    assert rows_of("out/trials.csv")[:-1] == [row for row in rows if row[0] != str(lost)]


def test_an_older_database_does_not_cost_the_newer_results():
    prepare(JOBS["study"][0])
    older = Path("out/study.db").read_bytes()
    prepare(["tell out --trial=1 yield=0.8125"])
    Path("out/study.db").write_bytes(older)
    assert "--trial=1 yield=0.8125" in jtc("ask out")[0]
    assert "0.8125" in Path("out/trials.kept-1.csv").read_text()
