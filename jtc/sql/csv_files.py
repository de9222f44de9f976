"""Makes a DuckDB table of a CSV file. Its cells are read as text, and then typed by one rule at any size."""

import contextlib
import csv
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jtc.errors import InputError, needing
from jtc.io import delimited, parsing
from jtc.sql.formula import quote

with needing("sql", "SQL"):
    from duckdb import ConstantExpression, DuckDBPyConnection

LARGE_BYTES = 2**25  # DuckDB splits a larger file into cells, far faster and in less memory than Python.
_MISSING = ", ".join(f"'{word}'" for word in sorted(parsing.MISSING))
_FIRST_ROWS, _MOST_SHAPES = 2000, 10_000
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{4}( .*)?")


def load(connection: DuckDBPyConnection, path: Path, flags_as_text: bool) -> None:
    mark = None
    if path.suffix in (".gz", ".zst"):  # Only DuckDB can look into these.
        _read_large(connection, path.stem, path)
    elif path.stat().st_size > LARGE_BYTES:
        opening, encoding = delimited.read_opening(path)
        with tempfile.TemporaryDirectory() as folder:
            copy = path if encoding == "utf_8" else Path(folder, "table.csv")
            if copy != path:
                with path.open(encoding=encoding) as original, copy.open("w", encoding="utf-8") as file:
                    shutil.copyfileobj(original, file)
            _read_large(connection, path.stem, copy, sep=opening.separator, skip=opening.header_row - 1)
        mark = opening.decimal_mark()
    else:
        table = delimited.read_table(path)
        read_cells(connection, path.stem, table.columns, table.rows)
        mark = table.decimal_mark()
    set_types(connection, path.stem, mark, flags_as_text)


def read_cells(connection: DuckDBPyConnection, table: str, names: Sequence[str], rows: Iterable[Any]) -> None:
    """Goes through a file, since DuckDB takes rows from Python very slowly."""
    with tempfile.TemporaryDirectory() as folder:
        with (copy := Path(folder, "table.csv")).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows([names, *rows])
        _create(connection, table, copy, sep=",", skip=0, quote='"', escape='"', comment="")


def set_types(connection: DuckDBPyConnection, table: str, mark: str | None, flags_as_text: bool) -> None:
    """Gives each column the type that reads all its cells, if just one does."""
    connection.execute("SET TimeZone = 'UTC'")  # For times that name no zone.
    for column in map(quote, connection.table(table := quote(table)).columns):
        cells = f"SELECT {column} AS cell FROM {table} WHERE lower({column}) NOT IN ({_MISSING})"
        # A word among the first cells makes them all text, and spares a pass over the rest.
        if not _may_be_typed(_examples(connection, f"{cells} LIMIT {_FIRST_ROWS}")):
            continue
        readings = _readings(_examples(connection, cells), mark, flags_as_text)
        failures = {sql: f"SELECT 1 FROM ({cells}) WHERE {sql} IS NULL LIMIT 1" for sql in readings}
        if len(fitting := [sql for sql in readings if not connection.execute(failures[sql]).fetchall()]) == 1:
            value = f"if(lower(cell) IN ({_MISSING}), NULL, {fitting[0]})".replace("cell", column)
            [type_] = connection.sql(f"SELECT {value} FROM {table}").types
            connection.execute(f"ALTER TABLE {table} ALTER {column} TYPE {type_} USING {value}")
    connection.execute("RESET TimeZone")  # Journals hold a column's range in the local zone.


def _create(connection: DuckDBPyConnection, table: str, path: Path, **options: Any) -> list[str]:
    """Makes a table of text of a UTF-8 file, and gives its columns. `options` are those of `read_csv`."""
    options |= {"header": True, "all_varchar": True}
    reader = f"read_csv($path, {', '.join(f'{quote(name)} = ${name}' for name in options)})"
    # DuckDB's trim is slow, and few cells need it.
    cell = "nullif(if(COLUMNS(*) LIKE ' %' OR COLUMNS(*) LIKE '% ', trim(COLUMNS(*)), COLUMNS(*)), '')"
    arguments = {"path": delimited.duckdb_path(path), **options}
    connection.execute(f"CREATE TABLE {quote(table)} AS SELECT {cell} FROM {reader}", arguments)
    return connection.table(quote(table)).columns


def _read_large(connection: DuckDBPyConnection, table: str, path: Path, **options: Any) -> None:
    """Drops empty rows and repeated headers, as the reader of small files does."""
    names = _create(connection, table, path, sample_size=-1, **options)
    is_empty = " AND ".join(f"{quote(name)} IS NULL" for name in names)
    named = [name for name in names if not re.fullmatch(r"column\d+", name)]  # DuckDB's name for no name.
    is_header = " AND ".join(f"{quote(name)} = {ConstantExpression(name)}" for name in named)
    connection.execute(f"DELETE FROM {quote(table)} WHERE {is_empty} OR {is_header or 'FALSE'}")


def _examples(connection: DuckDBPyConnection, cells: str) -> list[str]:
    """The least and the greatest of the cells that differ only in their digits. A type reads all or none."""
    shapes = f"SELECT min(cell), max(cell) FROM ({cells}) GROUP BY translate(cell, '012345678', '999999999')"
    found = connection.execute(f"{shapes} LIMIT {_MOST_SHAPES}").fetchall()
    return [*{cell for pair in found for cell in pair}]


def _may_be_typed(examples: Sequence[str]) -> bool:
    return all(
        re.search(r"(?i)\d|^(t|f|true|false|[-+]?inf(inity)?)$", cell) and len(cell) < 400
        for cell in examples
    )


def _readings(examples: Sequence[str], mark: str | None, flags_as_text: bool) -> list[str]:
    """SQL for the value of `cell`, or for NULL if it has none, under each type that may fit."""
    if not examples or any(map(parsing.CODE.fullmatch, examples)):
        return []
    if all(map(parsing.WHOLE_NUMBER.fullmatch, examples)):
        return ["try_cast(cell AS BIGINT)"]
    if (flags := {cell.lower() for cell in examples}) <= {"true", "false"} or flags == {"t", "f"}:
        return [] if flags_as_text and len(flags) == len(examples) else ["try_cast(cell AS BOOLEAN)"]
    with contextlib.suppress(InputError):  # 1,234 is ambiguous, and matters only if the column is used.
        if None not in parsing.numbers(examples, mark):
            point = "," if (parsing.decimal_mark_of(examples) or mark) == "," else "."
            plain = rf"regexp_replace(replace(cell, '−', '-'), '(?i)[^-+\da-z%{point}]', '', 'g')"
            return [f"try_cast(replace(replace({plain}, ',', '.'), '%', 'e-2') AS DOUBLE)"]
    if all(map(_ISO.fullmatch, examples)):  # DuckDB 1.4 reads a time with a zone only if it has seconds.
        with_seconds = r"regexp_replace(cell, '([T ]\d\d:\d\d)([-+Z])', '\1:00\2')"
        return [f"try_cast({with_seconds} AS TIMESTAMPTZ)::TIMESTAMP"]
    if all(map(_YEAR_LAST.fullmatch, examples)):
        forms = [[day, f"{day} %H:%M", f"{day} %H:%M:%S"] for day in ("%d/%m/%Y", "%m/%d/%Y")]
        return [f"try_strptime(translate(cell, '-.', '//'), {each})" for each in forms]
    return []
