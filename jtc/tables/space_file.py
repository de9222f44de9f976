"""The one reader of `--space` and `--grid`: JSON, YAML, a Weights & Biases sweep, or columns of levels."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jtc.errors import InputError
from jtc.grid import Grid
from jtc.grid.ranges import Int, Range, from_ends
from jtc.io import delimited, documents
from jtc.io.files import PathLike
from jtc.tables import records, wandb

_EXAMPLE = '{"lr": {"low": 1e-5, "high": 0.1, "log": true}, "act": ["relu", "gelu"]}'
_DOCUMENT = re.compile(r"(\s*#.*\n)*\s*([-[{]|.*:\s)")  # After any comments, a list or a key.


class SpaceFile(NamedTuple):
    parts: list[dict[Any, Any]]  # Each axis's levels or range. A conditional space has several parts.
    notes: list[str]  # What was understood in a way that the user may not expect.
    sweep: wandb.Sweep | None = None
    is_text: bool = False  # Its levels are a table's cells.


def read(path: PathLike) -> SpaceFile:
    document, is_text = _document(Path(path))
    notes: list[str] = []
    try:
        sweep = (
            wandb.read(documents.read(path, yes_is_true=True), notes) if wandb.is_sweep(document) else None
        )
        return SpaceFile(parts(sweep.space if sweep else document, notes), notes, sweep, is_text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_grid(path: PathLike) -> tuple[Grid, SpaceFile]:
    """With its levels as plain values that a study can store and a command can take."""
    file = read(path)
    try:
        found = [{name: _plain(name, x, file.is_text) for name, x in part.items()} for part in file.parts]
        return Grid(found if found[1:] else found[0]), file
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parts(space: Any, notes: list[str]) -> list[dict[Any, Any]]:
    """Of a space that a file or a program gave."""
    given = space if isinstance(space, list) else [space]
    if not all(isinstance(part, Mapping) for part in given) or not any(given):
        raise InputError(f"A space maps names to levels or ranges, as in {_EXAMPLE}, or is a list of such.")
    return [{name: _entry(name, entry, notes) for name, entry in part.items()} for part in given]


def _document(path: Path) -> tuple[Any, bool]:
    """What the file holds, and whether it is a table. Where its name does not tell, its first line does."""
    suffix = path.suffix.lower()
    is_table = suffix in (".csv", ".tsv") or delimited.is_parquet(path)
    if suffix in (".json", ".yaml", ".yml") or (not is_table and _DOCUMENT.match(delimited.read_text(path))):
        return documents.read(path), False
    table = delimited.read_table(path)
    return {name: list(dict.fromkeys(filter(None, table.column(name)))) for name in table.columns}, True


def _entry(name: Any, given: Any, notes: list[str]) -> Range | Sequence[Any] | np.ndarray:
    if isinstance(given, Range) or (isinstance(given, list | tuple | range | np.ndarray) and len(given)):
        return given
    if not isinstance(given, Mapping):
        raise InputError(
            f"{name!r} needs a list of levels, or a range with low and high, not {given!r:.60}. "
            "A fixed value is a list of one level."
        )
    try:
        span = from_ends({key: records.value(x) if isinstance(x, str) else x for key, x in given.items()})
    except InputError as error:
        raise InputError(f"In {name!r}: {error}") from None
    if span == Int(0, 1):
        notes.append(f"{name} is 0 or 1, as its ends are whole numbers. Write 1.0 for the numbers between.")
    return span


def _plain(name: Any, entry: Any, is_text: bool) -> Range | list[Any]:
    if not isinstance(name, str) or not name or not name.isprintable() or {"{", "}"} & set(name):
        raise InputError(f"The key {name!r} is no name for a parameter: write text, without braces.")
    if isinstance(entry, Range):
        return entry
    try:
        text = json.dumps([*map(records.value, entry)] if is_text else entry, allow_nan=False)
    except (TypeError, ValueError):
        raise InputError(f"In {name!r}: a level is not finite. Put inf or nan in quotes.") from None
    if "\\u0000" in text.replace("\\\\", ""):
        raise InputError(f"In {name!r}: a level has a NUL character, which no command can take.")
    return json.loads(text)
