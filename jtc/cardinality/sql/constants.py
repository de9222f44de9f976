"""Turns constant expressions into functions of a query's literals, and literals into a column's values."""

import csv
import datetime
import decimal
import math
import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from dateutil.relativedelta import relativedelta
from sqlglot import exp

from jtc.cardinality.columns import microseconds
from jtc.cardinality.sql.tree import Constant, Literals, UnsupportedError
from jtc.tasks.sql.predicates import Kind

DAY = 86_400_000_000  # In microseconds, as dates are held.
TRUTHS = dict.fromkeys(("t", "true", "y", "yes", "on", "1"), True)
TRUTHS |= dict.fromkeys(("f", "false", "n", "no", "off", "0"), False)
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)
_ARITHMETIC = {exp.Add: operator.add, exp.Sub: operator.sub, exp.Mul: operator.mul}
_UNITS = ("years", "months", "weeks", "days", "hours", "minutes", "seconds")
_CONSTRUCTS = {
    "a subquery": (exp.Query, exp.Exists),
    "LIKE": (exp.Like, exp.ILike, exp.Escape),
    "a regular expression": (exp.RegexpLike, exp.RegexpILike, exp.SimilarTo, exp.Glob),
    "a parameter in place of a constant": (exp.Parameter, exp.Placeholder),
    "the current time": (exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentTime),
    "CASE": (exp.Case,),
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


def cast_of(node: exp.Cast) -> str:
    """What a cast makes of a value, or "" if that is not known."""
    target, types = node.to, exp.DataType
    if target.is_type("date"):
        return "day"
    if target.is_type(*types.TEMPORAL_TYPES) and not target.is_type("time", "timetz"):
        return "date"
    if target.is_type("boolean"):
        return "boolean"
    if target.is_type(*types.NUMERIC_TYPES):
        return "whole" if target.is_type(*types.INTEGER_TYPES) else "number"
    is_text = target.is_type(*types.TEXT_TYPES, "bpchar", "uuid") or target.this == types.Type.USERDEFINED
    return "text" if is_text else ""


def constant(node: Any) -> Constant:
    if isinstance(node, exp.Literal):
        return operator.itemgetter(int(node.this))
    if isinstance(node, exp.Null | exp.Boolean):
        return lambda _: node.this
    if isinstance(node, exp.Paren):
        return constant(node.this)
    if isinstance(node, exp.Neg):
        return _applied(operator.neg, constant(node.this))
    if isinstance(node, exp.Cast) and (cast := cast_of(node)):
        return _applied(_cast(cast, node), constant(node.this), *_scale(node))
    if type(node) in (exp.Date, exp.TsOrDsToDate) and not any(
        map(node.args.get, ("zone", "expressions", "format"))
    ):
        return _applied(_day, constant(node.this))
    if isinstance(node, exp.Interval):
        return _applied(lambda amount: _interval(f"{amount} {node.text('unit')}"), constant(node.this))
    if combine := _ARITHMETIC.get(type(node)):
        return _applied(lambda *pair: _arithmetic(combine, *pair), constant(node.left), constant(node.right))
    raise unsupported(node)


def array(node: Any) -> Constant:
    """ARRAY[1, 2] or '{1,2}', with any casts."""
    while isinstance(node, exp.Paren | exp.Cast):
        node = node.this
    if isinstance(node, exp.Array):
        return listed(node.expressions)
    return _applied(_elements, constant(node))


def listed(nodes: list[Any]) -> Constant:
    constants = list(map(constant, nodes))
    return lambda literals: [each(literals) for each in constants]


def value_of(given: Any, kind: Kind) -> Any:
    """A constant as a column of that kind holds it, or None if it does not fit."""
    if kind == "text":
        return given if isinstance(given, str) else None
    if kind == "date":
        if isinstance(given, str) and given.lstrip("+-") == "infinity":
            return float(given)
        moment = moment_of(given)
        return None if moment is None else microseconds(moment)
    if isinstance(given, str):
        text = given.strip()
        if kind == "boolean":
            return TRUTHS.get(text.lower())
        if not _NUMBER.fullmatch(text):
            return None
        return int(text) if text.lstrip("+-").isdecimal() and len(text) < 40 else float(text)
    return given if isinstance(given, int | float) and not math.isnan(given) else None


def moment_of(given: Any) -> datetime.datetime | None:
    """In UTC. Text must be ISO, since 01/02/2024 has two readings."""
    if not isinstance(given, str | datetime.date):
        return None
    try:
        moment = datetime.datetime.fromisoformat(str(given).strip().removesuffix(" UTC"))
        return moment.astimezone(datetime.UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None


def _applied(function: Callable[..., Any], *arguments: Constant) -> Constant:
    def value(literals: Literals) -> Any:
        given = [argument(literals) for argument in arguments]
        try:
            return None if None in given else function(*given)
        except (TypeError, ValueError, ArithmeticError, csv.Error) as error:
            shown = " and ".join(repr(each)[:40] for each in given)
            raise UnsupportedError("a constant that cannot be read", f"It is made of {shown}.") from error

    return value


def _scale(node: exp.Cast) -> list[Constant]:
    """The 2 of NUMERIC(10, 2)."""
    return [constant(part.this) for part in node.to.expressions[1:2] if node.to.is_type("decimal")]


def _cast(cast: str, node: exp.Cast) -> Callable[..., Any]:
    if cast in ("day", "date"):
        return lambda given: (
            given if str(given).endswith("infinity") else (_day if cast == "day" else _moment)(given)
        )
    if cast == "text":
        return str

    def number(given: Any, digits: int | None = 0 if cast == "whole" else None) -> Any:
        if (value := value_of(given, "boolean" if cast == "boolean" else "number")) is None:
            raise ValueError(given)
        if digits is not None and not isinstance(value, int):
            unit = decimal.Decimal(1).scaleb(-digits)
            return float(decimal.Decimal(str(value)).quantize(unit, decimal.ROUND_HALF_UP))
        return np.format_float_positional(value, trim="-") if is_real else value

    is_real = node.to.is_type("float")  # Left as text, which takes the precision of its column.
    return number


def _moment(given: Any) -> datetime.datetime:
    if (moment := moment_of(given)) is None:
        raise ValueError(given)
    return moment


def _day(given: Any) -> datetime.date:
    return _moment(given).date()


def _interval(text: str) -> relativedelta:
    words = text.lower().split()
    amounts: dict[str, Any] = {}
    for amount, word in zip(words[::2], words[1::2], strict=True):
        [unit] = [unit for unit in _UNITS if unit.startswith(word.removesuffix("s"))]
        amounts[unit] = int(amount)
    return relativedelta(**amounts)


def _arithmetic(combine: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if isinstance(left, int | float) and isinstance(right, int | float):
        exact = combine(decimal.Decimal(str(left)), decimal.Decimal(str(right)))  # 0.06 + 0.01 is 0.07.
        return int(exact) if isinstance(left, int) and isinstance(right, int) else float(exact)
    if type(left) is datetime.date and isinstance(right, int):
        right = relativedelta(days=right)
    if not isinstance(right, relativedelta):
        raise TypeError(right)
    return combine(_moment(left), right)


def _elements(text: str) -> list[str | None]:
    """Those of a PostgreSQL array. NULL is a value only in quotes."""
    if not (isinstance(text, str) and text.startswith("{") and text.endswith("}")):
        raise ValueError(text)
    found = re.findall(r'"((?:[^"\\]|\\.)*)"|([^,\s"{}](?:[^,"{}]*[^,\s"{}])?)', text, re.DOTALL)
    return [
        None if bare.upper() == "NULL" else bare or re.sub(r"\\(.)", r"\1", quoted) for quoted, bare in found
    ]
