"""Reads a space file: jtc's own, or a sweep of Weights & Biases."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any

from jtc.errors import InputError
from jtc.grid import Grid
from jtc.grid.ranges import Int, from_ends
from jtc.io.files import PathLike
from jtc.tune import documents, sweep
from jtc.tune.sweep import Sweep

_EXAMPLE = '{"lr": {"low": 1e-5, "high": 0.1, "log": true}, "act": ["relu", "gelu"]}'


@dataclasses.dataclass(frozen=True)
class SpaceFile:
    """`notes` say what was understood in a way that the user may not expect."""

    grid: Grid
    notes: Sequence[str] = ()
    sweep: Sweep | None = None


def read(path: PathLike) -> SpaceFile:
    document = documents.read(path)
    try:
        found = sweep.read(document) if sweep.is_sweep(document) else None
        document, notes = (found.space, list(found.notes)) if found else (document, [])
        if not isinstance(document, list):
            return SpaceFile(Grid(_axes(document, notes)), notes, found)
        return SpaceFile(Grid([_axes(part, notes) for part in document or [None]]), notes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _axes(part: Any, notes: list[str]) -> dict[str, Any]:
    if not isinstance(part, Mapping) or not part:
        raise InputError(f"A space maps names to levels or ranges, as in {_EXAMPLE}, or is a list of such.")
    axes = {}
    for name, given in part.items():
        if not isinstance(name, str) or not name or not name.isprintable() or {"{", "}"} & set(name):
            raise InputError(f"The key {name!r} is no name for a parameter: write text, without braces.")
        try:
            axes[name] = from_ends(given) if isinstance(given, Mapping) else _levels(given)
        except InputError as error:
            raise InputError(f"In {name!r}: {error}") from None
        if isinstance(axes[name], Int) and (given["low"], given["high"]) == (0, 1):
            notes.append(
                f"{name} is 0 or 1, as its ends are whole numbers. Write 1.0 for the numbers between."
            )
    return axes


def _levels(given: Any) -> list[Any]:
    if not isinstance(given, list) or not given:
        raise InputError(
            f"{given!r:.60} is neither a list of levels nor a range with low and high. "
            "A fixed value is a list of one level."
        )
    try:
        text = json.dumps(given, allow_nan=False)
    except (TypeError, ValueError):
        raise InputError("A level is not finite. To pass inf or nan as text, put it in quotes.") from None
    if "\\u0000" in text.replace("\\\\", ""):
        raise InputError("A level has a NUL character, which no command can take.")
    return given
