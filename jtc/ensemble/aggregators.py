"""Learned aggregators. Each is a model whose "index" is the members' predictions of one cell.

Both add a correction to the members' mean, and start as that mean.
"""

from typing import Any

import jax
import jax.numpy as jnp

from jtc.models import base, draws


class MLP(base.Model):
    width: int = base.static(default=16)

    training = {"steps": 300, "learning_rate": 0.01, "weight_decay": 0.03}
    least_order = 1

    def init(self, key: jax.Array, shape: base.Shape, context: base.Context) -> base.Params:
        return self._network().init(key, jnp.zeros(len(shape)))

    def predict(self, params: base.Params, index: jax.Array, key: jax.Array | None = None) -> jax.Array:
        return jnp.mean(index) + jnp.squeeze(jnp.asarray(self._network().apply(params, 2 * index - 1)))

    def _network(self) -> Any:
        import flax.linen as nn  # Slow to import, and a mean or a median does without it.

        hidden = nn.Dense(self.width, kernel_init=draws.lecun_normal)
        return nn.Sequential([hidden, nn.relu, nn.Dense(1, kernel_init=nn.initializers.zeros)])


class CNN(MLP):
    """Convolves across the members of one cell, never across cells."""

    width: int = base.static(default=8)

    def _network(self) -> Any:
        import flax.linen as nn

        # Three neighbours into a dense layer: as `nn.Conv`, but a batch of these is far faster on a CPU.
        def windows(members: jax.Array) -> jax.Array:
            padded = jnp.pad(members, 1)
            return jnp.stack([padded[:-2], padded[1:-1], padded[2:]], axis=1)

        kernel = nn.Dense(self.width, kernel_init=draws.lecun_normal)
        output = nn.Dense(1, kernel_init=nn.initializers.zeros)
        return nn.Sequential([windows, kernel, nn.relu, jnp.ravel, output])


class Joint(base.Model):
    """Trained members and their aggregator as one model, so that they can train on together."""

    members: tuple[base.Model, ...]
    aggregator: base.Model
    # For each member, the (offset, unit) that takes its scale to the aggregator's.
    conversions: tuple[tuple[float, float], ...]
    clip: bool = base.static(default=True)

    training = {"steps": 100, "learning_rate": 0.002}

    def predict(self, params: base.Params, index: jax.Array, key: jax.Array | None = None) -> jax.Array:
        predictions = []
        for number, (member, (offset, unit)) in enumerate(zip(self.members, self.conversions, strict=True)):
            member_key = None if key is None else draws.subkey(key, number)
            predicted = member.predict(self._member_params(params, number), index, member_key)
            predictions.append(offset + unit * predicted)
        features = jnp.clip(jnp.stack(predictions), 0, 1) if self.clip else jnp.stack(predictions)
        return self.aggregator.predict(params["aggregator"], features)

    def penalty(self, params: base.Params) -> jax.Array | float:
        return sum(member.penalty(self._member_params(params, n)) for n, member in enumerate(self.members))

    def _member_params(self, params: base.Params, number: int) -> base.Params:
        weights = params["members"][number]
        return weights if self.members[number].learns else jax.lax.stop_gradient(weights)
