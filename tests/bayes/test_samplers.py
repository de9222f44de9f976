"""The samplers' algebra against plain computations."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import multivariate_normal

from jtc import Grid, Observations
from jtc.bayes.data import Data, Unit
from jtc.bayes.gp import kernel, langevin, priors
from jtc.bayes.gp import process as gaussian_process
from jtc.bayes.low_rank.factor_priors import Choice, DensePrior, MarkovPrior

PRIOR = priors.Prior(1.0, 1.0, 1.0, 1.0)


@pytest.fixture(scope="module")
def data(smooth_tensor):
    cells = Observations.sample(smooth_tensor, 0.1, 0).averaged()
    return Data.of(
        [axis.geometry for axis in Grid.from_shape(cells.shape).modes], cells, Unit.of(cells.value), 0
    )


def process_at(latent, data):
    drawn = kernel.from_latent(jnp.asarray(latent), kernel.layout(data.axes, sum(data.shape)), PRIOR)
    drawn = jax.tree.map(lambda leaf: np.asarray(leaf, float), drawn)
    return gaussian_process.GaussianProcess(drawn, data.shape, data.index, data.target, data.precision)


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
    process = process_at(np.random.default_rng(0).normal(size=kernel.latent_size(18)), data)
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
        jacobian = np.log(process.warp.slope(data.target)).sum()
        return density.logpdf(process.warp.apply(data.target)) + jacobian - latent @ latent / 2

    latent, direction = 0.5 * np.random.default_rng(1).normal(size=(2, kernel.latent_size(18)))
    levels = gaussian_process.one_hot(data.index, data.shape).toarray()
    batch = langevin.Batch(*(jnp.asarray(column) for column in (levels, data.target, data.precision)))
    layout = kernel.layout(data.axes, 18)
    gradient = jax.jit(langevin.log_posterior_gradient)(jnp.asarray(latent), batch, layout, PRIOR)
    slope = (log_posterior(latent + 0.005 * direction) - log_posterior(latent - 0.005 * direction)) / 0.01
    assert float(gradient @ direction) == pytest.approx(slope, rel=0.01)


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
