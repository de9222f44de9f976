"""Optuna's distributions as ranges and levels, and their values in both directions."""

import functools
import zlib
from typing import Any

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from jtc.errors import InputError
from jtc.grid.axis import MAX_LEVELS
from jtc.grid.ranges import Float, Int, Range, is_finite_number
from jtc.optuna.conditions import Entry

_range = functools.lru_cache(4096)(lambda kind, *arguments: kind(*arguments))


def entry_of(distribution: BaseDistribution) -> Entry | None:
    """None if no axis can hold it. A choice is its number if it has one, and else its place, as "#2"."""
    if isinstance(distribution, CategoricalDistribution):
        levels: dict[Any, None] = {}
        for place, choice in enumerate(distribution.choices):
            is_new_number = is_finite_number(choice) and float(choice) not in levels  # type: ignore[arg-type, unused-ignore]
            levels[float(choice) if is_new_number else f"#{place}"] = None  # type: ignore[arg-type, unused-ignore]
        return tuple(levels) if len(levels) <= MAX_LEVELS else None
    if not isinstance(distribution, FloatDistribution | IntDistribution):
        return None
    kind = Int if isinstance(distribution, IntDistribution) else Float
    try:
        return _range(kind, distribution.low, distribution.high, bool(distribution.log), distribution.step)
    except InputError:
        return None


def level_of(value: Any, distribution: BaseDistribution, entry: Entry) -> Any:
    number = distribution.to_internal_repr(value)
    return float(number) if isinstance(entry, Range) else entry[int(number)]


def value_of(level: Any, distribution: BaseDistribution, entry: Entry) -> Any:
    """The inverse of `level_of`."""
    if isinstance(entry, Range):
        return entry.value(entry.nearest(float(level)))
    return distribution.to_external_repr(entry.index(level))


def middle(entry: Entry) -> Any:
    return entry.middle if isinstance(entry, Range) else entry[len(entry) // 2]


def unplanned(name: str, entry: Entry, seed: int, turn: int) -> Any:
    """A level for a parameter that the search does not know yet. A range's first `turn` is its middle.

    Later turns spread out, so that workers that start together differ without seeing one another.
    """
    random = np.random.default_rng([seed, zlib.crc32(name.encode(errors="replace"))])
    if not isinstance(entry, Range):
        return entry[random.permutation(len(entry))[turn % len(entry)]]
    return entry.from_shares((0.5 + turn * random.uniform(0.2, 0.8)) % 1) if turn else middle(entry)
