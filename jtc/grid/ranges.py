"""`Float` and `Int`: axes that take any number between two ends."""

import dataclasses
import decimal
import functools
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from jtc.errors import InputError, check_choice, check_flag, check_number
from jtc.grid.levels import is_number

_LARGEST, _MOST_STEPS, _FINE_STEPS = 1e150, 2**53, 1001
_SLACK = 1e-6  # Of a step: what arithmetic or printing may have done to a value.
SINGLE_PRECISION = 2**-23  # Of a value: what a trip through float32 may have done to it.
_DIGITS = 3  # Of a range's width: finer values than that differ in nothing that a table could show.
_COARSEST_ROUNDING = 0.05  # Of a range. Any farther, and a round number is a choice of its own.


@dataclasses.dataclass(frozen=True, repr=False)
class Range:
    """The numbers from `low` to `high`, both included."""

    low: float
    high: float
    log: bool = False
    step: float | None = None
    _number: ClassVar[type] = float

    def __post_init__(self) -> None:
        name = type(self).__name__
        for field in ("low", "high", *["step"] * (self.step is not None or self._number is int)):
            given = getattr(self, field)
            check_number(f"{name}'s {field}", given)
            if abs(given) > (_MOST_STEPS if self._number is int else _LARGEST):
                raise InputError(f"{name}'s {field} is too large: {given!r}.")
            if self._number is int and given != int(given):
                raise InputError(f"{name}'s {field} must be a whole number, not {given!r}. Use jtc.Float.")
            object.__setattr__(self, field, self._number(given))
        check_flag(f"{name}'s log", self.log)
        if self.low > self.high:
            raise InputError(f"{self} has its ends reversed: low must not be above high.")
        if self.log and self.low <= 0:
            raise InputError(f"{self} is on a log scale, so low must be above 0.")
        if self.step is not None and (self.step <= 0 or self.high - self.low > self.step * _MOST_STEPS):
            raise InputError(f"{self} needs a step above 0, and fewer than 2**53 of them.")

    def __repr__(self) -> str:
        usual_step = 1 if self._number is int else None
        options = ", log=True" * (self.log is True) + f", step={self.step!r}" * (self.step != usual_step)
        return f"{type(self).__name__}({self.low!r}, {self.high!r}{options})"

    @functools.cached_property
    def count(self) -> float:
        """How many values there are. Infinite with no step."""
        if self.step is None:
            return math.inf if self.low < self.high else 1
        return math.floor((self.high - self.low) / self.step + _SLACK * (self._number is float)) + 1

    def holds(self, values: Any) -> Any:
        """Whether each of `values` is in the range."""
        if self.step is None:
            return (self.low <= values) & (values <= self.high)
        return np.abs(self.nearest(values) - values) <= _SLACK * min(self.step, 1)

    def nearest(self, values: Any) -> Any:
        """The range's nearest value to each of `values`."""
        if self.step is not None:
            steps = np.minimum(np.maximum(np.rint((values - self.low) / self.step), 0), self.count - 1)
            # Rounded, so that three steps of 0.1 are 0.3.
            values = np.round(self.low + steps * self.step, self._decimals) + 0.0
        return np.minimum(np.maximum(values, float(self.low)), self.high)

    def is_rounding(self, told: float, asked: float) -> bool:
        """Whether `told` is `asked` with fewer digits, or to the nearest 5. Few steps are never rounded."""
        _, digits, exponent = decimal.Decimal(f"{told:.7g}").normalize().as_tuple()
        reach = 10.0 ** int(exponent) * (2.5 if digits[-1] == 5 else 1) + SINGLE_PRECISION * abs(asked)
        is_near = self.holds(told) and abs(self.shares(told) - self.shares(asked)) <= _COARSEST_ROUNDING
        return self.count > _FINE_STEPS and is_near and abs(told - asked) < reach

    def value(self, coordinate: float) -> Any:
        """`coordinate` as the Python number that a user gets."""
        return self._number(coordinate)

    def rounded(self, value: float) -> Any:
        """`value` with no more digits than matter."""
        if self.step is not None or self.low == self.high:
            return self.value(value)
        places = _DIGITS - 1 - math.floor(math.log10(value if self.log else self.high - self.low))
        options = (round(value + nudge * 10.0**-places, places) for nudge in (0, 1, -1))
        return float(next((option for option in options if self.holds(option)), value))

    @property
    def middle(self) -> Any:
        """The value halfway along the range's scale."""
        return self.value(self.nearest(float(f"{self.from_shares(0.5):.12g}")))

    def shares(self, values: Any) -> Any:
        """Where each of `values` lies on the range's scale, from 0 to 1."""
        low, high = self._scaled(self.low), self._scaled(self.high)
        return (self._scaled(values) - low) / (high - low or 1)

    def from_shares(self, shares: Any) -> Any:
        """The values at these `shares`."""
        return self.nearest(self._between(self.low, self.high, shares))

    def sample(self, count: int, random: np.random.Generator) -> np.ndarray:
        """`count` draws of `random`, uniform on the scale. The end steps are as likely as the others."""
        half = (self.step or 0) / 2
        low = max(self.low - half, self.low / 2) if self.log else self.low - half
        return self.nearest(self._between(low, self.nearest(self.high) + half, random.random(count)))

    def spread(self, most: int) -> np.ndarray:
        """Every value if there are at most `most`, and else up to that many, evenly spaced."""
        if self.count <= most:
            return self.nearest(self.low + np.arange(self.count) * float(self.step or 0))
        return np.unique(self.from_shares(np.linspace(0, 1, most)))

    def to_json(self) -> dict[str, Any]:
        """The range as plain data."""
        return {"type": self._number.__name__, **dataclasses.asdict(self)}

    @functools.cached_property
    def _decimals(self) -> int:
        exponents = (decimal.Decimal(repr(number)).as_tuple().exponent for number in (self.low, self.step))
        return min(max(0, *(-int(exponent) for exponent in exponents)), 150) * (self._number is float)

    def _scaled(self, values: Any) -> Any:
        return np.log(values) if self.log else values

    def _between(self, low: float, high: float, shares: Any) -> Any:
        if self.log:
            inner = np.exp((1 - shares) * math.log(low) + shares * math.log(high))
        else:
            inner = (1 - shares) * low + shares * high
        return np.where(shares <= 0, float(low), np.where(shares >= 1, float(high), inner))


