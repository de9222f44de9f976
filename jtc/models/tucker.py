"""TuckER: a Tucker decomposition trained with dropout (Balažević et al. 2019), for any order."""

import jax
import jax.numpy as jnp

from jtc.models import base, checks, draws, ops


class TuckER(base.Model):
    """x[i₁, ..., iₙ] = G ×₁ A₁[i₁] ... ×ₙ Aₙ[iₙ], with a full core G and dropout on the embeddings.

    There is no batch normalisation, which would make a cell depend on the other rows of its batch.

    Args:
      rank: of every axis. The core grows as rank^order, so ranks are not padded.
      dropout: the share of each embedding that a training step drops.
    """

    rank: int = base.static(default=3)
    dropout: float = 0.01

    training = {"scaling": "magnitude"}  # A shift would raise the tensor's rank.

    def init(self, key: jax.Array, shape: base.Shape, context: base.Context) -> base.Params:
        order = len(shape)
        size = (context.magnitude / self.rank) ** (1 / order)
        noise = 0.1 * self.rank ** (-order / 2) * draws.normal(draws.subkey(key, 0), (self.rank,) * order)
        # A diagonal core is CPD, whose start predicts the mean.
        core = noise.at[(jnp.arange(self.rank),) * order].add(jnp.where(context.mean < 0, -1.0, 1.0))
        factors = [size * (1 + 0.1 * noise) for noise in draws.normal_factors(key, shape, self.rank)]
        return {"core": core, "factors": factors}

    def predict(self, params: base.Params, index: jax.Array, key: jax.Array | None = None) -> jax.Array:
        embeddings = draws.dropout_each(key, ops.rows(params["factors"], index), self.dropout)
        return ops.mode_products(params["core"], embeddings)

    def validate(self, shape: base.Shape) -> None:
        checks.dropout(self.dropout)
        checks.core_size(self.rank, len(shape))
