"""The attribute matrix D: entities by terms, from literals, names and outgoing links."""

import bisect
import dataclasses
import functools
import itertools
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Self

import numpy as np
import scipy.sparse
import snowballstemmer

from jtc.graph.graph import Graph, Literal
from jtc.graph.names import short
from jtc.graph.settings import Settings

# A field is one source of terms: "literal:" and an attribute, "link:" and a relation, or "name".
LITERAL = "literal:"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Vocabulary:
    terms: Sequence[tuple[str, str]]  # (field, term), sorted, so that a field's terms are adjacent.
    rarity: Sequence[float]  # Each term's inverse document frequency.
    edges: Mapping[str, Sequence[float]]  # Where a numeric field's bins meet.

    @classmethod
    def of(cls, graph: Graph, settings: Settings) -> Self:
        values = list(_values(graph, settings, range(len(graph.entities))))
        numbers = defaultdict(list)
        for _, field, value in values:
            if not isinstance(value, str):
                numbers[field].append(value)
        edges = {field: _edges(column, settings.bins) for field, column in numbers.items()}
        holders = Counter((field, term) for _, field, term in _terms(values, edges, settings.language))
        described = Counter(field for _, field in {value[:2] for value in values})
        terms = sorted(holders)
        return cls(terms, [math.log(1 + described[term[0]] / holders[term]) for term in terms], edges)

    def __repr__(self) -> str:
        return f"Vocabulary({len(self.terms):,} terms)"

    @functools.cached_property
    def fields(self) -> np.ndarray:
        """The number of each term's field."""
        return np.cumsum([0, *(a[0] != b[0] for a, b in itertools.pairwise(self.terms))])[: len(self.terms)]

    @functools.cached_property
    def _positions(self) -> dict[tuple[str, str], int]:
        return {term: position for position, term in enumerate(self.terms)}

    def matrix(self, graph: Graph, settings: Settings, entities: Container[int]) -> scipy.sparse.csr_array:
        """D, with only the rows of `entities` filled in. Each field of a row has length one."""
        found = defaultdict(list)
        for entity, field, term in _terms(_values(graph, settings, entities), self.edges, settings.language):
            if (field, term) in self._positions:
                found[entity, field].append(self._positions[field, term])
        rows, columns, values = [], [], []
        for (entity, _), terms in found.items():
            length = math.hypot(*(self.rarity[term] for term in terms))
            rows += [entity] * len(terms)
            columns += terms
            values += [self.rarity[term] / length for term in terms]
        shape = (len(graph.entities), len(self.terms))
        return scipy.sparse.csr_array((values, (rows, columns)), shape=shape, dtype=np.float32)


def label(name: str) -> str:
    """A name as text. A blank node's is arbitrary, and others may be written inCamelCase."""
    return "" if name.startswith("_:") else re.sub("(?<=[a-z])(?=[A-Z])", " ", short(name))


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


def _values(graph: Graph, settings: Settings, entities: Container[int]) -> Iterator[Literal]:
    if "literals" in settings.terms:
        for entity, attribute, value in graph.literals:
            if entity in entities:
                yield Literal(entity, LITERAL + attribute, value)
    if "names" in settings.terms:
        for entity in range(len(graph.entities)):
            if entity in entities:
                yield Literal(entity, "name", label(graph.entities[entity]))
    if "links" in settings.terms:
        for subject, relation, object_ in graph.links.tolist():
            if subject in entities:
                yield Literal(subject, f"link:{graph.relations[relation]}", label(graph.entities[object_]))


def _terms(
    values: Iterable[Literal], edges: Mapping[str, Sequence[float]], language: str
) -> Iterable[tuple[int, str, str]]:
    """Each distinct (entity, field, term): a number's bin, or the stem of a word."""
    stem = functools.cache(snowballstemmer.stemmer(language).stemWord)
    found: dict[tuple[int, str, str], None] = {}
    for entity, field, value in values:
        if isinstance(value, str):
            for word in words(value):
                found[entity, field, stem(word)] = None
        elif field in edges:
            found[entity, field, f"bin {bisect.bisect_right(edges[field], value)}"] = None
    return found


def _edges(column: Sequence[float], bins: int) -> list[float]:
    """Quantiles, or with few distinct values a bin for each."""
    distinct = np.unique(column)
    if len(distinct) <= bins:
        return distinct[1:].tolist()
    # No edge lies at the least value: if that fills several quantiles, as zero may, it gets a bin alone.
    return np.unique(np.maximum(np.quantile(column, np.arange(1, bins) / bins), distinct[1])).tolist()
