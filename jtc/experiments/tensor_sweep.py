"""Tensors × fractions × seeds × methods, scored on the hidden cells."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jtc.engine.batch import Progress
from jtc.errors import InputError
from jtc.experiments import designs, fused, kept, losses, measures
from jtc.experiments.fits import Case, fit_cases, sizes_of, time_alone
from jtc.experiments.measures import Outcome, Scoring
from jtc.experiments.others import is_other
from jtc.experiments.plan import Experiment
from jtc.experiments.problems import Problem, fingerprint, load_problems
from jtc.experiments.runner import Block, Record, Results, Row
from jtc.experiments.settings import Settings, alternatives, sources, with_defaults
from jtc.grid import levels
from jtc.grid.bounds import checked_bounds, limits
from jtc.models import checks
from jtc.observations import Observations
from jtc.report import comparison, figures, tables

_RUNS_PER_BLOCK = 2048
_PREDICTIONS_PER_BLOCK = 2**23
_ACCELERATOR_WIDENING = 16
_FUSED_SEEDS = 32  # With fewer, the devices are better shared out by runs than by seeds.
_DEFAULT_MODEL_SEEDS = 16  # Each fit holds its posterior until its block is scored.
# A finished sweep can be drawn again with other values of these.
_DISPLAY_FIELDS = ("measure", "plot_by", "baseline", "log_axes")


class TensorSweep:
    """A `runner.Sweep` with a record for each block of seeds."""

    def __init__(
        self, given: Settings, defaults: Settings, is_spare: Callable[[str], bool] = lambda _: False
    ) -> None:
        """A setting with no effect is an error, unless it `is_spare`."""
        config = with_defaults(given, defaults)
        if is_other(config["model"]["name"]):
            config["model"] = {
                name: x for name, x in config["model"].items() if not is_spare(f"model.{name}")
            }
        config["design"] = alternatives(config["design"])
        self.experiment = experiment = Experiment.of(config)
        for name, reason in experiment.unused(config, defaults):
            if not is_spare(name):
                raise InputError(f"The setting {name} would have no effect, since {reason}.")
        self._measures = measures.chosen(experiment.measures)
        self.baseline = comparison.choose_baseline(config["baseline"], _labels(experiment))
        self.problems = load_problems(
            experiment.tensors, experiment.history, experiment.history_fractions, config["descriptors"]
        )
        self._designs = {name: designs.find(name) for name in experiment.design}
        self._first_draws = {
            problem: self._draws(problem, experiment.first_seed) for problem in self.problems
        }
        for problem in self.problems:
            for case in self._cases(problem, [experiment.first_seed]):
                for member in case.estimator.members if case.estimator else ():
                    case.training.for_model(checks.checked(member, problem.grid.shape))
                if case.training.bounds is not None:
                    case.observed.check_inside(checked_bounds(case.training.bounds))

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
        paths = [
            x
            for method in experiment.methods
            for x in (
                method.training.loss,
                method.training.optimizer,
                *(method.other.paths if method.other else ()),
            )
        ]
        if users_files := sources([*paths, *experiment.measures]):
            self.identity["sources"] = users_files
        self.defaults = {**defaults, "design": alternatives(defaults["design"])}
        self.defaults["resolved models"] = [method.defaults() for method in experiment.methods]
        runs = sum(method.estimator.run_count if method.estimator else 1 for method in experiment.methods)
        self._runs_per_seed = runs * len(experiment.fractions) * len(experiment.design)
        self.fit_count = self._runs_per_seed * experiment.seeds * len(self.problems)

    def fits_in(self, record: Record) -> int:
        return self._runs_per_seed * len(record["seeds"])

    def blocks(self, records: Iterable[Record]) -> list[Block]:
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
        if self._is_fused(problem):
            yield self._fused(number, seeds)
            return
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
        is_listing = experiment.top and seeds[0] == experiment.first_seed
        best = self._best_cells(problem, cases[self._listed], outcomes[self._listed]) if is_listing else []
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
            "kept": [
                {"names": self._names(problem, case)}
                | kept.of_case(experiment.keep, x, problem.hidden(case.observed))
                for case, x in zip(cases, outcomes, strict=True)
                if experiment.keep
            ],
        }

    def results(self, records: Callable[[], Iterable[Record]]) -> Results:
        experiment, best, curves = self.experiment, [], []

        def rows() -> Iterator[Row]:
            return (row for record in records() for row in record["rows"])

        def rows_and_the_rest() -> Iterator[Row]:
            for record in records():
                best.extend(record["best"])
                curves.extend(record.get("curves", ()))
                yield from record["rows"]

        series, measure = (
            tables.gathered(rows_and_the_rest(), self._measures),
            measures.column(experiment.measure),
        )
        timings = ("seconds", "compile_seconds", "parameters") * experiment.timed
        reported = [measure, *map(measures.column, experiment.measures), *timings]
        sections = [
            f"{experiment.observed_cells}; mean ± standard deviation over {experiment.seeds} seeds.",
            *(tables.summary(series, name) for name in dict.fromkeys(reported)),
            comparison.against_baseline(series, measure, self.baseline),
            tables.best_cells(best),
        ]
        written: dict[str, Callable[[], Iterable[Row]]] = {"results": rows}
        figure = figures.results_figure(series, measure, experiment.plot_by, experiment.log_axes)
        drawn: dict[str, Any] = {"figure": figure}
        if curves:
            written["losses"], drawn["losses"] = lambda: losses.table(curves), figures.losses_figure(curves)
        if "predictions" in experiment.keep:
            written["predictions"] = lambda: kept.prediction_rows(records(), self.problems)
        if "factors" in experiment.keep:
            written["factors"] = lambda: kept.factor_rows(records(), self.problems)
            drawn["factors"] = figures.factors_figure(written["factors"]())
        return Results("\n\n".join(filter(None, sections)), written, drawn)

    @property
    def _listed(self) -> int:
        """The method whose best cells are listed: the first largest ensemble. No score informs that."""
        sizes = [
            len(x.members) or (np.inf if x.other and x.other.path == "auto" else 0)
            for x in self.experiment.methods
        ]
        return int(np.argmax(sizes))

    def _is_fused(self, problem: Problem) -> bool:
        experiment = self.experiment
        is_plain = (
            not (experiment.timed or experiment.keep or experiment.names_design)
            and self._measures.keys() <= fused.MEASURES
        )
        cases = self._cases(problem, [experiment.first_seed])[: len(experiment.methods)]
        return (
            is_plain and experiment.seeds >= _FUSED_SEEDS and fused.suits(cases, problem.tensor.values.size)
        )

    def _fused(self, number: int, seeds: Sequence[int]) -> Record:
        experiment, problem = self.experiment, self.problems[number]
        first, cells = self._cases(problem, [experiment.first_seed]), dict[Any, Row]()
        rows: dict[Any, list[Row]] = {}

        def draws(fraction: float) -> Iterator[tuple[int, Observations, np.ndarray]]:
            for seed in seeds:
                observed = problem.observe(fraction, seed)
                cells[seed, fraction] = {
                    "design": "random",
                    "fraction": fraction,
                    "seed": seed,
                    "fingerprint": fingerprint(observed),
                }
                yield seed, observed, problem.hidden(observed) | (experiment.score_on == "all")

        for fraction, cases in tables.grouped(first, lambda case: case.fraction).items():
            names = [(self._names(problem, case), sizes_of(case)) for case in cases]
            for seed, found in zip(
                seeds, fused.scores(cases, draws(fraction), len(seeds), problem.cells()), strict=True
            ):
                rows[seed, fraction] = [
                    {
                        **named,
                        "seed": seed,
                        **{name: scores[name] for name in self._measures},
                        "status": status,
                        **sizes,
                    }
                    for (named, sizes), (scores, status) in zip(names, found, strict=True)
                ]
        best, order = [], [*itertools.product(seeds, experiment.fractions)]
        if experiment.top and seeds[0] == experiment.first_seed:
            best = self._best_cells(
                problem, first[self._listed], fit_cases(problem, [first[self._listed]])[0]
            )
        listed = [row for draw in order for row in rows[draw]]
        return {
            "problem": number,
            "seeds": seeds,
            "rows": listed,
            "best": best,
            "cells": [*map(cells.get, order)],
        }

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
        return {
            **self._names(problem, case),
            **({"cells_observed": int(np.sum(~hidden))} if experiment.names_design else {}),
            **{name: take(scoring) for name, take in self._measures.items()},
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
