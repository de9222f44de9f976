"""A predicate axis: a column, compared in several ways with several thresholds."""

import contextlib
import dataclasses
import datetime
import decimal
import math
import operator
import re
from typing import Any, Literal

import numpy as np

from jtc.errors import InputError
from jtc.space.levels import is_number

Kind = Literal["number", "text", "date", "boolean"]
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
EQUALITIES = ("=", "<>")
_ALIASES = {"==": "=", "!=": "<>"}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
LOOKS_LIKE_A_DATE = re.compile(
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?[- .]+{_MONTH}[- .,]+\d{{2,4}}"
    rf"|{_MONTH}[ .]+\d\d?,? \d{{4}})([ T,].*)?",
    re.IGNORECASE,
)
KINDS = {"number": "numbers", "text": "text", "date": "dates (as in 2024-01-31)", "boolean": "True or False"}


@dataclasses.dataclass(frozen=True)
class Predicate:
    """`thresholds` ascend, in the form that `threshold_of` gives."""

    column: str
    kind: Kind
    comparisons: tuple[str, ...]
    thresholds: tuple[Any, ...]

    @property
    def levels(self) -> list[tuple[str, Any]]:
        """Every threshold for one comparison, then for the next, so that counts rise or fall steadily."""
        return [(comparison, threshold) for comparison in self.comparisons for threshold in self.thresholds]


def comparison_of(given: Any) -> str:
    comparison = _ALIASES.get(given, given) if isinstance(given, str) else None
    if comparison not in COMPARISONS:
        raise InputError(f"Unknown comparison {given!r}. Choose from: {' '.join(COMPARISONS)}")
    return comparison


def kind_of(value: Any, column: str) -> Kind:
    """The kind of a column that holds `value`. SQLite has no type for dates, and keeps them as ISO text."""
    if isinstance(value, bool):
        return "boolean"
    if is_number(value) or isinstance(value, decimal.Decimal):
        return "number"
    if isinstance(value, str):
        return "date" if _ISO_DATE.fullmatch(value) else "text"
    if isinstance(value, datetime.date):
        return "date"
    raise InputError(f"The column {column!r} holds {type(value).__name__}, not numbers, text or dates.")


def threshold_of(value: Any, kind: Kind, column: str) -> Any:
    """`value` in a form that JSON holds and that sorts as in SQL. A date is ISO text, in UTC."""
    if isinstance(value, np.generic):
        value = value.astype("datetime64[us]").item() if isinstance(value, np.datetime64) else value.item()
    if kind == "number" and isinstance(value, decimal.Decimal):
        value = float(value)
    if kind == "number" and is_number(value) and math.isfinite(value):
        return value
    if kind == "boolean" and isinstance(value, str) and value.casefold() in ("true", "false"):
        return value.casefold() == "true"
    if (kind == "text" and isinstance(value, str)) or (kind == "boolean" and isinstance(value, bool)):
        return value
    if kind == "date" and isinstance(value, str | datetime.date):
        with contextlib.suppress(ValueError):
            moment = datetime.datetime.fromisoformat(value if isinstance(value, str) else value.isoformat())
            if moment.tzinfo:
                moment = moment.astimezone(datetime.UTC).replace(tzinfo=None)
            return moment.isoformat(" ").removesuffix(" 00:00:00")
    raise InputError(f"The column {column!r} holds {KINDS[kind]}, so {value!r} cannot be its threshold.")


def as_moment(column: str, engine: str) -> str:
    """SQL that spells ISO dates held as text in one way, so that they sort as moments."""
    zeros = f"substr('0000-00-00 00:00:00.000000', length({column}) + 1)"
    full = f"substr(replace({column}, 'T', ' ') || {zeros}, 1, 26)"
    if engine != "sqlite":
        return full
    in_utc = f"strftime('%Y-%m-%d %H:%M:%f', {column}) || '000'"
    return f"CASE WHEN substr({column}, 11) GLOB '*[-+Z]*' THEN {in_utc} ELSE {full} END"


def bound_like(sample: Any, threshold: Any, kind: Kind) -> Any:
    """What to bind for a threshold, given a value from its column."""
    if kind != "date":
        return threshold
    moment = datetime.datetime.fromisoformat(threshold)
    if isinstance(sample, str):
        return moment.isoformat(sample[10]) if len(sample) > 10 else threshold
    return moment.replace(tzinfo=datetime.UTC) if getattr(sample, "tzinfo", None) else moment
