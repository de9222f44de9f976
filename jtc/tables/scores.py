"""Which rows of a table are scores, and why each of the others is not."""

import collections
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jtc.errors import InputError, listing
from jtc.io import delimited, parsing
from jtc.tables.layouts import Layout

_KINDS = {
    "done": ("", "complete", "completed", "finished", "terminated", "success", "succeeded", "done", "ok"),
    "running": ("running", "waiting", "pending", "scheduled", "queued", "paused"),
    "failed": ("fail", "failed", "failure", "error", "crashed", "killed", "pruned", "cancelled"),
}
_TOTAL = re.compile(r"(grand )?totals?|average|avg")
_STATISTIC = re.compile(r"sum|mean|median|max(imum)?|min(imum)?|best|worst|std")


class State(NamedTuple):
    kind: str  # "done", "running", "failed", "planned", or "no run" for a row that is not one
    reason: str


def state_column(table: delimited.TextTable) -> str | None:
    named = (name for name in table.columns if name.casefold() in ("state", "status"))
    return next((name for name in named if any(cell and _kind(cell) for cell in table.column(name))), None)


def read(
    layout: Layout, target: str, axes: Sequence[str], mark: str | None
) -> tuple[np.ndarray, list[State]]:
    """Each row's score or NaN, and its state."""
    table, states = layout.table, _states(layout, target, axes)
    cells = [
        cell if state.kind == "done" else "" for cell, state in zip(table.column(target), states, strict=True)
    ]
    # If every score has its point, as 92.315 has, either reading ranks them alike.
    if mark is None and table.separator == ";" and any(map(str.isdecimal, cells)):
        mark = parsing.EITHER_MARK
    numbers = parsing.numbers(cells, mark, target)
    percent = next((cell.endswith("%") for cell in cells if cell[-1:] == "%" or cell[-1:].isdigit()), False)
    for index, (row, cell, number) in enumerate(zip(table.row_numbers, cells, numbers, strict=True)):
        if number is None:
            raise InputError(f"Row {row} has the {target} {cell[:60]!r}, which is not a number.")
        if math.isfinite(number) and cell.endswith("%") != percent:
            raise InputError(f"Row {row} has the {target} {cell!r}: only some scores have a % sign.")
        if not math.isfinite(number) and states[index].kind == "done":
            kind = "failed" if cell or layout.tool else "planned"  # In a plain table, a blank has yet to run.
            states[index] = State(kind, f"score {cell}" if cell else "no score")
    scores = np.array(numbers, float)
    if not np.isfinite(scores).any():
        raise InputError(f"No finished row has a number in {target}.")
    return np.where(np.isfinite(scores), scores, np.nan), states


def left_out(table: delimited.TextTable, states: Sequence[State]) -> Iterator[str]:
    by_reason = collections.defaultdict(list)
    for state, number in zip(states, table.row_numbers, strict=True):
        if state.kind != "done":
            by_reason[state.reason].append(str(number))
    for reason, rows in list(by_reason.items())[:12]:
        yield f"Left out, {reason}: {len(rows):,} (row {listing(rows, 6)})."


def _kind(word: str) -> str | None:
    return next((kind for kind, words in _KINDS.items() if word.casefold() in words), None)


def _states(layout: Layout, target: str, axes: Sequence[str]) -> list[State]:
    table, scores = layout.table, layout.table.column(target)
    words = table.column(layout.state_column) if layout.state_column else [""] * len(scores)
    states = [
        State(_kind(word) or ("failed" if score else "planned"), word)
        for word, score in zip(words, scores, strict=True)
    ]
    filled = [sum(map(bool, row)) for row in zip(*map(table.column, axes), strict=True)]
    if len(axes) > 1 and layout.tool != "scikit-learn":  # As the parent of nested runs is.
        for index, count in enumerate(filled):
            if not count and states[index].kind == "done":
                states[index] = State("no run", "no parameters")
    for index in range(len(filled) - 1, max(len(filled) - 12, 0), -1):
        written = [(column, cell) for column, cell in enumerate(table.rows[index]) if cell]
        column, label = written[0] if written else (0, "")
        word, is_sparse = label.casefold().rstrip(":"), filled[index] < len(axes)
        is_note = is_sparse and len(written) == 1 and " " in label
        is_summary = _TOTAL.fullmatch(word) or (is_sparse and _STATISTIC.fullmatch(word))
        if not (is_note or is_summary) or any(row[column] == label for row in table.rows[:index]):
            break
        states[index] = State("no run", "a summary or a note")
    return states
