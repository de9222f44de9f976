"""What a model is: a frozen dataclass of hyperparameters, with pure functions over its parameters."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import jax
import jax.numpy as jnp

from jtc.grid import Grid
from jtc.models.ops import component_mask  # noqa: F401  (The manual gives it as `base.component_mask`.)

Params = Any  # A pytree of arrays.
Shape = tuple[int, ...]


class Context(NamedTuple):
    """What `init` may know beyond the shape."""

    max_rank: int  # At least the batch's largest rank. Size arrays by it, and scale them by `self.rank`.
    value: jax.Array  # The scaled training values, padded.
    weight: jax.Array  # Their weights; 0 for padding.

    @property
    def mean(self) -> jax.Array:
        return jnp.sum(self.weight * self.value) / jnp.sum(self.weight)

    @property
    def magnitude(self) -> jax.Array:
        """The size at which a product of factors starts: the mean's, but off the saddle at the origin."""
        return jnp.maximum(jnp.abs(self.mean), 0.01)


def static(*, default: Any, kw_only: bool = False) -> Any:
    """Marks a field that shapes the program, such as a width. Each of its values compiles apart."""
    return dataclasses.field(default=default, kw_only=kw_only, metadata={"static": True})


@dataclass_transform(frozen_default=True, field_specifiers=(static,))
class Model:
    """The base of all models. A subclass becomes a frozen dataclass and a pytree, and holds no weights.

    Numeric fields may vary inside a batch, so they are tracers in the methods. Declare a field that shapes
    the program with `static`.

    Attributes:
      training: the settings of `Training` that suit this model, where a run does not give its own.
      learns: false for a baseline that `init` alone completes.
      least_order: the fewest axes that a tensor may have.

    Examples:
      >>> class Constant(Model):
      ...     def init(self, key, shape, context):
      ...         return context.mean
      ...     def predict(self, params, index, key=None):
      ...         return params
    """

    training: ClassVar[Mapping[str, Any]] = {}
    learns: ClassVar[bool] = True
    least_order: ClassVar[int] = 2

    def __init_subclass__(cls) -> None:
        _register(dataclasses.dataclass(frozen=True, repr=False)(cls))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({changed_fields(self, always='rank')})"

    def init(self, key: jax.Array, shape: Shape, context: Context) -> Params:
        """Returns the first parameters for a tensor of `shape`, drawn from `key` and sized by `context`."""
        raise NotImplementedError

    def predict(self, params: Params, index: jax.Array, key: jax.Array | None = None) -> jax.Array:
        """Returns the value of the one cell `index` under `params`. `key` is for dropout, in training."""
        raise NotImplementedError

    def loss(self, predicted: jax.Array, value: jax.Array) -> jax.Array:
        """Returns what it costs that one cell is `predicted` and has `value`, both in scaled units."""
        return (predicted - value) ** 2

    def penalty(self, params: Params) -> jax.Array | float:
        """Returns what `params` add to the loss."""
        return 0.0

    def slots(self, rank: int) -> int:
        """The rank to pad to, in a batch whose largest is `rank`."""
        return rank

    def validate(self, shape: Shape) -> None:
        """Raises `InputError` for fields that are bad for `shape`. `__post_init__` would see tracers."""

    def on_grid(self, grid: Grid) -> Self:
        """Returns this model, with any setting that depends on the axes of `grid` resolved."""
        return self

    def fields(self) -> dict[str, Any]:
        """By name. A static keyword-only field counts only once set, so adding one lets journals resume."""
        return {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)  # type: ignore[arg-type]
            if not (field.kw_only and "static" in field.metadata)
            or getattr(self, field.name) != field.default
        }


def changed_fields(settings: Any, always: str = "") -> str:
    """The fields of a dataclass that differ from their defaults, written as arguments."""
    values = ((field, repr(getattr(settings, field.name))) for field in dataclasses.fields(settings))
    shown = (f"{x.name}={value}" for x, value in values if value != repr(x.default) or x.name == always)
    return ", ".join(shown)


def _register(model_class: Any) -> None:
    """Not `register_dataclass`: in jax 0.10 two of its classes with equal fields have equal structures, so
    a cache can hand one model the other's program."""
    fields = dataclasses.fields(model_class)
    fixed = [field.name for field in fields if field.metadata.get("static")]
    varying = [field.name for field in fields if field.name not in fixed]

    def flatten(model: Any) -> tuple[list[Any], Any]:
        structure = model_class, *(getattr(model, name) for name in fixed)
        return [getattr(model, name) for name in varying], structure

    def unflatten(structure: Any, leaves: Any) -> Any:
        return model_class(**dict(zip(fixed + varying, (*structure[1:], *leaves), strict=True)))

    jax.tree_util.register_pytree_node(model_class, flatten, unflatten)
