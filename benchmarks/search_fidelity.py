"""What partial runs and costs save. Needs `JTC_DATA_DIR`.

python benchmarks/search_fidelity.py [--first-seed=100] [--seeds=8]

Cost is in full runs of mean cost, and regret is among the cells measured at full fidelity. A run counts
once its whole cost has been paid, and one that fails pays the mean cost of its fidelity. "Full runs" is jtc's
search told neither the fidelity nor the cost.
"""

import argparse
import dataclasses
import functools

import numpy as np
import resuming
import search_problems
from search import mean_and_error, ratio
from search_problems import Problem

import jtc
from jtc.report.tables import markdown

MARKS, _MOST_RUNS = (10, 20), 150
# Three more, for which an axis that is not the work of a run stands in: their previews may mislead.
STAND_INS = {
    "storm_wordcount_6d": "max_spout",
    "multigrid_hsmgp": "cores",
    "direct_arylation": "temperature_c",
}


@functools.cache
def load(name: str) -> tuple[Problem, np.ndarray, dict]:
    """The problem, the scores of its cells at full fidelity, and the mean cost of each fidelity."""
    problem = search_problems.load(name)
    if name in STAND_INS:
        axis, measure = STAND_INS[name], problem.evaluate

        def evaluate(params: dict) -> dict | None:
            result, levels = measure(params), problem.space[axis]
            return result and {**result, "work": 2.0 ** (levels.index(params[axis]) + 1 - len(levels))}

        problem = dataclasses.replace(problem, evaluate=evaluate, cost="work", fidelity=axis)
    grid, outcome = jtc.Grid(problem.space), problem.outcomes[0]
    costs = {}
    for level in problem.space[problem.fidelity]:
        cells = grid.discrete.region({problem.fidelity: level}).cells()
        results = [*filter(None, (problem.evaluate(grid.params(cell)) for cell in cells))]
        costs[level] = float(np.mean([result[problem.cost] for result in results]))
    return problem, outcome.score([result[outcome.name] for result in results]), costs


def regret(name: str, method: str, seed: int) -> list[float]:
    problem, scores, costs = load(name)
    outcome, full = problem.outcomes[0], problem.space[problem.fidelity][-1]
    search = jtc.Search(
        problem.space if method == "fidelity" else {**problem.space, problem.fidelity: [full]},
        objectives={outcome.name: "max" if outcome.maximize else "min"},
        cost=None if method == "full" else problem.cost,
        fidelity=problem.fidelity if method == "fidelity" else None,
        seed=seed,
    )
    spent, best = 0.0, dict.fromkeys(MARKS, scores.min())
    while spent < MARKS[-1] and len(search.results) < _MOST_RUNS and (asked := search.ask()):
        result = problem.evaluate(asked[0])
        search.tell(asked[0], result)
        spent += (result[problem.cost] if result else costs[asked[0][problem.fidelity]]) / costs[full]
        if result and asked[0][problem.fidelity] == full:
            found = outcome.score(result[outcome.name])
            best = {mark: max(score, found) if spent <= mark else score for mark, score in best.items()}
    return [float((scores.max() - score) / (scores.max() - np.median(scores))) for score in best.values()]


def compare(names: tuple[str, ...], methods: dict[str, str], seeds: range) -> None:
    with resuming.journal("runs/search_fidelity.jsonl") as journal:
        done = {tuple(record["run"]): record["regret"] for record in journal.records}
        for run in ((name, method, seed) for name in names for method in methods for seed in seeds):
            if run not in done:
                done[run] = regret(*run)
                journal.append({"run": run, "regret": done[run]})
    found = {
        method: np.array([[done[name, method, seed] for seed in seeds] for name in names])
        for method in methods
    }
    lines = [
        [
            title,
            *(
                "{:.3f} ± {:.3f}".format(*mean_and_error(at_mark))
                for at_mark in found[method].transpose(2, 0, 1)
            ),
        ]
        for method, title in methods.items()
    ]
    print(markdown([", ".join(names), *(f"Cost {mark}" for mark in MARKS)], lines))
    saving = ratio(found["fidelity"][..., 0], found["full"][..., 1])
    print(f"With fidelity at 10, over full runs at 20: {saving}")
    for row, name in enumerate(names):
        print(
            name, *(f"{method} {found[method][row].mean(axis=0).round(3)}" for method in methods), flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=8)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    titles = {"full": "Full runs", "fidelity": "With fidelity and cost"}
    compare(search_problems.FIDELITIES, {**titles, "cost": "Full runs, with cost"}, seeds)
    compare(tuple(STAND_INS), titles, seeds)
