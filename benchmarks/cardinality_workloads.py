"""Tables and random queries for cardinality_log.py, after Wang et al. 2021.

A query maps a column to a closed range, or to a value of text.
"""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd

# Each table's file and columns. Settings were chosen on the first two.
TABLES = {
    "adult": ("tables/adult.csv", lambda table: table.drop(columns=["fnlwgt", "education_num"])),
    "spambase": ("tables/spambase.csv", lambda table: table.iloc[:, -10:]),
    "gemm": ("fields/gpu_gemm_rtx3090.csv", lambda table: table),
}
SHOP_FROM = "orders JOIN customers ON orders.customer_id = customers.id"


def table(name: str) -> pd.DataFrame:
    """A gap in text is a value of its own."""
    path, chosen = TABLES[name]
    rows = chosen(pd.read_csv(Path(os.environ["JTC_DATA_DIR"], path)))
    rows = rows.fillna(dict.fromkeys(rows.select_dtypes(exclude="number"), "unknown")).dropna()
    return rows.rename(columns=lambda name: re.sub(r"\W", lambda sign: str(ord(sign[0])), name.lower()))


def shop() -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """The synthetic shop's tables with days as numbers, and the filtered columns of their join."""
    from jtc.sql import shop

    orders, customers = (pd.DataFrame(columns) for columns in shop.tables().values())
    orders["placed"] = orders["placed"].to_numpy("datetime64[D]").astype(int)
    orders = orders.apply(pd.to_numeric)
    customers[["id", "age"]] = customers[["id", "age"]].apply(pd.to_numeric)
    joined = orders.merge(customers, left_on="customer_id", right_on="id")
    return {"orders": orders, "customers": customers}, joined.drop(columns=["customer_id", "id"])


def queries(rows: pd.DataFrame, count: int, random, on_rows: float = 0.9) -> list[dict]:
    """ANDs on 1 to all columns. The share `on_rows` is centred on a row, and the rest on any values."""
    complete = {name: column.to_numpy() for name, column in rows.dropna().items()}
    distinct = {name: np.unique(column) for name, column in complete.items()}
    names, made = list(complete), []
    for _ in range(count):
        row = random.integers(len(complete[names[0]])) if random.random() < on_rows else None
        query = {}
        for place in random.permutation(len(names))[: random.integers(1, len(names) + 1)]:
            values = distinct[name := names[place]]
            centre = random.choice(values) if row is None else complete[name][row]
            if isinstance(centre, str):
                query[name] = centre
                continue
            span = values[-1] - values[0]
            width = random.uniform(0, span) if random.random() < 0.5 else random.exponential(span / 10)
            query[name] = (float(centre - width / 2), float(centre + width / 2))
        made.append(query)
    return made


def condition(query: dict) -> str:
    return " AND ".join(
        f"{name} = '{want}'" if isinstance(want, str) else f"{name} BETWEEN {want[0]!r} AND {want[1]!r}"
        for name, want in query.items()
    )


def other_conditions(rows: pd.DataFrame, count: int, random) -> list[str]:
    """What a log of `queries` never has: open ranges, IN, NOT and OR, on two to five columns."""

    def predicate(name: str) -> str:
        values = rows[name].iloc[random.integers(len(rows), size=3)].tolist()
        if isinstance(values[0], str):
            listed = ", ".join(f"'{value}'" for value in values[: random.integers(1, 4)])
            return f"{name} {'NOT ' * (random.random() < 0.3)}IN ({listed})"
        return f"{name} {random.choice(['<', '<=', '>', '>=', '='])} {values[0]}"

    made = []
    for _ in range(count):
        parts = [predicate(name) for name in random.permutation(rows.columns)[: random.integers(2, 6)]]
        made.append(
            " AND ".join([f"({parts[0]} OR {parts[1]})", *parts[2:]] if random.random() < 0.4 else parts)
        )
    return made


def counts(rows: pd.DataFrame, asked: list[dict]) -> np.ndarray:
    coded = {name: pd.factorize(rows[name]) for name in rows.select_dtypes(exclude="number")}
    codes = {
        name: (found, {text: n for n, text in enumerate(texts)}) for name, (found, texts) in coded.items()
    }
    numbers = {name: column.to_numpy(float) for name, column in rows.select_dtypes("number").items()}

    def holds(name, want):
        if isinstance(want, str):
            return codes[name][0] == codes[name][1].get(want, -2)
        return (numbers[name] >= want[0]) & (numbers[name] <= want[1])

    return np.array(
        [np.logical_and.reduce([holds(*part) for part in query.items()]).sum() for query in asked]
    )


def range_ends(rows: pd.DataFrame, asked: list[dict]) -> np.ndarray:
    """Boosting's features: the two ends of each column's range, with text as its rank."""
    ends = np.zeros((len(asked), len(rows.columns), 2))
    for place, name in enumerate(rows):
        values = np.unique(rows[name].dropna())
        is_text = isinstance(values[0], str)
        whole = (0, len(values) - 1) if is_text else (values[0], values[-1])
        for number, query in enumerate(asked):
            want = query.get(name, whole)
            ends[number, place] = np.searchsorted(values, want) if isinstance(want, str) else want
        ends[:, place] = ends[:, place].clip(*whole)
    return ends.reshape(len(asked), -1)
