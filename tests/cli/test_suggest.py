"""The loop of a spreadsheet's user: suggest, fill in the scores, and suggest again."""

import csv
import io
import itertools
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import jtc
from jtc.cli import main

CASES = Path(__file__).parent.parent / "tables/cases"
CELLS = [*itertools.product(["=a", "b", "c"], [0.5, 1.5, 2.5], [16, 32, 64])]
AXES = ["kind", "rate", "batch"]


def loss(kind, rate, batch):
    return round(1.01 + (kind != "b") + (rate - 1.5) ** 2 + batch / 100, 2)


RUNS = [dict(zip(AXES, cell, strict=True), loss=loss(*cell)) for n, cell in enumerate(CELLS) if n % 5 < 3]
FRAME = pd.DataFrame(RUNS)
NESTED = [{"params": {name: run[name] for name in AXES}, "loss": run["loss"]} for run in RUNS]


@pytest.fixture
def suggest(capsys):
    def run(*flags):
        main(["suggest", *map(str, flags)])
        printed = capsys.readouterr()
        return [*csv.DictReader(io.StringIO(printed.out))], printed.err

    return run


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "Runs of May\n\n" + FRAME.assign(notes="").to_csv(sep=";", decimal=",", index=False)),
        ("t.csv", FRAME.assign(acc=1 / FRAME.loss).melt(AXES, var_name="metric").to_csv(index=False)),
        ("t.csv", pd.DataFrame(NESTED).to_csv(index=False)),
        ("t.json", json.dumps(NESTED)),
        ("t.jsonl", FRAME.to_json(orient="records", lines=True)),
    ],
    ids=["spreadsheet", "long form", "dicts", "json", "lines"],
)
def test_a_copy_reads_back_with_its_new_rows_planned(name, text, suggest, tmp_path):
    (source := tmp_path / name).write_text(text)
    copy = source.with_stem("copy")
    first, _ = suggest(source, "--target=loss", "--count=3", f"--out={copy}")
    assert source.read_text() == text and len(first) == 3
    assert jtc.tables.read(copy, "loss").results == jtc.tables.read(source, "loss").results
    if name == "t.csv":
        assert not any(
            cell.startswith("=") for cell in copy.read_text().replace(";", ",").replace("\n", ",").split(",")
        )
    second, account = suggest(copy, "--target=loss", "--count=99")
    assert "Planned, no score: 3" in account
    assert (
        len({tuple(row.values()) for row in first + second}) == len(first + second) == len(CELLS) - len(RUNS)
    )
    among, _ = suggest(copy, "--target=loss", "--count=99", "--among-planned")
    assert sorted(map(str, among)) == sorted(map(str, first))


