"""Seeks the best cell, or the Pareto front, by maximising the acquisition function."""

import numpy as np

from jtc.grid.region import distinct
from jtc.search import candidates
from jtc.search.batch import Batch
from jtc.search.goal_model import MAX_FANTASIES, GoalPosterior
from jtc.search.strategies import screening

_SCORED_CELLS, _SHORTLIST = 20_000, 300
_RANDOM_STARTS, _ALLOWED_STARTS, _BEAM = 1000, 100, 5
_ROUNDS, _BATCH_ROUNDS = 7, 3


def extend(posterior: GoalPosterior, batch: Batch, count: int, random: np.random.Generator) -> None:
    """One cell at a time, each with fantasies for those that are pending."""
    fidelity, region, wanted = batch.goal.fidelity, batch.region, len(batch.cells) + count
    region = full if (full := batch.goal.at_full_fidelity(region)).size else region
    size = 1 if count == 1 and not fidelity else max(_SHORTLIST, count)

    def sample(count: int) -> np.ndarray:
        if batch.where is None:
            return region.sample(count, random)
        return candidates.sample(batch, region, min(count, _ALLOWED_STARTS), random)

    def moves(cells: np.ndarray, random: np.random.Generator) -> np.ndarray:
        moved = region.neighbours(cells, random)
        if batch.where is None:
            return moved
        traded = candidates.trades(region, cells, random, batch.used())
        return batch.free(distinct(np.concatenate([moved, traded])))

    def climb(rounds: int, *starts: np.ndarray) -> np.ndarray:
        score = posterior.log_acquisition
        return region.climb(score, size, batch.is_free, np.concatenate(starts), random, _BEAM, moves, rounds)

    def ranked(cells: np.ndarray) -> np.ndarray:
        return cells[np.argsort(-posterior.log_acquisition(cells), kind="stable")]

    posterior = posterior.fantasize(batch.grid.as_rows(batch.pending[-MAX_FANTASIES:]))
    if region.size <= _SCORED_CELLS:
        shortlist = batch.free(ranked(region.cells()), size)
    else:
        best = batch.best_cells(_BEAM, random)
        if fidelity:
            best[:, fidelity.axis] = fidelity.full
        shortlist = climb(_ROUNDS, sample(_RANDOM_STARTS), best, moves(best, random))
    for number in range(min(count, MAX_FANTASIES)):
        if number:
            posterior = posterior.fantasize(batch.grid.as_rows(batch.cells[-1:]))
            if region.size > _SCORED_CELLS:  # The first's rivals all lie around it.
                best = climb(_BATCH_ROUNDS, shortlist[:_SHORTLIST], sample(_SHORTLIST))
                shortlist = best if count <= _SHORTLIST else ranked(distinct(np.vstack([best, shortlist])))
            else:
                shortlist = ranked(shortlist)
        free = batch.free(shortlist, screening.CELLS if fidelity else 1)
        if not len(free):
            return
        batch.add(screening.choose(posterior, batch, free) if fidelity else free)
    batch.add(batch.free(shortlist, wanted - len(batch.cells)))
