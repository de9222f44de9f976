"""Which lines of a file of links, literals or types are statements, and what each column holds."""

import itertools
import re
import warnings
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path

from jtc.errors import InputError, check_choice, check_count
from jtc.graph.readers import cells
from jtc.graph.readers.source import Source
from jtc.io import delimited
from jtc.io.delimited import Row

# Each column's role, and what a header may call it.
Roles = Mapping[str, Sequence[str]]
LINKS = {
    "subject": ("subject", "head", "source", "from", "src", "entity1", "node1", "s", "h"),
    "relation": ("relation", "predicate", "property", "rel", "type", "interaction", "p", "r"),
    "object": ("object", "tail", "target", "to", "dst", "entity2", "node2", "o", "t"),
    "weight": ("weight",),
    "date": ("date", "time", "timestamp"),
}
LITERALS = {
    "entity": ("entity", "subject", "head"),
    "attribute": ("attribute", "relation", "predicate", "property"),
    "value": ("value", "literal", "object", "tail"),
}
TYPES = {"entity": ("entity", "subject", "name"), "type": ("type", "class")}
TABLE_HINT = "If this is a plain table, name its subject column."
_OPTIONAL = ("weight", "date")
_OPENING_LINES, _SAMPLE = 20, 1000


def is_wide(path: Path) -> bool:
    """Whether most lines have too many cells for triples, or a Parquet file has other columns."""
    opening = [row for _, row in itertools.islice(_lines(path), _OPENING_LINES)]
    if any(_is_header(row, LINKS) for row in opening):
        return False
    return delimited.is_parquet(path) or 2 * sum(len(row) > len(LINKS) for row in opening) > len(opening)


def statements(source: Source, roles: Roles, entities: Container[str] = ()) -> Iterator[Row]:
    """Each line's cells in the order of `roles`. A line about one of the `entities` is known to be data."""
    lines, doubtful = _lines(source.path), {}
    opening = list(itertools.islice(lines, _SAMPLE))
    start, header = _header(source, opening, roles, entities)
    heading, openers = cells.plain(header), {*cells.plain(header[:1]), *itertools.chain(*roles.values())}
    body = [row for n, row in opening[start:] if n not in source.lines and cells.plain(row) != heading]
    named = _roles(source, header, [row for row in body if not cells.names_total(row)], roles)
    required = {role: named.index(role) for role in roles if role in named and role not in _OPTIONAL}
    places = [named.index(role) if role in named else len(named) for role in roles]
    for number, row in itertools.chain(opening[start:], lines):
        padded = row + [""] * (len(named) + 1)
        is_whole = len(row) <= len(named) and all(padded[place] for place in required.values())
        may_head = cells.plain(row[:1])[0] in openers  # Joined files repeat the header.
        is_total = row[0] not in entities and cells.names_total(row[::2] if roles is LITERALS else row)
        verdict = source.lines.get(number)
        if verdict != "keep" and (verdict or (may_head and cells.plain(row) == heading)):
            continue
        if not verdict and may_head and _is_header(row, roles) and not row[0][-1:].isdigit():
            if any(role and role != own for role, own in zip(_named(row, roles), named, strict=False)):
                raise InputError(f"{source.path}, line {number}: a second header has other columns.")
            doubtful[number] = row
        elif is_whole and is_total and not verdict:
            doubtful[number] = row
        elif is_whole:
            yield number, [padded[place] for place in places]
        elif verdict or not is_total or any(row[1:2]):
            hint = f" {TABLE_HINT}" * (roles is LINKS and len(row) > len(named))
            problem = f"expected {', '.join(required)}, but found {str(row)[:200]}.{hint}"
            raise InputError(f"{source.path}, line {number}: {problem}")
    source.ask_about(doubtful, "a header or a total")


def _header(source: Source, opening: list[Row], roles: Roles, known: Container[str]) -> tuple[int, list[str]]:
    """Where the statements start, and the header, which is empty if there is none."""
    filled = [min(sum(map(bool, row)), len(roles), 3) for _, row in opening[:_OPENING_LINES]]
    start = filled.index(max(filled)) if filled else 0  # A title is too short for a statement.
    if not opening or source.lines.get(opening[start][0]) == "keep":
        return start, []
    (number, first), below = opening[start], opening[start + 1 : start + 2]
    words = _named(first, roles)
    pairs = (pair for _, row in below for pair in zip(map(_shape, first), map(_shape, row), strict=False))
    is_like_data = any(top == under and "0" in top for top, under in pairs)  # As node1 above node2.
    if number in source.lines or (_is_header(first, roles) and (all(words[:3]) or not is_like_data)):
        return start + 1, first
    # A file of types passes over a header, like any other name that is not in the graph.
    if below and not (is_like_data or roles is TYPES or first[0] in known):
        # A header's words do not come again. Beside a word such as relation, they may as entities.
        ends = set() if words[1:2] == ["relation"] and len(first[1]) > len("type") else {*first[:3:2]} - {""}
        rows = (row for _, row in itertools.chain(opening, _lines(source.path)))
        again = (row for row in rows if first[1:2] == row[1:2] or ends.intersection(row[:3]))
        if all(cells.plain(row) == cells.plain(first) for row in again):
            source.ask_about({number: first}, "a header", f" {TABLE_HINT}" * (roles is LINKS))
    return 0, []


