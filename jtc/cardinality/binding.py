"""Gives a parsed query its meaning: a relation, and a condition on the values of its columns."""

import dataclasses
import functools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jtc.cardinality.catalog import Catalog, Key, Relation, label
from jtc.cardinality.columns import Column
from jtc.sql import conditions, tree, types
from jtc.sql.conditions import NOT_NULL, NULL, Condition, Cut, Cuts, after, among, before, joined
from jtc.sql.predicates import COMPARISONS, EQUALITIES
from jtc.sql.tree import Literals, Name, Node, Query, UnsupportedError

ColumnOf = Callable[[Name], tuple[int, Column]]  # Its number is that of the first column that it equals.
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "<>", "<>": "="}
# What these engines accept too, but with another meaning than PostgreSQL's.
_FALSE_FRIENDS = {
    "sqlite": re.compile(r"\b(cast(?=\s*\()|date(?=[\s(]*\(\s*\x01))", re.IGNORECASE),
    "duckdb": re.compile(r"(?:::|\bas\s)\s*(float)\b", re.IGNORECASE),
}


@dataclasses.dataclass(frozen=True, eq=False)
class Schema:
    spellings: Mapping[str, str]
    columns: Sequence[Column]
    unusable: Mapping[Key, str]  # Why each other column is not among `columns`.
    rows: Mapping[str, int]  # Of the tables that a source counted.

    @functools.cached_property
    def numbers(self) -> dict[Key, int]:
        return {(column.table, column.name): number for number, column in enumerate(self.columns)}

    @functools.cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.spellings, [*self.numbers, *self.unusable])

    def proven(self, relation: Relation, condition: Condition) -> tuple[float, float]:
        """The least and the greatest count that a query can have."""
        if relation.keys or relation.tables[0] not in self.rows:
            return 0, 0 if condition is False else math.inf
        return _frechet(self.columns, self.rows[relation.tables[0]], condition)

    def bind(self, query: Query) -> tuple[Relation, Condition]:
        engine = self.columns[0].type.engine if self.columns else ""
        if engine in _FALSE_FRIENDS and (word := _FALSE_FRIENDS[engine].search(query.shape)):
            raise UnsupportedError(f"a cast with {word[1].upper()}, which {engine} reads in its own way")
        scope = self.catalog.scope(query)
        relation, clauses = scope.joins(query)
        # Equal columns of one type are one column, and none is ever NULL.
        equal = [[self.numbers[key] for key in keys if key in self.numbers] for keys in relation.keys]
        first = {n: next(m for m in same if self._are_alike(m, n)) for same in equal for n in same}

        def column_of(name: Name) -> tuple[int, Column]:
            key = scope.key(name)
            if key not in self.numbers:
                raise UnsupportedError("a column that it cannot model", f"{label(key)}: {self.unusable[key]}")
            return first.get(self.numbers[key], self.numbers[key]), self.columns[self.numbers[key]]

        parts = [_where(node, True, literals, column_of) for node, literals in clauses]
        return relation, joined(True, [*parts, *(among(same[0], NOT_NULL) for same in equal if same)])

    def _are_alike(self, *numbers: int) -> bool:
        one, other = (self.columns[number].type for number in numbers)
        return one.name == other.name or {one.name, other.name} <= {"number", "integer", "double"}


def _where(node: Node, truth: bool, literals: Literals, column_of: ColumnOf) -> Condition:
    """The rows for which a node has this truth. Where it is NULL, it has neither."""
    if isinstance(node, tree.Group):
        parts = [_where(part, truth, literals, column_of) for part in node.parts]
        return joined(node.needs_all == truth, parts)
    if isinstance(node, tree.Not):
        return _where(node.part, not truth, literals, column_of)
    if isinstance(node, tree.Is):
        rows = _where(node.part, node.truth, literals, column_of)
        return rows if truth else conditions.opposite(rows)
    if isinstance(node, tree.Equal):
        (number, _), (other, _) = map(column_of, node)
        if number != other or node.left.casts != node.right.casts:
            raise UnsupportedError("a comparison of two columns")
        return among(number, NOT_NULL if truth else ())
    if not isinstance(node.operand, Name):
        return _of_constants(node, truth, literals)
    number, column = column_of(node.operand)
    if isinstance(node, tree.IsNull):
        return among(number, NULL if truth else NOT_NULL)
    if isinstance(node, tree.Member):
        listed = node.constants(literals, column.type)
        return among(number, _members(column, node.operand, [None] if listed is None else listed, truth))
    sign, given = node.sign if truth else _OPPOSITES[node.sign], node.constant(literals, column.type)
    column.type.check_order(sign not in EQUALITIES)
    cuts = () if given is None else conditions.compared(sign, *_extent(column, node.operand, given))
    return among(number, cuts)


def _frechet(columns: Sequence[Column], rows: float, condition: Condition) -> tuple[float, float]:
    """Fréchet's bounds, from the columns' own counts."""
    if isinstance(condition, conditions.Among):
        return columns[condition.column].bounds(condition.cuts)
    if isinstance(condition, bool):
        return rows * condition, rows * condition
    least, most = zip(*(_frechet(columns, rows, part) for part in condition.parts), strict=True)
    if condition.needs_all:
        return max(sum(least) - rows * (len(least) - 1), 0), min(most)
    return max(least), min(sum(most), rows)


def _members(column: Column, name: Name, listed: Sequence[Any], truth: bool) -> Cuts:
    column.type.check_order(is_range=False)
    column.type.check_list(listed)
    extents = [_extent(column, name, given) for given in listed if given is not None]
    inside = conditions.covered((conditions.compared("=", *ends) for ends in extents), 1)
    if truth or len(extents) < len(listed):  # No value is outside a list that has NULL.
        return inside if truth else ()
    return conditions.others(inside, NOT_NULL if listed else conditions.EVERYTHING)


def _extent(column: Column, name: Name, given: Any) -> tuple[Cut, Cut]:
    """Where the values that equal a constant start and stop."""
    if not (column.values or column.counted):
        raise UnsupportedError("a column whose values the log never names", f"{column.name} needs a source.")
    if not column.weights[1:].any():  # All NULL, so of any type.
        return before(0), after(0)
    type_, is_day = column.type, name.casts[-1:] == ("date",) and column.type.name != "date"
    for target in name.casts[: -1 if is_day else None]:
        type_ = type_.cast(target, is_whole=column.step in (1, types.DAY))
    if is_day:
        first, following = type_.day(given)
        return before(first), before(following)
    if (value := type_.value(given, column.values)) is None:
        holds = f"{column.name} holds {types.KINDS[type_.kind]}, and {str(given)[:40]!r} does not fit."
        raise UnsupportedError("a constant of another type than its column", holds)
    return before(value), after(value)


def _of_constants(node: Any, truth: bool, literals: Literals) -> bool:
    """As in WHERE 1 = 1."""
    left = node.operand(literals, plain := types.plain("number"))
    if isinstance(node, tree.IsNull):
        return (left is None) == truth
    if left is None or (right := node.constant(literals, plain)) is None:
        return False
    kinds = {type(left), type(right)}
    if not (kinds <= {int, bool} or (kinds == {str} and node.sign in EQUALITIES)):
        raise UnsupportedError("a comparison of two constants that are not whole numbers")
    return COMPARISONS[node.sign](left, right) == truth
