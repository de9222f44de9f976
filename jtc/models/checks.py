"""Checks of the settings that users give a model, on the host, before anything is traced."""

import dataclasses
import inspect
from collections.abc import Sequence
from typing import Any

from jtc.errors import InputError, check_choice, check_count, check_number
from jtc.grid import Grid
from jtc.models.base import Model

MAX_RANK, MAX_WIDTH, MAX_CORE_SIZE = 1024, 1024, 10**7


def checked(model: Model, shape: Sequence[int]) -> Model:
    """Validates a model, and gives its numbers their declared types, so that λ = 1 traces like λ = 0.5."""
    if len(shape) < model.least_order:
        raise InputError(f"{type(model).__name__} needs a tensor of at least {model.least_order} axes.")
    try:
        inspect.signature(model.loss).bind("predicted", "value")
    except TypeError:
        raise InputError(f"{type(model).__name__}.loss must be a method of (predicted, value).") from None
    typed: dict[str, Any] = {}
    for field in dataclasses.fields(model):  # type: ignore[arg-type]
        value = getattr(model, field.name)
        if field.name == "rank":
            check_count("rank", value, most=MAX_RANK)
        if field.type in (float, "float"):
            check_number(field.name, value)
            typed[field.name] = float(value)
        elif field.type in (int, "int"):
            check_count(field.name, value, least=0, most=2**31 - 1)
            typed[field.name] = int(value)
        elif isinstance(value, str) and not field.metadata.get("static"):
            raise InputError(f"The field {field.name} holds text, so declare it with `base.static`.")
    model.validate(tuple(shape))
    return dataclasses.replace(model, **typed)  # type: ignore[type-var]


def dropout(rate: float) -> None:
    check_number("dropout", rate, least=0, below=1)


def width(units: int) -> None:
    check_count("width", units, most=MAX_WIDTH)


def core_size(rank: int, order: int) -> None:
    if rank**order > MAX_CORE_SIZE:
        raise InputError(
            f"A TuckER core of rank {rank} on {order} axes has more than {MAX_CORE_SIZE:,} entries. "
            "Lower the rank."
        )


def smoothing(smoothness: float, sigma: float, window: int, axes: Any, order: int) -> None:
    check_number("smoothness", smoothness, least=0)
    check_number("sigma", sigma, least=1e-6)
    if window < 3 or window % 2 == 0:
        raise InputError(f"window must be odd and at least 3, not {window}.")
    if not isinstance(axes, tuple):
        check_choice("choice of axes", axes, ("ordered", "all"))
    elif not set(axes) <= set(range(order)):
        raise InputError(f"axes must be among 0 to {order - 1}, not {axes}.")


def axis_numbers(axes: Any, grid: Grid) -> Any:
    """A choice of axes as numbers. "ordered" is all but the categorical. Other text is left as it is."""
    if axes == "ordered":
        return tuple(mode for mode, axis in enumerate(grid.modes) if axis.kind != "categorical")
    if not isinstance(axes, tuple | list):
        return axes
    for axis in axes:
        if isinstance(axis, str):
            check_choice("axis", axis, grid.names)
    return tuple(grid.names.index(axis) if isinstance(axis, str) else axis for axis in axes)
