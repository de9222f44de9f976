"""Fits the mixture of mixture.py to counts, from a log or from a grid.

In a class, a column's distribution is its own distribution, tilted by smooth bumps and a term for each bin.
If a source gave that distribution, Sinkhorn's scaling makes the classes add up to it. If not, it is learnt.
Each member of the ensemble is drawn towards its random start, so they differ where the counts say little.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from jtc import backend
from jtc.cardinality import layout
from jtc.cardinality.columns import Column
from jtc.cardinality.layout import Batches, Bins, Boxes
from jtc.cardinality.mixture import Mixture
from jtc.cardinality.recipes import Recipe
from jtc.engine.batch import pad, padded_length

_BATCH = 512
_SINKHORN_STEPS = 2  # Few are needed, since each step of training starts from the last one's scales.
_LARGEST_TILT = 20.0  # Products of two such exponentials still fit single precision.

Params = dict[str, Any]


class Relations(NamedTuple):
    """The tables and joins."""

    rows: Any  # The largest count of each, or a first guess at it.
    is_learnt: Any  # 1 where it is a guess.
    rows_per_value: Any = None  # For distinct counts.


@dataclasses.dataclass
class Trainer:
    """Holds an ensemble. Fits to any number of queries up to `capacity` share a compiled program."""

    recipe: Recipe
    columns: Sequence[Column]
    tables: Sequence[int]
    relations: Relations
    capacity: int
    seed: int

    def __post_init__(self) -> None:
        self._bins = layout.bins(self.columns, self.tables, self.recipe.bumps)
        self._random, self._room = np.random.default_rng([self.seed, 0]), [0, 0, 0]

    def start(self, queries: Sequence[Boxes], relations: Sequence[int], counts: np.ndarray) -> None:
        """Takes the queries, and draws a new ensemble."""
        recipe, capacity = self.recipe, max(self.capacity, len(queries))
        count = -(-capacity // _BATCH)
        width = min(padded_length(-(-capacity // count)), _BATCH)
        groups = self._random.permutation(count * width).reshape(count, width)
        if len(queries) < capacity and not any(self._room):  # Leave room for the queries that are to come.
            largest = max(queries, key=lambda boxes: layout.terms_in(self.columns, boxes))
            layout.batches(self.columns, [largest] * groups.size, groups[:1], self._room)
        self._batches = layout.batches(self.columns, queries, groups, self._room)
        self._targets = pad(np.array(relations, np.int32), groups.size), pad(counts, groups.size)

        def draw(*shape: int) -> np.ndarray:
            return self._random.normal(0, recipe.start_spread, shape).astype(np.float32)

        lanes, by_bin = (recipe.members, recipe.classes), self._bins.shares.shape
        by_bump, rows = (len(self.columns), recipe.bumps), len(self.relations.rows)
        self._params = self._anchors = {
            "bumps": draw(*by_bump, *lanes),
            "bins": draw(*by_bin, *lanes),
            "own_bumps": 0.3 * draw(*by_bump, recipe.members, 1),
            "own_bins": 0.3 * draw(*by_bin, recipe.members, 1),
            "shares": draw(1, *lanes).repeat(rows, axis=0),
            "rows": 0.1 * draw(rows, recipe.members, 1),
            "repeats": draw(*lanes),
        }
        self._scales = np.ones((len(self.columns), *lanes), np.float32)

    def train(self, weights: np.ndarray, is_touch_up: bool = False) -> Mixture:
        """Goes on from the last fit. A touch-up is shorter and gentler."""
        steps, rate = self.recipe.steps(len(weights)), self.recipe.rate
        if is_touch_up:
            steps, rate = steps // 3, rate / 2
        count, progress = len(self._batches.query), np.linspace(0, 1, steps)
        order = np.concatenate([self._random.permutation(count) for _ in range(-(-steps // count))])[:steps]
        rates = rate * (1 + np.cos(np.pi * progress)) / 2
        loose = np.maximum(1 - 2 * progress, 0)
        # Padded, so that fits of any length share the program.
        schedule = [pad(array, 2**16) for array in (order, rates, loose)]
        targets = (*self._targets, pad(weights, len(self._targets[0])))
        fixed = (self._bins, self.relations, self._anchors, self._batches, targets, schedule)
        state = self._params, self._scales
        backend.start()
        with jax.enable_x64(False):  # The same estimates whatever precision the user has set.
            self._params, self._scales, *fitted = _program()(self.recipe, *state, fixed, steps)
        return self._exported(*(np.asarray(array, float) for array in fitted))

    def _exported(self, masses: np.ndarray, sizes: np.ndarray, repeats: np.ndarray) -> Mixture:
        """In double precision, with known counts met exactly."""
        shares = sizes / sizes.sum(axis=-1, keepdims=True)
        known = np.asarray(self.relations.is_learnt)[:, None, None] == 0
        sizes = np.where(known, shares * np.asarray(self.relations.rows)[:, None, None], sizes)
        starts, balanced = layout.chunk_starts(self.columns), []
        for column, start, table in zip(self.columns, starts, self._bins.table, strict=False):
            weights = np.diff(column.limits)[:, None, None]
            fitted = masses[start:].reshape(-1, *masses.shape[2:])[: len(weights)]
            if column.counted:
                fitted = _balanced(fitted * shares[table], weights / weights.sum(), shares[table])
            balanced.append(fitted / fitted.sum(axis=0))
        return Mixture(self.columns, balanced, sizes, repeats if self.relations.rows_per_value else None)


def _balanced(joint: np.ndarray, own: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The classes' distributions, which add up to `own`. The rounding is from Altschuler et al. 2017."""
    joint = joint + 1e-200
    for most in [np.inf] * 20 + [1]:
        joint *= np.minimum(own / joint.sum(axis=-1, keepdims=True), most)
        joint *= np.minimum(shares / joint.sum(axis=0), most)
    lacking, spare = (own - joint.sum(axis=-1, keepdims=True)).clip(0), (shares - joint.sum(axis=0)).clip(0)
    joint += lacking * spare / np.maximum(spare.sum(axis=-1, keepdims=True), 1e-200)
    return joint


