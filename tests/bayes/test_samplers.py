"""The samplers' algebra against plain computations."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm, truncnorm

from jtc import Grid, Observations
from jtc.bayes.gp import cells, kernel, langevin, priors
from jtc.bayes.gp import process as gaussian_process
from jtc.bayes.low_rank.factor_priors import Choice, DensePrior, MarkovPrior
from jtc.completion import fitting


@pytest.fixture(scope="module")
def data(smooth_tensor):
    observed = Observations.sample(smooth_tensor, 0.1, 0).averaged()
    grid = Grid(
        {"a": [1, 2, 4, 8, 16, 32], "b": list("abcdefg"), "c": range(5)}, descriptors={"b": np.eye(7, 2)}
    )
    return fitting.prepare(observed, grid, 0).problem.views()[0].data


def layout_of(data):
    noisier = priors.DEFAULT._replace(shared=priors.DEFAULT.shared | {"noise": (-1.5, 0.5)})
    return kernel.layout(data.axes, noisier, data.scales.applies, sum(data.shape))


def process_at(latent, data):
    drawn = jax.tree.map(
        lambda leaf: np.asarray(leaf, float), from_latent(jnp.asarray(latent), layout_of(data))
    )
    drawn = drawn._replace(warp=data.scales.blend(drawn.warp))
    zeros = np.zeros((2, len(data.target)))
    return gaussian_process.GaussianProcess(
        drawn, data.shape, data.index, data.target, data.precision, *zeros
    )


from_latent = jax.jit(kernel.from_latent)


def plain_covariance(drawn, left, right):
    """The kernel's docstring, a pair of cells at a time. The axes start at levels 0, 6 and 13."""

    def entry(i, j):
        amplitudes = np.exp(drawn.log_amplitude[i].sum() + drawn.log_amplitude[j].sum())
        product = drawn.product * np.exp(drawn.log_similarity[i, j]).prod() + drawn.constant
        return amplitudes * product + drawn.additive[i, j].sum() + 1

    starts = np.array([0, 6, 13])
    return np.array([[entry(i + starts, j + starts) for j in right] for i in left])


def measurement_covariance(process, index):
    noise = process.kernel.variances(gaussian_process.one_hot(index, process.shape))[1]
    return plain_covariance(process.kernel, index, index) + np.diag(noise)


def test_predictions_are_the_gaussian_conditional(data):
    process = process_at(np.random.default_rng(0).normal(size=len(layout_of(data).mean)), data)
    asked, warped = np.array([[0, 0, 0], [5, 6, 4], [2, 3, 1]]), process.warp.apply(data.target)
    known, cross = (
        measurement_covariance(process, data.index),
        plain_covariance(process.kernel, asked, data.index),
    )
    covariance = measurement_covariance(process, asked) - cross @ np.linalg.solve(known, cross.T)
    mean, deviation = process.latent(asked, True)
    assert mean == pytest.approx(cross @ np.linalg.solve(known, warped))
    assert deviation**2 == pytest.approx(np.diag(covariance), rel=1e-3)
    assert process.joint(asked)[1] == pytest.approx(covariance)
    assert process.left_out()[0][0] == pytest.approx(
        known[0, 1:] @ np.linalg.solve(known[1:, 1:], warped[1:])
    )
    assert process.warp.invert(warped) == pytest.approx(data.target, abs=1e-4)


def test_the_gradient_is_that_of_the_log_posterior(data):
    def log_posterior(latent):
        process = process_at(latent, data)
        density = multivariate_normal(cov=measurement_covariance(process, data.index))
        jacobian = np.log(
            process.warp.apply(data.target * 1.001) - process.warp.apply(data.target * 0.999)
        ).sum()
        return density.logpdf(process.warp.apply(data.target)) + jacobian - latent @ latent / 2

    latent, direction = 0.5 * np.random.default_rng(1).normal(size=(2, len(layout_of(data).mean)))
    levels = gaussian_process.one_hot(data.index, data.shape).toarray()
    zeros = np.zeros(len(levels))
    batch = langevin.Batch(levels, *data.scales.evaluate(data.target), zeros, data.precision, zeros)
    gradient, _ = jax.jit(langevin.log_posterior_gradient)(jnp.asarray(latent), batch, layout_of(data))
    slope = (log_posterior(latent + 0.005 * direction) - log_posterior(latent - 0.005 * direction)) / 0.01
    assert float(gradient @ direction) == pytest.approx(slope, rel=0.01)


def test_a_censored_cell_is_drawn_from_its_truncated_conditional(data):
    process, random = process_at(np.zeros(len(layout_of(data).mean)), data), np.random.default_rng(0)
    side, usual = -np.eye(len(data.target), dtype=int)[3], np.zeros(len(data.target), int)
    mean, deviation = (part[3] for part in process.left_out())
    limit = process.warp.apply(data.target)[3]
    drawn = [limit + cells.redraw(process, usual, side, False, random)[1][3] for _ in range(2000)]
    expected = truncnorm(-np.inf, (limit - mean) / deviation, mean, deviation)
    assert (np.mean(drawn), np.std(drawn)) == pytest.approx(
        (expected.mean(), expected.std()), abs=0.06 * deviation
    )


def test_a_cells_class_of_noise_is_drawn_by_bayes_rule(data):
    process, random = process_at(np.zeros(len(layout_of(data).mean)), data), np.random.default_rng(0)
    mean, deviation = (part[3] for part in process.left_out())
    warped, usual = process.warp.apply(data.target), np.zeros(len(data.target), int)
    process = dataclasses.replace(process, excess=(mean + 3.6 * deviation - warped) * np.eye(len(warped))[3])
    variances = deviation**2 + np.array([0, 29 * process.noise()[3], 36])
    chances = priors.NOISE_CHANCES * norm.pdf(3.6 * deviation, scale=np.sqrt(variances))
    drawn = [cells.redraw(process, usual, usual, True, random)[0][3] for _ in range(2000)]
    assert np.bincount(drawn, minlength=3) / 2000 == pytest.approx(chances / chances.sum(), abs=0.04)


@pytest.mark.parametrize("kind", [DensePrior, MarkovPrior])
def test_a_factor_is_drawn_from_its_gaussian_conditional(kind):
    axis = Grid({"x": range(5)}).modes[0].geometry
    prior, choice = kind.of(axis, 6), Choice(jnp.array(1), jnp.array([3]))
    lags = np.abs(np.arange(5)[:, None] - np.arange(5))
    family = np.exp(-lags / 4 / 0.7) + 2e-3 * np.eye(5) if kind is DensePrior else np.exp(-lags / 0.5)
    gram, moment = np.array([4.0, 0, 9, 1, 2, 0], "f"), np.array([3.0, 0, -2, 1, 4, 0], "f")
    covariance = np.linalg.inv(np.linalg.inv(0.5**2 * family + 0.5) + np.diag(gram[:5]))

    def step(factor, key):
        factor = prior.draw(key, factor, choice, gram[:, None, None], moment[:, None])[0]
        return factor, factor[:5, 0]

    samples = np.asarray(
        jax.lax.scan(step, jnp.zeros((6, 1)), jax.random.split(jax.random.key(0), 20_000))[1]
    )
    assert samples.mean(axis=0) == pytest.approx(covariance @ moment[:5], abs=0.02)
    assert np.cov(samples.T) == pytest.approx(covariance, abs=0.015)
