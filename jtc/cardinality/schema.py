"""Finds the tables and columns that a log is about: in a source, or else in the log itself."""

import collections
import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jtc.cardinality import catalog, statistics
from jtc.cardinality.binding import Schema
from jtc.cardinality.catalog import Catalog, Key, Scope, base, label
from jtc.cardinality.columns import Column
from jtc.errors import InputError
from jtc.sql import reading, tree, types
from jtc.sql.reading import Table
from jtc.sql.session import Session
from jtc.sql.tree import Name, Query, UnsupportedError


def of_source(session: Session, queries: Sequence[Query]) -> Schema:
    """Every column of the tables that the queries use, each with its own distribution."""
    found, zone = _tables_of(session, queries), reading.zone(session)
    namesakes = collections.Counter(table.name.casefold() for table in {*found.values()})
    names = {t: label((t.schema * (namesakes[t.name.casefold()] > 1), t.name)) for t in found.values()}
    used = {name.name.casefold() for query in queries for name in catalog.names(query)}
    columns, unusable, rows = [], {}, {}
    for table, name in names.items():
        every_row = f"FROM {session.quote(table.schema, table.name)} WHERE 1 = 1"
        rows[name] = int(session.select(f"SELECT COUNT(*) {every_row}")[0][0])
        if not rows[name]:
            raise InputError(f"The table {name} in {session.name} is empty.")
        for column, type_ in reading.columns(session, table.schema, table.name).items():
            try:
                if type_.name in ("", *types.KIND_OF):
                    [summary] = reading.summaries(session, every_row, [(session.quote(column), type_)])[2]
                    type_ = summary.type._replace(zone=zone)
                if type_.name not in types.KIND_OF:
                    raise InputError(f"Its type is {type_.name}.")
                is_idle = type_.is_blind or (summary.is_wide and column.casefold() not in used)
                values = () if is_idle else reading.distribution(session, table, column, type_)
                columns.append(statistics.counted((name, column), type_, values, rows[name], summary.filled))
            except InputError as error:  # It matters only to a query that uses the column.
                unusable[name, column] = str(error)
    spellings = {spelling: names[table] for spelling, table in found.items()}
    return with_self_joins(Schema(spellings, columns, unusable, rows), queries)


def of_log(queries: Sequence[Query]) -> Schema:
    """The columns that the queries name, each with a guess at its distribution."""
    written = dict.fromkeys((table.schema, table.name) for query in queries for table in query.tables)
    schemas: dict[str, set[str]] = collections.defaultdict(set)
    for schema, name in written:
        schemas[name.casefold()] |= {schema.casefold()} - {""}
    spellings: dict[str, str] = {}
    for schema, name in written:
        if len(schemas[name.casefold()]) > 1:
            spellings.setdefault(label((schema, name)).casefold(), label((schema, name)))
        else:
            spellings[label((schema, name)).casefold()] = spellings.setdefault(name.casefold(), name)
    keys = _keys(spellings, queries)
    bare = Schema(spellings, [], dict.fromkeys(keys, ""), {})
    given, casts = _constants(with_self_joins(bare, queries).catalog, queries)
    columns = [statistics.guessed(key, given[key], casts[key]) for key in keys]
    return with_self_joins(Schema(spellings, columns, {}, {}), queries)


def loosened(schema: Schema, queries: Sequence[Query]) -> Schema:
    """For a source that has changed: its counts become guesses, with room for the queries' new values."""
    given, _ = _constants(schema.catalog, queries)
    columns = [statistics.loosened(each, given[base(each.table), each.name]) for each in schema.columns]
    return Schema(schema.spellings, columns, schema.unusable, {})


def with_self_joins(schema: Schema, queries: Sequence[Query]) -> Schema:
    """A table's second use in one query has columns of its own."""
    uses: set[str] = set()
    for tables in {tuple(query.tables) for query in queries if query.tables[1:]}:
        with contextlib.suppress(UnsupportedError):
            uses.update(table for table in Scope(schema.catalog, tables).tables if base(table) != table)
    columns: list[Column] = [*schema.columns]
    unusable = dict(schema.unusable)
    for use in sorted(uses - {column.table for column in columns}):
        columns += [dataclasses.replace(c, table=use) for c in schema.columns if c.table == base(use)]
        unusable |= {(use, name): why for (table, name), why in schema.unusable.items() if table == base(use)}
    return Schema(schema.spellings, columns, unusable, schema.rows)


