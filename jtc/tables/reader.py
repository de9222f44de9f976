"""From a source to a `Table`: its shape, then its rows, its columns' roles, and its space."""

import collections
import contextlib
import gc
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError, check_choice
from jtc.io import parsing, quantities
from jtc.io.delimited import TextTable
from jtc.io.text import printable
from jtc.space.observations import Observations
from jtc.tables import account, directions, names, scores, shapes, space
from jtc.tables.choices import Choices, Names, is_setting, listed, settled_roles
from jtc.tables.columns import Column
from jtc.tables.layouts import Layout
from jtc.tables.roles import Role
from jtc.tables.runs import Run, State
from jtc.tables.sheet import Sheet
from jtc.tables.sources import Speller
from jtc.tables.spellings import Reading
from jtc.tables.table import Details, Table, Target

_SCORED = ("done", "censored")


def read(
    source: Any,
    target: str | None = None,
    *,
    axes: Names = None,
    grid: Any = None,
    ignore: Names = None,
    descriptors: Names = None,
    sheet: str | None = None,
    across: str | None = None,
    blanks: str | None = None,
) -> Table:
    """Reads results from a file, a study's folder, a data frame, a dict of columns or a list of records.

    Where a column's role is in doubt, it raises an `InputError` that says which option settles it.

    Args:
      target: the column of scores. A study, a matrix, or an export with one score needs none.
      axes: the parameters' columns, in place of those that it finds.
      grid: the whole space, with levels not tried yet: as for `jtc.Grid`, or a JSON or CSV file.
      ignore: columns to read nothing from.
      descriptors: columns of numbers that describe the levels of an axis, besides those that it finds.
      sheet: which of a workbook's sheets has the runs.
      across: the table is a matrix, and this names the axis along its top.
      blanks: "above" if a blank parameter repeats the cell above it, and "empty" if not.
    """
    if not isinstance(target, str | None):
        raise InputError(f"The target is the name of one column, not {target!r}.")
    return interpret(source, listed(target), Choices(axes, grid, ignore, descriptors, sheet, across, blanks))[
        0
    ]


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """The rows hold no cycles, and the collector's passes over them would take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collection()
def interpret(source: Any, wanted: Sequence[str], choices: Choices) -> tuple[Table, Details]:
    speller = Speller()
    sheet, targets, dropped = _runs_only(speller.sheet(source, wanted, choices.sheet), wanted, choices)
    text, layout = sheet.text, Layout.of(sheet.text)
    status = scores.state_column(text)
    status = None if status in (*targets, *map(layout.axis_column, listed(choices.axes))) else status
    mark = parsing.decimal_mark_of(text.column(targets[0])) or _decimal_mark(text)
    found = {target: scores.read(text, target, status, mark) for target in targets}
    states = _states(layout, status, targets[0], found[targets[0]])
    scored = np.array([state in _SCORED for state, _ in states], bool)
    for target in (target for target in targets if np.isnan(found[target].values[scored]).all()):
        raise InputError(f"No finished row has a number in {target}.")

    grid = sheet.grid if choices.grid is None else choices.grid
    declared = [] if grid is None else speller.grid(grid)
    declared = [{layout.axis_column(name): levels for name, levels in part.items()} for part in declared]
    columns = _columns(layout, status, scored, mark)
    decided, axes = settled_roles(
        sheet, layout, columns, targets, [name for part in declared for name in part], choices
    )
    if status:
        decided[status] = Role("bookkeeping")

    cells = {column: layout.cells(column) for column in axes}
    is_run = np.ones(len(scored), bool)
    if len(axes) > 1 and layout.tool != "scikit-learn":
        is_run[:] = [any(row) for row in zip(*cells.values(), strict=True)]
    for place in np.flatnonzero(~is_run):  # As the parent of nested runs is.
        dropped[text.row_numbers[place]] = "no parameters"
    scored &= is_run
    described = _descriptors(decided, columns)
    numbers = {
        axis: [_numbers(text.column(name), mark) for name in group] for axis, group in described.items()
    }
    reading = Reading(mark, layout.has_params or layout.tool == "MLflow", speller.objects)
    spanned = space.build(layout, cells, scored, reading, declared, numbers, choices.may_range)

    parameters = list(spanned.parameters.values())
    index = np.stack([parameter.rows for parameter in parameters], axis=1)
    written = np.array([*cells.values()], object).T
    is_kept = is_run & [not (sheet.is_matrix and state == "planned") for state, _ in states]
    runs = [*itertools.compress(_runs(text, written, spanned, states, found), is_kept)]
    measured = [*targets, *(name for name, role in decided.items() if role.kind == "result")]
    results, outcomes = {name: columns[name] for name in measured}, {}
    for target, (limits, sides, _) in found.items():
        used = scored & ~np.isnan(limits)
        observed = Observations.from_cells(index[used], found[target].stand_ins[used], spanned.grid.shape)
        direction = directions.of(target, sheet, layout, limits, [state for state, _ in states], results)
        outcomes[target] = Target(direction, observed, limits[used], sides[used])

    first = outcomes[targets[0]]
    kind = f"an export of {layout.tool}" if layout.tool else "a study" if sheet.maximize else "a plain table"
    lines = [
        f"Read as {kind}. Target: {', '.join(targets)}.",
        *sheet.notes,
        *account.rows(runs, dropped, targets[0], len(first.observations.averaged())),
        *dict.fromkeys(note for target in targets for note in found[target].notes),
        *(f"Axis {parameter.describe()}" for parameter in parameters),
        *spanned.notes,
        *account.columns(decided, [name for group in described.values() for name in group]),
    ]
    table = Table(
        spanned.grid,
        first.observations,
        targets[0],
        [run.index for run in runs if run.index and run.state in ("failed", "pruned")],
        [run.index for run in runs if run.index and run.state == "running"],
        written[scored],
        [*map(printable, lines)],
        np.compress(scored, text.row_numbers).tolist(),
        first.direction.maximize,
        {**{name: role.kind for name, role in decided.items()}, **dict.fromkeys(targets, "result")},
        runs,
    )
    implied = {
        name: (axes.index(sources[0]), _by_level(spanned.parameters[sources[0]].rows, text.column(name)))
        for name, (role, sources) in decided.items()
        if role == "descriptor" and names.lean(name) > -4
    }
    constants = {
        name: columns[name].levels[0]
        for name, role in decided.items()
        if role.kind == "constant" and columns[name].size == 1 and is_setting(name, layout)
    }
    retired = [parameter.retired for parameter in parameters]
    return table, Details(outcomes, runs, retired, axes, constants, implied, sheet, reading)


def _runs(
    text: TextTable,
    written: np.ndarray,
    spanned: space.Space,
    states: Sequence[tuple[State, str]],
    found: Mapping[str, scores.Scores],
) -> Iterator[Run]:
    parameters = spanned.parameters.values()
    index = np.stack([parameter.rows for parameter in parameters], axis=1).tolist()
    exact = spanned.grid.as_cells(np.stack([parameter.coordinates for parameter in parameters], axis=1))
    numbers = zip(*(target.values.tolist() for target in found.values()), strict=True)
    for row, spelt, levels, cell, (state, note), row_values in zip(
        text.row_numbers, written.tolist(), index, exact, states, numbers, strict=True
    ):
        values = {name: x for name, x in zip(found, row_values, strict=True) if not math.isnan(x)}
        if min(levels) >= 0:
            yield Run(row, tuple(spelt), tuple(levels), cell, state, values, note)
        else:
            yield Run(row, tuple(spelt), None, None, state, values, note)


def _runs_only(
    sheet: Sheet, wanted: Sequence[str], choices: Choices
) -> tuple[Sheet, list[str], dict[int, str]]:
    """A row for each run; the targets' columns; and why each other row was dropped."""
    if choices.blanks is not None:
        check_choice("value of blanks", choices.blanks, ("above", "empty"))
    wanted = wanted or list(sheet.maximize)
    has_target = bool(wanted) and wanted[0].casefold() in map(str.casefold, sheet.text.columns)
    if choices.across or (not has_target and shapes.looks_like_matrix(sheet.text)):
        if len(wanted) > 1:
            raise InputError("A matrix holds one target.")
        sheet = shapes.from_matrix(sheet, choices.across, next(iter(wanted), None))
        wanted = sheet.text.columns[-1:]
    else:
        sheet = shapes.with_one_header(sheet)
    named = [name.casefold() for name in listed(choices.axes)]
    if Layout.of(sheet.text).tool is None and sheet.grid is None:
        sheet = shapes.with_dicts_spread(sheet, named)
        sheet = shapes.from_long_form(sheet, wanted, named)
    layout = Layout.of(sheet.text)
    ignored = [*map(layout.axis_column, listed(choices.ignore))]
    targets = [*dict.fromkeys(layout.target(name) for name in wanted or [None])]  # type: ignore[list-item]
    if not sheet.text.rows:
        raise InputError(f"No finished row has a number in {targets[0]}: the table has a header and no rows.")
    sheet = shapes.with_columns_once(sheet, ignored, targets)
    text = sheet.text
    others = set() if layout.tool or sheet.grid or sheet.is_matrix else scores.summary_rows(text, targets)
    sheet = sheet.reshaped(
        "",
        rows=[row for place, row in enumerate(text.rows) if place not in others],
        row_numbers=[number for place, number in enumerate(text.row_numbers) if place not in others],
    )
    if not (layout.tool or sheet.grid or sheet.null or sheet.is_matrix) or choices.blanks:
        sheet = shapes.with_merged_cells_filled(sheet, targets, choices.blanks)
    return sheet, targets, {text.row_numbers[place]: "a summary or a note" for place in sorted(others)}


