"""jtc generate --config=hpo_random_forest

Random forests, on the axes of RF_Dermatology_828 in Table I.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.task = "sklearn"
    config.dataset = "wine"
    config.model = "random_forest"
    config.axes = {
        "min_samples_leaf": (1, 3, 5, 9, 15, 25, 45, 75),
        "max_features": (1, 2, 3, 5, 7, 10, None),
        "max_depth": (1, 2, 3, 5, 7, 10, 15, None),
        "n_estimators": (1, 2, 3, 5, 10, 15, 25, 50, 100),
    }
    return config
