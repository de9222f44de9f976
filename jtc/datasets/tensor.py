"""A dense tensor with its axes, and the files that hold one.

Format 1 of jtc's `.npz` has two arrays: `values`, and `about`, a JSON text with the keys `format`,
`axes`, `task` and `description`. A plain `.npy`, `.npz` or `.pt` file gets numbered axes.
"""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from jtc.datasets import torch_file
from jtc.errors import InputError, check_format
from jtc.io import files
from jtc.space.grid import Grid
from jtc.space.observations import real_array

FORMAT = 1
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
        about = {
            "format": FORMAT,
            "axes": self.grid.to_json(),
            "task": self.task,
            "description": self.description,
        }
        with files.replacing(path) as file:
            np.savez_compressed(file, values=self.values, about=json.dumps(about))


def read(path: Path) -> Tensor:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        values, about = _read_arrays(path)
        if values.dtype.kind not in "biuf":
            raise ValueError(f"it holds {values.dtype}, not real numbers")
        if about:
            check_format(path, about["format"], FORMAT)
        grid = Grid.from_json(about["axes"]) if about else Grid.from_shape(values.shape)
        if grid.shape != values.shape:
            raise ValueError(f"its axes have the shape {grid.shape} and its values {values.shape}")
    except Exception as error:  # A damaged file can fail anywhere in zipfile, pickle or NumPy.
        raise InputError(f"Cannot read {path} as a tensor: {error}") from error
    infinite = np.argwhere(np.isinf(values))
    if len(infinite):
        cell = tuple(infinite[0].tolist())
        raise InputError(f"{path} has an infinite value in cell {cell}. Mark unknown cells with NaN.")
    return Tensor(path.stem, real_array(values), grid, about.get("task", ""), about.get("description", ""))


def _read_arrays(path: Path) -> tuple[np.ndarray, dict[str, Any]]:
    if path.suffix.lower() == ".pt":
        return torch_file.read(path), {}
    with path.open("rb") as file:
        if path.suffix.lower() == ".npy":
            return np.lib.format.read_array(file, allow_pickle=False), {}
        archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
        if "values" in archive:
            return archive["values"], json.loads(archive["about"].item()) if "about" in archive else {}
        if len(archive.files) != 1:
            raise ValueError(f"it holds the arrays {archive.files}; name the tensor 'values'")
        return archive[archive.files[0]], {}
