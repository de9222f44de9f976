"""Runs SELECT statements on a DB-API connection, and knows the columns of a table or a join."""

import dataclasses
import sys
import weakref
from collections.abc import Sequence
from typing import Any

import duckdb

from jtc.errors import InputError, unknown
from jtc.tasks.sql import sources
from jtc.tasks.sql.formula import quote

_PLACEHOLDERS = {"qmark": "?", "numeric": ":{}", "named": ":p{}", "format": "%s", "pyformat": "%s"}


class Statement:
    """Collects a statement's bound values while its text is written, in the driver's style."""

    def __init__(self, style: str) -> None:
        self._style = style
        self._values: list[Any] = []

    def bind(self, value: Any) -> str:
        self._values.append(value)
        return _PLACEHOLDERS[self._style].format(len(self._values))

    @property
    def parameters(self) -> Any:
        if self._style == "named":
            return {f"p{number}": value for number, value in enumerate(self._values, start=1)}
        return tuple(self._values)


@dataclasses.dataclass(frozen=True)
class Column:
    table: str
    name: str
    sql: str


class Database:
    """The rows of `tables`, joined on the pairs of columns in `join`. `queries` counts the statements run."""

    def __init__(self, source: Any, tables: Sequence[str], join: Sequence[Sequence[str]]) -> None:
        opened = sources.connect(source, tables)
        self._connection, self.name, tables, self.checksums = opened
        # Only a connection that was opened here is closed, and never the user's.
        self.close = weakref.finalize(
            self, (lambda: None) if opened.connection is source else opened.connection.close
        )
        self.queries = 0
        self._style = _parameter_style(self._connection)
        self.tables = list(tables)
        if len(set(tables)) < len(tables):
            raise InputError("A table is named twice. To join a table with itself, make a view of it.")
        self._from = ", ".join(f"{self._quote(table)} t{number}" for number, table in enumerate(tables))
        self._columns = [
            Column(table, name, f"t{number}.{self._quote(name)}")
            for number, table in enumerate(tables)
            for name in self._fetch(f"SELECT * FROM {self._quote(table)} WHERE 1 = 0", self.statement())[0]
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

    def statement(self) -> Statement:
        return Statement(self._style)

    def select(self, sql: str, statement: Statement | None = None) -> list[Any]:
        return self._fetch(sql, statement or self.statement())[1]

    def _quote(self, name: str) -> str:
        return quote(name).replace("%", "%%") if "format" in self._style else quote(name)

    def _fetch(self, sql: str, statement: Statement) -> tuple[list[str], list[Any]]:
        self.queries += 1
        # DuckDB's cursor is another connection, which sees no temporary table or registered data frame.
        direct = isinstance(self._connection, duckdb.DuckDBPyConnection)
        try:
            cursor = self._connection if direct else self._connection.cursor()
            cursor.execute(sql, statement.parameters)
            result = [column[0] for column in cursor.description], cursor.fetchall()
            if not direct:
                cursor.close()
            return result
        except Exception as error:  # Each driver has its own classes of error.
            if direct and str(error) == "Query interrupted":  # What DuckDB makes of Ctrl-C.
                raise KeyboardInterrupt from error
            raise InputError(f"A query on {self.name} failed: {sources.reason(error)}") from error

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


def _parameter_style(connection: Any) -> str:
    """DB-API keeps it on the driver's package."""
    for ancestor in type(connection).__mro__:
        path = ancestor.__module__.split(".")
        for length in range(len(path), 0, -1):
            style = getattr(sys.modules.get(".".join(path[:length])), "paramstyle", None)
            if style in _PLACEHOLDERS:
                return style
    return "qmark"
