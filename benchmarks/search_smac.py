"""Runs SMAC's facade for hyperparameters on a problem, which it gets as Optuna's samplers do."""

import tempfile
import warnings
from pathlib import Path

import ConfigSpace
from search_problems import Problem
from smac import HyperparameterOptimizationFacade, Scenario

import jtc
from jtc.grid.ranges import Range


def _parameter(name: str, axis):
    if isinstance(axis, Range):
        kind = ConfigSpace.Integer if isinstance(axis, jtc.Int) else ConfigSpace.Float
        return kind(name, (axis.low, axis.high), log=axis.log)
    if isinstance(axis[0], str):
        return ConfigSpace.Categorical(name, axis)
    return ConfigSpace.Integer(name, (0, len(axis) - 1))


def run(problem: Problem, task: str, seed: int, budget: int, workers: int = 1) -> list:
    assert task == "best" and workers == 1, "Only the search for one best cell is set up for SMAC."
    parts = problem.space if isinstance(problem.space, list) else [problem.space]
    axes = {name: axis for part in parts for name, axis in part.items()}
    axes |= {"kind": [part["kind"][0] for part in parts]} if len(parts) > 1 else {}
    space = ConfigSpace.ConfigurationSpace(seed=seed)
    space.add([_parameter(name, axis) for name, axis in axes.items()])
    for name in axes:
        if len(using := [part for part in parts if name in part]) < len(parts):
            space.add(
                ConfigSpace.InCondition(space[name], space["kind"], [part["kind"][0] for part in using])
            )
    outcome, results = problem.outcomes[0], []

    def loss(config, seed: int = 0) -> float:
        params = {
            name: axes[name][value] if isinstance(axes[name], list) and not isinstance(value, str) else value
            for name, value in dict(config).items()
        }
        results.append(problem.evaluate(params))
        return -float(outcome.score((results[-1] or problem.sample)[outcome.name]).min())

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        scenario = Scenario(
            space, deterministic=True, n_trials=budget, seed=seed, output_directory=Path(folder)
        )
        HyperparameterOptimizationFacade(scenario, loss, logging_level=40).optimize()
    assert len(results) == budget
    return results
