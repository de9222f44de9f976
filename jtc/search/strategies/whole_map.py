"""Lowers the error of the whole completion."""

import numpy as np

from jtc.search import acquisition, design
from jtc.search.offer import Offer
from jtc.search.surrogate import Surrogate


def next_cells(surrogate: Surrogate, offer: Offer, count: int, random: np.random.Generator) -> np.ndarray:
    cells = design.at_random(offer.region, max(acquisition.SHORTLIST, count), offer.is_free, random)
    return acquisition.choose_batch(surrogate, acquisition.variance_removed, offer, cells, count)
