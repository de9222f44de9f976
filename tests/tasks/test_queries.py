import datetime
import operator
import sqlite3
import sys
import types

import duckdb
import numpy as np
import pytest

from jtc import InputError
from jtc.sql import csv_files, formula
from jtc.tasks import QueryTask, generate

ROWS = 300
OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
FORMS = {
    "a AND b AND c": lambda a, b, c: a & b & c,
    "a and b or c": lambda a, b, c: (a & b) | c,
    "a OR b AND c": lambda a, b, c: a | (b & c),
    "a OR b OR c": lambda a, b, c: a | b | c,
    "(a OR (b)) AND c": lambda a, b, c: (a | b) & c,
}
AXES = {
    "a": {"column": "size", "comparisons": ["<=", ">"], "thresholds": [4.5, -1, 7]},
    "b": {"column": "name", "comparisons": [">=", "!="], "thresholds": ["O'Hara", "Z"]},
    "c": {"column": "day", "comparisons": ["<", "="], "thresholds": [datetime.date(2024, 1, 9)]},
}


@pytest.fixture(scope="module")
def columns():
    """Each column's values, and where it is not NULL."""
    random = np.random.default_rng(0)
    size = random.integers(10, size=ROWS)
    values = {
        "size": size,
        "name": random.choice(["Ng", "O'Hara", "Élan", 'say "hi", then', "zed"], ROWS),
        "day": (np.datetime64("2024-01-01") + (size + random.integers(9, size=ROWS)).astype("m8[D]")).astype(
            str
        ),
        "owner": random.integers(40, size=ROWS),
    }
    return {name: (cells, random.random(ROWS) > 0.15) for name, cells in values.items()}


def filled(connection, columns):
    connection.execute("CREATE TABLE things (size INTEGER, name TEXT, day DATE, owner INTEGER)")
    rows = zip(
        *(np.where(present, cells.astype(object), None) for cells, present in columns.values()), strict=True
    )
    connection.execute(f"INSERT INTO things VALUES {', '.join(['(?, ?, ?, ?)'] * ROWS)}", sum(rows, ()))
    connection.commit()
    return connection


