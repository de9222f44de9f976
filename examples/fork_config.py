"""python run.py --config=examples/fork_config.py

Runs the model in curved_cpd.py by path and sweeps its new field, with CPD-S as the baseline.
"""

from pathlib import Path

from ml_collections import ConfigDict

from jtc.config import experiment


def get_config() -> ConfigDict:
    config = experiment()
    config.model = {"name": f"{Path(__file__).with_name('curved_cpd.py')}:CurvedCPD"}
    config.model.stiffness = (0.0, 0.1, 0.3, 1.0, 3.0)
    config.peers = {"cpds": {}}
    config.plot_by = "stiffness"
    return config
