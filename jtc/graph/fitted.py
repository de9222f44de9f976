"""What a fit leaves, and the scores that it gives by position."""

import dataclasses
import functools

import numpy as np

from jtc.graph import ranking
from jtc.graph.choice import Choice
from jtc.graph.extensions import weighting
from jtc.graph.extensions.constraints import Constraints
from jtc.graph.extensions.terms import Vocabulary
from jtc.graph.graph import RELATION, Graph
from jtc.graph.patterns import Blend, Patterns, kind_of
from jtc.graph.settings import Settings
from jtc.graph.solvers.problem import Factors


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    graph: Graph
    settings: Settings
    vocabulary: Vocabulary
    factors: Factors
    losses: np.ndarray
    blend: Blend | None = None
    choice: Choice | None = None

    def scores_at(self, given: np.ndarray, relation: int, end: int, among: np.ndarray) -> np.ndarray:
        """By position: for each `given` entity, the scores of those `among` at `end` of `relation`."""
        scores = ranking.of_candidates(self.factors, given, relation, end, among)
        if self.blend is not None:
            of_factors, *of_patterns = self.blend.weights[kind_of(relation, end)]
            scores *= of_factors
            for weight, pattern in zip(of_patterns, self.patterns.of(given, relation, end), strict=True):
                scores += weight * pattern[:, among]
        return scores

    @functools.cached_property
    def patterns(self) -> Patterns:
        """What the known links say of a missing one directly."""
        graph, settings, count = self.graph, self.settings, len(self.graph.entities)
        is_used = weighting.relation_weights(graph, settings)[graph.links[:, RELATION]] > 0
        terms = self.vocabulary.matrix(graph, settings, range(count)) * bool(settings.term_weight)
        fitted = self.blend.fitted if self.blend else count
        return Patterns(graph, weighting.link_values(graph, settings) * is_used, terms, fitted)

    @functools.cached_property
    def constraints(self) -> Constraints:
        """Which entities the types and rules allow."""
        return Constraints(self.graph, self.settings)

    @property
    def diverged(self) -> bool:
        """Whether a loss or a factor is not finite."""
        return not all(np.isfinite(array).all() for array in (self.losses, *self.factors))
