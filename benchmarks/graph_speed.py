"""The speed and memory of fitting a graph.

python benchmarks/graph_speed.py iteration        ALS on WN18RR, beside SciPy (needs JTC_DATA_DIR)
python benchmarks/graph_speed.py scale            ALS on a million entities, and on a tenth of that
python benchmarks/graph_speed.py default_scale    the same for the default, with one seed
"""

import multiprocessing
import os
import resource
import sys
import time
from pathlib import Path

import graph_textbook as textbook
import numpy as np

import jtc.graph

ROUNDS = 5


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def iteration() -> None:
    graph = jtc.graph.read(Path(os.environ["JTC_DATA_DIR"], "graphs/wn18rr/train.tsv"))
    matcher = jtc.graph.fit(graph, 100, "als", iterations=2)
    A, R, penalty = *matcher.factors[:2], matcher.settings.penalty
    X = textbook.slices(graph.links, graph.weights, len(graph.entities), len(graph.relations))

    def peer(A, R):
        textbook.update_relations(X, textbook.update_entities(X, A, R, penalty), R, penalty)

    times = {"jtc": [], "SciPy, float32": [], "SciPy, float64": []}
    for _ in range(ROUNDS):
        # The difference between two fits leaves out what they do only once.
        short, long = (seconds(jtc.graph.fit, graph, 100, "als", iterations=count) for count in (1, 21))
        times["jtc"].append((long - short) / 20)
        times["SciPy, float32"].append(seconds(peer, A, R))
        times["SciPy, float64"].append(seconds(peer, A.astype(float), R.astype(float)))
    for name, durations in times.items():
        ratio = np.median(durations) / np.median(times["jtc"])
        print(f"{name:15} {np.median(durations):.3f} s an iteration, {ratio:.1f} × jtc")


def fit_random(entities: int, seed: int, settings: dict) -> tuple[float, float]:
    """CPU seconds, compilation included, and gigabytes. Uniform links are the worst case for the cache."""
    links = np.random.default_rng(seed).integers(
        (entities, 20, entities), size=(10 * entities, 3), dtype=np.int32
    )
    graph = jtc.graph.Graph.from_arrays(
        (f"e{number}" for number in range(entities)), map(str, range(20)), links
    )
    del links
    start = time.process_time()
    jtc.graph.fit(graph, seed=seed, **settings)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def scale(seeds: int, **settings) -> None:
    for seed in range(seeds):
        times = []
        for entities in (100_000, 1_000_000):
            # A new process has its own peak of memory.
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                taken, gigabytes = pool.apply(fit_random, (entities, seed, settings))
            print(
                f"{entities:,} entities: {taken:.1f} CPU seconds, {gigabytes:.2f} GB at the peak", flush=True
            )
            times.append(taken)
        print(f"Seed {seed}: ten times the graph takes {times[1] / times[0]:.1f} times as long", flush=True)


if __name__ == "__main__":
    {
        "iteration": iteration,
        "scale": lambda: scale(3, solver="als", rank=50, iterations=10),
        "default_scale": lambda: scale(1),
    }[sys.argv[1]]()
