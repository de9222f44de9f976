"""Delimited files with a statement on each line: links, literals or types."""

import functools
import itertools
import math
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from jtc.errors import InputError, unknown
from jtc.graph.graph import OBJECT, RELATION, SUBJECT, Builder
from jtc.graph.readers import cells, table
from jtc.io import delimited, parsing
from jtc.io.delimited import Row

# Each column's role, and what a header may call it.
Roles = Mapping[str, Sequence[str]]
_LINKS = {
    "subject": ("subject", "head", "source", "from", "s", "h"),
    "relation": ("relation", "predicate", "property", "rel", "type", "p", "r"),
    "object": ("object", "tail", "target", "to", "o", "t"),
    "weight": ("weight",),
    "date": ("date", "time", "timestamp"),
}
_LITERALS = {
    "entity": ("entity", "subject", "head"),
    "attribute": ("attribute", "relation", "predicate", "property"),
    "value": ("value", "literal", "object", "tail"),
}
_TYPES = {"entity": ("entity", "subject", "name"), "type": ("type", "class")}
_OPENING_LINES = 20
_TABLE_HINT = "If this is a plain table, name its subject column."


def is_wide(path: Path) -> bool:
    """Whether most lines have too many cells for triples, or a Parquet file has other columns."""
    opening = [row for _, row in itertools.islice(_lines(path), _OPENING_LINES)]
    if any(_header(row, _LINKS, 3) for row in opening):
        return False
    return delimited.is_parquet(path) or 2 * sum(len(row) > len(_LINKS) for row in opening) > len(opening)


def add_links(builder: Builder, path: Path) -> None:
    first = len(builder.links)
    has_header, statements = _statements(path, _LINKS, required=3)
    for number, (subject, relation, object_, weight, date) in statements:
        if weight and not date and not has_header and cells.looks_like_date(weight):
            weight, date = "", weight
        try:
            builder.link(subject, relation, object_, _weight(weight) if weight else None, date or None)
        except InputError as error:
            hint = "" if has_header else f" {_TABLE_HINT}"
            raise InputError(f"{path}, line {number}: {error}{hint}") from None
    links = np.frombuffer(builder.links, np.intc)[first:].reshape(-1, 3)
    if not has_header and len(links) >= _OPENING_LINES:
        alone = not np.isin(links[1:, [SUBJECT, OBJECT]], links[0, [SUBJECT, OBJECT]]).any()
        if alone and links[0, RELATION] not in links[1:, RELATION]:
            warnings.warn(
                f"The first line of {path} was read as a link, but looks like a header. "
                f"Call the columns subject, relation and object. {_TABLE_HINT}",
                stacklevel=3,
            )


def add_literals(builder: Builder, path: Path) -> None:
    by_attribute = defaultdict(list)
    for number, (entity, attribute, value) in _statements(path, _LITERALS, required=3)[1]:
        by_attribute[attribute].append((number, entity, value))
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


def _statements(path: Path, roles: Roles, required: int) -> tuple[bool, Iterator[Row]]:
    """Whether there is a header, and each line's cells in the order of `roles`."""
    lines = _lines(path)
    opening = list(itertools.islice(lines, _OPENING_LINES))
    # Above a header there may be a title, which is too short for a statement.
    start = next((place for place, (_, row) in enumerate(opening) if sum(map(bool, row)) >= required), None)
    header = opening[start][1] if start is not None and _header(opening[start][1], roles, required) else None
    places, width = list(range(len(roles))), len(roles)
    if header is not None:
        opening, width = opening[start:], len(header)
        role_of = {name: role for role, names in roles.items() for name in names}
        named = [role_of.get(name.lower(), name) for name in header]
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
                raise InputError(
                    f"{path}, line {number}: expected {', '.join(names[:required])}{optional}, "
                    f"but found {str(row)[:200]}."
                )
            yield number, ordered

    return header is not None, checked()


def _header(row: Sequence[str], roles: Roles, required: int) -> bool:
    names = {cell.lower() for cell in row}
    return all(names.intersection(aliases) for aliases in list(roles.values())[:required])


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
