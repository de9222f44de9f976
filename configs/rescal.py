"""python run.py --config=configs/rescal.py

Ranks suppliers for the contracts of a small synthetic table with RESCAL, over ranks, regularisers and seeds,
by 3-fold cross-validation and beside the most popular suppliers.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.graph = ("synthetic_awards",)
    config.relation = "supplier"
    config.folds = 3
    config.seeds = 2
    config.model = {"solver": ("als",), "rank": (32, 64), "penalty": (0.1, 0.3, 1.0)}
    return config
