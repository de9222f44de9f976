"""python run.py --config=configs/figure3.py

Figure 3: seven methods on twelve tensors, with 5% of the cells observed.
"""

from ml_collections import ConfigDict

from jtc.config import experiment
from jtc.datasets import FIGURE_3


def get_config() -> ConfigDict:
    config = experiment()
    config.tensors = FIGURE_3
    config.model = {"name": "cpds"}
    config.peers = {name: {} for name in ("cpd", "tucker", "tensor_train", "neat", "costco", "naive")}
    config.training = {"scaling": "range"}  # As `jtc.complete` does for a model given by name.
    return config
