"""Turns constant expressions into functions of a query's literals and of their column's type."""

import datetime
import decimal
import functools
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from dateutil.relativedelta import relativedelta

from jtc.errors import needing
from jtc.sql import types
from jtc.sql.tree import Constant, Literals, Scientific, UnsupportedError
from jtc.sql.types import Type, Typed

with needing("sql", "SQL"):
    from sqlglot import exp

# By sqlglot's names. It calls a real FLOAT.
_CASTS = dict.fromkeys(("SMALLINT", "INT", "BIGINT"), "integer") | dict.fromkeys(("TEXT", "VARCHAR"), "text")
_CASTS |= {"FLOAT": "real", "BPCHAR": "char", "USERDEFINED": "enum"}
_CASTS |= {name.upper(): name for name in ("decimal", "double", "boolean", "uuid")}
_CASTS |= {name.upper(): name for name in ("date", "timestamp", "timestamptz")}
_ARITHMETIC = {exp.Add: operator.add, exp.Sub: operator.sub, exp.Mul: operator.mul}
_EXACT = decimal.Context(prec=38, traps=[decimal.Inexact, decimal.InvalidOperation])  # DuckDB's most digits.
_UNITS = ("years", "months", "weeks", "days", "hours", "minutes", "seconds")
_CONSTRUCTS = {
    "a subquery": (exp.Query, exp.Exists),
    "LIKE": (exp.Like, exp.ILike, exp.Escape),
    "a regular expression": (exp.RegexpLike, exp.RegexpILike, exp.SimilarTo, exp.Glob),
    "a parameter in place of a constant": (exp.Parameter, exp.Placeholder),
    "the current time": (exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentTime),
    "CASE": (exp.Case,),
    "a collation of its own": (exp.Collate,),
    "a row of several values": (exp.Tuple,),
    "division": (exp.Div, exp.IntDiv, exp.Mod),
    "arithmetic on a column": (*_ARITHMETIC, exp.Neg),
    "a cast that may change a value": (exp.Cast,),
}


def unsupported(node: Any) -> UnsupportedError:
    for reason, classes in _CONSTRUCTS.items():
        if isinstance(node, classes):
            return UnsupportedError(reason)
    if isinstance(node, exp.Func) and not isinstance(node, exp.Binary):
        name = node.name if isinstance(node, exp.Anonymous) else node.sql_name()
        return UnsupportedError(f"the function {name.upper()}")
    return UnsupportedError(f"an expression of the kind {type(node).__name__}")


def target_of(declared: Any) -> str:
    """The type that a cast names, as types.py calls it."""
    name = getattr(declared.this, "name", str(declared.this))
    if name not in _CASTS or (declared.expressions and name not in ("DECIMAL", "VARCHAR")):
        raise UnsupportedError(f"a cast to {name}" + " with a precision" * (name in _CASTS))
    return _CASTS[name]


def is_date_of(node: Any) -> bool:
    """DATE(x), with no other argument."""
    return type(node) in (exp.Date, exp.TsOrDsToDate) and len([*node.iter_expressions()]) == 1


def constant(node: Any) -> Constant:
    if isinstance(node, exp.Literal):
        place = int(node.this)
        return lambda literals, column: _literal(literals[place], column)
    if isinstance(node, exp.Null | exp.Boolean):
        return lambda *_: node.this
    if isinstance(node, exp.Paren):
        return constant(node.this)
    if isinstance(node, exp.Neg):
        return _applied(lambda _, x: x.copy_negate() if isinstance(x, Decimal) else -x, constant(node.this))
    if type(node) is exp.Cast:
        return _cast_to(node.to, constant(node.this))
    if is_date_of(node):
        return _applied(lambda column, given: _cast("date", column, given), constant(node.this))
    if isinstance(node, exp.Interval):
        return _applied(lambda _, amount: _interval(f"{amount} {node.text('unit')}"), constant(node.this))
    if combine := _ARITHMETIC.get(type(node)):
        return _applied(functools.partial(_arithmetic, combine), constant(node.left), constant(node.right))
    raise unsupported(node)


def array(node: Any) -> Constant:
    """ARRAY[1, 2] or '{1,2}', with any casts."""
    if isinstance(node, exp.Paren):
        return array(node.this)
    if type(node) is exp.Cast and node.to.is_type("array") and node.to.expressions:
        return _cast_to(node.to.expressions[0], array(node.this))
    return _applied(_elements, listed(node.expressions) if isinstance(node, exp.Array) else constant(node))


def listed(nodes: list[Any]) -> Constant:
    constants = list(map(constant, nodes))
    return lambda literals, column: [each(literals, column) for each in constants]


