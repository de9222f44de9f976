"""Turtle and N-Triples as a graph. The parser reads only the text it is handed: it fetches nothing."""

import contextlib
import functools
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jtc.errors import InputError, listing, needing
from jtc.graph.graph import Builder
from jtc.graph.names import short
from jtc.graph.readers import cells
from jtc.io import delimited

with needing("rdf", "Reading RDF"):
    import pyoxigraph

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
XSD = "http://www.w3.org/2001/XMLSchema#"
_TYPE, _FIRST, _REST = RDF + "type", RDF + "first", RDF + "rest"
_UNIONS = (OWL + "unionOf", OWL + "disjointUnionOf")
_ANYTHING = (OWL + "Thing", OWL + "NamedIndividual", RDFS + "Resource")
_SCHEMA = re.compile(
    f"{RDFS}(subClassOf|subPropertyOf|domain|range)$|{OWL}(?!sameAs|differentFrom|deprecated|versionInfo)"
)
_SCHEMA_TYPE = re.compile(f"({RDF}|{RDFS}|{OWL}).*(Class|Property|Restriction|Ontology|Datatype)$")
_NUMERIC = re.compile(
    f"{XSD}(.*[iI]nteger|decimal|double|float|(unsigned)?([iI]nt|[lL]ong|[sS]hort|[bB]yte))$"
)
_DATES = tuple(XSD + name for name in ("date", "dateTime", "dateTimeStamp", "gYearMonth"))
_YEAR = re.compile(rf"(-?\d+){cells.ZONE}")
_PARENTS = (RDFS + "subPropertyOf", OWL + "equivalentProperty")
# What implies further links. None is added: a held-out link would be given away by its copy.
_IMPLYING = (*_PARENTS, OWL + "inverseOf", OWL + "propertyChainAxiom")
_IMPLYING_TYPES = (OWL + "SymmetricProperty", OWL + "TransitiveProperty")
# Stands in for a missing @base, and is taken off again.
_BASE = "http://base.invalid/"

Statement = tuple[str, str, Any]


def add(builder: Builder, paths: Sequence[Path]) -> None:
    """The schema gives constraints, `rdf:type` gives types, and the rest gives links and literals."""
    statements = [triple for number, path in enumerate(paths) for triple in _statements(path, number)]
    schema = _Schema(statements)
    typed, facts = [], schema.facts(statements)
    dated = {name for _, name, x in facts if not isinstance(x, str) and x.datatype.value in _DATES}
    for subject, predicate, object_ in facts:
        if not isinstance(object_, str):
            builder.literal(subject, predicate, _value(object_, among_dates=predicate in dated))
        elif predicate != _TYPE:
            builder.link(subject, predicate, object_)
        elif object_ not in _ANYTHING:
            typed.append((subject, object_))
    for entity, type_ in typed:
        builder.type(entity, type_)
    types = frozenset(type_ for _, type_ in typed)
    for allowed, predicate in ((builder.domains, RDFS + "domain"), (builder.ranges, RDFS + "range")):
        for relation in builder.relations:
            if classes := schema.inherited(relation, predicate):
                allowed[relation] = sorted(schema.all_of(classes, types))
    _warn_of_implied_links(statements, builder)


def _warn_of_implied_links(statements: Sequence[Statement], builder: Builder) -> None:
    unused: dict[str, None] = {}
    for subject, predicate, object_ in statements:
        is_used = subject in builder.relations or object_ in builder.relations
        if (predicate in _IMPLYING and is_used) or predicate == OWL + "propertyChainAxiom":
            unused[f"{short(subject)} ({short(predicate)})"] = None
        elif predicate == _TYPE and object_ in _IMPLYING_TYPES and is_used:
            unused[f"{short(subject)} ({short(object_)})"] = None
    if unused:
        warnings.warn(
            f"Only stated links are read, not those that the schema implies for: {listing(unused, 5)}",
            stacklevel=9,
        )


def _statements(path: Path, number: int) -> Iterator[Statement]:
    anonymous: dict[str, str] = {}

    def name(node: Any) -> Any:
        if isinstance(node, pyoxigraph.NamedNode):
            return node.value.removeprefix(_BASE) or _BASE
        if isinstance(node, pyoxigraph.BlankNode):
            # The parser labels [] at random. A label holds within one file, and cannot contain "#" or "/".
            is_random = re.fullmatch("[0-9a-f]{24,32}", node.value)
            label = anonymous.setdefault(node.value, f"#{len(anonymous)}") if is_random else node.value
            return f"_:{label}/{number}" if number else f"_:{label}"
        if isinstance(node, pyoxigraph.Literal):
            return node
        raise InputError(f"{path} has a triple inside a triple, which is not supported: {node}")

    syntax = pyoxigraph.RdfFormat.N_TRIPLES if path.suffix.lower() == ".nt" else pyoxigraph.RdfFormat.TURTLE
    try:
        for quad in pyoxigraph.parse(delimited.read_text(path), syntax, base_iri=_BASE):
            yield name(quad.subject), name(quad.predicate), name(quad.object)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from error


