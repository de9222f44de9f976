"""The known links and terms that support a match, and about how much its score would lose without each.

For the factors, that is a Newton step for the subject's row, and one for the object's, without the fact.
For the patterns, it is the fact's share of each count.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.special

from jtc.graph import patterns
from jtc.graph.extensions.terms import LITERAL
from jtc.graph.fitted import Fitted
from jtc.graph.graph import OBJECT, RELATION, SUBJECT
from jtc.graph.names import short
from jtc.graph.settings import Settings
from jtc.graph.solvers.folding import Evidence, evidence_of

# A link's position and None, or a term's position and the entity that has it.
Fact = tuple[int, int | None]
Supports = Iterator[tuple[Fact, float]]


class Reason(NamedTuple):
    """A link, or with `is_term` an entity, an attribute, and a stemmed word or a range of numbers."""

    subject: str
    relation: str
    object: str
    support: float
    is_term: bool

    def __str__(self) -> str:
        object_ = repr(self.object) if self.is_term else short(self.object)
        return f"{short(self.subject)} | {short(self.relation)} | {object_} ({self.support:+.2g})"


def supporting(matcher: Fitted, subject: int, relation: int, object_: int) -> list[Reason]:
    """Every fact with a support above zero, strongest first."""
    totals: dict[Fact, float] = defaultdict(float)
    weights = matcher.blend.weights[patterns.kind_of(relation, OBJECT)] if matcher.blend else np.ones(1)
    for fact, support in _through_factors(matcher, subject, relation, object_):
        totals[fact] += weights[0] * support
    if matcher.blend:
        weight_of = dict(zip(patterns.NAMES, weights[1:], strict=True))
        for name, supports in _through_patterns(matcher, subject, relation, object_):
            for fact, support in supports:
                totals[fact] += weight_of[name] * support
    ordered = sorted(totals, key=lambda fact: -totals[fact])
    return [_named(matcher, fact, float(totals[fact])) for fact in ordered if totals[fact] > 0]


def _named(matcher: Fitted, fact: Fact, support: float) -> Reason:
    (position, holder), graph = fact, matcher.graph
    if holder is None:
        subject, relation, object_ = graph.links[position]
        names = graph.entities[subject], graph.relations[relation], graph.entities[object_]
        return Reason(*names, support, False)
    field, term = matcher.vocabulary.terms[position]
    if term.startswith("bin "):
        edges, number = matcher.vocabulary.edges[field], int(term.removeprefix("bin "))
        bounds = [f"at least {edge:.7g}" for edge in edges[:number][-1:]]
        term = ", ".join(bounds + [f"under {edge:.7g}" for edge in edges[number:][:1]]) or "any number"
    return Reason(graph.entities[holder], field.removeprefix(LITERAL), term, support, True)


def _through_factors(matcher: Fitted, subject: int, relation: int, object_: int) -> Supports:
    factors, graph, settings = matcher.factors, matcher.graph, matcher.settings
    A, R, everyone = factors.entities, factors.relations[relation], np.ones(len(graph.entities), bool)
    known = evidence_of([subject, object_], everyone, matcher)
    for entity, slope, parts in zip((subject, object_), (R @ A[object_], A[subject] @ R), known, strict=True):
        if parts:
            curvature, pulls = _curvature_and_pulls(parts, A[entity], settings)
            direction = np.linalg.lstsq(curvature, slope, rcond=1e-6)[0]
            facts = np.concatenate([part.facts for part in parts]).tolist()
            for fact, support in zip(facts, np.concatenate(pulls) @ direction, strict=True):
                yield (fact, None) if fact < len(graph) else (fact - len(graph), entity), support


def _curvature_and_pulls(
    parts: Sequence[Evidence], row: np.ndarray, settings: Settings
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The Hessian of the row's own loss, and the pull of each fact on the row."""
    identity, is_als = np.eye(len(row)), settings.solver == "als"
    curvature, pulls = is_als * settings.penalty * identity, []
    for part in parts:
        held, spread, mass = part.answers[part.held], part.gram, 1.0
        if not is_als:
            rivals, mass = part.answers[part.allowed], part.values.sum()
            chances = scipy.special.softmax(rivals @ (row @ part.lens).astype(np.float32))
            expected = chances @ rivals
            held, spread = held - expected, (rivals.T * chances) @ rivals - np.outer(expected, expected)
            curvature += 2 * settings.penalty * part.weight * mass * (identity + part.lens @ part.lens.T)
        curvature += part.weight * mass * part.lens @ spread @ part.lens.T
        pulls.append(part.weight * part.values[:, None] * held @ part.lens.T)
    return curvature, pulls


