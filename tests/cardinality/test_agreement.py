"""Counts from files, SQLite and plans are those of the source, or are refused."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import sysconfig
from pathlib import Path

import pytest

import jtc
from jtc import cardinality

LOG = [(f"age < {age}", 4 * age) for age in (10, 20, 30, 40)]  # Of 200 rows, whose ages are 0 to 49.
JTC = shutil.which("jtc", path=sysconfig.get_path("scripts")) or "jtc"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def count(model, query):
    """The estimate, or None if the query is refused."""
    try:
        return model.estimate(query).value
    except jtc.InputError:
        return None


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    source = tmp_path_factory.mktemp("source") / "people.csv"
    rows = (f"{n % 50},{n % 20 + 0.5},{['anna', 'bert'][n % 2]}\n" for n in range(200))
    source.write_text("age,price,name\n" + "".join(rows))
    return cardinality.learn(LOG, source=source)


def test_a_columns_type_does_not_depend_on_the_size_of_its_file():
    counts = []
    for padding in (1, 17_000):  # The second file is just over 32 MiB.
        rows = (f'{n // 10 % 50},"{100.5 * (n % 20):,.2f}",{"x" * padding}\n' for n in range(2000))
        Path("orders.csv").write_text("age,amount,text\n" + "".join(rows))
        learnt = cardinality.learn([(query, 10 * rows) for query, rows in LOG], source="orders.csv")
        counts.append(count(learnt, "amount > 1000"))
    Path("orders.csv").unlink()
    assert counts == [1000, 1000]


def test_the_rows_of_a_partial_index_are_not_taken_for_the_whole_table():
    scan = {
        "Node Type": "Index Scan",
        "Index Name": "people_unpaid",
        "Relation Name": "people",
        "Alias": "people",
    }
    scan |= {"Parallel Aware": False, "Actual Rows": 7, "Actual Loops": 1}
    Path("plan.json").write_text(json.dumps([{"Plan": scan}]))  # It shows no condition: the index holds that.
    rows = (f"SELECT * FROM people WHERE {query},{rows}\n" for query, rows in LOG)
    Path("log.csv").write_text("query,count\nSELECT COUNT(*) FROM people,200\n" + "".join(rows))
    learnt = cardinality.learn(["log.csv", "plan.json"])
    assert learnt.estimate("SELECT COUNT(*) FROM people").value == pytest.approx(200, rel=0.2)


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("age = ANY(ARRAY[1.6, 2.6]::int[])", 8),
        ("price < 10.5::numeric(5)", 110),
        ("name = 'annabel'::varchar(4)", None),  # PostgreSQL cuts the text, and DuckDB does not.
    ],
)
def test_a_cast_of_a_constant_is_applied_as_in_postgresql_or_refused(model, query, rows):
    assert count(model, query) == rows


def test_sqlites_case_blind_column_is_refused():
    with contextlib.closing(sqlite3.connect("people.db")) as database, database:
        database.execute("CREATE TABLE people (name TEXT COLLATE NOCASE, age INT)")
        rows = [(["Ann", "ann", "ANN", "bob"][n % 4], n % 50) for n in range(200)]
        database.executemany("INSERT INTO people VALUES (?, ?)", rows)
    with pytest.raises(jtc.InputError, match="letter case"):
        cardinality.learn(LOG, source="people.db").estimate("name = 'ann'")


def test_a_short_query_with_nested_calls_is_refused_in_seconds(model):
    model.save("model.npz")
    query = "age = ANY(" + "ARRAY[" * 28 + "3" + "]" * 28 + ")"
    command = [JTC, "cardinality", "estimate", "model.npz", query]
    assert b"too deeply" in subprocess.run(command, capture_output=True, timeout=20, check=False).stderr
