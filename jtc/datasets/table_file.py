"""Reads a tensor from a long table: a column for each axis, one for the target, and a row for each cell."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import numpy as np

from jtc.datasets.tensor import Tensor
from jtc.errors import InputError
from jtc.io import delimited, parsing
from jtc.space.bounds import Bounds, limits
from jtc.tables import scores
from jtc.tables.layouts import Layout
from jtc.tables.table import Table, interpret

MAX_CELLS = 10_000_000  # 80 MB, since the unknown cells are held too.
_FEW_VALUES = 12  # A column with no more, each repeated, may well be a setting.
# With the other axes fixed, an axis still takes many of its values, and a result takes one for each repeat.
_LEAST_SHARE_OF_LEVELS = 0.25


def read(path: Path, target: str | None, axes: Sequence[str] | None, bounds: Bounds) -> Tensor:
    """The tensor's `description` says how the file was read."""
    if not isinstance(target, str | None):
        raise InputError(f"The target of {path} is the name of one column, not {target!r}.")
    names = axes if isinstance(axes, list | tuple) else [axes]
    if axes is not None and not all(isinstance(name, str) for name in names):
        raise InputError(f"The axes of {path} are a list of column names, not {axes!r}.")
    text = delimited.read_table(path)
    try:
        if not text.rows:
            raise InputError("It has a header and no rows.")
        layout = Layout.of(text, scores.state_column(text))
        if not layout.tool:  # A tool's export marks its own columns.
            target = target or _evident_target(path, layout, axes)
            if axes is None:
                _check_axes_are_evident(path, layout, layout.target(target))
        table = interpret(text, target, axes, may_bin=False)
        _check_size(table)
        _check_bounds(table, bounds)
    except InputError as error:
        raise InputError(f"Cannot read {path} as a tensor. {error}") from error

    cells, values = table.observations.averaged(), np.full(table.grid.shape, np.nan)
    values[tuple(cells.index.T)] = cells.value
    account = [str(table), f"Cells with a value: {len(cells):,} of {table.grid.size:,}."]
    if len(cells) < len(table.observations):
        account.append("A repeated cell holds the mean of its rows.")
    return Tensor(path.stem, values, table.grid, description="\n".join(account), bounds=bounds)


def _evident_target(path: Path, layout: Layout, axes: Sequence[str] | None) -> str:
    """The one column besides the given axes, or else the last, unless another could be meant."""
    text = layout.table
    notes = [name for name in layout.axis_columns("")[1] if _is_note(text, name)]
    columns = [name for name in text.columns if name not in ("", layout.state_column, *notes)]
    if axes is not None:
        named = [*map(layout.axis_column, [axes] if isinstance(axes, str) else axes)]
        others = [name for name in columns if name not in named]
        if len(others) != 1:
            _ask(path, "Which column is the target?", named, others)
        return others[0]
    if len(columns) < 2:
        raise InputError("It needs a column for each axis, and one for the target.")
    last = columns[-1]
    evident, _ = _evident_axes(layout, last)
    others = [name for name in columns[:-1] if name not in evident]
    if len(set(text.column(last))) <= min(_FEW_VALUES, len(text.rows) / 2):
        doubt = f"The last column, {last}, has so few values that it may be an axis."
        _ask(path, doubt, [*evident, last] if others else evident, others or [last])
    if others:
        _ask(path, "More than one column may be the target.", evident, [*others, last])
    return last


def _is_note(text: delimited.TextTable, name: str) -> bool:
    """Whether a column that is no axis cannot be the target either: it has no number, or counts the rows."""
    cells = text.column(name)
    counts_rows = name == text.columns[0] and any(
        cells == [*map(str, range(first, first + len(cells)))] for first in (0, 1)
    )
    return counts_rows or all(
        number is None or math.isnan(number) for number in parsing.numbers(cells, text.decimal_mark() or ".")
    )


def _check_axes_are_evident(path: Path, layout: Layout, target: str) -> None:
    evident, doubtful = _evident_axes(layout, target)
    if doubtful:
        _ask(path, f"It is unclear whether these are axes: {', '.join(doubtful)}.", evident, [target])


def _evident_axes(layout: Layout, target: str) -> tuple[list[str], list[str]]:
    """The columns that are surely axes, and those that may or may not be."""
    text = layout.table
    axes, ignored = layout.axis_columns(target)
    codes = {name: np.unique(text.column(name), return_inverse=True)[1] for name in axes}

    def cell_count(names: Sequence[str]) -> int:
        return len(set(zip(*(codes[name].tolist() for name in names), strict=True)))

    doubtful = []
    # The most varied go first: beside a result, which tells the rows apart, every axis would look needless.
    for name in sorted(codes, key=lambda name: -codes[name].max()):
        others, level_count = [other for other in axes if other != name], codes[name].max() + 1
        if others and level_count > 1:
            levels_per_cell = cell_count(axes) / cell_count(others)
            is_numeric = None not in parsing.numbers(text.column(name), text.decimal_mark(), name)
            is_sparse = levels_per_cell < _LEAST_SHARE_OF_LEVELS * level_count
            if levels_per_cell == 1 or (is_numeric and (is_sparse or level_count > len(text.rows) / 2)):
                axes = others
                doubtful.append(name)
    if cell_count(axes) < len(text.rows):  # What tells the repeats apart may be an axis after all.
        doubtful += filter(None, ignored)
    return axes, doubtful


def _ask(path: Path, doubt: str, axes: Sequence[str], targets: Sequence[str]) -> NoReturn:
    target = targets[0] if len(targets) == 1 else "COLUMN"
    entry = json.dumps({"path": str(path), "target": target, "axes": axes}, ensure_ascii=False)
    choices = f"\nwhere COLUMN is one of: {', '.join(targets)}." if len(targets) > 1 else ""
    raise InputError(f"{doubt} Name the target and the axes, as in\n  [{entry}]{choices}")


def _check_size(table: Table) -> None:
    if table.grid.size > MAX_CELLS:
        raise InputError(
            f"{table.grid} has {table.grid.size:,} cells, and the limit is {MAX_CELLS:,}. Name fewer axes."
        )


def _check_bounds(table: Table, bounds: Bounds) -> None:
    (low, high), values = limits(bounds), table.observations.value
    if (outside := np.flatnonzero((values < low) | (values > high))).size:
        row, value = table.row_numbers[outside[0]], float(values[outside[0]])
        raise InputError(f"Row {row} has the {table.target} {value!r}, outside the bounds {bounds}.")
