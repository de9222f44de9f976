"""python run.py --config=configs/figure5.py

Figure 5: the error of CPD-S against λ, with every axis smoothed. The authors' λ = 2 is about 0.09 here.
"""

from ml_collections import ConfigDict

from jtc.config import experiment


def get_config() -> ConfigDict:
    config = experiment()
    config.tensors = ("RF_Spambase_829", "FCNN_Dermatology_829", "AND_OR_801", "AND_AND_distinct_817")
    config.fractions = (0.02,)
    config.model = {"name": "cpds", "rank": (1, 3, 5), "axes": "all"}
    config.model.smoothness = (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)
    config.peers = {"cpd": {}, "naive": {}}
    config.plot_by = "smoothness"
    return config
