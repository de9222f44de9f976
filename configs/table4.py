"""python run.py --config=configs/table4.py

Table IV: CoSTCo at three ranks against their ensembles. The paper names no tensors; these are Figure 3's.
"""

from ml_collections import ConfigDict

from jtc.config import experiment
from jtc.datasets import FIGURE_3


def get_config() -> ConfigDict:
    config = experiment()
    config.tensors = FIGURE_3
    config.model = {"name": "costco", "rank": (10, 20, 32)}
    config.ensemble.aggregate = ("median", "mean", "mlp", "cnn")
    return config
