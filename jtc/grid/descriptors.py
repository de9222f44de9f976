"""Numbers that describe the levels of an axis, such as each solvent's polarity and boiling point."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError
from jtc.grid.levels import is_inactive

Descriptors = tuple[tuple[float, ...], ...]  # A row for each level.
MAX_FEATURES = 24


def checked_descriptors(name: str, levels: Sequence[Any], given: Any) -> Descriptors:
    """From a mapping of levels to their numbers, which may list other levels too, or from a row for each."""
    if hasattr(given, "loc"):  # A data frame or a series, with the levels as its index.
        if not given.index.is_unique:
            raise InputError(
                f"The descriptors of {name!r} list {given.index[given.index.duplicated()][0]!r} twice."
            )
        given = dict(zip(given.index, np.asarray(given), strict=True))
    if not isinstance(given, Mapping) and (
        not isinstance(given, Sequence | np.ndarray) or len(given) != len(levels)
    ):
        raise InputError(f"The descriptors of {name!r} must map each of its levels to numbers.")
    rows: dict[int, np.ndarray] = {}
    for index, level in enumerate(levels):
        if is_inactive(level):
            continue
        try:
            row = np.atleast_1d(np.asarray(given[level if isinstance(given, Mapping) else index], float))
        except KeyError:
            raise InputError(f"The descriptors of {name!r} have no entry for the level {level!r}.") from None
        except (TypeError, ValueError):
            row = np.empty(0)
        if row.ndim != 1 or not row.size or not np.isfinite(row).all():
            raise InputError(
                f"The descriptors of {name!r} must be a list of finite numbers for the level {level!r}."
            )
        width = len(next(iter(rows.values()), row))
        if len(row) != width:
            raise InputError(
                f"The level {level!r} of {name!r} has {len(row)} descriptors, and the first has {width}."
            )
        rows[index] = row
    typical: Any = np.mean([*rows.values()], axis=0)  # For the level of a cell that does not use this axis.
    return tuple(tuple(map(float, rows.get(index, typical))) for index in range(len(levels)))


def features(descriptors: Descriptors) -> np.ndarray:
    """(levels, features), with a summed variance of 1. Many are cut to their main components."""
    table = np.array(descriptors)
    table = table[:, np.ptp(table, axis=0) > 0]
    table = (table - table.min(axis=0)) / np.ptp(table, axis=0)
    table = (table - table.mean(axis=0)) / table.std(axis=0) / max(table.shape[1], 1) ** 0.5
    if table.shape[1] <= MAX_FEATURES:
        return table
    directions, sizes, _ = np.linalg.svd(table, full_matrices=False)
    return (directions * sizes)[:, :MAX_FEATURES]