def test_each_row_has_its_prediction_interval_and_reason(suggest, tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    rows, account = suggest(tmp_path / "t.csv", "--target=loss", "--explain", "--bounds=1,")
    assert len(rows) == 8
    for row in rows:
        low, value, high = (float(row[f"loss_{part}"]) for part in ("low", "predicted", "high"))
        assert 1 <= low <= value <= high and "best so far" in row["reason"]
        assert value == pytest.approx(loss(row["kind"], float(row["rate"]), int(row["batch"])), abs=0.3)
    assert len({row["reason"] for row in rows}) == len(rows)
    assert "Bounds: 1 to no limit" in account and "More runs are" in account


def test_a_workbook_gets_a_copy_with_its_descriptors_filled_in(suggest, tmp_path):
    FRAME.assign(mass=FRAME.kind.map({"=a": 18.02, "b": 46.07, "c": 78.11})).replace("=a", "a").to_excel(
        tmp_path / "t.xlsx", index=False
    )
    suggest(tmp_path / "t.xlsx", "--target=loss", "--count=4", f"--out={tmp_path / 'next.csv'}")
    added = pd.read_csv(tmp_path / "next.csv").tail(4)
    assert added.loss.isna().all()
    assert added.mass.tolist() == added.kind.map({"a": 18.02, "b": 46.07, "c": 78.11}).tolist()


def test_a_dropped_level_and_an_impossible_combination_are_never_offered(suggest, tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    grids = [
        {"kind": ["b"], "rate": [0.5, 1.5, 3.5], "batch": [16, 32]},
        {"kind": ["c"], "rate": [0.5], "batch": [16, 32]},
    ]
    (tmp_path / "grid.json").write_text(json.dumps(grids))
    rows, _ = suggest(tmp_path / "t.csv", "--target=loss", "--count=99", f"--grid={tmp_path / 'grid.json'}")
    possible = {cell for grid in grids for cell in itertools.product(*grid.values())}
    tried = {tuple(run.values())[:3] for run in RUNS}
    assert {(row["kind"], float(row["rate"]), int(row["batch"])) for row in rows} == possible - tried


def test_several_targets_give_a_front(tmp_path, capsys):
    FRAME.assign(seconds=100 / FRAME.batch + FRAME.rate).to_csv(tmp_path / "t.csv", index=False)
    main(["complete", str(tmp_path / "t.csv"), "--target=loss,seconds", f"--out={tmp_path}"])
    points = [(run["loss"], 100 / run["batch"] + run["rate"]) for run in RUNS]
    front = [a for a in points if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in points)]
    listed = capsys.readouterr().out.split("The front:")[1].split("\n\n")[1].splitlines()[2:]
    assert sorted(float(line.split("|")[4]) for line in listed) == sorted(first for first, _ in front)
    assert "seconds_high" in pd.read_csv(tmp_path / "completed.csv")
    assert jtc.load(tmp_path / "completion-2.jtc").observed.value.max() > 8


def test_a_study_is_a_source(suggest, tmp_path, capsys):
    (space := tmp_path / "space.json").write_text('{"x": {"low": 0.0, "high": 1.0}, "kind": ["a", "b"]}')
    echo = [shutil.which("echo"), "gap={x}"]
    main(
        [
            "tune",
            f"--space={space}",
            "--target=gap:min",
            "--budget=4",
            f"--out={tmp_path / 'study'}",
            "--",
            *echo,
        ]
    )
    capsys.readouterr()
    table = jtc.tables.read(tmp_path / "study")
    assert table.maximize is False and len(table.results) == 4
    assert [score for _, score in table.results] == pytest.approx(
        [params["x"] for params, _ in table.results]
    )
    rows, account = suggest(tmp_path / "study", "--count=2")
    assert [[*row] for row in rows] == [
        ["x", "kind"]
    ] * 2 and "Lower gap is better, as in the study" in account


def test_one_blown_up_loss_leaves_the_importance(tmp_path, capsys):
    main(["complete", str(CASES / "blown_up_loss.csv"), "--target=loss", f"--out={tmp_path}"])
    assert capsys.readouterr().out.split("Importance:")[1].splitlines()[4].split("|")[1].strip() == "lr"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target=loss_drop"], "Is a higher loss_drop better"),
        (["--target=y"], "Is a higher y better"),
        (["--target=loss", "--bounds=0,2"], "Row 2 has the loss 3.17, outside --bounds"),
        (["--target=loss", "--bounds=low"], "Cannot read --bounds"),
        (["--target=loss", "--out=t.csv"], "is an input"),
        (["--target=loss", "--out=t.xlsx"], "is saved as .csv"),
        (["--target=loss", "--among-planned"], "needs rows with a blank score"),
    ],
)
def test_a_doubt_or_a_mistake_stops_it(flags, message, suggest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.assign(loss_drop=FRAME.loss / 3, y=FRAME.loss**1.5).to_csv("t.csv", index=False)
    with pytest.raises(SystemExit, match=message):
        suggest("t.csv", *flags)


def test_an_accuracy_stays_under_full_marks_unless_told_otherwise(suggest, tmp_path):
    FRAME.assign(loss=100 - FRAME.loss**3 / 10).rename(columns={"loss": "acc"}).to_csv(tmp_path / "t.csv")
    rows, account = suggest(tmp_path / "t.csv", "--target=acc", "--explain")
    assert "Bounds: 0 to 100, by its name" in account and max(float(row["acc_high"]) for row in rows) <= 100
    assert "no limit to no limit" in suggest(tmp_path / "t.csv", "--target=acc", "--bounds=,")[1]


def test_a_copy_that_was_filled_in_is_not_replaced(suggest, tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    flags = (tmp_path / "t.csv", "--target=loss", "--count=1", f"--out={(copy := tmp_path / 'new/next.csv')}")
    assert suggest(*flags)[0] == suggest(*flags)[0]
    copy.write_text(filled := copy.read_text().rstrip() + "1.25\n")
    with pytest.raises(SystemExit, match="may hold results"):
        suggest(*flags)
    assert copy.read_text() == filled
