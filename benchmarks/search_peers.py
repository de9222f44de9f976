"""Runs other searches on a problem. They get logarithms where regret does, and a grid's numbers as ranks.

A failed cell is reported to them as the worst cell, since Optuna's samplers learn nothing from a failure.
"""

import numpy as np
import optuna
import search_plain
from search_problems import Problem

import jtc
from jtc.grid.ranges import Range

SAMPLERS = {"tpe": optuna.samplers.TPESampler, "gp": optuna.samplers.GPSampler}
optuna.logging.set_verbosity(optuna.logging.ERROR)


def suggest(trial: optuna.Trial, space: dict | list[dict]) -> dict:
    if isinstance(space, list):
        kind = trial.suggest_categorical("kind", [part["kind"][0] for part in space])
        [space] = (part for part in space if part["kind"] == [kind])
    params = {}
    for name, axis in space.items():
        if isinstance(axis, Range):
            draw = trial.suggest_int if isinstance(axis, jtc.Int) else trial.suggest_float
            params[name] = draw(name, axis.low, axis.high, log=axis.log)
        elif len(axis) == 1:
            params[name] = axis[0]
        elif isinstance(axis[0], str):
            params[name] = trial.suggest_categorical(name, axis)
        else:
            params[name] = axis[trial.suggest_int(name, 0, len(axis) - 1)]
    return params


def with_sampler(sampler, problem: Problem, task: str, budget: int, workers: int = 1) -> list:
    """Each evaluation's result. `task` is "best", "front" or "limit". The oldest trial ends first."""
    outcomes, results, running = problem.outcomes[: 2 if task == "front" else 1], [], []
    study = optuna.create_study(directions=["maximize"] * len(outcomes), sampler=sampler)
    while len(results) < budget:
        while len(running) < min(workers, budget - len(results)):
            trial = study.ask()
            running.append((trial, suggest(trial, problem.space)))
        trial, params = running.pop(0)
        results.append(problem.evaluate(params))
        scores = [
            outcome.score(results[-1][outcome.name] if results[-1] else problem.sample[outcome.name]).min()
            for outcome in problem.outcomes
        ]
        if task == "limit":
            second, (low, high) = problem.outcomes[1], problem.limit
            excess = abs(scores[1] - second.score(high if low is None else low))
            value = results[-1][second.name] if results[-1] else np.nan
            trial.set_constraint(
                "limit", -excess if (value <= high if low is None else value >= low) else excess
            )
        study.tell(trial, [float(score) for score in scores[: len(outcomes)]])
    return results


def at_random(problem: Problem, seed: int, budget: int) -> list:
    grid, random = jtc.Grid(problem.space), np.random.default_rng(seed)
    region = grid.region()
    cells = region.sample(budget, random) if grid.has_ranges else random.permutation(region.cells())[:budget]
    return [problem.evaluate(grid.params_of(cell)) for cell in grid.as_cells(cells)]


def run(method: str, problem: Problem, task: str, seed: int, budget: int, workers: int = 1) -> list:
    if method == "random":
        return at_random(problem, seed, budget)
    if method == "plain":
        return search_plain.run(problem, seed, budget)
    return with_sampler(SAMPLERS[method](seed=seed), problem, task, budget, workers)
