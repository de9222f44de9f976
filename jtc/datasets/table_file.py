"""Reads a tensor from a long table: a column for each axis, one for the target, and a row for each cell."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import numpy as np

from jtc.datasets.tensor import Tensor
from jtc.doubts import Doubt
from jtc.errors import InputError
from jtc.grid.bounds import Bounds, limits
from jtc.io.delimited import TextTable
from jtc.tables import names, reader, shapes
from jtc.tables.choices import Choices
from jtc.tables.columns import Column
from jtc.tables.layouts import Layout
from jtc.tables.sources import Speller
from jtc.tables.table import Table

MAX_CELLS = 10_000_000  # 80 MB, since the unknown cells are held too.
_FEW_VALUES = 12  # A column with no more, each repeated, may well be a setting.


def read(path: Path, target: str | None, axes: Sequence[str] | None, bounds: Bounds) -> Tensor:
    """The tensor's `description` says how the file was read."""
    if not isinstance(target, str | None):
        raise InputError(f"The target of {path} is the name of one column, not {target!r}.")
    given = axes if isinstance(axes, list | tuple) else [axes]
    if axes is not None and not all(isinstance(name, str) for name in given):
        raise InputError(f"The axes of {path} are a list of column names, not {axes!r}.")
    try:
        table = _table(path, target, axes)
        _check(table, bounds)
    except InputError as error:
        raise InputError(f"Cannot read {path} as a tensor. {error}") from error

    cells, values = table.observations.averaged(), np.full(table.grid.shape, np.nan)
    values[tuple(cells.index.T)] = cells.value
    account = [str(table), f"Cells with a value: {len(cells):,} of {table.grid.size:,}."]
    if len(cells) < len(table.observations):
        account.append("A repeated cell holds the mean of its rows.")
    return Tensor(path.stem, values, table.grid, description="\n".join(account), bounds=bounds)


def _table(path: Path, target: str | None, axes: Sequence[str] | None) -> Table:
    """With no target, it is the one result that the table has."""
    text = Speller().sheet(path, [], None).text
    if not text.rows:
        raise InputError("It has a header and no rows.")
    if len(text.columns) < 2:
        raise InputError("It needs a column for each axis, and one for the target.")
    layout = Layout.of(text)
    is_guess = target is None and not layout.tool and not shapes.looks_like_matrix(text)
    if is_guess:
        named = [*map(layout.axis_column, [axes] if isinstance(axes, str) else axes or [])]
        target = _likeliest_target(text, named)
    try:
        table = reader.interpret(path, [target] if target else [], Choices(axes, may_range=False))[0]
    except Doubt as doubt:
        proposed = [answer["axes"] for answer in doubt.answers.values() if "axes" in answer]
        question = str(doubt).partition("\n")[0]
        if not proposed:
            raise InputError(f"{question} Correct the file, so that it leaves no doubt.") from None
        others = {name for each in proposed for name in {*each} ^ {*proposed[0]}} if is_guess else set()
        targets = [name for name in text.columns if name == target or name in others]
        _ask(path, question, [name for name in proposed[0] if name not in targets], targets)
    results = [name for name in text.columns if table.roles.get(name) == "result"]
    later = text.columns[text.columns.index(table.target) + 1 :] if is_guess and axes is None else []
    if is_guess and (len(results) > 1 or "parameter" in map(table.roles.get, later)):
        _ask(path, "Which column is the target?", table.grid.names, results)
    return table


def _likeliest_target(text: TextTable, axes: Sequence[str]) -> str:
    """The last column of numbers that is too varied to be a setting, or else just the last."""
    others = [name for name in text.columns if name and name not in axes and not names.is_remark(name)]
    columns = [Column.of(name, text.column(name), [], text.decimal_mark()) for name in others]
    varied = [
        column.name
        for column in columns
        if column.is_numeric and column.size > min(_FEW_VALUES, len(text.rows) / 2) and not column.counts_rows
    ]
    if not others:
        raise InputError("It needs a column for each axis, and one for the target.")
    return (varied or others)[-1]


def _ask(path: Path, doubt: str, axes: Sequence[str], targets: Sequence[str]) -> NoReturn:
    target = targets[0] if len(targets) == 1 else "COLUMN"
    entry = json.dumps({"path": str(path), "target": target, "axes": axes}, ensure_ascii=False)
    choices = f"\nwhere COLUMN is one of: {', '.join(targets)}." if len(targets) > 1 else ""
    raise InputError(f"{doubt} Name the target and the axes, as in\n  [{entry}]{choices}")


def _check(table: Table, bounds: Bounds) -> None:
    if table.grid.size > MAX_CELLS:
        raise InputError(
            f"{table.grid} has {table.grid.size:,} cells, and the limit is {MAX_CELLS:,}. Name fewer axes."
        )
    (low, high), values = limits(bounds), table.observations.value
    if (outside := np.flatnonzero((values < low) | (values > high))).size:
        row, value = table.row_numbers[outside[0]], float(values[outside[0]])
        raise InputError(f"Row {row} has the {table.target} {value!r}, outside the bounds {bounds}.")
