"""`jtc generate`."""

import inspect
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jtc import tasks
from jtc.cli import configs
from jtc.errors import InputError, check_choice

_TASKS = {"sklearn": "EstimatorTask", "networks": "NetworkTask", "sql": "QueryTask"}


def add_arguments(parser: ArgumentParser) -> None:
    configs.add_argument(parser, "data")
    add = parser.add_argument
    add("--out", metavar="FILE.npz", help="by default NAME.npz in the current folder")
    add("--fraction", metavar="SHARE", type=float, default=1.0, help="of the cells to evaluate (default: 1)")
    add("--seed", metavar="N", type=int, default=0, help="chooses the cells (default: 0)")
    add("--jobs", metavar="N", type=int, default=1, help="models at once, or -1 for every core (default: 1)")


def run(given: Namespace) -> None:
    """Evaluates the cells of a grid of models, networks or SQL queries, and saves the tensor.

    The same command goes on after an interruption, or with a larger fraction. To change a config:

      --config.dataset=mine.csv  --config.target=label  --config.axes.max_depth='(2,4,None)'
    """
    path, config = configs.load(given.config, given.overrides, "data")
    target, task = Path(given.out or f"{path.stem}.npz"), to_task(config)
    print(task.description, file=sys.stderr)
    tensor = tasks.generate(
        task, target, fraction=given.fraction, seed=given.seed, n_jobs=given.jobs, progress=True
    )
    known = np.count_nonzero(~np.isnan(tensor.values))
    print(f"Wrote {target}: {tensor.grid}, {known:,} of {tensor.grid.size:,} cells.")


def to_task(config: Mapping[str, Any]) -> Any:
    """A config's `task` names the class, and its other fields are the arguments."""
    fields = dict(config)
    check_choice("task", fields.get("task"), _TASKS)
    make = getattr(tasks, _TASKS[fields.pop("task")])
    parameters = inspect.signature(make).parameters
    for name in fields:
        check_choice("field of the config:", name, parameters)
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in fields:
            raise InputError(f"The config needs the field {name}.")
    return make(**fields)
