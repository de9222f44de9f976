"""The nodes between which the Gaussian process interpolates its kernel along a range."""

import numpy as np

from jtc.grid.axis import Axis, Geometry
from jtc.grid.levels import is_inactive

_MOST_KNOTS, _LEAST_KNOTS = 16, 5


class Knots:
    """Evenly spaced knots, with cubics between them: no cell is moved to a knot.

    One knot lies beyond each end, as the cubics need. Levels that are not numbers follow, but a cell that
    does not use the axis lies in its middle, where it says least.
    """

    def __init__(self, axis: Axis, most: int) -> None:
        self._axis, self._count = axis, max(min(most, _MOST_KNOTS), _LEAST_KNOTS)
        others = np.isnan(axis.shares(axis.coordinates)) & ~np.array([*map(is_inactive, axis.levels)])
        self._of_level = np.where(others, self._count - 1 + np.cumsum(others), (self._count - 1) / 2)
        levels = self._count + others.sum()
        even = np.linspace(0, 1, levels)
        spacings, hull = np.array([even] * 3), axis.hull
        if 0 < hull.low < hull.high and not hull.log and not others.any():  # Counts often act in logarithms.
            logs = np.log(np.linspace(hull.low, hull.high, self._count - 2))
            logs = np.pad(logs, 1, "reflect", reflect_type="odd")
            spacings[2] = (logs - logs[0]) / (np.ptp(logs) or 1)
        nature = "indices" if others.any() else "range"
        self.geometry = Geometry("ordered", np.arange(levels), even, nature, spacings, np.zeros((levels, 0)))

    def update(self, tried: np.ndarray) -> None:
        """Knots stay where they are."""

    def places(self, coordinates: np.ndarray) -> np.ndarray:
        between = 1 + self._axis.shares(coordinates) * (self._count - 3)
        return np.where(np.isnan(between), self._of_level[self._axis.nearest(coordinates)], between)
