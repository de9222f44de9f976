"""Regret of `jtc.Search` beside random search and Optuna's samplers. Needs `JTC_DATA_DIR`.

python benchmarks/search.py ten | others | nasbench [--methods=jtc,gp] [--figure=FILE.png]
python benchmarks/search.py cost

Regret is (best cell - best found) / (best cell - median cell).
Finished searches are kept in runs/, and reused until the code or a library changes.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import optuna
import protocol
import resuming
from matplotlib.figure import Figure

import jtc
from jtc.report.tables import markdown

TEN = (
    *("DT_Dermatology_828", "KNN_car_evaluation_828", "SVM_Biodeg_905", "SVM_Alzheimers_905"),
    *("GB_Spambase_829", "RF_Glass_828", "FCNN_Dermatology_829", "FCNN_Spambase_905_50"),
    *("FCNN_Alzheimers_902", "FCNN_car_evaluation_903"),
)
# Every third of the paper's other tuning tensors, and two public grids. No setting was tried on them.
OTHERS = (
    *[name for name in protocol.PAPER if name not in TEN + protocol.QUERIES][::3],
    "latent_svm",
    "nasbench_macro_cifar10",
)
SUITES = {"ten": (TEN, 20, 50), "others": (OTHERS, 10, 50), "nasbench": (("nasbench201_cifar100",), 20, 100)}
SAMPLERS = {"tpe": optuna.samplers.TPESampler, "gp": optuna.samplers.GPSampler}
TITLES = {"random": "Random", "tpe": "TPESampler", "gp": "GPSampler", "jtc": "jtc.Search"}


def scores(name: str) -> np.ndarray:
    return -protocol.load(name) if name == "latent_svm" else protocol.load(name)


def search(method: str, name: str, seed: int, budget: int) -> list[float]:
    """The values found, in order. Axes are integer levels; the NAS benchmarks' are categorical."""
    values, categorical = scores(name), name.startswith("nasbench")
    axes = jtc.Grid.from_shape(values.shape).axes
    if method == "random":
        return np.random.default_rng(seed).permutation(values.ravel())[:budget].tolist()
    if method == "jtc":
        ours, found = jtc.Search(jtc.Grid(axes, categorical=axes if categorical else ()), seed=seed), []
        for _ in range(budget):
            [params] = ours.ask()
            found.append(float(values[tuple(params.values())]))
            ours.tell(params, found[-1])
        return found

    def objective(trial: optuna.Trial) -> float:
        if categorical:
            return values[tuple(trial.suggest_categorical(axis, levels) for axis, levels in axes.items())]
        return values[tuple(trial.suggest_int(axis, 0, levels[-1]) for axis, levels in axes.items())]

    study = optuna.create_study(direction="maximize", sampler=SAMPLERS[method](seed=seed))
    study.optimize(objective, n_trials=budget)
    return [trial.value for trial in study.trials]


def regrets(method: str, suite: str, folder: Path) -> np.ndarray:
    """(tensors, seeds, evaluations)."""
    names, seeds, budget = SUITES[suite]
    with resuming.journal(folder / f"search_{suite}_{method}.jsonl") as journal:
        done = {(record["tensor"], record["seed"]) for record in journal.records}
        for seed, name in (
            (seed, name) for seed in range(seeds) for name in names if (name, seed) not in done
        ):
            journal.append({"tensor": name, "seed": seed, "found": search(method, name, seed, budget)})
    found = {(record["tensor"], record["seed"]): record["found"] for record in journal.records}
    best = np.maximum.accumulate([[found[name, seed] for seed in range(seeds)] for name in names], axis=2)
    top, median = (np.array([f(scores(name)) for name in names])[:, None, None] for f in (np.max, np.median))
    return (top - best) / (top - median)


def compare(options: argparse.Namespace) -> None:
    curves = {method: regrets(method, options.part, options.folder) for method in options.methods.split(",")}
    budget = SUITES[options.part][2]
    marks = [mark for mark in (25, 50, 100) if mark <= budget]

    def entry(curve: np.ndarray, mark: int) -> str:
        """The tensors are fixed, so the standard error is over the seeds within each tensor."""
        regret = curve[:, :, mark - 1]
        error = np.sqrt(regret.var(axis=1, ddof=1).sum() / regret.shape[1]) / len(regret)
        return f"{regret.mean():.3f} ± {error:.3f}"

    lines = [[TITLES[method], *(entry(curve, mark) for mark in marks)] for method, curve in curves.items()]
    if {"jtc", "gp"} <= set(curves):
        ours, theirs = curves["jtc"], curves["gp"]
        lines.append(["Paired difference, jtc − GPSampler", *(entry(ours - theirs, mark) for mark in marks)])
        means = [(ours[..., mark - 1].mean(), theirs[..., mark - 1].mean()) for mark in marks]
        lines.append(
            ["Ratio, jtc / GPSampler", *(f"{regret / peer:.2f}" if peer else "" for regret, peer in means)]
        )
    print(markdown(["Mean regret", *(f"{mark} evaluations" for mark in marks)], lines))
    if options.figure:
        figure = Figure((6, 3.6), layout="constrained")
        panel, steps = figure.subplots(), np.arange(1, budget + 1)
        for method, curve in curves.items():
            mean, error = (
                curve.mean(axis=(0, 1)),
                curve.mean(axis=0).std(axis=0, ddof=1) / curve.shape[1] ** 0.5,
            )
            panel.plot(steps, mean, label=TITLES[method])
            panel.fill_between(steps, mean - error, mean + error, alpha=0.15)
        panel.set(xlabel="Evaluations", ylabel="Mean regret", yscale="log")
        panel.legend(frameon=False)
        figure.savefig(options.figure, dpi=100)


def cost() -> None:
    import jax

    compiled = []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, *_, **__: compiled.append(event) if event.endswith("backend_compile_duration") else None
    )
    search("jtc", "FCNN_Spambase_905_50", 0, 100)
    print(f"A search of 100 steps compiled {len(compiled)} programs.")

    large, seconds = jtc.Search(jtc.Grid.from_shape((10,) * 8)), []
    for _ in range(100):
        start = time.perf_counter()
        [params] = large.ask()
        seconds.append(time.perf_counter() - start)
        large.tell(params, -sum((level - 3) ** 2 for level in params.values()))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"10^8 cells: median ask {np.median(seconds):.2f} s, peak {peak:.2f} GB, best {large.best_value} of 0"
    )

    search("gp", "FCNN_Spambase_905_50", 0, 12)
    for method in ("jtc", "gp"):
        start = time.perf_counter()
        search(method, "FCNN_Spambase_905_50", 1, 100)
        print(f"{TITLES[method]}: {10 * (time.perf_counter() - start):.0f} ms a step, over 100 steps")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=[*SUITES, "cost"])
    parser.add_argument("--methods", default=",".join(TITLES))
    parser.add_argument("--figure")
    parser.add_argument("--folder", type=Path, default="runs")
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    cost() if arguments.part == "cost" else compare(arguments)
