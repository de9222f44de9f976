"""How much each link and relation counts, and how strongly two relations are tied."""

import numpy as np
import scipy.sparse

from jtc.errors import InputError
from jtc.graph.graph import RELATION, Graph
from jtc.graph.settings import Settings

MAX_TIED_RELATIONS = 4096
_DAYS_A_YEAR = 365.25


def link_values(graph: Graph, settings: Settings) -> np.ndarray:
    """Weights times exp(−ageing · years), counted back from the latest date.

    An undated link has the median date of its relation. A relation with no date at all does not age.
    """
    if not settings.ageing:
        return graph.weights
    years = (np.nanmax(graph.dates) - graph.dates) / _DAYS_A_YEAR
    for ages in np.split(years, np.flatnonzero(np.diff(graph.links[:, RELATION])) + 1):
        undated = np.isnan(ages)
        ages[undated] = 0 if undated.all() else np.median(ages[~undated])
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
