"""A table of results, understood: its grid, its scores, and an account of how it was read."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError, listing
from jtc.io import parsing
from jtc.io.delimited import TextTable
from jtc.space.grid import MAX_AXES, Box, Cell, Grid
from jtc.space.observations import Observations
from jtc.tables import conditions, scores
from jtc.tables.axes import Parameter, Reading
from jtc.tables.layouts import Layout
from jtc.tables.sources import Part, Speller


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Table:
    """For `jtc.complete(table.observations, grid=table.grid)`. Print it to see how it was read."""

    grid: Grid
    observations: Observations
    target: str
    failed: list[Cell]  # The cells of the rows that failed, as indices.
    running: list[Cell]
    written: np.ndarray  # (observations, axes): the text of each observation's row, before any binning.
    _account: list[str]
    row_numbers: Sequence[int] = ()  # Of each observation, as a spreadsheet shows them.

    def __str__(self) -> str:
        return "\n".join(self._account)

    def __repr__(self) -> str:
        return f"Table({len(self.observations):,} scores of {self.target!r} on {self.grid})"


def read(
    source: Any, target: str | None = None, *, axes: Sequence[str] | None = None, grid: Any = None
) -> Table:
    """Reads a CSV, TSV or Parquet file, a data frame, or a dict of columns such as `cv_results_`.

    Args:
      target: the column of scores. An export of scikit-learn or Optuna with one score needs none.
      axes: the parameters' columns, if not those that the table marks or all that look like parameters.
      grid: the whole space, with levels not tried yet: as for `jtc.Grid`, or a JSON or CSV file.
    """
    speller = Speller()
    return interpret(speller.table(source), target, axes, grid, speller)


def interpret(
    text: TextTable,
    target: str | None,
    axes: Sequence[str] | None,
    grid: Any = None,
    speller: Speller | None = None,
    may_bin: bool = True,
) -> Table:
    """`read`, of a table that is already text. Unless it `may_bin`, every value of an axis is a level."""
    speller = speller or Speller()
    layout = Layout.of(text, scores.state_column(text))
    target = layout.target(target)
    declared = [] if grid is None else speller.grid(grid)
    declared = [{layout.axis_column(name): levels for name, levels in part.items()} for part in declared]
    columns, ignored = _columns(layout, target, axes, declared)

    mark = parsing.decimal_mark_of(text.column(target))
    mark = mark or parsing.decimal_mark_of([*{cell for name in columns for cell in text.column(name)}])
    values, states = scores.read(layout, target, columns, mark)
    scored = ~np.isnan(values)
    reading = Reading(mark, layout.has_params or layout.tool == "MLflow", speller.objects, may_bin)
    kept = np.array([state != "no run" for state, _ in states])
    cells = {
        column: np.where(kept, np.array(layout.cells(column), object), "").tolist() for column in columns
    }
    found = {name: _parameter(layout, name, cells[name], scored, reading, declared) for name in columns}
    too_many = len(found) > MAX_AXES
    for column, parameter in list(found.items()):
        if parameter.size == 1 and (parameter.axis.is_conditional or too_many):
            ignored[column] = "empty" if parameter.axis.is_conditional else "constant"
            del found[column]
    if not 1 <= len(found) <= MAX_AXES:
        raise InputError(
            f"The table has {len(found)} axes, and needs from 1 to {MAX_AXES}. Name them with `axes`."
        )

    parameters = list(found.values())
    index = np.stack([parameter.rows for parameter in parameters], axis=1)
    if len(declared) > 1:
        boxes, notes = [_box(found, part) for part in declared], list[str]()
    else:
        boxes, notes = conditions.infer(
            parameters, index[scored], layout.tool == "Optuna" or layout.has_params
        )
    whole = Grid.from_modes([parameter.axis for parameter in parameters], boxes)
    kinds = np.where(index.min(axis=1) < 0, "", [state.kind for state in states])
    failed, running = ([*map(tuple, index[kinds == kind].tolist())] for kind in ("failed", "running"))
    observed = Observations.from_cells(index[scored], values[scored], whole.shape)
    account = [
        f"Read as {f'an export of {layout.tool}' if layout.tool else 'a plain table'}. Target: {target}.",
        *_row_account(layout, target, states, observed),
        *(f"Axis {parameter.describe()}" for parameter in parameters),
        *notes,
        *_ignored_account(ignored),
    ]
    written = np.array([cells[column] for column in found], object).T[scored]
    return Table(
        whole,
        observed,
        target,
        failed,
        running,
        written,
        account,
        np.compress(scored, text.row_numbers).tolist(),
    )


def _columns(
    layout: Layout, target: str, axes: Sequence[str] | None, declared: Sequence[Part]
) -> tuple[list[str], dict[str, str]]:
    names = [axes] if isinstance(axes, str) else axes
    chosen, ignored = layout.axis_columns(target) if names is None else (map(layout.axis_column, names), {})
    columns = list(dict.fromkeys([*chosen, *(column for part in declared for column in part)]))
    if target in columns:
        raise InputError(f"{target} cannot be both the target and an axis.")
    return columns, {column: why for column, why in ignored.items() if column not in columns}


def _parameter(
    layout: Layout, column: str, cells: list[str], scored: np.ndarray, reading: Reading, grid: Sequence[Part]
) -> Parameter:
    name, listed = layout.axis_name(column), any(column in part for part in grid)
    levels = [level for part in grid for level in part.get(column, [""])] if listed else []
    parameter = Parameter.of(name, cells, scored, reading, levels)
    outside = np.flatnonzero(scored & (parameter.rows < 0))
    if outside.size:
        row = layout.table.row_numbers[outside[0]]
        raise InputError(f"Row {row} has {name} = {cells[outside[0]]!r}, which the grid does not list.")
    return parameter


def _box(parameters: Mapping[str, Parameter], part: Part) -> Box:
    """An axis that no part of the grid declares takes all its levels."""
    return [
        sorted({parameter.declared[text] for text in part.get(column, [""])})
        if parameter.declared
        else range(parameter.size)
        for column, parameter in parameters.items()
    ]


def _row_account(
    layout: Layout, target: str, states: Sequence[scores.State], observed: Observations
) -> Iterator[str]:
    cells = len(observed.averaged())
    repeats = f", of {cells:,} different cells; repeats are replicates" if cells < len(observed) else ""
    yield f"Rows used: {len(observed):,} of {len(states):,}{repeats}."
    yield from scores.left_out(layout.table, states)
    if any(cell.endswith("%") for cell in layout.table.column(target)):
        yield "Percentages are read as fractions: 93% is 0.93."


def _ignored_account(ignored: Mapping[str, str]) -> Iterator[str]:
    for reason in dict.fromkeys(ignored.values()):
        names = [column or "(unnamed)" for column, why in ignored.items() if why == reason]
        yield f"Not an axis ({reason}): {listing(names)}."
