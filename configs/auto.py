"""python run.py --config=configs/auto.py

The default model beside the paper's two best, on the twelve tensors of Figure 3.
"""

from ml_collections import ConfigDict

from jtc.config import experiment
from jtc.datasets import FIGURE_3


def get_config() -> ConfigDict:
    config = experiment()
    config.tensors = FIGURE_3
    config.model = {"name": "auto"}
    config.peers = {"cpds": {}, "costco": {}}
    return config
