"""Whole processes, compilation included: many seeds, a large tensor, and the second run of a config.

python benchmarks/scale.py [first seeds cells stopping]    (`seeds` needs the `benchmark` extra)
"""

import os
import subprocess
import sys
import tempfile
import time

RUN = "from jtc.cli import main; main()"
LARGE_TENSOR = """
import numpy as np, jtc
from jtc.engine import Run
from jtc.engine import Training
from jtc.engine import fit_many
from jtc.engine import predict_many
random = np.random.default_rng(0)
factors, index = random.uniform(0.5, 1.5, (3, 1000, 3)), random.integers(1000, size=(1_010_000, 3))
values = factors[np.arange(3), index].prod(axis=1).sum(axis=1)
observed = jtc.Observations.from_cells(index[:10**6], values[:10**6], (1000,) * 3)
fits = fit_many([Run(jtc.models.CPD(), observed, training=Training(batch_size=4096, steps=3000))])
error = np.abs(predict_many(fits, index[10**6:]) - values[10**6:]).mean() / values.std()
print(f"Error on other cells, in standard deviations: {error:.3f}")
"""
EARLY_STOPPING = """
import time, numpy as np, jtc, jtc.cli
from jtc.engine import Run
from jtc.engine import Training
from jtc.engine import fit_many
jtc.cli.use_every_core()
values = jtc.datasets.load("nas_digits").values
for patience in (20, 10**6):
    training = Training(steps=3000, patience=patience)
    runs = [Run(jtc.models.CPDS(), jtc.Observations.sample(values, 0.05, s), s, training) for s in range(512)]
    fit_many(runs[:64])  # Compiles.
    start = time.perf_counter()
    steps, seconds = [fit.steps for fit in fit_many(runs)], time.perf_counter() - start
    print(f"Patience {patience}: {np.mean(steps):.0f} steps on average, {max(steps)} most, {seconds:.1f} s")
"""


def measure(title: str, program: str, *arguments: str, cache: str | None = None) -> float:
    """With an empty cache of compiled programs, unless one is given."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "JAX_COMPILATION_CACHE_DIR": cache or f"{folder}/cache"}
        quiet = subprocess.DEVNULL if program == RUN else None
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-c", program, *arguments],
            cwd=folder,
            env=environment,
            stdout=quiet,
            stderr=quiet,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{title} failed.")
    print(f"{title}: {seconds:.1f} s, {usage.ru_maxrss / 2**20:.2f} GB", flush=True)
    return seconds


def first() -> None:
    with tempfile.TemporaryDirectory() as cache:
        for title in ("nas_cpds", "nas_cpds again"):
            measure(title, RUN, "run", "--config=nas_cpds", cache=cache)


def seeds() -> None:
    flags = {count: ["run", "--config=nas_cpds", f"--config.seeds={count}"] for count in (1, 1000, 10_000)}
    ours = {
        count: measure(f"{count:,} seeds of 3 ranks", RUN, *arguments) for count, arguments in flags.items()
    }

    import torch
    import torch_models

    from jtc import Observations, datasets
    from jtc.engine import Run
    from jtc.models import CPDS

    tensor, per_seed = datasets.load("nas_digits"), []
    runs = [
        Run(CPDS(rank=rank).on_grid(tensor.grid), Observations.sample(tensor.values, 0.05, 0))
        for rank in (1, 3, 5)
    ]
    starts = [torch_models.start_of(run) for run in runs]
    for threads in (1, 2, 1, 2):
        torch.set_num_threads(threads)
        begun = time.perf_counter()
        for run, start in zip(runs, starts, strict=True):
            torch_models.fit([run], start)
        per_seed.append(time.perf_counter() - begun)
    print(f"PyTorch's training alone: {min(per_seed):.2f} s a seed")
    for count, seconds in ours.items():
        print(f"{count:,} seeds: jtc is {count * min(per_seed) / seconds:.1f} times as fast")


def cells() -> None:
    measure("A million of 10^9 cells", LARGE_TENSOR)


def stopping() -> None:
    measure("512 members, with and without stopping early", EARLY_STOPPING)


if __name__ == "__main__":
    parts = {"first": first, "seeds": seeds, "cells": cells, "stopping": stopping}
    for part in sys.argv[1:] or parts:
        parts[part]()
