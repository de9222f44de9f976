"""What a query means, against DuckDB. None of this needs a trained model."""

import time

import numpy as np
import pytest

from jtc import InputError
from jtc.sql import conditions, shapes
from jtc.sql.types import microseconds

from . import workload
from .workload import JOIN


@pytest.fixture(scope="module")
def bind(duck):
    known = workload.schema_of(duck, [shapes.parse(JOIN)])
    return lambda text: known.bind(shapes.parse(text))


@pytest.fixture(scope="module")
def count(duck):
    """Counts the rows of `people` that a parsed condition selects."""
    known = workload.schema_of(duck, [shapes.parse("SELECT * FROM people")])
    rows = duck.execute("FROM people").fetchall()
    distinct = [[*dict.fromkeys(values)] for values in zip(*rows, strict=True)]
    places = [np.array([*map(values.index, cells)]) for values, *cells in zip(distinct, *rows, strict=True)]

    def holds(part):
        if isinstance(part, bool):
            return np.full(len(rows), part)
        if isinstance(part, conditions.Joined):
            return (np.all if part.needs_all else np.any)([*map(holds, part.parts)], axis=0)
        held = microseconds if known.columns[part.column].type.kind == "date" else lambda value: value
        cuts = [(0,) if value is None else conditions.before(held(value)) for value in distinct[part.column]]
        return np.array([sum(end <= cut for end in part.cuts) % 2 == 1 for cut in cuts])[places[part.column]]

    def counted(text):
        relation, condition = known.bind(shapes.parse(text))
        total, (least, most) = holds(condition).sum(), known.proven(relation, condition)
        boxes = [conditions.joined(True, box) for box in conditions.boxes(condition) if box is not None]
        assert least <= sum(holds(box).sum() for box in boxes) == total <= most
        return total

    return counted


def test_random_conditions_select_the_rows_that_duckdb_does(duck, count):
    random = np.random.default_rng(0)
    texts = [workload.condition(random, 3) for _ in range(300)]
    for text, expected in zip(texts, workload.counts(duck, texts), strict=True):
        assert count(text) == expected, text


@pytest.mark.parametrize(
    "text",
    [
        "select count(1) from PEOPLE as x where X.Age>=40 and not member;",
        'SELECT id, "city" FROM main.people WHERE member -- and age > 50\n ORDER BY age',
        "/* it's app:42 */ SELECT count(pay) FROM people WHERE city != 'Bern' AND 1 = 1",
        "SELECT count(*) FROM (SELECT id FROM people WHERE age < 40) AS anon_1",
        "SELECT * FROM people WHERE age BETWEEN 30 AND 40 AND pay > 1e1 OR age = 60",
        "SELECT * FROM people WHERE age > -5 AND age <= 40.5 AND pay < 10 + 2.5 * 4",
        "SELECT * FROM people WHERE since < DATE '2024-03-01' + INTERVAL '10 days'",
        "SELECT * FROM people WHERE since >= TIMESTAMP '2024-03-01 12:00:00'",
        "SELECT * FROM people WHERE since::date = '2024-03-01'::date OR age = '40'",
        "SELECT * FROM people WHERE city = ANY (ARRAY['Bern', 'L''Aquila']) AND pay NOTNULL",
        "SELECT * FROM people WHERE city IN ('a AND b', '--', 'Oslo, Norway', $$bern$$)",
        "SELECT * FROM people WHERE NOT age = 40 AND NOT pay IS NULL",
        "SELECT * FROM people WHERE age NOT IN (40, NULL) OR NULL",
        "SELECT * FROM people",
    ],
)
def test_spellings_of_a_query(duck, count, text):
    rows = duck.execute(text).fetchall()
    assert count(text) == (rows[0][0] if "count(" in text else len(rows))


@pytest.mark.parametrize(
    "text",
    [
        "a",
        'Range < 5 OR t.object<3 OR list <= 2 OR "map <" = 1',
        "a in(" + ",".join("1" * 2000) + ")",
        "a=any(array[date(date('2024-01-01'))])",
        "(a)::text = ANY ((ARRAY['a'::character varying, 'b'::character varying])::text[])",
        "NOT(" * 16 + "a=1" + ")" * 16,
        "(a=1 AND " * 32 + "a=1" + ")" * 32,
        "SELECT * FROM t0 " + " ".join(f"JOIN t{n} ON t{n}.a=t0.a" for n in range(1, 64)),
        "SELECT * FROM " + " CROSS JOIN ".join(f"t{n}" for n in range(64)) + " WHERE a",
    ],
    ids=lambda text: text[:20],
)
def test_the_parsers_budget_allows_terse_long_and_nested_queries(text):
    assert shapes.parse(text).clauses


