"""Tables in the forms that people keep. `cases/cases.json` says how each should be read."""

import csv
import json
from pathlib import Path

import pytest

from jtc import InputError, tables

FOLDER = Path(__file__).parent / "cases"
CASES = {case["file"]: case for case in json.loads((FOLDER / "cases.json").read_text("utf-8"))}


def read(file, folder=FOLDER):
    case = CASES[file]
    return tables.read(folder / file, case["target"], grid=case.get("grid") and FOLDER / case["grid"])


@pytest.mark.parametrize("file", sorted(CASES.keys() - {"tidymodels_long.csv"}))
def test_a_case_has_its_axes_rows_and_direction(file):
    case, table = CASES[file], read(file)
    varied = {name for name, levels in table.grid.axes.items() if len(levels) > 1}
    assert varied == set(case["axes"] or ["lr", "top"])
    assert len(table.observations) == (case["rows"] or len(table.observations))
    assert (table.maximize is not False) == case["maximize"]
    for name, count in case.get("levels", {}).items():
        assert len(table.grid.axes[name]) == count


def test_two_metrics_are_never_pooled():
    with pytest.raises(InputError, match=r"(?s)cannot be pooled.*--target=accuracy"):
        read("tidymodels_long.csv")
    table = tables.read(FOLDER / "tidymodels_long.csv", "accuracy")
    assert (table.grid.shape, len(table.observations)) == ((3, 3, 1), 9)


@pytest.mark.parametrize(
    ("file", "said"),
    [
        ("score_OOM.csv", "score OOM"),
        ("blown_up_loss.csv", "Far from every other loss: 1e+06 in row"),
        ("reactions_trace.csv", "<5 is read as below 5"),
        ("reactions.csv", "describes Solvent to the model"),
        ("blank_in_condition.csv", "(blank)"),
        ("optuna_pruned.csv", "Pruned, and taken to be poor, PRUNED: 41"),
        ("short_planned_rows.csv", "Planned"),
        ("dropped_level.csv", "is never offered"),
        ("seed_column.csv", "(numbers the replicates): seed"),
    ],
)
def test_the_account_says_what_was_decided(file, said):
    assert said in str(read(file))


def test_ranges_units_and_choices_keep_their_meaning():
    assert all(axis.ranges for axis in read("continuous_run_twice.csv").grid.modes)
    assert read("optuna_none_choice.csv").grid.discrete.region().size == 63
    for levels in read("unit_levels.csv").grid.axes.values():
        for small, large in (("125M", "1.3B"), ("0.05 M", "0.1 M")):
            assert small not in levels or levels.index(small) < levels.index(large)
    assert read("reactions.csv").grid.modes[1].descriptors


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize(
    "file", sorted(name for name in CASES if name.endswith(".csv") and "tidy" not in name)
)
def test_a_case_reads_alike_with_another_separator_a_title_and_empty_rows(file, separator, tmp_path):
    with (FOLDER / file).open(newline="", encoding="utf-8") as source:
        rows = [*csv.reader(source)]
    with (tmp_path / file).open("w", newline="", encoding="utf-16") as copy:
        csv.writer(copy, delimiter=separator).writerows([["Runs of May"], [], *rows[:4], [], *rows[4:]])
    clean, other = read(file), read(file, tmp_path)
    assert other.grid.axes == clean.grid.axes
    assert other.results == clean.results


@pytest.mark.parametrize("row", ["```", "-,-,-,-,-", "0.01,16"])
def test_a_stray_or_unfinished_row_costs_no_axis(row, tmp_path):
    (tmp_path / "seed_column.csv").write_text((FOLDER / "seed_column.csv").read_text() + row)
    assert read("seed_column.csv", tmp_path).grid.axes == read("seed_column.csv").grid.axes


def test_levels_that_differ_only_in_case_are_asked_about():
    runs = {"solvent": ["THF", "thf", "THF", "DMF", "DMF"], "heat": [1, 2, 3, 1, 2], "y": [1, 2, 3, 4, 5]}
    with pytest.raises(InputError, match=r"(?s)'THF' and 'thf'.*--spellings=same.*--spellings=different"):
        tables.read(runs, "y")
    assert tables.read(runs, "y", spellings="same").grid.axes["solvent"] == ("DMF", "THF")
    assert tables.read(runs, "y", spellings="different").grid.axes["solvent"] == ("DMF", "THF", "thf")
