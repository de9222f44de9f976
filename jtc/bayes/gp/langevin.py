"""Samples the Gaussian process's kernel by Langevin dynamics with momentum.

There is no Metropolis correction, so the samples are approximate. The step along each latent is scaled
by its recent gradients, which estimate its curvature.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular

from jtc.bayes.gp import kernel
from jtc.models import draws

_STEP, _MOMENTUM = 0.35, 0.85


class State(NamedTuple):
    latent: Any
    momentum: Any
    mean_square: Any  # Of the recent gradients.


class Batch(NamedTuple):
    """The cells on which a chain moves. Padding is all zeros."""

    levels: np.ndarray  # (cells, levels), 1 at each of a cell's levels
    scales: np.ndarray  # (cells, scales): the value on each scale
    slopes: np.ndarray  # Likewise. They are 0 for a censored cell, whose value has no density.
    excess: np.ndarray  # How far past its limit a censored cell lies, on the warped scale.
    precision: np.ndarray
    outlier_variance: np.ndarray


class Chain(NamedTuple):
    state: State
    key_data: Any
    batch: Batch
    layout: kernel.Layout
    temperature: Any
    steps: Any
    least_stride: Any  # Above 0 during the burn-in, when steep gradients would otherwise slow the chain.


def start(size: int, random: np.random.Generator) -> State:
    latent = random.normal(0, 0.3, size).astype(np.float32)
    return State(latent, np.zeros_like(latent), np.full_like(latent, 10))


def advance(chain: Chain) -> tuple[State, kernel.Kernel]:
    """Moves a chain, and gives its kernel at the last step."""
    key = jax.random.wrap_key_data(chain.key_data, impl="threefry2x32")

    def step(number: jax.Array, carried: tuple[State, kernel.Kernel]) -> tuple[State, kernel.Kernel]:
        state = carried[0]
        gradient, drawn = log_posterior_gradient(state.latent, chain.batch, chain.layout)
        mean_square = 0.95 * state.mean_square + 0.05 * gradient**2
        scale = jax.lax.rsqrt(jnp.clip(mean_square, 1, 2500))
        pushed = _MOMENTUM * state.momentum + _STEP * jnp.clip(scale * gradient, -3, 3)
        heat = draws.normal(draws.subkey(key, number), gradient.shape)
        momentum = pushed + jnp.sqrt(chain.temperature * (1 - _MOMENTUM**2)) * heat
        moved = state.latent + _STEP * jnp.maximum(scale, chain.least_stride) * (pushed + momentum) / 2
        return State(moved, momentum, mean_square), drawn

    # The kernel is carried out of the loop, so that its code is compiled only once.
    blank = kernel.Kernel.zeros(len(chain.layout.first))
    return jax.lax.fori_loop(0, chain.steps, step, (chain.state, blank))


def log_posterior_gradient(
    latent: jax.Array, batch: Batch, layout: kernel.Layout
) -> tuple[jax.Array, kernel.Kernel]:
    """The gradient, and the kernel at `latent`."""
    used = jnp.asarray(batch.precision > 0)

    def system(latent: jax.Array) -> tuple[Any, Any]:
        drawn = kernel.from_latent(latent, layout)
        noise = drawn.variances(batch.levels)[1] / jnp.where(used, batch.precision, 1)
        noise += batch.outlier_variance
        covariance = drawn.covariance(batch.levels, batch.levels) * jnp.outer(used, used)
        covariance += jnp.eye(len(used)) * jnp.where(used, noise, 1)[None]
        slope = batch.slopes @ drawn.warp
        log_jacobian = jnp.sum(jnp.log(jnp.where(slope > 0, slope, 1)))
        return (covariance, batch.scales @ drawn.warp + batch.excess, log_jacobian), drawn

    (covariance, warped, _), pull_back, drawn = jax.vjp(system, latent, has_aux=True)
    # By hand from here: differentiating through the Cholesky factor would cost several times as much.
    factor = jnp.linalg.cholesky(covariance, symmetrize_input=False)
    whitener = solve_triangular(factor, jnp.eye(len(used)), lower=True)
    inverse = whitener.T @ whitener
    weights = jnp.dot(inverse, warped)
    [gradient] = pull_back(((jnp.outer(weights, weights) - inverse) / 2, -weights, jnp.ones(())))
    # Where the factor fails, the prior alone pulls the chain back.
    return jnp.nan_to_num(gradient, posinf=0, neginf=0) - latent, drawn
