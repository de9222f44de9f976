import json
import subprocess
import traceback
import zipfile

import numpy as np
import pytest

from jtc import InputError, cardinality
from jtc.cardinality import intervals, logs, plans
from jtc.cli import main
from jtc.sql import shapes, sources
from jtc.tasks import QueryTask, generate

from . import postgres_server, workload
from .postgres_server import PASSWORD
from .workload import JOIN

psycopg = pytest.importorskip("psycopg")
AXES = {"age": {}, "city": {"quantiles": 2}, "since": {"quantiles": 2}, "member": {"comparisons": "="}}


def test_a_grid_has_the_counts_that_duckdb_gives(url, duck):
    with QueryTask(source=url, tables="people", axes=AXES) as task:
        expected = QueryTask(source=duck, tables="people", axes=AXES)
        assert task.predicates == expected.predicates
        assert np.array_equal(generate(task).values, generate(expected).values)


def test_a_connection_is_left_as_it_was_found(db):
    db.row_factory = psycopg.rows.dict_row
    assert QueryTask(source=db, tables="people", where="age").rows == workload.ROWS
    assert db.info.transaction_status.name == "IDLE"
    db.execute("DELETE FROM people WHERE id >= 10")
    with pytest.raises(InputError, match="nobody"):
        QueryTask(source=db, tables="nobody", where="age")
    assert QueryTask(source=db, tables="people", where="age").rows == 10
    assert db.info.transaction_status.name == "INTRANS"


def test_columns_of_every_type_count_as_in_postgresql(db):
    db.execute("""CREATE SCHEMA other; CREATE TABLE other."Odd %" AS SELECT (i / 10.0)::real AS r,
        (i / 10.0)::numeric(5, 2) AS n, chr(97 + i % 3)::char(4) AS c, md5(i::text)::uuid AS u,
        '{}'::json AS j,
        timestamptz '2024-01-01 00:00+00' + i * interval '5 hours' AS t FROM generate_series(1, 20) i""")
    start = 'SELECT COUNT(*) FROM other."Odd %"'
    known = workload.schema_of(db, [shapes.parse(start)])
    texts = [
        "r <= 0.1",
        "r = '0.1'",
        "r = 0.3::real",
        "n = 0.3",
        "n < 1.1",
        "c = 'a'",
        "c = 'a   '",
        "c > 'a'",
    ]
    texts += ["u = 'c4ca4238-a0b9-2382-0dcc-509a6f75849b'", "u = 'C4CA4238-A0B9-2382-0DCC-509A6F75849B'"]
    texts += ["t < '2024-01-02 06:00+05'", "t::date = '2024-01-02'"]
    for text in (f"{start} WHERE {text}" for text in texts):
        assert known.proven(*known.bind(shapes.parse(text))) == db.execute(text).fetchone() * 2, text
    with pytest.raises(InputError, match="cannot model"):
        known.bind(shapes.parse("j IS NULL"))


@pytest.mark.parametrize(
    "settings",
    [
        "enable_seqscan = on",
        "enable_hashjoin = off",
        "enable_hashjoin = off; SET enable_mergejoin = off",
        "parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0",
    ],
)
def test_every_count_in_a_plan_is_that_of_its_query(db, settings, tmp_path):
    random = np.random.default_rng(0)
    queries = [f"SELECT * FROM people WHERE {workload.condition(random)}" for _ in range(30)]
    queries += [workload.join_query(random) for _ in range(10)]
    queries += ["SELECT * FROM people WHERE pay > 9 LIMIT 3", JOIN.replace("JOIN", "LEFT JOIN")]
    db.execute(f"SET {settings}")
    plans_of(db, queries, tmp_path / "plans.json")
    db.rollback()

    logged, skipped = logs.read(tmp_path / "plans.json", plans.layout(sources.open_source(db)))
    assert len(logged) > 35
    assert [*skipped] == ["no scan that ran to its end, as under LIMIT"]
    known = workload.schema_of(db, [entry.query for entry in logged])
    for entry in logged:
        rounding = 2 * settings.startswith("parallel")  # A plan has the rounded mean of its workers' rows.
        assert abs(db.execute(entry.text).rowcount - entry.rows) <= rounding, entry.text
        least, most = known.proven(*known.bind(entry.query))
        assert intervals.is_about(entry.rows, least, most), entry.text


