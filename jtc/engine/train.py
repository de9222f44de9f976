"""Trains one run. `batch` vmaps this over many."""

import dataclasses
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import optax

from jtc.models import draws
from jtc.models.base import Context, Model, Params, Shape

_LEAST_STEPS_BETWEEN_PAUSES = 64


class _State(NamedTuple):
    step: jax.Array
    params: Params
    optimiser: optax.OptState


class Pause(NamedTuple):
    """Where a run that may stop early stands. `best` has the weights with the `lowest` validation loss."""

    state: _State
    best: _State
    lowest: jax.Array


class Member(NamedTuple):
    """All that may differ between the runs of one program."""

    model: Model
    seed: chex.Array
    cells: chex.Array
    length: chex.Array  # Of the cells, without padding.
    value: chex.Array
    weight: chex.Array
    validation_weight: chex.Array
    learning_rate: chex.Array
    weight_decay: chex.Array
    patience: chex.Array
    start: Params | None
    pause: Pause | None = None  # With early stopping; all zeros at first.


class Outcome(NamedTuple):
    params: Params
    steps: jax.Array
    validation_loss: jax.Array
    finite: jax.Array
    pause: Pause | None
    goes_on: jax.Array


@dataclasses.dataclass(frozen=True)
class Trainer:
    """All that the runs of one program share. Equal trainers share their compiled code.

    With early stopping, a call takes only a part of the steps, so that finished runs can leave the batch.
    """

    shape: Shape
    max_rank: int
    steps: int
    batch_size: int | None
    stops_early: bool

    def __call__(self, member: Member) -> Outcome:
        chex.assert_equal_shape([member.value, member.weight, member.validation_weight])
        chex.assert_shape(member.cells, (len(member.value), len(self.shape)))
        pause, goes_on = None, jnp.zeros((), bool)
        if self.stops_early:
            pause = self._next_pause(member)
            # A NaN loss would otherwise pass for a run that merely stopped improving.
            params = optax.tree.where(jnp.isnan(pause.lowest), pause.state.params, pause.best.params)
            steps, goes_on = pause.state.step, self._goes_on(member, pause)
        else:
            state = self._first_state(member)
            if member.model.learns:
                state = jax.lax.fori_loop(0, self.steps, lambda _, state: self._step(member, state), state)
            params, steps = state.params, state.step
        errors = _squared_errors(member, params)
        finite = jnp.all(jnp.stack([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves((params, errors))]))
        return Outcome(
            params, steps, jnp.average(errors, weights=member.validation_weight), finite, pause, goes_on
        )

    def init(self, member: Member) -> Params:
        if member.start is not None:
            return member.start
        context = Context(self.max_rank, jnp.asarray(member.value), jnp.asarray(member.weight))
        return member.model.init(draws.subkey(jax.random.key(member.seed), 0), self.shape, context)

    def first_pause(self, member: Member) -> Pause:
        state = self._first_state(member)
        return Pause(state, state._replace(optimiser=()), _validation_loss(member, state))

    def _first_state(self, member: Member) -> _State:
        params = self.init(member)
        return _State(jnp.zeros((), jnp.int32), params, optax.scale_by_adam().init(params))

    def _step(self, member: Member, state: _State) -> _State:
        key = draws.subkey(jax.random.key(member.seed), state.step + 1)
        gradient = jax.grad(loss)(state.params, self._minibatch(member, key), key)
        direction, optimiser = optax.scale_by_adam().update(gradient, state.optimiser)
        rate = member.learning_rate * optax.cosine_decay_schedule(1.0, self.steps)(state.step)
        return _State(state.step + 1, optax.tree.add_scale(state.params, -rate, direction), optimiser)

    def _minibatch(self, member: Member, key: jax.Array) -> Member:
        """Cells drawn with replacement, and weighted to stand for all of them."""
        if self.batch_size is None:
            return member
        rows = draws.below(key, member.length, (self.batch_size,))
        cells, value, weight = (
            jnp.asarray(column)[rows] for column in (member.cells, member.value, member.weight)
        )
        return member._replace(cells=cells, value=value, weight=weight * member.length / self.batch_size)

    def _goes_on(self, member: Member, pause: Pause) -> jax.Array:
        return (pause.state.step < self.steps) & (pause.state.step - pause.best.step < member.patience)

    def _next_pause(self, member: Member) -> Pause:
        def step(pause: Pause) -> Pause:
            state = self._step(member, pause.state)
            latest = _validation_loss(member, state)
            best = optax.tree.where(latest < pause.lowest, state._replace(optimiser=()), pause.best)
            return Pause(state, best, jnp.minimum(latest, pause.lowest))

        assert member.pause is not None
        start = optax.tree.where(member.pause.state.step == 0, self.first_pause(member), member.pause)
        # Half as many steps again each time: pauses stay few, and a finished run idles only briefly.
        end = start.state.step + jnp.maximum(start.state.step // 2, _LEAST_STEPS_BETWEEN_PAUSES)
        return jax.lax.while_loop(
            lambda pause: self._goes_on(member, pause) & (pause.state.step < end), step, start
        )


def loss(params: Params, member: Member, key: jax.Array | None) -> jax.Array:
    """Equation 2 of the paper, plus weight decay."""
    fit = jnp.sum(member.weight * _squared_errors(member, params, key))
    return fit + member.model.penalty(params) + member.weight_decay * optax.tree.norm(params, squared=True)


def _validation_loss(member: Member, state: _State) -> jax.Array:
    return jnp.sum(member.validation_weight * _squared_errors(member, state.params))


def _squared_errors(member: Member, params: Params, key: jax.Array | None = None) -> jax.Array:
    def predict(index: jax.Array, position: jax.Array) -> jax.Array:
        # Keyed by position, so that padding the cells changes no draw.
        return member.model.predict(params, index, None if key is None else draws.subkey(key, position))

    predicted = jax.vmap(predict)(jnp.asarray(member.cells), jnp.arange(len(member.cells)))
    chex.assert_equal_shape([predicted, member.value])
    return (predicted - member.value) ** 2
