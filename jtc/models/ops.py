"""Plain operations, written in the form that XLA runs fastest. The models' files keep the equations."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

_MERGED_ROWS = 32


def rows(factors: Sequence[jax.Array], index: jax.Array) -> list[jax.Array]:
    """Aₙ[iₙ] for each mode n. Indices are not checked."""
    return [
        factor.at[index[mode]].get(mode="promise_in_bounds", wrap_negative_indices=False)
        for mode, factor in enumerate(factors)
    ]


def row_product(factors: Sequence[jax.Array], index: jax.Array) -> jax.Array:
    """∏ₙ Aₙ[iₙ]. To save lookups, short neighbouring factors become their Khatri-Rao product."""
    tables, table_index = [factors[0]], [index[0]]
    for mode, factor in enumerate(factors[1:], start=1):
        if len(tables[-1]) * len(factor) <= _MERGED_ROWS:
            tables[-1] = (tables[-1][:, None] * factor[None]).reshape(-1, factor.shape[1])
            table_index[-1] = table_index[-1] * len(factor) + index[mode]
        else:
            tables.append(factor)
            table_index.append(index[mode])
    return functools.reduce(jnp.multiply, rows(tables, jnp.stack(table_index)))


def vector_matrix(vector: jax.Array, matrix: jax.Array) -> jax.Array:
    """`vector @ matrix`. A batch of such small products is faster as a sum."""
    return jnp.sum(vector[:, None] * matrix, axis=0)


def mode_products(core: jax.Array, vectors: Sequence[jax.Array]) -> jax.Array:
    """G ×₁ v₁ ... ×ₙ vₙ. With the core unfolded in the middle, a batch's cells share one matrix product."""
    half = len(vectors) // 2
    left, right = (functools.reduce(jnp.kron, part) for part in (vectors[:half], vectors[half:]))
    return jnp.sum(left * (core.reshape(len(left), len(right)) @ right))


class Windows(NamedTuple):
    rows: jax.Array  # (rows, rank), of all the factors
    neighbours: jax.Array  # (window - 1, rows, rank)
    distance: np.ndarray  # (window - 1, 1), in rows
    is_adjacent: np.ndarray  # (window - 1, rows): false past the end of a factor


def windows(factors: Sequence[jax.Array], window: int) -> Windows:
    """Every row with those around it. One table for all the factors is faster than many small ones."""
    lengths = [len(factor) for factor in factors]
    table, mode = jnp.concatenate(factors), np.repeat(range(len(factors)), lengths)
    reach = min(window // 2, max(lengths) - 1)
    offsets = np.array([*range(-reach, 0), *range(1, reach + 1)])[:, None]
    around = np.arange(len(table)) + offsets
    is_adjacent = np.pad(mode, reach, constant_values=-1)[around + reach] == mode
    # A gather takes a fraction of the time of a matrix product or `jnp.roll`.
    neighbours = table.at[around % len(table)].get(mode="promise_in_bounds")
    return Windows(table, neighbours, np.abs(offsets), is_adjacent)


def vector_width(rank: int) -> int:
    """The rank to pad to: XLA gathers and scatters rows of 4 or 8 about twice as fast as rows of 3 or 5."""
    return rank if rank <= 2 or rank > 8 else 4 if rank <= 4 else 8


def component_mask(rank: int, max_rank: int) -> jax.Array:
    """1 for a run's own components and 0 for padding."""
    return (jnp.arange(max_rank) < rank).astype(jnp.float32)