def _roles(source: Source, header: list[str], body: list[list[str]], roles: Roles) -> list[str]:
    """Each column's role: as the user or the header says, and else by its place."""
    named = _named(header, roles) or [""] * len(roles)
    for number, role in source.columns.items():
        check_choice("kind of column", role, [*roles, "ignore"])
        check_count(f"A column of {source.path}", number, most=len(named))
        named[number - 1] = role
    free = [role for role in roles if role not in named and not (header and role in _OPTIONAL)]
    first = [*itertools.dropwhile("ignore".__eq__, named)][:3]
    if "relation" in free and (len(first) < 3 or first[1]):  # An edge list has none between its ends.
        free.remove("relation")
    is_guessed = "relation" in free and "object" in free
    named = [role or (free.pop(0) if free else "") for role in named]
    for role in roles:
        if named.count(role) > 1 or (role in free and role not in _OPTIONAL):
            raise InputError(f"{source.path}: {named.count(role)} columns give the {role}. One must.")
    columns = [[row[place] for row in body if any(row[place : place + 1])] for place in range(len(named))]
    if is_guessed:
        _check_order(source, columns, *map(named.index, ("subject", "relation", "object")))
    for number, (role, column) in enumerate(zip(named, columns, strict=True), start=1):
        if column and not role:
            name, kind = header[number - 1] if header else str(number), cells.role(column)
            if kind in roles and kind not in named and not cells.ID_HEADING.search(name):
                answers = {f"it is the {kind}": {number: kind}, "it is not to be read": {number: "ignore"}}
                raise source.doubt(f"the column {name}, with {column[0][:80]}, may be the {kind}.", answers)
            warnings.warn(f"{source.path}: passing over the column {name}.", stacklevel=10)
    return named


def _check_order(source: Source, columns: list[list[str]], subject: int, middle: int, last: int) -> None:
    """Without known words above them, only the names can show that the objects come second."""
    subjects, middles, lasts = (set(columns[place]) for place in (subject, middle, last))
    kind, are_new = cells.role(columns[last]), not lasts & subjects
    are_many = len(middles) > max(len(lasts), 1) or (are_new and all(map(str.isdecimal, middles)))
    if len(columns[last]) > 1 and ((are_new and middles & subjects) or (are_many and kind != "relation")):
        answers = {
            f"the columns are subject, object and {kind}": {middle + 1: "object", last + 1: kind},
            "they are subject, relation and object": {middle + 1: "relation"},
        }
        raise source.doubt("this looks like an edge list, with its objects in the second column.", answers)


def _named(row: Sequence[str], roles: Roles) -> list[str]:
    """The role that each cell names, if any. So does head_id, unless head is there or the row is wide."""
    role_of = {name: role for role, names in roles.items() for name in names} | {"": "ignore"}
    named = [role_of.get(word, "") for word in cells.plain(row)]
    for place, word in enumerate(cells.plain(row) if len(row) <= len(LINKS) else ()):
        role = role_of.get(re.sub("(?<=...)(id|name|label|entity|node)$", "", word), "")
        named[place] = named[place] or role * (role not in named)
    return named


def _is_header(row: Sequence[str], roles: Roles) -> bool:
    named = _named(row, roles)
    # A link between entities called s and t is no header.
    ends = {role for role, name in zip(named, row, strict=True) if len(name) > 1 and len(row) <= len(LINKS)}
    return {*roles} - {*_OPTIONAL} <= {*named} or {"subject", "object"} <= ends


def _shape(name: str) -> str:
    return re.sub(r"\d[\d.,]*", "0", name)


def _lines(path: Path) -> Iterator[Row]:
    """Without comments, or blanks at their ends."""
    for number, row in delimited.read_lines(path):
        while row and not row[-1]:
            row.pop()
        if row and not (len(row) == 1 and row[0].startswith("#")):
            yield number, row
