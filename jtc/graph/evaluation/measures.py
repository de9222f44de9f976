"""Measures a matcher on held-out links, beside a baseline that ranks by popularity.

docs/graphs.md defines each measure.
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse

from jtc.errors import InputError, check_choice, check_count
from jtc.graph import ranking
from jtc.graph.graph import OBJECT, RELATION, SUBJECT, Graph, Triple, are_among, other_end
from jtc.graph.matcher import Matcher

ENDS = {"object": (OBJECT,), "subject": (SUBJECT,), "both": (OBJECT, SUBJECT)}
_CELLS_AT_ONCE = 2**21
_SHORT_HEAD = 0.2

Links = Graph | Iterable[Triple]
Measures = dict[str, float]


class Question(NamedTuple):
    """All held-out links that share a relation and the entity at their other end."""

    relation: int
    end: int
    given: int
    answers: np.ndarray
    candidates: np.ndarray  # A mask of what types and rules allow, less the known links.


def evaluate(
    matcher: Matcher, test: Links, *, known: Sequence[Links] = (), ends: str = "both", k: int = 10
) -> dict[str, Measures]:
    """Measures how a matcher ranks held-out links, beside a baseline that ranks by popularity.

    Args:
      test: a graph or triples. A link with a name that the matcher does not know is a miss for both.
      known: other true links. Ranks are filtered: no fitted, known or test link competes with a test link.
      ends: what is asked for: "object", "subject" or "both".
      k: the length of the list in the measures named "@k".

    Returns:
      For "rescal" and for "popularity", a dict with `mrr`, `hits@k`, `auc_pr` and measures of coverage.
    """
    check_options(ends, k)
    graph = matcher.graph
    held_out, count = _positions(graph, test)
    if not len(held_out):
        raise InputError("No test link has its subject, relation and object in the fitted graph.")
    others = [_positions(graph, links)[0] for links in ([known] if isinstance(known, Graph) else known)]
    true = np.concatenate([graph.links, *others])
    fresh = ~are_among(held_out, true, len(graph.entities))
    if not fresh.any():
        raise InputError("Every test link is already among the fitted or known links.")

    everyone = np.arange(len(graph.entities))
    informed = np.full(len(everyone), "names" in matcher.settings.terms)
    informed[graph.links[:, [SUBJECT, OBJECT]]] = True
    informed[[literal.entity for literal in graph.literals]] |= "literals" in matcher.settings.terms

    def rescal(given: np.ndarray, relation: int, end: int) -> np.ndarray:
        scores = matcher.scores_at(given, relation, end, everyone)
        scores[~informed[given]] = -np.inf
        return scores

    def popularity(given: np.ndarray, relation: int, end: int) -> np.ndarray:
        return np.broadcast_to(_counts(graph, relation, end), (len(given), len(everyone)))

    scorers = {"rescal": rescal, "popularity": popularity}
    tallies = {name: _Tally(graph, k, count * len(ENDS[ends])) for name in scorers}
    # AUC-PR takes two passes: one finds the test links' scores, and one counts the rivals that reach them.
    for visit in (_Tally.add_answers, _Tally.add_rivals):
        for chunk in questions(matcher, held_out, true, ENDS[ends]):
            given = np.array([question.given for question in chunk])
            for name, scorer in scorers.items():
                scores = scorer(given, chunk[0].relation, chunk[0].end)
                visit(tallies[name], chunk, scores)
    return {name: tally.measures() for name, tally in tallies.items()}


def default_ends(relation: str | None) -> str:
    return "both" if relation is None else "object"


def check_options(ends: str, k: int) -> None:
    check_choice("value of ends", ends, ENDS)
    check_count("k", k)


@dataclasses.dataclass
class _Tally:
    graph: Graph
    k: int
    asked: int

    def __post_init__(self) -> None:
        self.ranks: list[float] = []
        self.answer_scores: list[float] = []
        self.thresholds = np.empty(0, np.float32)
        self.rivals_reaching: np.ndarray | int = 0
        self.matched, self.catalogue = np.zeros((2, len(self.graph.entities)), bool)
        self.answered = self.matches = self.tail_matches = 0

    def add_answers(self, questions: Sequence[Question], scores: np.ndarray) -> None:
        tail = _long_tail(_counts(self.graph, questions[0].relation, questions[0].end))
        for question, row in zip(questions, scores, strict=True):
            self.catalogue |= question.candidates
            offered = question.candidates & (row > -np.inf)
            listed = np.flatnonzero(offered)
            top = listed[ranking.best(row[listed], self.k)]
            self.matched[top] = True
            self.matches += len(top)
            self.tail_matches += tail[top].sum()
            self.answered += len(question.answers) * bool(len(top))

            found = row[question.answers[offered[question.answers]]]
            offered[question.answers] = False
            rivals = row[offered]
            self.answer_scores += found.tolist()
            # A link that ties with rivals takes the mean of the ranks that they share.
            self.ranks += [1 + (rivals > score).sum() + (rivals == score).sum() / 2 for score in found]

    def add_rivals(self, questions: Sequence[Question], scores: np.ndarray) -> None:
        if not len(self.thresholds):
            self.thresholds = np.sort(np.array(self.answer_scores, np.float32))
        competing = np.array([question.candidates for question in questions])
        for row, question in zip(competing, questions, strict=True):
            row[question.answers] = False
        rivals = np.sort(scores[competing])
        self.rivals_reaching += len(rivals) - np.searchsorted(rivals, self.thresholds)

    def measures(self) -> Measures:
        ranks, k = np.array(self.ranks), self.k
        answers_reaching = len(self.thresholds) - np.searchsorted(self.thresholds, self.thresholds)
        totals = {
            "mrr": (1 / ranks).sum(),
            f"mrr@{k}": (1 / ranks[ranks <= k]).sum(),
            **{f"hits@{most}": (ranks <= most).sum() for most in sorted({1, 3, k})},
            "auc_pr": (answers_reaching / (answers_reaching + self.rivals_reaching)).sum(),
            "prediction_coverage": self.answered,
        }
        return {name: float(total / self.asked) for name, total in totals.items()} | {
            f"catalogue_coverage@{k}": float(self.matched.sum() / max(self.catalogue.sum(), 1)),
            f"long_tail@{k}": float(self.tail_matches / max(self.matches, 1)),
        }


def questions(
    matcher: Matcher, held_out: np.ndarray, true: np.ndarray, ends: Sequence[int]
) -> Iterator[list[Question]]:
    """Chunks of questions about the same end of the same relation."""
    count = len(matcher.graph.entities)

    def by_given(links: np.ndarray, relation: int, end: int) -> Callable[[int], np.ndarray]:
        givens, answers = links[links[:, RELATION] == relation][:, [other_end(end), end]].T
        rows = scipy.sparse.csr_array((np.ones(len(givens), bool), (givens, answers)), (count, count))
        return lambda given: rows.indices[rows.indptr[given] : rows.indptr[given + 1]]

    for relation in np.unique(held_out[:, RELATION]).tolist():
        for end in ends:
            answers, known = by_given(held_out, relation, end), by_given(true, relation, end)
            givens = np.unique(held_out[held_out[:, RELATION] == relation, other_end(end)])
            for chunk in np.array_split(givens, min(len(givens), 1 + len(givens) * count // _CELLS_AT_ONCE)):
                asked = []
                for given in chunk.tolist():
                    candidates = matcher.constraints.candidates(given, relation, end)
                    candidates[np.setdiff1d(known(given), answers(given), assume_unique=True)] = False
                    asked.append(Question(relation, end, given, answers(given), candidates))
                yield asked


def _positions(graph: Graph, links: Links) -> tuple[np.ndarray, int]:
    """The distinct links whose names the graph has, and the number of all distinct links."""
    if isinstance(links, str):
        raise InputError(f"Expected a graph, such as jtc.graph.read({links!r}), or a list of triples.")
    other = links if isinstance(links, Graph) else Graph.from_triples(links)
    entities, relations = graph.entities.find_all(other.entities), graph.relations.find_all(other.relations)
    subject, relation, object_ = other.links.T
    rows = np.stack([entities[subject], relations[relation], entities[object_]], axis=1)
    is_found = (rows >= 0).all(axis=1)
    found = np.unique(rows[is_found], axis=0)  # Merged names can make one link of two.
    return found, len(found) + int((~is_found).sum())


def _counts(graph: Graph, relation: int, end: int) -> np.ndarray:
    return np.bincount(graph.of_relation(relation)[:, end], minlength=len(graph.entities)).astype(np.float32)


def _long_tail(counts: np.ndarray) -> np.ndarray:
    """All but the fewest top entities that hold a fifth of the links."""
    order = np.argsort(-counts, kind="stable")
    tail = np.empty(len(counts), bool)
    links_ahead = np.cumsum(counts[order], dtype=float) - counts[order]
    tail[order] = links_ahead >= _SHORT_HEAD * counts.sum(dtype=float)
    return tail
