"""What both solvers share: the parameters, and a graph's numbers laid out for them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax import P
from jax.sharding import Mesh

from jtc.graph.extensions.weighting import link_values
from jtc.graph.graph import OBJECT, Graph
from jtc.graph.settings import Settings


class Factors(NamedTuple):
    """The parameter pytree: Xₖ ≈ A Rₖ Aᵀ and D ≈ A V."""

    entities: Any  # A: entities × rank.
    relations: Any  # R: relations × rank × rank.
    terms: Any  # Vᵀ: terms × rank.
    loops: Any  # For each relation, what is added to the score of an entity with itself. Zero in ALS.

    def __repr__(self) -> str:
        return f"Factors({', '.join(f'{name} {np.shape(part)}' for name, part in self._asdict().items())})"

    def towards(self, end: int, relation: int) -> Any:
        """Rₖ, turned so that it takes an entity's row to this end of the relation."""
        return self.relations[relation] if end == OBJECT else self.relations[relation].T


class Strengths(NamedTuple):
    """The settings that may differ between the members of a batch."""

    penalty: Any
    relation_penalty: Any
    term_penalty: Any
    term_weight: Any
    similarity: Any
    learning_rate: Any

    @classmethod
    def of(cls, settings: Settings) -> "Strengths":
        return cls(*(np.float32(getattr(settings, name)) for name in cls._fields))


class Blocks(NamedTuple):
    """A sparse tensor's entries in blocks of equal width, each within one slice.

    A block needs one Rₖ and one matrix product, which is much faster than an Rₖ for each entry.
    """

    slice: Any  # One for each block.
    row: Any  # Blocks × width, as are the next two.
    column: Any
    value: Any  # Zero in the padding.

    @classmethod
    def of(cls, slices: np.ndarray, row: Any, column: Any, value: Any, widest: int, parts: int) -> "Blocks":
        """Blocks of entries that are sorted by slice, in a number that `parts` divides."""
        sizes = np.bincount(slices)
        # At most half of a typical slice, so that there is less padding than entries.
        width = int(np.clip(len(slices) // max(2 * int(np.count_nonzero(sizes)), 1), 1, widest))
        counts = -(-sizes // width)
        total = max(-(-counts.sum() // parts), 1) * parts
        padding = counts * width - sizes
        places = np.arange(len(slices)) + np.repeat(np.cumsum(padding) - padding, sizes)

        def spread(entries: np.ndarray, dtype: type) -> np.ndarray:
            padded: np.ndarray = np.zeros(total * width, dtype)
            padded[places] = entries
            return padded.reshape(total, width)

        owners = np.pad(np.repeat(np.arange(len(sizes), dtype=np.int32), counts), (0, total - counts.sum()))
        return cls(owners, spread(row, np.int32), spread(column, np.int32), spread(value, np.float32))


def summed(function: Callable[..., Any], mesh: Mesh, blocks: Any, *whole: Any) -> Any:
    """The sum over the devices of `function(share, *whole)`, where each has a share of the `blocks`."""
    if mesh.size == 1:
        return function(blocks, *whole)

    @jax.shard_map(mesh=mesh, in_specs=(P("links"), P()), out_specs=P(), check_vma=False)
    def on_device(share: Any, whole: Any) -> Any:
        return jax.lax.psum(function(share, *whole), "links")

    return on_device(blocks, whole)


def differences(R: jax.Array, C: jax.Array) -> jax.Array:
    """Σₖ<ₗ Cₖₗ ‖Rₖ − Rₗ‖²."""
    return jnp.vdot(R, jnp.tensordot(jnp.diag(C.sum(axis=1)) - C, R, axes=1))


def link_blocks(graph: Graph, settings: Settings, widest: int, parts: int) -> Blocks:
    subject, relation, object_ = graph.links.T
    return Blocks.of(relation, subject, object_, link_values(graph, settings), widest, parts)


def arrow_blocks(graph: Graph, settings: Settings, widest: int, parts: int) -> Blocks:
    """The slices Xₖ and, after them, their transposes."""
    subject, relation, object_ = graph.links.T
    values = link_values(graph, settings)
    there = relation, subject, object_, values
    back = relation + len(graph.relations), object_, subject, values
    order = np.argsort(relation * np.int64(len(graph.entities)) + object_)
    slices, row, column, value = (np.append(a, b[order]) for a, b in zip(there, back, strict=True))
    return Blocks.of(slices, row, column, value, widest, parts)


def term_blocks(matrix: scipy.sparse.csr_array, fields: np.ndarray, widest: int, parts: int) -> Blocks:
    entries = matrix.tocsc().tocoo()
    return Blocks.of(fields[entries.col], entries.row, entries.col, entries.data, widest, parts)
