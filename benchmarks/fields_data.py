"""The measured grids in `fields` and `more_fields` of `$JTC_DATA_DIR`, and the cells that a seed observes."""

import csv
import dataclasses
import functools
import json
import os
from pathlib import Path

import numpy as np

MOST_SCORED = 5000


@dataclasses.dataclass(frozen=True, eq=False)
class Field:
    """The rows are sorted by the axes. `log_scale` decides only how errors are measured."""

    name: str
    field: str
    axes: dict[str, list]
    index: np.ndarray
    value: np.ndarray
    maximize: bool
    log_scale: bool
    descriptor_files: dict[str, str]

    def split(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are observed, and those that are scored."""
        order = np.random.RandomState(seed).permutation(len(self.value))
        count = int(np.clip(round(0.05 * len(order)), 20, 300))
        return order[:count], order[count : count + MOST_SCORED]

    def scored(self, values: np.ndarray) -> np.ndarray:
        """Values on the scale of the errors."""
        return np.log(np.maximum(values, self.value.min() / 10)) if self.log_scale else values

    def error(self, predicted: np.ndarray, rows: np.ndarray) -> float:
        return float(np.abs(self.scored(predicted) - self.scored(self.value[rows])).mean())

    def descriptors(self) -> dict[str, dict]:
        return {
            axis: {row[0]: [*map(float, row[1:])] for row in _rows(Path("fields/descriptors", name))[1:]}
            for axis, name in self.descriptor_files.items()
        }


@functools.cache
def manifest() -> dict[str, dict]:
    return {
        entry["name"]: {**entry, "folder": folder}
        for folder in ("fields", "more_fields")
        for entry in json.loads((_data() / folder / "manifest.json").read_text("utf-8"))
    }


def names(folder: str) -> list[str]:
    return [name for name, entry in manifest().items() if entry["folder"] == folder]


@functools.cache
def load(name: str) -> Field:
    entry, table = manifest()[name], columns(name)
    found = [np.unique(table[axis], return_inverse=True) for axis in entry["axes"]]
    index = np.stack([places for _, places in found], axis=1)
    order = np.lexsort(index.T[::-1])
    return Field(
        name,
        entry["field"],
        {axis: levels.tolist() for axis, (levels, _) in zip(entry["axes"], found, strict=True)},
        index[order],
        table[entry["target"]][order],
        entry["maximize"],
        entry["log_scale"],
        entry.get("descriptors", {}),
    )


def columns(name: str) -> dict[str, np.ndarray]:
    """With one row for each cell, and the replicates averaged."""
    entry = manifest()[name]
    header, *rows = _rows(Path(entry["folder"], f"{name}.csv"))
    table = dict(zip(header, map(_numbers_or_text, zip(*rows, strict=True)), strict=True))
    if "replicate" not in entry:
        return table
    codes = np.stack([np.unique(table[axis], return_inverse=True)[1] for axis in entry["axes"]], axis=1)
    _, first, cell = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    means = np.bincount(cell, table[entry["target"]]) / np.bincount(cell)
    return {**{axis: table[axis][first] for axis in entry["axes"]}, entry["target"]: means}


def _data() -> Path:
    return Path(os.environ["JTC_DATA_DIR"])


def _rows(path: Path) -> list[list[str]]:
    with (_data() / path).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def _numbers_or_text(cells: tuple[str, ...]) -> np.ndarray:
    try:
        return np.array(cells, float)
    except ValueError:
        return np.array(cells)
