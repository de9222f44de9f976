"""Which entities may stand at either end of a relation."""

import functools
from collections.abc import Iterable

import numpy as np

from jtc.graph.graph import OBJECT, SUBJECT, Graph
from jtc.graph.settings import Settings


class Constraints:
    def __init__(self, graph: Graph, settings: Settings) -> None:
        self._graph, self._settings = graph, settings
        self.allowed = functools.lru_cache(maxsize=64)(self._allowed)

    def __repr__(self) -> str:
        types = len(self._graph.types) if self._settings.typed else 0
        return f"Constraints({types:,} types, {len(self._settings.rules):,} rules)"

    def _allowed(self, relation: int, end: int) -> np.ndarray:
        """A mask of the entities that types allow at this end.

        They have a declared type or, where none is declared, a type that occurs there. Having no type counts
        as a type that is never declared. An entity that already occurs there is always allowed.
        """
        graph = self._graph
        if not (self._settings.typed and graph.types):
            return np.ones(len(graph.entities), bool)
        seen = np.zeros(len(graph.entities), bool)
        seen[graph.of_relation(relation)[:, end]] = True
        declared = (graph.domains if end == SUBJECT else graph.ranges).get(graph.relations[relation])
        if not (declared or seen.any()):
            return ~seen
        allowed, untyped = seen.copy(), np.ones_like(seen)
        for name, members in self._members.items():
            untyped[members] = False
            if name in declared if declared else seen[members].any():
                allowed[members] = True
        return allowed | untyped if (seen & untyped).any() else allowed

    @functools.cached_property
    def _members(self) -> dict[str, np.ndarray]:
        return {name: np.array(members, int) for name, members in self._graph.types.items()}

    def candidates(self, entity: int, relation: int, end: int) -> np.ndarray:
        """A mask of what types and the relation's rule allow at `end`, with `entity` at the other."""
        allowed = self.allowed(relation, end).copy()
        rule = self._settings.rules.get(self._graph.relations[relation])
        if rule is not None:
            names = self._graph.entities
            given = names[entity]
            others: Iterable[str] = map(names.__getitem__, np.flatnonzero(allowed).tolist())
            verdicts = [rule(given, other) if end == OBJECT else rule(other, given) for other in others]
            allowed[np.flatnonzero(allowed)] = verdicts
        return allowed