Entry = np.ndarray | Range  # What a part of a grid takes on one axis: some levels, or a range.


class Float(Range):
    """An axis that takes any number between two ends.

    Args:
      low: the least value.
      high: the greatest value, which is included.
      log: search on a log scale. `low` must then be above 0.
      step: if given, the values are `low` plus whole steps.

    Examples:
      >>> space = {"lr": Float(1e-5, 0.1, log=True), "dropout": Float(0, 0.5, step=0.1)}
    """


@dataclasses.dataclass(frozen=True, repr=False)
class Int(Range):
    """An axis that takes whole numbers. `low`, `high`, `log` and `step` are as for `Float`."""

    step: int = 1
    _number: ClassVar[type] = int


def from_json(stored: Mapping[str, Any]) -> Range:
    kind = {"float": Float, "int": Int}[stored["type"]]
    return kind(stored["low"], stored["high"], stored["log"], stored["step"])


def from_ends(given: Mapping[str, Any]) -> Range:
    """From a user's `low`, `high`, `log` and `step`. Whole numbers give an `Int`."""
    for key in given:
        check_choice("key", key, ("low", "high", "log", "step"))
    if missing := [key for key in ("low", "high") if key not in given]:
        raise InputError(f"A range needs {' and '.join(missing)}.")
    numbers = {key: value for key, value in given.items() if key != "log" and (key, value) != ("step", None)}
    for key, value in numbers.items():
        check_number(key, value)
    check_flag("log", given.get("log", False))
    kind = Int if all(isinstance(value, int) for value in numbers.values()) else Float
    return kind(**numbers, log=given.get("log", False))


def is_finite_number(level: Any) -> bool:
    return is_number(level) and abs(level.item() if isinstance(level, np.generic) else level) <= _LARGEST