def _literal(given: Any, column: Type) -> Any:
    """1e-3 is a decimal in PostgreSQL, and a double in DuckDB."""
    return float(given) if isinstance(given, Scientific) and column.engine == "duckdb" else given


def _applied(function: Callable[..., Any], *arguments: Constant) -> Constant:
    def value(literals: Literals, column: Type) -> Any:
        given = [argument(literals, column) for argument in arguments]
        try:
            return None if any(each is None for each in given) else function(column, *given)
        except (TypeError, ValueError, ArithmeticError) as error:
            shown = " and ".join(str(each)[:40] for each in given)
            raise UnsupportedError("a cast or a sum that is in doubt", f"It is of {shown}.") from error

    return value


def _cast_to(declared: Any, inner: Constant) -> Constant:
    target, sizes = target_of(declared), [constant(part.this) for part in declared.expressions]
    return _applied(lambda *given: _cast(target, *given), inner, *sizes)


def _cast(target: str, column: Type, given: Any, *sizes: int) -> Any:
    """Raises a ValueError unless PostgreSQL and DuckDB agree on the result."""
    kind = types.KIND_OF[target]
    if given is None or isinstance(given, list):
        return given and [_cast(target, column, each, *sizes) for each in given]
    if kind == "text" and isinstance(given, str) and getattr(given, "type", target) == target:
        if not sizes or len(given) <= sizes[0]:
            (text := Typed(given)).type = target
            return text
    elif kind == "boolean" and str(given).strip().lower() in types.TRUTHS:
        return types.TRUTHS[str(given).strip().lower()]
    elif kind == "date" and given in ("infinity", "-infinity"):
        return str(given)
    elif kind == "date" and (moment := types.moment_of(given)):
        if target == "timestamptz":
            return column.in_zone(moment)
        if not moment.tzinfo:
            return moment.date() if target == "date" else moment
    elif kind == "number" and (number := types.number_of(given)) is not None:
        if target in ("real", "double"):
            value = column.floating(float(number) if isinstance(given, str) else number, target == "real")
            return np.float32(value) if target == "real" else value
        if isinstance(number, int | Decimal):
            digits = 0 if target == "integer" else (*sizes, 0)[1] if sizes else None
            digits = 3 if digits is None and column.engine == "duckdb" else digits
            unit = Decimal(number) if digits is None else Decimal(1).scaleb(-digits)
            rounded = Decimal(number).quantize(unit, decimal.ROUND_HALF_UP, decimal.Context(prec=1000))
            return int(rounded) if target == "integer" else rounded
    raise ValueError(given)


def _interval(text: str) -> relativedelta:
    words = text.lower().split()
    amounts: dict[str, Any] = {}
    for amount, word in zip(words[::2], words[1::2], strict=True):
        [unit] = [unit for unit in _UNITS if unit.startswith(word.removesuffix("s")) and unit not in amounts]
        amounts[unit] = int(amount)
    return relativedelta(**amounts)


def _arithmetic(combine: Callable[[Any, Any], Any], column: Type, left: Any, right: Any) -> Any:
    if (kinds := {type(left), type(right)}) <= {int, Decimal, Scientific}:
        if column.engine == "sqlite" and kinds != {int}:  # It has no decimals.
            return combine(column.floating(left, False), column.floating(right, False))
        with decimal.localcontext(_EXACT):
            exact = combine(Decimal(left), Decimal(right))
        return int(exact) if kinds == {int} else exact
    if type(left) is datetime.date and type(right) is int and combine is not operator.mul:
        return combine(left, datetime.timedelta(days=right))
    moment = types.moment_of(left)
    if not (moment and isinstance(right, relativedelta)) or (moment.tzinfo and column.zone != "UTC"):
        raise TypeError(right)
    return combine(moment.astimezone(datetime.UTC) if moment.tzinfo else moment, right)


def _elements(_: Type, text: Any) -> list[Any]:
    """Those of an array. In its text, NULL is a value only in quotes."""
    if isinstance(text, list):
        kinds = {type(each) for each in text} - {type(None)}
        if len(kinds) > 1 and not kinds <= {int, Decimal}:  # One would be converted to another.
            raise UnsupportedError("an array of constants of several types")
        return text
    if not (isinstance(text, str) and text.startswith("{") and text.endswith("}")):
        raise ValueError(text)
    found = re.findall(r'"((?:[^"\\]|\\.)*)"?|([^,\s"{}][^,"{}]*)', text, re.DOTALL)
    texts = [(re.sub(r"(?s)\\(.)", r"\1", quoted or bare.rstrip()), bare) for quoted, bare in found]
    return [None if bare.rstrip().upper() == "NULL" else text for text, bare in texts]