def _decimal_mark(text: TextTable) -> str | None:
    """That of the other columns, for scores that are all whole."""
    cells = {quantities.split(cell).number for row in text.rows[:1000] for cell in row}
    return parsing.decimal_mark_of(list(cells))


def _states(layout: Layout, status: str | None, target: str, found: scores.Scores) -> list[tuple[State, str]]:
    """A tool leaves a failed run's score blank. A row with none of its other cells is yet to run."""
    states = scores.states(layout.table, status, target, found)
    own = [
        layout.table.column(name) for name, mark in layout.marks().items() if mark < 0 and name != "params"
    ]
    return [
        ("failed", note) if note == "no score" and any(cells[place] for cells in own) else (state, note)
        for place, (state, note) in enumerate(states)
    ]


def _columns(layout: Layout, status: str | None, scored: np.ndarray, mark: str | None) -> dict[str, Column]:
    text, columns = layout.table, {}
    for name, cells in zip(text.columns, np.array(text.rows, object).T, strict=True):
        if name != status:
            cells = np.array(layout.cells(name), object) if layout.has_params else cells
            columns[name] = Column.of(name, cells[scored].tolist(), cells[~scored].tolist(), mark)
    return columns


def _descriptors(decided: Mapping[str, Role], columns: Mapping[str, Column]) -> dict[str, list[str]]:
    """By axis. A number orders itself, so only an axis of names gains from them."""
    described = collections.defaultdict(list)
    for name, (kind, sources) in decided.items():
        if kind == "descriptor" and columns[name].is_numeric and not columns[sources[0]].is_numeric:
            described[sources[0]].append(name)
    return described


def _numbers(cells: Sequence[str], mark: str | None) -> list[float]:
    written = {cell: quantities.split(cell).number for cell in set(cells)}
    numbers = parsing.numbers([written[cell] for cell in cells], mark or ".")
    return [math.nan if number is None else number for number in numbers]


def _by_level(levels: np.ndarray, cells: Sequence[str]) -> dict[int, str]:
    return {level: cell for level, cell in zip(levels.tolist(), cells, strict=True) if cell}
