"""python run.py --config=configs/figure8.py

Figure 8: completing one tensor alone, and stacked with four other data sets that are 15% observed.
"""

from ml_collections import ConfigDict

from jtc.config import experiment


def get_config() -> ConfigDict:
    config = experiment()
    config.tensors = ("RF_Alzheimers_903", "FCNN_Alzheimers_902")
    config.history = (
        *("RF_Biodeg_904", "RF_Dermatology_904", "RF_Particle_ID_903_025", "RF_Spambase_903"),
        *("FCNN_Spambase_902", "FCNN_Particle_ID_903_02", "FCNN_car_evaluation_903", "FCNN_Dermatology_903"),
    )
    config.history_fractions = (0.0, 0.15)
    config.fractions = (0.005, 0.01, 0.02, 0.03, 0.05)
    config.model = {"name": "cpds", "rank": (1, 3, 5, 10)}
    config.ensemble.aggregate = ("mlp",)
    config.ensemble.folds = (5,)
    config.ensemble.show_members = False
    config.peers = {"costco": {}}
    config.plot_by = "fraction"
    return config
