"""Makes each column's distribution: counted in a source, or guessed from the constants of a log."""

import bisect
import collections
import dataclasses
import datetime
import decimal
import itertools
import math
import re
import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jtc.cardinality.catalog import Key
from jtc.cardinality.columns import Column
from jtc.cardinality.conditions import AFTER_NULL, END, START, Cut, after, before
from jtc.cardinality.sql import constants
from jtc.errors import InputError
from jtc.io import parsing
from jtc.tasks.sql.predicates import LOOKS_LIKE_A_DATE, Kind

if TYPE_CHECKING:
    from jtc.tasks.sql.distributions import Value

_ORDERED_BINS, _NAMED_BINS = 96, 1000
_RARE = 0.02  # The first guess at NULL, or at values that a log never names, beside a value that it does.
_STEPS = {"number": (1, 0.1, 0.01), "date": (constants.DAY, 1_000_000), "boolean": (1,), "text": ()}
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d\b|\d{4}-\d\d-\d\dT")
_CONVERTING = {("postgres", "single", "number"), ("postgres", "padded", "text")}
_FLAGS = ({"true", "false"}, {"t", "f"})


def counted(key: Key, found: Sequence["Value"], rows: int, column_type: str, engine: str) -> Column:
    """Raises an InputError that says what the column holds, if jtc cannot model that."""
    given = [_plain(each.value, column_type, engine) for each in found]
    kind = _kind_of_values(given)
    # NaN is above all numbers in PostgreSQL and DuckDB.
    values = [math.inf if value != value else constants.value_of(value, kind) for value in given]
    totals: dict[Any, np.ndarray] = collections.defaultdict(lambda: np.zeros(3))
    for value, each in zip(values, found, strict=True):  # Spellings of one date or one flag add up.
        totals[value] += each[1:]
    known = sorted(totals)
    at, between, slots = np.array([*map(totals.get, known), np.zeros(3)]).T
    weights = np.concatenate([[rows - at.sum() - between.sum()], np.ravel([between, at], "F")[:-1]])
    quoted_as = column_type * ((engine, column_type, kind) in _CONVERTING)
    if found and isinstance(found[0].value, uuid.UUID):
        quoted_as = "uuid"
    return Column(
        *key,
        kind,
        known,
        weights,
        slots,
        _step(known, kind),
        counted=True,
        sorts=kind != "text" or values == sorted(values),
        quoted_as=quoted_as,
    )


def guessed(key: Key, given: Sequence[Any], casts: set[str]) -> Column:
    """From the constants that a log compares it with. Its rows are taken to lie where those do."""
    kinds = collections.Counter(map(_kind_of_constant, given))
    # In a column of names, some may look like numbers or dates.
    is_text = "text" in casts or kinds["text"] > sum(not isinstance(each, str) for each in given)
    kind: Kind = "text" if is_text or not kinds else kinds.most_common(1)[0][0]
    uses = collections.Counter(constants.value_of(each, kind) for each in given)
    uses = collections.Counter(
        {value: n for value, n in uses.items() if value not in (None, math.inf, -math.inf)}
    )
    if kind == "boolean":
        return Column(*key, kind, [0, 1], np.array([_RARE, 0, 1, 0, 1, 0]), np.zeros(3), 1)
    named, most = sorted(uses), _guessed_bins(kind) // 2
    running = np.cumsum([0, *map(uses.get, named)])
    chosen = (
        np.searchsorted(running[1:], np.linspace(0, running[-1], most))
        if len(named) > most
        else range(len(named))
    )
    places = np.array(sorted({*chosen}), int)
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
        slots = np.array(
            [0, *(round((b - a) / step) - 1 if step else 0 for a, b in itertools.pairwise(known)), 0]
        )
        slots = slots[: len(between)].astype(float)
        room = np.where(slots > 0, np.minimum(slots, 10), 10 * (not step))
        room[[0, -1]] = 1
        at, between = at + 0.1 * usual * bool(step), between + np.maximum(0.1 * room, _RARE / 10) * usual
    weights = np.concatenate([[_RARE * between.mean()], np.ravel([between, [*at, 0]], "F")[:-1]])
    return Column(*key, kind, known, weights, slots, step)


