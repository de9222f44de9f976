"""Geweke's (2004) test: if a sweep keeps the posterior, then sweeps and fresh data in turn keep the prior.

The prior is drawn here in NumPy, from its description and not by the sampler's code.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jtc import Grid
from jtc.bayes.low_rank import gibbs, priors
from jtc.bayes.low_rank.factor_priors import Choice, DensePrior, MarkovPrior
from jtc.grid.grid import all_cells

CHAINS, SWEEPS, RANK = 3000, 12, 2
SHAPE, PADDED = (3, 4), (4, 5)  # The first axis has the dense prior, and the second the Markov one.
CELLS = all_cells(SHAPE)[[0, 1, 3, 5, 6, 7, 8, 10]]
WEIGHT = np.array([1, 2, 1, 0.5, 1, 1, 0, 1], np.float32)
# Noisier than the product's prior: data as exact as that would hold each chain where it started.
NOISE_RATE = 1.0


def families(mode):
    """The correlation of a column's levels under each family."""
    steps = np.arange(SHAPE[mode])
    lags = np.abs(steps[:, None] - steps)
    if mode == 1:
        return np.array([np.eye(4), np.exp(-lags / 0.4), np.exp(-lags / 2.8)])
    saturating = np.log1p(1.5 * steps) / np.log1p(3)
    smooth = [
        (1 + far) * np.exp(-far) for far in (lags / 0.7, np.abs(saturating[:, None] - saturating) / 0.35)
    ]
    return np.array([np.eye(3), np.exp(-lags / 1.4), *smooth]) + 2e-3 * np.eye(3)


def from_the_prior(random):
    factors, choices = [], []
    for mode, length in enumerate(SHAPE):
        family = random.integers(len(families(mode)), size=CHAINS)
        scales = random.integers(5, size=(CHAINS, RANK))
        varying = np.linalg.cholesky(families(mode))[family] @ random.normal(size=(CHAINS, length, RANK))
        factor = priors.SCALES[scales][:, None] * varying + random.normal(0, 0.5**0.5, (CHAINS, 1, RANK))
        factors.append(np.pad(factor, ((0, 0), (0, PADDED[mode] - length), (0, 0)))[:, None])
        choices.append(Choice(family[:, None], scales[:, None]))
    state = gibbs.State(
        factors,
        choices,
        random.normal(0, 10**0.5, CHAINS),
        random.gamma(1, 1 / NOISE_RATE, CHAINS),
        random.gamma(2, 1 / 2, (CHAINS, len(CELLS))),
    )
    return jax.tree.map(jnp.asarray, state)


def signal(state):
    first, second = (np.asarray(factor)[:, 0] for factor in state.factors)
    return (first[:, CELLS[:, 0]] * second[:, CELLS[:, 1]]).sum(axis=2)


def summaries(state):
    found = {"intercept": state.intercept, "noise": state.noise_precision, "signal": signal(state)[:, 0]}
    found["cell"] = state.cell_precision[:, 1]  # That of a cell of weight 0 is never used.
    for mode, (factor, choice) in enumerate(zip(state.factors, state.choices, strict=True)):
        column = factor[:, 0, : SHAPE[mode], 0]
        found |= {f"entry {mode}": column[:, 0], f"step {mode}": jnp.abs(column[:, -1] - column[:, -2])}
        found |= {f"family {mode}": choice.family[:, 0], f"scale {mode}": choice.scales[:, 0, 0]}
    return found


@pytest.fixture(scope="module")
def sweep():
    groups = [
        gibbs.Group(
            jax.tree.map(lambda table: table[None], kind.of(axis.geometry, PADDED[mode])),
            np.array([mode]),
            CELLS[:, mode][None],
        )
        for mode, (kind, axis) in enumerate(
            zip((DensePrior, MarkovPrior), Grid.from_shape(SHAPE).modes, strict=True)
        )
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(priors, "NOISE_RATE", NOISE_RATE)
        yield jax.jit(
            jax.vmap(lambda key, state, target: gibbs.sweep(key, state, groups, target, WEIGHT, np.inf))
        )


def least_p_value(sweep, noise_factor):
    random = np.random.default_rng(0)
    state = from_the_prior(random)
    for number in range(SWEEPS):
        precision = np.where(WEIGHT, WEIGHT, 1)[None] * state.cell_precision * state.noise_precision[:, None]
        noise = noise_factor * random.normal(size=precision.shape) / np.sqrt(precision)
        target = signal(state) + state.intercept[:, None] + noise
        state = sweep(jax.random.split(jax.random.key(number), CHAINS), state, target)
    reached, expected = summaries(state), summaries(from_the_prior(random))
    return min(
        (stats.ks_2samp(reached[name], expected[name], method="asymp").pvalue, name) for name in reached
    )


def test_a_sweep_keeps_the_posterior(sweep):
    p_value, name = least_p_value(sweep, 1.0)
    assert p_value > 1e-3, name


def test_a_likelihood_that_is_off_by_a_twentieth_would_be_caught(sweep):
    assert least_p_value(sweep, 1.05)[0] < 1e-6
