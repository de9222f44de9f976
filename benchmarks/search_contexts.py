"""Regret of `Search.recommend` over contexts, and under noise. Needs `JTC_DATA_DIR`.

python benchmarks/search_contexts.py contexts|noise|time [--methods=jtc,...] [--first-seed=100] [--seeds=6]

`contexts` runs on the five tables of contexts/. An evaluation is one choice in one context. Regret is that
of the recommended choice's mean, from the best choice (0) to the median one (1). The method `baybe` needs
BayBE, and unordered axes. `noise` scales a grid so that its best cell is 1 and its median 0, and adds
normal noise of deviation 0.3. `time` sets an ask with 40 contexts beside one with none.
"""

import argparse
import csv
import functools
import json
import os
import time
from pathlib import Path

import numpy as np
import resuming

import jtc
from jtc.report.tables import markdown

FOLDER, MARKS = Path(os.environ["JTC_DATA_DIR"], "contexts"), (60, 150)
TABLES = {entry["name"]: entry for entry in json.loads((FOLDER / "manifest.json").read_text())}
NOISE, NOISY_BUDGET, REPEATS = 0.3, 50, 5
NOISY_GRIDS = (
    *("direct_arylation", "suzuki_conversion", "influenza_site_b", "storm_wordcount_3d", "mnist_training"),
    *("rice_factorial", "latent_svm", "aryl_amination", "cotton_factorial", "crossed_barrel", "lipids_hela"),
    "few_shot_agnews",
)


@functools.cache
def table(name: str) -> tuple[dict, np.ndarray]:
    """The axes with the contexts last, and the values."""
    entry = TABLES[name]
    rows = list(csv.DictReader((FOLDER / f"{name}.csv").read_text("utf-8").splitlines()))
    axes, index = {}, []
    for axis in sorted(entry["axes"], key=entry["context"].__contains__):
        levels, places = np.unique([row[axis] for row in rows], return_inverse=True)
        axes[axis] = [int(level) if level.isdigit() else level for level in levels.tolist()]
        index.append(places)
    values = np.empty([*map(len, axes.values())])
    values[tuple(index)] = [row[entry["target"]] for row in rows]
    return axes, values


def ours(name: str, seed: int):
    """Yields the choice, and the stated value and interval, at each mark."""
    axes, values = table(name)
    search = jtc.Search(axes, over=TABLES[name]["context"], seed=seed)
    for spent in range(1, MARKS[-1] + 1):
        [params] = search.ask()
        search.tell(params, values[search.grid.index(params)])
        if spent in MARKS:
            best = search.recommend()
            yield best.params, (best.value, best.low, best.high)


