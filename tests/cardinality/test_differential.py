"""Random tables and conditions of every supported type, against PostgreSQL, SQLite and DuckDB.

Every bound that jtc proves must hold the engine's count. Set JTC_CASES=10000 for a longer run, and use -s.
"""

import collections
import contextlib
import os
import random
import sqlite3

import duckdb
import pytest

from jtc import InputError
from jtc.sql import reading, shapes

from . import workload
from .workload import quoted

CASES, CASES_A_TABLE = int(os.environ.get("JTC_CASES", 1500)), 50
ZONES = ["UTC", "UTC", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Sao_Paulo"]
WHOLE = ["-3", "0", "1", "2", "3", "40", "16777217"]
LONG = ["9007199254740992", "9007199254740993", "-9007199254740993", "12345678901234567"]
SHORT = ["0.1", "0.2", "0.30", "0.7", "1.5", "2.5", "-2.5", "2.0", "1.25", "0.125", "25e-1", "1e-1", "3e0"]
FINE = ["0.30000000000000004", "0.10000000149011612", "1.00000000000000000001", "12345678901234567.01"]
FINE += ["0.9007199254740993", "0.15838287025480557", "1.2345678", "0.3333333333333333333"]
WORDS = ["", "a", "a ", "A", "Ann", "ann", "b", "B", "é", "e\u0301", "f", "t", "true", "10", "9", "1.0", "ß"]
LABELS = ["small", "medium", "large"]
UUIDS = [f"c4ca4238-a0b9-2382-0dcc-509a6f75849{end}" for end in "0ab"]
DAYS = ["2018-11-04", "2024-01-01", "2024-01-02", "2024-03-10", "2024-11-03"]
TIMES = [f"{day} {time}" for day in DAYS for time in ("00:00:00", "01:30:00", "02:30:00", "23:00:00")]
ODD_TIMES = [f"{time}{end}" for time in TIMES[4:12] for end in ("+05", "-03:30", "+00", ".4", ".000001")]
NUMBERS, MOMENTS = [*WHOLE, *SHORT, *SHORT, *LONG, *FINE], [*DAYS * 6, *TIMES, *ODD_TIMES[::2], "infinity"]

# What a column of each family is compared with, and the types to which either side is cast.
FAMILIES = {
    "number": (
        NUMBERS,
        ["int", "bigint", "numeric", "numeric(5)", "numeric(9,1)", "real", "float8", "float"],
    ),
    "text": (WORDS, ["text", "varchar", "varchar(1)", "bpchar", "char(2)"]),
    "dated": ([*MOMENTS, "2024", "2024-01", "2024-01-02T00:00"], ["text", "date", "timestamp"]),
    "date": (MOMENTS, ["date", "timestamp", "timestamptz", "timestamp(0)"]),
    "boolean": (["true", "false", "t", "no", "1", "0"], ["boolean", "int"]),
    "enum": (LABELS, ["size", "text"]),
    "uuid": ([*UUIDS, UUIDS[1].upper(), UUIDS[2].replace("-", "")], ["uuid", "text"]),
}
COMMON = [
    ("int", "number", WHOLE),
    ("bigint", "number", WHOLE + LONG),
    ("numeric(12,2)", "number", WHOLE + SHORT),
    ("numeric(38,20)", "number", WHOLE + SHORT + FINE),
    ("real", "number", WHOLE + SHORT + FINE),
    ("float8", "number", WHOLE + SHORT + FINE + LONG),
    ("text", "text", WORDS),
    ("text", "text", ["t", "f"]),
    ("text", "dated", DAYS),
    ("text", "dated", TIMES),
    ("text", "dated", DAYS + TIMES),
    ("date", "dated", DAYS),
]
TYPED = [
    ("float8", "number", [*SHORT, "NaN", "Infinity", "-Infinity", "-0"]),
    ("date", "date", DAYS),
    ("timestamp", "date", TIMES + ODD_TIMES[3::5]),
    ("timestamptz", "date", TIMES + ODD_TIMES),
    ("timestamptz", "date", TIMES),
    ("boolean", "boolean", ["true", "false"]),
    ("size", "enum", LABELS),
    ("uuid", "uuid", UUIDS),
]
TEXTS = {
    "postgres": [
        "varchar(5)",
        "char(5)",
        'text COLLATE "en-x-icu"',
        "text COLLATE blind",
        'text COLLATE "C"',
    ],
    "sqlite": ["text COLLATE NOCASE", "text COLLATE RTRIM", ""],
    "duckdb": ["text COLLATE NOCASE", "text COLLATE NOACCENT", "text COLLATE NFC", "text COLLATE de"],
}
OWN = {
    "postgres": [*TYPED, ("numeric", "number", [*SHORT, "NaN"]), ("timestamp(0)", "date", TIMES)],
    "sqlite": [
        ("", "number", WHOLE + SHORT + LONG),
        ("boolean", "boolean", ["0", "1"]),
        ("numeric", "text", ["#a", "a", "B"]),
    ],
    "duckdb": [*TYPED, *((f"timestamp_{unit}", "date", TIMES) for unit in ("s", "ms", "ns"))],
}


def constant(draw, engine, family, held):
    texts, casts = FAMILIES[family]
    text, roll = draw.choice(held if draw.random() < 0.4 else texts), draw.random()
    is_bare = family in ("number", "boolean") and text not in ("t", "no", "NaN", "Infinity", "-Infinity")
    literal = text if is_bare and draw.random() < 0.8 else quoted(text)
    if roll < 0.03:
        return "NULL"
    if roll < (0.1 if engine == "sqlite" else 0.3):
        return cast(draw, engine, literal, draw.choice(casts))
    if roll > 0.9 and family == "number":
        return f"({literal} {draw.choice('+-*')} {draw.choice(WHOLE + SHORT)})"
    if roll > 0.9 and family in ("date", "dated"):
        step = draw.choice(["1", "INTERVAL '1 day'", "INTERVAL '1 month'", "INTERVAL '24 hours'"])
        return draw.choice(
            [f"DATE({literal})", f"({cast(draw, engine, literal, draw.choice(casts))} + {step})"]
        )
    return literal


def cast(draw, engine, text, target):
    return f"CAST({text} AS {target})" if engine == "sqlite" or draw.random() < 0.5 else f"({text})::{target}"


def predicate(draw, engine, name, family, held):
    a, b = (constant(draw, engine, family, held) for _ in range(2))
    if (roll := draw.random()) < 0.12:
        name = cast(draw, engine, name, draw.choice(FAMILIES[family][1]))
    elif roll < 0.25 and family in ("date", "dated"):
        name = f"date({name})"
    sign, negation = draw.choice(["<", "<=", ">", ">=", "=", "=", "<>"]), draw.choice(["", "", "NOT "])
    forms = [f"{name} {sign} {a}"] * 6 + [f"{a} {sign} {name}", f"{name} IS {negation}NULL"]
    forms += [f"{name} {negation}BETWEEN {a} AND {b}", f"{name} IS {negation}DISTINCT FROM {a}"]
    forms += [f"{name} {negation}IN ({a}, {b})", f"{name} IN ({a})", f"({name} {sign} {a}) IS {negation}TRUE"]
    if engine != "sqlite":
        array = draw.choice([f"ARRAY[{a}, {b}]", quoted("{" + ",".join(f'"{x}"' for x in held[:2]) + "}")])
        forms += [f"{name} = ANY ({array})", f"{name} <> ALL ({array}::{draw.choice(FAMILIES[family][1])}[])"]
    return draw.choice(forms)


def fill(draw, connection, engine, columns):
    if engine != "sqlite":
        connection.execute(f"SET TimeZone = '{draw.choice(ZONES)}'")
    connection.execute("DROP TABLE IF EXISTS t")
    connection.execute(
        f"CREATE TABLE t ({', '.join(f'{name} {kind}' for name, (kind, *_) in columns.items())})"
    )

    def cell(kind, family, held):
        text = draw.choice(held)
        return "NULL" if draw.random() < 0.1 else text if (kind, family) == ("", "number") else quoted(text)

    rows = (f"({', '.join(cell(*column) for column in columns.values())})" for _ in range(30))
    connection.execute(f"INSERT INTO t VALUES {', '.join(rows)}")


@pytest.fixture(params=["postgres", "sqlite", "duckdb"])
def source(request):
    """An engine's name, a connection, and a context in which a statement may fail."""
    if request.param == "postgres":
        connection = request.getfixturevalue("db")
        connection.execute(
            "CREATE COLLATION blind (provider=icu, locale='und-u-ks-level2', deterministic=false)"
        )
    else:
        connection = (sqlite3 if request.param == "sqlite" else duckdb).connect(":memory:")
        request.addfinalizer(connection.close)
    if request.param != "sqlite":
        connection.execute(f"CREATE TYPE size AS ENUM ({', '.join(map(quoted, LABELS))})")
    return request.param, connection, getattr(connection, "transaction", contextlib.nullcontext)


def test_every_proven_bound_holds_the_engines_count(source, monkeypatch):
    engine, connection, guard = source
    kinds = [*COMMON, *OWN[engine], *((kind, "text", WORDS) for kind in TEXTS[engine])]
    tally, certain, wrong, seed = collections.Counter(), set(), [], 0
    while tally["certain"] + tally["bounded"] + tally["refused"] < CASES:
        draw, seed = random.Random(f"{engine} {seed}"), seed + 1
        columns = {"a": kinds[seed % len(kinds)], "b": draw.choice(kinds)}
        fill(draw, connection, engine, columns)
        monkeypatch.setattr(reading, "MAX_VALUES", draw.choice([4, 100, 100, 100]))
        known = workload.schema_of(connection, [shapes.parse("SELECT * FROM t")])
        # Under such a collation only IS NULL is answered, which is seldom drawn.
        if any(column.name == "a" and column.type.is_blind for column in known.columns):
            [(nulls,)] = connection.execute("SELECT COUNT(*) FROM t WHERE a IS NULL").fetchall()
            assert known.proven(*known.bind(shapes.parse("a IS NULL"))) == (nulls, nulls)
            certain.add(columns["a"][0])
        for _ in range(CASES_A_TABLE):
            names = draw.choice(["a", "a", "a", "a", "b", "aa", "ab"])
            parts = [predicate(draw, engine, name, *columns[name][1:]) for name in names]
            condition = draw.choice(["{}", "{}", "NOT ({})"]).format(
                draw.choice([" AND ", " OR "]).join(parts)
            )
            try:
                least, most = known.proven(*known.bind(shapes.parse(condition)))
            except InputError:
                least = most = None
            try:
                with guard():
                    [(count,)] = connection.execute(f"SELECT COUNT(*) FROM t WHERE {condition}").fetchall()
            except Exception:  # The engine has no count for it, so it is no case.
                continue
            tally["refused" if least is None else "certain" if least == most else "bounded"] += 1
            if least is not None and not least <= count <= most:
                wrong.append(
                    f"{seed} {[kind for kind, *_ in columns.values()]} {condition}: {count} {least} {most}"
                )
            if least is not None and least == most and names == "a":
                certain.add(columns["a"][0])
    print(f"{engine}: {dict(tally)}, {len(wrong)} wrong")
    assert not wrong, "\n".join(wrong[:40])
    assert tally["certain"] > 0.4 * CASES
    assert certain == {kind for kind, *_ in kinds}


def test_duckdb_rounds_a_whole_column_beside_a_real_so_that_is_refused():
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT 16777217 AS a")
        assert connection.execute("SELECT COUNT(*) FROM t WHERE a = 16777216::real").fetchall() == [(1,)]
        known = workload.schema_of(connection, [shapes.parse("SELECT * FROM t")])
    with pytest.raises(InputError, match="floating-point constant"):
        known.bind(shapes.parse("a = 16777216::real"))
