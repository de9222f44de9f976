"""A table of results, understood: its grid, its scores, and an account of how it was read."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError
from jtc.io import delimited
from jtc.space import axis as space
from jtc.space.grid import MAX_AXES, Grid
from jtc.space.observations import Observations
from jtc.tables import conditions, scores
from jtc.tables.axes import Axis, Reading
from jtc.tables.layouts import Layout
from jtc.tables.sources import Part, Speller


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """For `jtc.complete(table.observations, grid=table.grid)`. Print it to see how it was read."""

    grid: Grid
    observations: Observations
    target: str
    _spellings: list[list[str]]  # Of each axis's levels.
    _unscored: dict[str, list[tuple[int, ...]]]  # The cells that are "running" and that "failed".
    _as_written: np.ndarray  # Each observation's cells, before any binning.
    _account: list[str]

    def __str__(self) -> str:
        return "\n".join(self._account)

    def _spell(self, cell: Iterable[int]) -> list[str]:
        return [levels[at] for levels, at in zip(self._spellings, cell, strict=True)]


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
    text = speller.table(source)
    layout = Layout.of(text, scores.state_column(text))
    target = layout.target(target)
    declared = [] if grid is None else speller.grid(grid)
    declared = [{layout.axis_column(name): levels for name, levels in part.items()} for part in declared]
    columns, ignored = _columns(layout, target, axes, declared)

    mark = delimited.decimal_mark_of(text.column(target))
    mark = mark or delimited.decimal_mark_of([*{cell for name in columns for cell in text.column(name)}])
    values, states = scores.read(layout, target, columns, mark)
    scored = ~np.isnan(values)
    reading = Reading(mark, layout.has_params or layout.tool == "MLflow", speller.objects)
    kept = np.array([state != "no run" for state, _ in states])
    cells = {
        column: np.where(kept, np.array(layout.cells(column), object), "").tolist() for column in columns
    }
    found = {column: _axis(layout, column, cells[column], scored, reading, declared) for column in columns}
    too_many = len(found) > MAX_AXES
    for column, axis in list(found.items()):
        if len(axis.levels) == 1 and (axis.blank is not None or too_many):
            ignored[column] = "empty" if axis.blank is not None else "constant"
            del found[column]
    if not 1 <= len(found) <= MAX_AXES:
        raise InputError(
            f"The table has {len(found)} axes, and needs from 1 to {MAX_AXES}. Name them with `axes`."
        )

    index = np.stack([axis.rows for axis in found.values()], axis=1)
    whole, notes = _grid(found, index[scored], declared, layout.tool == "Optuna" or layout.has_params)
    unscored: dict[str, list[tuple[int, ...]]] = {"running": [], "failed": []}
    for (state, _), cell in zip(states, index.tolist(), strict=True):
        if state in unscored and min(cell) >= 0:
            unscored[state].append(tuple(cell))
    observed = Observations.from_cells(index[scored], values[scored], whole.shape)
    account = [
        f"Read as {f'an export of {layout.tool}' if layout.tool else 'a plain table'}. Target: {target}.",
        *_row_account(layout, target, states, observed),
        *(f"Axis {axis.describe()}" for axis in found.values()),
        *notes,
        *_ignored_account(ignored),
    ]
    written = np.array([cells[column] for column in found], object).T[scored]
    return Table(
        whole, observed, target, [axis.spellings for axis in found.values()], unscored, written, account
    )


def _columns(
    layout: Layout, target: str, axes: Sequence[str] | None, declared: Sequence[Part]
) -> tuple[list[str], dict[str, str]]:
    if axes is None:
        columns, ignored = layout.axis_columns(target)
    else:
        columns, ignored = (
            [layout.axis_column(name) for name in ([axes] if isinstance(axes, str) else axes)],
            {},
        )
    columns = list(dict.fromkeys([*columns, *(column for part in declared for column in part)]))
    if target in columns:
        raise InputError(f"{target} cannot be both the target and an axis.")
    return columns, {column: why for column, why in ignored.items() if column not in columns}


def _axis(
    layout: Layout,
    column: str,
    cells: list[str],
    scored: np.ndarray,
    reading: Reading,
    declared: Sequence[Part],
) -> Axis:
    listed = any(column in part for part in declared)
    levels = [level for part in declared for level in part.get(column, [""])] if listed else []
    axis = Axis.of(layout.axis_name(column), cells, scored, reading, levels)
    outside = np.flatnonzero(scored & (axis.rows < 0))
    if outside.size:
        row = layout.table.row_numbers[outside[0]]
        raise InputError(f"Row {row} has {axis.name} = {cells[outside[0]]!r}, which the grid does not list.")
    return axis


def _grid(
    axes: Mapping[str, Axis], index: np.ndarray, declared: Sequence[Part], blank_is_inactive: bool
) -> tuple[Grid, list[str]]:
    modes = []
    for axis in axes.values():
        kind = "unknown" if axis.declared else space.apparent_kind(axis.levels, from_text=True)
        modes.append(space.Axis.of(axis.name, axis.levels, kind))
    if len(declared) <= 1:
        boxes, notes = conditions.infer(list(axes.values()), index, blank_is_inactive)
    else:
        boxes, notes = [], []
        for part in declared:
            own = [
                {axis.declared.get(text, -1) for text in part.get(column, [""])}
                for column, axis in axes.items()
            ]
            boxes.append(
                [
                    sorted(levels - {-1}) or [*range(len(axis.levels))]
                    for levels, axis in zip(own, modes, strict=True)
                ]
            )
    return Grid.from_modes(modes, boxes), notes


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
        yield f"Not an axis ({reason}): {', '.join(names[:12])}{', ...' * (len(names) > 12)}."
