"""On ten million rows: completion beside one GROUP BY for the whole grid, and the speed of estimates.

python benchmarks/cardinality_scale.py    (Linux, for the peak memory)
"""

import resource
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np

from jtc import cardinality
from jtc.cardinality import buckets
from jtc.tasks import QueryTask

ROWS, ESTIMATES = 10_000_000, 100_000
MAKE = f"""
CREATE TABLE events AS SELECT
    (60 * shared + 40 * random())::INTEGER AS a,
    exp(3 * shared + 2 * random()) AS b,
    (500 * (1 - shared) + 500 * random())::INTEGER AS c
FROM (SELECT random() AS shared FROM range({ROWS}))
"""


def by_grouping(task: QueryTask, connection) -> np.ndarray:
    """Every cell of an AND of predicates: one histogram of the rows, then sums of its buckets."""
    predicates = task.predicates.values()
    keys = [
        " + ".join(
            f"({predicate.column} >= ?)::INT + ({predicate.column} > ?)::INT" for _ in predicate.thresholds
        )
        for predicate in predicates
    ]
    cuts = [cut for predicate in predicates for cut in predicate.thresholds for _ in range(2)]
    groups = np.array(
        connection.execute(f"SELECT {', '.join(keys)}, count(*) FROM events GROUP BY ALL", cuts).fetchall()
    )
    selected = [levels[:, 1:] for levels in buckets.selections(task.predicates)]  # No row is NULL.
    counts = np.zeros([selection.shape[1] for selection in selected], int)
    counts[tuple(groups[:, :-1].T)] = groups[:, -1]
    for selection in selected:
        counts = np.tensordot(counts, selection, (0, 1))
    return counts


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def main(folder: Path) -> None:
    path = folder / "events.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute("SELECT setseed(0.5)").execute(MAKE)

    task, setup = timed(QueryTask, source=path, where="a AND b AND c")
    with duckdb.connect(path, read_only=True) as connection:
        exact, grouping = timed(by_grouping, task, connection)
    model, fitting = timed(cardinality.fit, task)
    cells = np.random.default_rng(0).integers(task.grid.shape, size=(100, 3))
    counts, hundred = timed(lambda: [task.count(task.grid.params(cell)) for cell in cells])
    assert counts == exact[tuple(cells.T)].tolist()
    median, tail = np.quantile(cardinality.q_error(model.counts, exact), [0.5, 0.95])
    print(f"Summary and quantiles, which both methods need: {setup:.1f} s")
    print(f"One GROUP BY, all {exact.size:,} cells exactly: {grouping:.2f} s")
    print(f"Completion from {model.queries} queries: {fitting:.1f} s, {fitting / grouping:.0f} times as long")
    print(f"  its q-error: median {median:.3f}, 95th percentile {tail:.2f}")
    print(f"One COUNT query: {10 * hundred:.0f} ms")

    model.save(folder / "model.npz")
    random = np.random.default_rng(0)
    arrays = {
        name: (
            random.choice(predicate.comparisons, ESTIMATES),
            random.uniform(predicate.thresholds[0], predicate.thresholds[-1], ESTIMATES),
        )
        for name, predicate in model.predicates.items()
    }
    pairs = [zip(how.tolist(), cuts.tolist(), strict=True) for how, cuts in arrays.values()]
    dicts = [dict(zip(arrays, query, strict=True)) for query in zip(*pairs, strict=True)]
    for form, queries in {"arrays": arrays, "a list of dicts": dicts}.items():
        seconds = timed(lambda queries: cardinality.load(folder / "model.npz").estimate(queries), queries)[1]
        ratio = hundred / 100 / (seconds / ESTIMATES)
        print(
            f"Load, {ESTIMATES:,} estimates from {form}: {seconds:.2f} s, {ratio:,.0f} times as fast as SQL"
        )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB")
    task.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
