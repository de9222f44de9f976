"""Opens what the user names as a source: databases read-only, and other files in DuckDB's memory."""

import os
import sqlite3
from pathlib import Path
from typing import Any

from jtc.errors import InputError, needing
from jtc.io import delimited, files
from jtc.sql import csv_files, postgres, reading, shop
from jtc.sql.session import Session, reason

with needing("sql", "SQL"):
    import duckdb

SHOP = "synthetic_shop"


def open_source(source: Any, flags_as_text: bool = False) -> Session:
    """With `flags_as_text`, a CSV file's true and false stay text if each is spelt in one way."""
    # SQLAlchemy's connections wrap the driver's.
    if hasattr(source, "exec_driver_sql"):
        source = source.connection
    source = getattr(source, "driver_connection", source)
    if callable(getattr(source, "cursor", None)):
        return Session(source, "the database", is_own=False)
    if postgres.is_address(source):
        connection = postgres.connect(source)
        return Session(connection, f"the database {connection.info.dbname}")
    if type(source).__name__ == "DataFrame":
        connection = duckdb.connect().register("frame", source)
        return Session(connection, "the data frame", ["frame"], is_database=False)
    if isinstance(source, str) and source == SHOP:
        connection, made = duckdb.connect(), shop.tables()
        for table, columns in made.items():
            csv_files.read_cells(connection, table, [*columns], zip(*columns.values(), strict=True))
            csv_files.set_types(connection, table, ".", flags_as_text)
        return Session(connection, "jtc's synthetic shop", [*made], is_database=False)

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
            return Session(connection, name, present)
        connection, present = duckdb.connect(), [path.stem for path in paths]
        for path in paths:
            if _start_of(path).startswith(b"PAR1\x15"):
                connection.read_parquet(delimited.duckdb_path(path)).create_view(path.stem, replace=False)
            else:
                csv_files.load(connection, path, flags_as_text)
        return Session(connection, name, present, [*map(files.checksum, paths)], is_database=False)
    except (duckdb.Error, sqlite3.Error, UnicodeError) as error:
        raise InputError(f"Cannot read {name}: {reason(error)}") from error


def _was_url(path: Any) -> bool:
    """`Path` drops one of a URL's two slashes."""
    return isinstance(path, os.PathLike) and str(path).lower().startswith(("postgres:", "postgresql:"))


def _start_of(path: Path) -> bytes:
    with files.existing(path).open("rb") as file:
        return file.read(16)


def _open_database(path: Path) -> tuple[Any, list[str]] | None:
    connection: Any
    start = _start_of(path)
    if start == b"SQLite format 3\0":
        connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
        listing = f"SELECT name FROM sqlite_master WHERE {reading.SQLITE_TABLES}"
    elif start[8:12] == b"DUCK" and b"\0" in start:
        connection, listing = duckdb.connect(path, read_only=True), "SHOW TABLES"
    else:
        return None
    return connection, [name for (name,) in connection.execute(listing).fetchall()]
