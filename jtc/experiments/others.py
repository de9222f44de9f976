"""The methods of an experiment that the engine does not train: the default model, and any estimator."""

import dataclasses
import functools
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError, check_choice
from jtc.experiments.measures import Outcome
from jtc.experiments.problems import Problem
from jtc.experiments.settings import Settings
from jtc.grid import Grid
from jtc.grid.bounds import limits
from jtc.models import Model, registry
from jtc.observations import Observations, unstack

_DEFAULT_MODEL = {
    "samplers": ("auto", "gp", "low_rank", "both"),
    "scale": ("auto", "log", "linear"),
    "prior": ("auto", "flexible", "plain"),
}


@dataclasses.dataclass(frozen=True)
class Other:
    """`path` is "auto" for the default model, and else names what makes an estimator from the `fields`."""

    path: str
    fields: Settings

    def __post_init__(self) -> None:
        for name, value in self.fields.items() if self.path == "auto" else ():
            check_choice("field of auto:", name, _DEFAULT_MODEL)
            if name != "prior" or ":" not in str(value):
                check_choice(f"{name} of auto:", value, _DEFAULT_MODEL[name])
        if "prior" in self.fields and self.fields.get("samplers") == "low_rank":
            raise InputError(
                "The prior of auto is its Gaussian process's, so it has no effect on low_rank alone."
            )
        if self.path != "auto" and not all(hasattr(self.estimator(0), x) for x in ("fit", "predict")):
            raise InputError(f"{self.path} gives no jtc.models.Model, and no estimator with fit and predict.")

    @property
    def paths(self) -> list[str]:
        """Of the user's code that it runs."""
        return [
            path for path in (self.path, self.fields.get("prior", "") * (self.path == "auto")) if ":" in path
        ]

    def estimator(self, seed: int) -> Any:
        make = registry.find(self.path, "estimator")
        try:
            seeded = {"random_state": seed} if "random_state" in inspect.signature(make).parameters else {}
            return make(**{**seeded, **self.fields})
        except TypeError as error:
            raise InputError(f"Cannot make {self.path}: {error}") from error


def is_other(name: Any) -> bool:
    if not isinstance(name, str) or ":" not in name:
        return name == "auto"
    found = getattr(registry.load_module(name, "model"), name.rpartition(":")[2], Model)
    return not (inspect.isclass(found) and issubclass(found, Model))


def outcomes(problem: Problem, runs: Sequence[tuple[Other, Observations, int]]) -> Iterator[Outcome]:
    """Each run has its cells and its seed. The default model's chains run as one batch."""
    sampled = _sampled(problem, [run for run in runs if run[0].path == "auto"])
    return (next(sampled) if run[0].path == "auto" else _estimated(problem, *run) for run in runs)


def _sampled(problem: Problem, runs: Sequence[tuple[Other, Observations, int]]) -> Iterator[Outcome]:
    from jtc.completion import fitting  # Slow to import.

    tensor, jobs = problem.tensor, []
    for other, cells, seed in runs:
        observed, *history = unstack(cells) if problem.history else [cells]
        job = fitting.prepare(observed, tensor.grid, seed, history, scale=other.fields.get("scale", "auto"))
        parts = {
            "samplers": other.fields.get("samplers", "auto"),
            "prior": _prior(other.fields.get("prior", "auto")),
        }
        jobs.append(job._replace(problem=job.problem._replace(**parts)))
    known, results = np.argwhere(~np.isnan(tensor.values)), fitting.complete_many(jobs)
    while results:
        result = results.pop(0)
        interval = functools.partial(result.interval, cells=known)
        yield _outcome(problem, result.predict(known))._replace(interval=interval)


def _prior(name: str) -> Any:
    from jtc.bayes.gp import priors

    known = {"auto": None, "flexible": priors.DEFAULT, "plain": priors.PLAIN}
    prior = known[name] if name in known else registry.find(name, "prior")
    if not isinstance(prior, priors.Prior | None):
        raise InputError(f"{name} must be a jtc.bayes.gp.priors.Prior, such as a changed copy of DEFAULT.")
    return prior


def _estimated(problem: Problem, other: Other, observed: Observations, seed: int) -> Outcome:
    index = problem.cells()[0]
    try:
        estimator = other.estimator(seed)
        estimator.fit(_features(problem.grid, observed.index), observed.value)
        predicted = np.array(estimator.predict(_features(problem.grid, index)), float).reshape(len(index))
    except Exception as error:  # The user's estimator may raise anything.
        raise InputError(f"{other.path} failed on {problem.tensor.name}, seed {seed}: {error}") from error
    return _outcome(problem, predicted)


def _features(grid: Grid, index: np.ndarray) -> np.ndarray:
    """An ordered level's rank from 0 to 1, a column for each unordered level, and any descriptors."""
    columns = []
    for axis, levels in zip(grid.modes, index.T, strict=True):
        place, count = axis.geometry.place[levels], len(axis.levels)
        is_unordered = axis.geometry.nature in ("words", "categorical")
        columns += [
            place[:, None] == np.arange(count) if is_unordered else place[:, None] / max(count - 1, 1)
        ]
        columns += [axis.geometry.features[place]]
    return np.hstack(columns, dtype=float)


def _outcome(problem: Problem, predicted: np.ndarray) -> Outcome:
    status = "finished" if np.isfinite(predicted).all() else "diverged"
    return Outcome(
        predicted.clip(*limits(problem.tensor.bounds)), lambda: predicted, lambda _: predicted, status=status
    )
