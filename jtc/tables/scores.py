"""Which rows of a table are scores, and what each of the others is."""

import collections
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jtc.errors import InputError
from jtc.io import parsing, quantities
from jtc.io.delimited import TextTable
from jtc.tables import names
from jtc.tables.runs import State

# The first that matches says what a status, or a word in place of a score, means.
_STATES: Sequence[tuple[State, re.Pattern[str]]] = (
    ("done", re.compile(r"early.?stop|stopped.early|no.errors?")),
    ("pruned", re.compile(r"prun")),
    ("planned", re.compile(r"to.?do|planned|^tb[acd]$|not (yet )?(run|started|tested)|untested|^skip")),
    (
        "running",
        re.compile(r"running|waiting|pending|schedul|queue|paused|progress|staged|candidate|ongoing"),
    ),
    (
        "failed",
        re.compile(
            r"fail|err|exception|crash|kill|cancel|abort|abandon|time.?d?.?out|\boom\b|memory|diverg"
            r"|invalid|preempt|interrupt|stopped|unfinished|incomplete|not (finish|complete)|unsuccess"
            r"|(?<!de)fault"
            r"|overflow|explod|blew|hung|\bdn[fc]\b|^#[a-z/0]+[!?]$|^[x✗✘❌]$|^-{2,3}$|^—$"
        ),
    ),
    ("done", re.compile(r"complete|finish|terminated|succe|done|\bok\b|^pass|converged|correct|[✓✔✅]")),
)
_UNDETECTED = re.compile(r"traces?|tr\.?|n\.?[dr]\.?|bdl|<\s?lo[dq]|not detected|no reaction")
_LIMIT = re.compile(r"([<>≤≥])=?\s?(.+)")
_TOTAL = re.compile(r"(.* )?(sub|grand )?(totals?|averages?|avg)|overall")
_STATISTIC = re.compile(r"sum|mean|median|max(imum)?|min(imum)?|best|worst|std(ev)?")
_LAST_ROWS = 12


class Scores(NamedTuple):
    """A target's cells. `values` are NaN where there is no number, and else a score or a limit."""

    values: np.ndarray
    sides: np.ndarray  # -1 where the score lies below the value, and 1 where above.
    notes: list[str]

    @property
    def stand_ins(self) -> np.ndarray:
        """For a model that takes no limits: half a limit of detection is the usual guess."""
        return np.where((self.sides < 0) & (self.values > 0), self.values / 2, self.values)


def is_verdict(cell: str) -> bool:
    """Whether it is something that people write in place of a score."""
    word = cell.casefold()
    return (
        parsing.is_missing(cell)
        or _state(cell) is not None
        or bool(_UNDETECTED.fullmatch(word) or _LIMIT.match(word))
    )


def is_summary(label: str) -> bool:
    word = label.casefold().rstrip(":.")
    return bool(_TOTAL.fullmatch(word) or _STATISTIC.fullmatch(word))


def state_column(table: TextTable) -> str | None:
    for name in table.columns:
        if names.words(name)[-1:] in (("state",), ("status",)) and table.columns.count(name) == 1:
            counts = collections.Counter(filter(None, table.column(name)))
            known = sum(count for word, count in counts.items() if _state(word))
            if known > (counts.total() / 2 if "state" in names.words(name) else 0):
                return name
    return next((name for name in table.columns if _flag_of_failure(table, name)), None)


def summary_rows(table: TextTable, targets: Sequence[str]) -> set[int]:
    """The places of totals, averages and notes. They leave blank what runs fill in."""
    columns = [
        cells
        for name, cells in zip(table.columns, zip(*table.rows, strict=True), strict=False)
        if name not in targets
    ]
    labels = {cell for cells in columns[:3] for cell in set(cells) if " " in cell or is_summary(cell)}
    counts = [collections.Counter(cells) for cells in columns]
    found = {place for place, row in enumerate(table.rows) if len(row) > 1 and _is_rule(row)}
    for place, row in enumerate(table.rows if labels else ()):
        others = [cells[place] for cells in columns]
        first = next((number for number, cell in enumerate(others) if cell), 0)
        if (label := others[first]) not in labels:
            continue
        is_last = place >= len(table.rows) - _LAST_ROWS and counts[first][label] == 1 and place > 0
        factors = [
            cell for cell, seen in zip(others, counts, strict=True) if len(seen) <= len(table.rows) / 2 + 2
        ]
        is_bare = len(others) > 1 and sum(map(bool, factors)) <= 1 and "" in others
        is_total = bool(_TOTAL.fullmatch(label.casefold().rstrip(":.")))
        if is_summary(label):
            is_no_run = ("" in others and (is_total or is_bare)) or (is_total and is_last)
        else:
            is_no_run = sum(map(bool, row)) == 1 and len(others) > 1 and counts[first][label] == 1
        if is_no_run:
            found.add(place)
    return found


