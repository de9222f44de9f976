import functools
import subprocess
import sys
import time

import duckdb
import numpy as np
import pandas as pd
import pytest

from jtc import InputError, cardinality
from jtc.cardinality import mixture, schema
from jtc.cli import main
from jtc.sql import reading, shapes

from . import workload
from .workload import JOIN, ROWS


def conditions(seed, count, **options):
    random = np.random.default_rng(seed)
    return [workload.condition(random, **options) for _ in range(count)]


@pytest.fixture(scope="module")
def log(duck):
    return workload.log(duck, [*conditions(0, 500), "SELECT COUNT(*) FROM people"])


@pytest.fixture(scope="module")
def model(duck, log):
    return cardinality.learn(log, duck)


@pytest.fixture(scope="module")
def sourceless(log):
    return cardinality.learn(log)


@pytest.fixture(params=["model", "sourceless"])
def either(request):
    return request.getfixturevalue(request.param)


def test_it_beats_independence_and_its_intervals_hold(duck, either):
    random = np.random.default_rng(1)
    parts = [[workload.predicate(random, name) for name in ("age", "pay", "since")] for _ in range(200)]
    queries = [" AND ".join(each) for each in parts]
    truth = workload.counts(duck, queries)
    independent = [ROWS * np.prod(workload.counts(duck, each) / ROWS) for each in parts]
    ours, theirs = (
        cardinality.q_error(each, truth) for each in (either.estimate(queries).value, independent)
    )
    assert np.log(ours).mean() < 0.9 * np.log(theirs).mean()

    queries = conditions(2, 300)
    truth, (values, low, high) = workload.counts(duck, queries), either.estimate(queries)
    assert 0.83 < np.mean((low <= truth) & (truth <= high)) < 0.99
    assert ((low >= 0) & (low <= values) & (values <= high)).all()
    assert either.estimate(queries[3]) == (values[3], low[3], high[3])


def test_estimates_obey_logic(either):
    def value(form):
        return either.estimate([form.format(*pair) for pair in pairs]).value

    pairs = list(zip(conditions(3, 150), conditions(4, 150), strict=True))
    assert (value("({0}) AND ({1})") <= value("{0}")).all()
    assert (value("({0}) OR ({1})") >= value("{0}")).all()
    assert not value("({0}) AND NOT ({0})").any()
    for halves in [
        ("age < 44", "age >= 44", "age IS NULL"),
        ("pay <= 17.123", "pay > 17.123", "pay IS NULL"),
    ]:
        assert np.abs(sum(value("({0}) AND " + half) for half in halves) - value("{0}")).max() <= 2
    assert either.estimate("age > 50 AND age < 40") == (0, 0, 0)
    assert either.estimate(["", "TRUE", "SELECT * FROM people"]).value.tolist() == [ROWS] * 3
    unseen = "city {}IN ('Ba', 'Bb', 'Bc')"
    inside, outside, known = either.estimate([unseen.format(""), unseen.format("NOT "), "city NOTNULL"]).value
    assert abs(inside + outside - known) <= 1


@pytest.mark.parametrize("column", ["age", "pay", "city", "since", "member"])
def test_with_a_source_one_column_is_exact(duck, model, column):
    queries = conditions(5, 40, column=column)
    assert (np.array(model.estimate(queries)) == workload.counts(duck, queries)).all()


def test_an_interval_has_zero_width_only_if_the_count_is_certain(either):
    queries = [
        f"age = {age} AND pay < {pay} AND NOT member" for age in range(30, 70, 3) for pay in (7, 9, 20)
    ]
    known, (_, low, high) = either._fitted.schema, either.estimate(queries, level=0.01)
    least, most = np.array([known.proven(*known.bind(shapes.parse(query))) for query in queries]).T
    assert ((low == high) == (least == most)).all()
    assert ((least <= low) & (high <= most)).all()


def test_a_column_of_too_many_values_is_summarised(duck, monkeypatch):
    monkeypatch.setattr(reading, "MAX_VALUES", 200)
    queries = conditions(5, 60, column="pay")
    known = workload.schema_of(duck, [shapes.parse("pay > 0")])
    least, most = np.array([known.proven(*known.bind(shapes.parse(query))) for query in queries]).T
    truth = workload.counts(duck, queries)
    assert ((least <= truth) & (truth <= most)).all()
    assert 0 < (most - least).max() < 0.05 * ROWS


def test_a_source_gives_nothing_of_how_columns_go_together(duck, log, model):
    people, queries = duck.execute("FROM people").df(), conditions(6, 50)
    shuffled = {name: people[name].sample(frac=1, random_state=n).array for n, name in enumerate(people)}
    other = cardinality.learn(log, pd.DataFrame(shuffled))
    assert np.array_equal(other.estimate(queries), model.estimate(queries))


def test_without_a_source_round_numbers_may_hold_rows():
    ends = np.random.default_rng(0).uniform(-100, 100, 500)
    column = schema.of_log([shapes.parse(f"x < {end}") for end in ends]).columns[0]
    assert {-50, 0, 10} < {*column.values}
    assert (np.diff(column.values) > 0).all()


