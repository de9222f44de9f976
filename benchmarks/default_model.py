"""Measures `jtc.complete` with its defaults. Needs `JTC_DATA_DIR`.

python benchmarks/default_model.py accuracy | fields [--first-seed=5] [--seeds=N] [--baselines=FILE]
python benchmarks/default_model.py designs | descriptors | transfer [--first-seed=5]
python benchmarks/default_model.py time | sweep | scale [--release=CHECKOUT] [--cells 2000 20000]

`accuracy` and `fields` run the peers too, unless a CSV file gives their errors.
Finished fits are kept in runs/, and reused until the code or a library changes.
"""

import argparse
import csv
from pathlib import Path

import default_model_speed as speed
import fields
import numpy as np
import protocol
import resuming
from paper import FIGURE_3_ERRORS
from peers import PEERS
from scipy.stats import gmean

import jtc
from jtc.datasets import FIGURE_3
from jtc.report.tables import markdown

SEEDS = 5


def measure(method: str, name: str, seed: int) -> dict[str, float]:
    truth, given = protocol.load(name), protocol.observe(name, seed)
    hidden = np.isnan(given) & ~np.isnan(truth)
    if method in PEERS:
        return {"mae": np.abs(PEERS[method](given, seed) - truth)[hidden].mean()}
    result = jtc.complete(given, seed=seed)
    low, high = result.interval(0.9)
    inside = (low <= truth) & (truth <= high)
    return {"mae": np.abs(result.values - truth)[hidden].mean(), "coverage": inside[hidden].mean()}


def accuracy(options: argparse.Namespace) -> None:
    names, seeds = (
        protocol.PAPER + protocol.GRIDS,
        range(options.first_seed, options.first_seed + (options.seeds or SEEDS)),
    )
    with resuming.journal(options.journal) as journal:
        done = {tuple(record["run"]): record for record in journal.records}

        def mean(method: str, name: str, figure: str = "mae") -> float:
            for run in ((method, name, seed) for seed in seeds):
                if run not in done:
                    done[run] = {"run": run, **measure(*run)}
                    journal.append(done[run])
            return np.mean([done[method, name, seed][figure] for seed in seeds])

        errors = {name: mean("auto", name) for name in names}
        coverage = [mean("auto", name, "coverage") for name in names]
        if options.baselines:
            peer = {row["tensor"]: float(row["best_peer"]) for row in csv.DictReader(options.baselines)}
        else:
            peer = {name: min(mean(method, name) for method in PEERS) for name in names}

    paper = np.array([errors[name] for name in FIGURE_3]) / np.min([*FIGURE_3_ERRORS.values()], axis=0)
    print(f"Error relative to Figure 3's best model: {gmean(paper):.3f}, ahead on {sum(paper < 1)} of 12")
    groups = {
        "the paper's 42": protocol.PAPER,
        "the 34 that are not queries": [name for name in protocol.PAPER if name not in protocol.QUERIES],
        "the 7 grids": protocol.GRIDS,
    }
    for title, group in groups.items():
        ratios = {name: errors[name] / peer[name] for name in group}
        worst = max(ratios, key=ratios.get)
        print(
            f"Error relative to the best peer, {title}: {gmean([*ratios.values()]):.3f}; "
            f"{worst} has {ratios[worst]:.2f}"
        )
    print(f"Inside the 90% interval: {np.mean(coverage):.1%}; lowest on one tensor {min(coverage):.1%}")


def transfer(options: argparse.Namespace) -> None:
    """Each data set in turn is the new one. Unrelated history has the same values, shuffled."""
    tensors, errors = protocol.load("svm_rbf_50_datasets"), []
    for number, truth in enumerate(tensors):
        seed = options.first_seed * len(tensors) + number
        given, random = protocol.sample(truth, 5 / truth.size, seed), np.random.default_rng(seed)
        related = [
            protocol.sample(past, 0.15, random.integers(2**31)) for past in np.delete(tensors, number, 0)
        ]
        unrelated = [past.copy() for past in related]
        for past in unrelated:
            past[~np.isnan(past)] = random.permutation(past[~np.isnan(past)])
        results = (jtc.complete(given, seed=seed, history=history) for history in ((), related, unrelated))
        errors.append([np.abs(result.values - truth)[np.isnan(given)].mean() for result in results])
    mean, ratios = np.mean(errors, axis=0), gmean(np.array(errors) / np.array(errors)[:, :1])
    lines = zip(
        ("none", "related", "unrelated"),
        mean.round(4),
        (mean / mean[0]).round(3),
        ratios.round(3),
        strict=True,
    )
    print(
        markdown(["History", "Mean error", "Relative to no history", "Geometric mean of the ratios"], lines)
    )


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "transfer": transfer}
    parts |= {"fields": fields.accuracy, "designs": fields.designs, "descriptors": fields.descriptors}
    parts |= {"time": speed.timing, "sweep": speed.sweep, "scale": speed.large}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--baselines", type=argparse.FileType())
    parser.add_argument("--journal", default="runs/default_model.jsonl")
    parser.add_argument("--release", type=Path)
    parser.add_argument("--cells", type=int, nargs="+", default=[20_000])
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
