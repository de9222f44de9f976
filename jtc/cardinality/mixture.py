"""A CP decomposition whose factors are probabilities, so that it can give only counts that a table could.

The rows fall into classes k, with shares wₖ. Within a class the columns are independent, and each has its
own distribution over its buckets. A predicate's probability is a sum of buckets; AND gives pq, and OR gives
p + q − pq. With pₖ for the whole query, and N rows, or D distinct values that have mₖ rows each:

    count = N Σₖ wₖ pₖ        distinct count = D Σₖ wₖ (1 − (1 − pₖ)^mₖ)

Each member of an ensemble is drawn towards its own random start, so they differ where the data say little.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from jtc import backend
from jtc.cardinality import buckets
from jtc.engine.batch import pad, padded_length
from jtc.tasks import QueryTask
from jtc.tasks.sql.formula import Formula

_CLASSES, _MEMBERS = 8, 16
_STEPS, _LEARNING_RATE, _CELLS_PER_STEP, _CELLS_PER_QUERY = 600, 0.1, 512, 2048
# A class's log probabilities differ from its column's by a trend, smooth bumps and a term for each bucket.
_TREND, _BUMPS, _BUMP_SIZE, _ROUGHNESS = 1.0, 5, 1.5, 1.0
_START_SPREAD = 0.5
_CLOSEST_FIT = 0.003  # The relative error within which a large count is matched.

Params = dict[str, Any]


class _Layout(NamedTuple):
    formula: Formula
    names: tuple[str, ...]
    columns: tuple[str, ...]  # Of each axis.
    distinct: bool


class _Table(NamedTuple):
    selected: Sequence[Any]  # For each axis, (levels, buckets).
    most: Any
    rows_per_value: Any


class Mixture:
    """The ensemble for a task. Fits to any number of cells up to `budget` share one compiled program."""

    def __init__(self, task: QueryTask, budget: int, seed: int) -> None:
        columns = tuple(predicate.column for predicate in task.predicates.values())
        selected = [levels.astype(np.float32) for levels in buckets.selections(task.predicates)]
        self._layout = _Layout(task.formula, task.grid.names, columns, bool(task.distinct))
        self._table = _Table(selected, float(task.most), task.rows / max(task.most, 1))
        self._budget, self._random = budget, np.random.default_rng([seed, 0])

    def fit(self, cells: np.ndarray, counts: np.ndarray) -> None:
        def draw(*shape: int) -> np.ndarray:
            return self._random.normal(0, _START_SPREAD, (*shape, _MEMBERS)).astype(np.float32)

        by_axis = zip(self._layout.columns, self._table.selected, strict=True)
        lengths = {column: levels.shape[1] for column, levels in by_axis}
        start = {
            "columns": {column: 0.3 * draw(length) for column, length in lengths.items()},
            "classes": {column: draw(1 + _BUMPS + length, _CLASSES) for column, length in lengths.items()},
            "shares": draw(_CLASSES),
            "repeats": draw(_CLASSES),
        }
        size = padded_length(max(self._budget, len(cells)))
        data = [pad(array, size) for array in (cells, counts, np.ones(len(cells)))]
        batches = np.stack([self._random.permutation(size)[:_CELLS_PER_STEP] for _ in range(_STEPS)])
        backend.start()
        with jax.enable_x64(False):  # The same estimates whatever precision the user has set.
            self._params = _train(self._layout, self._table, data, start, batches)

    def predict(self, cells: np.ndarray) -> np.ndarray:
        """(2, cells): the members' mean of log(1 + count), and their standard deviation."""
        blocks = np.split(cells, range(_CELLS_PER_QUERY, len(cells), _CELLS_PER_QUERY))
        summarise = functools.partial(_summarise, self._layout, self._table, self._params)
        with jax.enable_x64(False):
            parts = [np.asarray(summarise(pad(block, _CELLS_PER_QUERY)), float) for block in blocks]
        return np.concatenate(parts, axis=1)[:, : len(cells)]


@functools.partial(jax.jit, static_argnums=0)
def _summarise(layout: _Layout, table: _Table, params: Params, cells: jax.Array) -> jax.Array:
    logs = _log_counts(layout, table, params, cells)
    return jnp.stack([logs.mean(axis=1), logs.std(axis=1)])


