"""What both solvers share: the parameters, and a graph's numbers laid out for them."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from jtc.errors import InputError
from jtc.graph.graph import Graph
from jtc.graph.settings import Settings

MAX_TIED_RELATIONS = 4096
_DAYS_A_YEAR = 365.25


class Factors(NamedTuple):
    """The parameter pytree: Xₖ ≈ A Rₖ Aᵀ and D ≈ A V."""

    entities: Any  # A: entities × rank.
    relations: Any  # R: relations × rank × rank.
    terms: Any  # Vᵀ: terms × rank.
    loops: Any  # For each relation, what is added to the score of an entity with itself. Zero in ALS.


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
    def of(
        cls,
        slices: np.ndarray,
        row: np.ndarray,
        column: np.ndarray,
        value: np.ndarray,
        widest: int,
        parts: int,
    ) -> "Blocks":
        """Blocks of entries that are sorted by slice, in a number that `parts` divides."""
        sizes = np.bincount(slices)
        # At most half of a typical slice, so that there is less padding than entries.
        width = int(np.clip(len(slices) // max(2 * int(np.count_nonzero(sizes)), 1), 1, widest))
        counts = -(-sizes // width)
        total = max(-(-counts.sum() // parts), 1) * parts
        padding = counts * width - sizes
        at = np.arange(len(slices)) + np.repeat(np.cumsum(padding) - padding, sizes)

        def spread(entries: np.ndarray, dtype: type) -> np.ndarray:
            padded: np.ndarray = np.zeros(total * width, dtype)
            padded[at] = entries
            return padded.reshape(total, width)

        owners = np.pad(np.repeat(np.arange(len(sizes), dtype=np.int32), counts), (0, total - counts.sum()))
        return cls(owners, spread(row, np.int32), spread(column, np.int32), spread(value, np.float32))


def link_blocks(graph: Graph, settings: Settings, widest: int, parts: int = 1) -> Blocks:
    subject, relation, object_ = graph.links.T
    return Blocks.of(relation, subject, object_, link_values(graph, settings), widest, parts)


def term_blocks(matrix: scipy.sparse.csr_array, fields: np.ndarray, widest: int, parts: int = 1) -> Blocks:
    entries = matrix.tocsc().tocoo()
    return Blocks.of(fields[entries.col], entries.row, entries.col, entries.data, widest, parts)


def link_values(graph: Graph, settings: Settings) -> np.ndarray:
    """Weights times exp(−ageing · years), counted back from the latest date.

    An undated link has the median date of its relation. A relation with no date at all does not age.
    """
    if not settings.ageing:
        return graph.weights
    years = (np.nanmax(graph.dates) - graph.dates) / _DAYS_A_YEAR
    for own in np.split(years, np.flatnonzero(np.diff(graph.links[:, 1])) + 1):
        undated = np.isnan(own)
        own[undated] = 0 if undated.all() else np.median(own[~undated])
    return (graph.weights * np.exp(-settings.ageing * years)).astype(np.float32)


def relation_weights(graph: Graph, settings: Settings) -> np.ndarray:
    return np.array([settings.relation_weights.get(name, 1) for name in graph.relations], np.float32)


def similarities(graph: Graph, settings: Settings) -> np.ndarray | None:
    """C: the pairs in `settings.similar`, or else the Jaccard index of subjects and objects."""
    if not settings.similarity:
        return None
    count, entities = len(graph.relations), len(graph.entities)
    if count > MAX_TIED_RELATIONS:
        raise InputError(f"similarity takes up to {MAX_TIED_RELATIONS:,} relations, not {count:,}.")
    matrix = np.zeros((count, count), np.float32)
    for first, second, strength in settings.similar:
        pair = [graph.relations.index(first), graph.relations.index(second)]
        matrix[pair, pair[::-1]] = strength
    if not settings.similar:
        subject, relation, object_ = graph.links.T
        places = (np.tile(relation, 2), np.concatenate([subject, object_ + entities]))
        ends = scipy.sparse.csr_array((np.ones(2 * len(graph)), places), (count, 2 * entities)).sign()
        shared = (ends @ ends.T).toarray()
        matrix[:] = shared / np.maximum(np.add.outer(shared.diagonal(), shared.diagonal()) - shared, 1)
    np.fill_diagonal(matrix, 0)
    return matrix