@pytest.mark.parametrize("options", [["--csv"], ["-At"], ["--expanded"]])
def test_plans_in_each_of_psqls_formats(url, db, options, tmp_path):
    query = "SELECT * FROM people WHERE city = 'L''Aquila' OR age > 60"
    command = ["--output", tmp_path / "plan", "--command", f"EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) {query}"]
    subprocess.run([postgres_server.programs() / "psql", "--no-psqlrc", *options, *command, url], check=True)
    [entry], _ = logs.read(tmp_path / "plan")
    assert entry.rows == db.execute(query).rowcount == db.execute(entry.text).rowcount


def plans_of(db, queries, path, form="ANALYZE"):
    found = [db.execute(f"EXPLAIN ({form}, FORMAT JSON) {query}").fetchone()[0] for query in queries]
    path.write_text("\n".join(map(json.dumps, found)))
    return path


def read_with(db, path):
    """The queries of the plans, each of which must have the count that the server gives."""
    logged, skipped = logs.read(path, plans.layout(sources.open_source(db)))
    assert [db.execute(entry.text).rowcount for entry in logged] == [entry.rows for entry in logged]
    return logged, skipped


@pytest.mark.parametrize("form", ["ANALYZE", "ANALYZE, VERBOSE"])
def test_plans_of_partitions_and_heirs_are_queries_on_the_table_that_was_named(db, form, tmp_path):
    db.execute("""CREATE TABLE t (i int, j int) PARTITION BY RANGE (i);
        CREATE TABLE early PARTITION OF t FOR VALUES FROM (1) TO (21);
        CREATE TABLE late PARTITION OF t FOR VALUES FROM (21) TO (41) PARTITION BY RANGE (i);
        CREATE TABLE later PARTITION OF late FOR VALUES FROM (21) TO (31);
        CREATE TABLE latest PARTITION OF late FOR VALUES FROM (31) TO (41);
        INSERT INTO t SELECT i, i % 3 FROM generate_series(1, 40) i;
        CREATE TABLE parent AS TABLE t; CREATE TABLE child () INHERITS (parent); INSERT INTO child TABLE t""")
    expected = {
        "t WHERE i < 9": ["t"],
        "t WHERE j = 1": ["t"],
        "t x WHERE j = 1": ["t"],
        "late WHERE j = 1": ["late"],
        "early WHERE j = 1": ["early"],
        "parent WHERE j = 1": ["parent"],
        "t JOIN parent p ON t.i = p.j WHERE t.j > 0": ["parent", "t"],
    }
    for rest, tables in expected.items():
        logged, skipped = read_with(db, plans_of(db, [f"SELECT * FROM {rest}"], tmp_path / "plan", form))
        assert (sorted(table.name for table in logged[0].query.tables), skipped) == (tables, {}), rest
    for rest in ("ONLY parent", "t x WHERE i < 9", "late x"):
        with pytest.raises(InputError, match=r"inherit|partition"):
            read_with(db, plans_of(db, [f"SELECT * FROM {rest}"], tmp_path / "plan", form))


@pytest.mark.parametrize("off", ["bitmapscan", "indexscan"])
def test_a_scan_of_a_partial_index_has_the_indexs_condition(db, off, tmp_path):
    db.execute(
        f"CREATE INDEX members ON people (pay) WHERE member; SET enable_seqscan = 0; SET enable_{off} = 0"
    )
    queries = [f"SELECT * FROM people WHERE {each}" for each in ("member", "member AND pay > 50", "age = 30")]
    logged, _ = read_with(db, path := plans_of(db, queries, tmp_path / "plans"))
    assert [entry.rows for entry in logged] == [db.execute(query).rowcount for query in queries]
    logged, skipped = logs.read(path)  # Only a bitmap's plan repeats the condition.
    assert (len(logged), skipped.total()) == ((1, 2) if off == "bitmapscan" else (3, 0))
    assert all(db.execute(entry.text).rowcount == entry.rows for entry in logged)


