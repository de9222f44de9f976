"""q-errors of `jtc.cardinality.learn`, beside boosting, PostgreSQL's planner and a sample of the rows.

python benchmarks/cardinality_log.py [--first-seed=N] [PART ...]    (needs JTC_DATA_DIR and the test extra)

The parts are adult, others, no_source, join and speed. Only adult needs PostgreSQL's server programs.
"""

import argparse
import collections
import contextlib
import itertools
import multiprocessing
import resource
import runpy
import tempfile
import time
from pathlib import Path

import cardinality_workloads as workloads
import duckdb
import numpy as np
import pandas as pd
import psycopg
from sklearn.ensemble import HistGradientBoostingRegressor

from jtc import cardinality

TESTS, OTHER_TESTS = 2000, 1000
SERVER = Path(__file__).parent.parent / "tests/cardinality/postgres_server.py"


class Scores:
    """A row for each method, with means and standard errors over the seeds."""

    def __init__(self) -> None:
        self.rows = collections.defaultdict(list)

    def add(self, label: str, truth: np.ndarray, estimates, low=None, high=None) -> None:
        errors = np.quantile(cardinality.q_error(np.round(estimates), truth), [0.5, 0.95, 0.99])
        held = np.nan if low is None else np.mean((low <= truth) & (truth <= high))
        self.rows[label].append([*errors, 100 * held])

    def show(self) -> None:
        for label, rows in self.rows.items():
            errors = np.std(rows, axis=0, ddof=1) / len(rows) ** 0.5
            cells = zip(np.mean(rows, axis=0), errors, (3, 2, 1, 1), strict=True)
            shown = [f"{mean:.{n}f} ± {error:.{n}f}" if mean >= 0 else "" for mean, error, n in cells]
            print(f"| {label} | {len(rows)} | {' | '.join(shown)} |", flush=True)


class Workload:
    """A log of `size` queries on some rows, and the queries that test what is learnt from it."""

    def __init__(self, rows: pd.DataFrame, size: int, seed: int, start: str = "") -> None:
        self.rows, self.size, self.seed = rows, size, seed
        self.random = np.random.default_rng([seed, size])
        self.asked = workloads.queries(rows, size + TESTS, self.random)
        self.counts = workloads.counts(rows, self.asked)
        texts = [start + workloads.condition(query) for query in self.asked]
        self.log = list(zip(texts[:size], self.counts[:size].tolist(), strict=True))
        self.tests, self.truth = texts[size:], self.counts[size:]

    def learnt(self, source):
        return cardinality.learn(self.log, source, seed=self.seed)

    def boosting(self) -> np.ndarray:
        ends, logs = workloads.range_ends(self.rows, self.asked), np.log(np.maximum(self.counts, 1))
        model = HistGradientBoostingRegressor(max_iter=500, random_state=self.seed)
        return np.exp(model.fit(ends[: self.size], logs[: self.size]).predict(ends[self.size :]))

    def sample(self) -> np.ndarray:
        rows = self.rows.sample(frac=0.01, random_state=self.seed)
        return workloads.counts(rows, self.asked[self.size :]) * len(self.rows) / len(rows)

    def of_another_kind(self, connection) -> tuple[list[str], np.ndarray]:
        texts = workloads.other_conditions(self.rows, OTHER_TESTS, np.random.default_rng(self.seed))
        counts = [connection.execute(f"SELECT COUNT(*) FROM t WHERE {text}").fetchall() for text in texts]
        return texts, np.ravel(counts)


def database(**tables: pd.DataFrame):
    connection = duckdb.connect(config={"threads": 1})
    for name, rows in tables.items():
        connection.from_df(rows).create(name)
    return connection


@contextlib.contextmanager
def planners(rows: pd.DataFrame):
    """Gives a function for each level of PostgreSQL's statistics, from conditions to the planner's rows.

    Numbers are doubles, since the planner has no statistics for an integer that is compared with a fraction.
    """
    numbers = rows.select_dtypes("number")
    declared = ", ".join(f"{name} {'float8' if name in numbers else 'text'}" for name in rows)
    pairs = [("mcv, dependencies", pair) for pair in itertools.combinations(rows, 2)]
    blocks = np.array_split(rows.columns.to_numpy(), 4)  # A statistics object has at most 8 columns.
    groups = [("mcv", [*first, *second]) for first, second in itertools.combinations(blocks, 2)]
    levels = {"plain": [], "extended": pairs + groups}
    with runpy.run_path(str(SERVER))["server"]() as url, psycopg.connect(url, autocommit=True) as connection:
        for table, statistics in levels.items():
            connection.execute(f"CREATE TABLE {table} ({declared})")
            with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows.itertuples(index=False):
                    copy.write_row(row)
            for number, (kinds, columns) in enumerate(statistics):
                connection.execute(
                    f"CREATE STATISTICS s{number} ({kinds}) ON {', '.join(columns)} FROM {table}"
                )
        connection.execute("ANALYZE plain, extended")

        def planner(table: str):
            start = f"EXPLAIN (FORMAT JSON) SELECT * FROM {table} WHERE "
            return lambda texts: [
                connection.execute(start + text).fetchone()[0][0]["Plan"]["Plan Rows"] for text in texts
            ]

        yield {f"PostgreSQL, {table} statistics": planner(table) for table in levels}


