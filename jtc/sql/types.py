"""The types, collations and casts for which jtc compares as a source does. All others are refused by name.

A constant has the Python type of its SQL type: int, Decimal, float, np.float32, bool, date, datetime or
`Typed` text. A plain str is a quoted constant, which takes the type of the column that it meets.
"""

import bisect
import contextlib
import datetime
import importlib
import math
import re
import uuid
import zoneinfo
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import numpy as np

from jtc.sql.tree import UnsupportedError

Kind = Literal["number", "text", "date", "boolean"]
KINDS = {"number": "numbers", "text": "text", "date": "dates (as in 2024-01-31)", "boolean": "True or False"}
# A "number" is whole or floating, value by value, as in SQLite. The long ones have more than 15 digits.
KIND_OF: dict[str, Kind] = {
    **dict.fromkeys(("number", "integer", "long integer", "decimal", "long decimal"), "number"),
    **dict.fromkeys(("real", "double"), "number"),
    **dict.fromkeys(("text", "char", "enum", "uuid", "text of dates"), "text"),
    **dict.fromkeys(("date", "timestamp", "coarse timestamp", "timestamptz"), "date"),
    "boolean": "boolean",
}
# The casts that keep a column's values apart and in order, besides that to its own type.
_WIDER = {"integer": "decimal double", "long integer": "integer decimal", "boolean": "integer"}
_WIDER |= {"decimal": "double", "real": "double", "date": "timestamp", "coarse timestamp": "timestamp"}
_WIDER |= dict.fromkeys(("char", "enum", "text of dates"), "text")
TRUTHS = dict.fromkeys(("t", "true", "y", "yes", "on", "1"), True)
TRUTHS |= dict.fromkeys(("f", "false", "n", "no", "off", "0"), False)
DAY = 86_400_000_000  # In microseconds, as dates are held.
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d{1,3})?|inf(inity)?)", re.IGNORECASE | re.ASCII)
_MOMENT = re.compile(r"\d{4}-?\d\d-?\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)? ?(Z|[-+][\d:]+)?)?")
_EPOCH = datetime.datetime(1970, 1, 1)


class Typed(str):
    """Text that was cast, as in 'a'::bpchar."""

    type = "text"


