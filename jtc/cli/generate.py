"""Usage: jtc generate --config=NAME_OR_FILE [--out=FILE.npz] [--fraction=1] [--seed=0] [--jobs=1]
                    [--config.FIELD=VALUE ...]

Evaluates the cells of a grid of models, networks or SQL queries, and saves the tensor, by default as
NAME.npz in the current folder. The same command goes on after an interruption, or with a larger fraction.

  --fraction  the share of the cells to evaluate, drawn with --seed
  --jobs      models or networks to train at once; -1 for one on each core

  --config.dataset=mine.csv  --config.target=label  --config.axes.max_depth='(2,4,None)'
"""

import contextlib
import inspect
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags

from jtc import tasks
from jtc.cli import configs
from jtc.errors import InputError, check_choice

_TASKS = {"sklearn": "EstimatorTask", "networks": "NetworkTask", "sql": "QueryTask"}


def main(arguments: Sequence[str]) -> None:
    values = flags.FlagValues()
    out = flags.DEFINE_string("out", None, "The .npz file to write.", flag_values=values)
    fraction = flags.DEFINE_float("fraction", 1.0, "The share of the cells.", flag_values=values)
    seed = flags.DEFINE_integer("seed", 0, "Chooses the cells.", flag_values=values)
    jobs = flags.DEFINE_integer("jobs", 1, "Evaluations at once.", flag_values=values)
    path, config = configs.parse(arguments, values, "data", __doc__)

    target, task = Path(out.value or f"{path.stem}.npz"), to_task(config)
    print(task.description, file=sys.stderr)
    with plain_warnings():
        tensor = tasks.generate(
            task, target, fraction=fraction.value, seed=seed.value, n_jobs=jobs.value, progress=True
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


@contextlib.contextmanager
def plain_warnings() -> Iterator[None]:
    """Shows each warning once, without Python's file name and source line."""
    shown = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            print(f"\njtc: warning: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield
