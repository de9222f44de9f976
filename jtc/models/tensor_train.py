"""Tensor Train (Oseledets 2011)."""

import jax
import jax.numpy as jnp

from jtc.models import base, draws, ops


class TensorTrain(base.Model):
    """x[i₁, ..., iₙ] = g₁[i₁]ᵀ G₂[i₂] ... gₙ[iₙ]: vectors at the ends and rank × rank matrices between.

    Args:
      rank: the size of every link in the train.
    """

    rank: int = 3

    training = {"scaling": "magnitude"}  # A shift would raise the tensor's rank.

    def init(self, key: jax.Array, shape: base.Shape, context: base.Context) -> list[jax.Array]:
        order, slots = len(shape), context.max_rank
        # A cell sums rank^(order - 1) products, and should start near the mean.
        size = context.magnitude ** (1 / order) * self.rank ** (1 / order - 1)
        # Padded rows and columns start at 0, so their gradient is 0 and they stay there.
        mask = ops.component_mask(self.rank, slots)
        first, *middle, last = (
            size * jnp.outer(mask, mask)[None] * (1 + 0.1 * noise)
            for noise in draws.normal_factors(key, shape, slots, slots)
        )
        return [jnp.where(context.mean < 0, -first, first)[:, 0], *middle, last[:, :, 0]]

    def predict(self, params: list[jax.Array], index: jax.Array, key: jax.Array | None = None) -> jax.Array:
        vector, *matrices, last = ops.rows(params, index)
        for matrix in matrices:
            vector = ops.vector_matrix(vector, matrix)
        return jnp.sum(vector * last)