def _through_patterns(
    matcher: Fitted, subject: int, relation: int, object_: int
) -> Iterator[tuple[str, Supports]]:
    """For each pattern, how far each fact raises it."""
    counted, links, given = matcher.patterns, matcher.graph.links, np.array([subject])
    answers = counted.answers(relation, OBJECT)
    into, out_of = (
        np.flatnonzero((links[:, RELATION] == relation) & (links[:, end] == entity))
        for end, entity in ((OBJECT, object_), (SUBJECT, subject))
    )
    voters, known = links[into, SUBJECT], links[out_of, OBJECT]
    ballots, shares = answers[:, [object_]].toarray()[voters, 0], answers[[subject]].toarray()[0, known]
    shares /= max(np.linalg.norm(shares), 1e-12)

    def of_links(positions: np.ndarray, supports: np.ndarray) -> Supports:
        return (((link, None), support) for link, support in zip(positions.tolist(), supports, strict=True))

    def of_traits(entity: int, source: int, supports: np.ndarray) -> Supports:
        if source:
            yield from (((term, entity), supports[term]) for term in np.flatnonzero(supports).tolist())
            return
        for trait_of, end in zip(counted.trait_of, (SUBJECT, OBJECT), strict=True):
            own = np.flatnonzero(links[:, end] == entity)
            yield from of_links(own, supports[trait_of[own]])

    def fall(total: float, lost: np.ndarray) -> np.ndarray:
        return patterns.damped(np.array(total)) - patterns.damped(np.maximum(total - lost, 0))

    yield "popularity", of_links(into, np.log1p(ballots.sum()) - np.log1p(ballots.sum() - ballots))
    for steps, name in ((1, "one step"), (2, "two steps")):
        paths, confidences = counted.paths(given, relation, OBJECT, steps)
        routes, confidences = paths.links[paths.target == object_], confidences[paths.target == object_]
        if len(routes):
            best, highest = np.unique(routes[confidences.argmax()]), confidences.max()
            others = [confidences[(routes != link).all(axis=1)].max(initial=0) for link in best]
            lost = highest - np.array(others)
            yield name, of_links(best, lost if steps == 1 else fall(highest, lost))
            if steps == 1 and len(routes) == 1:
                yield "linked", of_links(best, np.ones(1))

    for source, by in enumerate(("links", "terms")):
        profile = counted.profiles[source]
        shared = profile[voters[voters != subject]].multiply(profile[[subject]]).tocoo()
        cosines, cast = shared.sum(axis=1), ballots[voters != subject]
        votes = cast * cosines**patterns.SHARPNESS
        weaker = cast[shared.row] * (cosines[shared.row] - shared.data) ** patterns.SHARPNESS
        lost = np.bincount(shared.col, votes[shared.row] - weaker, profile.shape[1])
        yield f"peers by {by}", of_links(into[voters != subject], fall(votes.sum(), votes))
        yield f"peers by {by}", of_traits(subject, source, fall(votes.sum(), lost))

        shared = profile[known].multiply(profile[[object_]]).multiply(shares[:, None])
        yield f"answers by {by}", of_links(out_of, fall(shared.sum(), shared.sum(axis=1)))
        yield f"answers by {by}", of_traits(object_, source, fall(shared.sum(), shared.sum(axis=0)))
