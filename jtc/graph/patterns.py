"""What the known links say of a missing one directly, as a product of low rank cannot.

Each link is two arrows, one to its object and one back. An arrow's kind is its relation and the end that it
points to, so a question is an entity and a kind. All is counted from the graph; nothing is fitted.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from jtc.graph.graph import OBJECT, RELATION, SUBJECT, Graph

NAMES = (
    "popularity",  # The logarithm of the candidate's count of such links.
    "linked",  # Whether another kind of arrow joins the two.
    "one step",  # How often that kind comes with the one asked for, as a reverse link does in a friendship.
    "two steps",  # The same for a path of two arrows, such as from a town to its province to its country.
    "peers by links",  # Votes for their own answers, by entities with links like those of the given one.
    "peers by terms",
    "answers by links",  # How much the candidate's links are like those of the known answers.
    "answers by terms",
)
MAX_LINKS = 2_000_000  # Counting the patterns of more would hold up every query.
_WIDEST_STEP = 32  # A path through more arrows of one kind says little, and costs much.
_MOST_STEPS = 48  # From one entity, in a path of two. Those of its rarest kinds are taken.
_PATHS_COUNTED = 1_000_000
_DOUBT = 5  # Failures that every kind of path starts with, so that one success does not make a rule.
SHARPNESS = 3  # The power of a cosine, so that one close peer outvotes many distant ones.
_FAINT = 0.01  # Votes and confidences count by their logarithm above about this.


class Blend(NamedTuple):
    """A score is the weighted sum of the factors' score and the patterns."""

    weights: np.ndarray  # Kinds of question × (the factors, then `NAMES`).
    fitted: int  # The entities of the fit. Those folded in later are no evidence for others.


class Paths(NamedTuple):
    row: np.ndarray  # The place among the given entities of the one that it starts from.
    kinds: np.ndarray  # One number for the kinds of its arrows.
    target: np.ndarray
    links: np.ndarray  # Paths × steps: positions in the graph's links.


class Arrows:
    """Sorted by the entity that they leave."""

    def __init__(self, graph: Graph, chosen: np.ndarray, most: int) -> None:
        """Each entity's first `most` of `chosen`: positions among the arrows to objects, then those back."""
        source, kind, target = _arrows(graph)
        order = chosen[np.argsort(source[chosen], kind="stable")]
        order = order[np.arange(len(order)) - np.searchsorted(source[order], source[order]) < most]
        self._kind, self._target, self._link = kind[order], target[order], order % len(graph)
        self._starts = np.searchsorted(source[order], np.arange(len(graph.entities) + 1))
        self._kind_count = 2 * len(graph.relations)
        self.degrees = np.diff(self._starts)

    def paths(self, given: np.ndarray, steps: int) -> Paths:
        row = np.arange(len(given))
        paths = Paths(row, np.zeros_like(row), given, np.empty((len(given), 0), int))
        for _ in range(steps):
            counts = self.degrees[paths.target]
            before = np.repeat(np.arange(len(counts)), counts)
            arrow = np.arange(len(before)) + (self._starts[paths.target] - np.cumsum(counts) + counts)[before]
            kinds = paths.kinds[before] * self._kind_count + self._kind[arrow]
            links = np.column_stack([paths.links[before], self._link[arrow]])
            paths = Paths(paths.row[before], kinds, self._target[arrow], links)
        return paths