@pytest.fixture(scope="module")
def every_source(columns, tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's [here]")
    filled(sqlite3.connect(folder / "things.db"), columns).close()
    with filled(duckdb.connect(folder / "shop.duckdb"), columns) as connection:
        connection.table("things").write_csv(str(folder / "things.csv"))
        connection.table("things").write_parquet(str(folder / "things.parquet"))
    files = {name: folder / name for name in ("things.db", "shop.duckdb", "things.csv", "things.parquet")}
    return files | {
        "sqlite": filled(sqlite3.connect(":memory:"), columns),
        "duckdb": filled(duckdb.connect(), columns),
    }


def by_numpy(task, columns, form, distinct, rows=slice(None)):
    result = np.empty(task.grid.shape)
    for cell in np.ndindex(task.grid.shape):
        passing = []
        for name, (comparison, threshold) in task.grid.params(cell).items():
            values, present = columns[AXES[name]["column"]]
            passing.append((OPERATORS[comparison](values, threshold) & present)[rows])
        chosen, (owners, present) = form(*passing), columns["owner"]
        result[cell] = len({*owners[rows][chosen & present[rows]]}) if distinct else chosen.sum()
    return result


@pytest.mark.parametrize("distinct", ["", "owner"])
@pytest.mark.parametrize("where", FORMS)
@pytest.mark.parametrize("source", ["sqlite", "duckdb"])
def test_counts_equal_numpys(every_source, columns, source, where, distinct):
    task = QueryTask(source=every_source[source], tables="things", where=where, axes=AXES, distinct=distinct)
    expected = by_numpy(task, columns, FORMS[where], distinct)
    assert np.array_equal(generate(task).values, expected)
    assert expected.min() == 0 or where != "a AND b AND c"


@pytest.mark.parametrize("source", ["things.db", "shop.duckdb", "things.csv", "things.parquet", "large"])
def test_every_kind_of_file_gives_the_same_counts_and_is_only_read(
    every_source, columns, source, monkeypatch
):
    if source == "large":
        monkeypatch.setattr(csv_files, "LARGE_BYTES", 0)
    path = every_source.get(source, every_source["things.csv"])
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    with QueryTask(source=path, where="a OR b AND c", axes=AXES) as task:
        assert np.array_equal(generate(task).values, by_numpy(task, columns, FORMS["a OR b AND c"], ""))
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_a_join_of_two_files(every_source, columns, tmp_path):
    (tmp_path / "owners.csv").write_text("id;size\n" + "".join(f"{owner};0,5\n" for owner in [*range(20), 3]))
    source, join = [every_source["things.parquet"], tmp_path / "owners.csv"], [("owner", "owners.id")]
    task = QueryTask(source=source, join=join, axes={**AXES, "a": {**AXES["a"], "column": "Things.Size"}})
    owners, present = columns["owner"]
    rows = np.concatenate([np.flatnonzero(present & (owners < 20)), np.flatnonzero(present & (owners == 3))])
    assert np.array_equal(generate(task).values, by_numpy(task, columns, FORMS["a AND b AND c"], "", rows))
    with pytest.raises(InputError, match=r"Write things\.size or owners\.size"):
        QueryTask(source=source, join=join, axes=AXES)
    with pytest.raises(InputError, match="Nothing in `join` links the table 'owners'"):
        QueryTask(source=source, where="name")


@pytest.mark.parametrize("source", ["sqlite", "duckdb"])
def test_quantiles_cut_the_rows_evenly(every_source, columns, source):
    axes = {name: {"quantiles": 3, "comparisons": "<="} for name in ("size", "name", "day")}
    task = QueryTask(source=every_source[source], tables="things", axes=axes)
    for name, predicate in task.predicates.items():
        parts = np.array_split(np.sort(columns[name][0][columns[name][1]]), 4)
        assert predicate.thresholds == tuple(sorted({part[-1] for part in parts[:-1]}))
    assert {*task.grid.ordered} == {*axes}


def test_two_comparisons_make_two_runs_and_no_ordered_axis(every_source):
    grid = QueryTask(
        source=every_source["sqlite"], tables="things", axes={"size": {"thresholds": [5, 2]}}
    ).grid
    assert grid.axes["size"] == (("<=", 2), ("<=", 5), (">=", 2), (">=", 5))
    assert not grid.ordered


@pytest.mark.parametrize("style", ["sqlite", "duckdb", "named", "pyformat"])
def test_quotes_in_names_and_values_stay_text(style, monkeypatch):
    connection = duckdb.connect() if style == "duckdb" else sqlite3.connect(":memory:")
    connection.execute('CREATE TEMP TABLE "my ""own"" table" ("it\'s 5% ""net""?" TEXT)')
    for value in ("x' OR '1'='1", "plain", "plain"):
        connection.execute('INSERT INTO "my ""own"" table" VALUES (?)', [value])

    class Cursor(sqlite3.Cursor):
        def execute(self, sql, values):
            assert isinstance(values, dict) == (style == "named")
            return super().execute(sql % (("?",) * len(values)) if style == "pyformat" else sql, values)

    monkeypatch.setitem(sys.modules, "driver", types.SimpleNamespace(paramstyle=style))
    other = type(
        "Connection", (), {"__module__": "driver.core", "cursor": lambda _: connection.cursor(Cursor)}
    )
    task = QueryTask(
        source=connection if style in ("sqlite", "duckdb") else other(),
        tables='my "own" table',
        axes={'it\'s 5% "net"?': {"comparisons": "=", "thresholds": ["plain", "x' OR '1'='1"]}},
    )
    assert generate(task).values.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("connect", "kind", "cells"),
    [
        (duckdb.connect, "TIMESTAMP", ["2024-01-01 23:00:00", "2024-01-02 00:00:00", "2024-01-02 09:30:00"]),
        (
            duckdb.connect,
            "TIMESTAMPTZ",
            ["2024-01-02 01:00:00+02", "2024-01-01 19:00:00-05", "2024-01-02 09:30:00Z"],
        ),
        (sqlite3.connect, "TEXT", ["2024-01-01T23:00:00", "2024-01-02T00:00:00", "2024-01-02T09:30:00"]),
    ],
)
def test_times_compare_as_times(connect, kind, cells):
    connection = connect(":memory:")
    connection.execute(f"CREATE TABLE log (moment {kind})")
    connection.execute("INSERT INTO log VALUES (?), (?), (?)", cells)
    axes = {"moment": {"comparisons": ["<", "<="], "thresholds": ["2024-01-02", "2024-01-02T10:30+01:00"]}}
    assert generate(QueryTask(source=connection, tables="log", axes=axes)).values.tolist() == [1, 2, 2, 3]


