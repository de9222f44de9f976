"""A rising function from the target to the scale on which a sampler models it."""

from typing import NamedTuple, Self

import numpy as np


class Warp(NamedTuple):
    """Straight between its knots. No value beyond the end knots is ever predicted."""

    values: np.ndarray
    warped: np.ndarray

    def apply(self, target: np.ndarray) -> np.ndarray:
        return np.interp(target, self.values, self.warped)

    def invert(self, warped: np.ndarray) -> np.ndarray:
        return np.interp(warped, self.warped, self.values)

    def standardising(self, target: np.ndarray) -> Self:
        return self  # It was built so.


class Stretch(NamedTuple):
    """The warp in completions of format 1: (y + a log(y + s) − b log(1 + t − y) − centre) / spread."""

    low_stretch: float  # a
    high_stretch: float  # b
    low_margin: float  # s
    high_margin: float  # t
    centre: float = 0.0
    spread: float = 1.0

    def apply(self, target: np.ndarray) -> np.ndarray:
        low, high = np.log(target + self.low_margin), np.log(1 + self.high_margin - target)
        return (target + self.low_stretch * low - self.high_stretch * high - self.centre) / self.spread

    def invert(self, warped: np.ndarray) -> np.ndarray:
        """Goes on in a straight line past the observed range, which is from 0 to 1."""
        knots = np.linspace(0, 1, 513)
        table = self.apply(knots)
        below, above = np.minimum(warped - table[0], 0), np.maximum(warped - table[-1], 0)
        return np.interp(warped, table, knots) + below / self._slope(0.0) + above / self._slope(1.0)

    def standardising(self, target: np.ndarray) -> Self:
        warped = self.apply(target)
        return self._replace(centre=warped.mean(), spread=(warped.var() + 1e-4) ** 0.5)

    def _slope(self, target: float) -> float:
        low, high = target + self.low_margin, 1 + self.high_margin - target
        return (1 + self.low_stretch / low + self.high_stretch / high) / self.spread
