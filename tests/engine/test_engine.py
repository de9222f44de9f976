import dataclasses

import chex
import numpy as np
import pytest

from jtc import InputError, Observations
from jtc.engine import Run, Training, fit_many, predict_many
from jtc.engine.batch import count_parameters
from jtc.grid.grid import all_cells
from jtc.models import CPD, CPDS, TensorTrain, TuckER


def complete(runs):
    return predict_many(fit_many(runs), all_cells(runs[0].observations.shape))


def test_a_member_of_a_padded_batch_equals_itself_alone(smooth_tensor):
    runs = []
    for seed in range(70):  # More than one chunk, and the last one padded.
        observed = Observations.sample(smooth_tensor, (0.2, 0.5)[seed % 2], seed)
        model = CPDS(rank=1 + seed % 5, smoothness=0.1 * (seed % 3))
        training = Training(learning_rate=0.01 + seed / 4000)
        runs.append(Run(model, observed.without(observed.folds(5, 0) == seed % 5), seed, training))
    together = complete(runs)
    for place in (2, 36):
        np.testing.assert_allclose(together[place], complete([runs[place]])[0], atol=2e-3)
    assert np.array_equal(together, complete(runs))


def test_adam_on_equation_2_matches_numpy(smooth_tensor):
    observed = Observations.sample(smooth_tensor, 0.3, 0)
    random = np.random.default_rng(0)
    start = [random.uniform(size=(length, 2)).astype(np.float32) for length in observed.shape]
    training = Training(steps=30, learning_rate=0.02, weight_decay=0.01, scaling="none")
    [fit] = fit_many([Run(CPD(rank=2), observed, training=training, start=start)])

    factors = [factor.astype(float) for factor in start]
    first, second = ([np.zeros_like(factor) for factor in factors] for _ in range(2))
    for step in range(30):
        rows = np.array([factor[levels] for factor, levels in zip(factors, observed.index.T, strict=True)])
        error = rows.prod(axis=0).sum(axis=1) - observed.value
        for mode in range(3):
            gradient = 0.02 * factors[mode]
            np.add.at(
                gradient, observed.index[:, mode], 2 * error[:, None] * np.delete(rows, mode, 0).prod(0)
            )
            first[mode] = 0.9 * first[mode] + 0.1 * gradient
            second[mode] = 0.999 * second[mode] + 0.001 * gradient**2
            direction = (
                first[mode] / (1 - 0.9 ** (step + 1)) / np.sqrt(second[mode] / (1 - 0.999 ** (step + 1)))
            )
            factors[mode] -= 0.01 * (1 + np.cos(np.pi * step / 30)) * direction
    chex.assert_trees_all_close(fit.params, factors, atol=1e-4)


@pytest.mark.parametrize("shape", [(14, 15), (8, 9, 10), (5, 6, 5, 6)])
def test_an_exactly_low_rank_tensor_is_recovered(shape):
    random = np.random.default_rng(0)
    factors = [random.normal(0.5, 1, size=(length, 2)) for length in shape]
    values = -1e6 * np.prod(
        [f[levels] for f, levels in zip(factors, all_cells(shape).T, strict=True)], 0
    ).sum(1)
    training = Training(steps=3000, weight_decay=1e-6, clip=False)
    observed = Observations.sample(values.reshape(shape), 0.6, 0)
    [predicted] = complete([Run(CPD(rank=2), observed, training=training)])
    assert np.linalg.norm(predicted - values) < 0.01 * np.linalg.norm(values)


def test_hidden_cells_change_no_prediction(smooth_tensor):
    observed = Observations.sample(smooth_tensor, 0.2, 0)
    spoilt = np.full(smooth_tensor.shape, 1e30)
    spoilt[tuple(observed.index.T)] = observed.value
    first, second = complete([Run(CPDS(), observed), Run(CPDS(), Observations.sample(spoilt, 0.2, 0))])
    assert np.array_equal(first, second)


