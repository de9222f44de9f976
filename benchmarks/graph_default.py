"""The default of jtc.graph.fit, with no settings given, over three seeds. Needs JTC_DATA_DIR.

python benchmarks/graph_default.py kinships umls codex_s mondial    MRR of the test links
python benchmarks/graph_default.py toronto toronto_before           hits@10, with and without the amount
python benchmarks/graph_default.py toronto_time                     the command, with nothing yet compiled
"""

import dataclasses
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import jtc.graph
from jtc.report.tables import markdown

GRAPHS = Path(os.environ["JTC_DATA_DIR"], "graphs")
AWARDS = GRAPHS / "toronto_awards/awards.csv"
SEEDS = range(3)
IN_TIME_ORDER = {"3 periods": {"folds": 3, "by_time": True}}


def measured(train, test, seed, measure, relation=None, known=()):
    """The default, its factors without the patterns, and popularity."""
    matcher = jtc.graph.fit(train, seed=seed, relation=relation)
    whole, plain = (
        jtc.graph.evaluate(model, test, known=known, ends="object" if relation else "both")
        for model in (matcher, dataclasses.replace(matcher, blend=None))
    )
    return whole["rescal"][measure], plain["rescal"][measure], whole["popularity"][measure]


def show(title, by_seed):
    figures = np.array(by_seed)
    figures = np.column_stack([figures, figures[:, 0] / figures[:, 2]])
    errors = figures.std(axis=0, ddof=1) / len(figures) ** 0.5
    lines = [[f"seed {seed}", *(f"{figure:.3f}" for figure in row)] for seed, row in enumerate(figures)]
    lines.append(["mean", *map("{:.3f} ± {:.3f}".format, figures.mean(axis=0), errors)])
    header = [title, "default", "its factors alone", "popularity", "default over popularity"]
    print(markdown(header, lines), end="\n\n", flush=True)


def published_split(name):
    train, valid, test = (
        jtc.graph.read(GRAPHS / name / f"{part}.tsv") for part in ("train", "valid", "test")
    )
    show(f"{name}, MRR", [measured(train, test, seed, "mrr", known=[valid]) for seed in SEEDS])


def mondial():
    graph = jtc.graph.read(*sorted(GRAPHS.glob("mondial_europe/*.ttl")))
    pairs = [jtc.graph.split(graph, "locatedIn", seed=seed)[0] for seed in SEEDS]
    show("Mondial, MRR", [measured(*pairs[seed], seed, "mrr", "locatedIn") for seed in SEEDS])


def toronto(protocols, **reading):
    graph = jtc.graph.read(AWARDS, **reading)
    for title, protocol in protocols.items():
        by_seed = []
        for seed in SEEDS:
            pairs = jtc.graph.split(graph, "supplier", seed=seed, **protocol)
            by_seed.append(np.mean([measured(*pair, seed, "hits@10", "supplier") for pair in pairs], axis=0))
        show(f"Toronto, {title}, hits@10", by_seed)


def toronto_time():
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-c", "from jtc.cli import main; main()", "match", "fit", AWARDS]
            command += ["--relation=supplier", f"--seed={seed}", f"--out={folder}/awards.jtc"]
            start = time.perf_counter()
            subprocess.run(command, env=os.environ | {"JAX_COMPILATION_CACHE_DIR": folder}, check=True)
        seconds = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
        print(f"Seed {seed}: {seconds:.0f} s, at most {peak / 1e9:.2f} GB", flush=True)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Names that look alike|Only stated links")
    others = {
        "mondial": mondial,
        "toronto": lambda: toronto(IN_TIME_ORDER | {"5 folds": {"folds": 5}}),
        "toronto_before": lambda: toronto(IN_TIME_ORDER, columns={"amount": "ignore"}),
        "toronto_time": toronto_time,
    }
    for name in sys.argv[1:]:
        others[name]() if name in others else published_split(name)
