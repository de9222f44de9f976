"""Gradient training: Adagrad on the cross-entropy of each link's object, and of its subject, among negatives.

The penalty is on a link's rows and their images, ‖s‖² + ‖o‖² + ‖sᵀR‖² + ‖Ro‖² (DURA). An entity's terms are
predicted in the same way as objects, each among the terms of its own field.

Three things go beyond plain RESCAL, to rank better:
- A large Rₖ starts near a multiple of the identity, and takes smaller steps than A.
- Rₖ is drawn towards its symmetric part, as far as the relation's links are reciprocal.
- A learnt offset for each relation scores an entity with itself, which a low-rank product cannot single out.
"""

import dataclasses
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from scipy.sparse import csr_array

from jtc.graph.extensions import weighting
from jtc.graph.graph import OBJECT, RELATION, SUBJECT, Graph, are_among
from jtc.graph.settings import Settings
from jtc.graph.solvers import negatives, problem
from jtc.graph.solvers.negatives import Pools
from jtc.graph.solvers.problem import Blocks, Factors, Strengths

_BATCH = 512
_FEWEST_STEPS = 8
_LEAST_RANK_FOR_IDENTITY = 64
_TERM_NEGATIVES = 64
_ADAGRAD = optax.scale_by_rss(initial_accumulator_value=0.0, eps=1e-10)
State = tuple[Factors, Any]


class Data(NamedTuple):
    links: Blocks
    terms: Blocks
    pools: Pools
    field_starts: Any
    similarities: Any
    reciprocity: Any


class Batch(NamedTuple):
    links: Blocks
    terms: Blocks
    entity_draws: Any  # Random integers for the objects, and for the subjects; or None for all entities.
    term_draws: Any


