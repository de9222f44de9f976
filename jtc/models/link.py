"""A link function between any model and its loss, which keeps predictions inside bounds."""

import jax
import jax.numpy as jnp

from jtc.models import base

# Gives the sigmoid a slope of 1 at its centre, so that a model's learning rate and penalty still suit it.
_GAIN = 4.0
_START_MARGIN = 0.02  # A start on a bound would have no gradient.


class Linked(base.Model):
    """sigmoid(4 f), between 0 and 1, of the model f. With no upper bound, softplus(4 f) / 4, above 0."""

    model: base.Model
    has_upper_bound: bool = base.static(default=True)

    @property
    def rank(self) -> int:
        return getattr(self.model, "rank", 1)

    def init(self, key: jax.Array, shape: base.Shape, context: base.Context) -> base.Params:
        if self.has_upper_bound:
            start = jax.scipy.special.logit(jnp.clip(context.mean, _START_MARGIN, 1 - _START_MARGIN))
        else:
            start = _GAIN * jnp.maximum(context.mean, _START_MARGIN)
            start += jnp.log(-jnp.expm1(-start))
        # The model sees values whose mean is where its output should start.
        shifted = context.value - context.mean + start / _GAIN
        return self.model.init(key, shape, context._replace(value=shifted))

    def predict(self, params: base.Params, index: jax.Array, key: jax.Array | None = None) -> jax.Array:
        output = _GAIN * self.model.predict(params, index, key)
        return jax.nn.sigmoid(output) if self.has_upper_bound else jax.nn.softplus(output) / _GAIN

    def loss(self, predicted: jax.Array, value: jax.Array) -> jax.Array:
        return self.model.loss(predicted, value)

    def penalty(self, params: base.Params) -> jax.Array | float:
        return self.model.penalty(params)


def within(model: base.Model, bounds: tuple[float | None, float | None]) -> base.Model:
    """The model as it is trained inside these bounds. A baseline gives observed values, and needs no link."""
    return Linked(model, None not in bounds) if model.learns and bounds != (None, None) else model
