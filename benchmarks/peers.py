"""What people use in place of tensor completion. Each of `PEERS` fills the NaN cells of an array."""

import warnings

import numpy as np
import tensorly
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from jtc.grid.grid import all_cells


def indices(shape, cells: np.ndarray) -> np.ndarray:
    return cells / np.maximum(np.array(shape) - 1, 1)


def one_hot(shape, cells: np.ndarray) -> np.ndarray:
    return np.hstack([np.eye(length)[levels] for length, levels in zip(shape, cells.T, strict=True)])


def regression(make, encode):
    """`make(seed, order)` gives the regressor, and `encode` its features."""

    def predict(shape, cells: np.ndarray, values: np.ndarray, asked: np.ndarray, seed: int) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            return make(seed, len(shape)).fit(encode(shape, cells), values).predict(encode(shape, asked))

    return predict


def filling(predict):
    def fill(values: np.ndarray, seed: int) -> np.ndarray:
        cells, known = all_cells(values.shape), ~np.isnan(values.ravel())
        return predict(values.shape, cells[known], values.ravel()[known], cells, seed).reshape(values.shape)

    return fill


def process(length_scale) -> GaussianProcessRegressor:
    kernel = ConstantKernel() * Matern(length_scale, (1e-2, 1e2), nu=2.5) + WhiteKernel(1e-2, (1e-6, 1))
    return GaussianProcessRegressor(kernel, normalize_y=True)


def boosting(seed: int) -> GradientBoostingRegressor:
    return GradientBoostingRegressor(n_estimators=200, max_depth=4, subsample=0.8, random_state=seed)


def parafac(values: np.ndarray, seed: int) -> np.ndarray:
    known = ~np.isnan(values)
    filled = np.where(known, values, np.nanmean(values))  # TensorLy reads under its mask.
    factors = tensorly.decomposition.parafac(filled, 3, mask=known, init="random", random_state=seed)
    return tensorly.cp_to_tensor(factors)


TABULAR = {
    "median": regression(lambda *_: DummyRegressor(strategy="median"), indices),
    "random_forest": regression(lambda seed, _: RandomForestRegressor(random_state=seed), indices),
    "extra_trees": regression(lambda seed, _: ExtraTreesRegressor(random_state=seed), indices),
    "extra_trees_one_hot": regression(lambda seed, _: ExtraTreesRegressor(random_state=seed), one_hot),
    "gradient_boosting": regression(lambda seed, _: boosting(seed), indices),
    "gaussian_process": regression(lambda _, order: process(np.ones(order)), indices),
    "gaussian_process_one_hot": regression(lambda *_: process(1.0), one_hot),
}
PEERS = {name: filling(predict) for name, predict in TABULAR.items()} | {"tensorly_cp": parafac}
