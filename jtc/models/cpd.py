"""Canonical polyadic decomposition (Pakala et al. 2024, section 2.1.4)."""

import math

import jax
import jax.numpy as jnp

from jtc.models import base, draws


class CPD(base.Model):
    """x[i₁, ..., iₙ] = Σₖ ∏ₙ Aₙ[iₙ, k]. The parameters are the factors Aₙ, each (levels, rank)."""

    rank: int = 3

    training = {"scaling": "magnitude"}  # A shift would raise the tensor's rank.

    def init(self, key: jax.Array, shape: base.Shape, context: base.Context) -> list[jax.Array]:
        # Every cell starts near the mean. The floor keeps a mean of 0 off the saddle at the origin.
        size = (jnp.maximum(jnp.abs(context.mean), 0.01) / self.rank) ** (1 / len(shape))
        # A padded component starts at 0 in every mode, so its gradient is 0 and it stays there.
        size = size * base.component_mask(self.rank, context.max_rank)
        first, *others = (
            size[None] * (1 + 0.1 * noise) for noise in draws.normal_factors(key, shape, context.max_rank)
        )
        return [jnp.where(context.mean < 0, -first, first), *others]

    def predict(self, params: list[jax.Array], index: jax.Array, key: jax.Array | None = None) -> jax.Array:
        return jnp.sum(math.prod(base.rows(params, index)))

    def slots(self, rank: int) -> int:
        return base.vector_width(rank)
