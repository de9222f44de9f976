"""Tensors by name. The paper's have no licence, so jtc ships only their names, checksums and axes."""

import dataclasses
import functools
import json
import os
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import platformdirs

from jtc.datasets import tensor
from jtc.datasets.tensor import Tensor
from jtc.errors import InputError, check_choice
from jtc.grid import Grid
from jtc.grid.bounds import Bounds, checked_bounds
from jtc.io import files

SOURCE = (
    "https://raw.githubusercontent.com/shaanpakala/STC_AutoML/"
    "7f9f656531a4af7c07d29a93c4f3cf5033d0ae79/training_tensors/"
)
_FOLDER = "pakala2024"
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq")
_BUNDLED_TABLES = {"zlib_sizes": (0, None)}  # The CSV files in data/ that are tensors, and their bounds.
_PAPER_TASKS = {"non_deep": "NDL", "deep_learning": "NAS", "query_tensors": "QC"}  # By folder.

FIGURE_3 = (
    *("DT_Dermatology_828", "KNN_Alzheimers_902", "RF_Spambase_829"),
    *("FCNN_Particle_ID_903_02", "FCNN_Dermatology_829", "FCNN_car_evaluation_903"),
    *("AND_AND_801", "AND_OR_801", "OR_OR_801"),
    *("AND_AND_distinct_817", "OR_AND_distinct_817", "OR_OR_distinct_817"),
)
"""The names of the tensors in the paper's Figure 3: three for each task, in the order of its columns."""


def names(source: str | None = None) -> list[str]:
    """The names that `load` knows: those whose `source` is "jtc" or "paper", or by default both."""
    by_source = {
        "jtc": sorted([*(path.stem for path in files.bundled("data").glob("*.npz")), *_BUNDLED_TABLES]),
        "paper": [*_paper()],
    }
    if source is None:
        return by_source["jtc"] + by_source["paper"]
    check_choice("source", source, by_source)
    return by_source[source]


def load(
    name: str | os.PathLike[str],
    *,
    target: str | None = None,
    axes: Sequence[str] | None = None,
    bounds: Bounds | None = None,
) -> Tensor:
    """Loads a tensor. The paper's come from `JTC_DATA_DIR`, or are downloaded once to the user's cache.

    Args:
      name: one of `names()`; a `.npy`, `.npz` or `.pt` file; or a CSV, TSV or Parquet table with a row for
        each cell.
      target: a table's column of values. It is needed where the table leaves doubt.
      axes: likewise, its columns of levels.
      bounds: the least and the greatest value possible, in place of any that the tensor states.

    Returns:
      The tensor, with NaN in its unknown cells.

    Examples:
      >>> from jtc import datasets
      >>> datasets.load("qc_shop").values.shape
      (10, 10, 10)
    """
    if name in _BUNDLED_TABLES:
        bounds = _BUNDLED_TABLES[str(name)] if bounds is None else bounds
        name = files.bundled("data") / f"{name}.csv"
    if is_table(name):
        from jtc.datasets import table_file  # Slow to import.

        return table_file.read(Path(name), target, axes, checked_bounds(bounds))
    if target is not None or axes is not None:
        raise InputError(f"{name} is not a CSV, TSV or Parquet file, so it takes no target or axes.")
    found = _load_array(name)
    return found if bounds is None else dataclasses.replace(found, bounds=checked_bounds(bounds))


def is_table(name: str | os.PathLike[str]) -> bool:
    return name in _BUNDLED_TABLES or Path(name).suffix.lower() in _TABLE_SUFFIXES


def _load_array(name: str | os.PathLike[str]) -> Tensor:
    if Path(name).suffix.lower() in tensor.SUFFIXES:
        return tensor.read(Path(name))
    if Path(name).suffix and Path(name).is_file():
        known = ", ".join((*_TABLE_SUFFIXES, *tensor.SUFFIXES))
        raise InputError(f"Cannot read {name} as a tensor. Its name must end in one of: {known}.")
    check_choice("tensor", name, names())
    if name not in _paper():
        return tensor.read(files.bundled("data") / f"{name}.npz")
    entry = _paper()[str(name)]
    values = tensor.read(_locate(entry["path"], entry["sha256"])).values
    grid = _grid(entry["axes"]) if entry["axes"] else Grid.from_shape(values.shape)
    task = "QDC" if "distinct" in str(name) else _PAPER_TASKS[entry["path"].partition("/")[0]]
    bounds = (0, None) if task in ("QC", "QDC") else (0, 1)  # Counts, or F1 scores.
    return Tensor(str(name), values, grid, task, "From Pakala et al. 2024.", bounds)


def _grid(axes: dict[str, Any]) -> Grid:
    return Grid(
        {axis: known.get("levels") or range(known["length"]) for axis, known in axes.items()},
        ordered=[axis for axis, known in axes.items() if known.get("ordered") is True],
        categorical=[axis for axis, known in axes.items() if known.get("ordered") is False],
    )


@functools.cache
def _paper() -> dict[str, Any]:
    """By name. The file groups the tensors by their axes, which for some are not known."""
    groups = json.loads(Path(__file__).with_name("paper_tensors.json").read_text(encoding="utf-8"))
    found = [each | {"path": path, "sha256": sha} for each in groups for path, sha in each["files"].items()]
    found.sort(key=lambda entry: entry["path"].rpartition("/"))
    return {Path(entry["path"]).stem: entry for entry in found}


def _locate(path: str, sha256: str) -> Path:
    data_dir = os.environ.get("JTC_DATA_DIR")
    if data_dir and (local := Path(data_dir, _FOLDER, path)).is_file():
        if files.checksum(local) != sha256:
            raise InputError(f"{local} is damaged: its SHA-256 is not the published file's. Fetch it again.")
        return local
    cached = platformdirs.user_cache_path("jtc") / _FOLDER / Path(path).name
    if cached.is_file() and files.checksum(cached) == sha256:
        return cached
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        with files.replacing(cached, lambda _: True) as draft, urlopen(SOURCE + path, timeout=30) as reply:
            draft.write_bytes(reply.read())
            if files.checksum(draft) != sha256:
                raise InputError(f"The download of {SOURCE + path} has the wrong SHA-256, and was discarded.")
        return cached
    except (OSError, HTTPException) as error:
        raise InputError(
            f"Cannot download {SOURCE + path} ({type(error).__name__}).\n"
            f"Fetch it on another machine, save it as DIR/{_FOLDER}/{path}, and set JTC_DATA_DIR=DIR."
        ) from error
