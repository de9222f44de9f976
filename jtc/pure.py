"""Fitting as plain JAX functions, for `jit`, `vmap` and `grad`. Nothing is scaled or checked."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike

from jtc.models import draws
from jtc.models.base import Context, Model, Params, Shape

__all__ = ["fit", "loss", "predict"]

_TRACED_RANK_LIMIT = 32


def predict(model: Model, params: Params, index: ArrayLike, key: jax.Array | None = None) -> jax.Array:
    """Predicts cells.

    Args:
      model: any model.
      params: its parameters, as `fit` gives them.
      index: (cells, axes) integers. JAX clamps one that is out of range, with no error.
      key: turns dropout on.

    Returns:
      The value of each cell.
    """
    params, index = jax.tree.map(jnp.asarray, params), jnp.asarray(index)

    def predict_cell(cell: jax.Array, position: jax.Array) -> jax.Array:
        # Keyed by position, so that padding the cells changes no draw.
        predicted = model.predict(params, cell, None if key is None else draws.subkey(key, position))
        return jnp.reshape(predicted, ())

    return jax.vmap(predict_cell)(index, jnp.arange(len(index)))


def loss(
    model: Model,
    params: Params,
    index: ArrayLike,
    value: ArrayLike,
    weight: ArrayLike,
    key: jax.Array | None = None,
    cell_loss: Callable[[jax.Array, jax.Array], jax.Array] | None = None,
) -> jax.Array:
    """Returns equation 2 of Pakala et al. 2024: Σ weight · loss(prediction, value), plus the penalty.

    `model`, `params`, `index` and `key` are as for `predict`, and `value` and `weight` as for `fit`.
    `cell_loss` takes the place of the model's `loss`.
    """
    pair = predict(model, params, index, key), _known(value, weight)
    if cell_loss or type(getattr(model, "model", model)).loss is not Model.loss:
        # Another loss may have no gradient at what a cell of weight 0 holds.
        pair = (
            jnp.where(jnp.asarray(weight) != 0, pair[0], 0.5),
            jnp.where(jnp.asarray(weight) != 0, value, 0.25),
        )
    return jnp.sum(weight * jax.vmap(cell_loss or model.loss)(*pair).reshape(-1)) + model.penalty(params)


def fit(
    model: Model,
    key: jax.Array,
    index: ArrayLike,
    value: ArrayLike,
    weight: ArrayLike,
    *,
    shape: Shape,
    optimizer: optax.GradientTransformation,
    steps: int,
    max_rank: int | None = None,
) -> Params:
    """Takes full-batch steps on `loss`, from the model's own start.

    Args:
      model: any model. The result can be differentiated by its float fields, in reverse mode.
      key: for the start and for dropout.
      index: (cells, axes) integers.
      value: of each cell. The models' defaults suit values between about 0 and 1.
      weight: of each cell. 0 leaves it out.
      shape: of the tensor.
      optimizer: any of optax's.
      steps: how many to take.
      max_rank: pads the parameters, so that the model's rank may be traced. A higher rank gives NaN.

    Returns:
      The parameters after the last step.

    Examples:
      >>> from jtc.models import CPD
      >>> cells = jnp.array([[0, 0], [0, 1], [1, 0]]), jnp.array([0.2, 0.4, 0.3]), jnp.ones(3)
      >>> model, key, adam = CPD(rank=1), jax.random.key(0), optax.adam(0.02)
      >>> params = fit(model, key, *cells, shape=(2, 2), optimizer=adam, steps=500)
      >>> round(predict(model, params, [[1, 1]]).item(), 2)
      0.6
    """
    params = init(model, key, value, weight, tuple(shape), max_rank)
    if not model.learns:
        return params

    def advance(state: State, _: None) -> tuple[State, None]:
        return step(model, optimizer, state, step_key(key, state), index, value, weight)[0], None

    return jax.lax.scan(advance, State.first(params, optimizer), length=steps)[0].params


# The engine builds its loops from the rest of this file.


class State(NamedTuple):
    step: jax.Array
    params: Params
    optimizer: optax.OptState

    @classmethod
    def first(cls, params: Params, optimizer: optax.GradientTransformation) -> "State":
        return cls(jnp.zeros((), jnp.int32), params, optimizer.init(params))


def init(
    model: Model, key: jax.Array, value: ArrayLike, weight: ArrayLike, shape: Shape, max_rank: int | None
) -> Params:
    rank = getattr(model, "rank", 1)
    if max_rank is None and isinstance(rank, jax.core.Tracer):
        max_rank = _TRACED_RANK_LIMIT
        warnings.warn(
            f"The model's rank is traced, so it is padded to {max_rank}, which is slow, and a higher rank "
            "gives NaN. Give `max_rank`, or make the rank a constant.",
            stacklevel=3,
        )
    max_rank = int(rank) if max_rank is None else max_rank
    context = Context(max_rank, _known(value, weight), jnp.asarray(weight))
    params = model.init(draws.subkey(key, 0), shape, context)
    # In JAX's default precision, and NaN where the rank does not fit, which must not pass for a lower one.
    poison = jnp.where(rank > max_rank, jnp.nan, 1.0).astype(float)
    return jax.tree.map(
        lambda leaf: leaf * poison if jnp.issubdtype(jnp.result_type(leaf), jnp.floating) else leaf, params
    )


def step_key(key: jax.Array, state: State) -> jax.Array:
    return draws.subkey(key, state.step + 1)


def step(
    model: Model,
    optimizer: optax.GradientTransformation,
    state: State,
    key: jax.Array,
    index: ArrayLike,
    value: ArrayLike,
    weight: ArrayLike,
    cell_loss: Callable[[jax.Array, jax.Array], jax.Array] | None = None,
) -> tuple[State, jax.Array]:
    """The next state, and the loss before it."""

    def objective(params: Params) -> jax.Array:
        return loss(model, params, index, value, weight, key, cell_loss)

    before, gradient = jax.value_and_grad(objective)(state.params)
    gradient = jax.tree.map(_finite_at_zero, gradient)
    # Line searches, as in L-BFGS, need the objective too. Other optimisers pass over it.
    updates, carried = optax.with_extra_args_support(optimizer).update(
        gradient, state.optimizer, state.params, value=before, grad=gradient, value_fn=objective
    )
    return State(state.step + 1, optax.apply_updates(state.params, updates), carried), before


def _known(value: ArrayLike, weight: ArrayLike) -> jax.Array:
    """A cell of weight 0 may hold NaN, which would spoil every sum that it enters."""
    return jnp.where(jnp.isfinite(value) | (jnp.asarray(weight) != 0), value, 0)


@jax.custom_vjp
def _finite_at_zero(gradient: jax.Array) -> jax.Array:
    """The identity. Adam and its kin divide by √(gradient²), whose derivative at 0 is NaN, and the gradient
    is 0 for every level that was not observed. Such an entry does not move, so its derivative is made 0."""
    return gradient


_finite_at_zero.defvjp(
    lambda gradient: (gradient, gradient**2 < 1e-30),
    lambda is_zero, cotangent: (jnp.where(is_zero & ~jnp.isfinite(cotangent), 0, cotangent),),
)
