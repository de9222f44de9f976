"""The error for a user's mistake, and the checks that raise it most often."""

import contextlib
import difflib
import itertools
import math
import numbers
from collections.abc import Iterable, Iterator
from typing import Any

from jtc.redaction import redacted

_MOST_LISTED = 12


class InputError(ValueError):
    """A mistake in what jtc was given. The message names the cause, and shows no secret."""

    def __init__(self, *parts: object) -> None:
        """The `parts` of the message are as for `ValueError`."""
        super().__init__(*(redacted(str(part)) for part in parts))


@contextlib.contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """For the imports of a package that only an `extra` of jtc installs."""
    try:
        yield
    except ImportError as error:
        raise InputError(f"{purpose} needs {error.name}: pip install 'jtc[{extra}]'") from error


def listing(names: Iterable[str], most: int = _MOST_LISTED) -> str:
    """The first `most` names, and dots if there are more."""
    first = list(itertools.islice(names, most + 1))
    return ", ".join(first[:most] + ["..."] * (len(first) > most))


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with near matches or the choices."""
    choices = list(known)
    by_case = {choice.lower(): choice for choice in choices}
    near = [by_case[match] for match in difflib.get_close_matches(str(name).lower(), by_case)]
    if near:
        hint = f"Did you mean {' or '.join(near)}?"
    else:
        hint = f"Choose from: {listing(choices)}" + "." * (len(choices) <= _MOST_LISTED)
    return InputError(f"Unknown {kind} {name!r}. {hint}")


def check_choice(kind: str, name: object, known: Iterable[str]) -> None:
    choices = list(known)
    if name not in choices:
        raise unknown(kind, name, choices)


def check_count(name: str, value: Any, least: int = 1, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")


def check_number(
    name: str,
    value: Any,
    *,
    least: float = -math.inf,
    above: float = -math.inf,
    below: float = math.inf,
    most: float = math.inf,
) -> None:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most and above < value < below):
        limits = {"at least": least, "above": above, "below": below, "at most": most}
        bounds = "".join(f", {word} {limit:g}" for word, limit in limits.items() if math.isfinite(limit))
        raise InputError(f"{name} must be a finite number{bounds}, not {value!r}.")


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be True or False, not {value!r}.")


def check_direction(maximize: Any) -> None:
    """Python would take "minimize" and -1 for true, and None for false."""
    if maximize not in (True, False):
        raise InputError(f"maximize must be True or False, not {maximize!r}.")


def check_seed(seed: Any) -> None:
    check_count("seed", seed, least=0, most=2**32 - 1)


def check_format(what: object, version: Any, newest: int) -> None:
    """Refuses a stored file that a later release wrote."""
    if version not in range(1, newest + 1):
        raise InputError(f"{what} has format {version!r}; this jtc reads up to format {newest}. Upgrade jtc.")
