"""What users give as known cells, as `Observations` on a `Grid`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jtc.errors import InputError
from jtc.grid import Grid
from jtc.observations import Observations, checked_index, real_array


def observations(values: Any, grid: Grid | None) -> Observations:
    """From an array with NaN or a mask, or from (cell, value) pairs. A pair with NaN or None is unknown."""
    if isinstance(values, Observations):
        observed = Observations.from_cells(values.index, values.value, values.shape, values.weight)
    elif hasattr(values, "__array__") or not isinstance(values, Iterable):
        observed = Observations.from_array(values)
    else:
        entries = list(values.items() if isinstance(values, Mapping) else values)
        observed = _from_pairs(entries, grid) if _are_pairs(entries) else Observations.from_array(entries)
    if grid is not None and observed.shape != grid.shape:
        raise InputError(f"The values have the shape {observed.shape}, but the grid has {grid.shape}.")
    if np.abs(observed.value).max() > 1e150:
        raise InputError(
            "Values beyond ±1e150 are too large to model. Rescale them, or take their logarithm."
        )
    used = observed.weight > 0
    return Observations(observed.index[used], observed.value[used], observed.weight[used], observed.shape)


def index_of(cells: Any, grid: Grid) -> np.ndarray:
    """(cells, axes), from a list of cells. Each is its levels by axis name, or its indices."""
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return checked_index(cells, grid.shape)
    if isinstance(cells, Mapping | str) or not isinstance(cells, Iterable):
        raise InputError(f"Give a list of cells, as in [{cells!r}].")
    rows = [grid.index(cell) if isinstance(cell, Mapping) else cell for cell in cells]
    for row in rows:
        if not isinstance(row, tuple | list | np.ndarray) or len(row) != len(grid.shape):
            raise InputError(f"A cell is a dict of levels or {len(grid.shape)} indices, not {row!r}.")
    return checked_index(rows or np.empty((0, len(grid.shape)), int), grid.shape)


def _are_pairs(entries: list[Any]) -> bool:
    """A row of a nested list holds two numbers or two lists, never one of each."""
    if not entries or not isinstance(entries[0], tuple | list) or len(entries[0]) != 2:
        return False
    cell, value = entries[0]
    containers = Mapping | tuple | list
    return (isinstance(cell, containers) or np.ndim(cell) > 0) and not np.ndim(value)


def _from_pairs(pairs: list[Any], grid: Grid | None) -> Observations:
    if grid is None:
        raise InputError("A list of (cell, value) pairs needs grid=jtc.Grid({...}).")
    for pair in pairs:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"Each observation is a (cell, value) pair, not {pair!r}.")
    index = index_of([cell for cell, _ in pairs], grid)
    values = real_array([value for _, value in pairs])
    return Observations.from_cells(index[~np.isnan(values)], values[~np.isnan(values)], grid.shape)
