"""Samples the Gaussian process's kernel by Langevin dynamics with momentum.

There is no Metropolis correction, so the samples are approximate. The step along each latent is scaled
by its recent gradients, which estimate its curvature.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular

from jtc.bayes.data import CHAINS
from jtc.bayes.gp import kernel
from jtc.bayes.gp.priors import Prior
from jtc.models import draws

_STEP, _MOMENTUM = 0.35, 0.85


class State(NamedTuple):
    latent: jax.Array | np.ndarray
    momentum: jax.Array | np.ndarray
    mean_square: jax.Array | np.ndarray  # Of the recent gradients.


class Batch(NamedTuple):
    levels: np.ndarray  # (cells, levels), 1 at each of a cell's levels
    target: np.ndarray
    precision: np.ndarray  # 0 for padding


def start(levels: int, random: np.random.Generator) -> State:
    latent = random.normal(0, 0.3, (CHAINS, kernel.latent_size(levels))).astype(np.float32)
    return State(latent, np.zeros_like(latent), np.full_like(latent, 10))


@jax.jit
def advance(
    states: State, keys: jax.Array, batches: Batch, priors: Prior, layout: kernel.Layout, steps: int
) -> tuple[State, kernel.Kernel]:
    """Moves each chain, on its own batch, and gives its kernel then."""

    def chain(state: State, key_data: jax.Array, batch: Batch, prior: Prior) -> tuple[State, kernel.Kernel]:
        key = jax.random.wrap_key_data(key_data, impl="threefry2x32")

        def step(number: jax.Array, state: State) -> State:
            gradient = log_posterior_gradient(jnp.asarray(state.latent), batch, layout, prior)
            mean_square = 0.95 * state.mean_square + 0.05 * gradient**2
            scale = jax.lax.rsqrt(jnp.clip(mean_square, 1, 2500))
            pushed = _MOMENTUM * state.momentum + _STEP * jnp.clip(scale * gradient, -3, 3)
            heat = draws.normal(draws.subkey(key, number), gradient.shape)
            momentum = pushed + jnp.sqrt(prior.temperature * (1 - _MOMENTUM**2)) * heat
            return State(state.latent + _STEP * scale * (pushed + momentum) / 2, momentum, mean_square)

        state = jax.lax.fori_loop(0, steps, step, state)
        return state, kernel.from_latent(jnp.asarray(state.latent), layout, prior)

    with jax.default_matmul_precision("highest"):
        return jax.vmap(chain)(states, keys, batches, priors)


def log_posterior_gradient(latent: jax.Array, batch: Batch, layout: kernel.Layout, prior: Prior) -> jax.Array:
    used = jnp.asarray(batch.precision > 0, jnp.float32)

    def system(latent: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        drawn = kernel.from_latent(latent, layout, prior)
        warp = drawn.warp.standardising(batch.target, used)
        noise = drawn.variances(batch.levels)[1] / jnp.where(used, batch.precision, 1)
        covariance = drawn.covariance(batch.levels, batch.levels) * jnp.outer(used, used)
        covariance += jnp.diag(jnp.where(used, noise, 1))
        return covariance, used * warp.apply(batch.target), jnp.sum(used * jnp.log(warp.slope(batch.target)))

    (covariance, warped, _), pull_back = jax.vjp(system, latent)
    # By hand from here: differentiating through the Cholesky factor would cost several times as much.
    factor = jnp.linalg.cholesky(covariance, symmetrize_input=False)
    whitener = solve_triangular(factor, jnp.eye(len(used)), lower=True)
    inverse = whitener.T @ whitener
    weights = jnp.dot(inverse, warped)
    [gradient] = pull_back(((jnp.outer(weights, weights) - inverse) / 2, -weights, jnp.ones(())))
    # Where the factor fails, the prior alone pulls the chain back.
    return jnp.nan_to_num(gradient, posinf=0, neginf=0) - latent
