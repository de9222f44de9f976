"""Two small tables of every kind of column, and random conditions on them."""

import numpy as np
import pandas as pd

from jtc.cardinality import schema
from jtc.sql import sources

ROWS = 2000
CITIES = ["Aarhus", "Bern", "Cádiz", "L'Aquila", "Oslo, Norway", "bern"]
JOIN = "SELECT COUNT(*) FROM people p JOIN visits v ON v.person = p.id"
_SIGNS = ["<", "<=", ">", ">=", "=", "<>"]


def filled(connection):
    """For DuckDB or PostgreSQL. The columns of `people` go together, and older people have more visits."""
    random = np.random.default_rng(0)
    a, b, c, d, e = (0.9 * random.normal(size=(1, ROWS)) + 0.44 * random.normal(size=(5, ROWS))).clip(
        -2.4, 2.4
    )
    people = pd.DataFrame(
        {
            "age": (45 + 10 * a).astype(int).astype(str),
            "pay": (20 * np.exp(b / 2)).round(2).astype(str),
            "city": [quoted(CITIES[int(3 + 1.2 * z)]) for z in c],
            "since": [quoted(np.datetime64("2024-03-01") + int(20 * z)) for z in d],
            "member": (e > 0).astype(str),
        }
    ).mask(random.random((ROWS, 5)) < 0.08, "NULL")
    visitors = random.choice(ROWS, 3000, p=np.exp(a) / np.exp(a).sum())
    visits = [f"({person}, {int(30 + 8 * a[person] + random.integers(5))})" for person in visitors]
    rows = [f"({number}, {', '.join(row)})" for number, row in enumerate(people.to_numpy())]
    connection.execute(
        "CREATE TABLE people (id INT, age INT, pay FLOAT8, city TEXT, since DATE, member BOOL)"
    )
    connection.execute("CREATE TABLE visits (person INT, minutes INT)")
    connection.execute(f"INSERT INTO people VALUES {', '.join(rows)}")
    connection.execute(f"INSERT INTO visits VALUES {', '.join(visits)}")
    return connection


def quoted(value):
    return "'" + str(value).replace("'", "''") + "'"


def constant(random, column):
    if random.random() < 0.02:
        return "NULL"
    return {
        "age": str(random.integers(15, 75)),
        "pay": str(round(random.uniform(0, 60), 2)),
        "city": quoted(random.choice([*CITIES, "Dover"])),
        "since": "DATE " * random.integers(2) + quoted(np.datetime64("2024-01-05") + random.integers(110)),
        "member": random.choice(["TRUE", "false"]),
    }[column]


def predicate(random, column=None):
    column = column or random.choice(["age", "pay", "city", "since", "member"])
    a, b, c = (constant(random, column) for _ in range(3))
    negation, sign = "NOT " * (random.random() < 0.3), random.choice(_SIGNS)
    forms = [
        *[f"{column} {sign} {a}"] * 4,
        f"{a} {sign} {column}",
        f"{column} {negation}BETWEEN {a} AND {b}",
        f"{column} {negation}IN ({a}, {b}, {c})",
        f"{column} IS {negation}NULL",
        f"{column} IS {negation}DISTINCT FROM {a}",
        f"({column} {sign} {a}) IS {negation}{random.choice(['TRUE', 'FALSE'])}",
    ]
    return str(random.choice(forms))


def condition(random, depth=2, column=None):
    if not depth or random.random() < 0.15:
        return predicate(random, column)
    first, second = (condition(random, depth - 1, column) for _ in range(2))
    text = f"{first} {random.choice(['AND', 'and', 'OR'])} {second}"
    return str(random.choice([text, f"({text})", f"NOT ({text})"], p=[0.6, 0.3, 0.1]))


def join_query(random):
    return (
        f"{JOIN} WHERE minutes {random.choice(_SIGNS[:4])} {random.integers(20, 55)} AND {predicate(random)}"
    )


def counts(connection, queries):
    """Of conditions on `people`, or of whole queries."""
    texts = [
        each if each.startswith("SELECT") else f"SELECT COUNT(*) FROM people WHERE {each}" for each in queries
    ]
    return np.array([connection.execute(text).fetchall()[0][0] for text in texts])


def schema_of(source, queries):
    with sources.open_source(source) as session:
        return schema.of_source(session, queries)


def log(connection, queries):
    return list(zip(queries, counts(connection, queries).tolist(), strict=True))
