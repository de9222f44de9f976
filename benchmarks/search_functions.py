"""Losses over ranges with logs, integers and conditions: test functions, and scikit-learn pipelines.

In a conditional space, the parameter `kind` says which part a point lies in.
"""

import functools
import warnings

import numpy as np
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

from jtc import Float, Int


def log(low: float, high: float) -> Float:
    return Float(low, high, log=True)


def parts(common: dict, **by_kind: dict) -> list[dict]:
    return [{"kind": [kind], **common, **extra} for kind, extra in by_kind.items()]


def branin(x, rate):
    y = 15 + 3 * np.log10(rate)
    return (
        (y - 5.1 * x**2 / (4 * np.pi**2) + 5 * x / np.pi - 6) ** 2
        + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x)
        + 10
    )


def wells(seed: int, **params):
    """A few Gaussian wells of different depths and widths, like Hartmann's function."""
    point = np.array([value / 20 if isinstance(value, int) else value for value in params.values()])
    random = np.random.default_rng(seed)
    centres, sharpness = (
        random.uniform(0.05, 0.95, (4, len(point))),
        17 ** random.uniform(-0.5, 1, (4, len(point))),
    )
    return -np.array([1, 1.2, 3, 3.2]) @ np.exp(-(sharpness * (point - centres) ** 2).sum(axis=1))


def rosenbrock(**params):
    x = np.array([*params.values()])
    return np.log1p(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))


def ackley(**params):
    x = np.array([*params.values()]) - np.array([2.2, -3.1, 1.0, -2.0])
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))) - np.exp(np.mean(np.cos(2 * np.pi * x)))


def styblinski(**params):
    x = np.array([*params.values()])
    return np.sum(x**4 - 16 * x**2 + 5 * x) / 2


def training(kind, rate, width, layers, dropout, momentum=0.0, decay=1e-4):
    """A network's loss: the best rate depends on the optimiser and the width, and above it all diverges."""
    speed = np.log10(rate / (1 - momentum) * width**0.5) + {"sgd": 0.2, "adam": 1.7, "rmsprop": 1.9}[kind]
    capacity = np.log2(width * layers) - 4 * dropout
    loss = 0.08 * speed**2 + 0.01 * (capacity - 8.5) ** 2 + 0.3 * (dropout - 0.15) ** 2 + 0.004 * layers
    loss += {
        "sgd": 0.1 * (0.9 - momentum) ** 2,
        "adam": 0.03 + 0.01 * (np.log10(decay) + 3) ** 2,
        "rmsprop": 0.1,
    }[kind]
    return 0.2 + min(loss, 2.0) if speed < 1 else 2.5


def few_matter(**params):
    x = [*params.values()]
    return (np.log10(x[0]) + 1.3) ** 2 / 4 + 2 * abs(x[3] - 0.8) + np.sin(6 * x[5]) * x[3] / 2 + 0.05 * x[7]


def service(kind, threads, buffer, share, level=0):
    """A latency, with contention above a number of threads and a cache that helps up to a size."""
    work = {"none": 1.0, "fast": 0.75, "tight": 0.5 + 0.012 * (level - 6) ** 2}[kind]
    waiting = 40 / threads + 0.05 * threads ** (1 + share / 2) + 6 / (1 + buffer / 200) + buffer / 4000
    return work * waiting * (1 + (share - 0.35) ** 2)


@functools.cache
def _data(name: str):
    if name == "friedman":
        return datasets.make_friedman1(400, noise=1.0, random_state=0)
    features, target = getattr(datasets, f"load_{name}")(return_X_y=True)
    return features[:450], target[:450] / (100 if name == "diabetes" else 1)


def _loss(data: str, *steps, scoring=None) -> float:
    with warnings.catch_warnings(action="ignore"):
        score = cross_val_score(make_pipeline(*steps), *_data(data), cv=3, scoring=scoring).mean()
    return 1 - max(np.nan_to_num(score, nan=-1), -1)


def svc(kind, components, **params):
    return _loss("digits", PCA(components, svd_solver="full"), SVC(kernel=kind, max_iter=2000, **params))


def svr(kind, **params):
    return _loss("friedman", StandardScaler(), SVR(kernel=kind, max_iter=3000, **params))


def kernel_ridge(kind, **params):
    return _loss("diabetes", StandardScaler(), KernelRidge(kernel=kind, **params))


def tree(**params):
    return _loss("friedman", DecisionTreeRegressor(random_state=0, **params))


