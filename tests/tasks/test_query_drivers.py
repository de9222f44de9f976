"""Counts are right whatever a driver makes of types, rows and transactions."""

import sqlite3

import duckdb
import pytest

from jtc.tasks import QueryTask, generate


class BeginningCursor(sqlite3.Cursor):
    def execute(self, *arguments):
        if not self.connection.in_transaction:
            super().execute("BEGIN")
        return super().execute(*arguments)


class BeginningConnection(sqlite3.Connection):
    """Any statement, a SELECT too, opens a transaction, as with the drivers of PostgreSQL and MySQL."""

    def cursor(self, factory=BeginningCursor):
        return super().cursor(factory)


def sqlite_table(declared, values, **options):
    connection = sqlite3.connect(":memory:", **options)
    connection.execute(f"CREATE TABLE t (x {declared})")
    connection.executemany("INSERT INTO t VALUES (?)", [(value,) for value in values])
    connection.commit()
    return connection


def counts(source, **axis):
    return generate(QueryTask(source=source, tables="t", axes={"x": axis})).values.tolist()


def test_single_precision_columns_count_as_in_sql():
    """On a REAL column, a threshold such as 0.1 counts the rows that it does when written in SQL."""
    connection = duckdb.connect()
    connection.execute("CREATE TABLE t AS SELECT (i / 10)::REAL AS x FROM range(1, 11) AS r(i)")
    thresholds, comparisons = [0.1, 0.3, 0.7], ["<=", ">=", "="]
    expected = [
        connection.execute(f"SELECT COUNT(*) FROM t WHERE x {comparison} {threshold}").fetchone()[0]
        for comparison in comparisons
        for threshold in thresholds
    ]
    assert counts(connection, thresholds=thresholds, comparisons=comparisons) == expected


@pytest.mark.parametrize(
    ("forms", "threshold"),
    [
        (["2024-01-0{} 12:00:00.000000"], "2024-01-04 12:00:00"),
        (["2024-01-0{} 12:00:00", "2024-01-0{}T12:00:00"], "2024-01-04 12:00:00"),
        (["2024-01-0{}", "2024-01-0{} 00:00:00"], "2024-01-04"),
    ],
    ids=["microseconds", "space_and_T", "date_and_midnight"],
)
def test_sqlite_dates_count_as_moments(forms, threshold):
    """Dates that SQLite holds as text are compared as moments however they are spelt."""
    days = [forms[(day - 1) % len(forms)].format(day) for day in range(1, 7)]
    found = counts(sqlite_table("TIMESTAMP", days), thresholds=[threshold], comparisons=["<=", ">=", "="])
    assert found == [4, 3, 1]


def test_a_boolean_column_has_two_values(tmp_path):
    """A CSV column of true, TRUE, false and False is counted as two values."""
    flags = ["true", "TRUE", "True", "true", "false", "False", "FALSE"]
    (tmp_path / "t.csv").write_text("id,x\n" + "".join(f"{at},{flag}\n" for at, flag in enumerate(flags)))
    assert counts(tmp_path / "t.csv", comparisons=["="]) == [3, 4]


def test_a_connection_may_give_rows_as_dicts():
    """A connection whose cursor returns dicts gives the usual counts."""
    connection = sqlite_table("INTEGER", range(10))
    connection.row_factory = lambda cursor, row: {
        column[0]: value for column, value in zip(cursor.description, row, strict=True)
    }
    assert counts(connection, thresholds=[3]) == [4, 7]


def test_a_connection_is_left_as_it_was_found():
    """jtc ends a transaction that its own queries opened, and leaves the user's transaction alone."""
    connection = sqlite_table("INTEGER", range(10), factory=BeginningConnection)
    connection.execute("INSERT INTO t VALUES (0)")
    assert counts(connection, thresholds=[3]) == [5, 7]
    assert connection.in_transaction, "the user's transaction was ended"

    connection.rollback()
    assert counts(connection, thresholds=[3]) == [4, 7]
    assert not connection.in_transaction, "a transaction was left open"
