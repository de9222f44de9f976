"""A sweep's settings as plain values: their defaults, and the combinations that tuples expand to."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from jtc.errors import InputError, check_choice
from jtc.io import files

Settings = Mapping[str, Any]
# The other groups of fields, such as a model's, take names that their defaults do not list.
_CLOSED_GROUPS = ("ensemble",)


def with_defaults(config: Settings, defaults: Settings, prefix: str = "") -> dict[str, Any]:
    """Refuses unknown fields. Where the default is a tuple, a single value becomes one too."""
    merged = dict(defaults)
    for name, value in config.items():
        check_choice("field of the config:", f"{prefix}{name}", [f"{prefix}{known}" for known in defaults])
        default = defaults[name]
        if isinstance(default, dict):
            if not isinstance(value, dict):
                raise InputError(f"{name} holds fields of its own, as in --config.{name}.FIELD=VALUE.")
            value = with_defaults(value, default, f"{name}.") if name in _CLOSED_GROUPS else default | value
        merged[name] = alternatives(value) if isinstance(default, tuple) else value
    return merged


def is_sweep(value: Any) -> bool:
    return isinstance(value, tuple | list)


def alternatives(value: Any) -> tuple[Any, ...]:
    return tuple(value) if is_sweep(value) else (value,)


def check_distinct(name: str, values: Sequence[Any]) -> None:
    if not values or len(set(map(repr, values))) < len(values):
        raise InputError(f"{name} needs at least one value, and none twice.")


def combinations(settings: Settings) -> Iterator[dict[str, Any]]:
    """Each choice of one value for every setting. The last setting changes fastest."""
    for name, value in settings.items():
        check_distinct(name, alternatives(value))
    for values in itertools.product(*map(alternatives, settings.values())):
        yield dict(zip(settings, values, strict=True))


def choices(settings: Settings) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each combination of the settings, and the part of it that had alternatives."""
    for choice in combinations(settings):
        yield choice, {name: value for name, value in choice.items() if len(alternatives(settings[name])) > 1}


def sources(paths: Iterable[Any]) -> list[str]:
    """The checksums of the user's own files among these import paths, so that an edit makes a new job."""
    found = (str(path).rpartition(":")[0] for path in paths)
    return [files.checksum(files.existing(source)) for source in found if source.endswith(".py")]
