import jax
import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jtc import datasets
from jtc.cli import main
from jtc.tasks import NetworkTask, generate, networks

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
    trained, train = [], networks._train

    def interrupted_once(activation, layers, *arguments):
        trained.append(layers[0][0].shape[1])  # The width.
        if len(trained) == 2:
            raise KeyboardInterrupt
        return train(activation, layers, *arguments)

    monkeypatch.setattr(networks, "_train", interrupted_once)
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


def test_scaler_and_batch_size_on_a_users_table(tmp_path):
    features, labels = load_wine(return_X_y=True)
    rows = [
        [*row, "odd" if number == 0 else "usual", "abc"[label]]
        for number, (row, label) in enumerate(zip(features, labels, strict=True))
    ]
    rows[5][2] = ""
    (tmp_path / "wine.csv").write_text(
        "\n".join(";".join(map(str, row)) for row in [[*"ABCDEFGHIJKLMNO"], *rows])
    )
    task = NetworkTask(
        dataset=tmp_path / "wine.csv",
        axes={"batch_size": [4, 1000], "scaler": [None, "standard"]},
        fixed={"epochs": 3, "width": 8, "learning_rate": 0.01},
    )
    tensor = generate(task)
    assert tensor.grid.names == ("scaler", "batch_size")
    # Only scaled features, with many steps, learn the wines in three epochs.
    assert (tensor.values > 0.9).tolist() == [[False, False], [True, False]]
    part = generate(task, fraction=0.5).values
    assert part[np.isfinite(part)].tolist() == tensor.values[np.isfinite(part)].tolist() != []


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


def test_double_precision_mode_changes_no_score():
    task = NetworkTask(dataset="iris", axes={"epochs": (1, 3), "activation": ("tanh",)}, fixed={"width": 4})
    assert repr(task).startswith("NetworkTask(Grid(activation[1] x epochs[2]): 3-fold F1 of dense networks")
    with jax.enable_x64(True):
        in_double = generate(task).values
    np.testing.assert_array_equal(in_double, generate(task).values)
