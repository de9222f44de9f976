"""Tensors × fractions × seeds × methods, scored on the hidden cells."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jtc.engine.batch import Progress
from jtc.errors import InputError
from jtc.experiments import designs, losses, measures
from jtc.experiments.fits import Case, fit_cases, time_alone
from jtc.experiments.measures import Outcome, Scoring
from jtc.experiments.plan import Experiment
from jtc.experiments.problems import Problem, fingerprint, load_problems
from jtc.experiments.runner import Block, Record, Results, Row
from jtc.experiments.settings import Settings, alternatives, with_defaults
from jtc.grid import levels
from jtc.grid.bounds import check_inside, checked_bounds, limits
from jtc.models import checks
from jtc.observations import Observations
from jtc.report import comparison, figures, tables

_RUNS_PER_BLOCK = 2048
_PREDICTIONS_PER_BLOCK = 2**23
_ACCELERATOR_WIDENING = 16
_DEFAULT_MODEL_SEEDS = 16  # Each fit holds its posterior until its block is scored.
# A finished sweep can be drawn again with other values of these.
_DISPLAY_FIELDS = ("measure", "plot_by", "baseline")


class TensorSweep:
    """A `runner.Sweep` with a record for each block of seeds."""

    def __init__(self, given: Settings, defaults: Settings) -> None:
        config = with_defaults(given, defaults)
        config["design"] = alternatives(config["design"])
        self.experiment = experiment = Experiment.of(config)
        self.baseline = comparison.choose_baseline(config["baseline"], _labels(experiment))
        self.problems = load_problems(experiment.tensors, experiment.history, experiment.history_fractions)
        self._designs = {name: designs.find(name) for name in experiment.design}
        self._first_draws = {
            problem: self._draws(problem, experiment.first_seed) for problem in self.problems
        }
        for problem in self.problems:
            for case in self._cases(problem, [experiment.first_seed]):
                for member in case.estimator.members if case.estimator else ():
                    case.training.for_model(checks.checked(member, problem.grid.shape))
                if case.training.bounds is not None:
                    check_inside(checked_bounds(case.training.bounds), case.observed)

        methods = [method.settings() for method in experiment.methods]
        self.about = {"config": config, "methods": methods}
        self.identity = {name: value for name, value in config.items() if name not in _DISPLAY_FIELDS}
        self.identity["resolved models"] = methods
        self.identity["tensor values"] = [problem.checksum() for problem in self.problems]
        if any(method.link for method in experiment.methods):
            self.identity["tensor bounds"] = [problem.bounds for problem in self.problems]
            self.about["bounds"] = [{problem.tensor.name: problem.bounds} for problem in self.problems]
        else:  # A link that is turned off is the same as none.
            self.identity["training"] = {
                name: value for name, value in config["training"].items() if name != "link"
            }
        if users_designs := [name for name in experiment.design if name not in designs.BUILT_IN]:
            self.identity["design sources"] = [*map(designs.source_checksum, users_designs)]
        self.defaults = {**defaults, "design": alternatives(defaults["design"])}
        self.defaults["resolved models"] = [method.defaults() for method in experiment.methods]
        runs = sum(method.estimator.run_count if method.estimator else 1 for method in experiment.methods)
        self._runs_per_seed = runs * len(experiment.fractions) * len(experiment.design)
        self.fit_count = self._runs_per_seed * experiment.seeds * len(self.problems)

    def fits_in(self, record: Record) -> int:
        return self._runs_per_seed * len(record["seeds"])

    def blocks(self, records: Sequence[Record]) -> list[Block]:
        experiment, blocks = self.experiment, []
        done = {(record["problem"], seed) for record in records for seed in record["seeds"]}
        seeds = range(experiment.first_seed, experiment.first_seed + experiment.seeds)
        most_seeds = (
            _DEFAULT_MODEL_SEEDS if not all(method.estimator for method in experiment.methods) else math.inf
        )
        widening = 1 if jax.default_backend() == "cpu" else _ACCELERATOR_WIDENING
        for number, problem in enumerate(self.problems):
            runs = widening * min(_RUNS_PER_BLOCK, _PREDICTIONS_PER_BLOCK // problem.tensor.values.size)
            step = int(max(1, min(runs // self._runs_per_seed, most_seeds * widening)))
            step = 1 if "search" in experiment.design else step  # A search is not batched over seeds.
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
            {"design": case.design, "fraction": case.fraction, "seed": case.seed}
            | {"fingerprint": fingerprint(case.observed)}
            for case in cases[:: len(experiment.methods)]
        ]
        curves = losses.curves(
            (self._names(problem, case), outcome.members)
            for case, outcome in zip(cases, outcomes, strict=True)
            if case.seed < experiment.first_seed + losses.KEPT_SEEDS
        )
        yield {
            "problem": number,
            "seeds": seeds,
            "rows": rows,
            "best": best,
            "cells": cells,
            "curves": curves,
        }

    def results(self, records: Sequence[Record]) -> Results:
        experiment = self.experiment
        rows, best = ([row for record in records for row in record[part]] for part in ("rows", "best"))
        timings = ("seconds", "compile_seconds", "parameters") * experiment.timed
        reported = [experiment.measure, *experiment.measures, *timings]
        sections = [
            f"{experiment.observed_cells}; mean ± standard deviation over {experiment.seeds} seeds.",
            *(tables.summary(rows, measure) for measure in dict.fromkeys(reported)),
            comparison.against_baseline(rows, experiment.measure, self.baseline),
            tables.best_cells(best),
        ]
        figure = figures.results_figure(rows, experiment.measure, experiment.plot_by)
        results = Results(rows, "\n\n".join(filter(None, sections)), figure)
        if curves := [curve for record in records for curve in record.get("curves", ())]:
            return results._replace(losses=losses.table(curves), losses_figure=figures.losses_figure(curves))
        return results

    def _draws(self, problem: Problem, seed: int) -> dict[tuple[str, float], Observations]:
        """The observed cells of each design and fraction, which every method shares."""
        experiment, draws = self.experiment, {}
        for design, fraction in itertools.product(experiment.design, experiment.fractions):
            observed = problem.observe(fraction, seed, self._designs[design], experiment.maximize)
            if experiment.score_on == "hidden" and not problem.hidden(observed).any():
                cause = "The design one_factor" if design == "one_factor" else f"A fraction of {fraction}"
                raise InputError(f"{cause} leaves no cell of {problem.tensor.name} hidden.")
            draws[design, fraction] = observed
        return draws

    def _cases(self, problem: Problem, seeds: Sequence[int]) -> list[Case]:
        resolved = [
            (method, method.estimator and method.estimator.on_grid(problem.grid), method.training_on(problem))
            for method in self.experiment.methods
        ]
        cases = []
        for seed in seeds:
            is_first = seed == self.experiment.first_seed
            draws = self._first_draws[problem] if is_first else self._draws(problem, seed)
            for (design, fraction), observed in draws.items():
                cases += [Case(*method, design, fraction, seed, observed) for method in resolved]
        return cases

    def _names(self, problem: Problem, case: Case) -> Row:
        return {
            "tensor": problem.tensor.name,
            "model": case.method.name,
            "rank": case.method.rank,
            "fraction": case.fraction,
            "seed": case.seed,
            **({"history_fraction": problem.history_fraction} if self.experiment.history else {}),
            **({"design": case.design} if self.experiment.names_design else {}),
            **_plain(case.method.swept),
        }

    def _row(self, problem: Problem, truth: np.ndarray, case: Case, outcome: Outcome) -> Row:
        experiment, hidden = self.experiment, problem.hidden(case.observed)
        scoring = Scoring(outcome, truth, hidden | (experiment.score_on == "all"), experiment.maximize)
        requested = {name: take for name, take in measures.ON_REQUEST.items() if name in experiment.measures}
        return {
            **self._names(problem, case),
            **({"cells_observed": int(np.sum(~hidden))} if experiment.names_design else {}),
            **{name: take(scoring) for name, take in (measures.ALWAYS | requested).items()},
            "status": outcome.status,
            "steps_taken": outcome.steps,
            "parameters": outcome.parameters,
        }

    def _best_cells(self, problem: Problem, case: Case, outcome: Outcome) -> list[Row]:
        index, truth = problem.cells()
        predicted = outcome.unclipped().clip(*limits(problem.tensor.bounds))
        ranking, hidden = outcome.ranking(self.experiment.maximize), problem.hidden(case.observed)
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
            for cell in np.argsort(sign * ranking, kind="stable")[: self.experiment.top]
        ]


def _labels(experiment: Experiment) -> list[str]:
    """What the results will call each method."""
    place = {"tensor": "", "fraction": 1, "seed": 0}
    rows = [
        {"model": method.name, "rank": method.rank, **_plain(method.swept)} for method in experiment.methods
    ]
    return list(comparison.by_method([row | place for row in rows]))


def _plain(settings: Settings) -> dict[str, Any]:
    """Numbers, text and truth values stay, and any other value becomes its text."""
    encoded = {name: levels.encode(value) for name, value in settings.items()}
    return {
        name: str(settings[name]) if isinstance(value, dict | list | None) else value
        for name, value in encoded.items()
    }