def _tables_of(session: Session, queries: Sequence[Query]) -> dict[str, Table]:
    """By each spelling in lower case."""
    present = reading.tables(session)
    written = dict.fromkeys((t.schema.casefold(), t.name.casefold()) for q in queries for t in q.tables)
    schemas = {table.schema.casefold() for table in present}
    found: dict[str, Table] = {}
    for schema, name in written:
        for table in present:
            is_in_schema = table.schema.casefold() == schema if schema in schemas else table.is_visible
            fits = table.name.casefold() == name and is_in_schema
            if fits and found.setdefault(label((schema, name)), table).name != table.name:
                raise InputError(f"Two tables in {session.name} are called {name} but for letter case.")
    if len(present) == 1 and len({name for _, name in written}) <= 1:  # A file may have any name.
        found = dict.fromkeys([*map(label, written), present[0].name.casefold()], present[0])
    bare = {frozenset(n.name.casefold() for n in catalog.names(q)) for q in queries if not q.tables}
    for candidates in ({*found.values()}, [table for table in present if table.is_visible]):
        held = {table: _column_names(session, table) for table in candidates} if bare else {}
        owners = {names: [table for table in held if names <= held[table]] for names in bare if names}
        found |= {
            t.name.casefold(): t for tables in owners.values() for t in tables if t not in found.values()
        }
        bare = {names for names, tables in owners.items() if not tables}
    if not found:
        known = ", ".join(sorted(table.name for table in present)[:12]) or "none"
        raise InputError(f"No table in {session.name} fits the log's queries. Its tables are: {known}.")
    for table in [*found.values()]:
        if table.is_visible:
            found.setdefault(table.name.casefold(), table)
        if session.engine == "postgres" or len(schemas) > 1:
            found.setdefault(label((table.schema, table.name)).casefold(), table)
    return found


def _column_names(session: Session, table: Table) -> set[str]:
    try:
        return {name.casefold() for name in reading.columns(session, table.schema, table.name)}
    except InputError:  # A table that this user may not read.
        return set()


def _keys(spellings: Mapping[str, str], queries: Sequence[Query]) -> list[Key]:
    """A column belongs to the table that some query shows it in, or else to none."""
    tables, uses = Catalog(spellings, []), dict[tuple[tuple[str, ...], str], None]()
    for query in queries:
        with contextlib.suppress(UnsupportedError):
            if not query.tables and tables.default is None:
                continue  # A bare condition among several tables can use only what other queries show.
            scope = tables.scope(query)
            for name in catalog.names(query):
                uses[tuple(map(base, scope.owners(name.qualifier))), name.name] = None
            for column, earlier, table in scope.using:
                uses[tuple(map(base, earlier)), column] = uses[(base(table),), column] = None
    keys: dict[Key, Key] = {}
    for owners, column in sorted(uses, key=lambda use: len(use[0])):
        if not any((table, column.casefold()) in keys for table in owners):
            table = owners[0] if len({*owners}) == 1 else ""
            keys.setdefault((table, column.casefold()), (table, column))
    return list(keys.values())


def _constants(known: Catalog, queries: Sequence[Query]) -> tuple[dict[Key, list[Any]], dict[Key, set[str]]]:
    """What each column is compared with, and what it is cast to."""
    given: dict[Key, list[Any]] = collections.defaultdict(list)
    casts: dict[Key, set[str]] = collections.defaultdict(set)
    for query in queries:
        with contextlib.suppress(UnsupportedError):
            scope = known.scope(query)
            for name, values in _compared(query):
                table, column = scope.key(name)
                given[base(table), column] += [value for value in values if value is not None]
                casts[base(table), column].update(name.casts)
    return given, casts


def _compared(query: Query) -> Iterator[tuple[Name, list[Any]]]:
    for node, literals in query.clauses:
        for leaf in catalog.predicates(node):
            if isinstance(leaf, tree.Comparison) and isinstance(leaf.operand, Name):
                yield leaf.operand, [leaf.constant(literals, types.plain("number"))]
            elif isinstance(leaf, tree.Member):
                yield leaf.operand, leaf.constants(literals, types.plain("number")) or []
