"""The contract that a model must keep to train in a batch."""

import dataclasses
from typing import Any

import jax
import numpy as np

from jtc.engine import Fit, Run, Training, fit_many, predict_many
from jtc.grid.grid import Grid, all_cells
from jtc.models import Model, create
from jtc.observations import Observations

__all__ = ["check_model"]


def check_model(model: Model | str, shapes: tuple[tuple[int, ...], ...] = ((6, 5), (4, 1, 5, 3))) -> None:
    """Checks a model against the engine's rules, such as that padding must not change a run.

    Args:
      model: a model, or its name for `jtc.models.create`.
      shapes: of the small tensors on which it is trained.

    Raises:
      AssertionError: names the rule that the model breaks.
    """
    model = create(model) if isinstance(model, str) else model
    for shape in shapes:
        _check_on(model.on_grid(Grid.from_shape(shape)), shape)


def _check_on(model: Model, shape: tuple[int, ...]) -> None:
    cells = all_cells(shape)
    values = (1 + np.sin(cells @ np.linspace(0.3, 0.6, len(shape)))).reshape(shape)
    few, many = Observations.sample(values, 0.5, seed=0), Observations.sample(values, 0.9, seed=1)
    # Few steps, since training magnifies rounding.
    short = Training(steps=10, learning_rate=0.005, clip=False)
    run = Run(model, few, seed=1, training=short)

    def require(holds: object, rule: str) -> None:
        if not holds:
            raise AssertionError(f"{type(model).__name__} on shape {shape}: {rule}")

    def predict(fit: Fit) -> np.ndarray:
        return predict_many([fit], cells)[0]

    [fit] = fit_many([run])
    alone = predict(fit)
    require(np.isfinite(alone).all(), "predictions and gradients must be finite.")
    require(np.array_equal(alone, predict(fit_many([run])[0])), "the same seed must give the same result.")
    require(
        np.allclose(predict_many([fit], cells[::-3])[0], alone[::-3], atol=1e-5),
        "a cell's prediction must not depend on which others are asked for.",
    )

    larger = model
    if "rank" in model.fields():
        larger = dataclasses.replace(model, rank=model.fields()["rank"] + 2)  # type: ignore[type-var]
    left_out = np.arange(len(many)) % 3 == 0
    masked = many.without(left_out)
    changed = dataclasses.replace(masked, value=np.where(left_out, 1e9, many.value))
    still = dataclasses.replace(run, training=dataclasses.replace(short, learning_rate=1e-9))
    batch = fit_many([run, Run(larger, masked, 2, short), Run(larger, changed, 2, short), still])
    padded, with_masked, with_changed, untrained = map(predict, batch)
    require(
        np.allclose(padded, alone, atol=2e-3),
        "padding the rank or the cells must not change a run. Draw with jtc.models.draws, scale by "
        "self.rank, and mask padded components after every bias.",
    )
    require(np.allclose(with_masked, with_changed, atol=1e-5), "a cell of weight 0 must change nothing.")
    if model.learns:
        observed = np.ravel_multi_index(tuple(few.index.T), shape)
        losses: Any = jax.vmap(model.loss)
        before, after = (np.sum(losses(x[observed], few.value)) for x in (untrained, padded))
        require(after < before, "training must lower the loss on the observed cells.")
