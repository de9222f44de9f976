"""A paper from configs: forks by import path, other peers, kept factors, searches, and many seeds."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

import jtc
from jtc.cli import main
from jtc.engine import Run, Training, fit_many, predict_many
from jtc.models import CPD, Model
from jtc.report import tables
from jtc.testing import check_model

VALUES = np.add.outer(np.arange(1.0, 7), np.arange(1.0, 9) ** 0.5)
SMALL = """
from jtc.config import experiment

def get_config():
    config = experiment()
    config.tensors, config.fractions, config.seeds = ("sums.npy",), (0.5,), 2
    return config
"""
MINE = """
import numpy as np, optax
from jtc.bayes.gp import priors

def worst(truth, predicted):
    return np.abs(truth - predicted).max()

def bias(predicted, truth):
    return np.mean(predicted - truth)

def frozen(schedule):
    return optax.set_to_zero()

def first_row(request):
    return request.cells[: request.budget]

NOISY = priors.DEFAULT._replace(shared={**priors.DEFAULT.shared, "noise": (1.0, 0.0)})
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("sums.npy", VALUES)
    Path("small.py").write_text(SMALL)
    Path("mine.py").write_text(MINE)

    def command(config="small.py", out="out", **fields):
        flags = (f"--config.{name.replace('__', '.')}={value}" for name, value in fields.items())
        main(["run", f"--config={config}", f"--workdir={out}", *flags])
        return pd.read_csv(f"{out}/results.csv")

    return command


class Constant(Model):
    def init(self, key, shape, context):
        return context.mean

    def predict(self, params, index, key=None):
        return params


class AbsoluteConstant(Constant):
    def loss(self, predicted, value):
        return jnp.abs(predicted - value)


@pytest.mark.parametrize(
    ("model", "options", "expected"),
    [
        (Constant(), {}, 4.0),
        (AbsoluteConstant(), {}, 2.0),
        (AbsoluteConstant(), {"bounds": (0, 20)}, 2.0),
        (AbsoluteConstant(), {"loss": "optax:l2_loss", "optimizer": "optax:sgd"}, 4.0),
    ],
)
def test_a_constant_under_a_loss_is_the_mean_or_the_median(model, options, expected):
    observed = jtc.Observations.from_array([[0, 1, 2, 3, 14.0]])
    fits = fit_many([Run(model, observed, training=Training(weight_decay=0, **options))])
    assert predict_many(fits, [[0, 0]]).item() == pytest.approx(expected, abs=0.05)


def test_a_loss_need_not_be_defined_on_padding_and_must_take_two_arguments():
    class Relative(Constant):
        def loss(self, predicted, value):
            return (predicted / value - 1) ** 2

    class Wrong(Constant):
        def loss(self, params, index, value):
            return 0.0

    observed, training = jtc.Observations.from_array([[1.0, 2]]), Training(scaling="none", weight_decay=0)
    assert predict_many(fit_many([Run(Relative(), observed, 0, training)]), [[0, 0]]).item() == pytest.approx(
        1.2, abs=0.01
    )
    with pytest.raises(jtc.InputError, match=r"loss must be a method of \(predicted, value\)"):
        fit_many([Run(Wrong(), observed)])


def test_check_model_accepts_a_model_that_broadcasts():
    class Broadcasting(CPD):
        def penalty(self, params):
            return 0.1 * sum(jnp.sum((factor - factor.mean(axis=0)) ** 2) for factor in params)

    with jax.numpy_rank_promotion("allow"):  # JAX's default, which the tests change.
        check_model(Broadcasting(), shapes=((6, 5),))


def test_an_optimiser_an_estimator_and_measures_come_by_path(run):
    knn = {"name": "sklearn.neighbors:KNeighborsRegressor", "n_neighbors": 2}
    rows = run(
        peers={"knn": knn},
        training__optimizer=("optax:adamw", "mine.py:frozen"),
        measures=("mine.py:worst", "mine.py:bias"),
        measure="worst",
    )
    by_optimizer = rows.groupby("optimizer").mae.mean()
    assert by_optimizer["optax:adamw"] < by_optimizer["mine.py:frozen"] / 3
    seen = jtc.Observations.sample(VALUES, 0.5, 0)
    hidden = np.array(sorted({*np.ndindex(6, 8)} - {*map(tuple, seen.index.tolist())}))
    errors = (
        KNeighborsRegressor(2).fit(seen.index / [5, 7], seen.value).predict(hidden / [5, 7])
        - VALUES[tuple(hidden.T)]
    )
    row = rows[rows.model == "knn"].iloc[0]
    assert [row.mae, row.worst, row.bias] == pytest.approx(
        [abs(errors).mean(), abs(errors).max(), errors.mean()]
    )
    assert "worst against cpds" in Path("out/results.md").read_text()
    Path("mine.py").write_text(MINE + "\n# edited\n")
    with pytest.raises(SystemExit, match="sources"):
        run(
            peers={"knn": knn},
            training__optimizer=("optax:adamw", "mine.py:frozen"),
            measures=("mine.py:worst", "mine.py:bias"),
        )


def test_the_default_model_comes_apart(run):
    rows = run(model={"name": "auto", "samplers": ("auto", "gp", "low_rank", "both")}, seeds=1)
    errors = dict(zip(rows.samplers, rows.mae, strict=True))
    assert errors["auto"] == errors["gp"] and len({*errors.values()}) == 3
    forked = run(out="forked", model={"name": "auto", "prior": "mine.py:NOISY", "scale": "linear"}, seeds=1)
    assert forked.mae[0] > 5 * errors["auto"]