@functools.cache
def _program() -> Any:
    return jax.jit(_train, static_argnums=0, compiler_options=backend.cpu_options())


def _train(recipe: Recipe, params: Params, scales: jax.Array, fixed: Any, steps: Any) -> Any:
    bins, relations, anchors, batches, targets, (order, rates, looseness) = fixed

    def loss(params: Params, scales: jax.Array, step: jax.Array) -> tuple[jax.Array, Any]:
        batch = Batches(*(array[order[step]] for array in batches))
        relation, counts, weights = (array[batch.query] for array in targets)
        masses, scales = _masses(recipe, bins, params, scales)
        sizes, repeats = _sizes(relations, params)
        chance = _probabilities(masses, bins, batch)
        if relations.rows_per_value is not None:
            chance = -jnp.expm1(repeats[None] * jnp.log1p(-jnp.minimum(chance, 1 - 1e-6)))
        estimates = (chance * sizes[relation]).sum(axis=-1)
        share = counts / jnp.maximum(relations.rows[relation], 1)
        misfit = recipe.misfit(estimates, counts[:, None], share[:, None], looseness[step])
        moves = jax.tree.map(lambda now, first: ((now - first) ** 2).sum(), params, anchors)
        total = (misfit * weights[:, None]).sum() * len(batches.query)
        pull = recipe.pull(looseness[step]) * sum(jax.tree.leaves(moves))
        return total + pull, (scales, masses, sizes, repeats)

    adam = optax.scale_by_adam(*recipe.betas)

    def advance(step: jax.Array, state: Any) -> Any:
        params, moments, (scales, *_) = state
        gradient, fitted = jax.grad(loss, has_aux=True)(params, scales, step)
        updates, moments = adam.update(gradient, moments)
        return jax.tree.map(lambda now, update: now - rates[step] * update, params, updates), moments, fitted

    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(loss, params, scales, 0)[1][1:])
    params, _, fitted = jax.lax.fori_loop(0, steps, advance, (params, adam.init(params), (scales, *blank)))
    return params, *fitted


