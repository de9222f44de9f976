"""python run.py --config=configs/figure6.py

Figure 6: how well CPD reconstructs a full tensor at each rank. benchmarks/reconstruction.py adds TensorLy.
"""

from ml_collections import ConfigDict

from jtc.config import experiment


def get_config() -> ConfigDict:
    config = experiment()
    config.tensors = ("SVM_Dermatology_905", "FCNN_Spambase_905_50", "AND_AND_801", "AND_OR_distinct_817")
    config.fractions = (1.0,)
    config.seeds = 2
    config.model = {"name": "cpd", "rank": (1, 2, 3, 5, 10, 20, 35, 50)}
    config.training = {"steps": 2000, "weight_decay": 0.0, "clip": False}
    config.score_on = "all"
    config.measure = "relative_error"
    config.plot_by = "rank"
    return config
