"""Reads a source's tables, and each column's own distribution. No statement relates two columns."""

from typing import Any, NamedTuple

from jtc.errors import InputError
from jtc.tasks.sql.session import Session

MAX_VALUES = 20_000  # Of more, half this many are the commonest, and half are spread evenly.
_SQLITE_TABLES = "SELECT '{}', name, 1 FROM {} WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
_TABLES = {
    "sqlite": " UNION ALL ".join(
        _SQLITE_TABLES.format(*pair) for pair in (("main", "sqlite_master"), ("temp", "sqlite_temp_master"))
    ),
    "duckdb": """SELECT table_schema, table_name, table_schema = current_schema()
        FROM information_schema.tables WHERE table_catalog IN (current_database(), 'temp')""",
    "postgres": """SELECT nspname, relname, pg_table_is_visible(pg_class.oid)
        FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE relkind IN ('r', 'v', 'm', 'p', 'f') AND nspname NOT IN ('pg_catalog', 'information_schema')""",
    "": "SELECT table_schema, table_name, 1 FROM information_schema.tables",
}


class Table(NamedTuple):
    schema: str
    name: str
    is_visible: bool  # Without its schema.


class Value(NamedTuple):
    """`rows_before` and `values_before` are those left out between the value before and this one."""

    value: Any
    rows: int
    rows_before: int
    values_before: int


def tables(session: Session) -> list[Table]:
    try:
        return [Table(*row) for row in session.select(_TABLES[session.engine])]
    except InputError:
        if session.engine:
            raise
        return [Table(*row) for row in session.select(_TABLES["sqlite"])]  # Behind a wrapper.


def row_count(session: Session, table: Table) -> int:
    return int(session.select(f"SELECT COUNT(*) FROM {session.quote(table.schema, table.name)}")[0][0])


def values(session: Session, table: Table, column: str) -> list[Value]:
    """The values other than NULL, in the database's order."""
    name, half = session.quote(column), MAX_VALUES // 2
    groups = (
        f"SELECT {name} AS v, COUNT(*) AS n FROM {session.quote(table.schema, table.name)} "
        f"WHERE {name} IS NOT NULL GROUP BY {name}"
    )
    ranked = (
        "SELECT v, n, SUM(n) OVER (ORDER BY v) AS upto, ROW_NUMBER() OVER (ORDER BY v) AS place, "
        f"ROW_NUMBER() OVER (ORDER BY n DESC, v) AS popularity, COUNT(*) OVER () AS total FROM ({groups}) g"
    )
    is_spread = f"ROUND(place * {half}.0 / total) <> ROUND((place - 1) * {half}.0 / total)"
    found = session.select(
        f"SELECT v, n, upto, place FROM ({ranked}) r WHERE total <= {MAX_VALUES} OR place IN (1, total) "
        f"OR popularity <= {half} OR {is_spread} ORDER BY place"
    )
    return [
        Value(value, int(rows), int(upto - rows - earlier[2]), int(place - 1 - earlier[3]))
        for earlier, (value, rows, upto, place) in zip([(None, 0, 0, 0), *found], found, strict=False)
    ]
