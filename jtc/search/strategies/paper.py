"""Goes down the predicted top of one completion, as Pakala et al. 2024 do. It needs no surrogate."""

import warnings

import numpy as np

from jtc.completion import Completion, inputs
from jtc.search.offer import Offer


def next_cells(completion: Completion, offer: Offer, count: int) -> np.ndarray:
    grid = offer.grid
    with warnings.catch_warnings(action="ignore"):  # That the top of a large grid is approximate.
        top = completion.top(
            min(count, 10_000), offer.sign > 0, where=lambda cell: offer.is_free(grid.index(cell))
        )
    return inputs.index_of([cell for cell, _ in top], grid)
