"""A table's decimal mark, for a column such as 3, 12, 1.500 that does not show its own."""

from jtc import delimited

_ROWS = 200


def decimal_mark(table: delimited.TextTable) -> str | None:
    return delimited.decimal_mark_of([cell for row in table.rows[:_ROWS] for cell in row])
