"""python run.py --config=configs/hpo_cpds.py

Completes a grid of 1,680 nearest-neighbour classifiers from 5% of the cells, with CPD-S at three ranks.
"""

from ml_collections import ConfigDict

from jtc.config import experiment


def get_config() -> ConfigDict:
    config = experiment()
    config.tensors = ("hpo_knn",)
    config.fractions = (0.05,)
    config.seeds = 8
    config.model = {"name": "cpds", "rank": (1, 3, 5)}
    config.training.link = ("auto",)  # Inside the tensor's bounds, if it states any.
    config.ensemble.aggregate = ("median",)
    config.peers = {"naive": {}, "median": {}}
    config.top = 5
    return config
