"""TuckER: a Tucker decomposition trained with dropout (Balažević et al. 2019), for any order."""

import functools

import jax
import jax.numpy as jnp

from jtc.errors import InputError, check_number
from jtc.models import base, draws

MAX_CORE_SIZE = 10**7


class TuckER(base.Model):
    """x[i₁, ..., iₙ] = G ×₁ A₁[i₁] ... ×ₙ Aₙ[iₙ], with a full core G and dropout on the embeddings.

    There is no batch normalisation, which would make a cell depend on the other rows of its batch.
    """

    rank: int = base.static(default=3)  # The core grows as rank^order, so ranks are not padded.
    dropout: float = 0.01

    training = {"scaling": "magnitude"}  # A shift would raise the tensor's rank.

    def init(self, key: jax.Array, shape: base.Shape, context: base.Context) -> base.Params:
        order = len(shape)
        size = (jnp.maximum(jnp.abs(context.mean), 0.01) / self.rank) ** (1 / order)
        noise = 0.1 * self.rank ** (-order / 2) * draws.normal(draws.subkey(key, 0), (self.rank,) * order)
        # A diagonal core is CPD, whose start predicts the mean.
        core = noise.at[(jnp.arange(self.rank),) * order].add(jnp.where(context.mean < 0, -1.0, 1.0))
        factors = [size * (1 + 0.1 * noise) for noise in draws.normal_factors(key, shape, self.rank)]
        return {"core": core, "factors": factors}

    def predict(self, params: base.Params, index: jax.Array, key: jax.Array | None = None) -> jax.Array:
        # Mode by mode: on a stack of the embeddings, XLA's code for the products is twice as slow.
        embeddings = [
            draws.dropout(None if key is None else draws.subkey(key, mode), row, self.dropout)
            for mode, row in enumerate(base.rows(params["factors"], index))
        ]
        # With the core unfolded in the middle, all the cells of a batch share one matrix product.
        half = len(embeddings) // 2
        left, right = (functools.reduce(jnp.kron, part) for part in (embeddings[:half], embeddings[half:]))
        return jnp.sum(left * (params["core"].reshape(len(left), len(right)) @ right))

    def validate(self, shape: base.Shape) -> None:
        check_number("dropout", self.dropout, least=0, below=1)
        if self.rank ** len(shape) > MAX_CORE_SIZE:
            raise InputError(
                f"A TuckER core of rank {self.rank} on {len(shape)} axes has more than "
                f"{MAX_CORE_SIZE:,} entries. Lower the rank."
            )
