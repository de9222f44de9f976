"""What a table says of its runs for people alone: their names, and why they failed."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from jtc.tables import names
from jtc.tables.design import LABEL, Role
from jtc.tables.sheet import Sheet

_NAMING = {"id", "run", "trial", "number", "entry", "experiment", "sample", "well", "job"}
_EXPLAINING = {"note", "remark", "comment", "reason", "error", "exception", "message"}
_MOST_LETTERS = 300


class Labels(NamedTuple):
    """Each by the number of its row."""

    names: Mapping[int, str] = {}
    remarks: Mapping[int, str] = {}
    dropped: Mapping[int, str] = {}  # Why a row is no run.


def read(sheet: Sheet, roles: Mapping[str, Role], dropped: Mapping[int, str]) -> Labels:
    table, run_names, remarks = sheet.text, {}, dict(sheet.remarks)
    words = {column: {*names.words(column)} for column, role in roles.items() if role.kind != "parameter"}
    naming = [
        column
        for column in words
        if "name" in words[column] or (roles[column] == LABEL and words[column] & _NAMING)
        if 2 * len({*table.column(column)}) > len(table.rows)
    ]
    for column in sorted(naming, key=lambda column: ("name" not in words[column], len(words[column])))[:1]:
        for row, cell in zip(table.row_numbers, table.column(column), strict=True):
            run_names[row] = f"{column} {cell}" if cell.isdecimal() else cell
    for column in (column for column in words if words[column] & _EXPLAINING):
        for row, cell in zip(table.row_numbers, table.column(column), strict=True):
            if re.search(r"[^\W\d]{2}", cell):  # A column called "error" may hold numbers.
                remarks.setdefault(row, cell)
    # A traceback ends with its cause.
    causes = {row: text.strip().rpartition("\n")[2][:_MOST_LETTERS] for row, text in remarks.items()}
    return Labels(run_names, causes, dropped)
