"""Whole processes, compilation included: many seeds, a large tensor, and the second run of a config.

python benchmarks/scale.py [first one_more one_seed seeds cells stopping] [--release=CHECKOUT]

`one_seed` and `seeds` need the `benchmark` extra. With `--release`, `first` and `one_more` also time
that checkout's jtc.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE, REPEATS = Path(__file__).resolve().parents[1], 5
RUN = "from jtc.cli import main; main()"
SCRIPT = "import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')"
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
import time, numpy as np, jtc, jtc.backend
from jtc.engine import Run
from jtc.engine import Training
from jtc.engine import fit_many
jtc.backend.use_every_core()
values = jtc.datasets.load("nas_digits").values
for patience in (20, 10**6):
    training = Training(steps=3000, patience=patience)
    runs = [Run(jtc.models.CPDS(), jtc.Observations.sample(values, 0.05, s), s, training) for s in range(512)]
    fit_many(runs[:64])  # Compiles.
    start = time.perf_counter()
    steps, seconds = [fit.steps for fit in fit_many(runs)], time.perf_counter() - start
    print(f"Patience {patience}: {np.mean(steps):.0f} steps on average, {max(steps)} most, {seconds:.1f} s")
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} s of CPU, {self.gigabytes:.2f} GB"


def measure(
    title: str, program: str, *arguments: str, cache: str | None = None, checkout: Path = HERE
) -> Cost:
    """With an empty cache of compiled programs, unless one is given."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "JAX_COMPILATION_CACHE_DIR": cache or f"{folder}/cache"}
        environment["PYTHONPATH"] = str(checkout)
        quiet = subprocess.DEVNULL if program in (RUN, SCRIPT) else None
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
    cost = Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20)
    print(f"{title}: {cost}", flush=True)
    return cost


def report(costs: dict[str, list[Cost]]) -> None:
    """Each program's medians, and the first program's as a share of each other's."""
    medians = {name: Cost(*map(statistics.median, zip(*runs, strict=True))) for name, runs in costs.items()}
    ours = next(iter(medians.values()))
    for name, cost in medians.items():
        shares = ", ".join(f"{part / whole:.2f}" for part, whole in zip(ours, cost, strict=True))
        print(f"Median, {name}: {cost}" + ("" if cost is ours else f". This checkout over that: {shares}"))


def first(release: Path | None) -> None:
    """The checkouts take turns, so that a change in the machine's load falls on both."""
    checkouts = {"this checkout": HERE} | ({"the release": release.resolve()} if release else {})
    costs: dict[str, dict[str, list[Cost]]] = {"empty cache": {}, "cached": {}}
    for name, checkout in [*checkouts.items()] * REPEATS:
        with tempfile.TemporaryDirectory() as cache:
            for state, by_checkout in costs.items():
                title = f"nas_cpds, {state}, {name}"
                cost = measure(title, RUN, "run", "--config=nas_cpds", cache=cache, checkout=checkout)
                by_checkout.setdefault(title, []).append(cost)
    for by_checkout in costs.values():
        report(by_checkout)


def one_more(release: Path | None) -> None:
    """What a seed costs beside its training, and whether memory grows with the seeds."""
    checkouts = {"this checkout": HERE} | ({"the release": release.resolve()} if release else {})

    def cost(name: str, count: int) -> Cost:
        flags = ["run", "--config=nas_cpds", "--config.training.steps=1", f"--config.seeds={count}"]
        return measure(f"{count:,} seeds, {name}", RUN, *flags, cache=cache, checkout=checkouts[name])

    with tempfile.TemporaryDirectory() as cache:
        for name in checkouts:
            _, few, many = (cost(name, count) for count in (1000, 1000, 10_000))  # The first fills the cache.
            print(f"One more seed, {name}: {(many.seconds - few.seconds) / 9:.2f} ms")
            if name == "this checkout":
                print(f"Memory at 100,000 over 10,000: {cost(name, 100_000).gigabytes / many.gigabytes:.2f}")


def one_seed() -> None:
    """From the cache, in turns with a whole eager PyTorch process."""
    programs = {
        "one seed in jtc": (RUN, "run", "--config=nas_cpds", "--config.seeds=1"),
        "one seed in PyTorch": (SCRIPT, str(HERE / "benchmarks/torch_seed.py")),
    }
    costs: dict[str, list[Cost]] = {title: [] for title in programs}
    with tempfile.TemporaryDirectory() as cache:
        for title, program in [*programs.items()] * (1 + REPEATS):
            costs[title].append(measure(title, *program, cache=cache))
    report({title: runs[1:] for title, runs in costs.items()})  # The first turn fills the caches.


def seeds() -> None:
    flags = {count: ["run", "--config=nas_cpds", f"--config.seeds={count}"] for count in (1, 1000, 10_000)}
    ours = {
        count: measure(f"{count:,} seeds of 3 ranks", RUN, *arguments).seconds
        for count, arguments in flags.items()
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--release", type=Path, metavar="CHECKOUT")
    given = parser.parse_args()
    if given.release and not (given.release / "jtc").is_dir():  # Else the installed jtc would be timed.
        parser.error(f"{given.release} is not a checkout of jtc.")
    parts = {"first": lambda: first(given.release), "one_more": lambda: one_more(given.release)} | {
        part.__name__: part for part in (one_seed, seeds, cells, stopping)
    }
    for name in given.parts or parts:
        parts[name]()
