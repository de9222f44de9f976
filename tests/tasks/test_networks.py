import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jtc import datasets
from jtc.cli import main
from jtc.tasks import networks

AXES = {
    "activation": ("tanh",),
    "learning_rate": (1e-6, 0.02),
    "epochs": (1, 30),
    "width": (8, 16),
    "depth": (1,),
}
COMMAND = ["generate", "--config=nas_digits", "--config.dataset=wine"]
COMMAND += [f"--config.axes.{name}={levels}" for name, levels in AXES.items()]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_generate_resumes_and_agrees_with_scikit_learn(tmp_path, monkeypatch):
    trained, cross_validate = [], networks._cross_validate

    def interrupted_once(network, *arguments):
        trained.append(network.width)
        if len(trained) == 2:
            raise KeyboardInterrupt
        return cross_validate(network, *arguments)

    monkeypatch.setattr(networks, "_cross_validate", interrupted_once)
    with pytest.raises(SystemExit):
        main([*COMMAND, f"--out={tmp_path / 'resumed.npz'}"])
    main([*COMMAND, f"--out={tmp_path / 'resumed.npz'}"])
    assert trained == [8, 16, 16]
    main([*COMMAND, f"--out={tmp_path / 'whole.npz'}"])
    tensor = datasets.load(tmp_path / "resumed.npz")
    assert np.array_equal(tensor.values, datasets.load(tmp_path / "whole.npz").values)
    assert tensor.grid.axes == AXES

    peer = MLPClassifier((16,), "tanh", learning_rate_init=0.02, max_iter=30, batch_size=64, random_state=0)
    expected = cross_val_score(
        make_pipeline(StandardScaler(), peer), *load_wine(return_X_y=True), scoring="f1_weighted"
    )
    assert tensor.values[0, 1, 1, 1, 0] == pytest.approx(expected.mean(), abs=0.04)
    assert tensor.values[0, 0].max() < 0.7


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--config.dataset=digit", "Did you mean digits"),
        ("--config.axes.width=0", "width must be"),
        ("--config.axes.widht=3", "Did you mean width"),
        ("--config.fold=3", "Did you mean folds"),
        ("--config.folds=3", "exists already"),
    ],
)
def test_mistakes_are_named(tmp_path, flag, message):
    (tmp_path / "mine.npz").write_text("precious")
    with pytest.raises(SystemExit, match=message):
        main(["generate", "--config=nas_digits", flag, f"--out={tmp_path / 'mine.npz'}"])
    assert (tmp_path / "mine.npz").read_text() == "precious"
