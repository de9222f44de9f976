"""Chooses the fidelity: a partial run comes first where it may spare a full one."""

import numpy as np

from jtc.search import acquisition
from jtc.search.batch import Batch
from jtc.search.goal_model import GoalPosterior
from jtc.search.surrogate import Draws

CELLS = 24
_DISCOUNT = 0.5  # On a partial run's cost, since it teaches of other cells too.


def choose(posterior: GoalPosterior, batch: Batch, cells: np.ndarray) -> np.ndarray:
    """(1, axes): one of `cells`, which are free, at its own fidelity or a lower one."""
    fidelity = batch.goal.fidelity
    assert fidelity is not None
    runs = np.tile(cells, (1 + len(fidelity.rungs), 1))
    runs[len(cells) :, fidelity.axis] = np.repeat(fidelity.rungs, len(cells))
    full = np.arange(len(runs)) % len(cells)  # The row of each run's full one.
    draws, log_cost = posterior.objectives[0].posterior(runs, joint=True), posterior.log_cost(runs)
    assert draws.covariance is not None
    of_full = Draws(draws.mean[:, full], draws.deviation[:, full])
    correlation = draws.covariance[:, np.arange(len(runs)), full] / (draws.deviation * of_full.deviation)
    best, cost = posterior.incumbent(cells)[:, full], _DISCOUNT * np.exp(log_cost - log_cost[full])
    advantage = acquisition.log_screening_advantage(of_full, best, correlation, cost)
    advantage[: len(cells)] = 0
    is_open = batch.region.contains(runs) & np.array([*map(batch.is_free, runs)])
    return runs[None, np.where(is_open, posterior.log_acquisition(cells)[full] + advantage, -np.inf).argmax()]