def _is_rule(row: Sequence[str]) -> bool:
    """Whether it has only marks, such as dashes under the header."""
    return not any(any(map(str.isalnum, cell)) for cell in row)


def states(table: TextTable, column: str | None, target: str, scores: Scores) -> list[tuple[State, str]]:
    """Each row's state, and its own word for that."""
    words = table.column(column) if column else [""] * len(table.rows)
    failure = column and _flag_of_failure(table, column)
    by_word = {word: "failed" if word.casefold() == failure else _state(word) for word in set(words)}
    found: list[tuple[State, str]] = []
    for word, cell, value, side in zip(words, table.column(target), scores.values, scores.sides, strict=True):
        if (state := by_word[word]) not in (None, "done"):
            found.append((state, f"{column} {word}" if failure else word))
        elif not math.isnan(value):
            found.append(("censored", cell) if side else ("done", ""))
        elif cell:
            found.append((said if (said := _state(cell)) and said != "done" else "failed", f"score {cell}"))
        else:
            found.append(("failed" if state else "planned", "no score"))
    return found


def read(table: TextTable, target: str, status: str | None, mark: str | None) -> Scores:
    cells = table.column(target)
    limits = {cell: None if parsing.is_missing(cell) else _LIMIT.fullmatch(cell) for cell in set(cells)}
    parts = {cell: quantities.split(limit[2] if limit else cell) for cell, limit in limits.items()}
    written = [parts[cell].number for cell in cells]
    mark = parsing.decimal_mark_of([*{*written}]) or mark
    # If every score has its point, as 92.315 has, either reading ranks them alike.
    if mark is None and table.separator == ";" and any(map(str.isdecimal, written)):
        mark = parsing.EITHER_MARK
    numbers = parsing.numbers(written, mark, target)
    words = table.column(status) if status else [""] * len(cells)
    for row, cell, number, word in zip(table.row_numbers, cells, numbers, words, strict=True):
        is_word = (
            is_verdict(cell) and not (limits[cell] and not _UNDETECTED.fullmatch(cell.casefold()))
            if number is None
            else True
        )
        if not is_word and _state(word) in (None, "done"):
            raise InputError(
                f"Row {row} has the {target} {cell[:60]!r}, which is not a number. "
                "If that run failed, write 'failed'."
            )
    values = np.array(numbers, float)
    values[~np.isfinite(values)] = np.nan
    notes = _to_one_unit(table, target, values, [parts[cell] for cell in cells])
    sides = np.array(
        [0 if not (limit := limits[cell]) else -1 if limit[1] in "<≤" else 1 for cell in cells], int
    )
    undetected = {cell for cell in limits if _UNDETECTED.fullmatch(cell.casefold())}
    if undetected and (values > 0).any():
        stated = values[(sides < 0) & (values > 0)]
        is_undetected = np.array([cell in undetected for cell in cells])
        values[is_undetected], sides[is_undetected] = (
            (stated if len(stated) else values[values > 0]).min(),
            -1,
        )
    return Scores(values, np.where(np.isnan(values), 0, sides), notes)


def _to_one_unit(
    table: TextTable, target: str, values: np.ndarray, parts: Sequence[quantities.Quantity]
) -> list[str]:
    rows = np.flatnonzero(~np.isnan(values)).tolist()
    if not rows:
        return []
    is_percent = parts[rows[0]].number.endswith("%")
    for row in (row for row in rows if parts[row].number.endswith("%") != is_percent and values[row]):
        cell = table.column(target)[row]
        raise InputError(
            f"Row {table.row_numbers[row]} has the {target} {cell!r}: only some scores have a % sign."
        )
    units = [parts[row].unit for row in rows]
    if (scales := quantities.scales(units)) is None:
        row = next(row for row in rows if parts[row].unit != units[0])
        raise InputError(
            f"Row {table.row_numbers[row]} has the {target} {table.column(target)[row][:60]!r}, and row "
            f"{table.row_numbers[rows[0]]} has {table.column(target)[rows[0]]!r}. Write them in one unit."
        )
    values[rows] *= [scales[unit] for unit in units]
    notes = ["Percentages are read as fractions: 93% is 0.93."] * is_percent
    return notes + [f"{target} is in {units[0]}."] * bool(units[0])


def _state(word: str) -> State | None:
    folded = word[:200].casefold()
    return next((state for state, pattern in _STATES if pattern.search(folded)), None)


def _flag_of_failure(table: TextTable, name: str) -> str | None:
    """In a column of truth values such as `success` or `failed`, the value that marks a failure."""
    failure = {"success": "false", "succeeded": "false", "failed": "true", "crashed": "true"}.get(
        name.casefold()
    )
    return failure if failure and {*map(str.casefold, table.column(name))} <= {"true", "false", ""} else None
