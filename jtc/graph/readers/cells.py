"""Numbers, dates, headings and totals as people write them."""

import datetime
import functools
import math
import re
from collections.abc import Sequence
from typing import Any

import dateutil.parser
import numpy as np

from jtc.errors import InputError
from jtc.io import parsing

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_CURRENCY = re.compile(r"[$€£¥]|(?<=\d )[A-Z]{3}$")
_DATE_SHAPE = re.compile(
    r"(\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{1,4}|\d{1,2}[-. ]+[A-Za-z]{3,9}[-., ]+\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2}\w{0,2},? \d{4})([T ,]+\d{1,2}:.*)?"
)
ZONE = r"(?:Z|(?P<zone>[+-]\d\d):(?P<zone_minutes>\d\d))?"
# As in XML Schema, which has what `datetime` lacks: any year, a zone with no time, and the hour 24.
_ISO_DATE = re.compile(
    r"(?P<day>-?\d{4,9}-\d\d(?:-\d\d)?)"
    rf"(?:T(?P<time>(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?|24:00:00(?:\.0+)?))?{ZONE}",
    re.ASCII,
)
ID_HEADING = re.compile(r"(?i:(^|[\W_])(id|code|key|zip|sku)$|^id[\W_])|[a-z](Id|ID|Code|Key)$")
_FIGURE = re.compile(r"[-+]?[$€£¥]? ?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+|[%$€£¥]|[A-Z]{3})?")
_TOTAL = re.compile(r"(.* )?(sub-?)?totals?\b.*|sum|summe|gesamt|celkem|totale|average|mean", re.IGNORECASE)


def plain(row: Sequence[str]) -> list[str]:
    return [cell.lower().replace(" ", "").replace("_", "").replace("-", "") for cell in row]


def names_total(row: Sequence[str]) -> bool:
    """Whether a row has only figures and a label such as Total, which is also the name of a firm."""
    if not any(map(_TOTAL.match, row)):
        return False
    labels = [x for x in row if not (parsing.is_missing(x) or x.lower() == "all" or is_figure(x))]
    is_bare = len(labels) == 1 or (len(labels) == 2 and "" in row)  # A subtotal also names its group.
    return is_bare and any(_TOTAL.fullmatch(x.rstrip(":")) for x in labels) and any(map(is_figure, row))


def is_figure(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text))


def role(column: Sequence[str]) -> str:
    """What a column beside a link's two ends would hold."""
    if any(map(looks_like_date, column)):
        return "date"
    return "weight" if all(is_figure(text) or parsing.is_missing(text) for text in column) else "relation"


def amounts(column: Sequence[str], decimal_mark: str | None = None) -> list[float | None]:
    """Numbers, which may name a currency: NaN for a missing value, and None for other text."""
    return parsing.numbers([_CURRENCY.sub("", text).strip() for text in column], decimal_mark)


def looks_like_date(text: str) -> bool:
    return bool(_DATE_SHAPE.fullmatch(text) or (text.count("-") > 1 and _iso_days(text) is not None))


def days(date: Any) -> float:
    """Days since 1970, for a date or its text. NaN for a missing value."""
    if isinstance(date, str):
        return _parsed_days(date.strip())
    if not isinstance(date, datetime.date):
        raise InputError(f"{date!r} is not a date. Write it as YYYY-MM-DD.")
    if not isinstance(date, datetime.datetime):
        date = datetime.datetime.combine(date, datetime.time())
    return (date.replace(tzinfo=date.tzinfo or datetime.UTC) - _EPOCH) / datetime.timedelta(days=1)


def _iso_days(text: str) -> float | None:
    if not (parts := _ISO_DATE.fullmatch(text)):
        return None
    try:
        day = int(np.datetime64(parts["day"], "D").astype(int))
    except ValueError:
        return None
    hours, minutes, seconds = map(float, (parts["time"] or "0:0:0").split(":"))
    if zone := parts["zone"]:
        hours, minutes = hours - int(zone), minutes - int(zone[0] + parts["zone_minutes"])
    return (86400 * day + 3600 * hours + 60 * minutes + seconds) / 86400


@functools.lru_cache(maxsize=2**16)
def _parsed_days(text: str) -> float:
    if parsing.is_missing(text):
        return math.nan
    if (moment := _iso_days(text)) is not None:
        return moment
    # A text that names its year first is never year, day, month.
    orders = [False] if re.match(r"\d{4}", text) else [False, True]
    try:
        # Two defaults show whether the text names a year at all.
        readings = {
            dateutil.parser.parse(text, default=datetime.datetime(year, 1, 1), dayfirst=dayfirst)
            for dayfirst in orders
            for year in (2000, 2004)
        }
        if len({reading.year for reading in readings}) > 1:
            raise ValueError(text)
        moments = {days(reading) for reading in readings}
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a date. Write it as YYYY-MM-DD.") from None
    if len(moments) > 1:
        raise InputError(f"The date {text!r} could have its day or its month first. Write it as YYYY-MM-DD.")
    return moments.pop()
