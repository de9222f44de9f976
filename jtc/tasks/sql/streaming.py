"""Has DuckDB stream a large CSV file, with the encoding, separator and header that its first rows show."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import duckdb

from jtc.io import delimited, parsing
from jtc.tasks.sql.formula import quote

WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
CODE = re.compile(r"0\d+|\d{19,}", re.ASCII)  # As numbers, two such codes could merge.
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
        text = text.project("nullif(trim(COLUMNS(*)), '') AS '\\0'")
        is_header = " AND ".join(
            f"{cell} IS NOT DISTINCT FROM {duckdb.ConstantExpression(names[cell])}" for cell in marks
        )
        text = text.filter(f"coalesce({', '.join(names)}) IS NOT NULL AND NOT ({is_header})")
        [found] = text.aggregate(", ".join(_types(cell, mark) for cell, mark in marks.items())).fetchall()
        values = (
            f"{_value(cell, set(types) - {None})} AS {quote(names[cell])}"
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
        WHEN regexp_full_match({cell}, '{WHOLE_NUMBER.pattern}') THEN 'BIGINT'
        WHEN {cell} IS NULL OR lower({cell}) IN ({_MISSING}) THEN NULL
        WHEN regexp_full_match({cell}, '{CODE.pattern}{unsettled}') THEN 'VARCHAR'
        WHEN regexp_full_match({cell}, '(?i)[-+]?((\d+[{point}]?\d*|[{point}]\d+)(e[-+]?\d+)?|inf(inity)?)')
            THEN 'DOUBLE'
        WHEN regexp_matches({cell}, '^\d{{4}}-') AND try_cast({cell} AS TIMESTAMP) NOTNULL THEN 'TIMESTAMP'
        WHEN lower({cell}) IN ('true', 'false') THEN 'BOOLEAN'
        ELSE 'VARCHAR' END)"""


def _value(cell: str, types: set[str]) -> str:
    known = f"CASE WHEN lower({cell}) NOT IN ({_MISSING}) THEN {cell} END"
    if types == {"TIMESTAMP"}:  # A plain cast would drop a time's zone, and not apply it.
        return f"CAST(CAST({known} AS TIMESTAMPTZ) AS TIMESTAMP)"
    if types in ({"DOUBLE"}, {"DOUBLE", "BIGINT"}):
        return f"CAST(replace({known}, ',', '.') AS DOUBLE)"
    return f"CAST({known} AS {types.pop()})" if types in ({"BIGINT"}, {"BOOLEAN"}) else cell
