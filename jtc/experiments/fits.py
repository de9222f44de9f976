"""Fits methods to observed cells, and predicts a problem's tensor with each."""

import functools
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jtc.engine import Training
from jtc.engine.batch import Progress, count_parameters
from jtc.ensemble import Ensemble, EnsembleFit, EnsembleRun, fit_ensembles, predict_ensembles
from jtc.ensemble.tensemble import predict_cautiously
from jtc.experiments import others
from jtc.experiments.measures import Outcome
from jtc.experiments.plan import Method
from jtc.experiments.problems import Problem
from jtc.observations import Observations

_count_parameters = functools.lru_cache(maxsize=1024)(count_parameters)


class Case(NamedTuple):
    """A method with the cells that it sees: one row of the results."""

    method: Method
    estimator: Ensemble | None  # The method's, resolved for the problem's grid.
    training: Training  # Likewise, for its bounds.
    design: str
    fraction: float
    seed: int
    observed: Observations


def fit_cases(problem: Problem, cases: Sequence[Case], progress: Progress | None = None) -> list[Outcome]:
    """The paper's models train as one batch, and the default model's chains run as another."""
    index = problem.cells()[0]
    runs = [
        EnsembleRun(case.estimator, case.observed, case.seed, case.training)
        for case in cases
        if case.estimator
    ]
    fits = fit_ensembles(runs, progress)
    trained = (_outcome(*pair, index) for pair in zip(fits, predict_ensembles(fits, index), strict=True))
    rest = others.outcomes(problem, [(x.method.other, x.observed, x.seed) for x in cases if x.method.other])
    return [next(trained if case.estimator else rest) for case in cases]


def time_alone(problem: Problem, case: Case, may_compile: bool) -> dict[str, float]:
    """Seconds to train and predict with no other run in the batch. A first pass takes the compilation."""
    seconds = []
    for _ in range(1 + may_compile):
        start = time.perf_counter()
        fit_cases(problem, [case])
        seconds.append(time.perf_counter() - start)
    return {"seconds": seconds[-1], "compile_seconds": max(0.0, seconds[0] - seconds[-1])}


def _outcome(fit: EnsembleFit, predicted: np.ndarray, index: np.ndarray) -> Outcome:
    return Outcome(
        predicted,
        unclipped=lambda: predict_ensembles([fit], index, clip=False)[0],
        ranking=functools.partial(predict_cautiously, fit, index),
        members=fit.members,
        status=fit.status,
        steps=max(member.steps for member in fit.members),
        parameters=sum(_count_parameters(part.model, part.shape) for part in fit.parts),
    )


def sizes_of(case: Case) -> dict[str, int]:
    """What a row says of models that take all their steps."""
    members = case.estimator.members if case.estimator else ()
    steps = max((case.training.for_model(member).steps or 0) * member.learns for member in members)
    return {
        "steps_taken": steps,
        "parameters": sum(_count_parameters(x, case.observed.shape) for x in members),
    }
