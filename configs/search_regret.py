"""python run.py --config=configs/search_regret.py

The regret of jtc's search, beside the paper's strategy and random search.
With the `optuna` extra, add a sampler: --config.searchers.tpe='{"name": "optuna.samplers:TPESampler"}'
"""

from ml_collections import ConfigDict

from jtc.config import search_experiment


def get_config() -> ConfigDict:
    config = search_experiment()
    config.searchers = {"random": {}, "jtc": {"name": "best"}, "paper": {"initial": 20}}
    config.marks = (10, 25)
    return config