def neighbours(components, **params):
    return _loss(
        "digits", StandardScaler(), PCA(components, svd_solver="full"), KNeighborsClassifier(**params)
    )


def boosting(**params):
    return _loss(
        "friedman", HistGradientBoostingRegressor(max_iter=15, max_bins=32, random_state=0, **params)
    )


def sgd(kind, **params):
    model = SGDClassifier(
        penalty=kind, learning_rate="constant", max_iter=5, tol=None, random_state=0, **params
    )
    return _loss("digits", StandardScaler(), model)


def network(kind, width, **params):
    model = MLPRegressor(hidden_layer_sizes=(width,), solver=kind, max_iter=12, random_state=0, **params)
    return _loss("diabetes", StandardScaler(), model)


def _cube(size: int, low: float = 0, high: float = 1) -> dict:
    return {f"x{axis}": Float(low, high) for axis in range(size)}


_RATE, _GAMMA = log(1e-5, 1), log(1e-6, 10)
DEVELOPMENT = {
    "branin": ({"x": Float(-5, 10), "rate": _RATE}, branin),
    "wells_6": (_cube(5) | {"count": Int(0, 20)}, functools.partial(wells, 0)),
    "rosenbrock": (_cube(4, -2, 3), rosenbrock),
    "ackley": (_cube(3, -8, 8) | {"count": Int(-8, 8)}, ackley),
    "training": (
        parts(
            {"rate": _RATE, "width": Int(8, 1024, log=True), "layers": Int(1, 8), "dropout": Float(0, 0.7)},
            sgd={"momentum": Float(0, 0.99)},
            adam={"decay": log(1e-7, 0.1)},
            rmsprop={},
        ),
        training,
    ),
    "svc": (
        parts(
            {"components": Int(2, 60), "C": log(1e-3, 1e3)},
            rbf={"gamma": _GAMMA},
            poly={"degree": Int(2, 5)},
            linear={},
        ),
        svc,
    ),
    "kernel_ridge": (
        parts({"alpha": log(1e-4, 1e3), "gamma": _GAMMA}, rbf={}, laplacian={}, poly={"degree": Int(1, 5)}),
        kernel_ridge,
    ),
    "tree": (
        {
            "max_depth": Int(1, 20),
            "min_samples_leaf": Int(1, 60, log=True),
            "max_features": Float(0.1, 1),
            "ccp_alpha": log(1e-4, 10),
        },
        tree,
    ),
    "sgd": (
        parts({"alpha": log(1e-7, 10), "eta0": _RATE}, l2={}, l1={}, elasticnet={"l1_ratio": Float(0, 1)}),
        sgd,
    ),
}
KEPT_BACK = {
    "wells_4": (_cube(3) | {"count": Int(0, 20)}, functools.partial(wells, 1)),
    "styblinski": (_cube(4, -5, 5), styblinski),
    "few_matter": ({"rate": _RATE} | _cube(9), few_matter),
    "service": (
        parts(
            {"threads": Int(1, 128, log=True), "buffer": Int(4, 65536, log=True), "share": Float(0, 1)},
            none={},
            fast={},
            tight={"level": Int(1, 19)},
        ),
        service,
    ),
    "svr": (
        parts(
            {"C": log(1e-2, 1e4), "epsilon": log(1e-3, 10)},
            rbf={"gamma": _GAMMA},
            poly={"degree": Int(2, 4), "coef0": Float(0, 3)},
        ),
        svr,
    ),
    "neighbours": (
        {
            "components": Int(2, 60),
            "n_neighbors": Int(1, 100, log=True),
            "weights": ["uniform", "distance"],
            "metric": ["euclidean", "manhattan", "cosine"],
        },
        neighbours,
    ),
    "boosting": (
        {
            "learning_rate": log(1e-3, 1),
            "max_leaf_nodes": Int(2, 32, log=True),
            "min_samples_leaf": Int(2, 100, log=True),
            "l2_regularization": log(1e-3, 100),
            "max_features": Float(0.1, 1),
        },
        boosting,
    ),
    "network": (
        parts(
            {"width": Int(2, 64, log=True), "alpha": log(1e-6, 10), "learning_rate_init": log(1e-5, 0.1)},
            adam={"beta_1": Float(0, 0.99)},
            sgd={"momentum": Float(0, 0.95)},
        ),
        network,
    ),
}
FUNCTIONS = DEVELOPMENT | KEPT_BACK
