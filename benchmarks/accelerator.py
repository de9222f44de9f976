"""Trains 4,096 seeds × 3 ranks × 1,000 steps of CPD-S on whatever JAX finds, and checks it against a CPU.

python benchmarks/accelerator.py [SEEDS]
"""

import io
import os
import subprocess
import sys
import time

import jax
import numpy as np

from jtc import Observations, datasets
from jtc.backend import use_every_core
from jtc.engine import Run, Training, fit_many, predict_many
from jtc.grid.grid import all_cells
from jtc.models import CPDS

CHECKED_SEEDS = 8


def runs_for(seeds: int) -> list[Run]:
    tensor = datasets.load("nas_digits")
    models = [CPDS(rank=rank).on_grid(tensor.grid) for rank in (1, 3, 5)]
    samples = [Observations.sample(tensor.values, 0.05, seed) for seed in range(seeds)]
    return [
        Run(model, observed, seed, Training(steps=1000))
        for seed, observed in enumerate(samples)
        for model in models
    ]


def first_predictions(fits) -> np.ndarray:
    return predict_many(fits[: 3 * CHECKED_SEEDS], all_cells(fits[0].shape))


if __name__ == "__main__":
    use_every_core()
    if sys.argv[1:] == ["reference"]:
        np.savetxt(sys.stdout, first_predictions(fit_many(runs_for(CHECKED_SEEDS))))
        sys.exit()
    runs = runs_for(max(int(sys.argv[1]), CHECKED_SEEDS) if sys.argv[1:] else 4096)
    print(f"{len(runs):,} members on {jax.local_device_count()} × {jax.devices()[0].device_kind}")
    for title in ("With compilation", "Compiled"):
        start = time.perf_counter()
        fits = fit_many(runs)
        print(f"{title}: {time.perf_counter() - start:.1f} s")
    on_cpu = subprocess.check_output(
        [sys.executable, __file__, "reference"], env={**os.environ, "JAX_PLATFORMS": "cpu"}
    )
    gaps = np.abs(first_predictions(fits) - np.loadtxt(io.BytesIO(on_cpu)))
    print(f"Predictions differ from the CPU's by {gaps.mean():.1e} on average, {gaps.max():.1e} at most")
