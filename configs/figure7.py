"""python run.py --config=configs/figure7.py

Figure 7: completion error against rank, on two tensors of low rank and two of high rank.
"""

from ml_collections import ConfigDict

from jtc.config import experiment


def get_config() -> ConfigDict:
    config = experiment()
    config.tensors = ("SVM_Dermatology_905", "AND_AND_801", "FCNN_Spambase_905_50", "FCNN_Dermatology_829")
    config.fractions = (0.025,)
    config.model = {"name": "cpds", "rank": (1, 2, 3, 5, 10, 20, 32)}
    config.peers = {name: {"rank": config.model.rank} for name in ("cpd", "costco")} | {"naive": {}}
    config.plot_by = "rank"
    return config
