"""Tensors × fractions × seeds × methods, scored on the hidden cells."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jtc.engine.batch import Progress
from jtc.errors import InputError
from jtc.experiments.fits import Case, Outcome, fit_cases, time_alone
from jtc.experiments.plan import Experiment
from jtc.experiments.problems import Problem, fingerprint, load_problems
from jtc.experiments.runner import Block, Record, Results, Row
from jtc.experiments.settings import Settings, with_defaults
from jtc.models import checks
from jtc.report import figures, tables
from jtc.space import levels

_RUNS_PER_BLOCK = 2048
_PREDICTIONS_PER_BLOCK = 2**23
_ACCELERATOR_WIDENING = 16
# A finished sweep can be drawn again with other values of these.
_DISPLAY_FIELDS = ("measure", "plot_by")


class TensorSweep:
    """A `runner.Sweep` with a record for each block of seeds."""

    def __init__(self, given: Settings, defaults: Settings) -> None:
        config = with_defaults(given, defaults)
        self.experiment = experiment = Experiment.of(config)
        self.problems = load_problems(experiment.tensors, experiment.history, experiment.history_fractions)
        for problem in self.problems:
            for case in self._cases(problem, [experiment.first_seed]):
                if experiment.score_on == "hidden" and not problem.hidden(case.observed).any():
                    raise InputError(
                        f"A fraction of {case.fraction} leaves no cell of {problem.tensor.name} hidden."
                    )
                for member in case.estimator.members if case.estimator else ():
                    case.method.training.for_model(checks.checked(member, problem.grid.shape))

        methods = [method.settings() for method in experiment.methods]
        self.about = {"config": config, "methods": methods}
        self.identity = {name: value for name, value in config.items() if name not in _DISPLAY_FIELDS}
        self.identity["resolved models"] = methods
        self.identity["tensor values"] = [problem.checksum() for problem in self.problems]
        self.defaults = {**defaults, "resolved models": [method.defaults() for method in experiment.methods]}
        runs = sum(method.estimator.run_count if method.estimator else 1 for method in experiment.methods)
        self._runs_per_seed = runs * len(experiment.fractions)
        self.fit_count = self._runs_per_seed * experiment.seeds * len(self.problems)

    def fits_in(self, record: Record) -> int:
        return self._runs_per_seed * len(record["seeds"])

    def blocks(self, records: Sequence[Record]) -> list[Block]:
        experiment, blocks = self.experiment, []
        done = {(record["problem"], seed) for record in records for seed in record["seeds"]}
        seeds = range(experiment.first_seed, experiment.first_seed + experiment.seeds)
        # The default model is not batched over seeds, so larger blocks would only put more work at risk.
        batched = all(method.estimator for method in experiment.methods)
        widening = 1 if jax.default_backend() == "cpu" else _ACCELERATOR_WIDENING
        for number, problem in enumerate(self.problems):
            runs = widening * min(_RUNS_PER_BLOCK, _PREDICTIONS_PER_BLOCK // problem.tensor.values.size)
            step = max(1, runs // self._runs_per_seed) if batched else 1
            # Even blocks: a short last one would compile programs of its own.
            step = math.ceil(len(seeds) / math.ceil(len(seeds) / step))
            remaining = [seed for seed in seeds if (number, seed) not in done]
            blocks += [(number, remaining[first : first + step]) for first in range(0, len(remaining), step)]
        return blocks

    def run(self, block: Block, progress: Progress) -> Iterator[Record]:
        number, seeds = block
        experiment, problem = self.experiment, self.problems[number]
        cases = self._cases(problem, seeds)
        timings = [
            time_alone(problem, case, case.seed == experiment.first_seed) if experiment.timed else {}
            for case in cases
        ]
        outcomes, truth = fit_cases(problem, cases, progress), problem.cells()[1]
        rows = [
            self._row(problem, truth, case, outcome) | timing
            for case, outcome, timing in zip(cases, outcomes, timings, strict=True)
        ]
        best = []
        if experiment.top and seeds[0] == experiment.first_seed:
            # The first seed and fraction of the first largest ensemble: a choice that no score informs.
            largest = int(np.argmax([len(method.members) or np.inf for method in experiment.methods]))
            best = self._best_cells(problem, cases[largest], outcomes[largest])
        cells = [
            {"design": "random", "fraction": case.fraction, "seed": case.seed}
            | {"fingerprint": fingerprint(case.observed)}
            for case in cases[:: len(experiment.methods)]
        ]
        yield {"problem": number, "seeds": seeds, "rows": rows, "best": best, "cells": cells}

    def results(self, records: Sequence[Record]) -> Results:
        experiment = self.experiment
        rows, best = ([row for record in records for row in record[part]] for part in ("rows", "best"))
        measures = [experiment.measure, *("seconds", "compile_seconds", "parameters") * experiment.timed]
        shares = ", ".join(f"{100 * fraction:g}%" for fraction in experiment.fractions)
        sections = [
            f"{shares} of the cells observed; mean ± standard deviation over {experiment.seeds} seeds.",
            *(tables.summary(rows, measure) for measure in dict.fromkeys(measures)),
            tables.best_cells(best),
        ]
        figure = figures.results_figure(rows, experiment.measure, experiment.plot_by)
        return Results(rows, "\n\n".join(filter(None, sections)), figure)

    def _cases(self, problem: Problem, seeds: Sequence[int]) -> list[Case]:
        methods, cases = self.experiment.methods, []
        estimators = [method.estimator and method.estimator.on_grid(problem.grid) for method in methods]
        for seed, fraction in itertools.product(seeds, self.experiment.fractions):
            observed = problem.observe(fraction, seed)
            cases += [Case(*pair, fraction, seed, observed) for pair in zip(methods, estimators, strict=True)]
        return cases

    def _row(self, problem: Problem, truth: np.ndarray, case: Case, outcome: Outcome) -> Row:
        scored = problem.hidden(case.observed) if self.experiment.score_on == "hidden" else slice(None)
        errors = (outcome.predicted - truth)[scored]
        return {
            "tensor": problem.tensor.name,
            "model": case.method.name,
            "rank": case.method.rank,
            "fraction": case.fraction,
            "seed": case.seed,
            **({"history_fraction": problem.history_fraction} if self.experiment.history else {}),
            **_plain(case.method.swept),
            "mae": float(np.mean(np.abs(errors))),
            "relative_error": float(np.linalg.norm(errors) / (np.linalg.norm(truth[scored]) or np.nan)),
            "status": outcome.status,
            "steps_taken": outcome.steps,
            "parameters": outcome.parameters,
        }

    def _best_cells(self, problem: Problem, case: Case, outcome: Outcome) -> list[Row]:
        index, truth = problem.cells()
        predicted, hidden = outcome.unclipped(), problem.hidden(case.observed)
        sign, grid = -1 if self.experiment.maximize else 1, problem.tensor.grid
        return [
            {
                "tensor": problem.tensor.name,
                "model": case.method.name,
                "cell": _plain(grid.params(index[cell, -len(grid.shape) :])),
                "predicted": float(predicted[cell]),
                "true": float(truth[cell]),
                "true_rank": 1 + int(np.sum(sign * truth < sign * truth[cell])),
                "observed": not hidden[cell],
            }
            for cell in np.argsort(sign * predicted, kind="stable")[: self.experiment.top]
        ]


def _plain(settings: Settings) -> dict[str, Any]:
    """Numbers, text and truth values stay, and any other value becomes its text."""
    encoded = {name: levels.encode(value) for name, value in settings.items()}
    return {
        name: str(settings[name]) if isinstance(value, dict | list | None) else value
        for name, value in encoded.items()
    }
