"""Runs SELECT statements on a DB-API connection, and leaves the connection as it was found."""

import contextlib
import sqlite3
import sys
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jtc.errors import InputError, needing
from jtc.io.files import Closing
from jtc.sql.formula import quote

with needing("sql", "SQL"):
    import duckdb

_PLACEHOLDERS = {"qmark": "?", "numeric": ":{}", "named": ":p{}", "format": "%s", "pyformat": "%s"}
_ENGINES = {"duckdb": "duckdb", "sqlite3": "sqlite", "psycopg": "postgres", "psycopg2": "postgres"}
_ROWS_AT_ONCE = 256


class Session(Closing):
    """`queries` counts the statements run. `engine` is duckdb, sqlite, postgres or other.

    A source of files has their `tables`. Those that each hold one table also have `checksums`, and are not
    `is_database`: DuckDB holds their rows, but its session's time zone and its dialect are not theirs.
    """

    def __init__(
        self,
        connection: Any,
        name: str,
        tables: Sequence[str] | None = None,
        checksums: Sequence[str] = (),
        is_database: bool = True,
        is_own: bool = True,
    ) -> None:
        self.name, self.tables, self.checksums, self.is_database = name, tables, [*checksums], is_database
        self._connection, self._style, self.queries = connection, _parameter_style(connection), 0
        self._close = weakref.finalize(self, connection.close if is_own else lambda: None)
        packages = [kind.__module__.split(".")[0].lstrip("_") for kind in type(connection).__mro__]
        self.engine = next((_ENGINES[package] for package in packages if package in _ENGINES), "other")
        self._is_psycopg = "psycopg" in packages

    def close(self) -> None:
        """Only a connection that was opened here is closed, and never the user's."""
        self._close()

    def bind(self, values: list[Any], value: Any) -> str:
        """Adds to a statement's values, and gives the placeholder in the driver's style."""
        values.append(value)
        return _PLACEHOLDERS[self._style].format(len(values))

    def quote(self, *parts: str) -> str:
        name = ".".join(map(quote, parts))
        return name.replace("%", "%%") if "format" in self._style else name

    def select(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        with self._cursor() as cursor:
            cursor.execute(sql, self._parameters(values))
            return [_as_tuple(row, cursor) for row in cursor.fetchall()]

    def stream(self, sql: str) -> Iterator[Any]:
        """A few rows at a time, so that the driver holds no copy of a large result."""
        with self._cursor() as cursor:
            if self._is_psycopg:  # As text, a server may round floating-point numbers.
                yield from cursor.stream(sql, (), binary=True)
                return
            cursor.execute(sql, self._parameters(()))
            while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                yield from (_as_tuple(row, cursor) for row in rows)

    def describe(self, table: str) -> dict[str, str]:
        """The columns of a quoted table, with the driver's names for their types."""
        with self._cursor() as cursor:
            cursor.execute(f"SELECT * FROM {table} WHERE 1 = 0", self._parameters(()))
            columns = {name: str(code) for name, code, *_ in cursor.description}
            cursor.fetchall()
        return columns

    def _parameters(self, values: Sequence[Any]) -> Any:
        return {f"p{n}": value for n, value in enumerate(values, 1)} if self._style == "named" else (*values,)

    @contextlib.contextmanager
    def _cursor(self) -> Iterator[Any]:
        self.queries += 1
        try:
            yield from self._open_cursor(self._connection)
        except Exception as error:  # Each driver has its own classes of error.
            if self.engine == "duckdb" and str(error) == "Query interrupted":  # What it makes of Ctrl-C.
                raise KeyboardInterrupt from error
            raise InputError(f"A query on {self.name} failed: {reason(error)}") from error

    def _open_cursor(self, connection: Any) -> Iterator[Any]:
        if isinstance(connection, duckdb.DuckDBPyConnection):
            yield connection  # Its cursor is another connection, which sees no temporary table or data frame.
        elif self._is_psycopg:
            import psycopg

            # Inside the user's transaction this is a savepoint, so that a failure does not abort theirs.
            plain = psycopg.Cursor(connection, row_factory=psycopg.rows.tuple_row)
            with connection.transaction(force_rollback=True), plain:
                yield plain
        else:
            was_open = _in_transaction(connection)
            try:
                cursor = connection.cursor()
                if isinstance(cursor, sqlite3.Cursor):
                    cursor.row_factory = None
                yield cursor
                cursor.close()
            finally:
                if not was_open and _in_transaction(connection):
                    connection.rollback()


def reason(error: Exception) -> str:
    """The part of a driver's message that comes before its advice and its copy of the statement."""
    return " ".join(str(error).strip().split("\n\n")[0].splitlines()[:3]) or type(error).__name__


def _as_tuple(row: Any, cursor: Any) -> Any:
    if isinstance(row, Mapping) and len(row) != len(cursor.description):
        raise InputError("The connection gives rows as dicts. Give one whose rows are tuples.")
    return tuple(row.values()) if isinstance(row, Mapping) else row


def _in_transaction(connection: Any) -> bool:
    """DB-API has no word for it. SQLite and MySQL's connector have the first, and psycopg2 the second."""
    status = getattr(getattr(connection, "info", None), "transaction_status", 0)
    return bool(getattr(connection, "in_transaction", status))


def _parameter_style(connection: Any) -> str:
    """DB-API keeps it on the driver's package."""
    for ancestor in type(connection).__mro__:
        path = ancestor.__module__.split(".")
        for length in range(len(path), 0, -1):
            style = getattr(sys.modules.get(".".join(path[:length])), "paramstyle", None)
            if style in _PLACEHOLDERS:
                return style
    return "qmark"
