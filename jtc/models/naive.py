"""The paper's baseline: each cell is a random draw from the observed values."""

import functools

import jax
import jax.numpy as jnp

from jtc.models import base, draws

_DRAWS = 4096


class Naive(base.Model):
    """Draws a pool of observed values once. A cell's index picks one, so asking twice gives one answer."""

    learns = False
    least_order = 1

    def init(self, key: jax.Array, shape: base.Shape, context: base.Context) -> jax.Array:
        below = jnp.cumsum(context.weight)
        return context.value[jnp.searchsorted(below, below[-1] * draws.uniform(key, (_DRAWS,)))]

    def predict(self, params: jax.Array, index: jax.Array, key: jax.Array | None = None) -> jax.Array:
        cell_key = functools.reduce(draws.subkey, index, jax.random.key(0))
        return params[(_DRAWS * draws.uniform(cell_key, ())).astype(int)]
