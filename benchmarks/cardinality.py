"""q-error on the Adult census table with 5% of a grid's queries run, beside three other estimators.

python benchmarks/cardinality.py [FIRST_SEED]    (needs JTC_DATA_DIR)

Every statement that jtc sends counts towards the 5%. All methods are scored on the cells that it did not run.
A second table scores jtc on queries that leave out axes, or that have a threshold outside the grid's range.
"""

import functools
import json
import os
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np

from jtc import cardinality
from jtc.sql import formula
from jtc.tasks import QueryTask, generate

SEEDS = 5
# where, quantiles of each column, and the column whose distinct values count
CASES = (
    ("age AND education_num AND hours_per_week", 7, ""),
    ("(age AND education_num) OR hours_per_week", 7, ""),
    ("age OR (education_num AND hours_per_week)", 7, ""),
    ("age OR education_num OR hours_per_week", 7, ""),
    ("age AND marital_status AND relationship", 7, ""),
    ("age AND marital_status AND relationship AND sex", 5, ""),
    ("age AND education AND education_num AND occupation", 5, ""),
    ("age AND hours_per_week AND occupation AND workclass", 7, ""),
    ("age AND education_num AND hours_per_week", 7, "fnlwgt"),
    ("age AND education AND education_num", 7, "fnlwgt"),
    ("age AND marital_status AND relationship AND sex", 5, "occupation"),
)
BEYOND = 100  # Queries of each kind that the grid does not hold.


class Counting:
    """A DB-API connection that counts what passes through it."""

    def __init__(self, connection):
        self.connection, self.statements = connection, 0

    def cursor(self):
        self.statements += 1
        return self.connection.cursor()


def independence(task: QueryTask, connection) -> np.ndarray:
    """From each predicate's exact selectivity. For distinct values, each is taken to have as many rows."""

    def selectivity(name, comparison, threshold):
        sql = f"SELECT count(*) FROM adult WHERE {name} {comparison} ?"
        return connection.execute(sql, [threshold]).fetchone()[0] / task.rows

    alone = [[selectivity(name, *level) for level in levels] for name, levels in task.grid.axes.items()]
    by_name = dict(zip(task.grid.names, np.meshgrid(*alone, indexing="ij"), strict=True))

    def share(part):
        if isinstance(part, str):
            return by_name[part]
        join = np.multiply if part.word == "AND" else lambda p, q: p + q - p * q
        return functools.reduce(join, map(share, part.parts))

    return task.most * (1 - (1 - share(task.formula)) ** (task.rows / task.most))


def planner(task: QueryTask, connection) -> np.ndarray:
    """The cardinality that DuckDB expects at the top of the plan, for a query with literal thresholds."""
    selected, result = f"DISTINCT {task.distinct}" if task.distinct else "*", np.zeros(task.grid.shape)
    for cell in np.ndindex(task.grid.shape):
        texts = {name: f"{name} {how} {cut!r}" for name, (how, cut) in task.grid.params(cell).items()}
        sql = f"SELECT {selected} FROM adult WHERE {formula.spell(task.formula, texts.get)}"
        nodes = json.loads(connection.execute(f"EXPLAIN (FORMAT JSON) {sql}").fetchone()[1])
        while nodes and not result[cell]:
            result[cell] = int(nodes[0]["extra_info"].get("Estimated Cardinality", 0))
            nodes = nodes[0]["children"]
    return result


def row_sample(task: QueryTask, connection, seed: int) -> np.ndarray:
    """Counts in a random 1% of the rows, scaled up."""
    rows = np.random.default_rng(seed).permutation(task.rows)[: round(task.rows / 100)]
    hits = {}
    for axis, (name, levels) in enumerate(task.grid.axes.items()):
        tests = ", ".join(f"coalesce({name} {comparison} ?, false)" for comparison, _ in levels)
        sql = f"SELECT {tests} FROM adult WHERE list_contains(?, rowid) ORDER BY rowid"
        found = np.array(connection.execute(sql, [*(cut for _, cut in levels), rows.tolist()]).fetchall())
        hits[name] = np.expand_dims(
            found, [1 + other for other in range(len(task.grid.shape)) if other != axis]
        )

    def passing(part):
        if isinstance(part, str):
            return hits[part]
        return functools.reduce(
            np.logical_and if part.word == "AND" else np.logical_or, map(passing, part.parts)
        )

    return passing(task.formula).mean(axis=0) * task.rows


