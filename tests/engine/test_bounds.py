import numpy as np
import pytest

import jtc
from jtc import InputError, Observations
from jtc.engine import Run, Training, fit_many, predict_many
from jtc.ensemble import EnsembleRun, fit_ensembles
from jtc.ensemble.tensemble import predict_cautiously
from jtc.grid.grid import all_cells
from jtc.models import CPD, CPDS, create


@pytest.fixture(scope="module")
def percent(smooth_tensor):
    """Saturates at both ends."""
    return 100 / (1 + np.exp(-12 * (smooth_tensor - np.median(smooth_tensor))))


@pytest.mark.parametrize("name", ["cpds", "tucker", "tensor_train", "neat", "costco"])
def test_every_model_learns_inside_its_bounds(name, percent):
    run = Run(create(name), Observations.sample(percent, 0.4, 0), 0, Training(bounds=(0, 100), clip=False))
    [predicted] = predict_many(fit_many([run]), all_cells(percent.shape))
    assert predicted.min() >= 0 and predicted.max() <= 100
    assert np.abs(predicted - percent.ravel()).mean() < 0.25 * percent.std()


def test_one_bound_holds_from_either_side_where_a_free_model_crosses_it(percent):
    def predict(values, bounds):
        run = Run(CPD(), Observations.sample(values, 0.4, 0), 0, Training(bounds=bounds, clip=False))
        return predict_many(fit_many([run]), all_cells(values.shape))[0]

    floored = predict(percent + 7, (7, None))
    assert predict(percent + 7, None).min() < 7 < floored.min()
    assert np.abs(floored - 7 - percent.ravel()).mean() < 0.25 * percent.std()
    np.testing.assert_allclose(predict(-percent - 7, (-np.inf, -7)), -floored, atol=1e-6)


def test_a_bounded_completion_keeps_its_bounds_through_an_aggregator_and_a_file(percent, tmp_path):
    ensemble = jtc.Ensemble([CPDS(rank=1), CPDS(rank=3)], "mlp", finetune=True)
    training = Training(bounds=(0, 100), steps=100)
    result = jtc.complete(Observations.sample(percent, 0.3, 0), ensemble, training=training, clip=False)
    answers = np.array([result.values, *result.interval()])
    assert answers.min() == 0 and answers.max() == 100
    result.save(tmp_path / "bounded.jtc")
    assert np.array_equal(jtc.load(tmp_path / "bounded.jtc").values, result.values)


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ((0, 1), r"Cell \(1, 0\) has the value 1.5"),
        ((1, 0), "low below high"),
        ("01", "bounds must"),
        ((0, np.nan), "bounds must"),
    ],
)
def test_bad_bounds_are_named(bounds, message):
    with pytest.raises(InputError, match=message):
        fit_many([Run(CPD(), Observations.from_array([[0, 1], [1.5, 1]]), 0, Training(bounds=bounds))])


def test_a_cautious_score_is_the_mean_made_worse_by_the_disagreement(percent):
    run = EnsembleRun(jtc.Ensemble([CPD(rank=1), CPD(rank=3)]), Observations.sample(percent, 0.4, 0))
    [fit], cells = fit_ensembles([run]), all_cells(percent.shape)
    members = predict_many(fit.members, cells, clip=False)
    # Of two numbers, the mean less the deviation is the lower.
    assert predict_cautiously(fit, cells) == pytest.approx(members.min(axis=0))
    assert predict_cautiously(fit, cells, maximize=False) == pytest.approx(members.max(axis=0))
