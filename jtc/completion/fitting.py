"""From known cells to a `Completion`."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jtc.backend import usual_float_errors
from jtc.bayes import pooling
from jtc.bayes.problem import Problem
from jtc.completion import calibrated, inputs, outcome, transfer
from jtc.completion.design import Predictor
from jtc.completion.result import Completion
from jtc.engine import Training
from jtc.ensemble import Ensemble
from jtc.errors import InputError, check_choice, check_seed
from jtc.grid import Grid
from jtc.grid.bounds import OPEN, Bounds
from jtc.io.progress import Bar
from jtc.models import Model, registry
from jtc.observations import Observations

_QUIET_SECONDS = 10


@usual_float_errors
def complete(
    values: Any,
    model: str | Model | Ensemble = "auto",
    *,
    grid: Grid | Mapping[str, Iterable[Any]] | None = None,
    seed: int = 0,
    history: Sequence[Any] = (),
    clip: bool | None = None,
    training: Training | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    scale: str = "auto",
    below: Any = None,
    above: Any = None,
    progress: bool = True,
) -> Completion:
    """Predicts every cell of a tensor from the cells that are known.

    Args:
      values: an array with NaN or a mask where cells are unknown; or, with `grid`, (cell, value) pairs,
        where a cell is a dict of levels. Repeated cells are replicates.
      model: "auto" for the Bayesian default, a model's name, or a model or ensemble object.
      grid: the axes' names and levels, which are ordered or categorical, and their descriptors.
      seed: of the samplers, or of the training, and of the folds.
      history: earlier tensors on the same grid, each given like `values`. They join as a dataset mode.
      clip: hold point values to the observed range. By default only a named model is, as in the paper.
      training: settings for a model other than "auto".
      bounds: (low, high), with None for an open end. Without them, values of one sign are taken to keep it.
      scale: "log", "linear", or "auto", with which the default model learns the scale.
      below: censored cells, known only to lie at or below a limit, given like `values`.
      above: the same, at or above a limit.
      progress: show progress on standard error once a fit has taken 10 s.

    Returns:
      The completed tensor, with its intervals, best cells and effects.

    Examples:
      >>> import jtc
      >>> values = [[1, 2, 3], [2, 4, float("nan")], [3, 6, 9]]
      >>> result = jtc.complete(values, "cpd", grid={"width": [1, 2, 3], "depth": [1, 2, 3]})
      >>> result.top(1)
      [({'width': 3, 'depth': 3}, 9.0)]
    """
    job = prepare(values, grid, seed, history, bounds, scale, below, above)
    if model == "auto":
        if training is not None:
            raise InputError("The default model takes no training settings. Name a model, such as 'cpds'.")
        return complete_many([job], bool(clip), progress)[0]

    problem = job.problem
    if problem.below or problem.above:
        raise InputError("Only the default model takes `below` and `above`.")
    stacked = problem.stacked
    fitted_grid = problem.grid.with_dataset_mode(stacked.shape[0]) if stacked else problem.grid
    ensemble = _as_ensemble(model).on_grid(fitted_grid)
    settings = _settings(training, job.stated_bounds)
    predictor, held_out = calibrated.fit(ensemble, settings, problem.cells, seed, stacked, scale == "log")
    return job.completed(predictor, held_out, np.zeros(len(held_out), bool), clip is None or bool(clip))


class Job(NamedTuple):
    """The checked arguments of `complete`."""

    problem: Problem
    observed: Observations
    named: bool
    stated_bounds: Bounds

    def completed(self, model: Predictor, held_out: Any, outliers: Any, clip: bool) -> Completion:
        grid, _, below, above, _, scale, *_ = self.problem
        return Completion(
            grid, self.named, self.observed, held_out, model, clip, outliers, below, above, scale
        )


def prepare(
    values: Any,
    grid: Any,
    seed: int,
    history: Sequence[Any] = (),
    bounds: Any = None,
    scale: str = "auto",
    below: Any = None,
    above: Any = None,
) -> Job:
    check_seed(seed)
    if grid is not None and not isinstance(grid, Grid):
        grid = Grid(grid)
    observed = inputs.observations(values, grid)
    full_grid, cells = grid or Grid.from_shape(observed.shape), observed.averaged()
    censored = outcome.censored(below, above, full_grid, cells)
    known = [observed, *filter(None, censored)]
    stated = outcome.checked(known, bounds, scale, str if grid is None else grid.params)
    earlier = transfer.read(history, full_grid)
    stacked = transfer.join_logarithms(cells, earlier) if scale == "log" else transfer.join(cells, earlier)
    every = np.concatenate([part.value for part in known])
    assumed = outcome.assumed_bounds(every, None if bounds is None else stated, scale)
    odds = 1.0 if stacked is None else transfer.odds(stacked)
    problem = Problem(full_grid, cells, *censored, assumed, scale, seed, stacked, odds)
    return Job(problem, observed, grid is not None, stated)


@usual_float_errors
def complete_many(
    jobs: Sequence[Job], clip: bool = False, progress: bool = False, quiet_seconds: float | None = None
) -> list[Completion]:
    """The default model on each job, with all their chains in one batch."""
    delay = _QUIET_SECONDS if quiet_seconds is None else quiet_seconds
    with Bar(
        "Sampling", pooling.rounds([job.problem for job in jobs]), shown=progress, delay=delay, leave=False
    ) as bar:
        fits = pooling.fit([job.problem for job in jobs], bar.update)
    pairs = zip(jobs, fits, strict=True)
    return [job.completed(fit.posterior, fit.held_out, fit.is_outlier, clip) for job, fit in pairs]


def _as_ensemble(model: Any) -> Ensemble:
    if isinstance(model, Ensemble):
        return model
    if not isinstance(model, Model) and ":" not in str(model):
        check_choice("model", model, ["auto", *registry.BUILT_IN])
    return Ensemble([model])


def _settings(training: Training | None, bounds: Bounds) -> Training:
    if not isinstance(training, Training | None):
        raise InputError(f"training must be a jtc.engine.Training, not {training!r}.")
    training = training or Training()
    if bounds != OPEN and training.bounds is not None:
        raise InputError("Give the bounds once: as `bounds`, or in `training`.")
    # The multilinear models would otherwise only divide, and a shift of the values would change the fit.
    return dataclasses.replace(
        training, scaling=training.scaling or "range", bounds=training.bounds or bounds
    )
