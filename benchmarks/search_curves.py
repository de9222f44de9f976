"""Regret of a search that stops runs early, on real learning curves. Needs `JTC_DATA_DIR`.

python benchmarks/search_curves.py regret [--methods=jtc,unstopped,...] [--first-seed=100] [--seeds=8]
python benchmarks/search_curves.py report | endings

Cost is in full runs. The Optuna pairs are SAMPLER_PRUNER, and `asha_cqr` needs Syne Tune. `report` times that
call in short and long searches. `endings` judges the predicted ends of runs that were cut short at random.
"""

import argparse
import datetime
import itertools
import tempfile
import time

import numpy as np
import resuming
from curves_data import SETS, Replay

import jtc
from jtc.report.tables import markdown

COSTS = (5, 10, 20)


def ours(replay: Replay, seed: int, stops: bool) -> None:
    space = {f"x{axis}": jtc.Float(0, 1) for axis in range(replay.axes)}
    search = jtc.Search(
        space, maximize=replay.entry["maximize"], steps=replay.steps if stops else None, seed=seed
    )
    while replay.cost < COSTS[-1]:
        [params] = search.ask()
        for step, value in enumerate(replay.run([*params.values()]), start=1):
            if not search.report(params, step, value) if stops else np.isnan(value):
                break
        if not stops:
            search.tell(params, value)


def with_optuna(replay: Replay, seed: int, method: str) -> None:
    import optuna
    from optuna import pruners, samplers

    from jtc.optuna import CompletionPruner

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    (sampler, pruner), least = method.split("_"), max(round(replay.steps / 27), 1)
    rules = {
        "halving": pruners.SuccessiveHalvingPruner(least, 3),
        "hyperband": pruners.HyperbandPruner(least, replay.steps, 3),
        "median": pruners.MedianPruner(),
        "none": pruners.NopPruner(),
        "jtc": CompletionPruner(),
    }
    chooser = {"random": samplers.RandomSampler, "tpe": samplers.TPESampler}[sampler](seed=seed)
    study = optuna.create_study(
        study_name=str(seed), direction="maximize", sampler=chooser, pruner=rules[pruner]
    )

    def objective(trial: optuna.Trial) -> float:
        point = [trial.suggest_float(f"x{axis}", 0, 1) for axis in range(replay.axes)]
        for step, value in enumerate(map(replay.score, replay.run(point)), start=1):
            if np.isnan(value):
                break
            trial.report(value, step)
            if step < replay.steps and trial.should_prune():
                raise optuna.TrialPruned
        return value

    while replay.cost < COSTS[-1]:
        study.optimize(objective, 1)


def with_syne_tune(replay: Replay, seed: int) -> None:
    from syne_tune.backend.trial_status import Trial
    from syne_tune.config_space import uniform
    from syne_tune.optimizer.baselines import ASHACQR

    space, least = (
        {f"x{axis}": uniform(0, 1) for axis in range(replay.axes)},
        max(round(replay.steps / 27), 1),
    )
    scheduler = ASHACQR(space, "loss", "step", replay.steps, random_seed=seed, grace_period=least)
    for number in itertools.takewhile(lambda _: replay.cost < COSTS[-1], itertools.count()):
        trial = Trial(number, scheduler.suggest().config, datetime.datetime.now())
        scheduler.on_trial_add(trial)
        for step, value in enumerate(replay.run([trial.config[name] for name in space]), start=1):
            if np.isnan(value):
                scheduler.on_trial_error(trial)
                break
            if scheduler.on_trial_result(trial, {"loss": -replay.score(value), "step": step}) != "CONTINUE":
                break


def regrets(method: str, name: str, seed: int) -> list[float]:
    replay = Replay(name, seed)
    if method in ("jtc", "unstopped"):
        ours(replay, seed, method == "jtc")
    elif method == "asha_cqr":
        with_syne_tune(replay, seed)
    else:
        with_optuna(replay, seed, method)
    return [*map(replay.regret, COSTS)]


def compare(methods: list[str], seeds: range) -> None:
    lines = []
    for method in methods:
        with resuming.journal(f"runs/search_curves_{method}_{seeds[0]}.jsonl") as journal:
            done = {tuple(record["run"]): record["regrets"] for record in journal.records}
            for run in ((name, seed) for seed in seeds for name in SETS if (name, seed) not in done):
                done[run] = regrets(method, *run)
                journal.append({"run": run, "regrets": done[run]})
        found = np.array([[done[name, seed] for seed in seeds] for name in SETS])
        errors = np.sqrt(found.var(axis=1, ddof=1).sum(axis=0) / len(seeds)) / len(SETS)
        by_set = " ".join(f"{regret:.2f}" for regret in found[..., -1].mean(axis=1))
        lines.append([method, *map("{:.3f} ± {:.3f}".format, found.mean(axis=(0, 1)), errors), by_set])
    print(markdown(["Method", *(f"Cost {cost}" for cost in COSTS), "At 20, by set"], lines), *SETS)


def report_time() -> None:
    for keeping, earlier in itertools.product((None, "journal", "study"), (10, 2000)):
        with tempfile.TemporaryDirectory() as folder:
            told = [({"x": x}, x) for x in range(earlier)]
            options = {keeping: f"{folder}/kept"} if keeping else {}
            with jtc.Search({"x": range(3000)}, steps=50, results=told, **options) as search:
                ends = [time.perf_counter() for step in range(1, 50) if search.report({"x": 2999}, step, 1.0)]
        print(f"{keeping or 'memory'}, after {earlier:,} trials: {1000 * np.median(np.diff(ends)):.2f} ms")


def endings() -> None:
    """Of 40 runs, 10 are whole. The peer takes each run's last value for its end."""
    from curves_data import load

    from jtc.report import curves
    from jtc.trials.trial import Trial

    figures = []
    for name in SETS:
        random, values = np.random.default_rng(0), load(name)[1][0]
        whole, last = random.permutation(values[np.isfinite(values).all(axis=1)])[:40], values.shape[1]
        lengths = np.r_[[last] * 10, random.integers(last // 5, last, 30)]
        runs = [
            Trial(
                (),
                "done" if length == last else "pruned",
                number=row,
                curve=dict(enumerate(whole[row, :length], 1)),
            )
            for row, length in enumerate(lengths)
        ]
        found = [
            (whole[x.run.number, -1], x.run.curve[max(x.run.curve)], *x[1:])
            for x in curves.endings(runs, last, 1, None, 0)
        ]
        truth, latest, value, low, high = (np.log if SETS[name]["log_scale"] else np.array)(found).T
        figures.append(
            [
                np.mean(abs(value - truth)) / np.mean(abs(latest - truth)),
                np.mean((low <= truth) & (truth <= high)),
            ]
        )
        print(name, np.round(figures[-1], 2))
    print("Error over the peer's, and coverage: {:.2f}, {:.2f}".format(*np.mean(figures, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=["regret", "report", "endings"])
    parser.add_argument(
        "--methods", default="jtc,unstopped,random_halving,tpe_halving,tpe_hyperband,tpe_median,tpe_none"
    )
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=8)
    given = parser.parse_args()
    if given.part == "regret":
        compare(given.methods.split(","), range(given.first_seed, given.first_seed + given.seeds))
    else:
        {"report": report_time, "endings": endings}[given.part]()
