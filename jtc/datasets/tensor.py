"""A dense tensor with its axes, and the files that hold one. A plain array gets numbered axes."""

import dataclasses
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jtc.datasets import torch_file
from jtc.errors import InputError
from jtc.grid import Grid
from jtc.grid.bounds import OPEN, Bounds, checked_bounds, limits
from jtc.io import archive, files
from jtc.observations import real_array

KIND = archive.Kind("tensor", "format", max_bytes=math.inf, needs_about=False)
SUFFIXES = (".npy", ".npz", ".pt")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Tensor:
    """A dense tensor with its axes.

    Attributes:
      name: what results call it.
      values: an array of the grid's shape, with NaN where a cell is unknown.
      grid: the axes and their levels.
      task: the paper's kind of tensor (NDL, NAS, QC or QDC), or empty.
      description: where the values come from.
      bounds: the least and the greatest value possible, with None for an open end.
    """

    name: str
    values: np.ndarray
    grid: Grid
    task: str = ""
    description: str = ""
    bounds: Bounds = OPEN

    def __post_init__(self) -> None:
        object.__setattr__(self, "bounds", bounds := checked_bounds(self.bounds))
        if (cell := first_outside(self.values, bounds)) is not None:
            params, value = self.grid.params(cell), float(self.values[cell])
            raise InputError(f"Cell {params} has the value {value!r}, outside the bounds {bounds}.")

    def __repr__(self) -> str:
        known = np.count_nonzero(~np.isnan(self.values))
        bounds = "" if self.bounds == OPEN else f", bounds={self.bounds}"
        return f"Tensor({self.name!r}, {known:,} of {self.grid.size:,} cells of {self.grid}{bounds})"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a `.npz` file at `path`, whole or not at all, for `load`."""
        about: Any = {"axes": self.grid.to_json(), "task": self.task, "description": self.description}
        if self.bounds != OPEN and first_outside(self.values, self.bounds) is None:
            about["bounds"] = self.bounds
        archive.write(path, KIND, about, {"values": self.values})


def first_outside(values: np.ndarray, bounds: Bounds) -> tuple[int, ...] | None:
    if bounds == OPEN:
        return None
    low, high = limits(bounds)
    outside = np.less(values, low) | np.greater(values, high)
    return tuple(map(int, np.unravel_index(outside.argmax(), outside.shape))) if outside.any() else None


def read(path: Path) -> Tensor:
    if path.suffix.lower() in (".npy", ".pt"):
        with files.naming_errors(files.existing(path), KIND.name), path.open("rb") as file:
            if path.suffix.lower() == ".pt":
                return _tensor(path.stem, torch_file.read(path), {})
            return _tensor(path.stem, np.lib.format.read_array(file, allow_pickle=False), {})
    with archive.read(path, KIND) as (about, arrays):
        names = ["values"] if "values" in arrays else list(arrays)
        if len(names) != 1:
            raise InputError(f"It holds the arrays {names}; name the tensor 'values'.")
        return _tensor(path.stem, arrays[names[0]], about)


def _tensor(name: str, values: np.ndarray, about: Mapping[str, Any]) -> Tensor:
    if values.dtype.kind not in "biuf":
        raise InputError(f"It holds {values.dtype}, not real numbers.")
    grid = Grid.from_json(about["axes"]) if about else Grid.from_shape(values.shape)
    if grid.shape != values.shape:
        raise ValueError(f"its axes have the shape {grid.shape} and its values {values.shape}")
    if len(infinite := np.argwhere(np.isinf(values))):
        cell = tuple(infinite[0].tolist())
        raise InputError(f"It has an infinite value in cell {cell}. Mark unknown cells with NaN.")
    task, description = about.get("task", ""), about.get("description", "")
    return Tensor(name, real_array(values), grid, task, description, about.get("bounds", OPEN))
