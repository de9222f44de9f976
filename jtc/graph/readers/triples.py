"""Delimited files with a statement on each line: links, literals or types."""

import functools
import math
from collections import defaultdict

from jtc.doubts import Doubt
from jtc.errors import InputError, listing
from jtc.graph.graph import Builder
from jtc.graph.names import whole
from jtc.graph.readers import cells, layout, merging, table
from jtc.graph.readers.source import Source
from jtc.io import parsing


def add_links(builder: Builder, source: Source) -> None:
    for number, (subject, relation, object_, weight, date) in layout.statements(source, layout.LINKS):
        if weight and not date and cells.looks_like_date(weight):
            weight, date = "", weight
        try:
            builder.link(subject, relation or "link", object_, _weight(weight), date or None)
        except InputError as error:
            raise InputError(f"{source.path}, line {number}: {error} {layout.TABLE_HINT}") from None


def add_literals(builder: Builder, source: Source) -> None:
    by_attribute = defaultdict(list)
    for number, (entity, attribute, value) in layout.statements(source, layout.LITERALS, builder.entities):
        by_attribute[attribute].append((number, entity, value))
    for attribute, values in by_attribute.items():
        numbers, entities, texts = zip(*values, strict=True)
        column = table.Column(source.path, attribute, texts, numbers)
        for entity, value in zip(entities, column.literals(column.kind()), strict=True):
            builder.literal(entity, attribute, value)


def add_types(builder: Builder, source: Source, merge_names: bool) -> None:
    rows, unsure = dict(layout.statements(source, layout.TYPES, builder.entities)), {}
    strangers = [entity for entity, _ in rows.values() if entity not in builder.entities]
    types = [type_ for _, type_ in rows.values()]
    known_types = [*builder.types, *types]
    spellings = merging.lookalikes(strangers, builder.entities), merging.lookalikes(types, known_types)
    if len(strangers) == len(rows) and not spellings[0]:
        raise InputError(
            f"{source.path} names no entity of the graph. Each line must be an entity and its type."
        )
    for number, row in rows.items():
        known = [alike.get(name, name) for name, alike in zip(row, spellings, strict=True)]
        if not (merge_names or number in source.lines) and [*map(whole, known)] != [*map(whole, row)]:
            unsure[number] = f"{', '.join(row)!r} looks like {', '.join(known)!r}"
        builder.type(*(row if number in source.lines else known))
    if unsure:
        apart = source.doubt("", {"they differ": dict.fromkeys(unsure, "keep")}).answers
        question = f"{source.path}: {listing(unsure.values(), 5)}."
        raise Doubt(question, {"they are the same": {"merge_names": True}, **apart})


@functools.lru_cache(maxsize=2**16)
def _weight(text: str) -> float | None:
    [weight] = parsing.numbers([text])
    if weight is None:
        raise InputError(f"The weight {text!r} is not a number.")
    return None if math.isnan(weight) else weight
