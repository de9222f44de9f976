"""A target's cells as numbers in one unit, or as limits."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jtc.errors import InputError
from jtc.io import parsing, quantities
from jtc.io.delimited import TextTable
from jtc.tables import statuses

_UNDETECTED = re.compile(r"traces?|tr\.?|n\.?[dr]\.?|bdl|<\s?lo[dq]|not detected|no reaction")
_LIMIT = re.compile(r"([<>≤≥])=?\s?(.+)")


class Scores(NamedTuple):
    """A target's cells. `values` are NaN where there is no number, and else a score or a limit."""

    values: np.ndarray
    sides: np.ndarray  # -1 where the score lies below the value, and 1 where above.
    notes: list[str]
    unread: set[str]  # The cells that are no number, nor a known word in place of one.

    @property
    def stand_ins(self) -> np.ndarray:
        """For a model that takes no limits: half a limit of detection is the usual guess."""
        return np.where((self.sides < 0) & (self.values > 0), self.values / 2, self.values)


def is_verdict(cell: str) -> bool:
    """Whether it is something that people write in place of a score."""
    return _is_word(cell) or bool(_LIMIT.match(cell))


def _is_word(cell: str) -> bool:
    return parsing.is_missing(cell) or bool(statuses.meaning(cell) or _UNDETECTED.fullmatch(cell.casefold()))


def decimal_mark(table: TextTable, target: str) -> str | None:
    """The one that the target's cells show, or else the other columns'.

    A comma there may as well part a list, as in 64,32. So it counts only after a 0, or where it is no
    separator and the scores do not look like 950 beside 1,200.
    """
    own = {quantities.split(cell).number for cell in set(table.column(target))}
    if mark := parsing.decimal_mark_of([*own]):
        return mark
    others = {quantities.split(cell).number for row in table.rows[:1000] for cell in row}
    has_thousands = any("," in cell for cell in own) and any(re.fullmatch(r"\d{2,3}", cell) for cell in own)
    if table.separator == "," or has_thousands:
        others = {cell for cell in others if "," not in cell or re.match(r"-?0,", cell)}
    return parsing.decimal_mark_of([*others])


def read(table: TextTable, target: str, mark: str | None) -> Scores:
    cells = table.column(target)
    limits = {cell: None if parsing.is_missing(cell) else _LIMIT.fullmatch(cell) for cell in set(cells)}
    parts = {cell: quantities.split(limit[2] if limit else cell) for cell, limit in limits.items()}
    written = [parts[cell].number for cell in cells]
    mark = parsing.decimal_mark_of([*{*written}]) or mark
    # If every score has its point, as 92.315 has, either reading ranks them alike.
    if mark is None and table.separator == ";" and any(map(str.isdecimal, written)):
        mark = parsing.EITHER_MARK
    numbers = parsing.numbers(written, mark, target)
    unread = {cell for cell, number in zip(cells, numbers, strict=True) if number is None}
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
    return Scores(values, np.where(np.isnan(values), 0, sides), notes, unread - {*filter(_is_word, unread)})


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
