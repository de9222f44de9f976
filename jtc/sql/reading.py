"""Asks a source for its tables, their columns' types, and each column's own distribution."""

import re
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jtc.errors import InputError
from jtc.sql.session import Session
from jtc.sql.types import KIND_OF, Type

MAX_VALUES = 20_000  # Of more, half this many are the commonest, and half are spread evenly.
SQLITE_TABLES = "type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
_TABLES = {
    "sqlite": f"""SELECT 'main', name, 1 FROM sqlite_master WHERE {SQLITE_TABLES}
        UNION ALL SELECT 'temp', name, 1 FROM sqlite_temp_master WHERE {SQLITE_TABLES}""",
    "duckdb": """SELECT table_schema, table_name, table_schema = current_schema()
        FROM information_schema.tables WHERE table_catalog IN (current_database(), 'temp')""",
    "postgres": """SELECT nspname, relname, pg_table_is_visible(pg_class.oid)
        FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE relkind IN ('r', 'v', 'm', 'p', 'f') AND nspname NOT IN ('pg_catalog', 'information_schema')""",
    "other": "SELECT table_schema, table_name, 1 FROM information_schema.tables",
}
# A domain has its base type. The provider d is the database's default, c is libc, and b sorts by code point.
_POSTGRES_COLUMNS = """SELECT attname, CASE b.typtype WHEN 'e' THEN 'enum' ELSE b.typname END,
    CASE coalesce(nullif(collprovider::text, 'd'), to_jsonb(d) ->> 'datlocprovider', 'c') WHEN 'b' THEN 'C'
        WHEN 'c' THEN coalesce(nullif(collcollate, ''), datcollate) ELSE collname END,
    pg_encoding_to_char(encoding), collisdeterministic IS FALSE
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid JOIN pg_database d ON datname = current_database()
    JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
    LEFT JOIN pg_collation c ON c.oid = attcollation
    WHERE attrelid = {}::regclass AND attnum > 0 AND has_column_privilege(attrelid, attnum, 'SELECT')
    ORDER BY attnum"""
# What PostgreSQL, DuckDB and, for other engines, Python call the types that jtc knows by another name.
_NAMES = {
    "integer": r"int[248]|u?(tiny|small|big|huge)int|uinteger",
    "decimal": r"numeric|decimal\(.*",
    "real": "float4|float",
    "double": "float8",
    "text": "varchar|str",
    "char": "bpchar",
    "enum": r"enum\(.*",
    "boolean": "bool",
    "timestamp": "timestamp_ns|datetime",
    "coarse timestamp": "timestamp_m?s",
    "timestamptz": "timestamp with time zone",
}
_CODE_POINT_ORDER = re.compile(r"C|POSIX|C\.(UTF-8|utf8)")
# Each collation of SQLite and DuckDB but the binary one ties or swaps two.
_PROBES = ("A", "B", "a", "a ", "a10", "a9", "f", "e\u0301", "é", "Ā")
# PostgreSQL sends a REAL rounded to few digits, and a CHAR with spaces that comparisons ignore.
_HELD: dict[str, Any] = {"real": lambda x: float(np.float32(x)), "char": lambda x: x.rstrip(" ")}
_HELD |= {"boolean": bool, "uuid": uuid.UUID}
_WIDE_VALUE, _WIDE_COLUMN = 200, 2**20  # In characters.


class Table(NamedTuple):
    schema: str
    name: str
    is_visible: bool  # Without its schema.


class Summary(NamedTuple):
    """Of a column. Its type's name is not in `KIND_OF` if jtc does not know how the source compares it."""

    type: Type
    low: Any
    high: Any
    filled: int  # The rows that are not NULL.
    is_wide: bool


def tables(session: Session) -> list[Table]:
    try:
        return [Table(*row) for row in session.select(_TABLES[session.engine])]
    except InputError:
        if session.engine != "other":
            raise
        return [Table(*row) for row in session.select(_TABLES["sqlite"])]  # Behind a wrapper.


def zone(session: Session) -> str:
    if not session.is_database or session.engine not in ("postgres", "duckdb"):
        return "unknown" if session.engine == "other" else "UTC"
    [(name,)] = session.select("SELECT current_setting('TimeZone')")
    return "UTC" if name.removeprefix("Etc/") in ("UTC", "GMT") else name


def columns(session: Session, *table: str) -> dict[str, Type]:
    """The declared types. SQLite and unknown engines have none, and `summaries` goes by the values."""
    engine, found = session.engine * session.is_database, {}
    if engine != "postgres":
        for column, declared in session.describe(session.quote(*table)).items():
            name = _name(declared) if session.engine == "duckdb" else ""
            found[column] = Type(name, engine)
            if engine == "duckdb" and name in ("integer", "decimal"):  # It rounds a quoted number to them.
                found[column] = Type(name, engine, scale=int(declared[:-1].partition(",")[2] or 0))
        return found
    values: list[Any] = []
    sql = _POSTGRES_COLUMNS.format(session.bind(values, session.quote(*table).replace("%%", "%")))
    for column, declared, locale, encoding, is_blind in session.select(sql, values):
        is_plain = _CODE_POINT_ORDER.fullmatch(locale) and encoding in ("UTF8", "LATIN1")
        has_own = (name := _name(declared)) in ("text", "char") and not is_plain
        found[column] = Type(name, engine, "UTC", f"the collation {locale}" * has_own, is_blind)
    return found