def test_a_join_is_the_same_however_it_is_written(bind):
    expected = bind(f"{JOIN} WHERE age > 40")
    assert bind("SELECT * FROM visits, people WHERE age > 40 AND id = person") == expected
    assert bind("SELECT * FROM visits INNER JOIN people x ON (x.id = person AND x.age > 40)") == expected
    assert bind(f"{JOIN} WHERE p.id < 5 AND v.person > 9")[1] is False


def test_a_self_join_is_the_same_in_either_order(duck):
    form = "SELECT * FROM people {} JOIN people {} ON a.id = b.age WHERE a.pay > 20"
    queries = [shapes.parse(form.format(*aliases)) for aliases in ("ab", "ba")]
    known = workload.schema_of(duck, queries[:1])
    assert known.bind(queries[0]) == known.bind(queries[1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("city LIKE 'B%'", "LIKE"),
        ("age IN (SELECT 1)", "a subquery"),
        ("lower(city) = 'bern'", "the function LOWER"),
        ("age + 1 > 5", "arithmetic on a column"),
        ("age > pay", "two columns"),
        ("age > $1", "a parameter"),
        ("since > now()", "the current time"),
        ("aeg > 5", "Unknown column 'aeg'. Did you mean age"),
        ("age > 'old'", "age holds numbers"),
        ("since > '01/02/2024'", "since holds dates"),
        ("pay::int = 5", "a cast"),
        ("age >", "invalid SQL"),
        ("age > 5 AND", "invalid SQL"),
        ("city = 'Bern", "never closed"),
        ("SELECT * FROM people LIMIT 5", "LIMIT"),
        ("SELECT DISTINCT age FROM people", "DISTINCT"),
        ("SELECT count(DISTINCT age) FROM people", "DISTINCT"),
        ("SELECT max(age) FROM people", "MAX"),
        ("SELECT age FROM people GROUP BY age", "GROUP BY"),
        ("SELECT * FROM people UNION SELECT * FROM people", "UNION"),
        ("SELECT * FROM people LEFT JOIN visits ON id = person", "LEFT JOIN"),
        ("SELECT * FROM people, visits", "no equality joins"),
        ("SELECT * FROM peple", "Did you mean people"),
        ("SELECT * FROM ONLY people", "ONLY"),
        ("city = 'Bern' COLLATE de", "collation"),
        ("pay > 5::money", "a cast to MONEY"),
        ("pay > 0.1::float", "FLOAT, which duckdb"),
        ("DELETE FROM people", "DELETE"),
        ("SELECT * FROM people; DROP TABLE people", "several statements"),
        pytest.param("(" * 9000 + "age > 5" + ")" * 9000, "nested brackets", id="brackets"),
        pytest.param("age = ANY(" + "ARRAY[" * 28 + "3" + "]" * 28 + ")", "too deeply", id="arrays"),
        pytest.param("since = " + "DATE(" * 28 + "3" + ")" * 28, "too deeply", id="types"),
        pytest.param("age = " + "STRUCT /**/ (" * 28 + "3" + ")" * 28, "too deeply", id="structs"),
        pytest.param("age = " + "OBJECT<MAP(" * 15 + "3" + ")>" * 15, "invalid SQL", id="objects"),
        pytest.param("SELECT * FROM people" + " JOIN visits" * 40, "too deeply", id="joins"),
        pytest.param("age = " + "DATE -> - " * 30 + "1", "JSONExtract", id="lambdas"),
        pytest.param("SELECT * FROM people" + ", visits" * 4000, "64 tables", id="tables"),
        pytest.param("age = 1e999999999", "invalid SQL", id="exponent"),
        pytest.param("NOT " * 9000 + "age > 5", "too deeply", id="negations"),
        pytest.param("member" + " IS TRUE" * 9000, "too deeply", id="tests"),
        pytest.param("age = 1" + " + 1" * 400, "too deeply", id="sums"),
        pytest.param("age = 1 OR " * 10**6, "100,000 characters", id="long"),
    ],
)
def test_a_refusal_names_the_construct_and_is_quick(bind, text, message):
    start = time.process_time()
    with pytest.raises(InputError, match=message):
        bind(text)
    assert time.process_time() - start < 5