def beyond(task: QueryTask, connection, random) -> list[tuple[list[dict], np.ndarray]]:
    """Partial queries, and queries with a value of the column outside its thresholds, and their counts."""
    outside = {}
    for name, predicate in task.predicates.items():
        sql = f"SELECT DISTINCT {name} FROM adult WHERE {name} NOT BETWEEN ? AND ? ORDER BY 1"
        found = connection.execute(sql, [predicate.thresholds[0], predicate.thresholds[-1]]).fetchall()
        outside |= {name: [value for (value,) in found]} if found else {}
    partial, far = [], []
    for _ in range(BEYOND):
        query = task.grid.params(tuple(random.integers(task.grid.shape).tolist()))
        kept = random.permutation(task.grid.names)[: random.integers(1, len(query))]
        partial.append({str(name): query[name] for name in kept})
        name = str(random.choice([*outside]))
        far.append({**query, name: (query[name][0], outside[name][random.integers(len(outside[name]))])})

    def where(part, query) -> str:
        if isinstance(part, str):
            return f"{part} {query[part][0]} {query[part][1]!r}" if part in query else ""
        kept = [f"({text})" for each in part.parts if (text := where(each, query))]
        return f" {part.word} ".join(kept)

    def count(query) -> int:
        counted = f"DISTINCT {task.distinct}" if task.distinct else "*"
        sql = f"SELECT count({counted}) FROM adult WHERE {where(task.formula, query)}"
        return connection.execute(sql).fetchone()[0]

    return [(queries, np.array([*map(count, queries)])) for queries in (partial, far)]


def scores(model, queries: list[dict], truth: np.ndarray) -> list[float]:
    estimates, low, high = model.estimate(queries)
    errors = np.quantile(cardinality.q_error(estimates, truth), [0.5, 0.95])
    return [*errors, np.mean((low <= truth) & (truth <= high))]


def fit(arguments: dict, connection, seed: int):
    """The model, and which cells were not run."""
    counting = Counting(connection)
    task = QueryTask(source=counting, **arguments)
    with tempfile.TemporaryDirectory() as folder:
        model = cardinality.fit(task, 0.05, seed=seed, journal=Path(folder, "journal"))
        run = [json.loads(line)["cell"] for line in Path(folder, "journal").read_text().splitlines()[1:]]
    assert counting.statements == model.queries <= round(0.05 * task.grid.size)
    hidden = np.ones(task.grid.shape, bool)
    hidden[tuple(np.transpose(run))] = False
    return model, hidden.ravel()


def main(first_seed: int) -> None:
    connection = duckdb.connect(config={"threads": 1})
    table = str(Path(os.environ["JTC_DATA_DIR"], "tables", "adult.csv"))
    connection.execute("CREATE TABLE adult AS FROM read_csv(?)", [table]).execute("ANALYZE")
    print("Median / 95th percentile of the q-error; means over five seeds.\n")
    print("| Query | Cells | Queries run | jtc | Independence | Planner | 1% sample | In the 90% interval |")
    print("|---|---|---|---|---|---|---|---|")
    second = ["| Query | Partial | Outside the range | True zeros put above 10 |", "|---|---|---|---|"]
    for where, quantiles, distinct in CASES:
        axes = {name: {"quantiles": quantiles} for name in formula.names(formula.parse(where))}
        arguments = {"tables": "adult", "where": where, "axes": axes, "distinct": distinct}
        task = QueryTask(source=connection, **arguments)
        truth, peers = (
            generate(task).values.ravel(),
            [independence(task, connection), planner(task, connection)],
        )
        errors, covered, off_grid, missed, zeros = [], [], [], 0, 0
        others = beyond(task, connection, np.random.default_rng(first_seed))
        for seed in range(first_seed, first_seed + SEEDS):
            model, hidden = fit(arguments, connection, seed)
            ours, low, high = model.estimate([task.grid.params(cell) for cell in np.ndindex(task.grid.shape)])
            methods = [ours, *peers, *([] if distinct else [row_sample(task, connection, seed)])]
            factors = [cardinality.q_error(estimates.ravel().round(), truth)[hidden] for estimates in methods]
            errors.append(np.quantile(factors, [0.5, 0.95], axis=1).T)
            covered.append(((low <= truth) & (truth <= high))[hidden].mean())
            off_grid.append([scores(model, *kind) for kind in others])
            missed, zeros = missed + (ours[truth == 0] > 10).sum(), zeros + (truth[hidden] == 0).sum()
        shown = [f"{median:.3f} / {tail:.2f}" for median, tail in np.mean(errors, axis=0)] + [""] * bool(
            distinct
        )
        label = f"`{where}`" + (f", distinct `{distinct}`" if distinct else "")
        print(
            f"| {label} | {truth.size:,} | {model.queries} | {' | '.join(shown)} | {np.mean(covered):.0%} |",
            flush=True,
        )
        shown = [f"{median:.2f} / {tail:.1f}, {held:.0%}" for median, tail, held in np.mean(off_grid, axis=0)]
        second.append(f"| {label} | {' | '.join(shown)} | {missed:,} of {zeros:,} |")
    print("", *second, sep="\n")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
