"""Chooses the fidelity: a partial run comes first where it may spare a full one."""

import numpy as np

from jtc.search import acquisition
from jtc.search.beliefs import Beliefs
from jtc.search.offer import Offer
from jtc.search.surrogate import Draws

CELLS = 24
_DISCOUNT = 0.5  # On a partial run's cost, since it teaches of other cells too.


def choose(beliefs: Beliefs, offer: Offer, cells: np.ndarray) -> np.ndarray:
    """(1, axes): one of `cells`, which are free, at its own fidelity or a lower one."""
    fidelity = offer.goal.fidelity
    assert fidelity is not None
    runs = np.tile(cells, (1 + len(fidelity.rungs), 1))
    runs[len(cells) :, fidelity.axis] = np.repeat(fidelity.rungs, len(cells))
    full = np.arange(len(runs)) % len(cells)  # The row of each run's full one.
    draws, log_cost = beliefs.objectives[0].draws(runs, joint=True), beliefs.log_cost(runs)
    assert draws.covariance is not None
    correlation = draws.covariance[:, np.arange(len(runs)), full] / (
        draws.deviation * draws.deviation[:, full]
    )
    advantage = acquisition.log_screening_advantage(
        Draws(draws.mean[:, full], draws.deviation[:, full]),
        beliefs.bar(cells)[:, full],
        correlation,
        _DISCOUNT * np.exp(log_cost - log_cost[full]),
    )
    advantage[: len(cells)] = 0
    is_open = offer.region.contains(runs) & np.array([*map(offer.is_free, runs)])
    return runs[None, np.where(is_open, beliefs.log_worth(cells)[full] + advantage, -np.inf).argmax()]
