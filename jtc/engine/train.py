"""Trains one run. `batch` vmaps this over many."""

import dataclasses
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import optax

from jtc.models import draws
from jtc.models.base import Context, Model, Params, Shape


class Member(NamedTuple):
    """All that may differ between the runs of one program."""

    model: Model
    seed: chex.Array
    cells: chex.Array
    value: chex.Array
    weight: chex.Array
    validation_weight: chex.Array
    learning_rate: chex.Array
    weight_decay: chex.Array
    patience: chex.Array
    start: Params | None


class Outcome(NamedTuple):
    params: Params
    steps: jax.Array
    validation_loss: jax.Array
    finite: jax.Array


class _State(NamedTuple):
    step: jax.Array
    params: Params
    optimiser: optax.OptState


@dataclasses.dataclass(frozen=True)
class Trainer:
    """All that the runs of one program share. Equal trainers share their compiled code."""

    shape: Shape
    max_rank: int
    steps: int
    stops_early: bool

    def __call__(self, member: Member) -> Outcome:
        chex.assert_equal_shape([member.value, member.weight, member.validation_weight])
        chex.assert_shape(member.cells, (len(member.value), len(self.shape)))
        params = self.init(member)
        steps = jnp.zeros((), jnp.int32)
        if member.model.learns:
            state = _State(steps, params, optax.scale_by_adam().init(params))
            state = (self._until_no_progress if self.stops_early else self._all_steps)(member, state)
            params, steps = state.params, state.step
        errors = _squared_errors(member, params)
        finite = jnp.all(jnp.stack([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves((params, errors))]))
        return Outcome(params, steps, jnp.average(errors, weights=member.validation_weight), finite)

    def init(self, member: Member) -> Params:
        if member.start is not None:
            return member.start
        context = Context(self.max_rank, jnp.asarray(member.value), jnp.asarray(member.weight))
        return member.model.init(draws.subkey(jax.random.key(member.seed), 0), self.shape, context)

    def _step(self, member: Member, state: _State) -> _State:
        key = draws.subkey(jax.random.key(member.seed), state.step + 1)
        gradient = jax.grad(loss)(state.params, member, key)
        direction, optimiser = optax.scale_by_adam().update(gradient, state.optimiser)
        rate = member.learning_rate * optax.cosine_decay_schedule(1.0, self.steps)(state.step)
        return _State(state.step + 1, optax.tree.add_scale(state.params, -rate, direction), optimiser)

    def _all_steps(self, member: Member, state: _State) -> _State:
        return jax.lax.fori_loop(0, self.steps, lambda _, state: self._step(member, state), state)

    def _until_no_progress(self, member: Member, state: _State) -> _State:
        """The last step, with the weights that had the lowest validation loss."""
        Carry = tuple[_State, _State, jax.Array]

        def validation_loss(state: _State) -> jax.Array:
            return jnp.sum(member.validation_weight * _squared_errors(member, state.params))

        def goes_on(carry: Carry) -> jax.Array:
            state, best, _ = carry
            return (state.step < self.steps) & (state.step - best.step < member.patience)

        def step(carry: Carry) -> Carry:
            state, best, lowest = carry
            state = self._step(member, state)
            latest = validation_loss(state)
            best = optax.tree.where(latest < lowest, state._replace(optimiser=()), best)
            return state, best, jnp.minimum(latest, lowest)

        start = (state, state._replace(optimiser=()), validation_loss(state))
        state, best, lowest = jax.lax.while_loop(goes_on, step, start)
        # A NaN loss would otherwise pass for a run that merely stopped improving.
        return state._replace(params=optax.tree.where(jnp.isnan(lowest), state.params, best.params))


def loss(params: Params, member: Member, key: jax.Array | None) -> jax.Array:
    """Equation 2 of the paper, plus weight decay."""
    fit = jnp.sum(member.weight * _squared_errors(member, params, key))
    return fit + member.model.penalty(params) + member.weight_decay * optax.tree.norm(params, squared=True)


def _squared_errors(member: Member, params: Params, key: jax.Array | None = None) -> jax.Array:
    def predict(index: jax.Array, position: jax.Array) -> jax.Array:
        # Keyed by position, so that padding the cells changes no draw.
        return member.model.predict(params, index, None if key is None else draws.subkey(key, position))

    predicted = jax.vmap(predict)(jnp.asarray(member.cells), jnp.arange(len(member.cells)))
    chex.assert_equal_shape([predicted, member.value])
    return (predicted - member.value) ** 2
