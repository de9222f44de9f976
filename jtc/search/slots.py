"""Fits a long axis into the few levels that a Gaussian process can afford, called slots."""

import numpy as np

from jtc.space.axis import Axis, Geometry

_UNTRIED, _POOR, _FIRST_FREE = 0, 1, 2


class Slots:
    """`of_level` gives each level's slot, and `geometry` describes the slots.

    Neighbours on an ordered axis share a slot. Unordered levels have no neighbours, so those that were
    tried get a slot each. The untried share one, since nothing tells them apart, and if slots run out the
    levels with the worst results share another.
    """

    def __init__(self, axis: Axis, most: int) -> None:
        # A search has too few cells to find out that numbers are ordered, so it starts from that belief.
        kind, (_, place, position) = axis.likely_kind, axis.geometry
        count, loose = min(len(place), most), np.flatnonzero(~axis.is_placed)
        self._follows_results = count < len(place) and 2 * len(loose) > count
        self.of_level = place.copy()
        if self._follows_results:
            kind, self.of_level[:] = "categorical", _UNTRIED
        elif count < len(place):
            ranks = np.argsort(np.argsort(place[axis.is_placed]))
            self.of_level[axis.is_placed] = ranks * (count - len(loose)) // len(ranks)
            self.of_level[loose] = np.arange(count - len(loose), count)
        position = np.interp(np.linspace(0, 1, count), np.linspace(0, 1, len(place)), position)
        self.geometry = Geometry(kind, np.arange(count), position)

    def update(self, tried: np.ndarray) -> None:
        """`tried` has the level of each result, best first. A level keeps its slot while it has one."""
        if not self._follows_results:
            return
        slots = np.arange(_FIRST_FREE, len(self.geometry.place))
        levels = tried[np.sort(np.unique(tried, return_index=True)[1])]
        kept = self.of_level[levels[: len(slots)]]
        newcomers = kept < _FIRST_FREE
        kept[newcomers] = np.setdiff1d(slots, kept)[: newcomers.sum()]
        self.of_level[self.of_level != _UNTRIED] = self.of_level[levels] = _POOR
        self.of_level[levels[: len(slots)]] = kept
