"""jtc generate --config=hpo_decision_tree

Decision trees, on the axes of DT_Spambase_829 in Table I.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.task = "sklearn"
    config.dataset = "breast_cancer"
    config.model = "decision_tree"
    config.axes = {
        "scaler": (None, "minmax", "standard"),
        "min_impurity_decrease": (0.0, 0.01, 0.05, 0.1),
        "min_samples_leaf": (1, 3, 5, 9, 15, 25, 45, 75),
        "max_features": (1, 2, 3, 5, 7, 10, None),
        "max_depth": (1, 2, 3, 4, 5, 7, 10, 15, None),
    }
    return config