def test_a_grid_takes_no_threshold_that_only_the_server_could_place(db, tmp_path):
    db.execute("""SET TIME ZONE 'Asia/Tokyo';
        CREATE TABLE t AS SELECT chr(97 + i % 9) COLLATE "en-x-icu" AS w,
        timestamptz '2024-01-01 00:00+00' + i * interval '1 hour' AS at FROM generate_series(1, 90) i""")
    axes = {"w": {"thresholds": ["b", "e"]}, "at": {"quantiles": 3}}
    cardinality.fit(task := QueryTask(source=db, tables="t", axes=axes), 1.0).save(tmp_path / "model.npz")
    model, query = (
        cardinality.load(tmp_path / "model.npz"),
        {"w": ("<=", "e"), "at": ("<=", "2024-01-02T20:00+09")},
    )
    [(count,)] = db.execute("SELECT COUNT(*) FROM t WHERE w <= 'e' AND at <= '2024-01-02 20:00'")
    assert model.estimate(query).low <= task.count(query) == count <= model.estimate(query).high
    with pytest.raises(InputError, match="collation en-x-icu"):
        model.estimate({**query, "w": ("<=", "C")})
    with pytest.raises(InputError, match="Asia/Tokyo"):
        model.estimate({**query, "at": ("<=", "2024-01-02 20:00")})
    with pytest.raises(InputError, match="collation"):
        cardinality.fit(QueryTask(source=db, tables="t", axes={**axes, "w": {"thresholds": ["b", "E"]}}), 1.0)


def test_a_wide_column_is_fetched_only_if_a_query_uses_it(db):
    db.execute(
        "CREATE TABLE t AS SELECT i, repeat(nullif(i, 7)::text, 2000) AS w FROM generate_series(1, 400) i"
    )
    unused, used = (
        workload.schema_of(db, [shapes.parse(f"SELECT * FROM t WHERE {name} ISNULL")]) for name in "iw"
    )
    assert [len(known.columns[1].values) for known in (unused, used)] == [0, 399]
    assert unused.proven(*unused.bind(shapes.parse("w IS NULL"))) == (1, 1)
    assert unused.proven(*unused.bind(shapes.parse("w = 'a'"))) == (0, 399)


def test_ranges_in_an_order_of_the_databases_own_are_refused(db):
    db.execute("CREATE TYPE size AS ENUM ('small', 'medium', 'large'); CREATE TABLE shirts (s size)")
    db.execute("INSERT INTO shirts VALUES ('small'), ('medium'), ('large'), ('large')")
    known = workload.schema_of(db, [shapes.parse("s = 'large'")])
    assert known.proven(*known.bind(shapes.parse("s <> 'small'"))) == (3, 3)
    with pytest.raises(InputError, match="does not sort by code point"):
        known.bind(shapes.parse("s < 'large'"))


def test_learning_from_psqls_output_stores_no_password(url, db, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    queries = [workload.condition(random) for _ in range(300)]
    script = "".join(
        f"EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM people WHERE {each};\n" for each in queries[:250]
    )
    psql = [postgres_server.programs() / "psql", "--no-psqlrc", "--output=plans.txt", url]
    subprocess.run(psql, input=script, encoding="utf-8", check=True)
    main(["cardinality", "learn", "plans.txt", f"--source={url}"])
    estimates = cardinality.load("plans_model.npz").estimate(queries[250:]).value
    assert np.median(cardinality.q_error(estimates, workload.counts(db, queries[250:]))) < 1.05

    main(["cardinality", "fit", url, "--tables=people", "--where=age AND pay", "--fraction=0.2"])
    written = [str(capsys.readouterr())]
    for path in tmp_path.iterdir():
        written += [
            path.name,
            np.load(path)["about"].item() if zipfile.is_zipfile(path) else path.read_text(),
        ]
    assert {"people_model.npz", "plans_model.npz"} < {*written}
    assert any('"cell"' in text for text in written)  # The journal.
    assert PASSWORD not in "".join(written)


def test_no_message_shows_a_password(url):
    log = [("age > 5", 1)]
    for arguments, message in [
        ((log, url.replace(PASSWORD, f"{PASSWORD}x")), "authentication failed"),
        ((log, url.replace("/postgres?", "/absent?")), '"absent" does not exist'),
        ((log, url.replace(PASSWORD, f"{PASSWORD}%zz")), "not of the form"),
        ((log, url.replace(PASSWORD, f"a@{PASSWORD}")), "write @ as %40"),
        ((log, url.replace("postgresql", "mysql")), "must start with postgresql"),
        ((log, [url, url]), "the only source"),
        ((url,), "where a file is needed"),
    ]:
        with pytest.raises(InputError, match=message) as raised:
            cardinality.learn(*arguments)
        assert PASSWORD not in "".join(traceback.format_exception(raised.value))
