"""From known cells to a `Completion`."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jtc.bayes import posterior
from jtc.completion import calibrated, inputs, transfer
from jtc.completion.result import Completion, Predictor
from jtc.engine import Training
from jtc.ensemble import Ensemble
from jtc.errors import InputError, check_choice, check_seed
from jtc.models import Model, registry
from jtc.space.grid import Grid


def complete(
    values: Any,
    model: str | Model | Ensemble = "auto",
    *,
    grid: Grid | Mapping[str, Iterable[Any]] | None = None,
    seed: int = 0,
    history: Sequence[Any] = (),
    clip: bool = True,
    training: Training | None = None,
) -> Completion:
    """Predicts every cell of a tensor from the cells that are known.

    Args:
      values: an array with NaN or a mask where cells are unknown; or, with `grid`, (cell, value) pairs,
        where a cell is a dict of levels. Repeated cells are replicates.
      model: "auto", a model's name, or a model or ensemble object.
      grid: the axes' names and levels, and which are ordered or categorical.
      history: earlier tensors on the same grid, each given like `values`. They join as a dataset mode.
      clip: hold point values to the observed range. Rankings and intervals are never clipped.
      training: settings for a model other than "auto".
    """
    check_seed(seed)
    if grid is not None and not isinstance(grid, Grid):
        grid = Grid(grid)
    observed = inputs.observations(values, grid)
    full_grid = grid or Grid.from_shape(observed.shape)
    cells = observed.averaged()
    stacked = transfer.join(cells, transfer.read(history, full_grid))

    predictor: Predictor
    if model == "auto":
        if training is not None:
            raise InputError("The default model takes no training settings. Name a model, such as 'cpds'.")
        odds = 1.0 if stacked is None else transfer.odds(stacked)
        predictor, held_out = posterior.fit(full_grid, cells, seed, stacked, odds)
    else:
        fitted_grid = full_grid if stacked is None else full_grid.with_dataset_mode(stacked.shape[0])
        ensemble = _as_ensemble(model).on_grid(fitted_grid)
        predictor, held_out = calibrated.fit(ensemble, _settings(training), cells, seed, stacked)
    return Completion(full_grid, grid is not None, observed, held_out, predictor, bool(clip))


def _as_ensemble(model: Any) -> Ensemble:
    if isinstance(model, Ensemble):
        return model
    if not isinstance(model, Model) and ":" not in str(model):
        check_choice("model", model, ["auto", *registry.BUILT_IN])
    return Ensemble([model])


def _settings(training: Training | None) -> Training:
    if not isinstance(training, Training | None):
        raise InputError(f"training must be a jtc.engine.Training, not {training!r}.")
    # The multilinear models would otherwise only divide, and a shift of the values would change the fit.
    return dataclasses.replace(training or Training(), scaling=getattr(training, "scaling", None) or "range")
