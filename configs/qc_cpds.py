"""python run.py --config=configs/qc_cpds.py

Completes the row counts of 1,000 queries from 5% of the cells, with CPD-S at three ranks and their ensemble.
"""

from ml_collections import ConfigDict

from jtc.config import experiment


def get_config() -> ConfigDict:
    config = experiment()
    config.tensors = ("qc_shop",)
    config.fractions = (0.05,)
    config.seeds = 8
    config.model = {"name": "cpds", "rank": (1, 3, 5)}
    config.training.link = ("lower",)  # The upper bound would raise the error (docs/experiments.md).
    config.ensemble.aggregate = ("median",)
    config.peers = {"naive": {}, "median": {}}
    return config
