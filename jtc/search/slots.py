"""Fits a long axis into the few levels that a Gaussian process can afford, called slots."""

import numpy as np

from jtc.grid.axis import Axis

_UNTRIED, _POOR, _FIRST_FREE = 0, 1, 2


class Slots:
    """`of_level` gives each level's slot, and `geometry` describes the slots.

    Neighbours on an ordered axis share a slot. Unordered levels have no neighbours, so those that were
    tried get a slot each. The untried share one, since nothing tells them apart, and if slots run out the
    levels with the worst results share another.
    """

    def __init__(self, axis: Axis, most: int) -> None:
        self._axis, geometry = axis, axis.geometry
        if axis.likely_kind == "ordered":  # A search has too few cells to find that out.
            geometry = geometry._replace(nature="ordered")
        place, count, loose = geometry.place, min(len(axis.levels), most), np.flatnonzero(~axis.is_placed)
        self._follows_results = count < len(place) and 2 * len(loose) > count
        self.of_level = place.copy()
        if self._follows_results:
            geometry, self.of_level[:] = geometry._replace(kind="categorical", nature="categorical"), _UNTRIED
        elif count < len(place):
            ranks = np.argsort(np.argsort(place[axis.is_placed]))
            self.of_level[axis.is_placed] = ranks * (count - len(loose)) // len(ranks)
            self.of_level[loose] = np.arange(count - len(loose), count)
        shown = np.linspace(0, len(place) - 1, count).round().astype(int)
        self.geometry = geometry._replace(
            place=np.arange(count),
            position=geometry.position[shown],
            spacings=geometry.spacings[:, shown],
            features=geometry.features if count == len(place) else np.zeros((count, 0)),
        )

    def places(self, coordinates: np.ndarray) -> np.ndarray:
        return self.of_level[self._axis.nearest(coordinates)]

    def update(self, tried: np.ndarray) -> None:
        """`tried` has the coordinate of each result, best first. A level keeps its slot while it has one."""
        if not self._follows_results:
            return
        slots = np.arange(_FIRST_FREE, len(self.geometry.place))
        tried = self._axis.nearest(tried)
        levels = tried[np.sort(np.unique(tried, return_index=True)[1])]
        kept = self.of_level[levels[: len(slots)]]
        newcomers = kept < _FIRST_FREE
        kept[newcomers] = np.setdiff1d(slots, kept)[: newcomers.sum()]
        self.of_level[self.of_level != _UNTRIED] = self.of_level[levels] = _POOR
        self.of_level[levels[: len(slots)]] = kept
