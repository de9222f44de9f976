"""Lowers the error of the whole completion."""

import numpy as np

from jtc.search import acquisition, candidates
from jtc.search.batch import Batch
from jtc.search.goal_model import MAX_FANTASIES, GoalPosterior

_SHORTLIST = 300


def extend(posterior: GoalPosterior, batch: Batch, count: int, random: np.random.Generator) -> None:
    """A pending or chosen cell counts as measured at its mean, which spreads a batch."""
    cells = candidates.sample(batch, batch.region, max(_SHORTLIST, count), random)
    shortlist, pending = cells[:_SHORTLIST], batch.grid.as_rows(batch.pending[-MAX_FANTASIES:])
    draws = posterior.objectives[0].posterior(np.concatenate([shortlist, pending]), joint=True)
    for row in range(len(shortlist), len(shortlist) + len(pending)):
        draws = draws.fantasize(row)
    chosen: list[int] = []
    chance = np.exp(posterior.log_feasibility(shortlist))
    while len(chosen) < min(count, MAX_FANTASIES, len(shortlist)):
        scores = acquisition.variance_removed(draws)[: len(shortlist)] * chance
        scores[chosen] = -np.inf
        chosen.append(int(scores.argmax()))
        draws = draws.fantasize(chosen[-1])
    batch.add(np.concatenate([cells[chosen], np.delete(cells, chosen, axis=0)])[:count])
