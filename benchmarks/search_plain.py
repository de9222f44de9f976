"""A textbook Gaussian process with expected improvement, as a peer on grids.

It gets logarithms where regret does, and is offered only the cells that have a result.
"""

import numpy as np
from scipy import linalg, optimize, stats
from search_problems import Problem

FIRST_CELLS, ADDITIVE_SHARE = 10, 0.1


def squared_gaps(left: np.ndarray, right: np.ndarray, is_category: np.ndarray) -> np.ndarray:
    gaps = left[:, None] - right[None]
    return np.where(is_category, gaps != 0, gaps**2)


def matern(squared: np.ndarray) -> np.ndarray:
    distance = np.sqrt(5 * squared)
    return (1 + distance + distance**2 / 3) * np.exp(-distance)


def kernel(logs: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """`logs` are those of the amplitude, the noise and each axis's length."""
    scaled = gaps * np.exp(-2 * logs[2:])
    joint, additive = matern(scaled.sum(axis=-1)), matern(scaled).mean(axis=-1)
    return np.exp(2 * logs[0]) * ((1 - ADDITIVE_SHARE) * joint + ADDITIVE_SHARE * additive)


def factor(logs: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    return np.linalg.cholesky(kernel(logs, gaps) + (np.exp(2 * logs[1]) + 1e-6) * np.eye(len(gaps)))


def mode(start: np.ndarray, prior: np.ndarray, gaps: np.ndarray, values: np.ndarray) -> np.ndarray:
    def loss(logs: np.ndarray) -> float:
        root = factor(logs, gaps)
        misfit = np.sum(linalg.solve_triangular(root, values, lower=True) ** 2) + np.sum((logs - prior) ** 2)
        return misfit / 2 + np.log(root.diagonal()).sum()

    bounds = [(-6, 5)] * len(start)
    return optimize.minimize(loss, start, method="L-BFGS-B", bounds=bounds, options={"maxiter": 15}).x


def run(problem: Problem, seed: int, budget: int) -> list:
    outcome, random = problem.outcomes[0], np.random.default_rng(seed)
    is_category = np.array([isinstance(levels[0], str) for levels in problem.space.values()])
    cells = problem.index / np.maximum(problem.index.max(axis=0), 1)
    truth = outcome.score(problem.sample[outcome.name])
    logs = prior = np.array([0, -2.3, *[np.log(0.5 * np.sqrt(len(is_category)))] * len(is_category)])
    rows = [random.integers(len(cells))]
    while len(rows) < budget:
        if len(rows) < FIRST_CELLS:
            offered = random.integers(len(cells), size=20)
            gaps = squared_gaps(cells[offered], cells[rows], is_category)
            rows.append(offered[gaps.sum(axis=-1).min(axis=1).argmax()])
            continue
        gaps, values = squared_gaps(cells, cells[rows], is_category), truth[rows]
        values = (values - values.mean()) / (values.std() or 1)
        logs = logs if len(rows) % 2 else mode(logs, prior, gaps[rows], values)
        root = factor(logs, gaps[rows])
        whitened = linalg.solve_triangular(root, kernel(logs, gaps).T, lower=True)
        lead = whitened.T @ linalg.solve_triangular(root, values, lower=True) - values.max()
        deviation = np.sqrt(np.maximum(np.exp(2 * logs[0]) - np.sum(whitened**2, axis=0), 1e-12))
        gain = lead * stats.norm.cdf(lead / deviation) + deviation * stats.norm.pdf(lead / deviation)
        gain[rows] = -1
        rows.append(gain.argmax())
    return [{name: float(column[row]) for name, column in problem.sample.items()} for row in rows]
