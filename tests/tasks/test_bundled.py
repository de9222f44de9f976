import runpy

import numpy as np
import pytest

from jtc import datasets
from jtc.cli.generate import to_task
from jtc.tasks import generate
from jtc.tasks.estimators import FAMILIES

TENSORS = {"hpo": "hpo_knn", "nas": "nas_digits", "qc": "qc_shop", "qdc": "qdc_shop"}


def config_of(path):
    return runpy.run_path(str(path))["get_config"]().to_dict()


@pytest.mark.parametrize("name", TENSORS.values())
def test_a_tensor_is_what_its_config_makes(repository, name):
    task, tensor = to_task(config_of(repository / "data" / f"{name}.py")), datasets.load(name)
    assert (task.grid.to_json(), task.kind) == (tensor.grid.to_json(), tensor.task)
    assert np.isfinite(tensor.values).all()
    cells = np.random.default_rng(0).integers(tensor.grid.shape, size=(10, len(tensor.grid.shape))).tolist()
    # One small network is quick, and after a few epochs another processor's rounding moves few predictions.
    cells, tolerance = ([(2, 2, 1, 1, 0), (2, 3, 0, 1, 0)], 0.005) if task.kind == "NAS" else (cells, 1e-9)
    found = {result.cell: result.value for result in task.results(list(map(tuple, cells)), None)}
    assert found == pytest.approx({tuple(cell): tensor.values[tuple(cell)] for cell in cells}, abs=tolerance)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_of_table_1_has_a_config(repository, family):
    task = to_task(config_of(repository / "data" / f"hpo_{family}.py"))
    values = generate(task, fraction=2 / task.grid.size).values
    assert np.count_nonzero((values >= 0) & (values <= 1)) == 2


def test_each_task_has_a_config_that_completes_a_bundled_tensor(repository):
    for task, tensor in TENSORS.items():
        assert config_of(repository / "configs" / f"{task}_cpds.py")["tensors"] == (tensor,)
    assert sum(path.stat().st_size for path in (repository / "data").glob("*.npz")) < 2_000_000
