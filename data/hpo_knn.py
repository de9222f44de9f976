"""jtc generate --config=hpo_knn

Makes data/hpo_knn.npz: the F1 of 1,680 nearest-neighbour classifiers on scikit-learn's wines.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.task = "sklearn"
    config.dataset = "wine"
    config.model = "knn"
    config.axes = {
        "scaler": (None, "minmax", "standard"),
        "pca": (1, 2, 3, 4, 5, 6, None),
        "weights": ("uniform", "distance"),
        "p": (1, 2, 3, 10),
        "n_neighbors": (1, 3, 5, 7, 9, 15, 25, 35, 55, 75),
    }
    return config
