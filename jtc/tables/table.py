"""A table of results, understood: its grid, its scores, and an account of how it was read."""

import collections
import dataclasses
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jtc import delimited
from jtc.errors import InputError
from jtc.grid import MAX_AXES, Grid, is_number
from jtc.observations import Observations
from jtc.tables import conditions
from jtc.tables.axes import Axis, Reading, in_column
from jtc.tables.layouts import Layout
from jtc.tables.sources import Part, Speller

_TOTALS = ("total", "totals", "grand total", "average")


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
    layout = Layout.of(speller.table(source))
    text, target = layout.table, layout.target(target)
    declared = [] if grid is None else speller.grid(grid)
    declared = [{layout.axis_column(name): levels for name, levels in part.items()} for part in declared]
    columns, ignored = _columns(layout, target, axes, declared)

    mark = delimited.decimal_mark_of([*{cell for name in (target, *columns) for cell in text.column(name)}])
    scores, states = _scores(layout, target, mark)
    scored = ~np.isnan(scores)
    reading = Reading(mark, layout.has_params, speller.objects)
    kept = np.array([state != "a total" for state, _ in states])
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
    observed = Observations.from_cells(index[scored], scores[scored], whole.shape)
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


def _scores(layout: Layout, target: str, mark: str | None) -> tuple[np.ndarray, list[tuple[str, str]]]:
    """Each row's score or NaN, and its state with the reason for leaving it out."""
    text, cells, states = layout.table, layout.table.column(target), layout.states()
    if text.rows and next(filter(None, text.rows[-1]), "").casefold().rstrip(":") in _TOTALS:
        label = next(filter(None, text.rows[-1]))
        states[-1] = states[-1] if any(label in row for row in text.rows[:-1]) else ("a total", "a total")
    cells = [cell if state == "done" else "" for cell, (state, _) in zip(cells, states, strict=True)]
    try:
        numbers = delimited.numbers(cells, mark)
    except InputError as error:
        raise in_column(target, error) from None
    percent = next((cell.endswith("%") for cell in cells if cell[-1:] == "%" or cell[-1:].isdigit()), False)
    for at, (cell, number) in enumerate(zip(cells, numbers, strict=True)):
        if number is None:
            raise InputError(
                f"Row {text.row_numbers[at]} has the {target} {cell[:60]!r}, which is not a number."
            )
        if math.isfinite(number) and cell.endswith("%") != percent:
            raise InputError(
                f"Row {text.row_numbers[at]} has the {target} {cell!r}: only some scores have a % sign."
            )
        if not math.isfinite(number) and states[at][0] == "done":
            # In a plain table, a row with no score is one that has yet to run.
            states[at] = (
                "failed" if cell or layout.tool else "planned",
                f"score {cell}" if cell else "no score",
            )
    scores = np.array(numbers, float)
    if not np.isfinite(scores).any():
        raise InputError(f"No finished row has a number in {target}.")
    return np.where(np.isfinite(scores), scores, np.nan), states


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
    try:
        axis = Axis.of(layout.axis_name(column), cells, scored, reading, levels)
    except InputError as error:
        raise in_column(column, error) from None
    outside = np.flatnonzero(scored & (axis.rows < 0))
    if outside.size:
        row = layout.table.row_numbers[outside[0]]
        raise InputError(f"Row {row} has {axis.name} = {cells[outside[0]]!r}, which the grid does not list.")
    return axis


def _grid(
    axes: Mapping[str, Axis], index: np.ndarray, declared: Sequence[Part], blank_is_inactive: bool
) -> tuple[Grid, list[str]]:
    def is_words(axis: Axis) -> bool:
        return not axis.declared and not any(
            is_number(level) or re.search(r"\d", str(level)) for level in axis.levels
        )

    grid = Grid(
        {axis.name: axis.levels for axis in axes.values()},
        categorical=[axis.name for axis in axes.values() if is_words(axis)],
    )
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
                [sorted(levels - {-1}) or [*range(n)] for levels, n in zip(own, grid.shape, strict=True)]
            )
    return grid._within(boxes), notes


def _row_account(
    layout: Layout, target: str, states: Sequence[tuple[str, str]], observed: Observations
) -> Iterator[str]:
    cells = len(observed.averaged())
    repeats = f", of {cells:,} different cells; repeats are replicates" if cells < len(observed) else ""
    yield f"Rows used: {len(observed):,} of {len(states):,}{repeats}."
    left_out = collections.defaultdict(list)
    for (state, reason), number in zip(states, layout.table.row_numbers, strict=True):
        if state != "done":
            left_out[reason].append(str(number))
    for reason, rows in list(left_out.items())[:12]:
        yield f"Left out, {reason}: {len(rows):,} (row {', '.join(rows[:6])}{', ...' * (len(rows) > 6)})."
    if any(cell.endswith("%") for cell in layout.table.column(target)):
        yield "Percentages are read as fractions: 93% is 0.93."


def _ignored_account(ignored: Mapping[str, str]) -> Iterator[str]:
    for reason in dict.fromkeys(ignored.values()):
        names = [column or "(unnamed)" for column, why in ignored.items() if why == reason]
        yield f"Not an axis ({reason}): {', '.join(names[:12])}{', ...' * (len(names) > 12)}."
