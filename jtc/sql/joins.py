"""The rows of a table, or of an inner join that is given as pairs of equal columns."""

from collections.abc import Sequence
from typing import NamedTuple

from jtc.errors import InputError, check_choice, unknown
from jtc.sql import conditions, reading
from jtc.sql.session import Session
from jtc.sql.types import Type


class Column(NamedTuple):
    table: str
    name: str
    sql: str
    type: Type


class Join:
    def __init__(self, session: Session, tables: Sequence[str], equal: Sequence[Sequence[str]]) -> None:
        self.tables = _tables(session, tables)
        self._from = ", ".join(f"{session.quote(table)} t{n}" for n, table in enumerate(self.tables))
        self._columns = [
            Column(table, name, f"t{n}.{session.quote(name)}", type_)
            for n, table in enumerate(self.tables)
            for name, type_ in reading.columns(session, table).items()
        ]
        if any(isinstance(pair, str) or len(pair) != 2 for pair in equal):
            raise InputError(f"`join` is a list of pairs, as in [('a.id', 'b.a_id')], not {equal!r}.")
        pairs = [(self.column(left), self.column(right)) for left, right in equal]
        groups = conditions.connected([self.tables[:1], *((a.table, b.table) for a, b in pairs)])
        [linked] = (group for group in groups if self.tables[0] in group)
        if apart := [table for table in self.tables if table not in linked]:
            raise InputError(f"Nothing in `join` links the table {apart[0]!r} to {self.tables[0]!r}.")
        self._conditions = [f"{left.sql} = {right.sql}" for left, right in pairs]

    def column(self, name: str) -> Column:
        """By `name` or `table.name`, in any letter case."""
        spellings = {column: (column.name, f"{column.table}.{column.name}") for column in self._columns}
        matches = [column for column, names in spellings.items() if name in names] or [
            column for column, names in spellings.items() if str(name).casefold() in map(str.casefold, names)
        ]
        if not matches:
            raise unknown("column", name, [names["." in str(name)] for names in spellings.values()])
        if len(matches) > 1:
            choices = " or ".join(spellings[column][1] for column in matches)
            raise InputError(f"More than one column is called {name!r}. Write {choices}.")
        return matches[0]

    def rows(self, condition: str = "1 = 1") -> str:
        """The FROM and WHERE clauses."""
        return f"FROM {self._from} WHERE {' AND '.join([*self._conditions, f'({condition})'])}"


def _tables(session: Session, tables: Sequence[str]) -> list[str]:
    """Those named, or else all the source's files or its only table."""
    if (present := session.tables) is None and not tables:
        raise InputError("With a connection or a URL, name the table, as in tables='orders'.")
    if present is not None:
        if not (tables or session.checksums or len(present) == 1):
            known = ", ".join(present) or "none"
            raise InputError(f"Name the tables to use in `tables`. {session.name} has: {known}.")
        by_case = {known.casefold(): known for known in present}
        tables = [by_case.get(str(table).casefold(), table) for table in tables or present]
        for table in tables:
            check_choice("table", table, present)
    if len(set(tables)) < len(tables):
        raise InputError("A table is named twice. To join a table with itself, make a view of it.")
    return [*tables]
