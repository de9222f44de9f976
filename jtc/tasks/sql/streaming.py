"""Has DuckDB stream a large CSV file, and then reads the columns that it left as text by jtc's rules."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import duckdb

from jtc.io import delimited, parsing
from jtc.tasks.sql.formula import quote

_MISSING = ", ".join(f"'{word}'" for word in sorted(parsing.MISSING))
_FIRST_ROWS = 2000
_SNIFFING: dict[str, Any] = {"header": True, "sample_size": -1, "dateformat": "iso"}
# DuckDB would read 01-02-24 as a day of the year 1, and 01/02/2024 10:00 with the day first.
_SHORT_YEAR = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d\d( .*)?")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{4} .*")


def create(connection: duckdb.DuckDBPyConnection, table: str, path: Path, **options: Any) -> None:
    """Makes a table of a UTF-8 file. `options` are those of DuckDB's `read_csv`."""
    reader = f"read_csv($path, {', '.join(f'{quote(name)} = ${name}' for name in options)})"
    arguments = {"path": delimited.duckdb_path(path), **options}
    connection.execute(f"CREATE TABLE {quote(table)} AS FROM {reader}", arguments)


def load(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    connection.execute("SET TimeZone = 'UTC'")  # For times that name no zone.
    if path.suffix in (".gz", ".zst"):  # Only DuckDB can look into these.
        create(connection, path.stem, path, **_SNIFFING)
        return _tidy(connection, quote(path.stem), None)
    opening, encoding = delimited.read_opening(path)
    mark = opening.decimal_mark()
    options = {**_SNIFFING, "sep": opening.separator, "skip": opening.header_row - 1}
    if mark in (",", parsing.EITHER_MARK):  # DuckDB must not read 1.500, which may be fifteen hundred.
        options["auto_type_candidates"] = ["BOOLEAN", "BIGINT", "TIMESTAMP", "TIMESTAMPTZ", "VARCHAR"]
    with tempfile.TemporaryDirectory() as folder:
        source = path if encoding == "utf_8" else _as_utf8(path, encoding, Path(folder))

        def read(as_text: list[str]) -> None:
            types = {"types": dict.fromkeys(as_text, "VARCHAR")} if as_text else {}
            create(connection, path.stem, source, **options, **types)

        read(codes := _columns_like(opening, parsing.CODE) + _columns_like(opening, _SHORT_YEAR))
        dates = _columns_like(opening, _YEAR_LAST)
        if guessed := [name for name in dates if _may_be_swapped(connection.table(quote(path.stem)), name)]:
            connection.execute(f"DROP TABLE {quote(path.stem)}")
            read(codes + guessed)
    _tidy(connection, quote(path.stem), mark)


def _as_utf8(path: Path, encoding: str, folder: Path) -> Path:
    copy = folder / "table.csv"
    with path.open(encoding=encoding) as original, copy.open("w", encoding="utf-8") as file:
        shutil.copyfileobj(original, file)
    return copy


def _columns_like(opening: delimited.TextTable, pattern: re.Pattern[str]) -> list[str]:
    by_column = zip(opening.columns, *opening.rows, strict=True)
    return [name for name, *cells in by_column if name and any(map(pattern.fullmatch, cells))]


def _may_be_swapped(table: duckdb.DuckDBPyRelation, name: str) -> bool:
    """Whether DuckDB read this column as dates, though no day is too large for a month."""
    return table.aggregate(f"max(day(try_cast({quote(name)} AS TIMESTAMP))) <= 12").fetchall() == [(True,)]


def _tidy(connection: duckdb.DuckDBPyConnection, table: str, mark: str | None) -> None:
    """Drops empty rows and repeated headers, and gives each column its final type."""
    types = {name: kind for name, kind, *_ in connection.execute(f"DESCRIBE {table}").fetchall()}
    unwanted = [" AND ".join(f"{quote(name)} IS NULL" for name in types)]
    named = [name for name in types if not re.fullmatch(r"column\d+", name)]  # DuckDB's name for no name.
    if named and all(types[name] == "VARCHAR" for name in named):
        unwanted += [
            " AND ".join(f"trim({quote(name)}) = {duckdb.ConstantExpression(name)}" for name in named)
        ]
    connection.execute(f"DELETE FROM {table} WHERE {' OR '.join(unwanted)}")
    for name, kind in types.items():
        column = quote(name)
        if kind == "DOUBLE":
            connection.execute(f"UPDATE {table} SET {column} = NULL WHERE isnan({column})")
        elif kind == "VARCHAR":
            # DuckDB's trim is slow, and few cells need it.
            cell = f"if({column} LIKE ' %' OR {column} LIKE '% ', trim({column}), {column})"
            cells = f"SELECT {cell} AS cell FROM {table} WHERE {column} NOTNULL"
            conversion = _conversion(cell, _types_in(connection, cells, mark))
            connection.execute(f"ALTER TABLE {table} ALTER {column} TYPE {conversion}")
    connection.execute("RESET TimeZone")  # Journals hold a column's range in the local zone.


def _types_in(connection: duckdb.DuckDBPyConnection, cells: str, mark: str | None) -> set[str]:
    """The types of the `cells` that a query gives. One word among the first makes them all text."""
    first = f"{cells} LIMIT {_FIRST_ROWS}"
    mark = parsing.decimal_mark_of([cell for (cell,) in connection.execute(first).fetchall()]) or mark
    for query in (first, cells):
        found = connection.execute(f"SELECT DISTINCT {_type(mark)} FROM ({query})").fetchall()
        if ("VARCHAR",) in found:
            break
    return {kind for (kind,) in found if kind}


def _type(mark: str | None) -> str:
    """SQL for the type of `cell`."""
    point = "," if mark == "," else "."
    unsettled = r"|[-+]?[1-9]\d{0,2}\.\d{3}" * (mark == parsing.EITHER_MARK)
    return rf"""CASE
        WHEN regexp_full_match(cell, '{parsing.WHOLE_NUMBER.pattern}') THEN 'BIGINT'
        WHEN regexp_full_match(cell, '{parsing.CODE.pattern}{unsettled}') THEN 'VARCHAR'
        WHEN regexp_full_match(cell, '(?i)[-+]?((\d+[{point}]?\d*|[{point}]\d+)(e[-+]?\d+)?|inf(inity)?)')
            THEN 'DOUBLE'
        WHEN lower(cell) IN ({_MISSING}) THEN NULL
        WHEN regexp_matches(cell, '^\d{{4}}-') AND {_moment("cell", "TIMESTAMP")} NOTNULL
            THEN if(regexp_matches(cell, ':.*[-+A-Za-z]'), 'TIMESTAMPTZ', 'TIMESTAMP')
        WHEN lower(cell) IN ('true', 'false') THEN 'BOOLEAN'
        ELSE 'VARCHAR' END"""


def _moment(cell: str, sql_type: str) -> str:
    """DuckDB 1.4 reads a time with a zone only if it has seconds."""
    with_seconds = rf"regexp_replace({cell}, '([T ]\d\d:\d\d)([-+Z])', '\1:00\2')"
    return f"coalesce(try_cast({cell} AS {sql_type}), try_cast({with_seconds} AS {sql_type}))"


def _conversion(cell: str, types: set[str]) -> str:
    """SQL for a column's type and values. Only the words for a missing value fail a cast, and become NULL."""
    if types in ({"DOUBLE"}, {"DOUBLE", "BIGINT"}):
        return f"DOUBLE USING nullif(try_cast(replace({cell}, ',', '.') AS DOUBLE), 'NaN')"
    if types in ({"TIMESTAMPTZ"}, {"TIMESTAMPTZ", "TIMESTAMP"}):  # A plain cast would ignore the zone.
        return f"TIMESTAMP USING {_moment(cell, 'TIMESTAMPTZ')}"
    kind = types.pop() if len(types) == 1 else "VARCHAR"
    return f"{kind} USING try_cast(nullif({cell}, '') AS {kind})"
