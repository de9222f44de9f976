import csv
import io
import itertools
import json

import pytest

import jtc
from jtc.cli import main
from jtc.report import plots

KINDS = ["<script>document.title='run'</script>", "$x^$", "=SUM(A1)"]
CELLS = list(itertools.product(KINDS, ["-1", "0.50", "2e0", "4"], ["2", "4", "None"]))


def loss(kind, shift, depth):
    return KINDS.index(kind) + (float(shift) - 2) ** 2 / 4 + len(depth) / 10


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    path = tmp_path_factory.mktemp("sweep") / "sweep.csv"
    with path.open("w", newline="") as file:
        rows = [[*cell, loss(*cell), "finished"] for number, cell in enumerate(CELLS) if number % 7 < 4]
        unscored = [[*CELLS[4], "", "running"], [*CELLS[5], "0", "failed"]]
        csv.writer(file).writerows([["kind", "shift", "depth", "loss", "state"], *rows, *unscored])
    return path


@pytest.fixture(scope="module")
def out(sweep):
    main(["complete", str(sweep), "--target=loss", "--minimize", f"--out={sweep.parent / 'out'}"])
    return sweep.parent / "out"


def test_completed_csv_has_every_cell_and_no_formula(out):
    with (out / "completed.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["kind", "shift", "depth", "value", "low", "high", "observed"]
    assert {row[0] for row in rows} == {*KINDS[:2], "'=SUM(A1)"}
    assert sorted((row[0].lstrip("'"), *row[1:3]) for row in rows) == sorted(CELLS)
    for kind, shift, depth, value, low, high, observed in rows:
        assert float(low) <= float(value) <= float(high)
        tolerance = 0 if observed == "True" else 0.6
        assert float(value) == pytest.approx(loss(kind.lstrip("'"), shift, depth), abs=tolerance)
    assert jtc.load(out / "completion.jtc").values.ravel().tolist() == [float(row[3]) for row in rows]


def test_the_page_and_its_figures_hold_levels_as_text(out):
    assert KINDS[0] not in (out / "report.html").read_text(encoding="utf-8")
    figure = plots.heat_maps(jtc.load(out / "completion.jtc"), count=1)
    figure.savefig(io.BytesIO())  # $x^$ would not parse as mathematics.
    assert "$x^$" in [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert len(figure.axes[0].collections[0].get_offsets()) == len(
        {cell[:2] for number, cell in enumerate(CELLS) if number % 7 < 4}
    )


def test_a_failed_run_leaves_its_input_and_earlier_output(sweep, out, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    before = {path: path.read_bytes() for path in (sweep, *out.iterdir())}
    with pytest.raises(SystemExit, match="is an input"):
        main(["complete", str(out / "completed.csv"), "--target=value", f"--out={out}"])
    monkeypatch.setattr("jtc.completion.storage.write", full_disk)
    with pytest.raises(SystemExit, match="No space"):
        main(["complete", str(sweep), "--target=loss", "--seed=1", f"--out={out}"])
    assert {path: path.read_bytes() for path in (sweep, *out.iterdir())} == before


def test_a_vast_grid_gets_only_its_best_cells(sweep, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("jtc.report.summary.MAX_EXACT_CELLS", 30)
    monkeypatch.setattr("jtc.report.summary._TOP_WRITTEN", 4)
    main(["complete", str(sweep), "--target=loss", f"--out={tmp_path}"])
    assert len((tmp_path / "completed.csv").read_text().splitlines()) == 5
    printed = capsys.readouterr().out
    assert all(
        part in printed
        for part in ("only its best cells", "Lower loss is better, by its name", "90% interval", "Importance")
    )


def test_suggest_prints_only_untried_cells_as_they_were_spelt(sweep, capsys):
    main(["suggest", str(sweep), "--target=loss", "--minimize", "--count=99"])
    header, *rows = csv.reader(io.StringIO(capsys.readouterr().out))
    assert header == ["kind", "shift", "depth"]
    assert {row[0] for row in rows} == {*KINDS[:2], "'=SUM(A1)"}
    rows = [[kind.lstrip("'"), *others] for kind, *others in rows]
    assert sorted(map(tuple, rows)) == sorted(
        cell for number, cell in enumerate(CELLS) if number % 7 >= 4 and number > 5
    )
    assert loss(*rows[0]) == min(loss(*row) for row in rows)
    main(["suggest", str(sweep), "--target=loss", "--minimize", "--count=99", "--format=jsonl"])
    lines = capsys.readouterr().out.splitlines()
    assert [[*json.loads(line, parse_float=str, parse_int=str).values()] for line in lines] == rows