def test_new_seeds_and_settings_cause_no_new_trace(smooth_tensor):
    traces = []

    class Counted(CPDS):
        def penalty(self, params):
            traces.append(1)
            return super().penalty(params)

        # Traced to size a chunk and to compile, for training and for predicting.
        @chex.assert_max_traces(n=5)
        def predict(self, params, index, key=None):
            return super().predict(params, index, key)

    def sweep(seeds, smoothness, rate):
        training = Training(steps=5, learning_rate=rate)
        runs = [
            Run(Counted(rank, smoothness), Observations.sample(smooth_tensor, 0.2, seed), seed, training)
            for seed in seeds
            for rank in (1, 3)
        ]
        return complete(runs)

    first = sweep(range(3), 0.5, 0.02)
    count = len(traces)
    assert not np.allclose(first, sweep(range(7, 10), 2, 0.01))
    assert len(traces) == count > 0


def test_each_member_stops_by_itself_and_keeps_its_best_weights(smooth_tensor):
    noisy = smooth_tensor + np.random.default_rng(0).normal(0, 0.2, smooth_tensor.shape)
    observed = Observations.sample(noisy, 0.3, 0)
    runs = [Run(CPD(rank=6), observed, 0, Training(patience=patience)) for patience in (5, 100, 10**6)]
    impatient, patient, endless = fit_many(runs)
    assert impatient.steps < patient.steps < endless.steps == 600
    assert [fit.status for fit in (impatient, patient, endless)] == ["stopped", "stopped", "finished"]
    [alone] = fit_many(runs[1:2])
    assert (alone.steps, alone.validation_loss) == (
        patient.steps,
        pytest.approx(patient.validation_loss, rel=1e-3),
    )
    [last] = fit_many([Run(CPD(rank=6), observed, 0, Training(validation=0.2))])
    assert endless.validation_loss < 0.99 * last.validation_loss


@pytest.mark.parametrize("patience", [None, 20])
def test_a_diverged_run_is_marked_and_spoils_no_other(smooth_tensor, patience):
    good = Run(CPD(), Observations.sample(smooth_tensor, 0.2, 0), training=Training(patience=patience))
    bad = dataclasses.replace(good, training=Training(learning_rate=1e30, patience=patience))
    fits = fit_many([bad, good, bad, dataclasses.replace(good, seed=1)])
    assert [fit.status == "diverged" for fit in fits] == [True, False, True, False]
    predicted = predict_many(fits, all_cells(smooth_tensor.shape))
    assert np.isnan(predicted[0]).all()
    np.testing.assert_allclose(predicted[1], complete([good])[0], atol=2e-3)


def test_clipping_is_for_point_values_only(smooth_tensor):
    observed = Observations.from_array(np.where(smooth_tensor < 0.8, smooth_tensor, np.nan))
    fits, cells = fit_many([Run(CPD(), observed)]), all_cells(smooth_tensor.shape)
    assert (
        predict_many(fits, cells).max() == observed.value.max() < predict_many(fits, cells, clip=False).max()
    )
    with pytest.raises(InputError, match="out of range"):
        predict_many(fits, [[0, 0, 5]])


def test_parameter_counts():
    assert count_parameters(CPD(rank=2), (3, 4, 5)) == 2 * 12
    assert count_parameters(TuckER(rank=2), (3, 4, 5)) == 2 * 12 + 8
    assert count_parameters(TensorTrain(rank=2), (3, 4, 5)) == 2 * 3 + 4 * 4 + 2 * 5


@pytest.mark.parametrize(
    "settings", [{"steps": 0}, {"learning_rate": -1}, {"scaling": "log"}, {"patience": 3, "validation": 0}]
)
def test_bad_training_settings_are_named(settings):
    with pytest.raises(InputError, match=list(settings)[-1]):
        Training(**settings).for_model(CPD())
