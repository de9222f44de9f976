"""From a source to a `Table`: its shape, then its rows, its columns' roles, and its space."""

import collections
import contextlib
import dataclasses
import gc
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jtc import doubts
from jtc.errors import InputError, check_choice
from jtc.io import parsing, quantities
from jtc.io.delimited import TextTable
from jtc.io.text import printable
from jtc.observations import Observations
from jtc.tables import (
    account,
    curves,
    directions,
    labels,
    names,
    roles,
    rows,
    scores,
    shapes,
    space,
    spellings,
    statuses,
    summaries,
)
from jtc.tables.choices import Choices, Names, listed
from jtc.tables.columns import Column
from jtc.tables.design import Role
from jtc.tables.layouts import Layout
from jtc.tables.sheet import Sheet
from jtc.tables.sources import Speller
from jtc.tables.spellings import Reading
from jtc.tables.table import Details, Table, Target
from jtc.trials.trial import Trial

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
    spellings: str | None = None,
    failed: Names = None,
    skip: Names = None,
    keep: Names = None,
    steps: str | None = None,
) -> Table:
    """Reads results from a file, a study's folder, a data frame, a dict of columns or a list of records.

    Where anything is in doubt, it raises an `InputError` with the likeliest reading and the options for that.

    Args:
      source: any of those.
      target: the column of scores. A study, a matrix, or an export with one score needs none.
      axes: the parameters' columns, in place of those that it finds.
      grid: the whole space, with levels not tried yet: as for `jtc.Grid`, or a JSON or CSV file.
      ignore: columns to read nothing from.
      descriptors: columns of numbers that describe the levels of an axis, besides those that it finds.
      sheet: which of a workbook's sheets has the runs.
      across: the table is a matrix, and this names the axis along its top.
      blanks: "above" if a blank parameter repeats the cell above it, and "empty" if not.
      spellings: "same" if levels that differ only in letter case are one, and "different" if not.
      failed: rows whose score stands in for a failure, each by its number or as "COLUMN=CELL".
      skip: rows to leave out, in the same way.
      keep: rows to count as they are written, in the same way.
      steps: the column of steps, in a log with a row for each, perhaps with the last, as in "epoch:50".
    """
    if not isinstance(target, str | None):
        raise InputError(f"The target is the name of one column, not {target!r}.")
    choices = Choices(
        axes, grid, ignore, descriptors, sheet, across, blanks, spellings, failed, skip, keep, steps
    )

    def attempt(answers: doubts.Options) -> Table:
        options = {"target": target, **answers}
        return interpret(source, listed(options.pop("target")), dataclasses.replace(choices, **options))[0]

    return doubts.settle(attempt)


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
    """Raises the first `Doubt` that it meets. `doubts.settle` collects them all."""
    speller = Speller()
    sheet, targets, dropped = _runs_only(speller.sheet(source, wanted, choices.sheet), wanted, choices)
    layout = Layout.of(sheet.text)
    grid = (sheet.grid or sheet.declared) if choices.grid is None else choices.grid
    declared = [] if grid is None else speller.grid(grid)
    declared = [{layout.axis_column(name): levels for name, levels in part.items()} for part in declared]
    in_grid = [name for part in declared for name in part]
    if sheet.grid is not None and choices.axes is None:
        choices = dataclasses.replace(choices, axes=in_grid)
    if not (sheet.grid or sheet.is_matrix):
        named = [*in_grid, *map(layout.axis_column, [*listed(choices.axes), *(choices.over or ())])]
        sheet = curves.folded(sheet, targets[0], choices.steps, named)
    text, layout = sheet.text, Layout.of(sheet.text)
    marks = {**layout.marks(), **sheet.marks}
    over = sheet.goal.get("over", {}) if choices.over is None else choices.over
    contexts = {layout.axis_column(name): way for name, way in over.items()}
    set_columns = [
        *in_grid,
        *contexts,
        *map(layout.axis_column, listed(choices.axes)),
        *filter(marks.get, marks),
    ]
    status = statuses.find(text, [*targets, *set_columns])
    marks |= {each.column: False for each in status}

    mark = scores.decimal_mark(text, targets[0])
    found = {target: scores.read(text, target, mark) for target in targets}
    for target in targets:
        rows.check_read(text, target, found[target], status, choices)
    states = rows.endings(layout, status, targets[0], found[targets[0]], choices)
    if sheet.last_step and not sheet.grid:
        name, last = sheet.last_step
        for place, reached in enumerate(max(sheet.curves[row], default=last) for row in text.row_numbers):
            if reached < last and states[place][0] == "done":
                states[place] = "pruned", f"before {name} {last:g}"
    scored = np.array([state in _SCORED for state, _ in states], bool)
    for target in targets:
        if np.isnan(found[target].values[scored]).all():
            raise InputError(f"No finished row has a number in {target}.")
        if sheet.grid is None:
            rows.check_scores(text, target, found[target], scored, choices)

    columns = _columns(layout, scored, mark)
    decided, axes = roles.settle(layout, columns, targets, marks, [*in_grid, *contexts], choices)
    cells = {column: layout.cells(column) for column in axes}
    for column in (column for column in axes if column not in in_grid and not layout.tool):
        cells[column] = spellings.unified(column, cells[column], choices.spellings)
    is_run = np.ones(len(scored), bool)
    if len(axes) > 1 and layout.tool != "scikit-learn":
        is_run[:] = [any(row) for row in zip(*cells.values(), strict=True)]
    for place in np.flatnonzero(~is_run).tolist():  # As the parent of nested runs is.
        dropped[text.row_numbers[place]] = "no parameters"
    scored &= is_run
    described = _descriptors(decided, columns)
    numbers = {
        axis: [_numbers(text.column(name), mark) for name in group] for axis, group in described.items()
    }
    shown = mark or ("." if text.separator == "," else None)
    reading = Reading(shown, layout.has_params or layout.tool == "MLflow", speller.objects)
    spanned = space.build(layout, cells, scored, reading, declared, numbers, choices.may_range)

    parameters = list(spanned.parameters.values())
    index = np.stack([parameter.rows for parameter in parameters], axis=1)
    written = np.array([*cells.values()], object).T
    is_kept = is_run & [not (sheet.is_matrix and state == "planned") for state, _ in states]
    limited = {
        name: scores.read(text, name, mark) for name in sheet.goal.get("limits", ()) if name not in found
    }
    runs = [*itertools.compress(_runs(text, written, spanned, states, found | limited), is_kept)]
    if targets[0] == next(iter(sheet.maximize), targets[0]) or not sheet.grid:
        runs = [run.replace(curve=sheet.curves[run.number]) for run in runs] if sheet.curves else runs
    outcomes = {}
    for target, (limits, sides, _, _) in found.items():
        used = scored & ~np.isnan(limits)
        observed = Observations.from_cells(index[used], found[target].stand_ins[used], spanned.grid.shape)
        direction = directions.of(target, sheet, layout, limits[used])
        outcomes[target] = Target(direction, observed, limits[used], sides[used])

    first = outcomes[targets[0]]
    kind = f"an export of {layout.tool}" if layout.tool else "a study" if sheet.grid else "a plain table"
    lines = [
        f"Read as {kind}. Target: {', '.join(targets)}.",
        *sheet.notes,
        *account.rows(runs, dropped, targets[0], len(first.observations.averaged())),
        *account.limits(text, {target: found[target].sides for target in targets[1:]}),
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
        for name, (role, sources, _) in decided.items()
        if role == "descriptor" and names.hint(name) > names.Hint.RESULT
        if not spanned.parameters[sources[0]].axis.ranges
    }
    constants = {
        name: columns[name].levels[0]
        for name, role in decided.items()
        if role.kind == "constant" and roles.is_setting(name, layout, marks)
    }
    retired = [parameter.retired for parameter in parameters]
    ways = {spanned.parameters[column].axis.name: way for column, way in contexts.items()}
    sheet = dataclasses.replace(sheet, goal={**sheet.goal, "over": ways})
    said = labels.read(sheet, decided, dropped)
    return table, Details(outcomes, runs, retired, axes, constants, implied, sheet, reading, said)


