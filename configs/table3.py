"""python run.py --config=configs/table3.py

Table III: CPD-S at three ranks against their ensembles. The paper names no tensors; these are Figure 3's.
"""

from ml_collections import ConfigDict

from jtc.config import experiment
from jtc.datasets import FIGURE_3


def get_config() -> ConfigDict:
    config = experiment()
    config.tensors = FIGURE_3
    config.model = {"name": "cpds", "rank": (1, 3, 5)}
    config.ensemble.aggregate = ("median", "mean", "mlp", "cnn")
    # As the authors' code (every member sees every cell), and as section 3.3.4 (each leaves out a tenth).
    config.ensemble.folds = (0, 10)
    return config
