"""Delimited files with a statement on each line: links, literals or types."""

import functools
import itertools
import math
import re
import string
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from jtc.errors import InputError, unknown
from jtc.graph.graph import OBJECT, RELATION, SUBJECT, Builder
from jtc.graph.readers import cells, merging, table
from jtc.io import delimited, parsing
from jtc.io.delimited import Row

# Each column's role, and what a header may call it.
Roles = Mapping[str, Sequence[str]]
_LINKS = {
    "subject": ("subject", "head", "source", "from", "src", "entity1", "node1", "s", "h"),
    "relation": ("relation", "predicate", "property", "rel", "type", "p", "r"),
    "object": ("object", "tail", "target", "to", "dst", "entity2", "node2", "o", "t"),
    "weight": ("weight",),
    "date": ("date", "time", "timestamp"),
}
# An edge list has no column of relations.
_EDGES = {role: aliases for role, aliases in _LINKS.items() if role != "relation"}
_EDGE_RELATION = "link"
_LITERALS = {
    "entity": ("entity", "subject", "head"),
    "attribute": ("attribute", "relation", "predicate", "property"),
    "value": ("value", "literal", "object", "tail"),
}
_TYPES = {"entity": ("entity", "subject", "name"), "type": ("type", "class")}
_OPENING_LINES = 20
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_EDGES_HINT = "An edge list needs a header such as source, target, weight."
_TABLE_HINT = "If this is a plain table, name its subject column."


def is_wide(path: Path) -> bool:
    """Whether most lines have too many cells for triples, or a Parquet file has other columns."""
    opening = [row for _, row in itertools.islice(_lines(path), _OPENING_LINES)]
    if any(_header(row, _LINKS, 3) for row in opening):
        return False
    if _is_edge_list(opening):
        return False
    return delimited.is_parquet(path) or 2 * sum(len(row) > len(_LINKS) for row in opening) > len(opening)


def add_links(builder: Builder, path: Path) -> None:
    first = len(builder.links)
    has_header, statements = _link_statements(path)
    for number, (subject, relation, object_, weight, date) in statements:
        if weight and not date and not has_header and cells.looks_like_date(weight):
            weight, date = "", weight
        try:
            builder.link(subject, relation, object_, _weight(weight) if weight else None, date or None)
        except InputError as error:
            hint = "" if has_header else f" {_TABLE_HINT}"
            raise InputError(f"{path}, line {number}: {error}{hint}") from None
    links = np.frombuffer(builder.links, np.intc)[first:].reshape(-1, 3)
    if not has_header and len(links) > 1:
        _warn_of_misreading(builder, links, path)


def _warn_of_misreading(builder: Builder, links: np.ndarray, path: Path) -> None:
    """Without a header, only the names can show that the columns are not subject, relation and object."""
    entities, relations = list(builder.entities), list(builder.relations)
    subject, relation, object_ = links[0]
    rest, uses = links[1:], np.bincount(links[1:, RELATION])
    is_alone = not np.isin(rest[:, [SUBJECT, OBJECT]], [subject, object_]).any()
    is_alone &= relation not in rest[:, RELATION]
    words = set(map(_plain, (entities[subject], relations[relation], entities[object_])))
    is_worded = any(len(word) > 1 for aliases in _LINKS.values() for word in words.intersection(aliases))
    if is_alone and (is_worded or len(links) >= _OPENING_LINES or 1 not in uses):
        warnings.warn(
            f"The first line of {path} was read as a link, but looks like a header. "
            f"Call the columns subject, relation and object. {_EDGES_HINT} {_TABLE_HINT}",
            stacklevel=4,
        )
        return

    def is_number(text: str) -> bool:
        return _NUMBER.fullmatch(text) is not None or cells.looks_like_date(text)

    middles = [relations[position] for position in np.flatnonzero(uses)]
    lasts = [entities[position] for position in np.unique(rest[:, OBJECT])]
    if all(map(is_number, lasts)):
        are_entities = any(name in builder.entities and not is_number(name) for name in middles)
        are_new = not np.isin(links[:, OBJECT], links[:, SUBJECT]).any()
        if are_entities or (len(middles) > max(len(lasts), 1)) or (are_new and all(map(is_number, middles))):
            warnings.warn(
                f"{path} was read as subject, relation and object, but looks like an edge list with "
                f"weights or dates. {_EDGES_HINT}",
                stacklevel=4,
            )


def _link_statements(path: Path) -> tuple[bool, Iterator[Row]]:
    opening = [row for _, row in itertools.islice(_lines(path), _OPENING_LINES)]
    if not _is_edge_list(opening):
        return _statements(path, _LINKS, required=3)
    header = next(row for row in opening if sum(map(bool, row)) >= 2)
    ends = [
        place for place, name in enumerate(header) if _plain(name) in _LINKS["subject"] + _LINKS["object"]
    ]
    between = _plain(header[ends[0] + 1])
    # As in source, interaction, target: what stands between the two ends is their relation.
    if ends[1] - ends[0] == 2 and between and between not in _LINKS["weight"] + _LINKS["date"]:
        return _statements(path, {**_LINKS, "relation": (between,)}, required=3)
    edges = _statements(path, _EDGES, required=2)[1]
    return True, ((number, [subject, _EDGE_RELATION, *rest]) for number, (subject, *rest) in edges)


