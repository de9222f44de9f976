"""Seeks the best cell, by expected improvement."""

import numpy as np

from jtc.search import acquisition
from jtc.search.offer import Offer
from jtc.search.surrogate import Surrogate

_SCORED_CELLS, _CELLS_PER_QUERY = 20_000, 2048
_RANDOM_STARTS, _BEAM = 2000, 8


def next_cells(surrogate: Surrogate, offer: Offer, count: int, random: np.random.Generator) -> np.ndarray:
    worth, region = acquisition.log_expected_improvement, offer.region

    def score(cells: np.ndarray) -> np.ndarray:
        parts = np.split(cells, range(_CELLS_PER_QUERY, len(cells), _CELLS_PER_QUERY))
        return np.concatenate([worth(surrogate.draws(part)) for part in parts])

    size = 1 if count == 1 and not offer.pending else max(acquisition.SHORTLIST, count)
    if region.size <= _SCORED_CELLS:
        cells = region.best(score, size, offer.is_free)
    else:
        starts = [region.sample(_RANDOM_STARTS, random), region.neighbours(offer.leaders(_BEAM), random)]
        cells = region.climb(score, size, offer.is_free, np.concatenate(starts), random, _BEAM)
    return acquisition.choose_batch(surrogate, worth, offer, cells, count)