@functools.partial(jax.jit, static_argnums=0)
def _train(layout: _Layout, table: _Table, data: Any, start: Params, batches: jax.Array) -> Params:
    def loss(params: Params, rows: jax.Array, progress: jax.Array) -> jax.Array:
        cells, counts, weights = (array[rows] for array in data)
        # A loose fit comes first, which has fewer local minima. Small counts are noisier, as in a binomial.
        tolerance = _CLOSEST_FIT * (0.1 / _CLOSEST_FIT) ** jnp.maximum(1 - 2 * progress, 0)
        variance = 0.3 * (1 - counts / jnp.maximum(table.most, 1)).clip(0) / (counts + 1) + tolerance**2
        log_q_errors = _log_counts(layout, table, params, cells) - jnp.log1p(counts)[:, None]
        misfit = ((log_q_errors**2).sum(axis=1) * weights / variance).sum() * len(data[0]) / len(rows)
        moves = jax.tree.map(lambda now, first: ((now - first) ** 2).sum(), params, start)
        return (misfit + sum(jax.tree.leaves(moves))) * tolerance

    optimiser = optax.adam(optax.cosine_decay_schedule(_LEARNING_RATE, _STEPS), b1=0.95, b2=0.99)

    def step(state: Any, inputs: Any) -> tuple[Any, None]:
        updates, moments = optimiser.update(jax.grad(loss)(state[0], *inputs), state[1])
        return (optax.apply_updates(state[0], updates), moments), None

    return jax.lax.scan(step, (start, optimiser.init(start)), (batches, jnp.linspace(0, 1, _STEPS)))[0][0]


def _log_counts(layout: _Layout, table: _Table, params: Params, cells: jax.Array) -> jax.Array:
    """(cells, members): log(1 + count)."""
    masses = jax.tree.map(_masses, params["columns"], params["classes"])

    def probability(column: str | None, part: jax.Array) -> jax.Array:
        """(cells, classes, members), from buckets of `column`. With no column, `part` is that already."""
        return part if column is None else jnp.tensordot(part, masses[column], 1, precision="highest")

    def combined(formula: Formula) -> tuple[str | None, jax.Array]:
        if isinstance(formula, str):
            axis = layout.names.index(formula)
            return layout.columns[axis], table.selected[axis][cells[:, axis]]
        join = functools.partial(functools.reduce, jnp.multiply if formula.word == "AND" else _either)
        # Two predicates on one column, as in a range, are not independent: their buckets join first.
        by_column: dict[str | None, list[jax.Array]] = {}
        for column, part in map(combined, formula.parts):
            by_column.setdefault(column, []).append(part)
        parts = [(column, join(same)) for column, same in by_column.items()]
        return parts[0] if len(parts) == 1 else (None, join(probability(*part) for part in parts))

    chance = probability(*combined(layout.formula))
    if layout.distinct:
        repeats = 1 + (table.rows_per_value - 1) * jnp.exp(1.5 * params["repeats"] - 0.5)
        chance = -jnp.expm1(repeats[None] * jnp.log1p(-jnp.minimum(chance, 1 - 1e-6)))
    return jnp.log1p(table.most * (jax.nn.softmax(params["shares"], axis=0)[None] * chance).sum(axis=1))


def _either(p: jax.Array, q: jax.Array) -> jax.Array:
    return p + q - p * q


def _masses(column: jax.Array, classes: jax.Array) -> jax.Array:
    """(buckets, classes, members): each class's distribution over one column."""
    place = np.linspace(-1, 1, len(column) - 1)[:, None]
    bumps = np.exp(-4 * (place - np.linspace(-1, 1, _BUMPS)) ** 2)
    ordered = np.pad(np.hstack([_TREND * place, _BUMP_SIZE * bumps]), ((0, 1), (0, 0)))  # NULL has no place.
    basis = np.hstack([ordered, _ROUGHNESS * np.eye(len(column))]).astype(np.float32)
    shared = (2 * column).at[-1].add(-2)  # NULL is rare until the counts say otherwise.
    return jax.nn.softmax(shared[:, None] + jnp.tensordot(basis, classes, 1, precision="highest"), axis=0)