def loosened(column: Column, given: Sequence[Any]) -> Column:
    """A counted column as a first guess, with room for the constants that it did not hold."""
    named = {constants.value_of(each, column.kind) for each in given} - {None, math.inf, -math.inf}
    if column.values and column.kind != "text":
        named = {value for value in named if not column.values[0] <= value <= column.values[-1]}
    new = sorted(named - {*column.values})
    new = new[:: len(new) // (_NAMED_BINS if column.kind == "text" else _ORDERED_BINS // 4) + 1]
    values = sorted([*column.values, *new])
    cuts = [START, AFTER_NULL, *(cut for value in values for cut in (before(value), after(value))), END]
    weights = np.diff([column.weight_before(cut) for cut in cuts])
    opened = [
        0,
        1,
        -1,
        *(2 * bisect.bisect_left(values, value) + side for value in new for side in (1, 2, 3)),
    ]
    weights[opened] += _RARE * weights.sum() / len(opened)
    old_gaps = [bisect.bisect_left(column.values, value) for value in values] + [len(column.values)]
    return dataclasses.replace(
        column, values=values, weights=weights, slots=column.slots[old_gaps], counted=False
    )


def binned(column: Column, cuts: collections.Counter[Cut], has_ranges: bool) -> Column:
    """With bins that are narrow where the rows lie, and where the log cuts the column."""
    uses = np.zeros(len(column.weights) + 1)
    for cut, count in cuts.items():
        uses[column.locate(cut)[0]] += count * (len(cut) > 1)
    smooth = column.kind in ("number", "date") or has_ranges
    if not cuts:
        edges = np.array([], int)
    elif np.count_nonzero(column.weights) <= (
        _ORDERED_BINS if column.counted else _guessed_bins(column.kind) + 2
    ):
        edges = np.arange(len(column.weights))
    else:
        marks = np.linspace(0, 1, _ORDERED_BINS // 3)
        starts = [np.searchsorted(share.cumsum(), marks * share.sum()) for share in (uses, column.weights)]
        # A value that is asked for by name, or that has many rows, gets a bin of its own.
        by_name = [cut for cut, _ in cuts.most_common() if cut[2:] == (True,) and (2, cut[1], False) in cuts]
        own = np.array(
            [column.locate(cut)[0] - 1 for cut in by_name[: 2 * _ORDERED_BINS if smooth else _NAMED_BINS]],
            int,
        )
        edges = np.concatenate([*starts, starts[1] + 1, own, own + 1])
    return dataclasses.replace(
        column, edges=np.unique(edges.clip(0, len(column.weights))).tolist(), smooth=smooth
    )


def _roundest(low: float, high: float, otherwise: float) -> float:
    """The number with the fewest digits that lies between two."""
    rounded = (round((low + high) / 2, digits) for digits in range(-18, 18))
    return next((number for number in rounded if low < number < high), otherwise)


def _guessed_bins(kind: Kind) -> int:
    return _NAMED_BINS if kind == "text" else 2 * _ORDERED_BINS


def _plain(value: Any, column_type: str, engine: str) -> Any:
    if column_type == "single":  # DuckDB rounds a constant to the column, and PostgreSQL widens the column.
        return float(np.float32(value) if engine == "postgres" else str(np.float32(value)))
    if isinstance(value, decimal.Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, uuid.UUID):
        return str(value)
    return value.rstrip(" ") if column_type == "padded" else value


def _kind_of_values(values: Sequence[Any]) -> Kind:
    types = set(map(type, values))
    if types <= {bool} and values:
        return "boolean"
    if types <= {int, float}:
        return "number"
    if types <= {datetime.date, datetime.datetime}:
        return "date"
    if types != {str}:
        names = " and ".join(sorted(kind.__name__ for kind in types))
        raise InputError(f"It holds {names}, and not just numbers, text, dates or booleans.")
    if any({value.casefold() for value in values} == flags for flags in _FLAGS):
        return "boolean"
    if all(_ISO_DAY.match(value) and constants.moment_of(value) for value in values):
        return "date"
    dates = list(filter(LOOKS_LIKE_A_DATE.fullmatch, values))
    if len(dates) > 0.9 * len(values):
        odd = next(value for value in values if not (_ISO_DAY.match(value) and constants.moment_of(value)))
        raise InputError(f"It holds dates, and {odd[:40]!r} is not written as in 2024-01-31 18:30:00.")
    return "text"


def _kind_of_constant(given: Any) -> Kind:
    if not isinstance(given, str):
        return (
            "boolean" if isinstance(given, bool) else "date" if isinstance(given, datetime.date) else "number"
        )
    if _ISO_DAY.match(given):
        return "date"
    is_number = constants.value_of(given, "number") is not None and not parsing.CODE.fullmatch(given)
    return "number" if is_number else "text"


def _step(values: Sequence[Any], kind: Kind) -> float:
    for step in _STEPS[kind]:
        if all(abs(math.remainder(value, step)) < 1e-6 * step for value in values if math.isfinite(value)):
            return step
    return 0
