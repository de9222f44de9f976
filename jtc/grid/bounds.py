"""The least and the greatest value that a tensor can hold."""

import math
from typing import Any

import numpy as np

from jtc.errors import InputError
from jtc.grid.levels import is_number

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
