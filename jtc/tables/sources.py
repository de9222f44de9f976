"""Brings data frames and declared grids to the text that a file would hold, so that one reader serves all."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jtc.errors import InputError
from jtc.io import delimited
from jtc.io.delimited import TextTable
from jtc.space.grid import Grid
from jtc.space.levels import is_inactive

Part = dict[str, list[str]]  # Each axis's levels, as text.


class Speller:
    """Turns Python values into text, and remembers the objects that text cannot bring back."""

    def __init__(self) -> None:
        self.objects: dict[str, Any] = {}

    def table(self, source: Any) -> TextTable:
        if isinstance(source, str | os.PathLike):
            return delimited.read_table(source)
        names = list(source) if isinstance(source, Mapping) else getattr(source, "columns", None)
        if names is None:
            raise InputError(
                f"A table is a file, a data frame or a dict of columns, not a {type(source).__name__}."
            )
        columns = [[self.text(cell) for cell in source[name]] for name in names]
        if len(set(names)) < len(names) or len({len(column) for column in columns}) > 1:
            raise InputError("The columns need different names, and one length.")
        rows = [list(row) for row in zip(*columns, strict=True)]
        return TextTable([str(name) for name in names], rows, list(range(1, len(rows) + 1)))

    def grid(self, source: Any) -> list[Part]:
        """The parts of a declared space. There are several if it is conditional."""
        if isinstance(source, str | os.PathLike):
            source = _read_grid(Path(source))
        if isinstance(source, Grid):
            source = [
                {
                    axis.name: [axis.levels[level] for level in box[mode]]
                    for mode, axis in enumerate(source.modes)
                }
                for box in source.boxes
            ]
        parts = source if isinstance(source, list) else [source]
        for part in parts or [None]:
            if not isinstance(part, Mapping):
                raise InputError(
                    'A grid gives each axis its levels, as in {"depth": [2, 4]}, or is a list of such.'
                )
            for name, levels in part.items():
                if not isinstance(levels, list | tuple | range | np.ndarray) or not len(levels):
                    raise InputError(f"In the grid, {name} needs a list of levels, not {levels!r}.")
        return [{str(name): [*map(self.text, levels)] for name, levels in part.items()} for part in parts]

    def text(self, cell: Any) -> str:
        if cell is np.ma.masked or is_inactive(cell) or (isinstance(cell, float) and math.isnan(cell)):
            return ""
        if cell is None or isinstance(cell, str | int | float | np.generic):
            return str(cell).strip()
        if isinstance(cell, list):
            text = f"[{', '.join(map(self.text, cell))}]"
        else:
            text = " ".join(str(cell).split())
        self.objects.setdefault(text, cell)
        return text


def _read_grid(path: Path) -> Any:
    """JSON, or a table with a column of levels for each axis."""
    if path.suffix.lower() != ".json":
        table = delimited.read_table(path)
        return {name: list(dict.fromkeys(filter(None, table.column(name)))) for name in table.columns}
    try:
        return json.loads(delimited.read_text(path), parse_float=str, parse_int=str)  # As they are spelt.
    except (ValueError, RecursionError) as error:
        raise InputError(f"Cannot read the grid {path}: {error}") from error
