"""Gibbs sweeps for Bayesian CPD-S: an intercept plus CP factors, with Student-t noise."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtc.bayes.low_rank import priors
from jtc.bayes.low_rank.factor_priors import Choice, DensePrior, MarkovPrior
from jtc.bayes.low_rank.priors import DEGREES_OF_FREEDOM
from jtc.models import draws


class Group(NamedTuple):
    """Axes padded to one length. They are scanned, so that compile time does not grow with the order."""

    priors: DensePrior | MarkovPrior  # Stacked over the axes.
    modes: np.ndarray  # Each axis's place among those of all groups.
    places: np.ndarray  # (axes, cells)


class State(NamedTuple):
    factors: list[jax.Array]  # For each group, (axes, levels, rank).
    choices: list[Choice]
    intercept: jax.Array
    noise_precision: jax.Array
    cell_precision: jax.Array  # Student-t noise is Gaussian noise with a Gamma precision for each cell.


class Sample(NamedTuple):
    factors: list[jax.Array]
    intercept: jax.Array
    noise_precision: jax.Array


@functools.partial(jax.jit, static_argnames="samples")
def run(
    starts: list[Any],
    keys: Any,
    targets: Any,
    early_weights: Any,
    weight: Any,
    groups: list[Group],
    early_sweeps: int,
    thinning: int,
    samples: int,
) -> Sample:
    """Each chain's state after every `thinning` sweeps. The first `early_sweeps` use `early_weights`."""

    def chain(factors: list[jax.Array], key_data: jax.Array, target: jax.Array, early: jax.Array) -> Sample:
        key = jax.random.wrap_key_data(key_data, impl="threefry2x32")

        def step(number: jax.Array, state: State) -> State:
            cap = jnp.minimum(
                priors.FIRST_PRECISION * priors.COOLING ** jnp.minimum(number, 200), priors.MOST_PRECISION
            )
            weights = jnp.where(number < early_sweeps, early, weight)
            moved = sweep(draws.subkey(key, number), state, groups, target, weights, cap)
            finite = jnp.isfinite(moved.intercept + moved.noise_precision)
            return jax.tree.map(lambda new, old: jnp.where(finite, new, old), moved, state)

        def thinned(state: State, sample: jax.Array) -> tuple[State, Sample]:
            state = jax.lax.fori_loop(sample * thinning, (sample + 1) * thinning, step, state)
            return state, Sample(state.factors, state.intercept, state.noise_precision)

        choices = [
            Choice(jnp.zeros(len(group), int), jnp.full((len(group), group.shape[2]), 3)) for group in factors
        ]
        state = State(
            factors, choices, jnp.zeros(()), jnp.full((), priors.FIRST_PRECISION), jnp.ones_like(target)
        )
        return jax.lax.scan(thinned, state, jnp.arange(samples))[1]

    with jax.default_matmul_precision("highest"):
        return jax.vmap(chain)(starts, keys, targets, early_weights)


def sweep(
    key: jax.Array, state: State, groups: list[Group], target: jax.Array, weight: jax.Array, cap: jax.Array
) -> State:
    """Draws each part of the state once, given the others. The noise precision stays at most `cap`."""
    precision = weight * state.cell_precision * state.noise_precision
    rows = jnp.concatenate(
        [
            jax.vmap(lambda factor, places: factor[places])(factors_of_group, group.places)
            for factors_of_group, group in zip(state.factors, groups, strict=True)
        ]
    )

    def update(
        rows: jax.Array, axis: tuple[Group, jax.Array, Choice]
    ) -> tuple[jax.Array, tuple[jax.Array, Choice]]:
        (prior, mode, places), factor, choice = axis
        others = functools.reduce(
            jnp.multiply, [jnp.where(mode == other, 1.0, row) for other, row in enumerate(rows)]
        )
        # One sum by level gives the Gram matrices and, in the last column, the moments.
        regressed = jnp.column_stack([others, target - state.intercept])
        terms = (precision[:, None] * others)[:, :, None] * regressed[:, None]
        sums = jax.ops.segment_sum(terms, places, len(factor))
        factor, choice = prior.draw(draws.subkey(key, mode), factor, choice, sums[..., :-1], sums[..., -1])
        return rows.at[mode].set(factor[places]), (factor, choice)

    factors, choices = [], []
    for axes in zip(groups, state.factors, state.choices, strict=True):
        rows, drawn = jax.lax.scan(update, rows, axes)
        factors.append(drawn[0])
        choices.append(drawn[1])

    noise = draws.normal(draws.subkey(key, len(rows)), (len(target) + 1, DEGREES_OF_FREEDOM + 1))
    residual = target - rows.prod(axis=0).sum(axis=1)
    certainty = precision.sum() + priors.INTERCEPT_PRECISION
    intercept = jnp.sum(precision * residual) / certainty + noise[-1, 0] / jnp.sqrt(certainty)
    squares = weight * (residual - intercept) ** 2
    cell_precision = jnp.sum(noise[:-1] ** 2, axis=1) / (DEGREES_OF_FREEDOM + state.noise_precision * squares)
    # Wilson and Hilferty's cube of a normal: close to a Gamma draw, with no rejection loop to compile.
    shape = priors.NOISE_SHAPE + jnp.sum(weight > 0) / 2
    gamma = shape * jnp.maximum(1 - 1 / (9 * shape) + noise[-1, 1] / jnp.sqrt(9 * shape), 0.05) ** 3
    noise_precision = jnp.minimum(gamma / (priors.NOISE_RATE + jnp.sum(cell_precision * squares) / 2), cap)
    return State(factors, choices, intercept, noise_precision, cell_precision)