def _runs(
    text: TextTable,
    written: np.ndarray,
    spanned: space.Space,
    states: Sequence[rows.Ending],
    found: Mapping[str, scores.Scores],
) -> Iterator[Trial]:
    parameters = spanned.parameters.values()
    index = np.stack([parameter.rows for parameter in parameters], axis=1).tolist()
    exact = spanned.grid.as_cells(np.stack([parameter.coordinates for parameter in parameters], axis=1))
    # A row's state says whether its first score is a limit. A later one would pass for a measurement.
    first, *later = found.values()
    numbers = np.array([first.values, *(np.where(x.sides, np.nan, x.values) for x in later)]).T.tolist()
    for row, spelt, levels, cell, (state, note), row_values in zip(
        text.row_numbers, written.tolist(), index, exact, states, numbers, strict=True
    ):
        values = {name: x for name, x in zip(found, row_values, strict=True) if not math.isnan(x)}
        params = dict(zip(spanned.grid.names, spelt, strict=True))
        cell, levels = (cell, levels) if min(levels) >= 0 else ((), ())  # A row may not give every level.
        yield Trial(cell, state, values, note, number=row, params=params, index=tuple(levels))


def _runs_only(
    sheet: Sheet, wanted: Sequence[str], choices: Choices
) -> tuple[Sheet, list[str], dict[int, str]]:
    """A row for each run; the targets' columns; and why each other row was dropped."""
    if choices.blanks is not None:
        check_choice("value of blanks", choices.blanks, ("above", "empty"))
    if choices.spellings is not None:
        check_choice("value of spellings", choices.spellings, ("same", "different"))
    wanted = wanted or list(sheet.maximize)
    has_target = bool(wanted) and wanted[0].casefold() in map(str.casefold, sheet.text.columns)
    if choices.across or (not has_target and shapes.looks_like_matrix(sheet.text)):
        if len(wanted) > 1:
            raise InputError("A matrix holds one target.")
        sheet = shapes.from_matrix(sheet, choices.across, next(iter(wanted), None))
        wanted = sheet.text.columns[-1:]
    else:
        sheet = shapes.with_one_header(sheet, wanted)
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
    dropped = dict.fromkeys(np.flatnonzero(rows.selected(text, choices.skip)).tolist(), "as you said")
    if not (layout.tool or sheet.grid or sheet.is_matrix):
        dropped |= dict.fromkeys(summaries.find(text, targets, choices) - {*dropped}, "a summary or a note")
    sheet = sheet.reshaped(
        "",
        rows=[row for place, row in enumerate(text.rows) if place not in dropped],
        row_numbers=[number for place, number in enumerate(text.row_numbers) if place not in dropped],
    )
    if not sheet.text.rows:
        raise InputError("Every row is left out.")
    if not (layout.tool or sheet.grid or sheet.null or sheet.is_matrix) or choices.blanks:
        sheet = shapes.with_merged_cells_filled(sheet, targets, choices.blanks)
    return sheet, targets, {text.row_numbers[place]: dropped[place] for place in sorted(dropped)}


