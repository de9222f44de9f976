"""python run.py --config=configs/figure4.py

Figure 4: error against the share of cells observed. The paper names no tensors; these are Figure 5's.
"""

from ml_collections import ConfigDict

from jtc.config import experiment


def get_config() -> ConfigDict:
    config = experiment()
    config.tensors = ("RF_Spambase_829", "FCNN_Dermatology_829", "AND_OR_801", "AND_AND_distinct_817")
    config.fractions = (0.005, 0.01, 0.02, 0.03, 0.05)
    config.model = {"name": "cpds", "rank": (1, 3, 5, 10)}
    config.ensemble.aggregate = ("mlp",)
    config.ensemble.folds = (10,)
    config.ensemble.show_members = False
    config.peers = {"cpd": {}, "cpds": {}, "costco": {}, "naive": {}}
    config.plot_by = "fraction"
    return config
