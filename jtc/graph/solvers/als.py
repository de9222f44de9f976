"""Alternating least squares (Nickel, Tresp and Kriegel 2011 and 2012), which minimises

    Σₖ wₖ ‖Xₖ − A Rₖ Aᵀ‖² + w_D ‖D − AV‖² + λ_A ‖A‖² + λ_R Σₖ ‖Rₖ‖² + λ_V ‖V‖² + λ_S Σₖ<ₗ Cₖₗ ‖Rₖ − Rₗ‖²

Every absent link counts as a zero, yet only the links are visited. The step for A is a fixed point, not an
exact minimiser, so a single iteration need not descend.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from scipy.sparse import csr_array

from jtc.graph.extensions import weighting
from jtc.graph.graph import Graph
from jtc.graph.settings import Settings
from jtc.graph.solvers import problem
from jtc.graph.solvers.problem import Blocks, Factors, Strengths

_WIDEST_BLOCK = 512
_POWER_STEPS = 4
# Ridge of the solves, relative to the mean eigenvalue: keeps a zero penalty within float32's reach.
_JITTER = 1e-6


class Data(NamedTuple):
    links: Blocks
    # The links, and then their transposes, each sorted by row. Once A outgrows the cache, adding to its rows
    # in a random order takes far longer than reading them so.
    arrows: Blocks
    terms: Blocks
    relation_weights: Any
    similarities: Any


@dataclasses.dataclass(frozen=True)
class ALS:
    entities: int
    terms: int
    rank: int
    mesh: Mesh

    @classmethod
    def prepare(
        cls, graph: Graph, settings: Settings, matrix: csr_array, fields: np.ndarray, mesh: Mesh
    ) -> tuple["ALS", Data]:
        blocks = (
            problem.link_blocks(graph, settings, _WIDEST_BLOCK, mesh.size),
            problem.arrow_blocks(graph, settings, _WIDEST_BLOCK, mesh.size),
            problem.term_blocks(matrix, np.zeros_like(fields), _WIDEST_BLOCK, mesh.size),
        )
        whole = (weighting.relation_weights(graph, settings), weighting.similarities(graph, settings))
        data = Data(
            *jax.device_put(blocks, NamedSharding(mesh, PartitionSpec("links"))),
            *jax.device_put(whole, NamedSharding(mesh, PartitionSpec())),
        )
        return cls(len(graph.entities), len(fields), settings.rank, mesh), data

    def draw_start(self, generator: np.random.Generator) -> np.ndarray:
        return generator.standard_normal((self.entities, self.rank), np.float32) / self.entities**0.5

    def draw_step(self, generator: np.random.Generator, data: Data) -> None:
        """An iteration is not random."""

    def start(self, noise: jax.Array, strengths: Strengths, data: Data) -> Factors:
        """A near the leading eigenvectors of Σₖ wₖ (Xₖ + Xₖᵀ), by subspace iteration."""

        def add(total: jax.Array, block: Blocks, A: jax.Array, weights: jax.Array) -> jax.Array:
            value = weights[block.slice % len(weights)] * block.value[:, None]
            return total.at[block.row].add(value * A[block.column])

        def power_step(_: int, A: jax.Array) -> jax.Array:
            product = self._sum(add, A.shape, data.arrows, A, data.relation_weights)
            spectrum, Q = jnp.linalg.eigh(product.T @ product)
            return product @ _matrix(Q, jax.lax.rsqrt(jnp.maximum(spectrum, _JITTER * spectrum[-1])))

        # The noise fills the directions that the links do not span.
        A = jax.lax.fori_loop(0, _POWER_STEPS, power_step, noise) + 0.01 * noise
        A *= jnp.sqrt(1 + strengths.penalty)  # Zero is a local minimum, which a large penalty widens.
        R = jnp.zeros((len(data.relation_weights), self.rank, self.rank))
        return self._solve_given_entities(A, R, strengths, data)[0]

    def step(self, factors: Factors, _: None, strengths: Strengths, data: Data) -> tuple[Factors, Any]:
        """One iteration, and the objective after it."""
        A = self._solve_entities(factors, strengths, data)
        return self._solve_given_entities(A, factors.relations, strengths, data)

    def factors(self, state: Factors, data: Data) -> Factors:
        return state

    def _solve_entities(self, factors: Factors, strengths: Strengths, data: Data) -> jax.Array:
        A, R, V, _ = factors
        weighted = data.relation_weights[:, None, None] * R

        def add_links(total: jax.Array, block: Blocks, A: jax.Array, R: jax.Array) -> jax.Array:
            return total.at[block.row].add((block.value[:, None] * A[block.column]) @ R[block.slice])

        pull = self._sum(add_links, A.shape, data.arrows, A, jnp.concatenate([weighted.mT, weighted]))
        G = A.T @ A
        curvature = (weighted @ G[None] @ R.mT + weighted.mT @ G[None] @ R).sum(axis=0)
        if self.terms:
            pull += strengths.term_weight * self._sum(_add_product, A.shape, data.terms, V)
            curvature += strengths.term_weight * V.T @ V
        spectrum, Q = jnp.linalg.eigh(curvature)
        return pull @ _matrix(Q, _inverse(spectrum, strengths.penalty))

    def _solve_given_entities(
        self, A: jax.Array, previous: jax.Array, strengths: Strengths, data: Data
    ) -> tuple[Factors, jax.Array]:
        """R and V for this A, and the objective. Each Rₖ is drawn towards the `previous` similar ones."""

        def add_links(total: jax.Array, block: Blocks, A: jax.Array) -> jax.Array:
            return total.at[block.slice].add((block.value[:, None] * A[block.row]).T @ A[block.column])

        w, C, G = data.relation_weights, data.similarities, A.T @ A
        g, Q = jnp.linalg.eigh(G)
        projected = self._sum(add_links, previous.shape, data.links, A)
        pull, ridge = w[:, None, None] * projected, jnp.full_like(w, strengths.relation_penalty)
        if C is not None:
            pull += strengths.similarity * jnp.tensordot(C, previous, axes=1)
            ridge += strengths.similarity * C.sum(axis=1)

        def solve(pull: jax.Array, weight: jax.Array, ridge: jax.Array) -> jax.Array:
            return Q @ (Q.T @ pull @ Q * _inverse(weight * jnp.outer(g, g), ridge)) @ Q.T

        R = jax.vmap(solve)(pull, w, ridge)
        objective = (
            jnp.vdot(w[data.links.slice], jnp.square(data.links.value).sum(axis=1))
            + jnp.vdot(w[:, None, None] * R, G[None] @ R @ G[None] - 2 * projected)
            + strengths.penalty * jnp.trace(G)
            + strengths.relation_penalty * jnp.vdot(R, R)
        )
        if C is not None:
            objective += strengths.similarity * problem.differences(R, C)

        V = jnp.zeros((self.terms, self.rank))
        if self.terms:
            transposed = data.terms._replace(row=data.terms.column, column=data.terms.row)
            described = self._sum(_add_product, V.shape, transposed, A)
            inverse = _matrix(Q, _inverse(strengths.term_weight * g, strengths.term_penalty))
            V = strengths.term_weight * described @ inverse
            error = jnp.square(data.terms.value).sum() + jnp.vdot(V, V @ G - 2 * described)
            objective += strengths.term_weight * error + strengths.term_penalty * jnp.vdot(V, V)
        return Factors(A, R, V, jnp.zeros_like(w)), objective

    def _sum(self, add: Callable[..., jax.Array], shape: tuple[int, ...], blocks: Blocks, *whole: Any) -> Any:
        """Each device adds its own blocks to zeros, one at a time; then the devices' totals are summed."""

        def on_device(share: Blocks, *whole: Any) -> jax.Array:
            zeros = jnp.zeros(shape)
            return jax.lax.scan(lambda total, block: (add(total, block, *whole), None), zeros, share)[0]

        return problem.summed(on_device, self.mesh, blocks, *whole)


def _add_product(total: jax.Array, block: Blocks, dense: jax.Array) -> jax.Array:
    return total.at[block.row].add(block.value[:, None] * dense[block.column])


def _matrix(eigenvectors: jax.Array, spectrum: jax.Array) -> jax.Array:
    return eigenvectors * spectrum[None] @ eigenvectors.T


def _inverse(spectrum: jax.Array, ridge: jax.Array) -> jax.Array:
    spectrum = jnp.maximum(spectrum, 0)
    return 1 / jnp.maximum(spectrum + ridge, _JITTER * spectrum.mean() + 1e-20)