class Patterns:
    def __init__(self, graph: Graph, values: np.ndarray, terms: csr_array, fitted: int) -> None:
        """`values` are the weights of the links, and `terms` is the attribute matrix D."""
        self._graph, self._values, self._fitted, count = graph, values, fitted, len(graph.entities)
        source, kind, target = _arrows(graph)
        counted = np.tile(values > 0, 2) & (target < fitted)
        fan = np.unique(kind * count + source, return_inverse=True)[1]
        widths = np.bincount(fan, counted)[fan]
        narrow = np.flatnonzero(counted & (widths <= _WIDEST_STEP))
        self._arrows = {
            1: Arrows(graph, np.flatnonzero(counted), len(counted)),
            2: Arrows(graph, narrow[np.argsort(widths[narrow], kind="stable")], _MOST_STEPS),
        }
        # An entity's traits are its arrows. Those that few entities share count most.
        trait = np.unique(kind * count + target, return_inverse=True)[1]
        holders = np.bincount(trait, counted & (source < fitted))
        self.trait_of = trait.reshape(2, -1)
        rarity = counted * np.log1p(fitted / np.maximum(holders[trait], 1))
        traits = csr_array((rarity, (source, trait)), (count, len(holders)))
        self.profiles = _unit_rows(traits), _unit_rows(terms)
        self._holders = [csr_array(profile[:fitted].T) for profile in self.profiles]
        for holders_of in self._holders:
            holders_of.resize((holders_of.shape[0], count))
        self.answers = functools.lru_cache(maxsize=8)(self._answers)
        self._confidences = functools.cache(self._count_confidences)

    def of(self, given: np.ndarray, relation: int, end: int) -> np.ndarray:
        """Patterns × given entities × all entities, in the order of `NAMES`."""
        answers = self.answers(relation, end)
        found = np.zeros((len(NAMES), len(given), len(self._graph.entities)), np.float32)
        found[0] = np.log1p(answers[: self._fitted].sum(axis=0))
        for steps in (1, 2):
            paths, confidence = self.paths(given, relation, end, steps)
            np.maximum.at(found[1 + steps], (paths.row, paths.target), confidence)
            if steps == 1:
                found[1, paths.row, paths.target] = 1
        known = _unit_rows(answers[given])
        for source, profile in enumerate(self.profiles):
            if profile.nnz:
                found[4 + source] = (self.peers(given, source) @ answers).toarray()
                found[6 + source] = ((known @ profile) @ self._holders[source]).toarray()
        found[3:] = damped(found[3:])
        return found

    def peers(self, given: np.ndarray, source: int) -> csr_array:
        """Given entities × all entities: the weight of each one's vote, by links (0) or by terms (1)."""
        cosines = self.profiles[source][given] @ self._holders[source]
        cosines.data **= SHARPNESS
        cosines.data[cosines.indices == np.repeat(given, np.diff(cosines.indptr))] = 0
        return cosines

    def paths(self, given: np.ndarray, relation: int, end: int, steps: int) -> tuple[Paths, np.ndarray]:
        """The paths from `given`, and for each the share of its kind that end at a known answer."""
        paths = self._paths(given, relation, end, steps)
        kinds, shares = self._confidences(relation, end, steps)
        places = np.searchsorted(kinds, paths.kinds)
        return paths, np.where(kinds[places] == paths.kinds, shares[places], 0)

    def _paths(self, given: np.ndarray, relation: int, end: int, steps: int) -> Paths:
        paths = self._arrows[steps].paths(given, steps)
        # A link is no evidence for itself, and going back along it leads nowhere.
        is_new = paths.kinds != kind_of(relation, end) if steps == 1 else paths.target != given[paths.row]
        return Paths(*(column[is_new] for column in paths))

    def _count_confidences(self, relation: int, end: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
        answers, degrees = self.answers(relation, end), self._arrows[steps].degrees[: self._fitted]
        answered = np.flatnonzero(np.diff(answers.indptr)[: self._fitted])
        expected = degrees[answered].sum() * (np.square(degrees).sum() / max(degrees.sum(), 1)) ** (steps - 1)
        sample = answered[:: 1 + int(expected) // _PATHS_COUNTED]
        paths = self._paths(sample, relation, end, steps)
        kinds, kind_of_path, counts = np.unique(paths.kinds, return_inverse=True, return_counts=True)
        hits = answers[sample[paths.row], paths.target] > 0 if len(kinds) else np.zeros(0)
        shares = np.bincount(kind_of_path, hits, len(kinds)) / (counts + _DOUBT)
        # A last entry, so that a search for any kind lands on one.
        return np.append(kinds, np.iinfo(int).max), np.append(shares, 0).astype(np.float32)

    def _answers(self, relation: int, end: int) -> csr_array:
        """Entities × entities: the known links, from the given end to this one."""
        rows = (self._graph.links[:, RELATION] == relation) & (self._values > 0)
        rows &= self._graph.links[:, end] < self._fitted
        subject, _, object_ = self._graph.links[rows].T
        places = (subject, object_) if end == OBJECT else (object_, subject)
        return csr_array((self._values[rows], places), (len(self._graph.entities),) * 2, dtype=np.float32)


def are_affordable(graph: Graph) -> bool:
    return len(graph) <= MAX_LINKS


def kind_of(relation: int, end: int) -> int:
    return 2 * relation + (end == SUBJECT)


def damped(strength: np.ndarray) -> np.ndarray:
    return np.log1p(strength / np.float32(_FAINT))


def _arrows(graph: Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    subject, relation, object_ = graph.links.T.astype(np.int64)
    return np.append(subject, object_), np.append(2 * relation, 2 * relation + 1), np.append(object_, subject)


def _unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return csr_array(matrix.multiply(1 / np.maximum(lengths, 1e-12)[:, None]), dtype=np.float32)
