"""Canonical polyadic decomposition (Pakala et al. 2024, section 2.1.4)."""

import math

import jax
import jax.numpy as jnp

from jtc.models import base, draws

_MERGED_ROWS = 32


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
        return jnp.sum(math.prod(base.rows(*_merged(params, index))))

    def slots(self, rank: int) -> int:
        return base.vector_width(rank)


def _merged(factors: list[jax.Array], index: jax.Array) -> tuple[list[jax.Array], jax.Array]:
    """The same product from fewer lookups: short neighbouring factors become their Khatri-Rao product."""
    tables, rows = [factors[0]], [index[0]]
    for mode, factor in enumerate(factors[1:], start=1):
        if len(tables[-1]) * len(factor) <= _MERGED_ROWS:
            tables[-1] = (tables[-1][:, None] * factor[None]).reshape(-1, factor.shape[1])
            rows[-1] = rows[-1] * len(factor) + index[mode]
        else:
            tables.append(factor)
            rows.append(index[mode])
    return tables, jnp.stack(rows)
