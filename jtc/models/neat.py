"""NeAT: neural additive tensor decomposition (Ahn et al. 2024)."""

import jax
import jax.numpy as jnp

from jtc.models import base, checks, draws, ops


class NeAT(base.Model):
    """x[i₁, ..., iₙ] = b + Σₖ fₖ(eₖ / ‖eₖ‖), where eₖ = (A₁[i₁, k], ..., Aₙ[iₙ, k]).

    Each component has a network fₖ of its own, with one hidden layer. Dropout removes whole components.

    Args:
      rank: the number of components k.
      dropout: the share of them that a training step drops.
      width: of each hidden layer.
    """

    rank: int = 5
    dropout: float = 0.1
    width: int = base.static(default=16)

    training = {"learning_rate": 0.01, "weight_decay": 0.003}

    def init(self, key: jax.Array, shape: base.Shape, context: base.Context) -> base.Params:
        slots, order = context.max_rank, len(shape)
        return {
            "factors": [0.5 + 0.05 * noise for noise in draws.normal_factors(key, shape, slots)],
            "hidden": draws.normal(draws.subkey(key, 0), (slots, order, self.width)) / order**0.5,
            "hidden_bias": jnp.zeros((slots, self.width)),
            "output": 0.1 * draws.normal(draws.subkey(key, 1), (slots, self.width)),
            "bias": context.mean,
        }

    def predict(self, params: base.Params, index: jax.Array, key: jax.Array | None = None) -> jax.Array:
        embeddings = jnp.stack(ops.rows(params["factors"], index), axis=1)
        # Without the small constant, the norm of a zero vector has a NaN gradient.
        embeddings *= jax.lax.rsqrt(jnp.sum(embeddings**2, axis=1, keepdims=True) + 1e-6)
        hidden = jax.nn.relu(jnp.einsum("kn,knw->kw", embeddings, params["hidden"]) + params["hidden_bias"])
        terms = jnp.sum(hidden * params["output"], axis=1) * ops.component_mask(self.rank, len(hidden))
        return jnp.sum(draws.dropout(key, terms, self.dropout)) + params["bias"]

    def validate(self, shape: base.Shape) -> None:
        checks.dropout(self.dropout)
        checks.width(self.width)
