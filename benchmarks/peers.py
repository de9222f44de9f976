"""What people use in place of tensor completion. Each peer fills the NaN cells of an array."""

import warnings

import numpy as np
import tensorly
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from jtc.space.grid import all_cells


def regress(regressor, features: np.ndarray, values: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values.ravel())
    with warnings.catch_warnings(action="ignore"):
        return regressor.fit(features[known], values.ravel()[known]).predict(features).reshape(values.shape)


def indices(values: np.ndarray) -> np.ndarray:
    return all_cells(values.shape) / np.maximum(np.array(values.shape) - 1, 1)


def one_hot(values: np.ndarray) -> np.ndarray:
    cells = all_cells(values.shape)
    return np.hstack([np.eye(length)[levels] for length, levels in zip(values.shape, cells.T, strict=True)])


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


PEERS = {
    "median": lambda values, seed: np.full(values.shape, np.nanmedian(values)),
    "random_forest": lambda values, seed: regress(
        RandomForestRegressor(random_state=seed), indices(values), values
    ),
    "extra_trees": lambda values, seed: regress(
        ExtraTreesRegressor(random_state=seed), indices(values), values
    ),
    "extra_trees_one_hot": lambda values, seed: regress(
        ExtraTreesRegressor(random_state=seed), one_hot(values), values
    ),
    "gradient_boosting": lambda values, seed: regress(boosting(seed), indices(values), values),
    "gaussian_process": lambda values, seed: regress(process(np.ones(values.ndim)), indices(values), values),
    "gaussian_process_one_hot": lambda values, seed: regress(process(1.0), one_hot(values), values),
    "tensorly_cp": parafac,
}
