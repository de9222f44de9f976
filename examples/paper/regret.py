"""How much the size of the first design matters to the search."""

from jtc.config import search_experiment


def get_config():
    config = search_experiment()
    config.searchers = {"random": {}, "jtc": {"name": "best", "initial": (4, 16)}}
    config.budget, config.log_axes = 30, "y"
    return config
