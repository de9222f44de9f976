"""Brings every source of results, and declared grids, to text, so that one reader serves all."""

import collections
import dataclasses
import math
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jtc import redaction
from jtc.doubts import Doubt
from jtc.errors import InputError, check_choice
from jtc.grid import Grid
from jtc.grid.levels import is_inactive
from jtc.grid.ranges import Range
from jtc.io import delimited, workbook
from jtc.io.delimited import Row, TextTable
from jtc.io.text import unquoted
from jtc.tables import design_file, records, space_file
from jtc.tables.sheet import Cells, Sheet
from jtc.trials.study import database

MAX_COLUMNS = 5000
Part = dict[str, list[str] | Range]  # Each axis's levels as text, or its range.


class Speller:
    """Turns Python values into text, and remembers the objects that text cannot bring back."""

    def __init__(self) -> None:
        self.objects: dict[str, Any] = {}
        self._masks: dict[tuple[str, str], str] = {}  # By a column's name and a cell with a secret.
        self._mask_counts = collections.Counter[tuple[str, str]]()

    def sheet(self, source: Any, targets: Sequence[str], name: str | None) -> Sheet:
        """`name` is that of a workbook's sheet."""
        path = Path(source) if isinstance(source, str | os.PathLike) else None
        is_workbook = path is not None and path.suffix.lower() in workbook.SUFFIXES
        if name is not None and not is_workbook:
            raise InputError("Only a workbook has sheets.")
        if path is None:
            sheet = Sheet(self._columns(source))
        elif path.is_dir():
            sheet = self._study(path)
        elif is_workbook:
            sheet = _workbook(path, targets, name)
        elif path.suffix.lower() in records.SUFFIXES:
            sheet = Sheet(records.as_table(records.read(path)), null="None")
        elif delimited.is_parquet(path):
            table = delimited.read_table(path)
            sheet = Sheet(table, [*enumerate([table.columns, *table.rows], start=1)])
        else:
            rows, separator = delimited.read_rows(path)
            sheet = Sheet(delimited.table_of(path, rows, separator, may_end_early=True), rows)
        if len(sheet.text.columns) > MAX_COLUMNS:
            raise InputError(f"The table has more than the limit of {MAX_COLUMNS:,} columns.")
        sheet = design_file.applied(sheet, path) if path and path.is_file() else sheet
        columns = [*map(unquoted, sheet.text.columns)]
        cells = [[*map(unquoted, row)] if "'" in "".join(row) else row for row in sheet.text.rows]
        shown = [self._masked(name, column) for name, *column in zip(columns, *cells, strict=False)]
        cells = [*map(list, zip(*shown, strict=True))] if self._masks else cells
        hidden = {(name, mask): cell for (name, cell), mask in self._masks.items()}

        def unmasked(row: Cells) -> list[Cells]:  # A copy of the user's own table stays whole.
            return [{name: hidden.get((name, cell), cell) for name, cell in row.items()}]

        return dataclasses.replace(sheet.reshaped("", unmasked, columns=columns, rows=cells), header=columns)

    def grid(self, source: Any) -> list[Part]:
        """The parts of a declared space. There are several if it is conditional."""
        notes: list[str] = []
        if isinstance(source, str | os.PathLike):
            source, notes, *_ = space_file.read(source)
        if isinstance(source, Grid):
            source = [
                {
                    axis.name: entry if isinstance(entry, Range) else [axis.levels[level] for level in entry]
                    for axis, entry in zip(source.modes, part, strict=True)
                }
                for part in source.parts
            ]
        parts = space_file.parts(source, notes)
        for note in notes:
            warnings.warn(note, stacklevel=1)
        return [{str(name): self._entry(str(name), given) for name, given in part.items()} for part in parts]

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

    def _entry(self, name: str, given: Any) -> list[str] | Range:
        return given if isinstance(given, Range) else self._masked(name, [*map(self.text, given)])

    def _masked(self, name: str, cells: list[str]) -> list[str]:
        """Secrets stop here, short of any report or model. Cells that differ only in one are numbered."""
        masks = redaction.masks(name, cells)
        for cell, mask in masks.items():
            if (name, cell) not in self._masks:
                self._mask_counts[name, mask] += 1
                count = self._mask_counts[name, mask]
                self._masks[name, cell] = mask if count == 1 else f"{mask} ({count})"
        return [self._masks.get((name, cell), cell) for cell in cells] if masks else cells

    def _columns(self, source: Any) -> TextTable:
        if isinstance(source, list) and source and all(isinstance(record, Mapping) for record in source):
            source = {
                name: [row.get(name, "") for row in source] for name in {x: 0 for row in source for x in row}
            }
        names = list(source) if isinstance(source, Mapping) else getattr(source, "columns", None)
        if names is None:
            raise InputError(
                "A table is a file, a data frame, a dict of columns or a list of records, "
                f"not a {type(source).__name__}."
            )
        columns = [[self.text(cell) for cell in source[name]] for name in names]
        if len(set(names)) < len(names) or len({len(column) for column in columns}) > 1:
            raise InputError("The columns need different names, and one length.")
        rows = [list(row) for row in zip(*columns, strict=True)]
        header = [
            "_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name) for name in names
        ]
        return TextTable(header, rows, list(range(1, len(rows) + 1)))

    def _study(self, folder: Path) -> Sheet:
        """Its rows are numbered as its trials are."""
        definition, trials = database.read(folder)
        grid, goal = definition.grid, definition.goal
        outcomes = dict.fromkeys(
            [*goal.signs, *goal.limits, *(name for trial in trials for name in trial.values)]
        )
        measured = [name for name in outcomes if name not in ("state", *grid.names)]
        rows = [
            [
                "running" if trial.state == "interrupted" else trial.state,
                *(self.text(trial.params.get(name, "")) for name in grid.names),
                *(self.text(trial.values.get(name, "")) * trial.has_ended for name in measured),
            ]
            for trial in trials
        ]
        return Sheet(
            TextTable(["state", *grid.names, *measured], rows, [trial.number for trial in trials]),
            notes=[f"The study seeks {goal}."] * bool(goal.limits or goal.fidelity),
            marks=dict.fromkeys(measured, False),
            grid=grid,
            maximize={name: sign > 0 for name, sign in goal.signs.items()},
            goal={
                name: value
                for name, value in goal.options.items()
                if name not in ("objectives", "cost", "steps")
            },
            remarks={trial.number: trial.note for trial in trials if trial.note},
            curves={trial.number: trial.curve for trial in trials},
            last_step=(definition.step_name or "step", goal.steps) if goal.steps else None,
        )


def _workbook(path: Path, targets: Sequence[str], name: str | None) -> Sheet:
    sheets = workbook.sheets(path)
    if name is None:
        name = _sheet_with(path, sheets, targets)
    check_choice("sheet", name, sheets)
    workbook.check_calculated(path, sheets[name])
    table = delimited.table_of(path, sheets[name], ",")
    return Sheet(table, sheets[name], notes=[f"The sheet is {name}."] * (len(sheets) > 1))


def _sheet_with(path: Path, sheets: Mapping[str, Sequence[Row]], targets: Sequence[str]) -> str:
    if not sheets:
        raise InputError(f"{path} is empty.")
    wanted = {target.casefold() for target in targets}
    holding = [
        name for name, rows in sheets.items() if any(wanted <= {*map(str.casefold, x)} for _, x in rows[:20])
    ]
    if len(holding or sheets) > 1:
        answers = {f"they are in {name}": {"sheet": name} for name in holding or sheets}
        raise Doubt(f"Which sheet of {path} has the runs?", answers, is_even=True)
    return next(iter(holding or sheets))
