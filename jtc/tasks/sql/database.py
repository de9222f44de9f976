"""Knows the columns of a table or a join."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from jtc.errors import InputError, unknown
from jtc.tasks.sql import sources
from jtc.tasks.sql.session import Session


@dataclasses.dataclass(frozen=True)
class Column:
    table: str
    name: str
    sql: str
    type: str  # As `Session.columns` gives it.


class Database(Session):
    """The rows of `tables`, joined on the pairs of columns in `join`."""

    def __init__(self, source: Any, tables: Sequence[str], join: Sequence[Sequence[str]]) -> None:
        opened = sources.connect(source, tables)
        super().__init__(opened)
        self.tables, self.checksums = list(opened.tables), opened.checksums
        if len(set(self.tables)) < len(self.tables):
            raise InputError("A table is named twice. To join a table with itself, make a view of it.")
        self._from = ", ".join(f"{self.quote(table)} t{number}" for number, table in enumerate(self.tables))
        self._columns = [
            Column(table, name, f"t{number}.{self.quote(name)}", kind)
            for number, table in enumerate(self.tables)
            for name, kind in self.columns(self.quote(table)).items()
        ]
        self._conditions = self._joined(join)

    def column(self, name: str) -> Column:
        """A column by `name` or `table.name`, in any letter case."""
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

    def rows_where(self, condition: str = "1 = 1") -> str:
        """The FROM and WHERE clauses."""
        return f"FROM {self._from} WHERE {' AND '.join([*self._conditions, f'({condition})'])}"

    def _joined(self, join: Sequence[Sequence[str]]) -> list[str]:
        for pair in join:
            if isinstance(pair, str) or len(pair) != 2:
                raise InputError(f"`join` is a list of pairs, as in [('a.id', 'b.a_id')], not {join!r}.")
        pairs = [(self.column(left), self.column(right)) for left, right in join]
        linked = {self.tables[0]}
        for _ in self.tables:
            linked.update(*(ends for a, b in pairs if (ends := {a.table, b.table}) & linked))
        for table in self.tables:
            if table not in linked:
                raise InputError(f"Nothing in `join` links the table {table!r} to {self.tables[0]!r}.")
        return [f"{left.sql} = {right.sql}" for left, right in pairs]
