"""A log with a row for each epoch, folded into a row for each run, with its learning curve."""

import collections
import dataclasses
import math
from collections.abc import Collection
from typing import Any

from jtc.errors import InputError
from jtc.io import parsing
from jtc.io.delimited import TextTable
from jtc.tables import names, scores
from jtc.tables.layouts import Layout
from jtc.tables.sheet import Sheet

_NAMES = {"epoch", "step", "global step", "iteration", "iter", "training iteration", "round"}
_LEAST_STEPS, _MOSTLY = 4, 0.9


def folded(sheet: Sheet, target: str, said: str | None, parameters: Collection[str]) -> Sheet:
    """`said` is the step's column, or also its end, as in "epoch:50". Unsaid, a log must be a plain one."""
    text = sheet.text
    name, _, last = said.rpartition(":") if said and said.rpartition(":")[2].isdecimal() else (said, "", "")
    found = [x for x in text.columns if " ".join(names.split(x)) in _NAMES and x not in (target, *parameters)]
    for column in [Layout.of(text).axis_column(name)] if name else found:
        steps: list[Any] = parsing.numbers(text.column(column), scores.decimal_mark(text, column) or ".")
        if not all(step is not None and math.isfinite(step) for step in steps):
            if name:
                raise InputError(f"Every row needs a number in {column}, the step.")
            continue
        places = {step: place for place, step in enumerate(sorted(set(steps)), start=1)}
        settings, runs = _runs(text, [column, target], [places[step] for step in steps])
        is_whole = sum(len(run) for run in runs if max(run) == len(run)) >= _MOSTLY * len(steps)
        is_log = settings and is_whole and all(step == round(step) for step in places)
        if name or (is_log and len(places) >= _LEAST_STEPS and 1 < len(runs) <= len(steps) / 3):
            if last and int(last) < max(places):
                raise InputError(f"The table has {column} {max(places):g}, which passes the last, {last}.")
            return _by_run(
                sheet, target, column, settings, runs, [*places], float(last) if last else max(places)
            )
    return sheet


def _runs(
    text: TextTable, others: Collection[str], places: list[int]
) -> tuple[list[str], list[dict[int, int]]]:
    """The settings, whose every value is there at the first step, and each run's row at each step."""
    settings = []
    for name in (name for name in text.columns if name not in others):
        cells = text.column(name)
        at_first = {cell for cell, place in zip(cells, places, strict=True) if place == 1}
        share = sum(map(at_first.__contains__, cells)) / len(cells)
        if share == 1 or (share >= _MOSTLY and names.hint(name) > names.Hint.RESULT):
            settings.append(name)
    runs: dict[object, dict[int, int]] = collections.defaultdict(dict)
    seen = collections.Counter[object]()  # The same settings and step again belong to a replicate.
    for row, key in enumerate(zip(*(_by_value(text, name) for name in settings), places, strict=True)):
        seen[key] += 1
        runs[key[:-1], seen[key]][places[row]] = row
    return settings, [*runs.values()]


def _by_value(text: TextTable, name: str) -> list[object]:
    """So that 0.10 on one row is the 0.1 of the others."""
    cells = text.column(name)
    numbers = parsing.numbers(cells, ".")
    return [x if x is not None and math.isfinite(x) else cell for x, cell in zip(numbers, cells, strict=True)]


def _by_run(
    sheet: Sheet,
    target: str,
    column: str,
    settings: list[str],
    runs: list[dict[int, int]],
    steps: list,
    last: float,
) -> Sheet:
    text = sheet.text
    values = scores.read(text, target, scores.decimal_mark(text, target)).values.tolist()
    curves = [
        {steps[place - 1]: values[run[place]] for place in sorted(run) if not math.isnan(values[run[place]])}
        for run in runs
    ]
    # A score may be logged only every few steps, but one that is NaN, or blank to the end, has diverged.
    ends = [run[max(run)] for run in runs]
    rows, at = [list(text.rows[row]) for row in ends], text.columns.index(target)
    for row, curve in zip(rows, curves, strict=True):
        row[at] = row[at] or "failed" * bool(curve)
    numbers = [text.row_numbers[row] for row in ends]
    note = (
        f"Read as a log of {len(runs):,} runs, which end at {column} {last:g}. Each counts by its last row."
    )
    return dataclasses.replace(
        sheet.reshaped(
            note, lambda cells: [{**cells, column: f"{steps[0]:g}"}], rows=rows, row_numbers=numbers
        ),
        marks={**sheet.marks, **{name: False for name in text.columns if name not in (*settings, target)}},
        curves=dict(zip(numbers, curves, strict=True)),
        last_step=(column, last),
    )