def halving(name: str, seed: int):
    """Successive halving on shared contexts, with as many choices as each budget allows."""
    (axes, values), random = table(name), np.random.default_rng(seed)
    shape = values.shape[: -len(TABLES[name]["context"])]
    matrix = random.permutation(values.reshape(np.prod(shape), -1), axis=1)

    def plan(count: int) -> list[tuple[int, int]]:
        rungs = range(max(int(np.ceil(np.log2(count))), 1))
        return [(-(-count // 2**rung), min(2**rung, matrix.shape[1])) for rung in rungs]

    def cost(count: int) -> int:
        sizes, widths = np.array(plan(count)).T
        return sizes @ np.diff(widths, prepend=0)

    for mark in MARKS:
        rows = random.permutation(len(matrix))
        for size, width in plan(max(n for n in range(2, len(matrix) + 1) if cost(n) <= mark)):
            rows = rows[:size][np.argsort(-matrix[rows[:size], :width].mean(axis=1))]
        yield {x: axes[x][n] for x, n in zip(axes, np.unravel_index(rows[0], shape), strict=False)}, None


def baybe(name: str, seed: int):
    """BayBE has no aggregate over contexts, so it seeks the best cell, and its mean picks the choice."""
    from baybe import Campaign
    from baybe.parameters import CategoricalParameter
    from baybe.recommenders import BotorchRecommender, RandomRecommender, TwoPhaseMetaRecommender
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget
    from baybe.utils.random import set_random_seed

    set_random_seed(seed)
    axes, values = table(name)
    grid, choice = jtc.Grid(axes), next(iter(axes))
    space = SearchSpace.from_product([CategoricalParameter(axis, levels) for axis, levels in axes.items()])
    recommender = TwoPhaseMetaRecommender(RandomRecommender(), BotorchRecommender())
    campaign = Campaign(space, NumericalTarget("value").to_objective(), recommender)
    for spent in range(10, MARKS[-1] + 1, 10):
        batch = campaign.recommend(10)
        batch["value"] = [values[grid.index(row)] for row in batch.to_dict("records")]
        campaign.add_measurements(batch)
        if spent in MARKS:
            cells = space.discrete.exp_rep
            means = campaign.posterior_stats(cells, ["mean"]).groupby(cells[choice]).mean()
            yield {choice: means.iloc[:, 0].idxmax()}, None


def over_contexts(method: str, name: str, seed: int) -> list[float]:
    """For each mark: the regret, the overstatement, and whether the interval holds the truth."""
    axes, values = table(name)
    worth = values.mean(axis=tuple(range(-len(TABLES[name]["context"]), 0)))
    span, figures = worth.max() - np.median(worth), []
    for params, stated in {"jtc": ours, "halving": halving, "baybe": baybe}[method](name, seed):
        truth = worth[tuple(axes[axis].index(level) for axis, level in params.items())]
        value, low, high = stated or [np.nan] * 3
        figures += [(worth.max() - truth) / span, (value - truth) / span, (low <= truth <= high) + 0 * low]
    return figures


def under_noise(method: str, name: str, seed: int) -> list[float]:
    """As `over_contexts`. `jtc` may repeat a run, and `once` may not. Optuna gives its best trial."""
    import search_problems  # It loads JAX, which the environment of BayBE may lack.

    problem, random = search_problems.load(name), np.random.default_rng(seed)
    outcome = problem.outcomes[0]
    scores = outcome.score(problem.sample[outcome.name])

    def truth(params: dict) -> float:
        result = problem.evaluate(params)
        score = outcome.score(result[outcome.name]) if result else scores.min()
        return float((score - np.median(scores)) / (scores.max() - np.median(scores)))

    def noisy(params: dict) -> float:
        return truth(params) + random.normal(0, NOISE)

    if method in ("jtc", "once"):
        repeats = REPEATS if method == "jtc" else 1
        best = jtc.optimize(
            noisy, problem.space, NOISY_BUDGET, repeats=repeats, seed=seed, progress=False
        ).recommend()
        return [
            1 - truth(best.params),
            best.value - truth(best.params),
            best.low <= truth(best.params) <= best.high,
        ]
    import optuna
    from search_peers import SAMPLERS, suggest

    study = optuna.create_study(direction="maximize", sampler=SAMPLERS[method](seed=seed))
    study.optimize(lambda trial: noisy(suggest(trial, problem.space)), NOISY_BUDGET)
    found = truth(suggest(study.best_trial, problem.space))
    return [1 - found, study.best_value - found, np.nan]


def timing() -> None:
    def seconds(contexts: int) -> float:
        space = {"ligand": [f"L{n}" for n in range(24)], "heat": [20, 40, 60, 80], "base": [*"abcd"]}
        space |= {"substrate": [f"S{n}" for n in range(contexts)]} if contexts else {}
        search, random, times = (
            jtc.Search(space, over=["substrate"] * bool(contexts)),
            np.random.default_rng(0),
            [],
        )
        for _ in range(100):
            start = time.perf_counter()
            [params] = search.ask()
            times.append(time.perf_counter() - start)
            search.tell(params, np.sin(search.grid.index(params)).sum() + random.normal(0, 0.1))
        return np.median(times[50:])

    none, many = seconds(0), seconds(40)
    print(
        f"An ask takes {none:.3f} s with no context, and {many:.3f} s with 40: a ratio of {many / none:.1f}"
    )


def compare(part: str, methods: list[str], seeds: range, names: list[str]) -> None:
    measure, lines = over_contexts if part == "contexts" else under_noise, []
    for method in methods:
        with resuming.journal(f"runs/search_{part}_{method}_{seeds[0]}.jsonl") as journal:
            done = {tuple(record["run"]): record["figures"] for record in journal.records}
            for run in ((name, seed) for seed in seeds for name in names if (name, seed) not in done):
                done[run] = [*map(float, measure(method, *run))]
                journal.append({"run": run, "figures": done[run]})
        figures = np.array([[done[name, seed] for seed in seeds] for name in names])
        errors = np.sqrt(figures.var(axis=1, ddof=1).sum(axis=0) / len(seeds)) / len(names)
        lines.append([method, "all", *map("{:.3f} ± {:.3f}".format, figures.mean(axis=(0, 1)), errors)])
        lines += [
            [method, name, *row] for name, row in zip(names, figures.mean(axis=1).round(3), strict=True)
        ]
    marks = MARKS if part == "contexts" else [NOISY_BUDGET]
    header = [f"{figure} at {mark}" for mark in marks for figure in ("Regret", "Overstated", "Covered")]
    print(markdown(["Method", "Table", *header], lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=["contexts", "noise", "time"])
    parser.add_argument("--methods", default="jtc")
    parser.add_argument("--names", nargs="+")
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=6)
    options = parser.parse_args()
    if options.part == "time":
        timing()
    else:
        chosen = options.names or [*(TABLES if options.part == "contexts" else NOISY_GRIDS)]
        first = options.first_seed
        compare(options.part, options.methods.split(","), range(first, first + options.seeds), chosen)
