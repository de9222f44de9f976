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
from jtc.io import archive
from jtc.space.grid import Grid
from jtc.space.observations import real_array

KIND = archive.Kind("tensor", "format", 1, max_bytes=math.inf, needs_about=False)
SUFFIXES = (".npy", ".npz", ".pt")


@dataclasses.dataclass(frozen=True, eq=False)
class Tensor:
    """`values` has NaN where a cell is unknown. `task` is NDL, NAS, QC or QDC, or empty."""

    name: str
    values: np.ndarray
    grid: Grid
    task: str = ""
    description: str = ""

    def save(self, path: str | os.PathLike[str]) -> None:
        about = {"axes": self.grid.to_json(), "task": self.task, "description": self.description}
        archive.write(path, KIND, about, {"values": self.values})


def read(path: Path) -> Tensor:
    if path.suffix.lower() in (".npy", ".pt"):
        with archive.naming_errors(path, KIND), path.open("rb") as file:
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
    return Tensor(name, real_array(values), grid, about.get("task", ""), about.get("description", ""))
