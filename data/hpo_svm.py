"""jtc generate --config=hpo_svm

Polynomial SVMs, on the axes of SVM_Biodeg_905 in Table I. Needs the `smote` extra.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.task = "sklearn"
    config.dataset = "breast_cancer"
    config.model = "svm"
    config.fixed = {"kernel": "poly"}
    config.axes = {
        "scaler": (None, "minmax", "standard"),
        "smote": (False, True),
        "C": (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0),
        "degree": (1, 2, 3, 4, 5, 6, 8, 10, 15),
        "max_iter": (2, 3, 5, 10, 15, 25, 50, 100, 150, 250, 500),
    }
    return config
