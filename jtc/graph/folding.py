"""Places new entities among fixed factors, from their links and literals."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.optimize
import scipy.special

from jtc.errors import InputError
from jtc.graph.constraints import Constraints
from jtc.graph.graph import OBJECT, RELATION, SUBJECT, Graph, Literal, literal_value, other_end
from jtc.graph.names import Names
from jtc.graph.readers import cells
from jtc.graph.settings import Settings
from jtc.graph.solvers import problem
from jtc.graph.solvers.problem import Factors
from jtc.graph.terms import LITERAL, Vocabulary


class Evidence(NamedTuple):
    """One end of a relation, or one field of terms: the row a scores its answers as a · lens · answersᵀ."""

    lens: np.ndarray
    answers: np.ndarray
    gram: np.ndarray  # answersᵀ answers.
    allowed: np.ndarray | slice  # The answers that compete.
    held: np.ndarray  # The true answers,
    values: np.ndarray  # and their values.
    weight: float


def rows(
    factors: Factors, graph: Graph, settings: Settings, vocabulary: Vocabulary, new: Sequence[int]
) -> np.ndarray:
    """A row of A for each `new` entity of the graph, whose present rows must be zero.

    Only the relations and fields known for an entity count, so what it lacks is not held against it.
    """
    A, R, V, _ = factors
    G, weights = A.T @ A, problem.relation_weights(graph, settings)
    values, matrix = problem.link_values(graph, settings), vocabulary.matrix(graph, settings, set(new))
    constraints = Constraints(graph, settings)
    is_old = ~np.isin(np.arange(len(A)), new)

    def evidence(entity: int) -> Iterator[Evidence]:
        for end in (OBJECT, SUBJECT):
            own = np.flatnonzero((graph.links[:, other_end(end)] == entity) & is_old[graph.links[:, end]])
            for relation in np.unique(graph.links[own, RELATION]).tolist():
                at = own[graph.links[own, RELATION] == relation]
                lens, held = R[relation] if end == OBJECT else R[relation].T, graph.links[at, end]
                allowed = constraints.candidates(entity, relation, end) & is_old
                allowed[held] = True
                yield Evidence(lens, A, G, allowed, held, values[at], weights[relation])
        terms = matrix[[entity]]
        for field in np.unique(vocabulary.fields[terms.indices]):
            first, last = np.searchsorted(vocabulary.fields, [field, field + 1])
            part, answers = terms[:, first:last], V[first:last]
            gram, lens = answers.T @ answers, np.eye(settings.rank)
            yield Evidence(lens, answers, gram, slice(None), part.indices, part.data, settings.term_weight)

    solve = _least_squares if settings.solver == "als" else _least_cross_entropy
    found = (list(evidence(entity)) for entity in new)
    return np.array([solve(each, settings.penalty) if each else np.zeros(settings.rank) for each in found])


def _least_squares(evidence: Sequence[Evidence], penalty: float) -> np.ndarray:
    """The ALS step for one row."""
    curvature = sum(each.weight * each.lens.astype(float) @ each.gram @ each.lens.T for each in evidence)
    pull = _pull(evidence)
    return np.linalg.lstsq(curvature + penalty * np.eye(len(pull)), pull, rcond=1e-6)[0]


def _least_cross_entropy(evidence: Sequence[Evidence], penalty: float) -> np.ndarray:
    """The loss of gradient training for the row's own questions, which is convex in the row."""
    pull = _pull(evidence)
    questions = [
        (each.weight * each.values.sum(), each.lens, each.answers[each.allowed]) for each in evidence
    ]
    ridge = penalty * sum(mass * (np.eye(len(pull)) + lens @ lens.T) for mass, lens, _ in questions)

    def loss_and_slope(row: np.ndarray) -> tuple[float, np.ndarray]:
        loss, slope = row @ ridge @ row - row @ pull, 2 * ridge @ row - pull
        for mass, lens, answers in questions:
            scores = answers @ (row @ lens)
            loss += mass * scipy.special.logsumexp(scores)
            slope += mass * lens @ (scipy.special.softmax(scores) @ answers)
        return loss, slope

    return scipy.optimize.minimize(loss_and_slope, np.zeros(len(pull)), jac=True, method="L-BFGS-B").x


def _pull(evidence: Sequence[Evidence]) -> np.ndarray:
    return np.sum([each.weight * each.lens @ (each.values @ each.answers[each.held]) for each in evidence], 0)


def with_entity(
    graph: Graph,
    vocabulary: Vocabulary,
    name: str,
    links: Iterable[Sequence[str]],
    literals: Mapping[str, Any],
    types: Iterable[str],
) -> Graph:
    """The graph with one more entity, at the last position."""
    if not (isinstance(name, str) and name):
        raise InputError(f"A name must be text that is not empty, not {name!r}.")
    if name in graph.entities:
        raise InputError(f"{name!r} is already in the graph. Only a new entity can be folded in.")
    if not isinstance(literals, Mapping):
        raise InputError(f"literals must be a dict from attribute to value, not {literals!r}.")
    new, entities = len(graph.entities), Names("entity", [*graph.entities, name])
    added = dataclasses.replace(graph, entities=entities).locate(links)
    if not (added[:, [SUBJECT, OBJECT]] == new).any(axis=1).all():
        raise InputError(f"Each link must have {name!r} as its subject or its object.")
    # The newest link there is, so that ageing leaves it its whole weight.
    latest = np.fmax.reduce(graph.dates)
    dates = [latest if _is_dated(graph, relation) else np.nan for relation in added[:, RELATION]]
    linked = Graph.from_arrays(
        entities,
        graph.relations,
        np.concatenate([graph.links, added]),
        np.append(graph.weights, np.ones(len(added))),
        np.append(graph.dates, dates),
    )
    members = dict(graph.types)
    for given in [types] if isinstance(types, str) else types:
        type_ = Names("type", graph.types).full(given)
        members[type_] = [*members[type_], new]
    described = (Literal(new, *pair) for pair in _literals(graph, vocabulary, literals))
    return dataclasses.replace(
        linked,
        literals=(*graph.literals, *described),
        types=members,
        domains=graph.domains,
        ranges=graph.ranges,
    )


def _is_dated(graph: Graph, relation: int) -> bool:
    return not np.isnan(graph.dates[graph.links[:, RELATION] == relation]).all()


def _literals(graph: Graph, vocabulary: Vocabulary, given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    attributes = Names("attribute", dict.fromkeys(literal.attribute for literal in graph.literals))
    for name, value in given.items():
        attribute = attributes.full(name)
        if isinstance(value, str) and LITERAL + attribute in vocabulary.edges:
            number = cells.days(value) if cells.looks_like_date(value) else cells.amounts([value])[0]
            value = value if number is None else number
        if (value := literal_value(attribute, value)) is not None:
            yield attribute, value
