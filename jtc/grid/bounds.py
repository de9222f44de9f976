"""The least and the greatest value that a tensor can hold."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jtc.errors import InputError
from jtc.grid.levels import is_number
from jtc.observations import Observations

Bounds = tuple[float | None, float | None]  # None is an open end.
OPEN: Bounds = (None, None)


def checked_bounds(given: Any) -> Bounds:
    """From a user's pair, or None. An infinite end is open."""
    if given is None:
        return OPEN
    ends = list(given) if isinstance(given, tuple | list | np.ndarray) else []
    if len(ends) == 2 and all(end is None or is_number(end) for end in ends):
        low, high = limits((ends[0], ends[1]))
        if low < high:
            return (None if math.isinf(low) else low, None if math.isinf(high) else high)
    raise InputError(
        f"bounds must be (low, high), with low below high and None for an open end, not {given!r}."
    )


def limits(bounds: Bounds) -> tuple[float, float]:
    """The bounds as numbers, infinite where they are open."""
    low, high = bounds
    return (-math.inf if low is None else float(low), math.inf if high is None else float(high))


def check_inside(
    bounds: Bounds, observed: Observations, name_cell: Callable[[tuple[int, ...]], Any] = str
) -> None:
    low, high = limits(bounds)
    outside = np.flatnonzero((observed.weight > 0) & ((observed.value < low) | (observed.value > high)))
    if outside.size:
        cell, value = tuple(observed.index[outside[0]].tolist()), float(observed.value[outside[0]])
        raise InputError(f"Cell {name_cell(cell)} has the value {value!r}, outside the bounds {bounds}.")
