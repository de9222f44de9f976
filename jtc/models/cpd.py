"""Canonical polyadic decomposition (Pakala et al. 2024, section 2.1.4)."""

import jax
import jax.numpy as jnp

from jtc.models import base, draws, ops


class CPD(base.Model):
    """x[i₁, ..., iₙ] = Σₖ ∏ₙ Aₙ[iₙ, k]. The parameters are the factors Aₙ, each (levels, rank).

    Args:
      rank: the number of components k.
    """

    rank: int = 3

    training = {"scaling": "magnitude"}  # A shift would raise the tensor's rank.

    def init(self, key: jax.Array, shape: base.Shape, context: base.Context) -> list[jax.Array]:
        size = (context.magnitude / self.rank) ** (1 / len(shape))
        # A padded component starts at 0 in every mode, so its gradient is 0 and it stays there.
        size = size * ops.component_mask(self.rank, context.max_rank)
        first, *others = (
            size[None] * (1 + 0.1 * noise) for noise in draws.normal_factors(key, shape, context.max_rank)
        )
        return [jnp.where(context.mean < 0, -first, first), *others]

    def predict(self, params: list[jax.Array], index: jax.Array, key: jax.Array | None = None) -> jax.Array:
        return jnp.sum(ops.row_product(params, index))

    def slots(self, rank: int) -> int:
        return ops.vector_width(rank)
