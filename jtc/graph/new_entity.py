"""Adds an entity to a fitted graph, so that it can be folded in."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from jtc.errors import InputError
from jtc.graph.extensions.terms import LITERAL, Vocabulary
from jtc.graph.graph import OBJECT, RELATION, SUBJECT, Graph, Literal, check_name, literal_value
from jtc.graph.names import Names
from jtc.graph.readers import cells


def with_entity(
    graph: Graph, vocabulary: Vocabulary, name: str, links: Iterable, literals: Mapping, types: Iterable
) -> Graph:
    """The graph with one more entity, at the last position."""
    check_name(name)
    if name in graph.entities:
        raise InputError(f"{name!r} is already in the graph. Only a new entity can be folded in.")
    if not isinstance(literals, Mapping):
        raise InputError(f"literals must be a dict from attribute to value, not {literals!r}.")
    new, entities = len(graph.entities), Names("entity", [*graph.entities, name], graph.entities.aliases)
    added = dataclasses.replace(graph, entities=entities).locate(links)
    if not (added[:, [SUBJECT, OBJECT]] == new).any(axis=1).all():
        raise InputError(f"Each link must have {name!r} as its subject or its object.")
    # The new links get the latest date, so that ageing does not lower their weight.
    latest = np.fmax.reduce(graph.dates)
    dates = [latest if _is_dated(graph, relation) else np.nan for relation in added[:, RELATION]]
    links, weights = np.concatenate([graph.links, added]), np.append(graph.weights, np.ones(len(added)))
    linked = Graph.from_arrays(entities, graph.relations, links, weights, np.append(graph.dates, dates))
    members = dict(graph.types)
    for given in [types] if isinstance(types, str) else types:
        type_ = Names("type", graph.types).full(given)
        members[type_] = [*members[type_], new]
    described = (*graph.literals, *(Literal(new, *pair) for pair in _literals(graph, vocabulary, literals)))
    return dataclasses.replace(
        linked, literals=described, types=members, domains=graph.domains, ranges=graph.ranges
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
