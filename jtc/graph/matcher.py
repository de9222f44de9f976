"""A fitted graph, which answers by name."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError, check_count
from jtc.graph import ranking, storage
from jtc.graph.choice import Choice
from jtc.graph.extensions import weighting
from jtc.graph.extensions.constraints import Constraints
from jtc.graph.extensions.terms import Vocabulary
from jtc.graph.graph import OBJECT, RELATION, SUBJECT, Graph, other_end
from jtc.graph.new_entity import with_entity
from jtc.graph.patterns import Blend, Patterns, kind_of
from jtc.graph.reasons import Reason, supporting
from jtc.graph.settings import Rule, Settings
from jtc.graph.solvers.folding import folded_in
from jtc.graph.solvers.problem import Factors

Matches = list[tuple[str, float]]
_SCORES_AT_ONCE = 2**21


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Matcher:
    """Made by `jtc.graph.fit` or `jtc.graph.load`. `losses` has the objective after each iteration.

    If `fit` chose the settings, `choice` says which, and `blend` adds the graph's patterns to the scores.
    """

    graph: Graph
    settings: Settings
    vocabulary: Vocabulary
    factors: Factors
    losses: np.ndarray
    blend: Blend | None = None
    choice: Choice | None = None

    def __repr__(self) -> str:
        return f"Matcher({self.settings.solver}, rank {self.settings.rank}, {self.graph})"

    def score(self, triples: Iterable[Sequence[str]]) -> np.ndarray:
        """The score of each (subject, relation, object), whether or not types and rules allow it."""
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
        """The k known links and terms that most raise this link's `score`, strongest first."""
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
        """The k best objects that types and rules allow, as (name, score), best first."""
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
        """As `top`, for the subjects of an object."""
        return self._top(object, relation, SUBJECT, k, among, exclude_known)

    def fold_in(
        self,
        name: str,
        links: Iterable[Sequence[str]] = (),
        literals: Mapping[str, Any] | None = None,
        types: Iterable[str] = (),
    ) -> "Matcher":
        """A matcher that also knows the entity `name`, without a new fit. No other score changes.

        `links` are (subject, relation, object), with `name` at one end and a known entity at the other.
        """
        graph = with_entity(self.graph, self.vocabulary, name, links, literals or {}, types)
        factors = folded_in(self.factors, graph, self.settings, self.vocabulary, [len(graph.entities) - 1])
        if not factors.entities[-1].any():
            raise InputError(
                f"Nothing places {name!r}: give a link, or a literal with a word seen in the fit."
            )
        return dataclasses.replace(self, graph=graph, factors=factors)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file whole or not at all. It holds the graph too, but not the code of any rule."""
        storage.write(
            path,
            self.graph,
            self.settings,
            self.vocabulary,
            self.factors,
            self.losses,
            self.blend,
            self.choice,
        )

    def scores_at(self, given: np.ndarray, relation: int, end: int, among: np.ndarray) -> np.ndarray:
        """By position: a row for each `given` entity, with the scores of those `among` at this end."""
        scores = ranking.of_candidates(self.factors, given, relation, end, among)
        if self.blend is not None:
            of_factors, *of_patterns = self.blend.weights[kind_of(relation, end)]
            scores *= of_factors
            for weight, pattern in zip(of_patterns, self.patterns.of(given, relation, end), strict=True):
                scores += weight * pattern[:, among]
        return scores

    @functools.cached_property
    def patterns(self) -> Patterns:
        graph, settings, count = self.graph, self.settings, len(self.graph.entities)
        is_used = weighting.relation_weights(graph, settings)[graph.links[:, RELATION]] > 0
        terms = self.vocabulary.matrix(graph, settings, range(count)) * bool(settings.term_weight)
        fitted = self.blend.fitted if self.blend else count
        return Patterns(graph, weighting.link_values(graph, settings) * is_used, terms, fitted)

    @functools.cached_property
    def constraints(self) -> Constraints:
        return Constraints(self.graph, self.settings)

    @property
    def diverged(self) -> bool:
        return not all(np.isfinite(array).all() for array in (self.losses, *self.factors))

    def _top(
        self,
        name: str,
        relation_name: str,
        end: int,
        k: int,
        among: Iterable[str] | None,
        exclude_known: bool,
    ) -> Matches:
        check_count("k", k)
        entities = self.graph.entities
        given, relation = entities.index(name), self.graph.relations.index(relation_name)
        allowed = self.constraints.candidates(given, relation, end)
        if isinstance(among, str):
            raise InputError(f"among must be a list of names, not the one text {among!r}.")
        if among is not None:
            allowed &= np.isin(np.arange(len(entities)), list(map(entities.index, among)))
        if exclude_known:
            links = self.graph.of_relation(relation)
            allowed[links[links[:, other_end(end)] == given, end]] = False
        candidates = np.flatnonzero(allowed)
        [scores] = self.scores_at(np.array([given]), relation, end, candidates)
        return [(entities[int(candidates[best])], float(scores[best])) for best in ranking.best(scores, k)]


def load(path: str | os.PathLike[str], rules: Mapping[str, Rule] | None = None) -> Matcher:
    """A saved matcher. One that was fitted with `rules` needs them again."""
    return Matcher(*storage.read(path, rules or {}))