def summaries(
    session: Session, rows: str, given: Sequence[tuple[str, Type]], counted: str = "*"
) -> tuple[int, int, list[Summary]]:
    """The number of `rows`, the count of `counted`, and a summary of each column that is given as SQL."""
    each = ", ".join(part for sql, type_ in given for part in _aggregates(session, rows, sql, type_))
    [(total, most, *values)] = session.select(f"SELECT COUNT(*), COUNT({counted}), {each} {rows}")
    result = []
    for number, (sql, type_) in enumerate(given):
        low, high, filled, is_wide, misplaced, is_faithful = values[6 * number : 6 * number + 6]
        if not type_.name:
            names = {"number" if type(x) in (int, float) else _name(type(x).__name__) for x in (low, high)}
            name = "timestamptz" if getattr(low, "tzinfo", None) else " and ".join(sorted(names))
            type_ = type_._replace(name=name if filled else "text")
        if type_.name == "text" and session.engine == "other":  # Its texts may have to be ASCII.
            [(misplaced,)] = session.select(_misplaced(rows, sql, _PROBES[:-3]))
        if misplaced and type_.name == "text":
            type_ = type_._replace(collation="the column's collation", is_blind=True)
        elif type_.name == "enum" and type_.engine:
            type_ = type_._replace(collation="the type enum")
        if is_faithful == 0 and session.engine == "sqlite":
            type_ = type_._replace(scale=-1)
        elif is_faithful == 0:
            type_ = type_._replace(name=f"{type_.name}, with infinity or nanoseconds")
        result.append(Summary(type_, held(type_, low), held(type_, high), int(filled), bool(is_wide)))
    return int(total), int(most), result


def distribution(
    session: Session, table: Table, column: str, type_: Type
) -> Iterator[tuple[Any, int, int, int]]:
    """Ascending values (text by code point), their rows, and the rows and values left out before."""
    name, half = session.quote(column), MAX_VALUES // 2
    value = f"CAST({name} AS TEXT)" if type_.name in ("char", "enum", "uuid") else name
    is_collated = (type_.engine, type_.kind) == ("postgres", "text")
    order = "ORDER BY convert_to(v, 'UTF8')" if is_collated else "ORDER BY v"
    groups = (
        f"SELECT {value} AS v, COUNT(*) AS n FROM {session.quote(table.schema, table.name)} "
        f"WHERE {name} IS NOT NULL GROUP BY {name}"
    )
    ranked = (
        f"SELECT v, n, SUM(n) OVER ({order}) AS upto, ROW_NUMBER() OVER ({order}) AS place, "
        f"ROW_NUMBER() OVER (ORDER BY n DESC, v) AS popularity, COUNT(*) OVER () AS total FROM ({groups}) g"
    )
    is_spread = f"ROUND(place * {half}.0 / total) <> ROUND((place - 1) * {half}.0 / total)"
    rows_before = values_before = 0
    for v, rows, upto, place in session.stream(
        f"SELECT v, n, upto, place FROM ({ranked}) r WHERE total <= {MAX_VALUES} OR place IN (1, total) "
        f"OR popularity <= {half} OR {is_spread} ORDER BY place"
    ):
        yield held(type_, v), int(rows), int(upto - rows - rows_before), int(place - 1 - values_before)
        rows_before, values_before = upto, place


def sortable(sql: str, type_: Type) -> str:
    """PostgreSQL has no MIN of booleans or of UUIDs. A data frame's categories sort as text."""
    if type_.name == "uuid" or (type_.name, type_.engine) == ("enum", ""):
        return f"CAST({sql} AS TEXT)"
    return f"CAST({sql} AS INTEGER)" if (type_.name, type_.engine) == ("boolean", "postgres") else sql


def held(type_: Type, value: Any) -> Any:
    return _HELD[type_.name](value) if type_.name in _HELD and value is not None else value


def _name(declared: str) -> str:
    return next((name for name in _NAMES if re.fullmatch(f"(?is){_NAMES[name]}", declared)), declared.lower())


def _aggregates(session: Session, rows: str, sql: str, type_: Type) -> list[str]:
    """The fields of a `Summary`, then the misplaced probes, and whether jtc's reading of the type holds."""
    is_wide, misplaced, is_faithful = "0", "0", "1"
    if session.engine == "sqlite" or type_.name in ("text", "char"):
        length = f"LENGTH({sql})"
        is_wide = f"MAX({length}) > {_WIDE_VALUE} AND SUM({length}) > {_WIDE_COLUMN}"
        if type_.engine in ("sqlite", "duckdb"):
            misplaced = f"({_misplaced(rows, sql, _PROBES)})"
    if session.engine == "sqlite":  # Does its affinity make of a quoted number what its values are?
        as_text = f"({sql} > '9e9') = ({sql} > '9e9x')"
        is_faithful = f"MIN(CASE typeof({sql}) WHEN 'text' THEN {as_text} ELSE {sql} >= '-9e999' END)"
    elif session.engine == "duckdb" and KIND_OF.get(type_.name) == "date":  # Python has neither.
        is_faithful = f"bool_and(isfinite({sql}) AND {sql} = {sql}::TIMESTAMP{'TZ' * ('tz' in type_.name)})"
    ends = sortable(sql, type_)
    return [f"MIN({ends})", f"MAX({ends})", f"COUNT({sql})", is_wide, misplaced, is_faithful]


def _misplaced(rows: str, sql: str, probes: Sequence[str]) -> str:
    """In a union with a column, texts take its collation."""
    texts = "".join(f" UNION ALL SELECT '{text}', {rank}" for rank, text in enumerate(sorted(probes), 1))
    union = f"SELECT {sql} AS v, 0 AS n {rows} AND 1 = 0{texts}"
    ranked = f"SELECT n, DENSE_RANK() OVER (ORDER BY v) AS r FROM ({union}) p"
    return f"SELECT COUNT(*) FROM ({ranked}) q WHERE r <> n"
