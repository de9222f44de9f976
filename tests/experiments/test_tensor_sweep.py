import csv
import json
import shutil

import numpy as np
import pytest
from scipy import stats

import jtc
from jtc.cli import main
from jtc.datasets import Tensor
from jtc.engine import Run, Training, fit_many, predict_many
from jtc.experiments.problems import Problem, load_scaled
from jtc.grid.grid import all_cells
from jtc.models import CPDS

SMALL = ["--config=nas_cpds", "--config.seeds=2", "--config.training.steps=20"]
BASELINE = [*SMALL[:2], "--config.model={'name': 'median'}", "--config.peers={}"]


def read(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def run(workdir, *flags):
    main(["run", *flags, f"--workdir={workdir}"])
    return read(workdir / "results.csv")


def records(workdir):
    return [json.loads(line) for line in (workdir / "journal.jsonl").read_text().splitlines()[1:]]


def test_top_is_the_members_mean_less_their_spread_inside_the_bounds(tmp_path):
    rows = run(tmp_path, "--config=nas_cpds")
    assert np.mean([float(row["mae"]) for row in rows if row["rank"] == "5"]) < 0.095
    tensor = jtc.datasets.load("nas_digits")
    observed, cells = jtc.Observations.sample(tensor.values, 0.05, 0), all_cells(tensor.grid.shape)
    models = [CPDS(rank=rank).on_grid(tensor.grid) for rank in (1, 3, 5)]
    fits = fit_many([Run(model, observed, 0, Training(bounds=(0, 1))) for model in models])
    members = predict_many(fits, cells, clip=False)
    cautious = members.mean(axis=0) - members.std(axis=0)
    best = records(tmp_path)[0]["best"]
    listed = [np.ravel_multi_index(tensor.grid.index(row["cell"]), tensor.grid.shape) for row in best]
    assert cautious[listed] == pytest.approx(np.sort(cautious)[::-1][:5], abs=2e-3)
    assert all(0 <= row["predicted"] <= 1 for row in best)


def test_a_folder_of_the_releases_task_config_resumes_without_the_link(repository, tmp_path):
    fixture = repository / "tests/fixtures/journal_nas_cpds_format_1.jsonl"
    shutil.copy(fixture, tmp_path / "journal.jsonl")
    with pytest.raises(SystemExit, match="another job"):
        run(tmp_path, *SMALL)
    stored = [row["mae"] for row in records(tmp_path)[0]["rows"]]
    assert [float(row["mae"]) for row in run(tmp_path, *SMALL, "--config.training.link=False")] == stored
    assert (tmp_path / "journal.jsonl").read_text() == fixture.read_text()

    (tmp_path / "journal.jsonl").write_text(fixture.read_text().splitlines()[0] + "\n")
    again = run(tmp_path, *SMALL, "--config.training.link=False")
    assert [float(row["mae"]) for row in again] == pytest.approx(stored, abs=2e-3)


def test_a_stack_has_the_widest_bounds_of_its_slices():
    def tensor(bounds):
        return Tensor("scores", np.ones(2), jtc.Grid.from_shape([2]), bounds=bounds)

    assert Problem(tensor((0, 1)), [tensor((-1, 5))], 0.5).bounds == (-1, 5)
    assert Problem(tensor((0, 1)), [tensor((0, None))], 0.5).bounds == (0, None)


def test_the_link_needs_bounds_unless_it_is_auto(tmp_path, smooth_tensor):
    np.save(tmp_path / "plain.npy", smooth_tensor)
    flags = [*SMALL, f"--config.tensors={tmp_path / 'plain.npy'}", "--config.model.rank=1"]
    with pytest.raises(SystemExit, match="plain states none"):
        run(tmp_path / "refused", *flags, "--config.training.link=True")
    rows = run(tmp_path / "out", *flags, "--config.training.link=(False,'auto')")
    errors = {row["link"]: row["mae"] for row in rows if row["model"] == "cpds"}
    assert errors["False"] == errors["auto"]
    run(tmp_path / "given", *flags, "--config.training.link=True", "--config.training.bounds=(0,9)")
    about = json.loads((tmp_path / "given/config.json").read_text())
    assert about["methods"][0]["members"][0]["training"]["bounds"] == [0, 9]


def test_query_counts_are_trained_above_their_lower_bound_alone(tmp_path):
    flags = ["--config=qc_cpds", "--config.seeds=1", "--config.training.steps=20", "--config.model.rank=1"]
    low, high = load_scaled("qc_shop").bounds
    linked = run(tmp_path / "linked", *flags)
    assert high is not None
    assert linked == run(tmp_path / "given", *flags, f"--config.training.bounds=({low},None)")


def test_designs_are_swept_and_a_changed_one_is_another_job(tmp_path):
    source = tmp_path / "first.py"
    source.write_text("def cells(request):\n    return request.cells[: request.budget]\n")
    flags = [*BASELINE, f"--config.design=('random', 'one_factor', '{source}:cells')"]
    rows = run(tmp_path / "out", *flags)
    assert [row["cells_observed"] for row in rows[:3]] == ["90", str(1 + 2 + 5 + 4 + 4 + 3), "90"]
    values = jtc.datasets.load("nas_digits").values.ravel()
    assert float(rows[2]["mae"]) == pytest.approx(np.abs(values[90:] - np.median(values[:90])).mean())
    prints = [draw["fingerprint"] for draw in records(tmp_path / "out")[0]["cells"]]
    assert prints[2] == prints[5]
    assert len(set(prints)) == 5
    source.write_text(source.read_text().replace(": request", "1 : request"))
    with pytest.raises(SystemExit, match="differs in: design sources"):
        run(tmp_path / "out", *flags)


def test_requested_measures_are_reported_and_drawn(tmp_path, smooth_tensor):
    np.save(tmp_path / "smooth.npy", smooth_tensor)
    flags = ["--config=auto", f"--config.tensors={tmp_path / 'smooth.npy'}", "--config.fractions=0.1"]
    flags += ["--config.seeds=1", "--config.peers={'median': {}}", "--config.measure=coverage"]
    default, median = run(tmp_path / "out", *flags, "--config.measures=('coverage', 'rank_correlation')")
    observed = jtc.Observations.sample(smooth_tensor, 0.1, 0)
    hidden = np.ones(smooth_tensor.shape, bool)
    hidden[tuple(observed.index.T)] = False
    result = jtc.complete(observed, grid=jtc.Grid.from_shape(smooth_tensor.shape))
    low, high = result.interval(0.9)
    inside = (low <= smooth_tensor) & (smooth_tensor <= high)
    assert float(default["coverage"]) == pytest.approx(inside[hidden].mean(), abs=0.02)
    correlation = stats.spearmanr(result.values[hidden], smooth_tensor[hidden]).statistic
    assert float(default["rank_correlation"]) == pytest.approx(correlation)
    assert (median["coverage"], median["rank_correlation"]) == ("", "0.0")
    text = (tmp_path / "out/results.md").read_text()
    assert "Coverage" in text
    assert "Rank correlation" in text
    assert "diverged" not in text


def test_the_first_seeds_losses_are_kept_through_a_resume(tmp_path):
    flags = [*SMALL, "--config.seeds=7", "--config.training.steps=250", "--config.training.keep_losses=True"]
    run(tmp_path, *flags)
    kept = read(tmp_path / "losses.csv")
    assert len(kept) == 5 * 3 * 100  # The ensemble's members are the three ranks, and are not repeated.
    tensor = jtc.datasets.load("nas_digits")
    training = Training(steps=250, bounds=(0, 1), keep_losses=True)
    observed = jtc.Observations.sample(tensor.values, 0.05, 1)
    [fit] = fit_many([Run(CPDS().on_grid(tensor.grid), observed, 1, training)])
    curve = {int(row["step"]): float(row["loss"]) for row in kept if (row["seed"], row["rank"]) == ("1", "3")}
    assert (min(curve), max(curve)) == (0, 249)
    assert list(curve.values()) == pytest.approx(fit.losses[list(curve), 1], rel=0.01)
    for name in ("losses.csv", "losses.png"):
        (tmp_path / name).unlink()
    run(tmp_path, *flags)
    assert read(tmp_path / "losses.csv") == kept
    assert (tmp_path / "losses.png").exists()


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--config.design=balance", "Did you mean balanced"),
        ("--config.design=()", "design needs at least one"),
        ("--config.design=absent.py:cells", "Cannot load the design"),
        ("--config.design=json:lods", "Did you mean load"),
        ("--config.measures=rsme", "Did you mean rmse"),
        ("--config.measure=regret", "add it to config.measures"),
        ("--config.training.link=1", "True, False, auto or lower"),
        ("--config.training.bounds=(0,0.5)", "outside the bounds"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(tmp_path, flag, message):
    with pytest.raises(SystemExit, match=message):
        run(tmp_path / "out", "--config=nas_cpds", flag)
    assert not (tmp_path / "out").exists()
