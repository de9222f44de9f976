"""Trains one run with the step of `jtc.pure`, adding minibatches and early stopping. `batch` vmaps this."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from jtc import pure
from jtc.models import draws
from jtc.models.base import Model, Params, Shape

_LEAST_STEPS_BETWEEN_PAUSES = 64
MAX_CURVE_POINTS = 1000


class _Running(NamedTuple):
    state: pure.State
    losses: jax.Array  # Empty unless they are kept, and NaN past the steps taken.


class Pause(NamedTuple):
    """Where a run that may stop early stands. `best` has the weights with the `lowest` validation loss."""

    running: _Running
    best: pure.State
    lowest: jax.Array


class Member(NamedTuple):
    """All that may differ between the runs of one program. The arrays are NumPy's until they are traced."""

    model: Model
    seed: Any
    cells: Any
    length: Any  # Of the cells, without padding.
    value: Any
    weight: Any
    validation_weight: Any
    learning_rate: Any
    weight_decay: Any
    patience: Any
    start: Params | None
    pause: Pause | None = None  # With early stopping; all zeros at first.


class Outcome(NamedTuple):
    params: Params
    steps: jax.Array
    validation_loss: jax.Array
    losses: jax.Array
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
    keeps_losses: bool
    loss: Callable[..., jax.Array] | None
    optimizer: Callable[[optax.Schedule], optax.GradientTransformation]

    def __call__(self, member: Member) -> Outcome:
        pause, goes_on = None, jnp.zeros((), bool)
        if self.stops_early:
            pause = self._next_pause(member)
            running, goes_on = pause.running, self._goes_on(member, pause)
            # A NaN loss would otherwise pass for a run that merely stopped improving.
            params = optax.tree.where(jnp.isnan(pause.lowest), running.state.params, pause.best.params)
        else:
            running = self._begin(member)
            if member.model.learns:
                running = jax.lax.fori_loop(0, self.steps, lambda _, now: self._step(member, now), running)
            params = running.state.params
        errors = _squared_errors(member, params)
        finite = jnp.all(jnp.stack([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves((params, errors))]))
        validation_loss = jnp.average(errors, weights=member.validation_weight)
        return Outcome(params, running.state.step, validation_loss, running.losses, finite, pause, goes_on)

    def init(self, member: Member) -> Params:
        if member.start is not None:
            return member.start
        key = jax.random.key(member.seed)
        return pure.init(member.model, key, member.value, member.weight, self.shape, self.max_rank)

    def first_pause(self, member: Member) -> Pause:
        running = self._begin(member)
        return Pause(running, running.state._replace(optimizer=()), _validation_loss(member, running.state))

    def _optimizer(self, member: Member) -> optax.GradientTransformation:
        """With cosine decay. The gradient of weight_decay · Σ parameter² joins that of the loss."""
        decay = optax.cosine_decay_schedule(1.0, self.steps)
        return optax.chain(
            optax.add_decayed_weights(2 * member.weight_decay),
            self.optimizer(lambda step: member.learning_rate * decay(step)),
        )

    def _begin(self, member: Member) -> _Running:
        losses = jnp.full(min(self.steps, MAX_CURVE_POINTS) * self.keeps_losses, jnp.nan)
        return _Running(pure.State.first(self.init(member), self._optimizer(member)), losses)

    def _step(self, member: Member, running: _Running) -> _Running:
        state, losses = running
        key = pure.step_key(jax.random.key(member.seed), state)
        moved, loss = pure.step(
            member.model, self._optimizer(member), state, key, *self._cells(member, key), self.loss
        )
        if self.keeps_losses:
            stride = curve_stride(self.steps)
            place = jnp.where(state.step % stride, len(losses), state.step // stride)
            losses = losses.at[place].set(loss, mode="drop")
        return _Running(moved, losses)

    def _cells(self, member: Member, key: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        """All of them, or a minibatch drawn with replacement and weighted to stand for all."""
        if self.batch_size is None:
            return member.cells, member.value, member.weight
        rows = draws.below(key, member.length, (self.batch_size,))
        return member.cells[rows], member.value[rows], member.weight[rows] * member.length / self.batch_size

    def _goes_on(self, member: Member, pause: Pause) -> jax.Array:
        step = pause.running.state.step
        return (step < self.steps) & (step - pause.best.step < member.patience)

    def _next_pause(self, member: Member) -> Pause:
        def step(pause: Pause) -> Pause:
            running = self._step(member, pause.running)
            latest = _validation_loss(member, running.state)
            best = optax.tree.where(latest < pause.lowest, running.state._replace(optimizer=()), pause.best)
            return Pause(running, best, jnp.minimum(latest, pause.lowest))

        assert member.pause is not None
        start = optax.tree.where(member.pause.running.state.step == 0, self.first_pause(member), member.pause)
        # Half as many steps again each time: pauses stay few, and a finished run idles only briefly.
        taken = start.running.state.step
        end = taken + jnp.maximum(taken // 2, _LEAST_STEPS_BETWEEN_PAUSES)
        return jax.lax.while_loop(
            lambda pause: self._goes_on(member, pause) & (pause.running.state.step < end), step, start
        )


def curve_stride(steps: int) -> int:
    """The steps between the losses that are kept."""
    return -(-steps // MAX_CURVE_POINTS)


def _validation_loss(member: Member, state: pure.State) -> jax.Array:
    return jnp.sum(member.validation_weight * _squared_errors(member, state.params))


def _squared_errors(member: Member, params: Params) -> jax.Array:
    return (pure.predict(member.model, params, member.cells) - member.value) ** 2