def _columns(layout: Layout, scored: np.ndarray, mark: str | None) -> dict[str, Column]:
    text, columns = layout.table, {}
    for name, cells in zip(text.columns, np.array(text.rows, object).T, strict=True):
        cells = np.array(layout.cells(name), object) if layout.has_params else cells
        columns[name] = Column.of(name, cells[scored].tolist(), cells[~scored].tolist(), mark)
    return columns


def _descriptors(decided: Mapping[str, Role], columns: Mapping[str, Column]) -> dict[str, list[str]]:
    """By axis. A number orders itself, so only an axis of names gains from them."""
    described = collections.defaultdict(list)
    for name, (kind, sources, _) in decided.items():
        if kind == "descriptor" and columns[name].is_numeric and not columns[sources[0]].is_numeric:
            described[sources[0]].append(name)
    return described


def _numbers(cells: Sequence[str], mark: str | None) -> list[float]:
    written = {cell: quantities.split(cell).number for cell in set(cells)}
    numbers = parsing.numbers([written[cell] for cell in cells], mark or ".")
    return [math.nan if number is None else number for number in numbers]


def _by_level(levels: np.ndarray, cells: Sequence[str]) -> dict[int, str]:
    return {level: cell for level, cell in zip(levels.tolist(), cells, strict=True) if cell}
