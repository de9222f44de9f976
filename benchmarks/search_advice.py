"""How well `Search.advice` foretells a search, on grids whose every cell is known. Needs `JTC_DATA_DIR`.

python benchmarks/search_advice.py grids | grids_kept_back [--first-seed=100] [--seeds=4]

Advice is asked after 15, 25 and 40 results. Its chance is set beside how often the best found was within its
tolerance, and its gain beside that of the next 10 results, as shares of the best cell less the median.
"""

import argparse

import numpy as np
import resuming
import search_problems
from search import SUITES

import jtc
from jtc.report.tables import markdown

MARKS, MORE, BINS = (15, 25, 40), 10, (0, 0.2, 0.5, 0.8, 0.95, 1)


def results(name: str, seed: int) -> list:
    problem = search_problems.load(name)
    outcome = problem.outcomes[0]
    search = jtc.Search(problem.space, maximize=outcome.maximize, seed=seed)
    for _ in range(MARKS[-1] + MORE):
        [params] = search.ask()
        search.tell(params, (problem.evaluate(params) or {}).get(outcome.name))
    return search.results


def forecasts(name: str, seed: int, told: list) -> list[list[float]]:
    """At each mark: the chance, whether it came true, and the expected and the true gain."""
    problem, rows = search_problems.load(name), []
    outcome = problem.outcomes[0]
    sign = 1 if outcome.maximize else -1
    every, best = sign * problem.sample[outcome.name], np.fmax.accumulate([sign * value for _, value in told])
    for mark in MARKS:
        search = jtc.Search(problem.space, maximize=outcome.maximize, results=told[:mark], seed=seed)
        advice, found = search.advice(MORE), best[mark - 1]
        gains = np.array([advice.expected_gain, best[mark + MORE - 1] - found]) / (
            every.max() - np.median(every)
        )
        if np.isfinite(gains).all():
            rows.append([advice.chance, float(every.max() - found <= advice.tolerance), *gains])
    return rows


def report(rows: np.ndarray) -> None:
    chance, truth, expected, gained = rows.T
    which = np.digitize(chance, BINS[1:-1])
    lines = [
        [
            f"{BINS[number]} to {BINS[number + 1]}",
            np.sum(which == number),
            *rows[which == number].mean(0).round(3),
        ]
        for number in np.unique(which)
    ]
    lines.append(["All", len(rows), *rows.mean(axis=0).round(3)])
    print(
        markdown(["Stated chance", "Cases", "Mean chance", "Came true", "Expected gain", "True gain"], lines)
    )
    print(f"Brier score {np.mean((chance - truth) ** 2):.3f}, against {truth.var():.3f} for the base rate")
    print(f"True gain over the expected: {gained.mean() / expected.mean():.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("suite", choices=["grids", "grids_kept_back"])
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=4)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    runs = [(name, seed) for name in SUITES[options.suite].names for seed in seeds]
    with resuming.journal("runs/search_advice.jsonl") as journal:
        done = {tuple(record["run"]): record["rows"] for record in journal.records}
        for run in runs:
            if run not in done:
                done[run] = forecasts(*run, results(*run))
                journal.append({"run": run, "rows": done[run]})
    report(np.array([row for run in runs for row in done[run]]))
