import csv
import json
import subprocess
import sys
import time

import numpy as np
import pytest
import tensorly

from jtc import Observations, datasets
from jtc.cli import main
from jtc.engine import Run, Training, fit_many, predict_many
from jtc.grid.grid import all_cells
from jtc.io import files
from jtc.models import CPDS

SMALL = ["--config=nas_cpds", "--config.seeds=2", "--config.training.steps=20"]


def run(workdir, *flags):
    main(["run", *flags, f"--workdir={workdir}"])
    with (workdir / "results.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_row_is_the_error_on_the_hidden_cells(tmp_path):
    rows = run(tmp_path, "--config=nas_cpds", "--config.seeds=2", "--config.fractions=(0.01,0.05)")
    assert len(rows) == 2 * 2 * 6
    mae = {(row["model"], row["rank"], row["fraction"], row["seed"]): float(row["mae"]) for row in rows}
    tensor = datasets.load("nas_digits")
    values, order = tensor.values.ravel(), np.random.RandomState(1).permutation(1800)
    seen, hidden = order[:90], order[90:]
    assert mae["median", "", "0.05", "1"] == pytest.approx(
        np.abs(values[hidden] - np.median(values[seen])).mean()
    )
    observed = Observations.sample(tensor.values, 0.05, 1)
    fits = fit_many([Run(CPDS().on_grid(tensor.grid), observed, 1, Training(bounds=(0, 1)))])
    [predicted] = predict_many(fits, all_cells(tensor.grid.shape))
    assert mae["cpds", "3", "0.05", "1"] == pytest.approx(np.abs(predicted - values)[hidden].mean(), abs=1e-3)
    about = json.loads((tmp_path / "config.json").read_text())
    assert about["methods"][0]["members"][0]["fields"]["smoothness"] == CPDS().smoothness
    assert about["versions"]["numpy"] == np.__version__


def test_results_are_never_overwritten(tmp_path, monkeypatch):
    rows = run(tmp_path / "given", *SMALL)
    with pytest.raises(SystemExit, match="differs in: seeds"):
        run(tmp_path / "given", *SMALL, "--config.seeds=3")
    assert run(tmp_path / "given", *SMALL) == rows

    (tmp_path / "results.csv").write_text("precious")
    with pytest.raises(SystemExit, match="another run's results"):
        run(tmp_path, *SMALL)
    assert (tmp_path / "results.csv").read_text() == "precious"

    monkeypatch.chdir(tmp_path)
    main(["run", *SMALL])
    main(["run", *SMALL])
    assert len(list(tmp_path.glob("runs/*/results.csv"))) == 2


@pytest.mark.slow
def test_a_killed_sweep_resumes_to_the_same_results(repository, tmp_path):
    flags = ["--config=nas_cpds", "--config.seeds=600", "--config.training.steps=20"]
    command = [sys.executable, repository / "run.py", *flags]
    journal = tmp_path / "killed/journal.jsonl"
    with subprocess.Popen([*command, f"--workdir={journal.parent}"], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (journal.exists() and journal.read_text().count("\n") > 1):
            time.sleep(0.02)
        process.kill()
    kept = journal.read_text().splitlines()[:2]
    assert not (journal.parent / "results.csv").exists()
    for name in ("killed", "whole"):
        subprocess.run([*command, f"--workdir={tmp_path / name}"], check=True, capture_output=True)
    assert journal.read_text().splitlines()[:2] == kept
    assert journal.read_text() == (tmp_path / "whole/journal.jsonl").read_text()
    assert (tmp_path / "killed/results.csv").read_text() == (tmp_path / "whole/results.csv").read_text()


def test_a_copied_model_runs_by_path_and_its_new_field_is_swept(repository, tmp_path):
    source = (repository / "jtc/models/cpd.py").read_text()
    source = source.replace("rank: int = 3", "rank: int = 3\n    lift: float = 0.0")
    (tmp_path / "mine.py").write_text(source.replace("return jnp.sum(", "return self.lift + jnp.sum("))
    flags = [
        f"--config.model.name={tmp_path / 'mine.py'}:CPD",
        "--config.model.lift=(0,50)",
        "--config.training.link=False",
        "--config.model.rank=2",
    ]
    rows = run(tmp_path / "out", *SMALL, *flags)
    errors = {row["lift"]: float(row["mae"]) for row in rows if row["model"] == "CPD" and row["seed"] == "0"}
    assert errors["50"] > 1.5 * errors["0"]


@pytest.mark.slow
def test_history_timing_and_mixed_ensembles(tmp_path, smooth_tensor):
    for name, factor in (("new", 1.0), ("old", 0.9)):
        np.save(tmp_path / f"{name}.npy", factor * smooth_tensor)
    flags = [f"--config.tensors={tmp_path / 'new.npy'}", f"--config.history={tmp_path / 'old.npy'}"]
    flags += [
        "--config.history_fractions=(0,0.8)",
        "--config.fractions=0.02",
        "--config.timed",
        "--config.seeds=1",
    ]
    flags += ["--config.model.rank=2", "--config.peers.cpd={'rank': 2}", "--config.ensemble.mixed"]
    rows = run(tmp_path / "out", "--config=nas_cpds", *flags)
    alone, stacked = (row for row in rows if row["model"] == "tensemble_mixed_median")
    assert float(stacked["mae"]) < 0.5 * float(alone["mae"])
    assert (alone["rank"], alone["parameters"], stacked["parameters"]) == ("2+2", "72", "80")
    assert float(alone["seconds"]) > 0


def test_reconstruction_agrees_with_tensorly(tmp_path):
    rows = run(
        tmp_path,
        "--config=figure6",
        "--config.tensors=nas_digits",
        "--config.model.rank=(1,3)",
        "--config.seeds=1",
    )
    values = datasets.load("nas_digits").values
    assert {row["rank"] for row in rows} == {"1", "3"}
    for row in rows:
        peer = tensorly.cp_to_tensor(tensorly.decomposition.parafac(values, int(row["rank"]), n_iter_max=300))
        assert float(row["relative_error"]) == pytest.approx(
            np.linalg.norm(peer - values) / np.linalg.norm(values), rel=0.05
        )


@pytest.mark.parametrize("config", sorted(path.stem for path in files.bundled("configs").glob("*.py")))
def test_every_config_plans(config, tmp_path, monkeypatch, data_dir):
    def stop(sweep, *_):
        raise SystemExit(f"planned {sweep.fit_count} fits")

    monkeypatch.setattr("jtc.experiments.runner.run", stop)
    with pytest.raises(SystemExit, match=r"planned [1-9]"):
        run(tmp_path, f"--config={config}")


@pytest.mark.parametrize(
    ("field", "flag"),
    [
        ('"window": 3, ', "--config.model.window=5"),
        ('"batch_size": null, ', "--config.training.batch_size=8"),
        ('"score_on": "hidden", ', "--config.score_on=all"),
        (', "show_members": true', "--config.ensemble.show_members=False"),
    ],
)
def test_a_journal_from_before_a_field_resumes_only_at_its_default(tmp_path, field, flag):
    rows = run(tmp_path, *SMALL)
    whole = (tmp_path / "journal.jsonl").read_text()
    older = whole.replace(field, "")
    assert older != whole
    (tmp_path / "journal.jsonl").write_text(older)
    with pytest.raises(SystemExit, match="another job"):
        run(tmp_path, *SMALL, flag)
    assert run(tmp_path, *SMALL) == rows
    assert (tmp_path / "journal.jsonl").read_text() == older


def test_a_config_loads_without_load_module(tmp_path, monkeypatch):
    monkeypatch.setattr("importlib.machinery.SourceFileLoader.load_module", None, raising=False)
    assert len(run(tmp_path, *SMALL)) == 12


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def get_config(:", "line 1"),
        ("def get_config(): return {}", "must return a ConfigDict"),
        ("raise ValueError('too small')", "too small"),
        ("open('absent.txt')", "absent.txt"),
        ("", "get_config"),
    ],
)
def test_a_broken_config_is_named(tmp_path, source, message):
    (tmp_path / "broken.py").write_text(source)
    with pytest.raises(SystemExit, match=message):
        run(tmp_path / "out", f"--config={tmp_path / 'broken.py'}")


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--config.seds=3", "Did you mean seeds"),
        ("--config.model.rnak=3", "Did you mean rank"),
        ("--config.training.step=3", "Did you mean steps"),
        ("--config.ensemble.fold=3", "Did you mean ensemble.folds"),
        ("--config.modle.rank=3", "modle"),
        ("--config.model.name=cdps", "Unknown model 'cdps'"),
        ("--config.tensors=nas_digit", "Did you mean nas_digits"),
        ("--config.tensors=a,b", "Unknown tensor 'a,b'"),
        ("--config.model.rank=0", "rank must be"),
        ("--config.model.rank=()", "rank needs at least one"),
        ("--config.fractions=0.0001", "leaves no cell of 1800 observed"),
        ("--config.fractions=1.0", "leaves no cell of nas_digits hidden"),
        ("--config.fractions=5", "at most 1"),
        ("--config.seeds=many", "seeds"),
        ("--config.seeds=0", "seeds must be"),
        ("--config=nas_cpd", "Did you mean nas_cpds"),
        ("--config=missing.py", "no config file"),
        ("--wrkdir=x", "wrkdir"),
        ("stray", "unrecognized arguments: stray"),
    ],
)
def test_mistakes_get_a_short_message_and_write_nothing(tmp_path, flag, message):
    with pytest.raises(SystemExit, match=message) as error:
        run(tmp_path / "out", "--config=nas_cpds", flag)
    assert len(str(error.value)) < 400
    assert not (tmp_path / "out").exists()
