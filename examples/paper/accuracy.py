"""A new loss, beside CPD-S, a forest, and each sampler of the default model."""

from pathlib import Path

from jtc.config import experiment

MINE = Path(__file__).with_name("mine.py")


def get_config():
    config = experiment()
    config.fractions, config.plot_by, config.log_axes = (0.02, 0.05), "fraction", "y"
    config.model = {"name": f"{MINE}:RobustCPDS", "reach": (0.03, 0.3)}
    config.peers = {
        "cpds": {},
        "auto": {"samplers": ("gp", "low_rank", "both")},
        "forest": {"name": "sklearn.ensemble:ExtraTreesRegressor", "n_estimators": 200},
    }
    config.measures, config.keep = (f"{MINE}:tail_error",), ("factors",)
    return config