class Type(NamedTuple):
    """How a source compares a column with a constant."""

    name: str
    engine: str = ""  # postgres, duckdb, sqlite or other. Files and logs have none.
    zone: str = "UTC"  # The session's.
    collation: str = ""  # Its name, unless it sorts by code point.
    is_blind: bool = False  # Whether the collation may take two different texts for equal.
    scale: float = math.inf  # The decimals that a quoted number keeps, or -1 if it is not read as jtc would.

    @property
    def kind(self) -> Kind:
        return KIND_OF[self.name]

    def check_order(self, is_range: bool) -> None:
        if self.is_blind:
            raise UnsupportedError(f"text under {self.collation}, which may ignore letter case")
        if self.collation and is_range:
            raise UnsupportedError(f"a range under {self.collation}, which does not sort by code point")

    def check_list(self, listed: Sequence[Any]) -> None:
        """PostgreSQL rounds the numbers of some lists to a real column, and widens the column for others."""
        is_real = (self.name, self.engine) == ("real", "postgres")
        numbers = (x for x in listed if isinstance(x, int | float | Decimal))
        if is_real and any(_rounded(x, True) != x for x in numbers):
            raise UnsupportedError("a list of unquoted numbers for a column of the type real")

    def cast(self, target: str, is_whole: bool) -> "Type":
        """The type of a cast of this column, which `is_whole` if it holds whole numbers or days."""
        if (not self.engine or self.name == "number") and "real" not in (target, self.name):  # It is a guess.
            if KIND_OF[target] == self.kind and (is_whole or target not in ("integer", "date")):
                return self
        elif target in _WIDER.get(self.name, "").split():
            return self if self.name == "long integer" else self._replace(name=target)
        elif target == self.name and (target, self.engine) != ("decimal", "duckdb"):  # It keeps 3 decimals.
            return self
        raise UnsupportedError(f"a cast of a column from {self.name} to {target}")

    def value(self, given: Any, held: Sequence[Any] = ()) -> Any:
        """A constant among the ascending values that the column holds, or None if it is of another kind."""
        if isinstance(given, Typed) and self.engine and given.type != self.name.removesuffix(" of dates"):
            raise UnsupportedError(f"a cast to {given.type} for a column of the type {self.name}")
        number = number_of(given)
        if isinstance(given, str) and number is not None and _decimals(number) > self.scale:
            raise UnsupportedError("a quoted number that the column's type would change")
        if self.kind == "text":
            return self._text(given, held)
        if self.kind == "date":
            return self._moment(given)
        if self.kind == "boolean":
            return TRUTHS.get(str(given).strip().lower())
        return None if number is None else self._number(number, isinstance(given, str), held)

    def floating(self, number: Any, is_real: bool) -> float:
        """SQLite and DuckDB may round a long literal to the wrong side, so they convert it themselves."""
        is_sqlite = self.engine == "sqlite"
        literal = format(number, "f") if isinstance(number, Decimal) and number.is_finite() else ""
        if self.engine in ("sqlite", "duckdb") and len(literal) > (6 if is_sqlite or is_real else 15):
            driver = importlib.import_module("sqlite3" if is_sqlite else "duckdb")
            with contextlib.closing(driver.connect(":memory:")) as empty:
                sql = f"SELECT CAST({literal} AS {'REAL' if is_real else 'DOUBLE'})"
                return empty.execute(sql).fetchone()[0]
        return _rounded(number, is_real)

    def in_zone(self, moment: datetime.datetime) -> datetime.datetime:
        """A time with no offset is in the session's zone. Engines differ where that gives none or two."""
        if moment.tzinfo or self.zone == "UTC":
            return moment.replace(tzinfo=moment.tzinfo or datetime.UTC)
        with contextlib.suppress(LookupError, ValueError, OSError):
            local = moment.replace(tzinfo=zoneinfo.ZoneInfo(self.zone))
            if moment.year >= 1970 and local.utcoffset() == local.replace(fold=1).utcoffset():
                return local
        raise UnsupportedError("a time that is in doubt in the session's zone", f"Give {moment} an offset.")

    def day(self, given: Any) -> tuple[Any, Any]:
        """The first value whose date is a constant, and the first that is later."""
        first = moment_of(given)
        if first is None or first.tzinfo or first.time() != datetime.time.min or first.year == 9999:
            raise UnsupportedError("a column cast to the type date, and a constant that is no plain date")
        if self.name == "text of dates" and str(given) == str(first.date()):
            return str(given), f"{given}~"
        if self.kind != "date":
            raise UnsupportedError(f"a cast of a column from {self.name} to date")
        return self._moment(first), self._moment(first + datetime.timedelta(days=1))

    def _number(self, number: Any, is_quoted: bool, held: Sequence[Any]) -> Any:
        is_floating = isinstance(number, float | np.float32)
        # Beside a real, DuckDB rounds any narrower column to one too.
        is_narrowed = self.name == "real" or (isinstance(number, np.float32) and self.name != "double")
        if is_floating and (self.name.startswith("long") or (is_narrowed and self.engine == "duckdb")):
            raise UnsupportedError(f"a floating-point constant for a column of the type {self.name}")
        is_real = self.name == "real" and (is_quoted or self.engine != "postgres")
        value: Any = _rounded(number, is_real)
        if self.name in ("real", "double") or (self.engine == "sqlite" and isinstance(number, Decimal)):
            is_literal = not is_quoted or self.engine == "sqlite"
            if is_literal and _holds(held, value, 2**-21 if is_real else 2**-50):
                value = self.floating(number, is_real)
            is_exact = math.isfinite(value)  # NaN is held as infinity.
        elif self.name != "long decimal" and abs(value) < 1e38 and number == int(number):
            value, is_exact = int(number), self.engine != "sqlite" or abs(number) < 2**63
        else:
            is_exact = self.name != "long decimal" and (is_floating or Decimal(repr(value)) == number)
        if not is_exact and _holds(held, value, 2**-52 * (abs(value) >= 2**53)):
            raise UnsupportedError("a number that double precision cannot tell from a value of its column")
        return value

    def _text(self, given: Any, held: Sequence[Any]) -> str | None:
        if isinstance(given, str) and self.name != "uuid":
            return given.rstrip(" " * (self.name == "char"))
        if isinstance(given, str):
            with contextlib.suppress(ValueError):
                return str(uuid.UUID(given))
        moment = moment_of(given)  # DuckDB would cast the column to the constant's type.
        if self.name == "text of dates" and self.engine != "duckdb" and moment and not moment.tzinfo:
            spelt = moment.isoformat(held[0][10:11] or " ", "microseconds")[: len(held[0])]
            return spelt + "~" * (moment_of(spelt) != moment)  # In the column's spelling, or just after.
        return None

    def _moment(self, given: Any) -> float | None:
        if given in ("infinity", "-infinity"):
            return float(given)
        if (moment := moment_of(given)) is None:
            return None
        is_quoted = isinstance(given, str)
        if self.name == "timestamptz":
            moment = self.in_zone(moment)
        elif moment.tzinfo and (self.zone != "UTC" or (is_quoted and self.engine and moment.utcoffset())):
            raise UnsupportedError("an offset for a column without a time zone")
        elif is_quoted and self.name == "date" and moment.time() != datetime.time.min:
            raise UnsupportedError("a quoted time of day for a column of the type date")
        elif is_quoted and self.name == "coarse timestamp" and moment.microsecond:
            raise UnsupportedError("a quoted time with more precision than its column's type")
        return microseconds(moment)


def plain(kind: Kind) -> Type:
    """For a column of which only the kind is known."""
    return Type("timestamp" if kind == "date" else kind)


def number_of(given: Any) -> Any:
    if isinstance(given, str):
        if not _NUMBER.fullmatch(text := given.strip()):
            return None
        return int(text) if text.lstrip("+-").isdecimal() and len(text) < 39 else Decimal(text)
    return given if isinstance(given, int | float | Decimal | np.float32) and given == given else None


def moment_of(given: Any) -> datetime.datetime | None:
    """Text must be ISO, since 01/02/2024 has two readings."""
    if isinstance(given, str | datetime.date):
        with contextlib.suppress(ValueError):
            if _MOMENT.fullmatch(text := str(given).strip().replace(" UTC", "Z")):
                return datetime.datetime.fromisoformat(text)
    return None


def microseconds(moment: str | datetime.date) -> int:
    """A time, or its ISO text, as a column holds it: since 1970, in UTC."""
    read = datetime.datetime.fromisoformat(str(moment))
    epoch = _EPOCH.replace(tzinfo=read.tzinfo and datetime.UTC)
    return (read - epoch) // datetime.timedelta(microseconds=1)


def _rounded(number: Any, is_real: bool) -> float:
    value = float(number)
    with np.errstate(over="ignore"):
        return float(np.float32(value)) if is_real else value


def _decimals(number: int | Decimal) -> int:
    return len(format(Decimal(number), "f").partition(".")[2].rstrip("0"))


def _holds(held: Sequence[Any], value: float, tolerance: float) -> bool:
    """Whether one of the ascending values is that close to this one, as a share of it."""
    low, high = sorted((value * (1 - tolerance), value * (1 + tolerance)))
    return bisect.bisect_left(held, low) < bisect.bisect_right(held, high)
