import dataclasses

import numpy as np
import pytest

from jtc import Ensemble, InputError, Observations
from jtc.engine import Run, Training, fit_many, predict_many
from jtc.ensemble import EnsembleRun, fit_ensembles, predict_ensembles, tensemble
from jtc.grid.grid import all_cells
from jtc.models import CPD, CPDS, NeAT

MEMBERS = [CPDS(rank=1), CPDS(rank=2), CPDS(rank=4)]
CELLS = all_cells((6, 7, 5))


@pytest.fixture
def observed(smooth_tensor):
    return Observations.sample(smooth_tensor, 0.3, 0)


def test_fixed_aggregation_is_numpy_on_the_members(observed):
    names = ["mean", "median", "min", "max"]
    fits = fit_ensembles([EnsembleRun(Ensemble(MEMBERS, name), observed) for name in names])
    members = predict_many(fit_many([Run(member, observed) for member in MEMBERS]), CELLS)
    np.testing.assert_allclose(
        predict_ensembles(fits, CELLS), [getattr(np, name)(members, 0) for name in names]
    )
    assert fits[0].members[0] is fits[3].members[0]


def test_each_member_leaves_out_its_own_fold(observed):
    [fit] = fit_ensembles([EnsembleRun(Ensemble(MEMBERS, folds=4), observed, seed=2)])
    fold = observed.folds(4, 2)
    expected = fit_many(
        [Run(member, observed.without(fold == place), 2) for place, member in enumerate(MEMBERS)]
    )
    np.testing.assert_allclose(predict_many(fit.members, CELLS), predict_many(expected, CELLS), atol=1e-5)


def test_equal_members_differ(observed):
    [fit] = fit_ensembles([EnsembleRun(Ensemble([MEMBERS[2]] * 3), observed)])
    assert len(np.unique(predict_many(fit.members, CELLS), axis=0)) == 3


@pytest.mark.parametrize(("folds", "sees_its_cells"), [(0, True), (4, False)])
def test_the_aggregator_trains_out_of_fold(observed, monkeypatch, folds, sees_its_cells):
    noise = dataclasses.replace(observed, value=np.random.default_rng(0).uniform(size=len(observed)))
    stages = []
    monkeypatch.setattr(tensemble, "fit_many", lambda runs, _: stages.append(runs) or fit_many(runs))
    fit_ensembles([EnsembleRun(Ensemble([CPD(rank=7), CPD(rank=8)], "mlp", folds=folds), noise)])
    features = stages[1][0].observations.index
    assert (np.corrcoef(features.mean(axis=1), noise.value)[0, 1] > 0.6) == sees_its_cells


@pytest.mark.parametrize("aggregate", ["mlp", "cnn"])
def test_a_learned_aggregator_finds_the_good_member(smooth_tensor, observed, aggregate):
    members = [CPD(rank=2), "naive", "median"]
    runs = [EnsembleRun(Ensemble(members, name, folds=3), observed) for name in ("mean", aggregate)]
    fits = fit_ensembles(runs)
    predicted = predict_ensembles(fits, CELLS)
    mean_error, learned_error = np.abs(predicted - smooth_tensor.ravel()).mean(axis=1)
    assert learned_error < 0.6 * mean_error
    np.testing.assert_allclose(predict_ensembles(fits, CELLS[[9, 3]]), predicted[:, [9, 3]], atol=1e-5)


def test_finetuning_moves_mixed_members_and_batches_over_seeds(observed):
    members = [CPDS(rank=1), NeAT(rank=2, width=4)]
    short = Training(steps=30)
    frozen, tuned = (Ensemble(members, "mlp", finetune=choice) for choice in (False, True))
    runs = [EnsembleRun(whole, observed, seed, short) for whole in (frozen, tuned) for seed in (0, 1)]
    fits = fit_ensembles(runs)
    errors = np.square(predict_ensembles(fits, observed.index) - observed.value).sum(axis=1)
    assert (errors[2:] < errors[:2]).all()
    before, after = (predict_many(fits[place].members, CELLS) for place in (0, 2))
    assert (np.abs(before - after).max(axis=1) > 1e-3).all()
    np.testing.assert_allclose(
        predict_ensembles(fit_ensembles(runs[3:]), CELLS), predict_ensembles(fits[3:], CELLS), atol=2e-3
    )


@pytest.mark.parametrize("aggregate", ["mean", "mlp"])
def test_a_diverged_member_drops_out(smooth_tensor, observed, aggregate):
    members = [CPDS(rank=1, smoothness=1e39), *MEMBERS[1:]]
    with np.errstate(over="ignore"):
        [fit] = fit_ensembles([EnsembleRun(Ensemble(members, aggregate), observed)])
        assert np.abs(predict_ensembles([fit], CELLS) - smooth_tensor.ravel()).mean() < 0.05
    assert fit.status == "diverged+finished"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Ensemble([]), "at least one"),
        (lambda: Ensemble(["cpd"], "medain"), "Did you mean median"),
        (lambda: Ensemble(["cpd"], folds=1), "folds"),
        (lambda: Ensemble(["cpd"], "mean", finetune=True), "learned aggregator"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