def _is_edge_list(opening: Sequence[Sequence[str]]) -> bool:
    """Whether a header names both ends and no relation, and is too narrow for a plain table."""
    header = next((row for row in opening if sum(map(bool, row)) >= 2), [])
    # A link between entities called s and t is no header.
    words = [name for name in header if len(name) > 1]
    has_relation = any(_header(row, _LINKS, 3) for row in opening)
    return (
        len(header) <= len(_LINKS)
        and _header(words, _EDGES, 2)
        and not has_relation
        and not _names_are_data(header, opening)
    )


def _names_are_data(header: Sequence[str], opening: Sequence[Sequence[str]]) -> bool:
    """Whether a line such as node1, knows, node2 is a link after all, since its names come again."""
    numbered = {name for name in header if name[-1:].isdigit()}
    if not (numbered and _header(header, _EDGES, 2)):
        return False
    stems = {name.rstrip(string.digits) for name in numbered}
    return any(cell.rstrip(string.digits) in stems for row in opening if row != header for cell in row)


def add_literals(builder: Builder, path: Path) -> None:
    by_attribute = defaultdict(list)
    has_header, statements = _statements(path, _LITERALS, required=3)
    for number, (entity, attribute, value) in statements:
        by_attribute[attribute].append((number, entity, value))
    if not has_header and len(by_attribute) > 1:
        (_, entity, _), *others = next(iter(by_attribute.values()))
        if not others and entity not in builder.entities:
            warnings.warn(
                f"The first line of {path} was read as a literal, but looks like a header. "
                "Call the columns entity, attribute and value.",
                stacklevel=3,
            )
    for attribute, rows in by_attribute.items():
        numbers, entities, texts = zip(*rows, strict=True)
        column = table.Column(path, attribute, texts, numbers)
        for entity, value in zip(entities, column.literals(column.kind()), strict=True):
            builder.literal(entity, attribute, value)


def add_types(builder: Builder, path: Path) -> None:
    pairs = [pair for _, pair in _statements(path, _TYPES, required=2)[1]]
    if not any(entity in builder.entities for entity, _ in pairs):
        raise InputError(f"{path} names no entity of the graph. Each line must be an entity and its type.")
    for entity, type_ in pairs:
        builder.type(entity, type_)
    strangers = [entity for entity, _ in pairs if entity not in builder.entities]
    for names, known, outcome in (
        (strangers, builder.entities, "is not in the graph, so its type is not used"),
        ([type_ for _, type_ in pairs], builder.types, "is a type of its own"),
    ):
        if alike := merging.lookalikes(names, known):
            name, other = next(iter(alike.items()))
            warnings.warn(
                f"{path}: {name!r} looks like {other!r}, but {outcome} ({len(alike):,} in all). "
                "If they are the same, spell them one way.",
                stacklevel=3,
            )


def _statements(path: Path, roles: Roles, required: int) -> tuple[bool, Iterator[Row]]:
    """Whether there is a header, and each line's cells in the order of `roles`."""
    lines = _lines(path)
    opening = list(itertools.islice(lines, _OPENING_LINES))
    # Above a header there may be a title, which is too short for a statement.
    start = next((place for place, (_, row) in enumerate(opening) if sum(map(bool, row)) >= required), None)
    header = opening[start][1] if start is not None and _header(opening[start][1], roles, required) else None
    if header is not None and _names_are_data(header, [row for _, row in opening]):
        header = None
    places, width = list(range(len(roles))), len(roles)
    if header is not None:
        opening, width = opening[start:], len(header)
        role_of = {name: role for role, names in roles.items() for name in names}
        named = [role_of.get(_plain(name), name) for name in header]
        for name in filter(None, named):
            if name not in roles:
                problem = unknown("column", name, roles)
                warnings.warn(f"{path}: passing over a column. {problem}", stacklevel=4)
            elif named.count(name) > 1:
                raise InputError(f"{path}, line {opening[0][0]}: two columns give the {name}.")
        places = [named.index(role) if role in named else width for role in roles]

    def checked() -> Iterator[Row]:
        blank = [""] * (width + 1)
        for number, row in itertools.chain(opening, lines):
            if row == header:  # Joined files repeat it.
                continue
            padded = row + blank
            ordered = [padded[place] for place in places]
            if len(row) > width or not all(ordered[:required]):
                names = list(roles)
                optional = f", then optionally {' and '.join(names[required:])}" * (len(names) > required)
                hint = f" {_TABLE_HINT}" * (roles is _LINKS and header is None and len(row) > width)
                raise InputError(
                    f"{path}, line {number}: expected {', '.join(names[:required])}{optional}, "
                    f"but found {str(row)[:200]}.{hint}"
                )
            yield number, ordered

    return header is not None, checked()


def _header(row: Sequence[str], roles: Roles, required: int) -> bool:
    names = set(map(_plain, row))
    return all(names.intersection(aliases) for aliases in list(roles.values())[:required])


def _plain(heading: str) -> str:
    return re.sub("[ _-]", "", heading.lower())


def _lines(path: Path) -> Iterator[Row]:
    """Without comments, or blanks at their ends."""
    for number, row in delimited.read_lines(path):
        while row and not row[-1]:
            row.pop()
        if not (len(row) == 1 and row[0].startswith("#")):
            yield number, row


@functools.lru_cache(maxsize=2**16)
def _weight(text: str) -> float | None:
    [weight] = parsing.numbers([text])
    if weight is None:
        raise InputError(f"The weight {text!r} is not a number.")
    return None if math.isnan(weight) else weight
