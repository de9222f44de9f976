"""A rising function from the target to the scale on which a sampler models it."""

from typing import NamedTuple

import numpy as np


class Warp(NamedTuple):
    """Straight between its knots. No value beyond the end knots is ever predicted."""

    values: np.ndarray
    warped: np.ndarray

    def apply(self, target: np.ndarray) -> np.ndarray:
        return np.interp(target, self.values, self.warped)

    def invert(self, warped: np.ndarray) -> np.ndarray:
        return np.interp(warped, self.warped, self.values)
