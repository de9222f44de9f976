"""Holds links out of a graph, to choose on."""

import math
from typing import NamedTuple

import numpy as np

from jtc.graph.graph import OBJECT, RELATION, SUBJECT, Graph

_MOST_LINKS = 3000
_ENOUGH_LINKS = 120  # Fewer tell two fits apart too poorly, so a small graph is split twice.
_MOST_SCORES = 30_000_000  # Links × entities, since every link is ranked among all of them.


class Split(NamedTuple):
    train: Graph
    test: Graph


def splits(graph: Graph, relations: np.ndarray, ends: tuple[int, ...], seed: int) -> list[Split]:
    """Up to two splits with different links of `relations` held out: a tenth, or of few up to a third.

    An entity that is asked for always keeps a link. Otherwise having none would give the answer away.
    """
    entities, generator = len(graph.entities), np.random.default_rng(seed)
    spare = np.bincount(graph.links[:, [SUBJECT, OBJECT]].ravel(), minlength=entities) - 1
    if SUBJECT not in ends:  # A literal is enough to ask about a subject.
        described = np.isin(np.arange(entities), [literal.entity for literal in graph.literals])
        described[graph.links[:, OBJECT]] = False
        spare += described
    eligible = np.isin(graph.links[:, RELATION], relations) & (graph.weights > 0)
    eligible &= (spare[graph.links[:, SUBJECT]] > 0) & (spare[graph.links[:, OBJECT]] > 0)
    shuffled = generator.permutation(np.flatnonzero(eligible))
    wanted = max(len(shuffled) // 10, min(len(shuffled) // 3, _ENOUGH_LINKS))
    wanted = min(wanted, _MOST_LINKS, max(_MOST_SCORES // entities, _ENOUGH_LINKS))
    if not wanted:
        return []
    found = []
    for part in np.array_split(shuffled, min(math.ceil(_ENOUGH_LINKS / wanted), 2)):
        held = _spared(graph, part, spare.copy(), wanted)
        found += [Split(graph.select(~held), graph.select(held))] if held.any() else []
    return found


def _spared(graph: Graph, offered: np.ndarray, spare: np.ndarray, wanted: int) -> np.ndarray:
    """A mask of the first `wanted` links that both their ends can spare."""
    held = np.zeros(len(graph), bool)
    for link in offered:
        subject, _, object_ = graph.links[link]
        if min(spare[subject], spare[object_]) > (subject == object_):
            held[link], wanted = True, wanted - 1
            spare[subject] -= 1
            spare[object_] -= 1
        if not wanted:
            break
    return held