def test_codes_and_long_numbers_in_a_csv_stay_distinct(tmp_path):
    (tmp_path / "t.csv").write_text(f"x,code,id\n1,007,{2**53}\nNA,7,{2**53 + 1}\n")
    assert [
        QueryTask(source=tmp_path / "t.csv", where="x", distinct=name).most for name in ("x", "code", "id")
    ] == [1, 2, 2]


def test_other_columns_show_whether_a_point_marks_thousands(tmp_path):
    (tmp_path / "t.csv").write_text("price;units\n0,25;3\n19,99;1.500\n")
    assert QueryTask(source=tmp_path / "t.csv", where="units").predicates["units"].thresholds == (3, 1500)


def test_random_bracketings_mean_what_they_mean_in_sql():
    random, connection = np.random.default_rng(0), sqlite3.connect(":memory:")

    def text(depth):
        if not depth or random.random() < 0.2:
            return random.choice(["0", "1"])
        joined = f"{text(depth - 1)} {random.choice(['AND', 'or'])} {text(depth - 1)}"
        return f"({joined})" if random.random() < 0.4 else joined

    for where in (text(4) for _ in range(200)):
        theirs, ours = connection.execute(
            f"SELECT {where}, {formula.spell(formula.parse(where), str)}"
        ).fetchone()
        assert theirs == ours


def test_ctrl_c_inside_duckdb_is_no_failed_cell(every_source, monkeypatch):
    task = QueryTask(source=every_source["duckdb"], tables="things", where="size")

    def interrupted(*_):
        raise RuntimeError("Query interrupted")

    monkeypatch.setattr(duckdb.DuckDBPyConnection, "execute", interrupted)
    with pytest.raises(KeyboardInterrupt):
        generate(task)


def test_a_journal_of_a_changed_table_is_refused(tmp_path):
    def run(text):
        (tmp_path / "t.csv").write_text(text)
        generate(QueryTask(source=tmp_path / "t.csv", axes={"x": {"thresholds": 2}}), tmp_path / "t.npz")

    run("x,y\n1,1\n2,1\n9,1\n")
    with pytest.raises(InputError, match="differs in: data"):
        run("x,y\n1,1\n3,1\n9,1\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"where": "sise"}, "Unknown column 'sise'. Did you mean size"),
        ({"where": "size", "distinct": "ownr"}, "Unknown column 'ownr'"),
        ({"where": "size", "tables": "thing"}, "Did you mean things"),
        ({"axes": {"size": {"thresholds": ["3"]}}}, "'size' holds numbers, so '3' cannot"),
        ({"axes": {"size": {"thresholds": [float("nan")]}}}, "so nan cannot"),
        ({"axes": {"name": {"thresholds": [3]}}}, "'name' holds text, so 3 cannot"),
        ({"axes": {"day": {"thresholds": ["01/02/2024"]}}}, "'day' holds dates .* '01/02/2024'"),
        ({"axes": {"size": {"thresholds": []}}}, "number of thresholds of 'size'"),
        ({"axes": {"size": {"comparisons": "LIKE"}}}, "Unknown comparison 'LIKE'"),
        ({"axes": {"size": {"treshold": 1}}}, "Did you mean thresholds"),
        ({"where": "size", "axes": {"name": {}}}, "'name' is not in where"),
        ({"where": "size <= 3"}, "expected AND or OR at '<='"),
        ({"where": "(size OR name"}, "closing bracket at its end"),
        ({"where": "size AND"}, "expected a name"),
        ({"where": "(" * 5000}, "more than 200"),
        ({}, "Name the columns"),
    ],
)
def test_mistakes_are_named(every_source, arguments, message):
    with pytest.raises(InputError, match=message):
        QueryTask(source=every_source["things.db"], **arguments)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n", "table mine in mine.csv is empty"),
        ("x,y\n,1\n,2\n", "'x' is NULL in every row"),
        (
            "x,y\n" + "".join(f"{row},1\n" for row in range(50)) + "unknown,1\n",
            "'x' looks numeric .* 'unknown'",
        ),
        ("x,y\n01/02/2024,1\n03/01/2024,2\n", "'x' holds text from '01/02/2024' .* dates"),
        ("x;y\n950;1\n1.500;2\n", "'x' looks numeric .* '1.500'"),
        ("x,y\n2024-02-01,1\nsoon,2\n", "'x' mixes types"),
    ],
)
def test_a_table_that_would_mislead_is_refused(tmp_path, text, message):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        QueryTask(source=tmp_path / "mine.csv", where="x")