def _sizes(relations: Relations, params: Params) -> tuple[jax.Array, jax.Array]:
    rows = relations.rows[:, None, None] * jnp.exp(relations.is_learnt[:, None, None] * params["rows"])
    rows_per_value = 1 if relations.rows_per_value is None else relations.rows_per_value
    repeats = 1 + (rows_per_value - 1) * jnp.exp(1.5 * params["repeats"] - 0.5)
    return rows * _shares(params), repeats


def _shares(params: Params) -> jax.Array:
    return jax.nn.softmax(params["shares"].clip(-_LARGEST_TILT / 2, _LARGEST_TILT / 2), axis=-1)


def _masses(recipe: Recipe, bins: Bins, params: Params, scales: jax.Array) -> tuple[jax.Array, ...]:
    """(chunks, CHUNK, members, classes): each class's distributions. Also the next step's scales."""

    def tilt(bumps: jax.Array, terms: jax.Array, roughness: float) -> jax.Array:
        smooth = jnp.einsum("cbf,cfmk->cbmk", bins.bumps, bumps[bins.column], precision="highest")
        rough = jnp.where(bins.is_ordered, recipe.roughness, 1)[..., None, None] * roughness * terms
        return (recipe.bump_size * smooth + rough).clip(-_LARGEST_TILT, _LARGEST_TILT)

    def column_sums(array: jax.Array) -> jax.Array:
        return jax.ops.segment_sum(array.sum(axis=1), bins.column, len(bins.table), indices_are_sorted=True)

    is_learnt = bins.is_learnt[:, None, None, None]
    learnt = is_learnt * tilt(params["own_bumps"], params["own_bins"], recipe.own_roughness)
    own = bins.shares[..., None, None] * jnp.exp(learnt)
    own /= column_sums(own)[bins.column, None]
    kernel, shares = jnp.exp(tilt(params["bumps"], params["bins"], 1)), _shares(params)[bins.table]
    for _ in range(_SINKHORN_STEPS):
        mixed = (kernel * (shares * scales)[bins.column, None]).sum(axis=-1, keepdims=True)
        masses = kernel * own / jnp.where(is_learnt, 1, mixed)
        scales = 1 / column_sums(masses)
    # Only the ratios of the scales matter, so they are kept near 1.
    level = jnp.exp(jnp.log(scales).mean(axis=-1, keepdims=True))
    return masses * scales[bins.column, None], scales / level


def _probabilities(masses: jax.Array, bins: Bins, batch: Batches) -> jax.Array:
    """(queries, members, classes)."""
    flat = masses.reshape(*masses.shape[:2], -1)
    within = jnp.einsum("ab,cbl->cal", jnp.tri(layout.CHUNK, k=-1), flat, precision="highest")
    earlier = jnp.tril(bins.column[:, None] == bins.column[None], k=-1).astype(flat.dtype)
    before = within + jnp.dot(earlier, flat.sum(axis=1), precision="highest")[:, None]
    rows = jnp.stack([flat, before], axis=2).reshape(-1, flat.shape[-1])

    add = functools.partial(jax.ops.segment_sum, indices_are_sorted=True)
    sets = add(rows[batch.term_row] * batch.term_factor[:, None], batch.term_set, len(batch.set_box))
    boxes = jnp.exp(add(jnp.log(jnp.maximum(sets, 1e-20)), batch.set_box, len(batch.box_query)))
    return add(boxes, batch.box_query, len(batch.query)).reshape(-1, *masses.shape[2:])