def test_descriptors_reach_an_estimator(run):
    options = {"model": {"name": "sklearn.linear_model:LinearRegression"}}
    described = run(out="described", descriptors={"axis_1": (np.arange(1.0, 9) ** 0.5).tolist()}, **options)
    assert described.mae.max() < 1e-9 < 0.01 < run(**options).mae.min()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"model__name": "auto", "model__rnak": 7}, "rnak"),
        ({"model__name": "auto", "training__steps": 7}, "training.steps would have no effect"),
        ({"ensemble__aggregate": ("mean",)}, "ensemble.aggregate would have no effect"),
        ({"history": ("sums.npy",)}, "history would have no effect"),
        ({"descriptors": {"axis_0": [*range(6)]}}, "only auto and estimators"),
        ({"training__optimizer": "optax:adammm"}, "Did you mean adam"),
        ({"training__optimizer": "math:pi"}, "must make an optimiser"),
        ({"model": {"name": "sklearn.svm:SVR", "CC": 1}}, "CC"),
        ({"model": {"name": "decimal:Decimal"}}, "no estimator"),
        ({"keep": ("factor",)}, "Did you mean factors"),
    ],
)
def test_a_setting_with_no_effect_or_a_mistake_is_named(run, fields, message):
    with pytest.raises(SystemExit, match=message):
        run(**fields)
    assert not Path("out").exists()


def test_a_flag_may_replace_the_model_that_a_configs_settings_were_for(run):
    rows = run("nas_cpds", model__name="sklearn.linear_model:Ridge", seeds=1)
    assert [*rows.model] == ["Ridge", "median", "naive"]


def test_kept_factors_give_the_kept_predictions(run):
    run(
        model={"name": "cpd", "rank": 3},
        training={"scaling": "none", "clip": False},
        keep=("factors", "predictions"),
        log_axes="x",
    )
    factors, predictions = (
        pd.read_csv(f"out/{name}.csv").query("seed == 1") for name in ("factors", "predictions")
    )
    left, right = (
        own.pivot(index="level", columns="component", values="value").to_numpy()
        for _, own in factors.groupby("axis")
    )
    assert left.shape == (6, 3) and (left @ right.T).ravel() == pytest.approx(predictions.predicted, abs=1e-4)
    assert predictions.observed.sum() == 24 and [*predictions.true] == pytest.approx(VALUES.ravel())
    assert all(Path(f"out/{name}.pdf").read_bytes().startswith(b"%PDF") for name in ("factors", "figure"))


def test_latex_keeps_text_as_text():
    text = tables.latex("Title 5%\n\n" + tables.markdown(["a|b_c", "\\input{x} & $"], [["[1] <2", "1 ± 2"]]))
    assert text.splitlines()[:2] == ["% Title 5%", r"\begin{tabular}{lr}"]
    assert r"a$|$b\_c & \textbackslash{}input\{x\} \& \$ \\" in text and r"{[}1] $<$2 & 1 $\pm$ 2 \\" in text


@pytest.mark.parametrize("offset", [0, 1e7])
def test_many_seeds_give_what_a_few_do(run, offset):
    np.save("sums.npy", np.where(np.eye(6, 8), np.nan, VALUES + offset))
    options = {
        "model__rank": (1, 2),
        "ensemble__aggregate": ("mean", "median", "max"),
        "peers": {"median": {}},
    }
    options |= {
        "training": {"steps": 10, "scaling": "range", "learning_rate": (0.02, 1e30)},
        "measures": ("rmse",),
        "top": 2,
    }
    few, many = run(out="few", seeds=3, **options), run(out="many", seeds=40, **options)
    assert "diverged" in {*few.status} and len(many) == len(few) // 3 * 40
    pd.testing.assert_frame_equal(many[: len(few)], few, rtol=2e-4, atol=0)


def test_searchers_get_regret_curves_and_resume(run):
    searchers = {"random": {}, "jtc": {"name": "best"}, "mine": {"name": "mine.py:first_row"}}
    searchers["tpe"] = {"name": "optuna.samplers:TPESampler", "n_startup_trials": (2, 5)}
    options = {"tensors": ("sums.npy",), "searchers": searchers, "budget": 10, "seeds": 2}
    rows = run("search_regret", **options)
    assert [*rows] == ["tensor", "searcher", "seed", "evaluations", "regret"] and len(rows) == 5 * 2 * 10
    expected = (VALUES.max() - np.maximum.accumulate(VALUES.ravel()[:10])) / (
        VALUES.max() - np.median(VALUES)
    )
    assert [*rows.query("searcher == 'mine' and seed == 1").regret] == pytest.approx(expected)
    assert rows.query("searcher == 'jtc' and evaluations == 10").regret.max() == 0
    journal = Path("out/journal.jsonl")
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:4]))
    assert run("search_regret", **options).equals(rows)
    assert "Regret against random" in Path("out/results.tex").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["accuracy", "regret"])
def test_the_example_of_a_paper_runs(run, repository, name):
    run(repository / f"examples/paper/{name}.py", seeds=2)
    assert r"\bottomrule" in Path("out/results.tex").read_text() and Path("out/figure.pdf").exists()
