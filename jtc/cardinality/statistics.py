"""Makes each column's distribution: counted in a source, or guessed from the constants of a log."""

import bisect
import collections
import contextlib
import dataclasses
import datetime
import itertools
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from jtc.cardinality.catalog import Key
from jtc.cardinality.columns import Column
from jtc.errors import InputError
from jtc.io import parsing
from jtc.sql import types
from jtc.sql.conditions import AFTER_NULL, END, START, Cut, after, before
from jtc.sql.predicates import ISO_DATE, LOOKS_LIKE_A_DATE
from jtc.sql.types import Kind, Type

_ORDERED_BINS, _NAMED_BINS = 96, 1000
_RARE = 0.02  # The first guess at NULL, or at values that a log never names, beside a value that it does.
_STEPS = {"number": (1, 0.1, 0.01), "date": (types.DAY, 1_000_000), "boolean": (1,), "text": ()}


def counted(
    key: Key, type_: Type, found: Iterable[tuple[Any, int, int, int]], rows: int, filled: int
) -> Column:
    """From `reading.distribution`. Rows that it does not account for may hold any values."""
    found = list(found)
    type_ = _refined(type_, [value for value, *_ in found])
    totals: dict[Any, np.ndarray] = collections.defaultdict(lambda: np.zeros(3))
    for value, *counts in found:  # Values that a double cannot tell apart add up.
        totals[_held(value, type_)] += counts
    known, rest = sorted(totals), filled * (not found)
    at, between, slots = np.array([*map(totals.get, known), [0, rest, rest]]).T
    weights = np.concatenate([[rows - at.sum() - between.sum()], np.ravel([between, at], "F")[:-1]])
    return Column(*key, type_, known, weights, slots, _step(known, type_.kind), counted=True)


def guessed(key: Key, given: Sequence[Any], casts: set[str]) -> Column:
    """From the constants that a log compares it with. Its rows are taken to lie where those do."""
    kinds = collections.Counter(map(_kind_of_constant, given))
    # In a column of names, some may look like numbers or dates.
    unquoted = sum(not isinstance(each, str) for each in given)
    is_text = bool(casts & {"text", "char", "enum", "uuid"}) or kinds["text"] > unquoted
    kind: Kind = "text" if is_text or not kinds else kinds.most_common(1)[0][0]
    uses = collections.Counter(_named(type_ := types.plain(kind), given))
    if kind == "boolean":
        return Column(*key, type_, [0, 1], np.array([_RARE, 0, 1, 0, 1, 0]), np.zeros(3), 1)
    named, most = sorted(uses), _guessed_bins(kind) // 2
    running = np.cumsum([0, *map(uses.get, named)])
    places = np.arange(len(named))
    if len(named) > most:
        places = np.unique(np.searchsorted(running[1:], np.linspace(0, running[-1], most)))
    known, step = [named[place] for place in places], _step(named, kind)
    at = np.diff(running)[places].astype(float)
    between = (running[[*places, -1]] - running[[0, *(places + 1)]]).astype(float)
    if kind == "number" and not step and len(named) > most:
        # A constant that is used once is arbitrary. A round number beside it is likelier to hold rows.
        halfway = [known[0], *((a + b) / 2 for a, b in itertools.pairwise(known)), known[-1]]
        for place in np.flatnonzero(at[1:-1] == 1) + 1:
            known[place] = _roundest(halfway[place], halfway[place + 1], otherwise=known[place])
            at[place] = running[-1] / len(known)
    if kind == "text":
        slots = np.diff([-1, *places, len(named)]).astype(float)
        # After Good and Turing, unseen values are like those seen once.
        between += _RARE + (at == 1).sum() / len(between)
    else:
        usual = running[-1] / max(len(known), 1) or 1
        inner = (round((b - a) / step) - 1 if step else 0 for a, b in itertools.pairwise(known))
        slots = np.array([0, *inner, 0], float)[: len(between)]
        room = np.where(slots > 0, np.minimum(slots, 10), 10 * (not step))
        room[[0, -1]] = 1
        at, between = at + 0.1 * usual * bool(step), between + np.maximum(0.1 * room, _RARE / 10) * usual
    weights = np.concatenate([[_RARE * between.mean()], np.ravel([between, [*at, 0]], "F")[:-1]])
    return Column(*key, type_, known, weights, slots, step)


