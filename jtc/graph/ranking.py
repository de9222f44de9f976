"""Scores from factors. On the host, since compiling for each new shape would cost more than a query.

Sums are taken in float64 and rounded to float32, so that a score does not depend on how it was chunked.
"""

import numpy as np

from jtc.graph.graph import RELATION
from jtc.graph.solvers.problem import Factors

CHUNK = 2**14


def of_links(factors: Factors, links: np.ndarray) -> np.ndarray:
    A, R, _, loops = factors
    scores = np.empty(len(links), np.float32)
    for relation in np.unique(links[:, RELATION]):
        rows = np.flatnonzero(links[:, RELATION] == relation)
        for chunk in np.split(rows, range(CHUNK, len(rows), CHUNK)):
            subject, _, object_ = links[chunk].T
            products = (A[subject].astype(float) @ R[relation] * A[object_]).sum(axis=1)
            scores[chunk] = products + loops[relation] * (subject == object_)
    return scores


def of_candidates(
    factors: Factors, given: np.ndarray, relation: int, end: int, among: np.ndarray
) -> np.ndarray:
    """A row for each `given` entity: the scores of those `among` at this end of the relation."""
    A, _, _, loops = factors
    queries = A[given].astype(float) @ factors.towards(end, relation)
    scores = np.empty((len(given), len(among)), np.float32)
    for first in range(0, len(among), CHUNK):
        chunk = among[first : first + CHUNK]
        products = queries @ A[chunk].T
        products[given[:, None] == chunk] += loops[relation]
        scores[:, first : first + CHUNK] = products
    return scores


def best(scores: np.ndarray, k: int) -> np.ndarray:
    """The positions of the k highest scores, best first. Of equal scores the earlier comes first."""
    if len(scores) <= k:
        return np.argsort(-scores, kind="stable")
    contenders = np.flatnonzero(scores >= np.partition(scores, -k)[-k])
    return contenders[np.argsort(-scores[contenders], kind="stable")[:k]]
