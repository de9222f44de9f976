"""The score that counts is the last that the command reported, in the study's unit."""

import csv
import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

JTC = shutil.which("jtc", path=sysconfig.get_path("scripts")) or "jtc"


pytestmark = pytest.mark.usefixtures("desk")  # For its empty folder.


def tune(script, target, levels):
    """The rows of trials.csv after a trial at each level of x, which the script gets as an argument."""
    Path("space.json").write_text(json.dumps({"x": levels}))
    flags = ["--space=space.json", f"--target={target}", f"--budget={len(levels)}", "--out=study"]
    subprocess.run([JTC, "tune", *flags, "--", sys.executable, "-c", script, "{x}"], timeout=300, check=True)
    rows = list(csv.DictReader(Path("study/trials.csv").read_text().splitlines()))
    assert len(rows) == len(levels)
    return rows


@pytest.mark.parametrize("last", ["final loss: tensor(0.12)", "{'epoch': 9, 'loss': np.float64(0.12)}"])
def test_an_earlier_value_never_stands_in_for_a_wrapped_last_one(last):
    [trial] = tune(f"print('epoch 1 loss: 2.3'); print({last!r})", "loss:min", [1])
    assert trial["state"] == "failed" or float(trial["loss"]) == 0.12


def test_values_printed_in_different_units_are_ranked_rightly_or_refused():
    script = "import sys; print('latency:', {'fast': '12 ms', 'slow': '1.2 s'}[sys.argv[1]])"
    trials = tune(script, "latency:min", ["fast", "slow"])
    done = {trial["x"]: float(trial["latency"]) for trial in trials if trial["state"] == "done"}
    assert len(done) < 2 or done["slow"] == pytest.approx(100 * done["fast"])


def test_a_final_value_on_standard_error_is_not_lost_to_an_earlier_one_on_standard_output():
    script = "import logging, time; print('initial loss=2.3', flush=True); time.sleep(0.5); "
    [trial] = tune(script + "logging.warning('final loss=0.12')", "loss:min", [1])
    assert trial["state"] == "failed" or float(trial["loss"]) == 0.12


def test_an_early_value_that_python_would_hold_back_is_not_the_last(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    script = "import logging, time; print('loss=2.3'); time.sleep(0.5); logging.warning('loss=0.12')"
    assert tune(script, "loss:min", [1])[0]["loss"] == "0.12"


def test_a_progress_bar_that_closes_late_does_not_replace_the_result(desk):
    desk.tune({"x": [1]}, "echo loss=1; sleep 0.4; echo '100%|##| 2/2 [4it/s, loss=9]' >&2", "--budget=1")
    assert desk.column("loss") == ["1.0"]


def test_a_last_report_that_cannot_be_read_is_quoted_though_more_follows(desk):
    with pytest.raises(SystemExit, match="The line: final loss: diverged"):
        desk.tune({"x": [1]}, "echo loss=1; echo final loss: diverged; echo bye", "--budget=1")


def test_workers_restarts_and_tell_share_one_unit(desk):
    space, script = {"x": ["1500 ms", "2 s", "0.5min", "250us", "7", "3 kg"]}, 'echo "loss: $1"'
    desk.tune({"x": space["x"][:3]}, script, "--budget=3", "--workers=3")
    desk.tune(space, script, "--budget=6")
    found = {row["x"]: float(row["loss"]) for row in desk.rows() if row["state"] == "done"}
    second = found["2 s"] / 2
    assert {x: value / second for x, value in found.items()} == pytest.approx(
        {"1500 ms": 1.5, "2 s": 2, "0.5min": 30, "250us": 250e-6}
    )
    unit = {1000: "ms", 1: "s"}.get(second, "min")
    assert f"loss is in {unit}." in desk.jtc("status", "study", "--brief").out
    assert all(f"have the unit {unit}" in row["note"] for row in desk.rows() if row["state"] == "failed")

    number = desk.column("x").index("7")
    with pytest.raises(SystemExit, match="earlier ones have the unit"):
        desk.jtc("tell", "study", f"--trial={number}", "--force", "loss=7")
    desk.jtc("tell", "study", f"--trial={number}", "--force", "loss=0:01:00", "size=tensor(3.)")
    assert float(desk.column("loss")[number]) == pytest.approx(60 * second)
    assert desk.column("size")[number] == "3.0"


def test_a_lone_result_can_be_told_again_in_another_unit_but_a_limit_has_only_one(desk):
    desk.tune({"x": [1, 2]}, None, "--limit=delay<=50")
    desk.jtc("ask", "study", "--count=2")
    desk.jtc("tell", "study", "--trial=0", "loss=5 kg", "delay=12 ms")
    desk.jtc("tell", "study", "--trial=0", "loss=5%", "delay=12 ms", "--force")
    for values, cause in [(["loss=7", "delay=9ms"], "the unit %"), (["loss=7%", "delay=1s"], "limit")]:
        with pytest.raises(SystemExit, match=cause):
            desk.jtc("tell", "study", "--trial=1", *values)
    assert desk.column("loss") == ["0.05", ""]
