"""Fits methods to observed cells, and predicts a problem's tensor with each."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jtc.completion import complete
from jtc.engine.batch import Progress, count_parameters
from jtc.ensemble import Ensemble, EnsembleFit, EnsembleRun, fit_ensembles, predict_ensembles
from jtc.experiments.plan import Method
from jtc.experiments.problems import Problem
from jtc.space.observations import Observations, unstack

_count_parameters = functools.lru_cache(maxsize=1024)(count_parameters)


class Trial(NamedTuple):
    method: Method
    estimator: Ensemble | None  # The method's, resolved for the problem's grid.
    fraction: float
    seed: int
    observed: Observations


class Outcome(NamedTuple):
    predicted: np.ndarray  # Of `problem.cells()`.
    unclipped: Callable[[], np.ndarray]
    status: str = "finished"
    steps: int = 0
    parameters: int = 0


def run_trials(problem: Problem, trials: Sequence[Trial], progress: Progress | None = None) -> list[Outcome]:
    """The paper's models train as one batch, and the default model one trial at a time."""
    index = problem.cells()[0]
    runs = [
        EnsembleRun(trial.estimator, trial.observed, trial.seed, trial.method.training)
        for trial in trials
        if trial.estimator
    ]
    fits = fit_ensembles(runs, progress)
    trained = (_outcome(*own, index) for own in zip(fits, predict_ensembles(fits, index), strict=True))
    return [next(trained) if trial.estimator else _default(problem, trial, progress) for trial in trials]


def time_alone(problem: Problem, trial: Trial, may_compile: bool) -> dict[str, float]:
    """Seconds to train and predict with no other run in the batch. A first pass takes the compilation."""
    seconds = []
    for _ in range(1 + may_compile):
        start = time.perf_counter()
        run_trials(problem, [trial])
        seconds.append(time.perf_counter() - start)
    return {"seconds": seconds[-1], "compile_seconds": max(0.0, seconds[0] - seconds[-1])}


def _outcome(fit: EnsembleFit, predicted: np.ndarray, index: np.ndarray) -> Outcome:
    return Outcome(
        predicted,
        lambda: predict_ensembles([fit], index, clip=False)[0],
        fit.status,
        max(member.steps for member in fit.members),
        sum(_count_parameters(part.model, part.shape) for part in fit.parts),
    )


def _default(problem: Problem, trial: Trial, progress: Progress | None) -> Outcome:
    own, *history = unstack(trial.observed) if problem.history else [trial.observed]
    result = complete(own, grid=problem.tensor.grid, seed=trial.seed, history=history, clip=False)
    predicted = result.values[~np.isnan(problem.tensor.values)]
    if progress:
        progress(1)
    return Outcome(predicted.clip(own.value.min(), own.value.max()), lambda: predicted)
