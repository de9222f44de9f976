"""Regret of jtc's search beside random search and Optuna's samplers. Needs `JTC_DATA_DIR`.

python benchmarks/search.py SUITE... [--methods=jtc,gp] [--first-seed=100] [--seeds=6] [--by-problem]

Regret is (best - best found) / (best - median). For a function of ranges, the best is the best that any run
found, and the median is that of 200 random points. For two objectives, each is scaled so that its best cell
is 1 and its median 0, and regret is the share of the front's hypervolume above (0, 0) that is missing.
Finished searches are kept in runs/, and reused until the code or a library changes.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import resuming
import search_functions
import search_peers
import search_problems
from search_problems import Problem

import jtc
from jtc.grid.ranges import Range
from jtc.report.tables import markdown


class Suite(NamedTuple):
    names: tuple[str, ...]
    task: str = "best"
    marks: tuple[int, ...] = (25, 50)
    workers: int = 1


SUITES = {
    "grids": Suite(search_problems.GRIDS),
    "grids_kept_back": Suite(search_problems.KEPT_BACK),
    "more_fields": Suite(search_problems.MORE_FIELDS),
    "ranges": Suite(tuple(search_functions.DEVELOPMENT)),
    "ranges_kept_back": Suite(tuple(search_functions.KEPT_BACK)),
    "two_objectives": Suite(search_problems.TWO_OBJECTIVES, "front"),
    "limit": Suite(search_problems.TWO_OBJECTIVES[:6], "limit"),
}
TITLES = {"random": "Random", "tpe": "TPESampler", "gp": "GPSampler", "smac": "SMAC", "jtc": "jtc"}
TITLES["plain"] = "Plain process"
PROBLEM_FILES = ("search_problems.py", "search_functions.py", "fields_data.py", "protocol.py")


def ours(problem: Problem, task: str, seed: int, budget: int, workers: int = 1) -> list:
    """Ranges go through Optuna's interface. On a grid, jtc gets the levels and raw values."""
    if isinstance(problem.space, list) or any(isinstance(axis, Range) for axis in problem.space.values()):
        from jtc.optuna import CompletionSampler

        return search_peers.with_sampler(CompletionSampler(seed=seed), problem, task, budget, workers)
    outcomes = problem.outcomes[: 2 if task == "front" else 1]
    search = jtc.Search(
        problem.space,
        objectives={outcome.name: "max" if outcome.maximize else "min" for outcome in outcomes},
        limits={problem.outcomes[1].name: problem.limit} if task == "limit" else None,
        seed=seed,
    )
    results, running = [], []
    while len(results) < budget:
        running += search.ask(min(workers, budget - len(results)) - len(running))
        results.append(problem.evaluate(running[0]))
        search.tell(running.pop(0), results[-1])
    return results


def searched(method: str, suite: Suite, seeds: range, folder: Path) -> dict[str, list[list]]:
    """For each problem, the results of each seed's search."""
    run, code = ours, resuming.CODE
    if method == "smac":
        from search_smac import run

        code = resuming.code_hash((*PROBLEM_FILES, "search_smac.py"))
    elif method != "jtc":
        code = resuming.code_hash((*PROBLEM_FILES, "search_peers.py", "search_plain.py"))
    found = {name: [] for name in suite.names}
    for name in suite.names:
        with resuming.journal(
            folder / f"search_{method}_{suite.task}_{name}_{suite.workers}.jsonl", code
        ) as journal:
            done = {record["seed"]: record["results"] for record in journal.records}
            for seed in seeds:
                if seed not in done:
                    job = search_problems.load(name), suite.task, seed, suite.marks[-1], suite.workers
                    done[seed] = run(*job) if method in ("jtc", "smac") else search_peers.run(method, *job)
                    journal.append({"seed": seed, "results": done[seed]})
                found[name].append(done[seed])
    return found


