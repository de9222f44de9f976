"""Weighs the factors' score and the patterns against each other, by how they rank held-out links."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.optimize

from jtc.graph import patterns, ranking
from jtc.graph.evaluation import measures
from jtc.graph.graph import OBJECT, SUBJECT, Graph
from jtc.graph.matcher import Matcher

# What is assumed without held-out links: round values near those learnt on public graphs' validation links.
_USUAL_WEIGHTS = np.array([1.0, *(0.0, 0.0, 3.0, 0.5, 0.5, 0.1, 0.3, 0.0)])
_SHARED_RIDGE, _OWN_RIDGE = 1.0, 5.0  # Towards the usual weights, and of each kind towards those shared.
# The loss is (1 − pᵠ) / q for the answer's chance p. Unlike −log p, it lets hopeless questions go.
_LENIENCE = 0.3
_BEST_BY_FACTORS, _BEST_BY_A_PATTERN, _SAMPLED = 64, 8, 32
_RIVALS = _BEST_BY_FACTORS + _BEST_BY_A_PATTERN * len(patterns.NAMES) + _SAMPLED
_LOGIT_SPREAD = 2.0


class Contests(NamedTuple):
    """For each end of each held-out link, its strongest rivals and a sample of the others."""

    link: np.ndarray  # Its position in the held-out graph.
    kind: np.ndarray
    leads: np.ndarray  # Contests × (the factors, then the patterns) × rivals: a rival's less the answer's.
    counts: np.ndarray  # Contests × rivals: how many candidates each stands for. Zero in the padding.

    def select(self, chosen: np.ndarray) -> "Contests":
        return Contests(*(column[chosen] for column in self))

    def margins(self, weights: np.ndarray) -> np.ndarray:
        return (weights.astype(np.float32)[self.kind, None] @ self.leads)[:, 0]

    def reciprocal_ranks(self, weights: np.ndarray) -> np.ndarray:
        return 1 / (1 + (self.counts * (1 + np.sign(self.margins(weights))) / 2).sum(axis=1))


def contests(matcher: Matcher, test: Graph, ends: Sequence[int]) -> Contests:
    return Contests(*map(np.array, zip(*_contests(matcher, test, ends), strict=True)))


def joined(parts: Sequence[Contests]) -> Contests:
    return Contests(*map(np.concatenate, zip(*parts, strict=True)))


def _contests(matcher: Matcher, test: Graph, ends: Sequence[int]) -> Iterator[tuple]:
    graph, generator = matcher.graph, np.random.default_rng(0)
    everyone = np.arange(len(graph.entities))
    position_of = {tuple(link): position for position, link in enumerate(test.links.tolist())}
    # No answer lacks a link, so rivals that do would only teach that such entities never win.
    is_linked = np.bincount(graph.links[:, [SUBJECT, OBJECT]].ravel(), minlength=len(everyone)) > 0
    for questions in measures.questions(matcher, test.links, graph.links, ends):
        relation, end = questions[0].relation, questions[0].end
        given = np.array([question.given for question in questions])
        signs = np.zeros((len(_USUAL_WEIGHTS), len(given), len(everyone)), np.float32)
        signs[0] = ranking.of_candidates(matcher.factors, given, relation, end, everyone)
        if patterns.are_affordable(graph):
            signs[1:] = matcher.patterns.of(given, relation, end)
        for question, of_question in zip(questions, signs.swapaxes(0, 1), strict=True):
            competing = question.candidates & is_linked
            competing[question.answers] = False
            rivals, counts = _shortlist(of_question, np.flatnonzero(competing), generator)
            for answer in question.answers.tolist():
                pair = (question.given, answer) if end == OBJECT else (answer, question.given)
                leads = of_question[:, rivals] - of_question[:, [answer]]
                link, standing = position_of[pair[0], relation, pair[1]], counts
                if not question.candidates[answer]:  # Types forbid it: a miss, whatever the weights.
                    leads, standing = np.zeros_like(leads), np.full_like(counts, len(everyone))
                yield link, patterns.kind_of(relation, end), leads, standing


def _shortlist(
    signs: np.ndarray, competing: np.ndarray, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    is_strong = np.full(len(competing), len(competing) <= _RIVALS)
    if len(competing) > _RIVALS:
        weakness = -signs[:, competing]
        is_strong[np.argpartition(weakness[0], _BEST_BY_FACTORS)[:_BEST_BY_FACTORS]] = True
        is_strong[np.argpartition(weakness[1:], _BEST_BY_A_PATTERN)[:, :_BEST_BY_A_PATTERN]] = True
    strong, weak = competing[is_strong], competing[~is_strong]
    sample = generator.choice(weak, min(_SAMPLED, len(weak)), replace=False)
    rivals, counts = np.zeros(_RIVALS, int), np.zeros(_RIVALS, np.float32)
    rivals[: len(strong) + len(sample)] = np.append(strong, sample)
    counts[: len(strong) + len(sample)] = len(weak) / max(len(sample), 1)
    counts[: len(strong)] = 1
    return rivals, counts


def usual_weights(matcher: Matcher) -> np.ndarray:
    """Kinds of question × (the factors, then the patterns). ALS's scores are scaled to be like logits."""
    weights = np.tile(_USUAL_WEIGHTS, (2 * len(matcher.graph.relations), 1))
    if matcher.settings.solver == "als":
        links = matcher.graph.links
        typical = np.abs(ranking.of_links(matcher.factors, links[:: 1 + len(links) // 1000])).mean()
        weights[:, 0] = _LOGIT_SPREAD / max(typical, 1e-6)
    return weights


def learnt_weights(held: Contests, usual: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """A softmax regression. The `asked` kinds share a change from `usual`, and each has one of its own."""
    if not len(held.kind):
        return usual
    unit = np.append(usual[0, 0], np.ones(len(patterns.NAMES)))
    # Steps in units of about a standard error, so that few are needed.
    counts = np.append(len(held.kind), np.bincount(held.kind, minlength=len(usual)))
    strides = 1 / np.sqrt(counts + _OWN_RIDGE)
    ridges = np.append(_SHARED_RIDGE, np.full(len(usual), _OWN_RIDGE))[:, None]
    is_asked = np.isin(np.arange(len(usual)), asked)[:, None]
    log_counts = np.log(np.maximum(held.counts, 1e-30)) - 1e9 * (held.counts == 0).astype(np.float32)

    def unpacked(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        changes = steps.reshape(len(strides), -1) * strides[:, None]
        return changes, usual + is_asked * (changes[0] + changes[1:]) * unit

    def loss_and_slope(steps: np.ndarray) -> tuple[float, np.ndarray]:
        changes, weights = unpacked(steps)
        logits = held.margins(weights) + log_counts
        highest = np.maximum(logits.max(axis=1, keepdims=True), 0)
        odds = np.exp(np.maximum(logits - highest, -50))
        total = odds.sum(axis=1, keepdims=True) + np.exp(-highest)
        kept = np.exp(-_LENIENCE * (np.log(total) + highest))
        slopes = np.zeros_like(usual)
        np.add.at(slopes, held.kind, (held.leads @ (odds * kept / total)[..., None])[..., 0] * unit)
        loss = (1 - kept).sum(dtype=float) / _LENIENCE + (ridges * changes**2).sum() / 2
        return loss, ((np.vstack([slopes.sum(axis=0), slopes]) + ridges * changes) * strides[:, None]).ravel()

    start, options = np.zeros(len(strides) * len(unit)), {"maxiter": 60}
    found = scipy.optimize.minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options=options)
    return unpacked(found.x)[1]
