"""python run.py --config=configs/zlib_sizes.py

Completes a tensor from a CSV file: zlib's compressed size at 1,575 settings, from 5% of the cells.
For a file of your own, change `tensors` to its path, or to an entry that names its columns:

    config.tensors = ({"path": "sizes.csv", "target": "bytes", "axes": ("strategy", "level")},)
"""

from ml_collections import ConfigDict

from jtc.config import experiment


def get_config() -> ConfigDict:
    config = experiment()
    config.tensors = ("zlib_sizes",)
    config.fractions = (0.05,)
    config.seeds = 8
    config.model = {"name": "cpds", "rank": (1, 3, 5)}
    config.ensemble.aggregate = ("median",)
    config.peers = {"naive": {}, "median": {}}
    config.measure = "relative_error"
    config.maximize = False
    return config
