"""A relational graph: named entities and relations, and their links as integer arrays. Host only."""

import array
import bisect
import dataclasses
import datetime
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from jtc.errors import InputError, check_number
from jtc.graph.names import Names
from jtc.graph.readers import cells

SUBJECT, RELATION, OBJECT = range(3)
MAX_WEIGHT = 1e6
Triple = tuple[str, str, str]


class Literal(NamedTuple):
    entity: int
    attribute: str
    value: float | str


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Named entities and relations, and their links. From `read`, `from_triples` or `from_arrays`.

    A repeated link counts once, with its largest weight and its latest date.

    Attributes:
      entities: their names, in order. `relations` has those of the relations.
      links: rows of positions (subject, relation, object), sorted by relation, subject and object.
      weights: one for each link.
      dates: likewise, in days since 1970, or NaN.
      literals: rows of an entity's position, an attribute and a value.
      types: each type's entities. `domains` and `ranges` have the types at each end of a relation.
    """

    entities: Names
    relations: Names
    links: np.ndarray
    weights: np.ndarray
    dates: np.ndarray
    literals: Sequence[Literal] = ()
    types: Mapping[str, Sequence[int]] = dataclasses.field(default_factory=dict)
    domains: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    ranges: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)

    @classmethod
    def from_triples(
        cls,
        triples: Iterable[Sequence[Any]],
        *,
        literals: Iterable[tuple[str, str, Any]] = (),
        types: Iterable[tuple[str, str]] = (),
        domains: Mapping[str, Iterable[str]] | None = None,
        ranges: Mapping[str, Iterable[str]] | None = None,
    ) -> "Graph":
        """A graph from names.

        Args:
          triples: rows of subject, relation and object, and then perhaps a weight and a date.
          literals: rows of entity, attribute and value.
          types: rows of entity and type.
          domains: for some relations, the types that their subjects may have.
          ranges: the same for their objects.
        """
        builder = Builder()
        for number, row in enumerate(triples, start=1):
            try:
                if isinstance(row, str) or not hasattr(row, "__len__") or not 3 <= len(row) <= 5:
                    raise InputError("Expected (subject, relation, object[, weight[, date]]).")
                builder.link(*row)
            except InputError as error:
                raise InputError(f"Triple {number}, {row!r}: {error}") from None
        for entity, attribute, value in literals:
            builder.literal(entity, attribute, value)
        for entity, type_ in types:
            builder.type(entity, type_)
        for declared, given in ((builder.domains, domains), (builder.ranges, ranges)):
            for relation, allowed in (given or {}).items():
                Names("relation", builder.relations).index(relation)
                declared[relation] = [allowed] if isinstance(allowed, str) else list(allowed)
                for type_ in declared[relation]:
                    Names("type", builder.types).index(type_)
        return builder.build("The graph")

    @classmethod
    def from_arrays(
        cls, entities: Iterable, relations: Iterable, links: Any, weights: Any = None, dates: Any = None
    ) -> Self:
        """From `entities`, `relations` and `links` in any order, with `weights` and `dates`. Quick."""
        entity_names, relation_names = Names("entity", entities), Names("relation", relations)
        links = np.asarray(links)
        if links.size == 0:
            raise InputError("The graph is empty: it has no links.")
        if links.ndim != 2 or links.shape[1] != 3 or links.dtype.kind not in "iu":
            raise InputError(f"links must be rows of three integers, not {links.dtype} {links.shape}.")
        count = len(entity_names)
        if links.min() < 0 or (links.max(axis=0) >= (count, len(relation_names), count)).any():
            raise InputError("links holds a position outside the entities or the relations.")
        if any(len(set(names)) < len(names) for names in (entity_names, relation_names)):
            raise InputError("The names of entities, and those of relations, must be distinct.")
        weights = np.ones(len(links), np.float32) if weights is None else np.asarray(weights, np.float32)
        dates = np.full(len(links), np.nan) if dates is None else np.asarray(dates, float)
        if not weights.shape == dates.shape == (len(links),):
            raise InputError("weights and dates must have one number for each link.")
        if not ((weights >= 0) & (weights <= MAX_WEIGHT)).all():
            raise InputError(f"Weights must be from 0 to {MAX_WEIGHT:g}.")

        keys = _link_keys(links, count)
        order = np.argsort(keys)
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        weights, dates = (np.fmax.reduceat(column[order], firsts) for column in (weights, dates))
        return cls(entity_names, relation_names, links[order[firsts]].astype(np.int32), weights, dates)

    def __len__(self) -> int:
        return len(self.links)

    def __repr__(self) -> str:
        return (
            f"Graph({len(self.entities):,} entities, {len(self.relations):,} relations, {len(self):,} links, "
            f"{len(self.literals):,} literals, {len(self.types):,} types)"
        )

    @property
    def merges(self) -> list[tuple[str, str]]:
        """Each spelling and the name that it was merged into, for a graph read with `merge_names`."""
        return [*self.entities.aliases.items(), *self.relations.aliases.items()]

    def triples(self) -> Iterator[Triple]:
        """Each link's subject, relation and object, by name."""
        for subject, relation, object_ in self.links.tolist():
            yield self.entities[subject], self.relations[relation], self.entities[object_]

    def select(self, chosen: Any) -> Self:
        """The same entities, literals and types, with only the links where `chosen` is true."""
        return dataclasses.replace(
            self, links=self.links[chosen], weights=self.weights[chosen], dates=self.dates[chosen]
        )

    def of_relation(self, relation: int) -> np.ndarray:
        """The rows of `links` that have the relation at this position."""
        column = self.links[:, RELATION]
        return self.links[bisect.bisect_left(column, relation) : bisect.bisect_right(column, relation)]

    def locate(self, triples: Iterable[Sequence[str]]) -> np.ndarray:
        """Rows of positions for `triples` of names."""
        rows = []
        for row in triples:
            if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != 3:
                raise InputError(f"Expected a list of (subject, relation, object), but it holds {row!r}.")
            subject, relation, object_ = row
            rows.append(
                (self.entities.index(subject), self.relations.index(relation), self.entities.index(object_))
            )
        return np.array(rows, np.int32).reshape(-1, 3)


