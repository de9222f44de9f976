"""Places new entities among fixed factors, from their links and literals."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import scipy.optimize
import scipy.special

from jtc.graph.extensions import weighting
from jtc.graph.fitted import Fitted
from jtc.graph.graph import OBJECT, RELATION, SUBJECT, other_end

AnyFitted = TypeVar("AnyFitted", bound=Fitted)


class Evidence(NamedTuple):
    """One end of a relation, or one field of terms: the row a scores its answers as a · lens · answersᵀ."""

    lens: np.ndarray
    answers: np.ndarray
    gram: np.ndarray  # answersᵀ answers.
    allowed: np.ndarray | slice  # The answers that compete.
    held: np.ndarray  # The true answers.
    values: np.ndarray  # Their values.
    weight: float
    facts: np.ndarray  # Their positions among the links, with the terms counted on after those.


def folded_in(fitted: AnyFitted, new: list[int]) -> AnyFitted:
    """The same, with a fresh row of A for each `new` entity of its graph.

    Only the relations and fields known for an entity count, so what it lacks is not held against it.
    """
    factors, settings = fitted.factors, fitted.settings
    A = np.pad(factors.entities, ((0, len(fitted.graph.entities) - len(factors.entities)), (0, 0)))
    A[new] = 0
    fitted = dataclasses.replace(fitted, factors=factors._replace(entities=A))
    known = evidence_of(new, ~np.isin(np.arange(len(A)), new), fitted)
    solve = _least_squares if settings.solver == "als" else _least_cross_entropy
    A[new] = [solve(parts, settings.penalty) if parts else np.zeros(settings.rank) for parts in known]
    return fitted


def evidence_of(entities: list[int], is_fixed: np.ndarray, fitted: Fitted) -> Iterator[list[Evidence]]:
    """For each of `entities`, its terms and its links to those that are fixed."""
    graph, settings, vocabulary, factors = fitted.graph, fitted.settings, fitted.vocabulary, fitted.factors
    A, V = factors.entities, factors.terms
    G, weights = A.T @ A, weighting.relation_weights(graph, settings)
    values, matrix = weighting.link_values(graph, settings), vocabulary.matrix(graph, settings, set(entities))

    def evidence(entity: int) -> Iterator[Evidence]:
        for end in (OBJECT, SUBJECT):
            is_own = graph.links[:, other_end(end)] == entity
            linked = np.flatnonzero(is_own & is_fixed[graph.links[:, end]])
            for relation in np.unique(graph.links[linked, RELATION]).tolist():
                rows = linked[graph.links[linked, RELATION] == relation]
                lens, held = factors.towards(end, relation), graph.links[rows, end]
                allowed = fitted.constraints.candidates(entity, relation, end) & is_fixed
                allowed[held] = True
                yield Evidence(lens, A, G, allowed, held, values[rows], weights[relation], rows)
        terms = matrix[[entity]]
        for field in np.unique(vocabulary.fields[terms.indices]):
            first, last = np.searchsorted(vocabulary.fields, [field, field + 1])
            part, answers = terms[:, first:last], V[first:last]
            gram, lens = answers.T @ answers, np.eye(settings.rank)
            held, facts = part.indices, len(graph) + first + part.indices
            yield Evidence(lens, answers, gram, slice(None), held, part.data, settings.term_weight, facts)

    return (list(evidence(entity)) for entity in entities)


def _least_squares(evidence: Sequence[Evidence], penalty: float) -> np.ndarray:
    """The ALS step for one row."""
    curvature = sum(part.weight * part.lens.astype(float) @ part.gram @ part.lens.T for part in evidence)
    pull = _pull(evidence)
    return np.linalg.lstsq(curvature + penalty * np.eye(len(pull)), pull, rcond=1e-6)[0]


def _least_cross_entropy(evidence: Sequence[Evidence], penalty: float) -> np.ndarray:
    """The loss of gradient training for the row's own questions, which is convex in the row."""
    pull = _pull(evidence)
    questions = [
        (part.weight * part.values.sum(), part.lens, part.answers[part.allowed]) for part in evidence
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
    return np.sum([part.weight * part.lens @ (part.values @ part.answers[part.held]) for part in evidence], 0)