def test_a_log_that_teaches_nothing_is_refused(duck):
    with pytest.raises(InputError, match="condition on a column"):
        cardinality.learn([("SELECT COUNT(*) FROM people", ROWS)])
    with pytest.raises(InputError, match="One has 9,000 rows, where 2,000 to 2,000 are possible"):
        cardinality.learn([("SELECT COUNT(*) FROM people", 9000)], duck)


def test_a_tangled_or_is_sampled_closely_and_soon(model, monkeypatch):
    random = np.random.default_rng(0)

    def tangle(terms):
        ranges = (
            (random.integers(20, 70), random.uniform(5, 50), random.integers(ROWS)) for _ in range(terms)
        )
        form = (
            "(age BETWEEN {0} AND {0} + 4 AND pay BETWEEN {1} AND {1} + 5 AND id BETWEEN {2} AND {2} + 400)"
        )
        return " OR ".join(form.format(*each) for each in ranges)

    start = time.process_time()
    assert 0 < model.estimate(tangle(500)).value < ROWS
    assert time.process_time() - start < 15
    exact = model.estimate(query := tangle(20)).value
    monkeypatch.setattr(mixture, "_EXACT_EFFORT", 0)
    assert model.estimate(query).value == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize("has_source", [True, False])
def test_a_join_that_the_log_has_seen(duck, log, has_source):
    random = np.random.default_rng(0)
    queries = [workload.join_query(random) for _ in range(400)]
    model = cardinality.learn(
        [*log[:200], *workload.log(duck, [*queries[:300], JOIN])], duck if has_source else None
    )
    errors = cardinality.q_error(model.estimate(queries[300:]).value, workload.counts(duck, queries[300:]))
    assert np.median(errors) < 1.2
    assert model.estimate("SELECT * FROM visits, people WHERE id = person").value == 3000
    with pytest.raises(InputError, match=r"a join that the log has not seen.*people.id = visits.person"):
        model.estimate("SELECT * FROM visits JOIN people ON age = minutes")


def test_what_cannot_be_modelled_is_counted_and_nothing_is_run(duck, log):
    odd = [
        ("city LIKE 'B%'", 5),
        ("city ILIKE 'b%'", 9),
        ("DROP TABLE people", 0),
        ("shoe > 3", 1),
        ("age > 9", 7),
    ]
    model = cardinality.learn([*log, *odd, ("age > 5", None), ("", 3)], duck)
    assert model.skipped == {
        "LIKE": 2,
        "DROP in place of SELECT": 1,
        "an unknown column": 1,
        "a count that the source rules out": 1,
        "no count": 1,
        "no text": 1,
    }
    assert "Skipped 7:\n  2 with LIKE" in model.summary
    assert workload.counts(duck, ["TRUE"]) == ROWS
    with pytest.raises(InputError, match=r"Query 2 of 2: .* LIKE"):
        model.estimate(["age > 5", "city LIKE 'B%'"])


def test_it_notices_a_changed_table_and_learns_it(duck, model, tmp_path):
    model.save(tmp_path / "model.npz")
    model = cardinality.load(tmp_path / "model.npz")
    assert model.check(workload.log(duck, conditions(7, 150))).fits
    with workload.filled(duckdb.connect()) as changed:
        changed.execute("UPDATE people SET age = 90 - age")
        recent, later = (workload.log(changed, conditions(seed, 300)) for seed in (8, 9))
        before = model.check(later)
        after = model.update(recent, changed).check(later)
    assert not before.fits
    assert "no longer fit" in str(before)
    assert after.fits
    assert after.q_error < before.q_error


def test_a_saved_model_answers_alike_with_no_database_or_jax(either, tmp_path):
    either.save(tmp_path / "model.npz")
    queries, loaded = conditions(10, 50), cardinality.load(tmp_path / "model.npz")
    assert np.array_equal(loaded.estimate(queries), either.estimate(queries))
    assert loaded.summary == either.summary
    program = "import sys, jtc; jtc.cardinality.load(sys.argv[1]).estimate('age > 5'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model.npz"], text=True)
    assert not {*modules.split()} & {"jax", "duckdb", "psycopg"}


def test_the_commands(duck, log, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    duck.table("people").write_csv("people.csv")
    frame = functools.partial(pd.DataFrame, columns=["Query", "Count"])
    frame(log[:250]).to_csv("monday.csv", index=False)
    frame(log[250:]).to_csv("tuesday.csv", sep=";", index=False, encoding="utf-16")
    frame([(query, count // 2) for query, count in log]).to_csv("halved.csv")

    def run(*arguments):
        main(["cardinality", *arguments])
        return capsys.readouterr().out

    assert "Skipped" not in run("learn", "monday.csv", "tuesday.csv", "--source=people.csv")
    expected = ",".join(map(str, cardinality.load("monday_model.npz").estimate(log[0][0])))
    assert run("estimate", "monday_model.npz", log[0][0]).split() == ["estimate,low,high", expected]
    assert run("estimate", "monday_model.npz", "--queries=monday.csv").split()[1] == expected
    assert "queries fit the model" in run("check", "monday_model.npz", "tuesday.csv")
    with pytest.raises(SystemExit, match="3"):
        run("check", "monday_model.npz", "halved.csv")
    assert "Wrote new.npz" in run("update", "monday_model.npz", "tuesday.csv", "--out=new.npz")
    with pytest.raises(SystemExit, match="which is an input"):
        run("learn", "monday.csv", "--out=monday.csv")
