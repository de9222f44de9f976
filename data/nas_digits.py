"""jtc generate --config=nas_digits --out=nas_digits.npz

Makes data/nas_digits.npz: the F1 of 1,800 dense networks on scikit-learn's handwritten digits.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.task = "networks"
    config.dataset = "digits"
    config.folds = 3
    config.fixed = {"scaler": "standard", "batch_size": 64}
    config.seed = 0
    config.axes = {
        "activation": ("relu", "sigmoid", "tanh"),
        "learning_rate": (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1),
        "epochs": (1, 2, 5, 10, 20),
        "width": (8, 16, 32, 64, 128),
        "depth": (1, 2, 3, 5),
    }
    return config
