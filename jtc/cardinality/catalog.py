"""The tables, columns and joins that a model knows, and what a parsed query means in their terms."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from jtc.errors import unknown
from jtc.sql import conditions, tree
from jtc.sql.tree import Name, Node, Query, UnsupportedError

Key = tuple[str, str]  # A table and a column. The table is "" where a log never says which it is.


class Relation(NamedTuple):
    """A table, or an inner join. The columns of each of `keys` are equal. A second use is `name#2`."""

    tables: tuple[str, ...]
    keys: tuple[tuple[Key, ...], ...] = ()

    def __str__(self) -> str:
        equal = " AND ".join(" = ".join(map(label, keys)) for keys in self.keys)
        return (" JOIN ".join(self.tables) or "the table") + f" ON {equal}" * bool(equal)


def label(key: Key) -> str:
    return ".".join(filter(None, key))


def base(table: str) -> str:
    """The table of which this is a use."""
    name, mark, number = table.rpartition("#")
    return name if mark and number.isdecimal() else table


class Catalog:
    """`spellings` leads from "name" and "schema.name", in lower case, to a table."""

    def __init__(self, spellings: Mapping[str, str], columns: Sequence[Key]) -> None:
        self.spellings, self.columns = spellings, columns
        tables = {*spellings.values()} or {""}
        self.default = None if len(tables) > 1 else Relation((*tables,))  # What a bare condition is about.
        self._by_name: dict[str, list[Key]] = {}
        for key in columns:
            self._by_name.setdefault(key[1].casefold(), []).append(key)
        self._scopes: dict[tuple[tree.Table, ...] | Relation, Scope] = {}

    def table(self, schema: str, name: str) -> str:
        if not self.spellings:  # The log had only bare conditions.
            return ""
        full = label((schema, name)).casefold()
        names_schemas = any(spelling.endswith(f".{name.casefold()}") for spelling in self.spellings)
        if (found := self.spellings.get(full if names_schemas else name.casefold())) is None:
            raise _unknown("table", full, {*self.spellings.values()})
        return found

    def named(self, name: str, tables: Sequence[str]) -> list[Key]:
        """The columns of those tables with this name, in this letter case if there are any."""
        alike = [key for key in self._by_name.get(name.casefold(), ()) if key[0] in tables]
        return [key for key in alike if key[1] == name] or alike

    def scope(self, query: Query) -> "Scope":
        about = tuple(query.tables) or self.default or self._only_table(query)
        if about not in self._scopes:
            if len(self._scopes) > 1000:
                self._scopes.clear()
            self._scopes[about] = Scope(self, about)
        return self._scopes[about]

    def _only_table(self, query: Query) -> Relation:
        tables = {base(table) for table, _ in self.columns}
        for name in names(query):
            if name.name.casefold() not in self._by_name:
                raise self.unknown_column(name.name, [*tables])
            owners = {table for table, _ in self.named(name.name, [*tables, ""])}
            tables &= owners & {self.table("", name.qualifier)} if name.qualifier else owners
        if len(tables) != 1:
            raise UnsupportedError(
                "no FROM", "The model has several tables or joins, so give a whole SELECT."
            )
        return Relation((*tables,))

    def unknown_column(self, name: str, tables: Sequence[str]) -> UnsupportedError:
        known = dict.fromkeys(column for table, column in self.columns if table in (*tables, ""))
        return _unknown("column", name, known)


class Scope:
    """The tables of one FROM clause."""

    def __init__(self, catalog: Catalog, about: tuple[tree.Table, ...] | Relation) -> None:
        self._catalog, self._found = catalog, dict[tuple[str, str], Key]()
        self._implied: list[Sequence[Key]] = []
        self.using: list[tuple[str, list[str], str]] = []
        if isinstance(about, Relation):
            self.tables, self._implied = list(about.tables), list(about.keys)
            self.aliases = {name.casefold(): name for name in about.tables}
            self.aliases |= {name: t for name, t in catalog.spellings.items() if t in about.tables}
            return
        self.tables, self.aliases = [], {}
        # Uses are numbered by alias, since a planner may join them in any order.
        named = [(catalog.table(t.schema, t.name), t.alias.casefold(), n) for n, t in enumerate(about)]
        for table, use in zip(about, named, strict=True):
            uses = sum(other[0] == use[0] and other < use for other in named)
            name = use[0] + f"#{uses + 1}" * bool(uses)
            self.using += [(column, [*self.tables], name) for column in table.using]
            self.tables.append(name)
            self.aliases[table.alias.casefold()] = name

    def owners(self, qualifier: str) -> list[str]:
        if not qualifier or self.tables == [""]:
            return self.tables
        if qualifier.casefold() not in self.aliases:
            raise _unknown("table", qualifier, self.aliases)
        return [self.aliases[qualifier.casefold()]]

    def key(self, name: Name) -> Key:
        if (key := self._found.get(name[:2])) is None:
            key = self._found[name[:2]] = self._among(name.name, self.owners(name.qualifier))
        return key

    def joins(self, query: Query) -> tuple[Relation, list[tuple[Node, tree.Literals]]]:
        """The relation, and the clauses that are not part of it."""
        if len(self.tables) == 1:
            return Relation((self.tables[0],)), list(query.clauses)
        equal = [*self._implied]
        for column, earlier, table in self.using:
            equal.append((self._among(column, earlier), self._among(column, [table])))
        others = []
        for clause in query.clauses:
            pair = [self.key(side) for side in clause[0]] if isinstance(clause[0], tree.Equal) else None
            if pair and (pair[0][0] != pair[1][0] or not pair[0][0]):
                if any({*side.casts} - {"text", "decimal", "double"} for side in clause[0]):  # type: ignore[union-attr]
                    raise UnsupportedError("a cast that may change a value")
                equal.append(pair)
            else:
                others.append(clause)
        keys = conditions.connected(equal)
        linked = conditions.connected([[table for table, _ in same] for same in keys])
        if not linked or ("" not in linked[0] and len(linked[0]) < len(self.tables)):
            raise UnsupportedError("tables that no equality joins")
        return Relation(tuple(sorted(self.tables)), keys), others

    def _among(self, name: str, tables: Sequence[str]) -> Key:
        found = self._catalog.named(name, tables) or self._catalog.named(name, [""])
        if not found:
            raise self._catalog.unknown_column(name, tables)
        if len(found) > 1 and not any(column.casefold() == name.casefold() for column, *_ in self.using):
            raise UnsupportedError("an ambiguous column", f"Write {' or '.join(map(label, found))}.")
        return found[0]


def names(query: Query) -> Iterator[Name]:
    for node, _ in query.clauses:
        for leaf in predicates(node):
            yield from (field for field in leaf if isinstance(field, Name))


def predicates(node: Node) -> Iterator[Node]:
    if isinstance(node, tree.Group):
        for part in node.parts:
            yield from predicates(part)
    elif isinstance(node, tree.Not | tree.Is):
        yield from predicates(node.part)
    else:
        yield node


def _unknown(kind: str, name: str, known: Iterable[str]) -> UnsupportedError:
    return UnsupportedError(f"an unknown {kind}", str(unknown(kind, name, known)))
