"""Gives a parsed query its meaning: a relation, and a condition on the values of its columns."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.cardinality import conditions
from jtc.cardinality.catalog import Catalog, Key, Relation, label
from jtc.cardinality.columns import Column
from jtc.cardinality.conditions import NOT_NULL, NULL, Condition, Cut, Cuts, after, among, before, joined
from jtc.cardinality.sql import constants, tree
from jtc.cardinality.sql.tree import Literals, Name, Node, Query, UnsupportedError
from jtc.tasks.sql.predicates import COMPARISONS, KINDS

_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "<>", "<>": "="}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "single": lambda number: float(np.float32(number)),
    "padded": lambda text: text.rstrip(" "),
    "uuid": str.lower,
}


class Schema:
    """`unusable` says why a column is not among `columns`. `rows` has the tables that a source counted."""

    def __init__(
        self,
        spellings: Mapping[str, str],
        columns: Sequence[Column],
        unusable: Mapping[Key, str],
        rows: Mapping[str, int],
    ) -> None:
        self.spellings, self.columns, self.unusable, self.rows = spellings, columns, unusable, rows
        self.numbers = {(column.table, column.name): number for number, column in enumerate(columns)}
        tables = {*spellings.values()} or {""}
        default = None if len(tables) > 1 else Relation((*tables,))
        self.catalog = Catalog(spellings, [*self.numbers, *unusable], default)

    def proven(self, relation: Relation, condition: Condition) -> tuple[float, float]:
        """The least and the greatest count that a query can have."""
        if relation.keys or relation.tables[0] not in self.rows:
            return 0, 0 if condition is False else math.inf
        return _frechet(self.columns, self.rows[relation.tables[0]], condition)

    def bind(self, query: Query) -> tuple[Relation, Condition]:
        if query.distinct:
            raise UnsupportedError("COUNT(DISTINCT)")
        scope = self.catalog.scope(query)
        relation, clauses = scope.joins(query)
        # Equal columns are one column, and it is never NULL.
        usable = [[key for key in keys if key in self.numbers] for keys in relation.keys]
        first = {key: keys[0] for keys in usable for key in keys}

        def number_of(name: Name) -> int:
            key = scope.key(name)
            if key not in self.numbers:
                raise UnsupportedError("a column that it cannot model", f"{label(key)}: {self.unusable[key]}")
            return self.numbers[first.get(key, key)]

        parts = [self._where(node, True, literals, number_of) for node, literals in clauses]
        return relation, joined(
            True, [*parts, *(among(self.numbers[keys[0]], NOT_NULL) for keys in usable if keys)]
        )

    def _where(
        self, node: Node, truth: bool, literals: Literals, number_of: Callable[[Name], int]
    ) -> Condition:
        """The rows for which a node has this truth. Where it is NULL, it has neither."""
        if isinstance(node, tree.Comparison):
            sign, given = node.sign if truth else _OPPOSITES[node.sign], node.constant(literals)
            if not isinstance(node.operand, Name):
                return _compare_constants(node.operand(literals), sign, given)
            column = self.columns[number := number_of(node.operand)]
            if not column.sorts and sign not in ("=", "<>"):
                raise UnsupportedError(
                    "a range of text that does not sort by code point", f"That is so in {column.name}."
                )
            if given is None:
                return False
            return among(number, conditions.compared(sign, *extent(column, node.operand, given)))
        if isinstance(node, tree.Group):
            parts = [self._where(part, truth, literals, number_of) for part in node.parts]
            return joined(node.needs_all == truth, parts)
        if isinstance(node, tree.Not):
            return self._where(node.part, not truth, literals, number_of)
        if isinstance(node, tree.Is):
            rows = self._where(node.part, node.truth, literals, number_of)
            return rows if truth else conditions.opposite(rows)
        if isinstance(node, tree.IsNull):
            if not isinstance(node.operand, Name):
                return (node.operand(literals) is None) == truth
            return among(number_of(node.operand), NULL if truth else NOT_NULL)
        if isinstance(node, tree.Member):
            column, listed = self.columns[number := number_of(node.operand)], node.constants(literals)
            return among(number, _members(column, node.operand, [None] if listed is None else listed, truth))
        if (number := number_of(node.left)) != number_of(node.right) or node.left.casts != node.right.casts:
            raise UnsupportedError("a comparison of two columns")
        return among(number, NOT_NULL if truth else ())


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
    extents = [extent(column, name, given) for given in listed if given is not None]
    inside = conditions.covered((conditions.compared("=", *ends) for ends in extents), 1)
    if truth:
        return inside
    return () if None in listed else conditions.others(inside, NOT_NULL if listed else conditions.EVERYTHING)


def extent(column: Column, name: Name, given: Any) -> tuple[Cut, Cut]:
    """Where the values that equal a constant start and stop."""
    if not (column.values or column.counted):
        raise UnsupportedError(
            "a column whose values the log never names", f"Give a source for {column.name}."
        )
    value = constants.value_of(given, column.kind) if column.values else 0  # All NULL, so of any type.
    if value is None:
        holds = (
            f"{column.name} holds {KINDS[column.kind]}, so it cannot be compared with {str(given)[:40]!r}."
        )
        raise UnsupportedError("a constant of another type than its column", holds)
    if column.values and column.quoted_as and isinstance(given, str):
        value = _CONVERSIONS[column.quoted_as](value)
    for cast in name.casts:
        keeps_values = cast == column.kind or (cast, column.kind) == ("day", "date")
        if not (keeps_values or (cast == "whole" and column.kind != "text" and column.step == 1)):
            raise UnsupportedError("a cast that may change a value", f"It is on {column.name}.")
    if "day" in name.casts and math.isfinite(value):
        days, rest = divmod(value, constants.DAY)
        return before((days + bool(rest)) * constants.DAY), before((days + 1) * constants.DAY)
    return before(value), after(value)


def _compare_constants(left: Any, sign: str, right: Any) -> bool:
    """As in WHERE 1 = 1."""
    if left is None or right is None:
        return False
    try:
        operator.lt(left, right)
    except TypeError:
        raise UnsupportedError("a comparison of constants of two types") from None
    return COMPARISONS[sign](left, right)
