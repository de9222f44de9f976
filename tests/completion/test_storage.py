import json

import numpy as np
import pytest

import jtc
from jtc.engine import Training
from jtc.models import CPD

GRID = jtc.Grid(
    {"layers": [(8,), (8, 4), None], "rate": [0.1, 1.0], "flag": [1, 1.0, True]}, ordered=["rate"]
)
VALUES = np.where(np.arange(18) % 5 < 3, np.arange(18.0) ** 0.5, np.nan).reshape(GRID.shape)


class Fork(CPD):
    pass


def answers(result):
    return [
        result.values.tolist(),
        np.array(result.interval()).tolist(),
        repr(result.top(3)),
        str(result.trust()),
    ]


@pytest.mark.parametrize(
    "model", ["auto", jtc.Ensemble(["cpds", "costco"], "mlp"), Fork()], ids=["auto", "mlp", "fork"]
)
def test_a_loaded_completion_gives_the_same_answers(model, tmp_path):
    result = jtc.complete(VALUES, model, grid=GRID, training=None if model == "auto" else Training(steps=20))
    result.save(tmp_path / "sweep.jtc")
    assert answers(jtc.load(tmp_path / "sweep.jtc", models=[Fork])) == answers(result)
    if isinstance(model, Fork):
        with pytest.raises(jtc.InputError, match=r"models=\[Fork\]"):
            jtc.load(tmp_path / "sweep.jtc")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(file, **_):
        file.write(b"half")
        raise OSError("No space left on device")

    (tmp_path / "sweep.jtc").write_text("old")
    monkeypatch.setattr(np, "savez_compressed", full_disk)
    with pytest.raises(OSError, match="No space"):
        jtc.complete(np.ones((2, 2))).save(tmp_path / "sweep.jtc")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_foreign_files_are_refused(repository, tmp_path):
    def archive(about, **arrays):
        np.savez(tmp_path / "made.npz", about=json.dumps(about), **arrays)
        return (tmp_path / "made.npz").read_bytes()

    whole = (repository / "tests/fixtures/completion_auto_format_1.jtc").read_bytes()
    files = {
        whole[: len(whole) // 2]: "damaged",
        archive({"jtc_completion": 4}): "format 4",
        archive({"jtc_completion": 3, "content": {"grid": {"record": "Popen", "fields": {}}}}): "Popen",
        archive({"jtc_completion": 1}, array_0=np.array([print], object)): "allow_pickle",
    }
    for content, message in files.items():
        (tmp_path / "bad.jtc").write_bytes(content)
        with pytest.raises(jtc.InputError, match=message):
            jtc.load(tmp_path / "bad.jtc")
