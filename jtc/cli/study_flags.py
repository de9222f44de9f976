"""What the commands on a study share."""

import contextlib
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from jtc.cli import compile_cache
from jtc.errors import InputError
from jtc.grid import Grid


def begin() -> dict[str, str]:
    """Leaves any GPU to the trials. Gives the environment as the user had it, for their commands."""
    environment = {name: value for name, value in os.environ.items() if name not in compile_cache.ADDED}
    os.environ["JAX_PLATFORMS"] = "cpu"
    return environment


def levels(texts: Mapping[str, str], grid: Grid) -> dict[str, Any]:
    """Each is a level as it is written, or else JSON."""
    values: dict[str, Any] = dict(texts)
    for name in (name for name, text in texts.items() if text not in grid.axes.get(name, ())):
        with contextlib.suppress(ValueError):
            values[name] = json.loads(
                {"True": "true", "False": "false", "None": "null"}.get(texts[name], texts[name])
            )
    return values


def assignments(texts: Iterable[str], form: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for text in texts:
        name, sign, value = text.partition("=")
        if not (name and sign):
            raise InputError(f"Cannot read {text!r}. Write {form}.")
        if values.setdefault(name, value) != value:
            raise InputError(f"{name!r} is given twice.")
    return values
