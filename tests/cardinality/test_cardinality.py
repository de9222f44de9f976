import itertools
import sqlite3
import subprocess
import sys

import jax
import numpy as np
import pytest

from jtc import InputError, cardinality
from jtc.cardinality import buckets
from jtc.cli import main
from jtc.tasks import QueryTask, generate

CUTS = {
    "a": [-1.0, -0.5, 0.0, 0.5, 1.0],
    "day": [f"2024-0{month}-01" for month in range(3, 8)],
    "word": [*"DGKOS"],
}
AXES = {name: {"thresholds": cuts} for name, cuts in CUTS.items()}
QUERY = {"a": ("<=", 0.0), "day": (">=", "2024-04-01"), "word": ("<=", "K")}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Three correlated columns, one of them with NULLs."""
    random = np.random.default_rng(0)
    a, b, c = (0.75 * random.normal(size=(1, 3000)) + 0.65 * random.normal(size=(3, 3000))).clip(-2.4, 2.4)
    days = (np.datetime64("2024-05-01") + (45 * b).astype("m8[D]")).astype(str)
    rows = zip(
        np.where(random.random(3000) < 0.1, None, a), days, [chr(int(76 + 4.5 * z)) for z in c], strict=True
    )
    path = tmp_path_factory.mktemp("cardinality") / "t.db"
    with sqlite3.connect(path) as connection:
        connection.execute("CREATE TABLE t (a REAL, day TEXT, word TEXT)")
        connection.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
    connection.close()
    return path


@pytest.fixture(scope="module")
def task(path):
    return QueryTask(source=path, axes=AXES)


@pytest.fixture(scope="module")
def truth(task):
    return generate(task).values


@pytest.fixture(scope="module")
def model(task):
    return cardinality.fit(task)


def every_query(task):
    return [task.grid.params(cell) for cell in np.ndindex(task.grid.shape)]


def test_a_task_and_its_model_print_as_one_line(task, model):
    assert repr(task) == (
        "QueryTask(Grid(a[10] x day[10] x word[10]): "
        "Rows where a AND day AND word, among the 3,000 rows of t in t.db.)"
    )
    assert repr(model) == "Estimator(1,000 cells from 50 queries)"


def test_double_precision_mode_changes_no_estimate(task, model):
    with jax.enable_x64(True):
        np.testing.assert_array_equal(cardinality.fit(task).counts, model.counts)


def test_it_beats_independence_and_its_intervals_hold(path, task, truth, model):
    alone = [generate(QueryTask(source=path, axes={name: AXES[name]})).values / 3000 for name in AXES]
    estimates, low, high = model.estimate(every_query(task))
    ours, theirs = (
        np.quantile(cardinality.q_error(counts.ravel(), truth.ravel()), [0.5, 0.95])
        for counts in (estimates, 3000 * np.einsum("i,j,k", *alone))
    )
    assert (np.log(ours) < 0.6 * np.log(theirs)).all()
    assert np.mean((low <= truth.ravel()) & (truth.ravel() <= high)) > 0.8
    assert ((low >= 0) & (low <= estimates) & (estimates <= high) & (high <= 3000)).all()
    _, least, most = model.estimate(every_query(task), level=0.9999)
    assert ((least <= truth.ravel()) & (truth.ravel() <= most)).all()
    assert np.median(high - low) < 0.5 * np.median(most - least)


def test_an_interval_has_zero_width_only_if_the_count_is_certain(task, model):
    queries = every_query(task)
    queries += [
        {**query, "a": (query["a"][0], cut)} for query in queries[::50] for cut in (-3, -2.3, 0.2, 2.3)
    ]
    value, low, high = model.estimate(queries, level=0.01)
    certain = np.flatnonzero(low == high)
    assert len(certain) >= 48
    assert value[certain].tolist() == [task.count(queries[number]) for number in certain]


def test_thresholds_that_a_collation_ties_are_refused():
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE t (name TEXT COLLATE NOCASE)").execute("INSERT INTO t VALUES ('Ann')")
    axes = {"name": {"comparisons": "=", "thresholds": ["ANN", "ann"]}}
    with pytest.raises(InputError, match="collation"):
        cardinality.fit(QueryTask(source=connection, tables="t", axes=axes))


def test_every_statement_counts_and_those_run_come_back_exact(path, truth, interrupt):
    connection, statements, recorded = sqlite3.connect(path), [], interrupt(after=None)
    connection.set_trace_callback(statements.append)
    task = QueryTask(source=connection, tables="t", axes=AXES)
    model = cardinality.fit(task, seed=1)
    assert model.queries == len(statements) == 50
    assert all(statement.startswith("SELECT") for statement in statements)
    assert len(recorded) == 50 - task.setup_queries
    for cell in recorded:
        assert model.estimate(task.grid.params(cell)) == (truth[cell],) * 3


def test_an_interrupted_fit_loses_nothing(task, model, tmp_path, interrupt):
    recorded = interrupt(after=30)
    with pytest.raises(KeyboardInterrupt):
        cardinality.fit(task, journal=tmp_path / "journal")
    resumed = cardinality.fit(task, journal=tmp_path / "journal")
    assert len(recorded) == len(set(recorded)) == 48
    assert np.array_equal(resumed.estimate(every_query(task)), model.estimate(every_query(task)))


def test_estimates_are_monotone_on_and_between_the_thresholds(task, model):
    sweeps = {
        "a": np.linspace(-1, 1, 41),
        "day": np.arange("2024-03-01", "2024-07-02", dtype="datetime64[D]"),
        "word": ["D", "Da", "E", "G", "K", "M", "O", "S"],
    }
    queries = np.random.default_rng(0).choice(every_query(task), 20)
    for query, (name, sweep) in itertools.product(queries, sweeps.items()):
        assert (np.diff(model.estimate({**query, name: ("<=", sweep)}).value) >= 0).all()
        assert (np.diff(model.estimate({**query, name: (">=", sweep)}).value) <= 0).all()


def test_thresholds_between_the_grids(task, model):
    random, queries = np.random.default_rng(0), []
    for first, second, third in random.choice(["<=", ">="], (100, 3)):
        day = np.datetime64("2024-03-01") + np.timedelta64(random.integers(120), "D")
        queries.append({"a": (first, random.uniform(-1, 1)), "day": (second, day), "word": (third, "I")})
    (estimates, low, high), counts = (
        model.estimate(queries),
        np.array([task.count(query) for query in queries]),
    )
    assert np.median(cardinality.q_error(estimates, counts)) < 1.25
    assert np.mean((low <= counts) & (counts <= high)) > 0.9
    assert model.estimate(queries[7]) == (estimates[7], low[7], high[7])
    assert model.estimate([]).value.shape == (0,)
    for comparison in ("<=", ">="):
        start, quarter, end = model.estimate({**QUERY, "a": (comparison, [0, 0.125, 0.5])}).value
        assert quarter == round(0.75 * start + 0.25 * end)


def test_distinct_counts_of_a_range_or_another_predicate(path):
    bound = {"column": "a", "quantiles": 9}
    axes = {
        "low": {**bound, "comparisons": ">"},
        "high": {**bound, "comparisons": "<="},
        "word": AXES["word"],
    }
    task = QueryTask(source=path, where="(low AND high) OR word", axes=axes, distinct="day")
    model, truth = cardinality.fit(task), generate(task).values
    assert np.quantile(cardinality.q_error(model.counts, truth), 0.95) < 1.15
    assert model.counts.max() <= task.most < 250


def test_a_partial_query_leaves_axes_out(path, model):
    task = QueryTask(source=path, axes={name: AXES[name] for name in ("a", "word")})
    truth, queries = generate(task).values.ravel(), every_query(task)
    estimates, low, high = model.estimate(queries)
    assert np.median(cardinality.q_error(estimates, truth)) < 1.15
    assert np.mean((low <= truth) & (truth <= high)) > 0.8
    for day in [("<=", "2024-07-01"), (">=", "2024-03-01"), (">=", "2020-01-01")]:
        assert (model.estimate([{**query, "day": day} for query in queries]).value <= estimates).all()
    assert model.estimate({}) == (3000,) * 3


def test_thresholds_outside_the_grids_range(task, model):
    sweep = np.linspace(-3, 3, 25)
    for comparison, sign in [("<=", 1), (">=", -1)]:
        estimates, low, high = model.estimate({**QUERY, "a": (comparison, sweep)})
        truth = np.array([task.count({**QUERY, "a": (comparison, cut)}) for cut in sweep])
        assert (sign * np.diff(estimates) >= 0).all()
        assert np.mean((low <= truth) & (truth <= high)) > 0.85
    assert model.estimate({**QUERY, "a": ("<=", -3)}) == (0, 0, 0)


def test_a_model_of_format_1_says_why_it_answers_only_its_grid(repository):
    model = cardinality.load(repository / "tests/fixtures/cardinality_format_1.npz")
    with pytest.raises(InputError, match=r"no predicate on placed, city.*Fit it again"):
        model.estimate({"amount": ("<=", 30)})


def test_empty_queries_prove_others_empty_between_them(path):
    axes = {"a": {"thresholds": [0, 1], "comparisons": ["<", "=", "<="]}, "word": AXES["word"]}
    predicates = QueryTask(source=path, axes=axes).predicates
    zeros = np.zeros((6, 10), bool)
    zeros[[0, 2], 1] = True  # a < 0 and a = 0, each with word <= 'G'
    empty = buckets.proven_empty(
        zeros, predicates, [{0: True, 1: True}], [np.zeros(n, bool) for n in (6, 12)]
    )
    assert np.argwhere(empty).tolist() == [[level, word] for level in (0, 2, 4) for word in (0, 1)]


def test_distinct_counts_that_must_be_zero_are(path):
    bound = {"column": "a", "thresholds": [-3, -1, 0, 1, 3]}
    axes = {"low": {**bound, "comparisons": ">"}, "high": {**bound, "comparisons": "<"}, "word": AXES["word"]}
    task = QueryTask(source=path, axes=axes, distinct="day")
    truth = generate(task).values.ravel()
    high = cardinality.fit(task, 0.1).estimate(every_query(task)).high
    assert (high == 0).sum() >= 150  # Those whose range is empty.
    assert not truth[high == 0].any()


def test_bounds_hold_for_any_comparisons(path):
    axes = {
        "a": {"quantiles": 2, "comparisons": ["<", ">="]},
        "word": {"quantiles": 2, "comparisons": ["<=", ">", "=", "<>"]},
    }
    random = np.random.default_rng(0)
    for where in ("a AND word", "a OR word"):
        task = QueryTask(source=path, where=where, axes=axes)
        truth = generate(task).values
        for _ in range(20):
            known = np.where(random.random(truth.shape) < 0.3, truth, np.nan)
            least, most = buckets.bounds(known, buckets.selections(task.predicates), 3000)
            assert ((least <= truth) & (truth <= most)).all()
            assert np.count_nonzero(least) > np.count_nonzero(known > 0)


def test_a_table_that_changes_meanwhile_is_noticed(path, monkeypatch):
    task, counts = QueryTask(source=path, axes=AXES), itertools.count(1)
    monkeypatch.setattr(task, "count", lambda _: next(counts))
    with pytest.raises(InputError, match="table changed"):
        cardinality.fit(task)


def test_a_saved_model_answers_alike_and_needs_no_jax(task, model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = cardinality.load(tmp_path / "model.npz")
    assert np.array_equal(loaded.estimate(every_query(task)), model.estimate(every_query(task)))
    program = f"import sys, jtc; jtc.cardinality.load(sys.argv[1]).estimate({QUERY}); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", program, tmp_path / "model.npz"], text=True
    ).split()
    assert not {*modules} & {"jax", "duckdb", "sklearn"}
    (tmp_path / "cut.npz").write_bytes((tmp_path / "model.npz").read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged"):
        cardinality.load(tmp_path / "cut.npz")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a": ("<=", "0")}, "'a' holds numbers, so '0' cannot"),
        ({"a": ("<=", [0, None])}, "so None cannot"),
        ({"a": ("<=", np.array([0, np.nan]))}, "nan.* cannot"),
        ({"a": ("<", 0)}, "only with <= and >=, not <"),
        ({"a": 0}, "needs a comparison and a threshold"),
        ({"day": ("<=", 2024)}, "'day' holds dates"),
        ({"words": ("<=", "K")}, "Did you mean word"),
        ({"a": ("<=", [0, 1]), "word": ("<=", [*"DGK"])}, "differ in length"),
    ],
)
def test_mistakes_in_a_query_are_named(model, change, message):
    with pytest.raises(InputError, match=message):
        model.estimate({**QUERY, **change})


def test_too_few_queries_and_too_many_cells_are_refused(path, task):
    with pytest.raises(InputError, match=r"Raise the fraction to 0\.012"):
        cardinality.fit(task, 0.005)
    axes = {name: {"column": "a", "quantiles": 100} for name in "xyz"}
    with pytest.raises(InputError, match="the limit is 1,000,000"):
        cardinality.fit(QueryTask(source=path, axes=axes))


def test_the_command_fits_and_estimates(path, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main(["cardinality", "fit", str(path), "--where=a and day and word"])
    assert "Wrote t_model.npz: 1,000 cells from 50 queries." in capsys.readouterr().out
    query = {"a": ("<=", 0.25), "day": (">=", "2024-05-05"), "word": (">=", "K")}
    expected = ",".join(map(str, cardinality.load("t_model.npz").estimate(query, 0.5)))
    estimate = ["cardinality", "estimate", "t_model.npz", "--level=0.5"]
    main([*estimate, "word >= 'K'", "a<=0.25", "day>= 2024-05-05"])
    assert capsys.readouterr().out.split() == ["estimate,low,high", expected]
    (tmp_path / "queries.csv").write_text("A;Day;Word\n" + "<= 0,25;>= 2024-05-05;>= K\n" * 2)
    main([*estimate, "--queries=queries.csv"])
    assert capsys.readouterr().out.split()[1:] == [expected] * 2
    for arguments, message in [
        ([*estimate, "a"], "Write each predicate in quotes"),
        (["cardinality", "fit", "--config=hpo_knn"], "not SQL queries"),
        (["cardinality", "fit", str(path), "--were=a"], "were"),
        (["cardinality", "fit", str(path), "--where=a or day or word"], "belongs to another job"),
    ]:
        with pytest.raises(SystemExit, match=message):
            main(arguments)
