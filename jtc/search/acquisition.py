"""How much a cell is worth evaluating, as a function of a surrogate's draws."""

from collections.abc import Callable

import numpy as np
from scipy.special import erfcx, logsumexp

from jtc.search.offer import Offer
from jtc.search.surrogate import Draws, Surrogate

SHORTLIST, MAX_BATCH = 300, 100  # A batch's cost is cubic in these.
Worth = Callable[[Draws], np.ndarray]


def log_expected_improvement(draws: Draws) -> np.ndarray:
    # σ φ(z) (1 + z Φ(z) / φ(z)), in a form that does not underflow far below the best.
    z = ((draws.mean - draws.best) / draws.deviation).clip(-1e3, 20)
    factor = 1 + z * np.sqrt(np.pi / 2) * erfcx(-z / 2**0.5)
    return logsumexp(np.log(draws.deviation * np.maximum(factor, 1e-12)) - z**2 / 2, axis=0)


def variance_removed(draws: Draws) -> np.ndarray:
    """How much measuring each cell would lower the others' summed variance."""
    assert draws.covariance is not None
    variances = draws.deviation**2
    return (np.square(draws.covariance).sum(axis=2) / variances - variances).mean(axis=0)


def choose_batch(
    surrogate: Surrogate, worth: Worth, offer: Offer, cells: np.ndarray, count: int
) -> np.ndarray:
    """`count` of `cells`. A pending or chosen cell counts as measured at its mean, which spreads a batch."""
    shortlist, pending = cells[:SHORTLIST], offer.index(offer.pending)[-MAX_BATCH:]
    draws = surrogate.draws(np.concatenate([shortlist, pending]), joint=True)
    for row in range(len(shortlist), len(shortlist) + len(pending)):
        draws = draws.having_measured(row)
    chosen: list[int] = []
    while len(chosen) < min(count, MAX_BATCH, len(shortlist)):
        scores = worth(draws)[: len(shortlist)]
        scores[chosen] = -np.inf
        chosen.append(int(scores.argmax()))
        draws = draws.having_measured(chosen[-1])
    return np.concatenate([cells[chosen], np.delete(cells, chosen, axis=0)])[:count]
