"""Lowers the error of the whole completion."""

import numpy as np

from jtc.search import acquisition, sparse
from jtc.search.beliefs import MAX_SUPPOSED, Beliefs
from jtc.search.offer import Offer

_SHORTLIST = 300


def extend(beliefs: Beliefs, offer: Offer, count: int, random: np.random.Generator) -> None:
    """A pending or chosen cell counts as measured at its mean, which spreads a batch."""
    cells = sparse.at_random(offer, offer.region, max(_SHORTLIST, count), random)
    shortlist, pending = cells[:_SHORTLIST], offer.grid.as_rows(offer.pending[-MAX_SUPPOSED:])
    draws = beliefs.objectives[0].draws(np.concatenate([shortlist, pending]), joint=True)
    for row in range(len(shortlist), len(shortlist) + len(pending)):
        draws = draws.having_measured(row)
    chosen: list[int] = []
    chance = np.exp(beliefs.log_chance(shortlist))
    while len(chosen) < min(count, MAX_SUPPOSED, len(shortlist)):
        scores = acquisition.variance_removed(draws)[: len(shortlist)] * chance
        scores[chosen] = -np.inf
        chosen.append(int(scores.argmax()))
        draws = draws.having_measured(chosen[-1])
    offer.add(np.concatenate([cells[chosen], np.delete(cells, chosen, axis=0)])[:count])
