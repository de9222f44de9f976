"""jtc generate --config=hpo_gradient_boosting

Gradient boosting, on the axes of GB_Spambase_829 in Table I.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.task = "sklearn"
    config.dataset = "breast_cancer"
    config.model = "gradient_boosting"
    config.fixed = {"n_estimators": 10}
    config.axes = {
        "scaler": (None, "minmax", "standard"),
        "min_impurity_decrease": (0.0, 0.01, 0.05, 0.1),
        "min_samples_leaf": (1, 3, 5, 9, 15, 25, 45, 75),
        "max_features": (1, 2, 3, 5, 7, 10, None),
        "max_depth": (1, 2, 3, 4, 5, 7, 10, 15, None),
    }
    return config