@dataclasses.dataclass(frozen=True)
class Gradient:
    entities: int
    relations: int
    terms: int
    rank: int
    steps: int  # In one pass over the links.
    negatives: int | None  # None stands for all entities.
    relation_loss: float
    loops: bool
    mesh: Mesh

    @classmethod
    def prepare(
        cls, graph: Graph, settings: Settings, matrix: csr_array, fields: np.ndarray, mesh: Mesh
    ) -> tuple["Gradient", Data]:
        count = None if settings.negatives == "all" else settings.negatives
        # A step updates all of A, so a large graph takes large batches. A tiny one still needs steps.
        batch = max(_BATCH, len(graph.entities) // 16 if count else 0)
        steps = max(math.ceil(len(graph) / batch), _FEWEST_STEPS)
        # The links of a block share their negatives; narrow blocks mix relations better.
        links = problem.link_blocks(graph, settings, 64 if count else 16, steps)
        weights = weighting.relation_weights(graph, settings)
        data = Data(
            links._replace(value=links.value * weights[links.slice, None]),
            problem.term_blocks(matrix, fields, 32, steps),
            negatives.pools(graph, settings),
            np.flatnonzero(np.diff(fields, prepend=-1, append=-1)).astype(np.int32),
            weighting.similarities(graph, settings),
            _reciprocity(graph),
        )
        sizes = len(graph.entities), len(graph.relations), len(fields), settings.rank
        solver = cls(*sizes, steps, count, settings.relation_loss, settings.loops, mesh)
        return solver, jax.device_put(data, NamedSharding(mesh, PartitionSpec()))

    def draw_start(self, generator: np.random.Generator) -> Factors:
        shapes = ((self.entities, self.rank), (self.relations, self.rank, self.rank), (self.terms, self.rank))
        A, R, V = (0.1 * generator.standard_normal(shape, np.float32) for shape in shapes)
        # A large random Rₖ would outweigh what the links teach it. But a small Rₖ that starts symmetric can
        # stay so, even for a one-way relation.
        if self.rank >= _LEAST_RANK_FOR_IDENTITY:
            R = 0.1 * R + 0.5 * np.eye(self.rank, dtype=np.float32)
        else:
            R *= 10 / self.rank**0.5  # Columns of length one: far from zero, which is a local minimum.
        return Factors(A, R, V, np.zeros(self.relations, np.float32))

    def draw_step(self, generator: np.random.Generator, data: Data) -> Batch:
        """The batches of one pass, stacked."""

        def integers(blocks: Blocks, count: int) -> np.ndarray:
            return generator.integers(2**31, size=(*blocks.slice.shape, count), dtype=np.int32)

        links, terms = (_dealt(generator, blocks, self.steps) for blocks in (data.links, data.terms))
        entity_draws = [integers(links, self.negatives) if self.negatives else None for _ in range(2)]
        return Batch(links, terms, entity_draws, integers(terms, min(self.terms, _TERM_NEGATIVES)))

    def start(self, factors: Factors, strengths: Strengths, data: Data) -> State:
        return factors, _ADAGRAD.init(factors)

    def step(self, state: State, batches: Batch, strengths: Strengths, data: Data) -> tuple[State, jax.Array]:
        """One pass over the links and terms, and its mean loss for a link."""

        def update(state: State, batch: Batch) -> tuple[State, jax.Array]:
            factors, squares = state
            loss, slope = self._loss_and_slope(factors, batch, strengths, data)
            direction, squares = _ADAGRAD.update(slope, squares)
            direction = direction._replace(relations=1.5 * self.rank**-0.5 * direction.relations)
            return (optax.tree.add_scale(factors, -strengths.learning_rate, direction), squares), loss

        state, losses = jax.lax.scan(update, state, batches)
        return state, losses.sum() / jnp.count_nonzero(data.links.value).clip(1)

    def factors(self, state: State, data: Data) -> Factors:
        return state[0]._replace(relations=_symmetrised(state[0].relations, data.reciprocity[None]))

    def _loss_and_slope(self, factors: Factors, batch: Batch, strengths: Strengths, data: Data) -> Any:
        """Each device takes its share of the batch's blocks; then their losses and slopes are summed."""

        def padded(blocks: jax.Array) -> jax.Array:
            return jnp.pad(blocks, [(0, -len(blocks) % self.mesh.size), *[(0, 0)] * (blocks.ndim - 1)])

        def on_device(share: Batch, factors: Factors, *whole: Any) -> Any:
            return jax.value_and_grad(self.loss)(factors, share, *whole)

        return problem.summed(on_device, self.mesh, jax.tree.map(padded, batch), factors, strengths, data)

    def loss(self, factors: Factors, batch: Batch, strengths: Strengths, data: Data) -> jax.Array:
        (A, R, V, loops), links, terms = factors, batch.links, batch.terms
        R = _symmetrised(R, data.reciprocity)
        subjects, objects, Rk = A[links.row], A[links.column], R[links.slice]
        forward, backward = subjects @ Rk, objects @ Rk.mT
        loop = self.loops * loops[links.slice, None]
        true = (forward * objects).sum(axis=-1) + loop * (links.row == links.column)
        losses = strengths.penalty * _squares(subjects, objects, forward, backward)
        questions = ((OBJECT, forward, links.row), (SUBJECT, backward, links.column))
        for (end, queries, given), draws in zip(questions, batch.entity_draws, strict=True):
            drawn = negatives.entities(draws, data.pools, links, end)
            rivals = queries @ (A.T if draws is None else A[drawn.index].mT)
            rivals += loop[..., None] * (drawn.index[:, None] == given[..., None])
            losses += _cross_entropy(true, rivals, drawn)
        if self.relation_loss:
            scores = (jnp.tensordot(objects, R, axes=(2, 2)) * subjects[:, :, None]).sum(axis=-1)
            scores += self.loops * loops[None, None] * (links.row == links.column)[..., None]
            losses += self.relation_loss * (jax.nn.logsumexp(scores, axis=-1) - true)
        total = jnp.vdot(links.value, losses)

        if self.terms:
            holders, held = A[terms.row], V[terms.column]
            drawn = negatives.terms(batch.term_draws, data.field_starts, terms)
            losses = _cross_entropy((holders * held).sum(axis=-1), holders @ V[drawn.index].mT, drawn)
            losses += strengths.penalty * _squares(holders, held)
            total += strengths.term_weight * jnp.vdot(terms.value, losses)

        once_a_pass = strengths.relation_penalty * jnp.square(R).sum()
        once_a_pass += strengths.term_penalty * jnp.square(V).sum()
        if data.similarities is not None:
            once_a_pass += strengths.similarity * problem.differences(R, data.similarities)
        return total + once_a_pass / (self.steps * self.mesh.size)


def _reciprocity(graph: Graph) -> np.ndarray:
    """For each relation, the share of its links whose reverse is a link too."""
    relation, count = graph.links[:, RELATION], len(graph.relations)
    answered = np.bincount(relation, are_among(graph.links[:, ::-1], graph.links, len(graph.entities)), count)
    # One link more, so that a few links do not make a relation wholly symmetric.
    return (answered / (np.bincount(relation, minlength=count) + 1)).astype(np.float32)


def _symmetrised(R: Any, reciprocity: Any) -> Any:
    return R + reciprocity[..., None, None] / 2 * (R.mT - R)


def _dealt(generator: np.random.Generator, blocks: Blocks, steps: int) -> Blocks:
    """Shuffles the entries within each slice, and then deals the blocks out to the steps."""
    owners, *entries = jax.device_get(blocks)
    count, width = blocks.row.shape
    # Sorting by slice moves the padding blocks, which belong to slice 0, so their owners move too.
    order = np.argsort(np.repeat(owners, width) + generator.random(count * width)).reshape(count, width)
    dealt = generator.permutation(count).reshape(steps, -1)
    return Blocks(np.sort(owners)[dealt], *(entry.ravel()[order[dealt]] for entry in entries))


def _cross_entropy(true: jax.Array, rivals: jax.Array, drawn: negatives.Drawn) -> jax.Array:
    # A finite floor: with no valid rival, minus infinity would give a NaN gradient.
    rivals = jnp.where(drawn.valid, rivals, -1e9)
    return jax.nn.softplus(jax.nn.logsumexp(rivals, axis=-1) + drawn.log_share - true)


def _squares(*rows: jax.Array) -> jax.Array:
    return jnp.square(jnp.stack(rows)).sum(axis=(0, -1))
