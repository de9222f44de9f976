"""A parsed query, whose names are not yet resolved and whose constants are still to be filled in."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from jtc.errors import InputError

Literals = Sequence[Any]
Constant = Callable[[Literals, Any], Any]  # Given those and the `Type` of the column that it meets.


class UnsupportedError(InputError):
    """`reason` is the same for all queries with that fault, so that a log's summary can count them."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(f"Cannot estimate a query with {reason}. {detail}".strip())
        self.reason, self.detail = reason, detail


class Scientific(Decimal):
    """A literal with an exponent."""


class Name(NamedTuple):
    """A column, and the types that it is cast to, from the inside out."""

    qualifier: str
    name: str
    casts: tuple[str, ...] = ()


class Comparison(NamedTuple):
    operand: Name | Constant
    sign: str
    constant: Constant


class Member(NamedTuple):
    """IN, or = ANY."""

    operand: Name
    constants: Constant  # Gives a list.


class IsNull(NamedTuple):
    operand: Name | Constant


class Equal(NamedTuple):
    """Of two columns, as in a join."""

    left: Name
    right: Name


class Not(NamedTuple):
    part: "Node"


class Is(NamedTuple):
    """IS TRUE or IS FALSE, which is never NULL."""

    part: "Node"
    truth: bool


class Group(NamedTuple):
    needs_all: bool
    parts: Sequence["Node"]


Node = Comparison | Member | IsNull | Equal | Not | Is | Group


class Table(NamedTuple):
    schema: str
    name: str
    alias: str
    using: Sequence[str] = ()  # The columns that join it to the tables before it.


class Query(NamedTuple):
    """The AND of `clauses`. A bare condition has no tables."""

    tables: Sequence[Table]
    clauses: Sequence[tuple[Node, Literals]]
    shape: str = ""  # The text without its literals.
