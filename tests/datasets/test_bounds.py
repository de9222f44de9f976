import dataclasses

import numpy as np
import pytest

from jtc import Grid, datasets
from jtc.errors import InputError
from jtc.experiments.problems import load_scaled
from jtc.tasks import EstimatorTask, generate

GRID = Grid({"solvent": ["DMF", "THF"], "heat": [40, 80]})
YIELDS = np.array([[0, 50], [np.nan, 100]])


def test_bounds_are_saved_and_printed(tmp_path):
    datasets.Tensor("yields", YIELDS, GRID, bounds=[0, np.inf]).save(tmp_path / "yields.npz")
    tensor = datasets.load(tmp_path / "yields.npz")
    assert tensor.bounds == (0, None)
    assert repr(tensor) == "Tensor('yields', 3 of 4 cells of Grid(solvent[2] x heat[2]), bounds=(0.0, None))"
    assert datasets.Tensor("yields", YIELDS, GRID).bounds == (None, None)


def test_a_value_outside_the_bounds_is_named():
    with pytest.raises(InputError, match=r"'solvent': 'THF', 'heat': 80} has the value 100.0"):
        datasets.Tensor("yields", YIELDS, GRID, bounds=(0, 99))


def test_a_file_never_states_bounds_that_its_values_leave(tmp_path):
    tensor = datasets.load("nas_digits")
    assert dataclasses.replace(tensor, name="copy").bounds == (0, 1)
    with pytest.raises(InputError, match="outside the bounds"):
        dataclasses.replace(tensor, values=100 * tensor.values)
    tensor.values[0] = 2
    tensor.save(tmp_path / "changed.npz")
    assert datasets.load(tmp_path / "changed.npz").bounds == (None, None)


def test_scaling_counts_maps_their_bounds(tmp_path):
    datasets.Tensor("counts", YIELDS + 20, GRID, "QC", bounds=(0, 200)).save(tmp_path / "counts.npz")
    assert load_scaled(str(tmp_path / "counts.npz")).bounds == (-0.2, 1.8)


def test_the_bundled_tensors_have_bounds():
    bounds = [datasets.load(name).bounds for name in ("hpo_knn", "nas_digits", "qc_shop")]
    assert bounds == [(0, 1), (0, 1), (0, 40_000)]


@pytest.mark.parametrize(
    ("scoring", "bounds"),
    [("", (0, 1)), ("neg_log_loss", (None, 0)), ("r2", (None, 1)), ("mutual_info_score", (None, None))],
)
def test_a_generated_tensor_has_its_scorers_bounds(scoring, bounds):
    task = EstimatorTask(dataset="iris", model="knn", axes={"n_neighbors": [3]}, scoring=scoring, folds=2)
    assert generate(task).bounds == bounds


def test_a_score_beyond_its_bounds_costs_only_the_bounds():
    task = EstimatorTask(dataset="iris", model="knn", axes={"n_neighbors": [3]}, folds=2)
    task.score = lambda params: 1 + 1e-15
    tensor = generate(task)
    assert (tensor.values[0], tensor.bounds) == (1 + 1e-15, (None, None))
