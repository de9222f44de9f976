"""What the samplers are given: distinct cells, a target in [0, 1], and each axis's likely order."""

import dataclasses
from typing import NamedTuple, Self

import numpy as np

from jtc.space.axis import Geometry
from jtc.space.observations import Observations

CHAINS = 4  # Also the folds: each chain burns in without one, and predicts it.


class Unit(NamedTuple):
    """value = offset + size * target. The size is negative if that puts the long tail towards 0."""

    offset: float
    size: float

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        low, high = float(values.min()), float(values.max())
        target = (values - low) / (high - low or 1)
        skew = round(float(np.mean((target - target.mean()) ** 3)), 9) or float(target[0]) - 0.5
        return cls(high, low - high) if skew > 0 else cls(low, high - low)

    def target(self, values: np.ndarray) -> np.ndarray:
        # A chain magnifies the last digit, so round it away: rescaled values then give the same chain.
        return np.round((values - self.offset) / (self.size or 1) * 2**22) / 2**22

    def value(self, target: np.ndarray) -> np.ndarray:
        return self.offset + self.size * target


@dataclasses.dataclass(frozen=True)
class Data:
    axes: list[Geometry]
    index: np.ndarray  # (cells, axes), each cell once
    target: np.ndarray
    precision: np.ndarray  # Relative to the average cell; higher for one with replicates.
    fold: np.ndarray

    @classmethod
    def of(cls, axes: list[Geometry], cells: Observations, unit: Unit, seed: int) -> Self:
        precision = cells.weight / cells.weight.mean()
        return cls(axes, cells.index, unit.target(cells.value), precision, cells.folds(CHAINS, seed))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.place) for axis in self.axes)

    def places(self) -> np.ndarray:
        """`index`, with each level replaced by its place in the likely order."""
        return np.stack([axis.place[levels] for axis, levels in zip(self.axes, self.index.T, strict=True)], 1)

    def training(self) -> np.ndarray:
        """(chains, cells): the cells that each chain sees while its fold is held out."""
        return self.fold[None] != np.arange(CHAINS)[:, None]


def random_keys(random: np.random.Generator) -> np.ndarray:
    """Key data for each chain."""
    return random.integers(2**32, size=(CHAINS, 2), dtype=np.uint32)