def adult(scores: Scores, first_seed: int) -> None:
    source = database(t=(rows := workloads.table("adult")))
    with planners(rows) as peers:
        for size, seed in itertools.product((10_000, 1000), range(first_seed, first_seed + 5)):
            work, label = Workload(rows, size, seed), f"Adult, {size:,}"
            model, (others, counts) = work.learnt(source), work.of_another_kind(source)
            scores.add(f"{label}: jtc", work.truth, *model.estimate(work.tests))
            scores.add(f"{label}: boosting", work.truth, work.boosting())
            scores.add(f"{label}, another kind: jtc", counts, *model.estimate(others))
            if size == 10_000:
                scores.add("Adult: 1% sample", work.truth, work.sample())
                for name, planner in peers.items():
                    scores.add(f"Adult: {name}", work.truth, planner(work.tests))
                    scores.add(f"Adult, another kind: {name}", counts, planner(others))


def others(scores: Scores, first_seed: int) -> None:
    for name, size in [("gemm", 10_000), ("gemm", 1000), ("spambase", 1000)]:
        source = database(t=(rows := workloads.table(name)))
        for seed in range(first_seed, first_seed + 3):
            work = Workload(rows, size, seed)
            scores.add(f"{name}, {size:,}: jtc", work.truth, *work.learnt(source).estimate(work.tests))
            scores.add(f"{name}, {size:,}: boosting", work.truth, work.boosting())


def no_source(scores: Scores, first_seed: int) -> None:
    connection = database(t=(rows := workloads.table("adult")))
    for size, seed in itertools.product((10_000, 1000), range(first_seed, first_seed + 3)):
        work, label = Workload(rows, size, seed), f"Adult, {size:,}, no source"
        model, (others, counts) = work.learnt(None), work.of_another_kind(connection)
        scores.add(f"{label}: jtc", work.truth, *model.estimate(work.tests))
        scores.add(f"{label}, another kind: jtc", counts, *model.estimate(others))


def join(scores: Scores, first_seed: int) -> None:
    tables, rows = workloads.shop()
    for seed in range(first_seed, first_seed + 3):
        work = Workload(rows, 1000, seed, f"SELECT COUNT(*) FROM {workloads.SHOP_FROM} WHERE ")
        scores.add("Join, 1,000: jtc", work.truth, *work.learnt(database(**tables)).estimate(work.tests))
        scores.add("Join, 1,000: boosting", work.truth, work.boosting())
        scores.add("Join: 1% sample", work.truth, work.sample())


def timed(log: Path, table: Path, tests: list[str]) -> None:
    def measure(function):
        wall, cpu = time.perf_counter(), time.process_time()
        return function(), f"{time.perf_counter() - wall:.3g} s ({time.process_time() - cpu:.3g} s of CPU)"

    model, learning = measure(lambda: cardinality.learn(log, table))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    together = measure(lambda: model.estimate(tests))[1]
    singly = measure(lambda: [model.estimate(text) for text in tests[:1000]])[1]
    model.save(saved := log.with_suffix(".npz"))
    print(
        f"{log.stem} queries: learning {learning}, {peak:.2f} GiB, {saved.stat().st_size / 1e6:.1f} MB saved"
    )
    print(f"  {len(tests):,} estimates in a list: {together}; 1,000 one by one: {singly}", flush=True)


def speed(_: Scores, first_seed: int) -> None:
    """From files, in a new process, so that imports and compilation count."""
    rows = workloads.table("adult")
    tests = [*map(workloads.condition, workloads.queries(rows, 10_000, np.random.default_rng(first_seed)))]
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(table := Path(folder, "adult.csv"), index=False)
        for size in (10_000, 100_000):
            log = pd.DataFrame(Workload(rows, size, first_seed).log, columns=["query", "count"])
            log.to_csv(path := Path(folder, f"{size}.csv"), index=False)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(timed, (path, table, tests))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, adult, others, no_source, join)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*parts])
    parser.add_argument("--first-seed", type=int, default=100)
    given = parser.parse_args()
    print("| Case | Seeds | Median | 95th | 99th | % in the 90% interval |\n|---|---|---|---|---|---|")
    for name in given.parts:
        parts[name](found := Scores(), given.first_seed)
        found.show()
