"""A score is read as it was meant, or an error names the doubt."""

import itertools
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

import jtc

CELLS = list(itertools.product([2, 4, 8], "abc"))
GOOD = [20.4, 21.7, 22.9, 24.1, 25.6, 26.8, 28.2, 29.5]
JTC = shutil.which("jtc", path=sysconfig.get_path("scripts")) or "jtc"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    """The exit status and all the output of `jtc`, which must not end in a traceback."""
    done = subprocess.run([JTC, *arguments], capture_output=True, text=True, timeout=300, check=False)
    assert "Traceback" not in done.stderr, done.stderr[-300:]
    return done.returncode, done.stdout + done.stderr


def table(columns, cells, footer=""):
    """Writes runs.csv: a run at each depth and kind, with these further columns."""
    rows = (f"{depth},{kind},{rest}\n" for (depth, kind), rest in zip(CELLS, cells, strict=False))
    Path("runs.csv").write_text(f"depth,kind,{columns}\n{''.join(rows)}{footer}", encoding="utf-8")


def scores(target, *doubts, axes=("depth", "kind")):
    """The scores in runs.csv, or None after an error that names one of the `doubts`."""
    try:
        results = jtc.tables.read("runs.csv", target, axes=list(axes)).results
    except jtc.InputError as error:
        assert any(doubt.lower() in str(error).lower() for doubt in doubts), error
        return None
    return [score for _, score in results if score is not None]


# Direction


@pytest.mark.parametrize(
    "name",
    ["uptime", "survival_time", "battery_life_hours", "cycles_to_failure", "samples_sec", "energy_density"],
)
def test_a_target_that_should_be_high_is_not_minimised_by_its_name(name):
    table(name, GOOD)
    assert jtc.tables.read("runs.csv", name, axes=["depth", "kind"]).maximize is not False


@pytest.mark.parametrize(
    "name", ["davies_bouldin_score", "inference_flops", "edit_distance", "false_positives"]
)
def test_a_target_that_should_be_low_is_minimised_or_asked_about(name):
    Path("space.json").write_text('{"x": [1, 2]}')
    status, said = run("tune", "--space=space.json", f"--target={name}", "--out=study")
    assert (f"lowest {name}" if status == 0 else f"{name}:min") in said


# Failed runs


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("outcome", "ok", "failed"),
        ("success", "1", "0"),
        ("exit_code", "0", "137"),
        ("timed_out", "False", "True"),
        ("status", "ok", "segv"),
        ("error", "", "CUDA out of memory"),
    ],
)
def test_the_zero_of_a_run_marked_as_failed_is_no_score(column, good, bad):
    table(f"{column},latency_ms", [*(f"{good},{score}" for score in GOOD), f"{bad},0"])
    assert scores("latency_ms", column, "row 10") in (GOOD, None)


def test_a_latency_of_minus_one_is_no_score():
    table("latency_ms", [*GOOD[:4], -1, *GOOD[4:]])
    assert scores("latency_ms", "-1", "row 6") in (GOOD, None)


# Numbers


def test_a_comma_between_layer_sizes_does_not_make_thousands_into_decimals():
    values = [950, 1200, 870, 1450, 990, 2100, 760, 1050, 640]
    cells = itertools.product(["64,32", "128,64", "32,16"], "abc")
    rows = (f'"{layers}",{kind},"{value:,}"\n' for (layers, kind), value in zip(cells, values, strict=True))
    Path("runs.csv").write_text("layers,kind,throughput\n" + "".join(rows))
    assert scores("throughput", "1,200", "comma", axes=["layers", "kind"]) in (values, None)


def test_one_percentage_among_fractions_is_not_a_hundred_times_the_best():
    table("accuracy", [0.91, 0.88, 93, 0.85, 0.9, 0.87, 0.95, 0.8, 0.82])
    found = scores("accuracy", "93", "row 4")
    assert found is None or max(found) == 0.95


def test_an_amount_in_accountants_brackets_is_not_a_profit():
    table("profit", ["50.00", "(300.00)", "20.00", "10.00", "35.00", "(15.00)", "60.00", "70.00"])
    found = scores("profit", "(300.00)", "row 3")
    assert found is None or (min(found), max(found)) == (-300, 70)


def test_a_limit_in_a_second_target_is_not_shown_on_the_front_as_a_measurement():
    latencies = [120, 95, 240, 210, 150, 180, ">300"]
    table("accuracy,latency", (f"{0.5 + 0.037 * n:.3f},{latency}" for n, latency in enumerate(latencies)))
    status, said = run("complete", "runs.csv", "--target=accuracy:max,latency:min", "--out=report")
    assert status == 0
    front = said.partition("The front")[2].split("\n\n")[1]
    assert "300" not in [cell.strip() for cell in front.split("|")], front


# Summary rows


@pytest.mark.parametrize(
    "footer",
    [
        "Mean,-,24.9\nSD,-,3.2\n",
        "Std Dev,,3.2\n",
        "Total (n=8),,199.2\n",
        "All,All,199.2\n",
        "Mean yield,,24.9\n",
    ],
)
def test_a_summary_under_the_runs_is_no_run(footer):
    table("yield", GOOD, footer)
    assert scores("yield", "row 10", footer.partition(",")[0]) in (GOOD, None)


def test_rows_with_each_columns_mean_and_deviation_are_no_runs():
    cells = itertools.product([2, 4, 8], [0.1, 0.01, 0.001])
    rows = (f"r{n},{d},{lr},{loss}\n" for n, ((d, lr), loss) in enumerate(zip(cells, GOOD, strict=False)))
    footer = "mean,4.25,0.0415,24.9\nstd,2.49,0.0486,3.2\n"
    Path("runs.csv").write_text("run,depth,lr,loss\n" + "".join(rows) + footer)
    assert scores("loss", "row 10", "mean", axes=["depth", "lr"]) in (GOOD, None)


def test_an_early_stopped_trial_of_ax_counts_as_pruned():
    # Ax's TrialStatus: an EARLY_STOPPED trial was ended for looking poor, so its value is not a final one.
    lines = ["trial_index,arm_name,trial_status,generation_node,loss,depth,width"]
    for n, (depth, width) in enumerate(itertools.product([2, 4, 8], [16, 32, 64])):
        status, loss = ("EARLY_STOPPED", 2.31) if n == 4 else ("COMPLETED", 0.31 + n * 0.013)
        lines.append(f"{n},{n}_0,{status},Sobol,{loss:.3f},{depth},{width}")
    Path("ax.csv").write_text("\n".join(lines))
    table = jtc.tables.read("ax.csv", "loss")
    assert [table.grid.params(cell) for cell in table.failed] == [{"depth": 4, "width": 32}]
