"""Contexts, replicates, first designs and logs of epochs, through `jtc complete` and `jtc suggest`."""

import collections
import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jtc
from jtc.cli import main

SPACE = {
    "ligand": [f"L{n}" for n in range(6)],
    "base": ["=KOH", "CsF", "K2CO3"],
    "heat": [40, 60, 80, 100],
    "time": {"low": 1, "high": 24},
    "dose": {"low": 0.05, "high": 0.5},
}


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("space.json").write_text(json.dumps(SPACE))

    def command(*words):
        main(words)
        return capsys.readouterr()

    return command


def rows(text):
    return [*csv.DictReader(io.StringIO(text))]


def test_a_first_plate_is_balanced_and_is_read_back_with_no_flag(run):
    run("suggest", "--grid=space.json", "--target=y:max", "--count=24", "--out=plate.csv")
    plate = pd.read_csv("plate.csv")
    assert [*plate] == [*SPACE, "y"] and plate.y.isna().all()
    assert [set(plate[name].value_counts()) for name in ("ligand", "base", "heat")] == [{4}, {8}, {6}]
    plate.assign(y=plate.heat * plate.dose).to_csv("filled.csv", index=False)
    table = jtc.tables.read("filled.csv")
    assert (table.grid.names, table.maximize, table.grid.axes["base"]) == (
        tuple(SPACE),
        True,
        tuple(SPACE["base"]),
    )
    printed = run("suggest", "filled.csv", "--count=12", "--same=heat=60,ligand")
    assert len({(row["heat"], row["ligand"]) for row in rows(printed.out)}) == 1
    assert [row["heat"] for row in rows(printed.out)] == ["60"] * 12
    with pytest.raises(SystemExit, match="may hold results"):
        run("suggest", "--grid=space.json", "--target=y:max", "--out=filled.csv")


def test_a_first_design_repeats_evenly_and_needs_its_flags(run):
    Path("small.json").write_text('{"a": [1, 2, 3], "b": ["x", "y"]}')
    printed = run("suggest", "--grid=small.json", "--target=yield", "--count=12", "--repeats=3")
    assert set(collections.Counter(printed.out.splitlines()[1:]).values()) == {2}
    with pytest.raises(SystemExit, match="--grid=FILE and --target=NAME"):
        run("suggest", "--target=yield")


@pytest.mark.parametrize("context", ["substrate", "Seed"])
def test_a_table_over_contexts_leads_with_the_best_on_average(run, context):
    yields = {"lucky": [99, 20, 25, 30], "steady": [70, 72, 68, 71], "poor": [30, 10, 15, 12]}
    table = [(x, n, y) for x, row in yields.items() for n, y in enumerate(row)]
    pd.DataFrame(table[:-1], columns=["ligand", context, "yield"]).to_csv("t.csv", index=False)
    flags = ["t.csv", "--target=yield", f"--over={context.lower()}"]
    text = run("complete", *flags, "--out=out").out
    assert text.index("Recommended: ligand=steady\n") < text.index("best measurement is 99, in row 2")
    assert f"on average over {context}, is about 70.25" in text
    printed = run("suggest", *flags)
    assert (
        rows(printed.out) == [{"ligand": "poor", context: "3"}]
        and "Recommended: ligand=steady" in printed.err
    )
    with pytest.raises(SystemExit, match="nothing is left to choose"):
        run("suggest", *flags[:2], f"--over=ligand,{context}")


@pytest.fixture
def log():
    """Twelve runs of 12 epochs, of which three are unfinished. Gives their true ends too."""
    ends = {
        (rate, width): abs(np.log10(rate) + 2) / 4 + 8 / width
        for rate in (0.1, 0.01, 0.001, 0.0001)
        for width in (16, 32, 64)
    }
    lengths = collections.defaultdict(lambda: 12, {(0.01, 64): 6, (0.1, 16): 3, (0.001, 32): 8})
    table = [
        (f"run-{n}", *cell, epoch, round(end + 1 / epoch - 1 / 12, 4), round(0.9 - end / epoch, 5))
        for n, (cell, end) in enumerate(ends.items())
        for epoch in range(1, lengths[cell] + 1)
    ]
    return pd.DataFrame(table, columns=["name", "rate", "width", "Epoch", "loss", "accuracy"]), ends


@pytest.mark.parametrize("order", [["name", "Epoch"], ["Epoch", "name"]])
def test_a_log_has_a_row_for_each_run_in_any_order(log, order):
    table = jtc.tables.read(log[0].sort_values(order), "loss")
    assert table.grid.names == ("rate", "width") and len(table.observations) == 9 and len(table.failed) == 3
    assert "Epoch" in jtc.tables.read(log[0], "loss", axes=["rate", "width", "Epoch"]).grid.names
    with pytest.raises(jtc.InputError, match="passes the last"):
        jtc.tables.read(log[0], "loss", steps="epoch:10")


def test_an_unfinished_run_gets_its_end_with_an_interval(run, log):
    log[0].to_csv("log.csv", index=False)
    text = run("complete", "log.csv", "--target=loss", "--out=out").out
    first = text.partition("Unfinished runs:")[2].splitlines()[4]
    _, rate, width, epoch, _, value, low, high = map(float, re.findall(r"[\d.]+(?:e-\d+)?", first))
    assert (rate, width, epoch) == (0.01, 64, 6) and low <= log[1][0.01, 64] <= high
    assert value == pytest.approx(log[1][0.01, 64], abs=0.03)
