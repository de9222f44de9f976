"""A predicate axis: a column, compared in several ways with several thresholds."""

import contextlib
import dataclasses
import datetime
import decimal
import math
import operator
import re
from typing import Any

import numpy as np

from jtc.errors import InputError
from jtc.grid.levels import is_number
from jtc.sql.types import KINDS, Kind, moment_of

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
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
LOOKS_LIKE_A_DATE = re.compile(
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?[- .]+{_MONTH}[- .,]+\d{{2,4}}"
    rf"|{_MONTH}[ .]+\d\d?,? \d{{4}})([ T,].*)?",
    re.IGNORECASE,
)


@dataclasses.dataclass(frozen=True)
class Predicate:
    """`thresholds` ascend, in the form that `threshold_of` gives.

    `zone` is the session's, for a column with time zones. `collation` names an order that is not that of code
    points, in which only the source can place a threshold.
    """

    column: str
    kind: Kind
    comparisons: tuple[str, ...]
    thresholds: tuple[Any, ...]
    zone: str
    collation: str

    @property
    def levels(self) -> list[tuple[str, Any]]:
        """Every threshold for one comparison, then for the next, so that counts rise or fall steadily."""
        return [(comparison, threshold) for comparison in self.comparisons for threshold in self.thresholds]

    def threshold(self, given: Any) -> Any:
        """As `threshold_of` gives it. Of times with no offset, only the grid's own are known to be in UTC."""
        threshold = threshold_of(given, self.kind, self.column)
        if self.zone != "UTC" and not (given in self.thresholds or getattr(moment_of(given), "tzinfo", None)):
            raise InputError(
                f"The session's time zone is {self.zone}, so {given!r} needs an offset, such as +00."
            )
        return threshold


def comparison_of(given: Any) -> str:
    comparison = _ALIASES.get(given, given) if isinstance(given, str) else None
    if comparison not in COMPARISONS:
        raise InputError(f"Unknown comparison {given!r}. Choose from: {' '.join(COMPARISONS)}")
    return comparison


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
