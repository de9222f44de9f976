"""Runs an experiment in blocks of seeds. A finished block goes to the journal, so a killed sweep resumes."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from tqdm import tqdm

from jtc.engine.batch import Progress
from jtc.errors import InputError
from jtc.experiments import hosts
from jtc.experiments.plan import Experiment
from jtc.experiments.problems import Problem, load_problems
from jtc.experiments.trials import Outcome, Trial, run_trials, time_alone
from jtc.io.journal import Journal
from jtc.models import checks
from jtc.space import levels

Row = dict[str, Any]
JOURNAL_NAME = "journal.jsonl"
_RUNS_PER_BLOCK = 2048
_PREDICTIONS_PER_BLOCK = 2**23
_ACCELERATOR_WIDENING = 16


class Results(NamedTuple):
    rows: list[Row]
    best: list[Row]  # For each tensor, the cells that one method ranks first.


class Sweep:
    """Loads the tensors and checks every setting, before anything is trained or written."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.problems = load_problems(experiment.tensors, experiment.history, experiment.history_fractions)
        for problem in self.problems:
            for trial in self._trials(problem, [experiment.first_seed]):
                if experiment.score_on == "hidden" and not problem.hidden(trial.observed).any():
                    raise InputError(
                        f"A fraction of {trial.fraction} leaves no cell of {problem.tensor.name} hidden."
                    )
                for member in trial.estimator.members if trial.estimator else ():
                    trial.method.training.for_model(checks.checked(member, problem.grid.shape))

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

    def run(self, journal: Journal | None) -> Results:
        """Only the writer has a journal. Each round, every process takes a block and the writer keeps all."""
        experiment, records = self.experiment, journal.records if journal else []
        done = hosts.gather([[record["problem"], record["seeds"]] for record in records])[0]
        blocks = self._blocks({(at, seed) for at, seeds in done for seed in seeds})
        total = self._runs_per_seed * experiment.seeds * len(self.problems)
        initial = total - self._runs_per_seed * sum(len(seeds) for _, seeds in blocks)
        with tqdm(total=total, initial=initial, unit="fit", desc="Training", disable=not journal) as bar:
            for first in range(0, len(blocks), jax.process_count()):
                own = [
                    {"problem": at, "seeds": seeds, **self._block(self.problems[at], seeds, bar.update)}
                    for at, seeds in blocks[first + jax.process_index() :][:1]
                ]
                for process, finished in enumerate(hosts.gather(own)):
                    if journal and finished:
                        journal.append(finished[0])
                        bar.update(self._runs_per_seed * len(finished[0]["seeds"]) if process else 0)
        return Results(*([row for record in records for row in record[part]] for part in Results._fields))

    @property
    def _runs_per_seed(self) -> int:
        runs = sum(
            method.estimator.run_count if method.estimator else 1 for method in self.experiment.methods
        )
        return runs * len(self.experiment.fractions)

    def _blocks(self, done: set[tuple[int, int]]) -> list[tuple[int, list[int]]]:
        """A problem's number and some of its seeds, for all that is not `done`."""
        experiment, blocks = self.experiment, []
        seeds = range(experiment.first_seed, experiment.first_seed + experiment.seeds)
        # The default model is not batched over seeds, so larger blocks would only put more work at risk.
        batched = all(method.estimator for method in experiment.methods)
        widening = 1 if jax.default_backend() == "cpu" else _ACCELERATOR_WIDENING
        for at, problem in enumerate(self.problems):
            runs = widening * min(_RUNS_PER_BLOCK, _PREDICTIONS_PER_BLOCK // problem.tensor.values.size)
            step = max(1, runs // self._runs_per_seed) if batched else 1
            # Even blocks: a short last one would compile programs of its own.
            step = math.ceil(len(seeds) / math.ceil(len(seeds) / step))
            remaining = [seed for seed in seeds if (at, seed) not in done]
            blocks += [(at, remaining[first : first + step]) for first in range(0, len(remaining), step)]
        return blocks

    def _trials(self, problem: Problem, seeds: Sequence[int]) -> list[Trial]:
        grid, methods, trials = problem.grid, self.experiment.methods, []
        estimators = [method.estimator and method.estimator.on_grid(grid) for method in methods]
        for seed, fraction in itertools.product(seeds, self.experiment.fractions):
            observed = problem.observe(fraction, seed)
            trials += [Trial(*own, fraction, seed, observed) for own in zip(methods, estimators, strict=True)]
        return trials

    def _block(self, problem: Problem, seeds: Sequence[int], progress: Progress) -> dict[str, list[Row]]:
        experiment, trials = self.experiment, self._trials(problem, seeds)
        truth = problem.cells()[1]
        timings = [
            time_alone(problem, trial, trial.seed == experiment.first_seed) if experiment.timed else {}
            for trial in trials
        ]
        outcomes, rows = run_trials(problem, trials, progress), []
        for trial, outcome, timing in zip(trials, outcomes, timings, strict=True):
            scored = problem.hidden(trial.observed) if experiment.score_on == "hidden" else slice(None)
            errors = (outcome.predicted - truth)[scored]
            rows.append(
                {
                    "tensor": problem.tensor.name,
                    "model": trial.method.name,
                    "rank": trial.method.rank,
                    "fraction": trial.fraction,
                    "seed": trial.seed,
                    **({"history_fraction": problem.history_fraction} if experiment.history else {}),
                    **{name: _plain(value) for name, value in trial.method.swept.items()},
                    "mae": float(np.mean(np.abs(errors))),
                    "relative_error": float(
                        np.linalg.norm(errors) / (np.linalg.norm(truth[scored]) or np.nan)
                    ),
                    "status": outcome.status,
                    "steps_taken": outcome.steps,
                    "parameters": outcome.parameters,
                    **timing,
                }
            )
        # The first seed and fraction of the first largest ensemble: a choice that no score informs.
        at = int(np.argmax([len(method.members) or np.inf for method in experiment.methods]))
        ranks = experiment.top and seeds[0] == experiment.first_seed
        return {"rows": rows, "best": self._best_cells(problem, trials[at], outcomes[at]) if ranks else []}

    def _best_cells(self, problem: Problem, trial: Trial, outcome: Outcome) -> list[Row]:
        index, truth = problem.cells()
        predicted, hidden = outcome.unclipped(), problem.hidden(trial.observed)
        sign, grid = -1 if self.experiment.maximize else 1, problem.tensor.grid
        return [
            {
                "tensor": problem.tensor.name,
                "model": trial.method.name,
                "cell": {
                    name: _plain(level)
                    for name, level in grid.params(index[cell, -len(grid.shape) :]).items()
                },
                "predicted": float(predicted[cell]),
                "true": float(truth[cell]),
                "true_rank": 1 + int(np.sum(sign * truth < sign * truth[cell])),
                "observed": not hidden[cell],
            }
            for cell in np.argsort(sign * predicted, kind="stable")[: self.experiment.top]
        ]


def _plain(value: Any) -> Any:
    encoded = levels.encode(value)
    return str(value) if isinstance(encoded, dict | list) or encoded is None else encoded
