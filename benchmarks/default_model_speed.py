"""The time and memory of `jtc.complete`, beside scikit-learn's Gaussian process and another checkout."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import protocol
import scale

import jtc

TENSOR, REPEATS = "FCNN_Spambase_905_50", 3
# Each program defines `complete(given)`, which predicts every cell with an interval.
PROGRAMS = {
    "jtc": """
import jtc
def complete(given):
    result = jtc.complete(given)
    return result.values, result.interval()
""",
    "scikit-learn": """
import warnings
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
warnings.simplefilter("ignore")
def complete(given):
    cells = np.indices(given.shape).reshape(given.ndim, -1).T / (np.array(given.shape) - 1)
    known = ~np.isnan(given.ravel())
    kernel = kernels.ConstantKernel() * kernels.Matern(np.ones(given.ndim), (1e-2, 1e2), nu=2.5)
    process = GaussianProcessRegressor(kernel + kernels.WhiteKernel(1e-2, (1e-6, 1)), normalize_y=True)
    return process.fit(cells[known], given.ravel()[known]).predict(cells, return_std=True)
""",
}
CALLS = """
given, seconds = np.load(sys.argv[1]), []
for _ in range(int(sys.argv[2])):
    start = time.perf_counter()
    complete(given)
    seconds.append(time.perf_counter() - start)
if len(seconds) > 1:
    print(f"Warm call: {np.median(seconds[1:]):.3f} s", flush=True)
"""
# A grid of 10^8 cells: the sum of two products of smooth factors, with noise.
LARGE = """
import sys, warnings, numpy as np, jtc
warnings.simplefilter("ignore")
grid, random = jtc.Grid.from_shape((10,) * 8), np.random.default_rng(0)
factors = 1 + 0.3 * np.cos(np.linspace(0, 3, 10)[None, :, None] + random.uniform(0, 6, (8, 1, 2)))
def truth(index):
    return factors[np.arange(8), index].prod(axis=1).sum(axis=1)
index, others = random.integers(10, size=(int(sys.argv[1]), 8)), random.integers(10, size=(10**6, 8))
values = truth(index) + random.normal(0, 0.05, len(index))
result = jtc.complete(jtc.Observations.from_cells(index, values, grid.shape), grid=grid)
found = truth(np.array([[*cell.values()] for cell, _ in result.top(10)]))
error = np.abs(result.predict(others[:2000]) - truth(others[:2000])).mean()
print(f"Error {error:.4f}; {np.sum(truth(others) > found.min())} in a million beat the tenth", flush=True)
"""


def _checkouts(options: argparse.Namespace) -> dict[str, Path]:
    return {"jtc": scale.HERE} | ({"the release": options.release.resolve()} if options.release else {})


def timing(options: argparse.Namespace) -> None:
    """New processes with no cache take turns. Then each makes six more calls."""
    runs = {name: (PROGRAMS["jtc"], checkout) for name, checkout in _checkouts(options).items()}
    runs["scikit-learn"] = PROGRAMS["scikit-learn"], scale.HERE
    costs: dict[str, list[scale.Cost]] = {name: [] for name in runs}
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, protocol.observe(TENSOR, 0))
        for calls in [1] * REPEATS + [7]:
            for name, (program, checkout) in runs.items():
                source = f"import sys, time, numpy as np\n{program}{CALLS}"
                cost = scale.measure(
                    f"{name}, {calls} calls", source, file.name, str(calls), checkout=checkout
                )
                costs[name] += [cost] * (calls == 1)
    scale.report(costs)


def large(options: argparse.Namespace) -> None:
    for count in options.cells:
        title = f"{count:,} cells"
        checkouts = _checkouts(options).items()
        scale.report(
            {
                name: [scale.measure(f"{title}, {name}", LARGE, str(count), checkout=path)]
                for name, path in checkouts
            }
        )


def sweep(options: argparse.Namespace) -> None:
    """Seeds as a sweep runs them: in blocks of 16, with the chains of a block in one batch."""
    from jtc.completion import fitting

    def seconds(seeds: int) -> float:
        start = time.perf_counter()
        for block in np.array_split(range(seeds), -(-seeds // 16)):
            jobs = [fitting.prepare(protocol.observe(TENSOR, seed), None, seed) for seed in block.tolist()]
            assert all(np.isfinite(result.values).all() for result in fitting.complete_many(jobs))
        return time.perf_counter() - start

    jtc.complete(protocol.observe(TENSOR, 0))  # Compiles.
    one, many = np.median([seconds(1) for _ in range(REPEATS)]), seconds(64)
    print(f"One seed: {one:.2f} s; 64 seeds: {many:.1f} s; ratio {many / one:.1f}")
