"""Runs the device-sensitive tests, and gives each model's seeds a second beside the CPU and PyTorch's `vmap`.

python benchmarks/accelerator.py [--seconds=8] [--no-tests]    (needs the `test` extra)

It uses the device that JAX finds. A batch grows towards `--seconds`, and at most to 16,384 seeds.
PyTorch runs on the CPU, if it is installed. A seed is 5% of nas_digits and the model's own training.
"""

import argparse
import dataclasses
import importlib.util
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np

from jtc import Observations, datasets
from jtc.backend import use_every_core
from jtc.engine import Run, Training, fit_many, predict_many
from jtc.models import create
from jtc.report.tables import markdown

MODELS, MOST_SEEDS, TORCH_SHARE = ("cpds", "tensor_train", "tucker", "neat", "costco"), 2**14, 20
TESTS = ("tests/engine", "tests/test_pure.py", "tests/ensemble", "tests/experiments/test_forking.py")


def runs_for(name: str, seeds: int) -> list[Run]:
    tensor = datasets.load("nas_digits")
    model = create(name).on_grid(tensor.grid)
    return [Run(model, Observations.sample(tensor.values, 0.05, seed), seed) for seed in range(seeds)]


def seconds(function, *arguments) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def ours(name: str, limit: float) -> dict:
    """Its rate once compiled, and its predictions after a few steps, before rounding can grow."""
    for seeds in (16, 128, 1024, MOST_SEEDS):
        fit_many(runs := runs_for(name, seeds))
        if (taken := seconds(fit_many, runs)) > limit / 8:
            break
    brief = dataclasses.replace(runs[0], training=Training(steps=20))
    return {
        "rate": seeds / taken,
        "first": predict_many(fit_many([brief]), brief.observations.index).tolist(),
    }


def in_torch(name: str) -> str:
    if not importlib.util.find_spec("torch"):
        return "not installed"
    import torch_models

    runs = runs_for(name, 64)
    training = Training(steps=Training().for_model(runs[0].model).steps // TORCH_SHARE)
    brief, start = (
        [dataclasses.replace(run, training=training) for run in runs],
        torch_models.start_of(runs[0]),
    )
    return f"{len(runs) / TORCH_SHARE / min(seconds(torch_models.fit, brief, start) for _ in range(2)):,.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--seconds", type=float, default=8)
    parser.add_argument("--no-tests", action="store_true")
    parser.add_argument("--json", action="store_true", help="only print this device's figures")
    given = parser.parse_args()
    if given.json:
        use_every_core()
        figures = {name: ours(name, given.seconds) for name in MODELS}
        sys.exit(print(json.dumps({"device": jax.devices()[0].device_kind, **figures})))
    # Each part has a process of its own, since JAX keeps a GPU's memory.
    pytest = [sys.executable, "-m", "pytest", "-q", "--numprocesses=0", *TESTS]
    failed = not given.no_tests and subprocess.run(pytest, cwd=Path(__file__).parents[1]).returncode
    command = [sys.executable, __file__, "--json", f"--seconds={given.seconds}"]
    found, on_cpu = (
        json.loads(subprocess.check_output(command, env={**os.environ, **platform}))
        for platform in ({}, {"JAX_PLATFORMS": "cpu"})
    )
    rows = [
        [
            name,
            *(f"{each[name]['rate']:,.1f}" for each in (found, on_cpu)),
            in_torch(name),
            f"{np.abs(np.subtract(found[name]['first'], on_cpu[name]['first'])).max():.0e}",
        ]
        for name in MODELS
    ]
    print(
        markdown(["Seeds a second", found["device"], "The CPU", "PyTorch's `vmap`", "Gap to the CPU"], rows)
    )
    sys.exit(failed)
