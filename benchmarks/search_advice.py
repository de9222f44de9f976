"""How well `Search.advice` foretells a search, on grids whose every cell is known. Needs `JTC_DATA_DIR`.

python benchmarks/search_advice.py SUITE... [--first-seed=100] [--seeds=4] [--fit]

Advice is asked after a random sample of 5% of the cells (20 to 300), and after 25 cells of the search. The
tolerance is a tenth of the gap between their best and their median. The chance is set beside the grid's true
best, and the gain beside that of `ask(5)`, as a share of the best cell less the median. --fit prints the
`LEVELS_OFF` that suits these cases, and its score with one field left out at a time.
"""

import argparse

import fields_data
import numpy as np
import resuming
import search_problems
from search import SUITES

import jtc
from jtc.search.advice import LEVELS_OFF

SEARCHED, MORE = 25, 5


def forecast(name: str, design: str, seed: int) -> list[float]:
    """The chance, whether it came true, and the stated and the true gain."""
    problem = search_problems.load(name)
    outcome = problem.outcomes[0]
    sign, values = 1 if outcome.maximize else -1, problem.sample[outcome.name]
    search = jtc.Search(problem.space, objectives={outcome.name: "max" if sign > 0 else "min"}, seed=seed)

    def run(cells: list[dict]) -> list[float]:
        told = [(problem.evaluate(params) or {}).get(outcome.name, np.nan) for params in cells]
        for params, value in zip(cells, told, strict=True):
            search.tell(params, {outcome.name: value})
        return [sign * value for value in told]

    if design == "sample":
        rows = np.random.RandomState(seed).permutation(len(values))[: np.clip(len(values) // 20, 20, 300)]
        scores = run([search.grid.params(index) for index in problem.index[rows]])
    else:
        scores = [score for _ in range(SEARCHED) for score in run(search.ask())]
    found = np.nanmax(scores)
    advice = search.advice(MORE, (found - np.nanmedian(scores)) / 10)
    gains = np.array([advice.expected_gain, np.nanmax([found, *run(search.ask(MORE))]) - found])
    best, median = np.max(sign * values), np.median(sign * values)
    return [advice.chance, float(best - found <= advice.tolerance), *gains / (best - median)]


def report(chance: np.ndarray, truth: np.ndarray) -> None:
    brier, is_sure = np.mean((chance - truth) ** 2), np.abs(chance - 0.5) > 0.45
    print(f"Brier score {brier:.3f}, which is {brier / truth.var():.2f} of the base rate's")
    print(f"Stated chance {chance.mean():.2f}; {truth.mean():.2f} of {len(truth)} came true")
    print(f"Wrong when sure: {np.sum(is_sure & (chance.round() != truth))} of {is_sure.sum()}")


def fit(chance: np.ndarray, truth: np.ndarray, fields: np.ndarray) -> None:
    doubt = (1 - chance) / (1 - LEVELS_OFF)  # As the draws alone have it.

    def kept(rows: np.ndarray) -> float:
        return doubt[rows] @ (1 - truth[rows]) / (doubt[rows] @ doubt[rows])

    print(f"LEVELS_OFF = {1 - kept(np.ones(len(truth), bool)):.2f}. With each field left out in turn:")
    report(1 - doubt * [kept(fields != field) for field in fields], truth)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("suites", nargs="+", choices=["grids", "grids_kept_back", "more_fields"])
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    names = [name for suite in options.suites for name in SUITES[suite].names]
    runs = [(name, x, seed) for seed in seeds for name in names for x in ("sample", "search")]
    with resuming.journal(f"runs/search_advice_{options.first_seed}.jsonl") as journal:
        done = {tuple(record["run"]): record["row"] for record in journal.records}
        for run in (run for run in runs if run not in done):
            done[run] = forecast(*run)
            journal.append({"run": run, "row": done[run]})
    runs = [run for run in runs if np.isfinite(done[run]).all()]
    chances, truths, stated, gained = np.array([done[run] for run in runs]).T
    report(chances, truths)
    for kind in ("sample", "search"):
        rows = np.array([design == kind for _, design, _ in runs])
        print(f"Stated gain over the real one, after a {kind}: {stated[rows].sum() / gained[rows].sum():.2f}")
    if options.fit:
        named = (fields_data.manifest().get(name, {"field": "tensors"})["field"] for name, *_ in runs)
        fit(chances, truths, np.array([*named]))
