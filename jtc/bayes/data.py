"""What the samplers are given: distinct cells, their targets, and the scales that may suit them."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from jtc.bayes.scales import Scales
from jtc.grid.axis import Geometry
from jtc.grid.bounds import OPEN, Bounds, limits

CHAINS = 4  # Also the folds: each chain burns in without one, and predicts it.
_LEAST_TO_STAND_OUT = 10
_LEAST_PILE = 2  # Values on a bound, from which they count as cut off there.


@dataclasses.dataclass(frozen=True)
class Data:
    axes: Sequence[Geometry]
    index: np.ndarray  # (cells, axes), each cell once. A search's fractions lie between levels.
    target: np.ndarray
    side: np.ndarray  # -1 if a cell is known only to lie at or below its target, 1 if above, and else 0.
    precision: np.ndarray  # Relative to the average cell; higher for one with replicates.
    fold: np.ndarray
    scales: Scales

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.place) for axis in self.axes)

    def places(self) -> np.ndarray:
        """`index`, with each level replaced by its place in the likely order."""
        whole = self.index.astype(int)
        places = [axis.place[levels] for axis, levels in zip(self.axes, whole.T, strict=True)]
        return np.stack(places, 1) + (self.index - whole)

    def is_outlying(self) -> np.ndarray:
        """Whether each value lies far beyond the rest, unless most others at one of its levels do too."""
        is_far = (self.target < self.scales.low) | (self.target > self.scales.high)
        is_outlying = is_far.copy()
        for levels in self.index.T.astype(int):
            far, every = np.bincount(levels, is_far)[levels], np.bincount(levels)[levels]
            is_outlying &= (far < 2) | (2 * far <= every)
        return is_outlying

    def stands_alone(self) -> np.ndarray:
        """Whether each value lies over two ranges beyond all the others, as after a slipped decimal point."""
        if len(self.target) < _LEAST_TO_STAND_OUT:
            return np.zeros(len(self.target), bool)
        low, high = np.sort(self.target)[[1, -2]]
        return (np.maximum(self.target - high, low - self.target) > 2 * (high - low)) & (high > low)

    def training(self) -> np.ndarray:
        """(chains, cells): the cells that each chain sees while its fold is held out."""
        return self.fold[None] != np.arange(CHAINS)[:, None]


def turned(values: np.ndarray, bounds: Bounds, scale: str) -> tuple[int, Scales]:
    """The sign that makes a target of the values, and that target's scales."""
    sign, ceiling = _sign_of(values, bounds), bounds[1]
    bounds = bounds if sign > 0 else (None if ceiling is None else -ceiling, None)
    return sign, Scales.of(sign * values, bounds, scale)


def _sign_of(values: np.ndarray, bounds: Bounds) -> int:
    """It is -1 if there is only a ceiling or, with no bound, a long upper tail."""
    if bounds != OPEN:
        return -1 if bounds[0] is None else 1
    shares = (values - values.min()) / np.ptp(values)
    skew = round(float(np.mean((shares - shares.mean()) ** 3)), 9) or float(shares[0]) - 0.5
    return -1 if skew > 0 else 1


def piles(values: np.ndarray, bounds: Bounds) -> np.ndarray:
    """As `Data.side`, for values that pile up on a bound, as yields do at 0."""
    on_floor, on_ceiling = (values == limit for limit in limits(bounds))
    return on_ceiling * int(on_ceiling.sum() >= _LEAST_PILE) - on_floor * int(on_floor.sum() >= _LEAST_PILE)


def random_keys(random: np.random.Generator) -> np.ndarray:
    """Key data for each chain."""
    return random.integers(2**32, size=(CHAINS, 2), dtype=np.uint32)