def _value(literal: Any, among_dates: bool) -> float | str:
    """A number or a date as a number. What is not valid for its datatype stays text."""
    with contextlib.suppress(ValueError):
        if _NUMERIC.match(literal.datatype.value):
            return float(literal.value)
        if literal.datatype.value in _DATES:
            return cells.days(literal.value)
        if literal.datatype.value == XSD + "gYear" and (year := _YEAR.fullmatch(literal.value.strip())):
            return cells.days(f"{year[1]}-01-01") if among_dates else float(year[1])
    return literal.value


class _Schema:
    """Finds the types within a class, through subclasses, unions, intersections and complements."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self._objects: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._below: dict[str, list[str]] = defaultdict(list)
        self.nodes: set[str] = set()
        is_schema = functools.cache(_SCHEMA.match)
        for subject, predicate, object_ in statements:
            if not isinstance(object_, str):
                continue
            if is_schema(predicate) or predicate in (_FIRST, _REST):
                self._objects[subject, predicate].append(object_)
            if is_schema(predicate) or (predicate == _TYPE and _SCHEMA_TYPE.match(object_)):
                self.nodes.add(subject)
            if predicate in (RDFS + "subClassOf", OWL + "equivalentClass"):
                self._below[object_].append(subject)
            if predicate == OWL + "equivalentClass":
                self._below[subject].append(object_)
            if predicate == OWL + "equivalentProperty":
                self._objects[object_, predicate].append(subject)
        for (_, predicate), heads in list(self._objects.items()):
            if is_schema(predicate):
                self.nodes.update(cell for head in heads for cell in self._cells(head))

    def objects(self, subject: str, predicate: str) -> list[str]:
        return self._objects.get((subject, predicate), [])

    def facts(self, statements: Sequence[Statement]) -> list[Statement]:
        """The statements that are data. A class or a property may be an entity too, with links of its own."""
        ontologies = {subject for subject, *rest in statements if rest == [_TYPE, OWL + "Ontology"]}

        def is_link(subject: str, predicate: str, object_: Any) -> bool:
            if not isinstance(object_, str) or predicate == _TYPE or subject in ontologies:
                return False
            return subject not in self.nodes or not predicate.startswith((RDF, RDFS, OWL))

        linked = {end for statement in statements if is_link(*statement) for end in statement[::2]}

        def is_fact(subject: str, predicate: str, object_: Any) -> bool:
            if subject not in self.nodes or is_link(subject, predicate, object_):
                return True
            if isinstance(object_, str):
                return subject in linked and predicate == _TYPE and not _SCHEMA_TYPE.match(object_)
            return subject in linked and not _SCHEMA.match(predicate)

        return [statement for statement in statements if is_fact(*statement)]

    def inherited(self, relation: str, predicate: str) -> list[str]:
        """The domains or the ranges of a relation, and of every property above it."""
        above = [relation]
        for name in above:
            parents = {parent for kind in _PARENTS for parent in self.objects(name, kind)}
            above += sorted(parents.difference(above))
        return [class_ for name in above for class_ in self.objects(name, predicate)]

    def all_of(
        self, classes: Sequence[str], types: frozenset[str], open_: frozenset[str] = frozenset()
    ) -> set[str]:
        """The types within every class. If there are none, entities must combine types, so any of them."""
        members = [self._within(name, types, open_) for name in classes] or [set()]
        return set.intersection(*members) or set.union(*members)

    def _within(self, name: str, types: frozenset[str], open_: frozenset[str]) -> set[str]:
        """`open_` holds the expressions being worked out, so that a circular definition ends."""
        found: set[str] = set()
        waiting, reached = [name], {name, *open_}
        while waiting:
            node = waiting.pop()
            if node in _ANYTHING or self.objects(node, OWL + "onProperty"):
                # A restriction is not checked. As a class of its own it shuts nothing out.
                if node == name:
                    return set(types)
                continue
            found |= types & {node}
            if node not in open_:
                for head in self.objects(node, OWL + "intersectionOf"):
                    found |= self.all_of(self._members(head), types, open_ | {node})
                for other in self.objects(node, OWL + "complementOf"):
                    found |= types - self._within(other, types, open_ | {node})
            heads = [head for union in _UNIONS for head in self.objects(node, union)]
            members = [member for head in heads for member in self._members(head)]
            fresh = {*members, *self._below.get(node, ())} - reached
            reached |= fresh
            waiting += fresh
        return found

    def _cells(self, head: str) -> list[str]:
        """The nodes of an RDF list."""
        chain: dict[str, None] = {}
        while head not in chain and self.objects(head, _REST):
            chain[head] = None
            head = self.objects(head, _REST)[0]
        return list(chain)

    def _members(self, head: str) -> list[str]:
        return [member for cell in self._cells(head) for member in self.objects(cell, _FIRST)]
