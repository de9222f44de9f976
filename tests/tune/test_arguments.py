"""What a trial's command is given: switches, negative numbers and threads."""

import csv
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

JTC = shutil.which("jtc", path=sysconfig.get_path("scripts"))
RECORD_ARGUMENTS = """
import json, os, sys
open("seen.json", "w").write(json.dumps(sys.argv[1:]))
print("loss=1")
"""


def tune(folder, space, script, *arguments, budget):
    """The trials of `jtc tune` on a script that has argparse's `parser`."""
    (folder / "space.json").write_text(json.dumps(space))
    (folder / "train.py").write_text(f"import argparse\nparser = argparse.ArgumentParser()\n{script}")
    flags = ["--space=space.json", "--target=score:max", f"--budget={budget}", "--out=study"]
    command = [sys.executable, "train.py", *arguments]
    subprocess.run([JTC, "tune", *flags, "--", *command], cwd=folder, capture_output=True)
    return pd.read_csv(folder / "study" / "trials.csv")


def test_a_switch_can_be_tuned_as_present_or_absent(tmp_path):
    """wandb #1700. A switch that comes out empty is left out."""
    script = (
        "parser.add_argument('--amp', action='store_true')\nprint(f'score={1 + parser.parse_args().amp}')"
    )
    trials = tune(tmp_path, {"amp": ["--amp", ""]}, script, "{amp}", budget=2)
    assert sorted(trials["score"].dropna()) == [1, 2], list(trials["note"])


def test_a_small_negative_number_is_spelt_so_that_argparse_takes_it_for_a_value(tmp_path):
    """In Python 3.11, argparse reads `--shift -0.00002`, but takes `-2e-05` for an option."""
    script = "parser.add_argument('--shift', type=float)\nprint(f'score={parser.parse_args().shift}')"
    trials = tune(tmp_path, {"shift": [-0.5, -0.00002]}, script, "--shift", "{shift}", budget=2)
    assert list(trials["state"]) == ["done", "done"], list(trials["note"])


def tune_once(*arguments, env=None):
    """Runs one trial, which must succeed. Gives its row, and jtc's messages."""
    command = [sys.executable, "-c", "import jtc.cli; jtc.cli.main()", "tune", "--space=space.yaml"]
    done = subprocess.run(
        [*command, "--budget=1", "--out=study", *arguments], capture_output=True, text=True, env=env
    )
    assert Path("study/trials.csv").exists(), done.stderr
    [row] = csv.DictReader(Path("study/trials.csv").read_text().splitlines())
    assert row["state"] == "done", row["note"] + Path("study/logs/0.log").read_text()
    return row, done.stderr


def seen():
    return json.loads(Path("seen.json").read_text())


@pytest.mark.slow
def test_a_trial_on_dask_is_not_silently_limited_to_one_thread(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Dask's documentation, "Worker": a nanny sets these to 1, by distributed.nanny.pre-spawn-environ.
    distributed = pytest.importorskip("distributed")
    if os.cpu_count() < 2:
        pytest.skip("needs two CPUs")
    names = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"]
    users = {name: value for name, value in os.environ.items() if name not in names}
    Path("space.yaml").write_text("x: [1, 2]")
    script = RECORD_ARGUMENTS.replace("sys.argv[1:]", f"[*map(os.getenv, {names})]")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": Path.cwd()}
    with (
        mock.patch.dict(os.environ, users, clear=True),
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
    ):
        flags = ["--target=loss:min", f"--scheduler={cluster.scheduler_address}"]
        _, messages = tune_once(*flags, "--", sys.executable, "-c", script, "{x}", env=users)
    assert "1" not in seen() or "OMP_NUM_THREADS" in messages, f"{names} are {seen()}, with no warning."
    assert seen() == [None] * 3
