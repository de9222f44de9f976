"""python run.py --config=configs/table6.py

Table VI: the run time of one fit, with its compile time and parameter count apart.
"""

from ml_collections import ConfigDict

from jtc.config import experiment


def get_config() -> ConfigDict:
    config = experiment()
    config.tensors = ("FCNN_Spambase_905_50",)
    config.fractions = (0.01, 0.025, 0.05, 0.1)
    config.model = {"name": "cpds", "rank": (1, 3, 5, 10)}
    config.ensemble.aggregate = ("mlp",)
    config.ensemble.folds = (10,)
    config.ensemble.show_members = False
    config.peers = {"cpds": {}, "costco": {}}
    config.timed = True
    config.measure = "seconds"
    config.plot_by = "fraction"
    return config
