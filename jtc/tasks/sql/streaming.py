"""Has DuckDB stream a large CSV file, with the encoding, separator and header that its first rows show."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import duckdb

from jtc.io import delimited, parsing
from jtc.tasks.sql.formula import quote

_MISSING = ", ".join(f"'{word}'" for word in sorted(parsing.MISSING))


def rows(
    connection: duckdb.DuckDBPyConnection, path: Path, types: dict[str, str], **dialect: Any
) -> duckdb.DuckDBPyRelation:
    """A UTF-8 file, of which DuckDB is to guess nothing."""
    fixed: dict[str, Any] = {"auto_detect": False, "header": False, "quotechar": '"', "escapechar": '"'}
    return connection.read_csv(delimited.duckdb_path(path), columns=types, **fixed, **dialect)


def load(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Reads the file twice: for each column's type, then for its values."""
    connection.execute("SET TimeZone = 'UTC'")
    opening, encoding = delimited.read_opening(path)
    names = {f"cell{place}": name for place, name in enumerate(opening.columns)}
    marks = {
        cell: parsing.decimal_mark_of(opening.column(name)) or opening.decimal_mark()
        for cell, name in names.items()
        if name
    }
    with tempfile.TemporaryDirectory() as folder:
        source = path if encoding.lower().startswith("utf-8") else _as_utf8(path, encoding, Path(folder))
        dialect = {"sep": opening.separator, "skiprows": opening.header_row}
        text = rows(connection, source, dict.fromkeys(names, "VARCHAR"), **dialect)
        is_header = " AND ".join(f"trim({cell}) = {duckdb.ConstantExpression(names[cell])}" for cell in marks)
        text = text.filter(f"CASE WHEN {is_header} THEN false ELSE coalesce({', '.join(names)}) NOTNULL END")
        text = text.project("trim(COLUMNS(*)) AS '\\0'")
        [found] = text.aggregate(", ".join(_types(cell, mark) for cell, mark in marks.items())).fetchall()
        values = (
            f"{_value(cell, set(types or ()) - {None})} AS {quote(names[cell])}"
            for cell, types in zip(marks, found, strict=True)
        )
        text.project(", ".join(values)).create(quote(path.stem))


def _as_utf8(path: Path, encoding: str, folder: Path) -> Path:
    copy = folder / "table.csv"
    with path.open(encoding=encoding) as original, copy.open("w", encoding="utf-8") as file:
        shutil.copyfileobj(original, file)
    return copy


def _types(cell: str, mark: str | None) -> str:
    """SQL for the set of the types of a column's cells."""
    point = "," if mark == "," else "."
    unsettled = r"|[-+]?[1-9]\d{0,2}\.\d{3}" * (mark == parsing.EITHER_MARK)
    return rf"""list(DISTINCT CASE
        WHEN regexp_full_match({cell}, '{parsing.WHOLE_NUMBER.pattern}') THEN 'BIGINT'
        WHEN {cell} IS NULL OR lower({cell}) IN ({_MISSING}) THEN NULL
        WHEN regexp_full_match({cell}, '{parsing.CODE.pattern}{unsettled}') THEN 'VARCHAR'
        WHEN regexp_full_match({cell}, '(?i)[-+]?((\d+[{point}]?\d*|[{point}]\d+)(e[-+]?\d+)?|inf(inity)?)')
            THEN 'DOUBLE'
        WHEN regexp_matches({cell}, '^\d{{4}}-') AND try_cast({cell} AS TIMESTAMP) NOTNULL
            THEN if(regexp_matches({cell}, ':.*[-+A-Za-z]'), 'TIMESTAMPTZ', 'TIMESTAMP')
        WHEN lower({cell}) IN ('true', 'false') THEN 'BOOLEAN'
        ELSE 'VARCHAR' END)"""


def _value(cell: str, types: set[str]) -> str:
    """SQL for a column's values. Only the words for a missing value can fail a cast, and so become NULL."""
    if types in ({"DOUBLE"}, {"DOUBLE", "BIGINT"}):
        return f"nullif(try_cast(replace({cell}, ',', '.') AS DOUBLE), 'NaN')"
    if types in ({"TIMESTAMPTZ"}, {"TIMESTAMPTZ", "TIMESTAMP"}):  # A plain cast would ignore the zone.
        return f"try_cast({cell} AS TIMESTAMPTZ)::TIMESTAMP"
    if len(types) == 1 and types != {"VARCHAR"}:
        return f"try_cast({cell} AS {types.pop()})"
    return f"nullif({cell}, '')"
