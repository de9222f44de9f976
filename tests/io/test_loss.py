"""jtc never destroys a user's results."""

import contextlib
import csv
import shutil
import sqlite3
import subprocess
import sysconfig
from pathlib import Path

import pytest

import jtc

SPACE = {"x": [1, 2, 3], "kind": ["a", "b"]}
CELLS = [(2, "a"), (2, "b"), (4, "b"), (4, "c"), (8, "a"), (8, "c")]
JTC = shutil.which("jtc", path=sysconfig.get_path("scripts")) or "jtc"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    """The exit status and all the output of `jtc`, which must not end in a traceback."""
    done = subprocess.run([JTC, *arguments], capture_output=True, text=True, timeout=300, check=False)
    assert "Traceback" not in done.stderr, done.stderr[-300:]
    return done.returncode, done.stdout + done.stderr


def tune(*arguments):
    Path("space.json").write_text('{"x": [1, 2, 3], "kind": ["a", "b"]}')
    return run("tune", "--space=space.json", "--target=yield:max", "--out=study", *arguments)


def study():
    return jtc.Search(SPACE, objectives={"yield": "max"}, study="study")


def files_with(text, folder="."):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return sorted(path.name for path in files if text.encode() in path.read_bytes())


def fill(path, **cells):
    """Types these cells into each row that has no yield."""
    rows = list(csv.DictReader(Path(path).read_text().splitlines()))
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row if row["yield"] else row | cells for row in rows)


@pytest.mark.parametrize("opener", ["command", "python"])
def test_an_empty_database_does_not_cost_the_results_in_trials_csv(opener):
    with study() as search:
        search.tell({"x": 1, "kind": "a"}, {"yield": 0.8125})
    Path("study/study.db").write_bytes(b"")  # As a copy to a full disk leaves it.
    Path("study/study.db-journal").unlink(missing_ok=True)
    if opener == "command":
        tune()
    else:
        try:
            study().close()
        except jtc.InputError as error:
            assert "study" in str(error)
    assert files_with("0.8125"), "The only copy of the results was wiped."


@pytest.mark.parametrize(
    "typed",
    [{"purity": "98.625"}, {"notes": "98.625 mg weighed"}, {"yield": "98.625", "status": "planned"}],
    ids=["another result", "a note", "a score beside an old status"],
)
def test_suggest_keeps_a_copy_that_the_user_has_filled_in(typed):
    rows = (
        f"{d},{kind},done,{50 + 3.1 * n:.1f},{90 + n * n / 7:.2f},\n" for n, (d, kind) in enumerate(CELLS)
    )
    Path("runs.csv").write_text("depth,kind,status,yield,purity,notes\n" + "".join(rows))
    Path("next.csv").write_text(Path("runs.csv").read_text() + "2,c,,,,\n")  # As `--out` writes it.
    fill("next.csv", **typed)
    run("suggest", "runs.csv", "--target=yield", "--axes=depth,kind", "--count=1", "--out=next.csv")
    assert files_with("98.625"), "What the user typed into next.csv was overwritten."


def test_scores_typed_into_trials_csv_are_read_or_the_error_names_their_state():
    rows = (f"{n},running,{d},{kind},{50 + 3.1 * n:.1f},\n" for n, (d, kind) in enumerate(CELLS))
    Path("trials.csv").write_text("trial,state,depth,kind,yield,note\n" + "".join(rows))
    try:
        assert len(jtc.tables.read("trials.csv", "yield", axes=["depth", "kind"]).observations) == 6
    except jtc.InputError as error:  # Every row has a number, so the state is what must be mended.
        assert "running" in str(error) or "state" in str(error)


def test_a_score_typed_into_a_studys_trials_csv_is_not_erased_in_silence():
    tune()
    run("ask", "study")
    fill("study/trials.csv", **{"yield": "0.8125"})
    _, said = run("ask", "study")
    assert files_with("0.8125") or "trials.csv" in said


def damage_study(statement):
    with jtc.Search({"x": [1, 2, 3, 4, 5]}, objectives={"yield": "max"}, study="study") as search:
        for x in (1, 2, 3):
            search.tell({"x": x}, {"yield": x + 0.125})
    with contextlib.closing(sqlite3.connect("study/study.db")) as database, database:
        database.execute(statement)


@pytest.mark.parametrize(
    "statement",
    ["DELETE FROM settings WHERE name = 'target'", "UPDATE trials SET content = '{}' WHERE number = 1"],
    ids=["a setting", "a trial"],
)
def test_a_damaged_study_gives_an_error_that_names_it(statement):
    damage_study(statement)
    status, said = run("status", "study", "--brief")
    assert status == 0 or "study" in said


def test_a_study_that_lacks_a_trial_does_not_write_over_another():
    damage_study("DELETE FROM trials WHERE number = 0")
    run("ask", "study")
    assert "3.125" in Path("study/trials.csv").read_text()
