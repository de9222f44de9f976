"""With PostgreSQL as the source, a condition on one column is exact: it has the server's own count.

A refusal that names the cause passes too.
"""

import json
import tracemalloc

import pytest

from jtc import InputError, cardinality
from jtc.tasks import QueryTask

HOURLY = "timestamptz '2024-01-01 00:00+00' + i * interval '1 hour'"


def make(db, value):
    """The table t, of 40 rows. Its column v is an expression of i, from 1 to 40."""
    db.execute(f"CREATE TABLE t AS SELECT i, {value} AS v FROM generate_series(1, 40) i")


def count(db, rest):
    return db.execute(f"SELECT COUNT(*) FROM {rest}").fetchone()[0]


def learn(db):
    log = [(f"SELECT COUNT(*) FROM {rest}", count(db, rest)) for rest in ("t", "t WHERE i < 5")]
    return cardinality.learn(log, source=db)


def plans(db, table, path):
    queries = [f"EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM {table} WHERE i <= {n}" for n in (5, 15, 25)]
    path.write_text("\n".join(json.dumps(db.execute(query).fetchone()[0]) for query in queries))
    return path


def check(db, rest, refusal=None, log=None):
    """The count is the server's, and certain; or else the error names `refusal`."""
    query, model = f"SELECT COUNT(*) FROM {rest}", cardinality.learn(log, source=db) if log else learn(db)
    if refusal:
        with pytest.raises(InputError, match=refusal):
            model.estimate(query)
    else:
        assert tuple(model.estimate(query)) == (count(db, rest),) * 3


@pytest.mark.parametrize("condition", ["v < '2024-01-02'", "v::date = '2023-12-31'"])
def test_a_time_with_no_offset_is_in_the_sessions_time_zone(db, condition):
    # PostgreSQL manual, "Date/Time Types": Time Stamps, and Time Zones.
    make(db, HOURLY)
    db.execute("SET TIME ZONE 'America/New_York'")
    check(db, f"t WHERE {condition}")


def test_a_grids_threshold_needs_an_offset_outside_utc(db):
    # PostgreSQL manual, "Date/Time Types": Time Stamps, and Time Zones.
    make(db, HOURLY)
    db.execute("SET TIME ZONE 'America/New_York'")
    with pytest.raises(InputError, match="needs an offset"):
        QueryTask(source=db, tables="t", axes={"v": {"thresholds": ["2024-01-02"]}})
    task = QueryTask(source=db, tables="t", axes={"v": {"thresholds": ["2024-01-02 00:00-05"]}})
    assert task.count({"v": ("<", "2024-01-02 00:00-05")}) == count(db, "t WHERE v < '2024-01-02'")


def test_an_offset_means_nothing_to_a_column_without_a_time_zone(db):
    # PostgreSQL manual, "Date/Time Types": Time Stamps.
    make(db, f"({HOURLY})::timestamp")
    check(db, "t WHERE v < '2024-01-02 06:00+05'", "zone|offset")


def test_a_quoted_time_is_cut_to_its_day_for_a_date_column(db):
    # PostgreSQL manual, "Type Conversion": Operators. A quoted constant takes the column's type.
    make(db, f"({HOURLY})::date")
    check(db, "t WHERE v >= '2024-01-02 10:00'", "type|time of day")


def test_a_range_follows_the_collation_even_if_the_stored_values_sort_by_code_point(db):
    # PostgreSQL manual, "Collation Support". In English, apple and banana come before C.
    make(db, """(ARRAY['apple', 'banana', 'cherry', 'fig'])[1 + i % 4] COLLATE "en-x-icu" """)
    check(db, "t WHERE v < 'C'", "collation|code point")


def test_equality_follows_a_collation_that_ignores_letter_case(db):
    # PostgreSQL manual, "Collation Support": Nondeterministic Collations.
    db.execute("CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    make(db, "(ARRAY['Ann', 'Bob'])[1 + i % 2] COLLATE blind")
    check(db, "t WHERE v = 'bob'", "collation|letter case")


@pytest.mark.parametrize(
    ("value", "condition", "refusal"),
    [
        ("(i / 10.0)::real", "v IN (0.1, 0.2)", "the type real"),
        ("(i / 10.0)::float8", "v <= 0.7::real", None),
        ("(i / 10.0)::real", "v::numeric = 0.1", "a cast of a column"),
        ("i", "v = ANY (ARRAY[1.4, 2.6]::int[])", None),
        ("chr(97 + i % 2)::varchar", "v = 'abc'::varchar(1)", "a cast"),
        ("md5(i::text)::uuid", "v = 'c4ca4238a0b923820dcc509a6f75849b'", None),
        ("12345678901234567 + i / 100.0", "v = 12345678901234567.01", "precision"),
    ],
)
def test_constants_and_casts_are_converted_as_the_server_converts_them(db, value, condition, refusal):
    # PostgreSQL manual, "Type Conversion", and "Data Types": Numeric, Character and UUID.
    make(db, value)
    check(db, f"t WHERE {condition}", refusal)


@pytest.mark.parametrize(
    ("value", "condition"),
    [
        pytest.param("(ARRAY['t', 'f'])[1 + i % 2]", "v = 'true'", id="like_booleans"),
        pytest.param("(date '2024-01-01' + i % 2)::text", "v >= '2024-01-01 00:00'", id="like_dates"),
    ],
)
def test_a_text_column_is_compared_as_text_whatever_its_values_look_like(db, value, condition):
    # PostgreSQL manual, "Type Conversion": Operators. The declared type picks the operator.
    make(db, value)
    check(db, f"t WHERE {condition}")


def test_only_leaves_out_the_rows_of_child_tables(db):
    # PostgreSQL manual, "Inheritance".
    make(db, "i")
    db.execute("CREATE TABLE child () INHERITS (t); INSERT INTO child SELECT * FROM t")
    check(db, "ONLY t WHERE i <= 10", r"\bONLY\b|inherit")


def test_the_scan_of_a_parents_own_rows_is_not_taken_for_the_count_with_its_children(db, tmp_path):
    # PostgreSQL manual, "Inheritance" and "Using EXPLAIN": an Append scans the parent and each child.
    make(db, "i")
    db.execute("CREATE TABLE child () INHERITS (t); INSERT INTO child SELECT * FROM t")
    model = cardinality.learn(plans(db, "t", tmp_path / "plans.json"), source=db)
    assert (model.queries, model.skipped, model.estimate("i <= 5").value) == (3, {}, 10)


def test_plans_of_a_partitioned_table_teach_that_table(db, tmp_path):
    # PostgreSQL manual, "Table Partitioning": a plan names the partitions, and a query names the parent.
    db.execute("""CREATE TABLE t (i int) PARTITION BY RANGE (i);
        CREATE TABLE early PARTITION OF t FOR VALUES FROM (1) TO (21);
        CREATE TABLE late PARTITION OF t FOR VALUES FROM (21) TO (41);
        INSERT INTO t SELECT generate_series(1, 40)""")
    check(db, "t WHERE i <= 25", log=plans(db, "t", tmp_path / "plans.json"))


def test_a_column_of_large_values_that_no_query_uses_is_not_held_in_memory_whole(db):
    # Psycopg's documentation, "Cursor types": a client-side cursor receives the whole result at once.
    db.execute("""CREATE TABLE t AS SELECT n % 40 AS i, repeat(md5(n::text), 512)::bytea AS attachment
        FROM generate_series(1, 4000) n""")  # 62.5 MiB
    learn(db)  # So that imports and compilation do not count.
    tracemalloc.start()
    try:
        learn(db)
        peak_mib = tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()
    assert peak_mib < 40
