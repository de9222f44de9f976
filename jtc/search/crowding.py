"""Keeps new cells of a continuum away from pending and failed ones.

A surrogate's noise is independent from cell to cell, so it would take two all but equal runs for two chances.
"""

import numpy as np
from scipy.spatial.distance import cdist

from jtc.grid import Grid
from jtc.grid.axis import Axis
from jtc.grid.ranges import is_finite_number

_REACH = 0.05  # Of a range.


def log_room(grid: Grid, cells: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The logarithm of the share of each cell's worth that the `taken` cells leave it."""
    if not grid.has_ranges or not len(taken):
        return np.zeros(len(cells))
    ours, theirs = (np.stack([*map(_places, grid.modes, rows.T)], axis=1) for rows in (cells, taken))
    nearest = cdist(ours, theirs, "sqeuclidean").min(axis=1)
    return np.log(1e-12 - np.expm1(-((nearest / _REACH**2) ** 2)))


def _places(axis: Axis, coordinates: np.ndarray) -> np.ndarray:
    """Shares of the range. Every other level lies out of reach of the rest."""
    index = axis.nearest(coordinates)
    if not axis.ranges:
        return index
    is_number = np.array([*map(is_finite_number, axis.levels)])[index]
    return np.where(is_number, axis.hull.shares(axis.hull.nearest(coordinates)), 2 + index)
