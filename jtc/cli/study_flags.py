"""What the commands on a study share."""

import os
from collections.abc import Iterable

from jtc.cli import compile_cache
from jtc.errors import InputError


def begin() -> dict[str, str]:
    """Leaves any GPU to the trials. Gives the environment as the user had it, for their commands."""
    environment = {name: value for name, value in os.environ.items() if name not in compile_cache.ADDED}
    os.environ["JAX_PLATFORMS"] = "cpu"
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
