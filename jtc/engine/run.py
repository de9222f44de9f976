"""What goes into the engine and what comes out."""

import dataclasses
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from jtc.errors import InputError, check_choice, check_count, check_flag, check_number
from jtc.grid.bounds import OPEN, Bounds, checked_bounds
from jtc.models import link, registry
from jtc.models.base import Model, Params, changed_fields
from jtc.observations import Observations

_COMMON_SETTINGS = {"steps": 600, "learning_rate": 0.02, "weight_decay": 0.001, "scaling": "range"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Training:
    """Adam with cosine decay, on Σ weight · error² + penalty + weight_decay · Σ parameter².

    Attributes:
      steps: None takes the model's own setting, as it does for the next two and for `scaling`.
      learning_rate: at the first step.
      weight_decay: its factor in the sum above.
      patience: stop after this many steps without a lower validation loss, and keep the best weights.
        None trains for all the steps.
      validation: the share of cells held out for the validation loss. None is 0.2 with `patience`, else 0.
      scaling: "range" maps the observed values to [0, 1]; "magnitude" only divides, which keeps a
        tensor's rank; "none" leaves them.
      batch_size: draw this many cells for each step. None takes them all.
      clip: hold point predictions to the observed range.
      bounds: (low, high), with None for an open end. The model is trained through a link that keeps it
        inside them, and they take the place of `scaling`.
      keep_losses: keep the training loss along the way, in `Fit.losses`.
      loss: the import path of a function of one cell's (predicted, value), in place of the model's `loss`.
      optimizer: that of a function from a schedule of learning rates to an optimiser, such as "optax:adamw".
    """

    steps: int | None = None
    learning_rate: float | None = None
    weight_decay: float | None = None
    patience: int | None = None
    validation: float | None = None
    scaling: Literal["range", "magnitude", "none"] | None = None
    batch_size: int | None = None
    clip: bool = True
    bounds: Bounds | None = None
    keep_losses: bool = False
    loss: str | None = None
    optimizer: str | None = None

    def __repr__(self) -> str:
        return f"Training({changed_fields(self)})"

    def for_model(self, model: Model) -> Self:
        """Returns these settings, validated, with the gaps filled for `model`."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        validation = 0.0 if self.patience is None else 0.2
        settings: dict[str, Any] = {"validation": validation, **_COMMON_SETTINGS, **model.training, **given}
        check_count("steps", settings["steps"], most=10**8)
        check_number("learning_rate", settings["learning_rate"], above=0)
        check_number("weight_decay", settings["weight_decay"], least=0)
        check_number("validation", settings["validation"], least=0, below=1)
        check_choice("scaling", settings["scaling"], ("range", "magnitude", "none"))
        check_flag("clip", self.clip)
        if settings.get("batch_size") is not None:
            check_count("batch_size", settings["batch_size"], most=10**7)
        if self.patience is not None:
            check_count("patience", self.patience, most=10**8)
            check_number("validation, with early stopping,", settings["validation"], above=0)
        check_flag("keep_losses", self.keep_losses)
        if self.loss is not None and not callable(registry.find(self.loss, "loss")):
            raise InputError(f"The loss {self.loss} is no function.")
        if self.optimizer is not None:
            try:
                registry.find(self.optimizer, "optimizer")(lambda _: 1.0).update  # noqa: B018
            except (TypeError, AttributeError) as error:
                raise InputError(
                    f"{self.optimizer} must make an optimiser from a schedule: {error}"
                ) from error
        bounds = checked_bounds(self.bounds)
        settings["bounds"] = None if bounds == OPEN else bounds
        if not model.learns:
            settings |= {"patience": None, "validation": 0.0}
        return type(self)(**settings)


@dataclasses.dataclass(frozen=True)
class Run:
    """One model to train.

    Attributes:
      model: what to train.
      observations: the cells to train on.
      seed: for the start, dropout, minibatches and the validation split.
      training: how to train.
      start: parameters to go on from, in place of those of `model.init`.
    """

    model: Model
    observations: Observations
    seed: int = 0
    training: Training = Training()
    start: Params | None = dataclasses.field(default=None, repr=False)


class Scale(NamedTuple):
    """A model sees (value - offset) / unit. `low` and `high` are the observed range."""

    offset: float
    unit: float
    low: float
    high: float

    @classmethod
    def of(cls, values: np.ndarray, scaling: str | None = "range", bounds: Bounds | None = None) -> Self:
        low, high = float(values.min()), float(values.max())
        floor, ceiling = bounds or OPEN
        if floor is not None:
            return cls(floor, (high if ceiling is None else ceiling) - floor or 1.0, low, high)
        if ceiling is not None:  # Turned over, since a link's one bound is a floor.
            return cls(ceiling, low - ceiling or -1.0, low, high)
        if scaling == "range":
            return cls(low, high - low or abs(high) or 1.0, low, high)
        return cls(0.0, max(-low, high) or 1.0 if scaling == "magnitude" else 1.0, low, high)


@dataclasses.dataclass(frozen=True, eq=False)
class Fit:
    """A trained run. Give it to `predict_many`.

    Attributes:
      model: the run's.
      shape: of the tensor.
      params: in scaled units, and padded at least to the largest rank in the batch.
      scale: the model sees (value − `scale.offset`) / `scale.unit`.
      clip: as in `Training`.
      steps: how many were taken.
      validation_loss: the mean squared error on the held-out cells in the data's units, or NaN without any.
      status: a fit that "diverged" predicts NaN.
      bounds: as in `Training`.
      losses: if kept, up to 1,000 rows of (step, `jtc.pure.loss` before that step), in scaled units.
    """

    model: Model
    shape: tuple[int, ...]
    params: Params
    scale: Scale
    clip: bool
    steps: int
    validation_loss: float
    status: Literal["finished", "stopped", "diverged"]
    bounds: Bounds = OPEN
    losses: np.ndarray | None = None

    @property
    def linked_model(self) -> Model:
        """The model that `params` belong to in `jtc.pure`: with bounds, `model` behind their link."""
        return link.within(self.model, self.bounds)

    def __repr__(self) -> str:
        return f"Fit({self.model} on shape {self.shape}, {self.status} after {self.steps:,} steps)"
