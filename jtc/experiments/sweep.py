"""Runs an experiment in blocks of seeds. A finished block goes to the journal, so a killed sweep resumes."""

import itertools
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from jtc import levels
from jtc.engine.batch import Progress, count_parameters
from jtc.ensemble import EnsembleFit, EnsembleRun, fit_ensembles, predict_ensembles
from jtc.errors import InputError
from jtc.experiments.plan import Experiment, Method
from jtc.experiments.problems import Problem, load_problems
from jtc.journal import Journal
from jtc.models import base

Row = dict[str, Any]
JOURNAL_NAME = "journal.jsonl"
_RUNS_PER_BLOCK = 768
_PREDICTIONS_PER_BLOCK = 2**23


class Results(NamedTuple):
    rows: list[Row]
    best: list[Row]  # For each tensor, the cells that one method ranks first.


class _Trial(NamedTuple):
    method: Method
    fraction: float
    run: EnsembleRun


class Sweep:
    """Loads the tensors and checks every setting, before anything is trained or written."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.problems = load_problems(experiment.tensors, experiment.history, experiment.history_fractions)
        for problem in self.problems:
            for trial in self._trials(problem, [experiment.first_seed]):
                if experiment.score_on == "hidden" and not problem.hidden(trial.run.observations).any():
                    raise InputError(
                        f"A fraction of {trial.fraction} leaves no cell of {problem.tensor.name} hidden."
                    )
                for member in trial.run.ensemble.members:
                    trial.run.training.for_model(base.checked(member, problem.grid.shape))

    def open_journal(self, workdir: Path, identity: Mapping[str, Any]) -> Journal:
        """`identity` is all that decides the results. A folder that holds other results is refused."""
        if not (workdir / JOURNAL_NAME).exists():
            for name in ("results.csv", "results.md", "config.json", "figure.png"):
                if (workdir / name).exists():
                    raise InputError(
                        f"{workdir} already holds another run's {name}. Choose another --workdir."
                    )
        checksums = [problem.checksum() for problem in self.problems]
        return Journal(workdir / JOURNAL_NAME, {**identity, "tensor values": checksums})

    def run(self, journal: Journal) -> Results:
        experiment = self.experiment
        seeds = range(experiment.first_seed, experiment.first_seed + experiment.seeds)
        runs_per_seed = len(experiment.fractions) * sum(
            method.estimator.run_count for method in experiment.methods
        )
        done = {(record["problem"], seed) for record in journal.records for seed in record["seeds"]}
        total = runs_per_seed * len(seeds) * len(self.problems)
        with tqdm(total=total, initial=runs_per_seed * len(done), unit="fit", desc="Training") as bar:
            for at, problem in enumerate(self.problems):
                runs = min(_RUNS_PER_BLOCK, _PREDICTIONS_PER_BLOCK // problem.tensor.values.size)
                step = max(1, runs // runs_per_seed)
                remaining = [seed for seed in seeds if (at, seed) not in done]
                for first in range(0, len(remaining), step):
                    block = remaining[first : first + step]
                    journal.append({"problem": at, "seeds": block, **self._block(problem, block, bar.update)})
        return Results(
            *([row for record in journal.records for row in record[part]] for part in Results._fields)
        )

    def _trials(self, problem: Problem, seeds: Sequence[int]) -> list[_Trial]:
        grid, trials = problem.grid, []
        estimators = [method.estimator.on_grid(grid) for method in self.experiment.methods]
        for seed, fraction in itertools.product(seeds, self.experiment.fractions):
            observed = problem.observe(fraction, seed)
            trials += [
                _Trial(method, fraction, EnsembleRun(estimator, observed, seed, method.training))
                for method, estimator in zip(self.experiment.methods, estimators, strict=True)
            ]
        return trials

    def _block(self, problem: Problem, seeds: Sequence[int], progress: Progress) -> dict[str, list[Row]]:
        experiment, trials = self.experiment, self._trials(problem, seeds)
        index, truth = problem.cells()
        timings: list[Row] = [{}] * len(trials)
        if experiment.timed:
            timings = [
                _time_alone(trial.run, index, trial.run.seed == experiment.first_seed) for trial in trials
            ]
        fits = fit_ensembles([trial.run for trial in trials], progress)

        rows, sizes = [], {}
        for trial, fit, predicted, timing in zip(
            trials, fits, predict_ensembles(fits, index), timings, strict=True
        ):
            method, observed = trial.method, trial.run.observations
            scored = problem.hidden(observed) if experiment.score_on == "hidden" else slice(None)
            errors = (predicted - truth)[scored]
            if method.estimator not in sizes:
                sizes[method.estimator] = sum(count_parameters(part.model, part.shape) for part in fit.parts)
            rows.append(
                {
                    "tensor": problem.tensor.name,
                    "model": method.name,
                    "rank": method.rank,
                    "fraction": trial.fraction,
                    "seed": trial.run.seed,
                    **({"history_fraction": problem.history_fraction} if experiment.history else {}),
                    **{name: _plain(value) for name, value in method.swept.items()},
                    "mae": float(np.mean(np.abs(errors))),
                    "relative_error": float(
                        np.linalg.norm(errors) / (np.linalg.norm(truth[scored]) or np.nan)
                    ),
                    "status": fit.status,
                    "steps_taken": max(member.steps for member in fit.members),
                    "parameters": sizes[method.estimator],
                    **timing,
                }
            )
        return {"rows": rows, "best": self._best_cells(problem, trials, fits)}

    def _best_cells(
        self, problem: Problem, trials: Sequence[_Trial], fits: Sequence[EnsembleFit]
    ) -> list[Row]:
        """By the first seed and fraction of the first largest ensemble: a choice that no score informs."""
        experiment = self.experiment
        if not experiment.top or trials[0].run.seed != experiment.first_seed:
            return []
        at = int(np.argmax([len(method.estimator.members) for method in experiment.methods]))
        index, truth = problem.cells()
        predicted = predict_ensembles([fits[at]], index, clip=False)[0]
        hidden = problem.hidden(trials[at].run.observations)
        sign, grid = -1 if experiment.maximize else 1, problem.tensor.grid
        return [
            {
                "tensor": problem.tensor.name,
                "model": trials[at].method.name,
                "cell": {
                    name: _plain(level)
                    for name, level in grid.params(index[cell, -len(grid.shape) :]).items()
                },
                "predicted": float(predicted[cell]),
                "true": float(truth[cell]),
                "true_rank": 1 + int(np.sum(sign * truth < sign * truth[cell])),
                "observed": not hidden[cell],
            }
            for cell in np.argsort(sign * predicted, kind="stable")[: experiment.top]
        ]


def _plain(value: Any) -> Any:
    encoded = levels.encode(value)
    return str(value) if isinstance(encoded, dict | list) or encoded is None else encoded


def _time_alone(run: EnsembleRun, index: np.ndarray, may_compile: bool) -> Row:
    """Seconds to train and predict with no other run in the batch. A first pass takes the compilation."""
    seconds = []
    for _ in range(1 + may_compile):
        start = time.perf_counter()
        predict_ensembles(fit_ensembles([run]), index)
        seconds.append(time.perf_counter() - start)
    return {"seconds": seconds[-1], "compile_seconds": max(0.0, seconds[0] - seconds[-1])}