def hypervolume(points: np.ndarray) -> float:
    points = points[np.argsort(-points[:, 0])].clip(min=0)
    return float(points[:, 0] @ np.diff(np.maximum.accumulate(points[:, 1]), prepend=0))


def regrets(problem: Problem, task: str, runs: list[list]) -> np.ndarray:
    """(runs, evaluations)."""
    outcomes = problem.outcomes[: 1 if task == "best" else 2]
    known = np.array([problem.sample[outcome.name] for outcome in outcomes]).T
    found = np.array(
        [[[(result or {}).get(o.name, np.nan) for o in outcomes] for result in run] for run in runs]
    )
    if task == "limit":
        low, high = problem.limit
        for values in (known, found):
            values[values[..., 1] > high if low is None else values[..., 1] < low] = np.nan
    known, found = (
        np.stack([outcome.score(values[..., column]) for column, outcome in enumerate(outcomes)], axis=-1)
        for values in (known[~np.isnan(known[:, 0])], found)
    )
    found = np.where(np.isnan(found), known.min(axis=0), found)
    median, best = np.median(known, axis=0), np.maximum(known.max(axis=0), found.max(axis=(0, 1)))
    known, found = ((scores - median) / (best - median) for scores in (known, found))
    if task != "front":
        return 1 - np.maximum.accumulate(found[..., 0], axis=1)
    return 1 - np.array(
        [[hypervolume(run[: n + 1]) for n in range(len(run))] for run in found]
    ) / hypervolume(known)


def mean_and_error(regret: np.ndarray) -> tuple[float, float]:
    """Of (problems, seeds). The problems are fixed, so the standard error is over the seeds within each."""
    return regret.mean(), np.sqrt(regret.var(axis=1, ddof=1).sum() / regret.shape[1]) / len(regret)


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> str:
    (top, top_error), (bottom, bottom_error) = mean_and_error(numerator), mean_and_error(denominator)
    return (
        f"{top / bottom:.2f} ± {np.hypot(top_error, top * bottom_error / bottom) / bottom:.2f}"
        if bottom
        else ""
    )


def compare(suite: Suite, methods: list[str], seeds: range, folder: Path, by_problem: bool = False) -> dict:
    """Prints a table, and gives each method's regrets (problems, seeds, evaluations)."""
    found = {method: searched(method, suite, seeds, folder) for method in methods}
    together = [
        regrets(
            search_problems.load(name), suite.task, [run for method in methods for run in found[method][name]]
        )
        for name in suite.names
    ]
    curves = dict(zip(methods, np.split(np.array(together), len(methods), axis=1), strict=True))
    lines = [
        [
            TITLES[method],
            *("{:.3f} ± {:.3f}".format(*mean_and_error(curve[..., mark - 1])) for mark in suite.marks),
        ]
        for method, curve in curves.items()
    ]
    if "jtc" in curves and (peers := [curves[peer] for peer in ("gp", "tpe") if peer in curves]):
        best = [min((peer[..., mark - 1] for peer in peers), key=np.mean) for mark in suite.marks]
        ratios = [
            ratio(curves["jtc"][..., mark - 1], peer) for mark, peer in zip(suite.marks, best, strict=True)
        ]
        lines.append(["jtc over Optuna's better", *ratios])
    print(markdown(["Mean regret", *(f"{mark} evaluations" for mark in suite.marks)], lines), flush=True)
    if by_problem:
        means = [curve[..., np.array(suite.marks) - 1].mean(axis=1).round(3) for curve in curves.values()]
        print(markdown(["Problem", *map(TITLES.get, methods)], zip(suite.names, *means, strict=True)))
    return curves


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--methods", default="random,tpe,gp,jtc")
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--by-problem", action="store_true")
    parser.add_argument("--folder", type=Path, default="runs")
    options = parser.parse_args()
    for title in options.suites:
        print(f"\n{title}")
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        compare(SUITES[title], options.methods.split(","), seeds, options.folder, options.by_problem)
