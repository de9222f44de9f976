"""What the commands on a study share, and the flags that say what a study seeks."""

import io
import os
import re
import sys
from collections.abc import Iterable
from typing import Any

from jtc import doubts
from jtc.cli import compile_cache
from jtc.cli.command import Given, Option
from jtc.errors import InputError

FOLDER = Option("DIR", "the study's folder", required=True)
SEED = Option("--seed=N", "of the search", int, 0)
TARGET_OPTIONS = (
    Option("--target=NAME[:min|:max][,...]", "the values to optimise"),
    Option("--limit=NAME<=NUMBER", "or NAME>=NUMBER: a trial beyond it cannot be the best", repeatable=True),
    Option("--cost=NAME", "the value that says what a trial cost, such as seconds"),
    Option("--fidelity=NAME", "a parameter whose highest level is the real thing, such as epochs"),
)


def begin() -> dict[str, str]:
    """Leaves any GPU to the trials. Gives the environment as the user had it, for their commands."""
    environment = {name: value for name, value in os.environ.items() if name not in compile_cache.ADDED}
    os.environ["JAX_PLATFORMS"] = "cpu"
    if isinstance(sys.stdout, io.TextIOWrapper):  # A level may lie outside the output's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    return environment


def assignments(texts: Iterable[str], form: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for text in texts:
        name, sign, value = text.partition("=")
        if not (name and sign):
            raise InputError(f"Cannot read {text!r}. Write {form}.")
        if values.setdefault(name, value) != value:
            raise InputError(f"{name!r} is given twice.")
    return values


def target(given: Given) -> dict[str, Any]:
    """The options of a `Search` that the flags give."""
    options = {
        "objectives": None if given.target is None else _objectives(given.target),
        "limits": _limits(given.limit) or None,
        "cost": given.cost,
        "fidelity": given.fidelity,
    }
    return {name: value for name, value in options.items() if value is not None}


def _objectives(text: str) -> dict[str, str]:
    from jtc.tables import directions

    said: dict[str, bool | None] = {}
    for part in doubts.names(text) or [text]:
        name, way = directions.split(part)
        if not name or name in said or (way is None and ":" in name):
            raise InputError(f"Cannot read {part!r} in --target. Write NAME:min or NAME:max, each name once.")
        said[name] = directions.by_name(name) if way is None else way
    return {name: "max" if way else "min" for name, way in directions.known(said).items()}


def _limits(texts: Iterable[str]) -> dict[str, tuple[float | None, float | None]]:
    limits: dict[str, tuple[float | None, float | None]] = {}
    for text in texts:
        match = re.fullmatch(r"\s*(\S.*?)\s*(<=|>=)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*", text)
        if not match:
            raise InputError(f"Cannot read --limit={text!r}. Write it in quotes, as in --limit='memory<=8'.")
        low, high = limits.get(match[1], (None, None))
        limits[match[1]] = (low, float(match[3])) if match[2] == "<=" else (float(match[3]), high)
    return limits
