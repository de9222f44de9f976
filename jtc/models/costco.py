"""CoSTCo: convolutions over a cell's stacked embeddings (Liu et al. 2019)."""

from typing import Any

import jax
import jax.numpy as jnp

from jtc.models import base, checks, draws, ops


class CoSTCo(base.Model):
    """Embeddings (rank × order) → a convolution across modes → one across the rank → a dense layer.

    Each kernel spans its whole axis, so each convolution is one product. The width is fixed, and the
    output has no ReLU, which could die and cannot give a negative value.

    Args:
      rank: the length of an embedding.
      width: the channels of each convolution, and the dense layer's units.
    """

    rank: int = 10
    width: int = base.static(default=16)

    training = {"learning_rate": 0.01, "weight_decay": 0.003}

    def init(self, key: jax.Array, shape: base.Shape, context: base.Context) -> base.Params:
        keys = [draws.subkey(key, number) for number in range(4)]
        slots, width = context.max_rank, self.width
        return {
            "factors": [0.1 * noise for noise in draws.normal_factors(keys[0], shape, slots)],
            "across_modes": draws.normal(keys[1], (len(shape), width)) * (2 / len(shape)) ** 0.5,
            "across_modes_bias": jnp.zeros(width),
            # By hand, since linen would take its fan-in from the padded rank.
            "across_rank": draws.normal(keys[2], (slots, width, width)) * jnp.sqrt(2 / (self.rank * width)),
            "across_rank_bias": jnp.zeros(width),
            "dense": self._dense().init(keys[3], jnp.zeros(width)),
        }

    def predict(self, params: base.Params, index: jax.Array, key: jax.Array | None = None) -> jax.Array:
        embeddings = jnp.stack(ops.rows(params["factors"], index), axis=1)
        hidden = jax.nn.relu(embeddings @ params["across_modes"] + params["across_modes_bias"][None])
        hidden *= ops.component_mask(self.rank, len(hidden))[:, None]
        hidden = jax.nn.relu(jnp.tensordot(hidden, params["across_rank"], 2) + params["across_rank_bias"])
        return jnp.squeeze(jnp.asarray(self._dense().apply(params["dense"], hidden)))

    def _dense(self) -> Any:
        import flax.linen as nn  # Slow to import, and the other models do without it.

        hidden, output = (nn.Dense(width, kernel_init=draws.lecun_normal) for width in (self.width, 1))
        return nn.Sequential([hidden, nn.relu, output])

    def validate(self, shape: base.Shape) -> None:
        checks.width(self.width)
