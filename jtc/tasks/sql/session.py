"""Runs SELECT statements on a DB-API connection, and leaves the connection as it was found."""

import contextlib
import sqlite3
import sys
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import duckdb

from jtc.errors import InputError
from jtc.io.files import Closing
from jtc.tasks.sql import sources
from jtc.tasks.sql.formula import quote

_PLACEHOLDERS = {"qmark": "?", "numeric": ":{}", "named": ":p{}", "format": "%s", "pyformat": "%s"}
_ENGINES = {"duckdb": "duckdb", "sqlite3": "sqlite", "psycopg": "postgres", "psycopg2": "postgres"}
# The types that need care, by what DuckDB and PostgreSQL call them in a cursor's description.
_TYPES = {"FLOAT": "single", "700": "single", "16": "boolean", "1042": "padded"}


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


class Session(Closing):
    """`queries` counts the statements run. `engine` is duckdb, sqlite, postgres or, for any other, empty."""

    def __init__(self, opened: sources.Opened) -> None:
        self._connection, self.name, self.queries = opened.connection, opened.name, 0
        self._close = weakref.finalize(self, opened.connection.close if opened.is_own else lambda: None)
        self._style = _parameter_style(self._connection)
        packages = [kind.__module__.split(".")[0].lstrip("_") for kind in type(self._connection).__mro__]
        self.engine = next((_ENGINES[package] for package in packages if package in _ENGINES), "")
        self._is_psycopg = "psycopg" in packages

    def close(self) -> None:
        """Only a connection that was opened here is closed, and never the user's."""
        self._close()

    def statement(self) -> Statement:
        return Statement(self._style)

    def quote(self, *parts: str) -> str:
        name = ".".join(map(quote, parts))
        return name.replace("%", "%%") if "format" in self._style else name

    def select(self, sql: str, statement: Statement | None = None) -> list[Any]:
        return self._fetch(sql, statement or self.statement())[1]

    def columns(self, table: str) -> dict[str, str]:
        """Each column of a quoted table, with its type if that is single, boolean or padded."""
        description = self._fetch(f"SELECT * FROM {table} WHERE 1 = 0", self.statement())[0]
        return {name: _TYPES.get(str(code), "") if self.engine else "" for name, code, *_ in description}

    def _fetch(self, sql: str, statement: Statement) -> tuple[list[Any], list[Any]]:
        self.queries += 1
        try:
            with self._cursor() as cursor:
                cursor.execute(sql, statement.parameters)
                description, rows = list(cursor.description), cursor.fetchall()
        except Exception as error:  # Each driver has its own classes of error.
            if self.engine == "duckdb" and str(error) == "Query interrupted":  # What it makes of Ctrl-C.
                raise KeyboardInterrupt from error
            raise InputError(f"A query on {self.name} failed: {sources.reason(error)}") from error
        if rows and isinstance(rows[0], Mapping):
            if len(rows[0]) != len(description):
                raise InputError("The connection gives rows as dicts. Give one whose rows are tuples.")
            rows = [tuple(row.values()) for row in rows]
        return description, rows

    @contextlib.contextmanager
    def _cursor(self) -> Iterator[Any]:
        connection = self._connection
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
