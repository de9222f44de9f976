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


class Chain(NamedTuple):
    state: State
    key_data: Any
    target: Any
    weight: Any
    groups: list[Group]
    first_sweep: Any
    last_sweep: Any


def start(factors: list[Any], cells: int) -> State:
    choices = [Choice(np.zeros(len(group), "i4"), np.full(group.shape[::2], 3, "i4")) for group in factors]
    others: Any = np.zeros((), "f"), np.array(priors.FIRST_PRECISION, "f"), np.ones(cells, "f")
    return State(factors, choices, *others)


def advance(chain: Chain) -> State:
    """The state after the sweeps from `first_sweep` up to `last_sweep`."""
    key = jax.random.wrap_key_data(chain.key_data, impl="threefry2x32")

    def step(number: jax.Array, state: State) -> State:
        cap = priors.FIRST_PRECISION * priors.COOLING ** jnp.minimum(number, 200)
        cap = jnp.minimum(cap, priors.MOST_PRECISION)
        moved = sweep(draws.subkey(key, number), state, chain.groups, chain.target, chain.weight, cap)
        finite = jnp.isfinite(moved.intercept + moved.noise_precision)
        return jax.tree.map(lambda new, old: jnp.where(finite, new, old), moved, state)

    return jax.lax.fori_loop(chain.first_sweep, chain.last_sweep, step, chain.state)


def sweep(
    key: jax.Array, state: State, groups: list[Group], target: jax.Array, weight: jax.Array, cap: jax.Array
) -> State:
    """Draws each part of the state once, given the others. The noise precision stays at most `cap`."""
    precision = weight * state.cell_precision * state.noise_precision
    gather = jax.vmap(lambda factor, places: factor[places])
    rows = jnp.concatenate([*map(gather, state.factors, (group.places for group in groups))])

    def update(rows: jax.Array, axis: tuple[Group, jax.Array, Choice]) -> tuple[jax.Array, Any]:
        (prior, mode, places), factor, choice = axis
        without_own = [jnp.where(mode == other, 1.0, row) for other, row in enumerate(rows)]
        others = functools.reduce(jnp.multiply, without_own)
        # One sum by level gives the Gram matrices and, in the last column, the moments.
        regressed = jnp.column_stack([others, target - state.intercept])
        is_short = isinstance(prior, DensePrior)
        sums = _sums_by_level(precision[:, None] * others, regressed, places, len(factor), is_short)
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


def _sums_by_level(left: jax.Array, right: jax.Array, places: Any, levels: int, is_short: bool) -> jax.Array:
    """For each level, the sum of its cells' outer products. On a short axis one matrix product is faster."""
    if not is_short:
        return jax.ops.segment_sum(left[:, :, None] * right[:, None], places, levels)
    spread_out = jax.nn.one_hot(places, levels)[:, :, None] * left[:, None]
    return (right.T @ spread_out.reshape(len(left), -1)).T.reshape(levels, left.shape[1], -1)
