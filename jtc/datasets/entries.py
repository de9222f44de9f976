"""An entry of a config's `tensors` or `history`: a name, a path, or a dict that also names columns."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from jtc.datasets import catalogue
from jtc.datasets.tensor import Tensor
from jtc.errors import InputError, check_choice
from jtc.grid import Grid
from jtc.grid.levels import is_number, lookup_key

Entry = str | Mapping[str, Any]
_KEYS = ("path", "target", "axes", "bounds")


def path_of(entry: Entry) -> str:
    if isinstance(entry, Mapping):
        for key in entry:
            check_choice("key of a tensor:", key, _KEYS)
    elif entry in _KEYS:  # Of a lone dict on the command line, ml_collections keeps only the keys.
        raise InputError("""Put the dict in a list, as in --config.tensors='[{"path": "yields.csv"}]'.""")
    path = entry.get("path") if isinstance(entry, Mapping) else entry
    if not isinstance(path, str | os.PathLike):
        raise InputError(f'A tensor is a name, a path, or a dict with a "path", not {entry!r}.')
    return os.fspath(path)


def load(entry: Entry) -> Tensor:
    options = {key: entry[key] for key in entry if key != "path"} if isinstance(entry, Mapping) else {}
    return catalogue.load(path_of(entry), **options)


def on_grid(tensor: Tensor, grid: Grid) -> Tensor | None:
    """The cells of `tensor` that `grid` has too, matched by axis name and level. None if there are none."""
    if set(tensor.grid.names) != set(grid.names):
        return None
    sources, targets = [], []
    for name, levels in grid.axes.items():
        place = {_key(level): index for index, level in enumerate(tensor.grid.axes[name])}
        targets.append([index for index, level in enumerate(levels) if _key(level) in place])
        sources.append([place[_key(levels[index])] for index in targets[-1]])
    values = np.full(grid.shape, np.nan)
    reordered = tensor.values.transpose([*map(tensor.grid.names.index, grid.names)])
    values[np.ix_(*targets)] = reordered[np.ix_(*sources)]
    return None if np.isnan(values).all() else dataclasses.replace(tensor, values=values, grid=grid)


def _key(level: Any) -> Any:
    """One file may write 1 where another writes 1.0."""
    return level if is_number(level) else lookup_key(level)
