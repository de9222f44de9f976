"""Seeks the best choice over contexts or noise, by the knowledge gradient."""

import numpy as np
from scipy.special import ndtr

from jtc.search import acquisition
from jtc.search.aggregates import Worth
from jtc.search.batch import Batch
from jtc.search.goal_model import MAX_FANTASIES, GoalPosterior

_CELLS, _CONTEXTS, _MOST_CHOICES, _SCREENED_CELLS = 384, 24, 64, 1200


def extend(posterior: GoalPosterior, batch: Batch, count: int, random: np.random.Generator) -> None:
    """One cell at a time, each with fantasies for those that are pending."""
    waiting = batch.pending[-MAX_FANTASIES:]
    for _ in range(min(count, MAX_FANTASIES)):
        posterior = posterior.fantasize(batch.grid.as_rows(waiting))
        if not len(chosen := _most_telling(Worth(posterior, batch), batch, random)):
            return
        batch.add(chosen)
        waiting = batch.cells[-1:]


def _most_telling(worth: Worth, batch: Batch, random: np.random.Generator) -> np.ndarray:
    """(1 or 0, axes). Several objectives get random weights each time, which spreads over their front."""
    weights, contexts = random.dirichlet(np.ones(len(worth.objectives))), worth.contexts
    # A batch may be held to a context, which must then be among those that are weighed.
    levels = contexts.levels(_CONTEXTS, random, np.concatenate([batch.region.sample(4, random), worth.tried]))
    count = min(_CELLS // (levels.shape[0] * levels.shape[1]), _MOST_CHOICES)
    cells = contexts.cells(
        worth.shortlist(batch.region, count, weights[None], _SCREENED_CELLS, random), levels
    )
    if not len(cells):
        return cells
    leads, sensitivity = 0.0, 0.0
    for weight, outcome in zip(weights, worth.objectives, strict=True):
        moments = outcome.moments(cells, levels)
        lead = worth.with_failures(outcome, cells, levels, moments.mean) - moments.mean.min(
            axis=1, keepdims=True
        )
        leads += weight * lead / outcome.spread
        sensitivity += weight * moments.sensitivity / outcome.spread
    for outcome, bar in worth.limits:
        moments = outcome.moments(cells, levels)
        chance = ndtr((moments.mean - bar) / (moments.deviation + 1e-12)).clip(min=1e-6)
        leads, sensitivity = leads * chance, sensitivity * chance[..., None]
    gain = acquisition.log_knowledge_gradient(np.asarray(leads), np.asarray(sensitivity))
    ranked = cells[np.argsort(-gain - worth.posterior.log_affordability(cells), kind="stable")]
    return batch.free(ranked[batch.region.contains(ranked)], 1)
