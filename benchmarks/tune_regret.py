"""Regret after 64 trials with 8 workers, beside 1 worker and beside Optuna with 8. Needs `JTC_DATA_DIR`.

python benchmarks/tune_regret.py SUITE... [--first-seed=100] [--seeds=6] [--problems=N]

The workers are simulated. As in `jtc tune`, one that is free asks at once, while seven trials are pending.
The oldest trial ends first. benchmarks/search.py defines the suites and the regret.
"""

import argparse

import numpy as np
import optuna
import resuming
import search
import search_peers
import search_problems
from search_problems import Problem

import jtc
from jtc.report.tables import markdown

BUDGET, WORKERS = 64, 8


def ours(problem: Problem, seed: int, workers: int) -> list:
    outcome, results, running = problem.outcomes[0], [], []
    asker = jtc.Search(
        problem.space, objectives={outcome.name: "max" if outcome.maximize else "min"}, seed=seed
    )
    while running := running + asker.ask(min(workers, BUDGET - len(results)) - len(running)):
        results.append(problem.evaluate(running[0]))
        asker.tell(running.pop(0), results[-1])
    return results + [None] * (BUDGET - len(results))


def peer(sampler: optuna.samplers.BaseSampler, problem: Problem) -> list:
    return search_peers.with_sampler(sampler, problem, "best", BUDGET, WORKERS)


METHODS = {
    "jtc, 1 worker": lambda problem, seed: ours(problem, seed, 1),
    "jtc, 8 workers": lambda problem, seed: ours(problem, seed, WORKERS),
    "TPESampler, 8": lambda problem, seed: peer(
        optuna.samplers.TPESampler(seed=seed, constant_liar=True), problem
    ),
    "GPSampler, 8": lambda problem, seed: peer(optuna.samplers.GPSampler(seed=seed), problem),
}


def regrets(name: str, seeds: range) -> np.ndarray:
    """(methods, seeds)."""
    problem, jobs = search_problems.load(name), [(method, seed) for method in METHODS for seed in seeds]
    with resuming.journal(f"runs/tune_regret_{name}.jsonl") as journal:
        done = {(record["method"], record["seed"]): record["results"] for record in journal.records}
        for method, seed in (job for job in jobs if job not in done):
            done[method, seed] = METHODS[method](problem, seed)
            journal.append({"method": method, "seed": seed, "results": done[method, seed]})
    return search.regrets(problem, "best", [done[job] for job in jobs])[:, -1].reshape(len(METHODS), -1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    suites = [title for title, suite in search.SUITES.items() if suite.task == "best"]
    parser.add_argument("suites", nargs="+", choices=suites)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--problems", type=int, help="only the first N of each suite")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for title in options.suites:
        found = np.stack(
            [regrets(name, seeds) for name in search.SUITES[title].names[: options.problems]], axis=1
        )
        means = ["{:.4f} ± {:.4f}".format(*search.mean_and_error(regret)) for regret in found]
        ratios = [search.ratio(found[1], found[0]), search.ratio(found[1], min(found[2:], key=np.mean))]
        header = ["Suite", *METHODS, "8 over 1", "Over Optuna's better"]
        print(markdown(header, [[title, *means, *ratios]]), flush=True)
