"""A fitted graph, which answers by name."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError, check_count
from jtc.graph import ranking, storage
from jtc.graph.fitted import Fitted
from jtc.graph.graph import OBJECT, RELATION, SUBJECT, other_end
from jtc.graph.new_entity import with_entity
from jtc.graph.reasons import Reason, supporting
from jtc.graph.settings import Rule
from jtc.graph.solvers.folding import folded_in

Matches = list[tuple[str, float]]
_SCORES_AT_ONCE = 2**21


class Matcher(Fitted):
    """A fitted graph, from `fit` or `load`, which ranks missing links.

    Attributes:
      graph: what it was fitted to.
      settings: those of the fit, with the defaults filled in.
      factors: A as `entities`, and R as `relations`.
      losses: the objective after each iteration.
      vocabulary: the terms of the literals.
      blend: the weights of the factors' score and of the patterns, if it uses those.
      choice: what `fit` chose, and how that ranks held-out links. None if a solver was named.
    """

    def __repr__(self) -> str:
        return f"Matcher({self.settings.solver}, rank {self.settings.rank}, {self.graph})"

    def score(self, triples: Iterable[Sequence[str]]) -> np.ndarray:
        """The score of each of the `triples` (subject, relation, object), whatever types and rules say."""
        links = self.graph.locate(triples)
        if self.blend is None:
            return ranking.of_links(self.factors, links)
        scores, size = np.empty(len(links), np.float32), 1 + _SCORES_AT_ONCE // len(self.graph.entities)
        for relation in np.unique(links[:, RELATION]).tolist():
            asked = np.flatnonzero(links[:, RELATION] == relation)
            subjects = np.unique(links[asked, SUBJECT])
            for given in np.split(subjects, range(size, len(subjects), size)):
                rows = asked[np.isin(links[asked, SUBJECT], given)]
                objects, columns = np.unique(links[rows, OBJECT], return_inverse=True)
                table = self.scores_at(given, relation, OBJECT, objects)
                scores[rows] = table[np.searchsorted(given, links[rows, SUBJECT]), columns]
        return scores

    def reasons(self, subject: str, relation: str, object: str, k: int = 5) -> list[Reason]:
        """The `k` known links and terms that most raise this link's `score`, strongest first.

        Returns:
          Each with its `subject`, `relation`, `object`, `is_term`, and its `support`: about how far the
          score would fall without it.
        """
        check_count("k", k)
        [link] = self.graph.locate([(subject, relation, object)]).tolist()
        return supporting(self, *link)[:k]

    def top(
        self,
        subject: str,
        relation: str,
        k: int = 10,
        *,
        among: Iterable[str] | None = None,
        exclude_known: bool = False,
    ) -> Matches:
        """The best objects of `relation` for `subject`, among those that types and rules allow.

        Args:
          k: how many.
          among: the only names to consider.
          exclude_known: leave out the objects that the graph already links.

        Returns:
          (name, score) pairs, best first. Scores are comparable only within one call.
        """
        return self._top(subject, relation, OBJECT, k, among, exclude_known)

    def top_subjects(
        self,
        relation: str,
        object: str,
        k: int = 10,
        *,
        among: Iterable[str] | None = None,
        exclude_known: bool = False,
    ) -> Matches:
        """The best subjects of `relation` for `object`. `k`, `among` and `exclude_known` are as in `top`."""
        return self._top(object, relation, SUBJECT, k, among, exclude_known)

    def fold_in(
        self,
        name: str,
        links: Iterable[Sequence[str]] = (),
        literals: Mapping[str, Any] | None = None,
        types: Iterable[str] = (),
    ) -> "Matcher":
        """A matcher that also knows the entity `name`, without a new fit. No other score changes.

        Args:
          links: (subject, relation, object), with `name` at one end and a known entity at the other.
          literals: its value of each of some attributes.
          types: its types, which the graph must have.
        """
        graph = with_entity(self.graph, self.vocabulary, name, links, literals or {}, types)
        folded = folded_in(dataclasses.replace(self, graph=graph), [len(graph.entities) - 1])
        if not folded.factors.entities[-1].any():
            raise InputError(
                f"Nothing places {name!r}: give a link, or a literal with a word seen in the fit."
            )
        return folded

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file at `path`, whole or not at all. It holds the graph, but not any rule's code."""
        storage.write(path, self)

    def _top(self, name: str, relation_name: str, end: int, k: int, among: Any, only_new: bool) -> Matches:
        check_count("k", k)
        entities = self.graph.entities
        given, relation = entities.index(name), self.graph.relations.index(relation_name)
        allowed = self.constraints.candidates(given, relation, end)
        if isinstance(among, str):
            raise InputError(f"among must be a list of names, not the one text {among!r}.")
        if among is not None:
            allowed &= np.isin(np.arange(len(entities)), list(map(entities.index, among)))
        if only_new:
            links = self.graph.of_relation(relation)
            allowed[links[links[:, other_end(end)] == given, end]] = False
        candidates = np.flatnonzero(allowed)
        [scores] = self.scores_at(np.array([given]), relation, end, candidates)
        return [(entities[int(candidates[best])], float(scores[best])) for best in ranking.best(scores, k)]


def load(path: str | os.PathLike[str], rules: Mapping[str, Rule] | None = None) -> Matcher:
    """The matcher that was saved at `path`. One that was fitted with `rules` needs them again."""
    return Matcher(**vars(storage.read(path, rules or {})))
