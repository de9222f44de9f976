"""A monotone warp of the target that stretches its ends, where scores pile up against a floor or a ceiling.

The functions take NumPy or JAX arrays alike.
"""

from typing import Any, NamedTuple

import numpy as np

_KNOTS = np.linspace(0, 1, 513)


class Warp(NamedTuple):
    """z = (y + a log(y + s) − b log(1 + t − y) − centre) / spread, for y in [0, 1]."""

    low_stretch: Any  # a
    high_stretch: Any  # b
    low_margin: Any  # s
    high_margin: Any  # t
    centre: Any = 0.0
    spread: Any = 1.0

    def apply(self, target: Any) -> Any:
        xp = target.__array_namespace__()
        low, high = xp.log(target + self.low_margin), xp.log(1 + self.high_margin - target)
        return (target + self.low_stretch * low - self.high_stretch * high - self.centre) / self.spread

    def slope(self, target: Any) -> Any:
        low, high = target + self.low_margin, 1 + self.high_margin - target
        return (1 + self.low_stretch / low + self.high_stretch / high) / self.spread

    def standardising(self, target: Any, weight: Any) -> "Warp":
        """This warp, shifted and scaled to give `target` a mean of 0 and a variance of 1."""
        warped = self.apply(target)
        centre = (weight * warped).sum() / weight.sum()
        variance = (weight * (warped - centre) ** 2).sum() / weight.sum()
        return self._replace(centre=centre, spread=(variance + 1e-4) ** 0.5)

    def invert(self, warped: np.ndarray) -> np.ndarray:
        """Goes on in a straight line past the observed range, which a prediction may leave."""
        table = self.apply(_KNOTS)
        below, above = np.minimum(warped - table[0], 0), np.maximum(warped - table[-1], 0)
        return np.interp(warped, table, _KNOTS) + below / self.slope(0.0) + above / self.slope(1.0)
