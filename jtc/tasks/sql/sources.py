"""Opens what the user names as a source: databases read-only, and other files in DuckDB's memory."""

import contextlib
import csv
import hashlib
import math
import os
import sqlite3
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from jtc.errors import InputError, check_choice
from jtc.io import delimited, files, parsing
from jtc.tasks.sql import postgres, shop, streaming
from jtc.tasks.sql.predicates import threshold_of

SHOP = "synthetic_shop"
LARGE_CSV_BYTES = 2**25  # DuckDB streams a larger file, far faster and in less memory than Python.


class Opened(NamedTuple):
    connection: Any
    name: str
    tables: Sequence[str]
    checksums: list[str]  # Of files that hold one table.
    is_own: bool = True  # False for the user's connection.


def connect(source: Any, tables: Sequence[str]) -> Opened:
    """The source with the tables of one query: those named, or else all its files or its only table."""
    opened = open_source(source)
    if opened.is_own and not postgres.is_address(source):
        wanted = tables or (opened.tables if opened.checksums else ())
        return opened._replace(tables=_chosen(wanted, opened.tables, opened.name))
    if not tables:
        if opened.is_own:
            opened.connection.close()
        raise InputError("With a connection or a URL, name the table, as in tables='orders'.")
    return opened._replace(tables=tables)


def open_source(source: Any) -> Opened:
    """`tables` are those of the files. A server's or a connection's are not looked up."""
    # SQLAlchemy's connections wrap the driver's.
    if hasattr(source, "exec_driver_sql"):
        source = source.connection
    source = getattr(source, "driver_connection", source)
    if callable(getattr(source, "cursor", None)):
        return Opened(source, "the database", [], [], is_own=False)
    if postgres.is_address(source):
        connection = postgres.connect(source)
        return Opened(connection, f"the database {connection.info.dbname}", [], [])
    if type(source).__name__ == "DataFrame":
        return Opened(duckdb.connect().register("frame", source), "the data frame", ["frame"], [])
    if isinstance(source, str) and source == SHOP:
        connection, made = duckdb.connect(), shop.tables()
        for table, columns in made.items():
            _create(connection, table, columns, ".")
        return Opened(connection, "jtc's synthetic shop", [*made], [])

    given = source if isinstance(source, tuple | list) else [source]
    if any(postgres.is_address(path) or _was_url(path) for path in given):
        raise InputError("A URL must be given as text, and be the only source.")
    if not given or not all(isinstance(path, str | os.PathLike) for path in given):
        kinds = ", ".join(dict.fromkeys(type(each).__name__ for each in given)) or "an empty list"
        raise InputError(
            f"`source` is a file, files, a data frame, a URL or a DB-API connection, not {kinds}."
        )
    paths = list(map(Path, given))
    name = " and ".join(path.name for path in paths)
    try:
        databases = [found for path in paths if (found := _open_database(path))]
        if databases and len(paths) > 1:
            raise InputError(f"A database file must be the only source, and here are {name}.")
        if databases:
            connection, present = databases[0]
            return Opened(connection, name, present, [])
        connection, present = duckdb.connect(), [path.stem for path in paths]
        for path in paths:
            _load(connection, path)
        return Opened(connection, name, present, [*map(_checksum, paths)])
    except (duckdb.Error, sqlite3.Error, UnicodeError) as error:
        raise InputError(f"Cannot read {name}: {reason(error)}") from error


def reason(error: Exception) -> str:
    """The part of a driver's message that comes before its advice and its copy of the statement."""
    return " ".join(str(error).strip().split("\n\n")[0].splitlines()[:3]) or type(error).__name__


def _was_url(path: Any) -> bool:
    """`Path` drops one of a URL's two slashes."""
    return isinstance(path, os.PathLike) and str(path).lower().startswith(("postgres:", "postgresql:"))


def _chosen(tables: Sequence[str], present: Sequence[str], name: str) -> list[str]:
    if not tables and len(present) != 1:
        raise InputError(f"Name the tables to use in `tables`. {name} has: {', '.join(present) or 'none'}.")
    by_case = {known.casefold(): known for known in present}
    chosen = [by_case.get(str(table).casefold(), table) for table in tables or present]
    for table in chosen:
        check_choice("table", table, present)
    return chosen


def _start_of(path: Path) -> bytes:
    with files.existing(path).open("rb") as file:
        return file.read(16)


def _open_database(path: Path) -> tuple[Any, list[str]] | None:
    connection: Any
    start = _start_of(path)
    if start == b"SQLite format 3\0":
        connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
        listing = (
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        )
    elif start[8:12] == b"DUCK" and b"\0" in start:
        connection, listing = duckdb.connect(path, read_only=True), "SHOW TABLES"
    else:
        return None
    return connection, [name for (name,) in connection.execute(listing).fetchall()]


def _load(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    if _start_of(path).startswith(b"PAR1\x15"):
        connection.read_parquet(delimited.duckdb_path(path)).create_view(path.stem, replace=False)
    elif path.stat().st_size > LARGE_CSV_BYTES:
        streaming.load(connection, path)
    else:
        table = delimited.read_table(path)
        columns = {name: table.column(name) for name in table.columns if name}
        _create(connection, path.stem, columns, table.decimal_mark())


def _create(
    connection: duckdb.DuckDBPyConnection, table: str, columns: Mapping[str, Sequence[str]], mark: str | None
) -> None:
    """Goes through a file, since DuckDB takes rows from Python very slowly."""
    types, values = zip(*(_typed(cells, mark) for cells in columns.values()), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "table.csv")
        with copy.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(zip(*values, strict=True))
        typed = dict(zip(columns, types, strict=True))
        streaming.create(connection, table, copy, columns=typed, auto_detect=False, quote='"', escape='"')


def _typed(cells: Sequence[str], mark: str | None) -> tuple[str, Sequence[Any]]:
    """A column's SQL type and its values. An empty cell is NULL."""
    distinct = {cell for cell in set(cells) if not parsing.is_missing(cell)}
    known = [cell if cell in distinct else "" for cell in cells]
    if distinct and all(map(parsing.WHOLE_NUMBER.fullmatch, distinct)):
        return "BIGINT", known
    # Flags that are each spelt one way count rightly as text, which is how journals hold them.
    if len(flags := {cell.casefold() for cell in distinct}) < len(distinct) and flags <= {"true", "false"}:
        return "BOOLEAN", known
    if not distinct or any(map(parsing.CODE.fullmatch, distinct)):
        return "VARCHAR", cells
    with contextlib.suppress(InputError):  # 1,234 is ambiguous, and matters only if the column is used.
        numbers = parsing.numbers(known, mark)
        if None not in numbers:
            return "DOUBLE", ["" if math.isnan(number or 0) else number for number in numbers]
    with contextlib.suppress(InputError):
        moments = {cell: threshold_of(cell, "date", "") for cell in distinct}
        return "TIMESTAMP", [moments.get(cell, "") for cell in cells]
    return "VARCHAR", cells


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
