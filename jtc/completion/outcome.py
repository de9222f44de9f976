"""What is known of the values beyond the measurements: their bounds, their scale, and censored cells."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jtc.completion import inputs
from jtc.errors import InputError, check_choice
from jtc.grid import Grid
from jtc.grid.bounds import OPEN, Bounds, checked_bounds
from jtc.observations import NoObservations, Observations

_FULL_MARKS, _LEAST_PILE = (1.0, 100.0), 3


def censored(
    below: Any, above: Any, grid: Grid, measured: Observations
) -> tuple[Observations | None, Observations | None]:
    """Each cell's tightest limit. A cell that was also measured needs none."""
    under, over = (_limits(given, side, grid, measured) for given, side in ((below, -1), (above, 1)))
    if under and over and (twice := over.find(under.index) >= 0).any():
        raise InputError(
            f"Cell {grid.params(under.index[twice][0])} is in both `below` and `above`. Give one."
        )
    return under, over


def checked(
    known: Sequence[Observations], bounds: Any, scale: str, name_cell: Callable[[Any], Any]
) -> Bounds:
    """The stated bounds, once the values are seen to suit them and the scale."""
    check_choice("scale", scale, ("auto", "log", "linear"))
    stated = checked_bounds(bounds)
    for cells in known:
        cells.check_inside(stated, name_cell)
        if scale == "log" and cells.value.min() <= 0:
            cell, value = tuple(cells.index[cells.value.argmin()].tolist()), float(cells.value.min())
            raise InputError(f"scale='log' needs positive values, but cell {name_cell(cell)} has {value!r}.")
    return stated


def assumed_bounds(values: np.ndarray, stated: Bounds | None = None, scale: str = "auto") -> Bounds:
    """If none were stated, values keep their sign, and a pile at 1 or 100 is full marks."""
    if scale == "log":
        floor, ceiling = stated or OPEN
        return max(floor or 0.0, 0.0), ceiling
    if stated is not None or scale == "linear":
        return stated or OPEN
    low, high = float(values.min()), float(values.max())
    if low < 0 or high == 0:
        return (None, 0.0) if low < 0 and high <= 0 else OPEN
    return 0.0, high if high in _FULL_MARKS and low < high and np.sum(values == high) >= _LEAST_PILE else None


def _limits(given: Any, side: int, grid: Grid, measured: Observations) -> Observations | None:
    if given is None:
        return None
    try:
        cells = inputs.observations(given, grid)
    except NoObservations:
        return None
    except InputError as error:
        raise InputError(f"In `{'above' if side > 0 else 'below'}`: {error}") from error
    tightest_first = np.argsort(-side * cells.value, kind="stable")
    rows = tightest_first[np.unique(cells.index[tightest_first], axis=0, return_index=True)[1]]
    rows = rows[measured.find(cells.index[rows]) < 0]
    return Observations.from_cells(cells.index[rows], cells.value[rows], cells.shape) if len(rows) else None
