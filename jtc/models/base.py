"""What a model is: a frozen dataclass of hyperparameters, with pure functions over its parameters."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import jax
import jax.numpy as jnp

from jtc.errors import InputError, check_count, check_number
from jtc.space.grid import Grid

Params = Any  # A pytree of arrays.
Shape = tuple[int, ...]
MAX_RANK = 1024


class Context(NamedTuple):
    """What `init` may know beyond the shape."""

    max_rank: int  # At least the batch's largest rank. Size arrays by it, and scale them by `self.rank`.
    value: jax.Array  # The scaled training values, padded.
    weight: jax.Array  # Their weights; 0 for padding.

    @property
    def mean(self) -> jax.Array:
        return jnp.sum(self.weight * self.value) / jnp.sum(self.weight)


def static(*, default: Any) -> Any:
    """Marks a field that shapes the program, such as a width. Each of its values compiles apart."""
    return dataclasses.field(default=default, metadata={"static": True})


@dataclass_transform(frozen_default=True, field_specifiers=(static,))
class Model:
    """A subclass becomes a frozen dataclass and a pytree. Its numeric fields may vary inside a batch."""

    # The settings of `Training` that suit this model, where a run does not give its own.
    training: ClassVar[Mapping[str, Any]] = {}
    # False for a baseline that `init` alone completes.
    learns: ClassVar[bool] = True
    least_order: ClassVar[int] = 2

    def __init_subclass__(cls) -> None:
        _register(dataclasses.dataclass(frozen=True)(cls))

    def init(self, key: jax.Array, shape: Shape, context: Context) -> Params:
        raise NotImplementedError

    def predict(self, params: Params, index: jax.Array, key: jax.Array | None = None) -> jax.Array:
        """The value of one cell. `key` is for dropout, and is None outside training."""
        raise NotImplementedError

    def penalty(self, params: Params) -> jax.Array | float:
        return 0.0

    def slots(self, rank: int) -> int:
        """The rank to pad to, in a batch whose largest is `rank`."""
        return rank

    def validate(self, shape: Shape) -> None:
        """Raises `InputError` for bad fields. Not `__post_init__`, which also runs on tracers."""

    def on_grid(self, grid: Grid) -> Self:
        """This model, with any setting that depends on the axes' names or kinds resolved."""
        return self

    def fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]


def _register(model_class: Any) -> None:
    """Not `register_dataclass`: in jax 0.10 two of its classes with equal fields have equal structures, so
    a cache can hand one model the other's program."""
    fields = dataclasses.fields(model_class)
    fixed = [field.name for field in fields if field.metadata.get("static")]
    varying = [field.name for field in fields if field.name not in fixed]

    def flatten(model: Any) -> tuple[list[Any], Any]:
        return [getattr(model, name) for name in varying], (
            model_class,
            *(getattr(model, name) for name in fixed),
        )

    def unflatten(structure: Any, leaves: Any) -> Any:
        return model_class(**dict(zip(fixed + varying, (*structure[1:], *leaves), strict=True)))

    jax.tree_util.register_pytree_node(model_class, flatten, unflatten)


def checked(model: Model, shape: Shape) -> Model:
    """Validates a model, and gives its numbers their declared types, so that λ = 1 traces like λ = 0.5."""
    if len(shape) < model.least_order:
        raise InputError(f"{type(model).__name__} needs a tensor of at least {model.least_order} axes.")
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
    model.validate(shape)
    return dataclasses.replace(model, **typed)  # type: ignore[type-var]


def vector_width(rank: int) -> int:
    """XLA gathers and scatters rows of 4 or 8 numbers about twice as fast as rows of 3 or 5."""
    return rank if rank <= 2 or rank > 8 else 4 if rank <= 4 else 8


def component_mask(rank: int, max_rank: int) -> jax.Array:
    """1 for a run's own components and 0 for padding."""
    return (jnp.arange(max_rank) < rank).astype(jnp.float32)


def rows(factors: list[jax.Array], index: jax.Array) -> list[jax.Array]:
    """Each mode's embedding of one cell. Indices were checked on the host."""
    return [
        factor.at[index[mode]].get(mode="promise_in_bounds", wrap_negative_indices=False)
        for mode, factor in enumerate(factors)
    ]
