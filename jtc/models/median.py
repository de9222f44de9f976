"""The constant with the least absolute error on the observed cells."""

import jax
import jax.numpy as jnp

from jtc.models import base


class Median(base.Model):
    """Predicts the weighted median of the observed values in every cell."""

    learns = False
    least_order = 1

    def init(self, key: jax.Array, shape: base.Shape, context: base.Context) -> jax.Array:
        order = jnp.argsort(context.value)
        below = jnp.cumsum(context.weight[order])
        lower, upper = jnp.argmax(below >= below[-1] / 2), jnp.argmax(below > below[-1] / 2)
        return (context.value[order[lower]] + context.value[order[upper]]) / 2

    def predict(self, params: jax.Array, index: jax.Array, key: jax.Array | None = None) -> jax.Array:
        return params