def _link_keys(links: np.ndarray, entities: int) -> np.ndarray:
    """One integer for each link, in the order of `Graph.links`."""
    subject, relation, object_ = links.T
    return (relation.astype(np.int64) * entities + subject.astype(np.int64)) * entities + object_.astype(int)


def are_among(links: np.ndarray, others: np.ndarray, entities: int) -> np.ndarray:
    """Whether each of the `links` is one of the `others`."""
    return np.isin(_link_keys(links, entities), _link_keys(others, entities))


def other_end(end: int) -> int:
    return SUBJECT + OBJECT - end


class Builder:
    """Collects statements by name, from any number of sources."""

    def __init__(self) -> None:
        self.entities: dict[str, int] = {}
        self.relations: dict[str, int] = {}
        self.types: dict[str, set[int]] = {}
        self.domains: dict[str, list[str]] = {}
        self.ranges: dict[str, list[str]] = {}
        self._literals: dict[Literal, None] = {}
        self.links, self._weights, self._dates = array.array("i"), array.array("f"), array.array("d")

    def link(self, subject: str, relation: str, object_: str, weight: Any = None, date: Any = None) -> None:
        if weight is not None:
            check_number("The weight", weight, least=0, most=MAX_WEIGHT)
        self.links.append(_position(self.entities, subject))
        self.links.append(_position(self.relations, relation))
        self.links.append(_position(self.entities, object_))
        self._weights.append(1 if weight is None else weight)
        self._dates.append(math.nan if date is None else cells.days(date))

    def literal(self, entity: str, attribute: str, value: Any) -> None:
        if (value := literal_value(attribute, value)) is not None:
            self._literals[Literal(_position(self.entities, entity), attribute, value)] = None

    def type(self, entity: str, type_: str) -> None:
        """A type alone adds no entity: without a link or a literal, there is nothing to fit."""
        members = self.types.setdefault(type_, set())
        if entity in self.entities:
            members.add(self.entities[entity])

    def build(self, source: str) -> Graph:
        if not self.links:
            raise InputError(f"{source} is empty: it has no links between entities.")
        links = np.frombuffer(self.links, np.intc).reshape(-1, 3)
        return dataclasses.replace(
            Graph.from_arrays(self.entities, self.relations, links, self._weights, self._dates),
            literals=tuple(self._literals),
            types={name: sorted(members) for name, members in self.types.items() if members},
            domains=self.domains,
            ranges=self.ranges,
        )


def literal_value(attribute: str, value: Any) -> float | str | None:
    """Text stays text, a date becomes its days since 1970, and a missing value becomes None."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, datetime.date):
        return cells.days(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str):
        return value or None
    raise InputError(f"The literal {attribute!r} must be text, a number or a date, not {value!r}.")


def check_name(name: Any) -> None:
    if not (isinstance(name, str) and name):
        raise InputError(f"A name must be text that is not empty, not {name!r}.")


def _position(positions: dict[str, int], name: str) -> int:
    check_name(name)
    return positions.setdefault(name, len(positions))