def loosened(column: Column, given: Sequence[Any]) -> Column:
    """A counted column as a first guess, with room for the constants that it did not hold."""
    named = {*_named(column.type, given)}
    if column.values and column.type.kind != "text":
        named = {value for value in named if not column.values[0] <= value <= column.values[-1]}
    new = sorted(named - {*column.values})
    new = new[:: len(new) // (_NAMED_BINS if column.type.kind == "text" else _ORDERED_BINS // 4) + 1]
    values = sorted([*column.values, *new])
    cuts = [START, AFTER_NULL, *(cut for value in values for cut in (before(value), after(value))), END]
    weights = np.diff([column.weight_before(cut) for cut in cuts])
    opened = [0, 1, -1, *(2 * bisect.bisect_left(values, x) + side for x in new for side in (1, 2, 3))]
    weights[opened] += _RARE * weights.sum() / len(opened)
    old_gaps = [bisect.bisect_left(column.values, value) for value in values] + [len(column.values)]
    slots = column.slots[old_gaps]
    return dataclasses.replace(column, values=values, weights=weights, slots=slots, counted=False)


def binned(column: Column, cuts: collections.Counter[Cut], has_ranges: bool) -> Column:
    """With bins that are narrow where the rows lie, and where the log cuts the column."""
    uses = np.zeros(len(column.weights) + 1)
    for cut, count in cuts.items():
        uses[column.locate(cut)[0]] += count * (len(cut) > 1)
    smooth = column.type.kind in ("number", "date") or has_ranges
    most = _ORDERED_BINS if column.counted else _guessed_bins(column.type.kind) + 2
    if not cuts:
        edges = np.array([], int)
    elif np.count_nonzero(column.weights) <= most:
        edges = np.arange(len(column.weights))
    else:
        marks = np.linspace(0, 1, _ORDERED_BINS // 3)
        starts = [np.searchsorted(share.cumsum(), marks * share.sum()) for share in (uses, column.weights)]
        # A value that is asked for by name, or that has many rows, gets a bin of its own.
        by_name = [cut for cut, _ in cuts.most_common() if cut[2:] == (True,) and (2, cut[1], False) in cuts]
        by_name = by_name[: 2 * _ORDERED_BINS if smooth else _NAMED_BINS]
        own = np.array([column.locate(cut)[0] - 1 for cut in by_name], int)
        edges = np.concatenate([*starts, starts[1] + 1, own, own + 1])
    edges = np.unique(edges.clip(0, len(column.weights)))
    return dataclasses.replace(column, edges=edges.tolist(), smooth=smooth)


def _roundest(low: float, high: float, otherwise: float) -> float:
    """The number with the fewest digits that lies between two."""
    rounded = (round((low + high) / 2, digits) for digits in range(-18, 18))
    return next((number for number in rounded if low < number < high), otherwise)


def _guessed_bins(kind: Kind) -> int:
    return _NAMED_BINS if kind == "text" else 2 * _ORDERED_BINS


def _named(type_: Type, given: Sequence[Any]) -> list[Any]:
    """The finite values among some constants."""
    values = []
    for each in given:
        with contextlib.suppress(InputError):
            values.append(type_.value(each))
    return [value for value in values if value not in (None, math.inf, -math.inf)]


def _refined(type_: Type, values: Sequence[Any]) -> Type:
    """What the values add to a declared type. Raises an InputError if jtc cannot model them."""
    name = type_.name
    if name in ("integer", "decimal"):
        exact = [Decimal(value) for value in values]
        long = (x for x in exact if len(x.as_tuple().digits) > 15)
        if any(abs(x) >= 10**15 or x != Decimal(f"{x:.14e}") for x in long):
            name = "long integer" if all(x.is_finite() and x == int(x) for x in exact) else "long decimal"
    elif type_.kind == "date" and not all(isinstance(value, datetime.date) for value in values):
        raise InputError("It holds a date outside the years 1 to 9999.")
    elif name == "text" and all(map(ISO_DATE.fullmatch, values)):
        spellings = {(len(value), value[10:11]) for value in values}
        name = "text of dates" if len(spellings) == 1 and not type_.collation else name
    elif name == "text" and not type_.engine:
        odd = [value for value in values if LOOKS_LIKE_A_DATE.fullmatch(value)]
        if len(odd) > 0.9 * len(values):
            odd.sort(key=lambda value: bool(ISO_DATE.fullmatch(value)))
            raise InputError(f"It holds dates, such as {odd[0][:40]!r}. Write all as in 2024-01-31 18:30:00.")
    return type_._replace(name=name)


def _held(value: Any, type_: Type) -> Any:
    if value != value:  # NaN is above all numbers in PostgreSQL and DuckDB.
        return math.inf
    if isinstance(value, Decimal):
        return int(value) if type_.name in ("integer", "long integer") else float(value)
    if type_.name == "uuid":
        return str(value)
    return types.microseconds(value) if type_.kind == "date" else value


def _kind_of_constant(given: Any) -> Kind:
    if not isinstance(given, str):
        return "boolean" if type(given) is bool else "date" if isinstance(given, datetime.date) else "number"
    if ISO_DATE.match(given):
        return "date"
    is_number = types.number_of(given) is not None and not parsing.CODE.fullmatch(given)
    return "number" if is_number else "text"


def _step(values: Sequence[Any], kind: Kind) -> float:
    for step in _STEPS[kind]:
        if all(abs(math.remainder(value, step)) < 1e-6 * step for value in values if math.isfinite(value)):
            return step
    return 0
