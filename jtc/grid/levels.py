"""Levels are any Python objects. This gives each a JSON form that is the same in every process."""

import dataclasses
import enum
import functools
import json
import math
import numbers
import re
from collections.abc import Mapping
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True, repr=False)
class Described:
    """Stands in for an object that JSON cannot hold, such as an estimator, after loading."""

    text: str

    def __repr__(self) -> str:
        return self.text


INACTIVE = Described("inactive")  # The level of an axis that a cell does not use.


def is_number(level: Any) -> bool:
    return isinstance(level, numbers.Real) and not isinstance(level, bool)


def is_inactive(level: Any) -> bool:
    return isinstance(level, Described) and level == INACTIVE


def encode(level: Any) -> Any:
    """The JSON form of a level. `1`, `1.0` and `True` stay distinct, as do tuples and lists."""
    if isinstance(level, enum.Enum):
        return {"object": str(level)}
    if isinstance(level, np.bool_ | np.number | np.str_):
        level = level.item()
    if isinstance(level, float) and not math.isfinite(level):
        return {"float": repr(level)}
    if level is None or isinstance(level, bool | int | float | str):
        return level
    if isinstance(level, list):
        return [encode(item) for item in level]
    if isinstance(level, tuple):
        return {"tuple": [encode(item) for item in level]}
    if isinstance(level, Mapping):
        return {
            "dict": sorted(([encode(name), encode(item)] for name, item in level.items()), key=json.dumps)
        }
    return {"object": _describe(level)}


def decode(stored: Any) -> Any:
    match stored:
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(decode(item) for item in items)
        case {"dict": pairs}:
            return {decode(name): decode(item) for name, item in pairs}
        case {"object": text}:
            return Described(text)
        case list():
            return [decode(item) for item in stored]
    return stored


def identity(level: Any) -> str:
    """Text that is equal for equal levels of the same type."""
    return json.dumps(encode(level))


def lookup_key(level: Any) -> str | int:
    """Equal only for one level. Different objects can share a description, as two lambdas do."""
    text = identity(level)
    return id(level) if '{"object":' in text else text


def _describe(level: Any) -> str:
    """Like `repr`, but whole and free of memory addresses."""
    if isinstance(level, np.ndarray):
        return f"array({level.tolist()})"
    if isinstance(level, set | frozenset):
        return f"{{{', '.join(sorted(map(_spell, level)))}}}"
    if isinstance(level, functools.partial):
        return f"partial{_spell((level.func, level.args, level.keywords))}"
    if hasattr(level, "__qualname__"):
        return f"{getattr(level, '__module__', '')}.{level.__qualname__}"
    if hasattr(level, "get_params"):
        # An estimator's own repr is abridged, and changes with scikit-learn's settings.
        settings = ", ".join(f"{name}={_spell(item)}" for name, item in level.get_params(deep=False).items())
        return f"{type(level).__name__}({settings})"
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(level))


def _spell(level: Any) -> str:
    return repr(decode(encode(level)))
