"""The benchmark tensors, and which of their cells a seed observes. Needs `JTC_DATA_DIR`."""

import csv
import functools
import os
from pathlib import Path

import numpy as np

from jtc import Observations, datasets
from jtc.experiments.problems import load_scaled

PAPER = tuple(datasets.names("paper"))
QUERIES = tuple(name for name in PAPER if name.startswith(("AND_", "OR_")))
GRIDS = (
    *("latent_svm", "nasbench201_cifar10", "nasbench201_cifar100", "nasbench201_imagenet16_120"),
    *("nasbench_macro_cifar10", "nmt_sw_en", "svm_rbf_50_datasets"),
)


@functools.cache
def load(name: str) -> np.ndarray:
    """A tensor's values, without its grid, and with NaN in the cells that do not exist."""
    if name not in GRIDS:
        return load_scaled(name).values
    with Path(os.environ["JTC_DATA_DIR"], "grids", f"{name}.csv").open() as file:
        *axes, scores = zip(*list(csv.reader(file))[1:], strict=True)
    index = tuple(np.unique(_numbers_or_text(axis), return_inverse=True)[1] for axis in axes)
    values = np.full([levels.max() + 1 for levels in index], np.nan)
    values[index] = np.array(scores, float)
    return values


def observe(name: str, seed: int) -> np.ndarray:
    """The tensor with all but 5% of its cells hidden. Of a grid, from 20 to 300 cells stay."""
    values = load(name)
    known = np.count_nonzero(~np.isnan(values))
    fraction = np.clip(round(0.05 * known), 20, 300) / known if name in GRIDS else 0.05
    return sample(values, fraction, seed)


def sample(values: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    observed, result = Observations.sample(values, fraction, seed), np.full(values.shape, np.nan)
    result[tuple(observed.index.T)] = observed.value
    return result


def _numbers_or_text(cells: tuple[str, ...]) -> np.ndarray:
    try:
        return np.array(cells, float)
    except ValueError:
        return np.array(cells)
