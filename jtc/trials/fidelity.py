"""`Fidelity`: the axis along which a run can be made cheaper, and the work at each of its levels."""

import dataclasses
import math
from typing import Any, Self

import numpy as np

from jtc.errors import InputError, check_choice
from jtc.grid.axis import Axis
from jtc.grid.grid import Grid
from jtc.grid.levels import is_number

_MOST_RUNGS = 6


@dataclasses.dataclass(frozen=True, eq=False)
class Fidelity:
    """An axis whose highest level is the real thing. Of levels that are not numbers, the last listed."""

    name: str
    axis: int
    coordinates: np.ndarray  # Rising in fidelity.
    work: np.ndarray  # As a share of the highest's, taken to be in proportion to the level.

    @classmethod
    def of(cls, grid: Grid, name: str) -> Self:
        check_choice("fidelity axis", name, grid.names)
        axis: Axis = grid.modes[grid.names.index(name)]
        if axis.is_conditional or (axis.ranges and not axis.is_placed.all()):
            raise InputError(f"The fidelity {name!r} needs a list of levels, or a range, in every part.")
        sizes = np.arange(1.0, len(axis.levels) + 1)
        if axis.positions or all(is_number(level) and math.isfinite(level) for level in axis.levels):
            sizes = np.array(axis.positions or axis.levels, float)
        order = np.argsort(sizes, kind="stable")
        work = sizes[order] if sizes.min() > 0 else np.arange(1.0, len(sizes) + 1)
        return cls(name, grid.names.index(name), axis.coordinates[order], work / work[-1])

    @property
    def full(self) -> float:
        return self.coordinates[-1].item()

    @property
    def rungs(self) -> np.ndarray:
        """The coordinates below the highest at which a search may run. Of many, those that halve the work."""
        if len(self.work) <= _MOST_RUNGS + 1:
            return self.coordinates[:-1]
        wanted = np.log(0.5) * np.arange(1, _MOST_RUNGS + 1)
        return self.coordinates[np.unique(np.abs(np.log(self.work[:-1, None]) - wanted).argmin(axis=0))]

    def work_of(self, coordinates: Any) -> Any:
        order = np.argsort(self.coordinates)
        return np.interp(coordinates, self.coordinates[order], self.work[order])
