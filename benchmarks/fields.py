"""Measures `jtc.complete` on the grids of other fields. It is told neither their scale nor their bounds."""

import argparse
import csv
from collections.abc import Callable, Iterable
from pathlib import Path

import fields_data
import numpy as np
import resuming
from fields_data import MOST_SCORED, Field
from scipy.stats import gmean

import jtc
from jtc.report.tables import markdown

SEEDS = 3


def random_rows(field: Field, seed: int) -> np.ndarray:
    return field.split(seed)[0]


def tpe_rows(field: Field, seed: int) -> np.ndarray:
    """The different cells of 60 trials of Optuna's TPESampler, with every axis categorical."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    row_of, rows = {tuple(cell): row for row, cell in enumerate(field.index.tolist())}, set()
    study = optuna.create_study(
        direction="maximize" if field.maximize else "minimize", sampler=optuna.samplers.TPESampler(seed=seed)
    )
    for _ in range(60):
        trial = study.ask()
        cell = tuple(
            trial.suggest_categorical(axis, range(len(levels))) for axis, levels in field.axes.items()
        )
        if cell in row_of:
            rows.add(row_of[cell])
            study.tell(trial, field.scored(field.value[row_of[cell]]))
        else:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
    return np.array(sorted(rows), int)


def one_factor_rows(field: Field, seed: int) -> np.ndarray:
    """A baseline from the best fifth of the cells, and each cell that differs from it on one axis."""
    best_first = np.argsort(-field.value if field.maximize else field.value, kind="stable")
    baseline = field.index[np.random.RandomState(seed).choice(best_first[: len(best_first) // 5])]
    return np.flatnonzero((field.index != baseline).sum(axis=1) <= 1)


def corner_rows(field: Field, seed: int) -> np.ndarray:
    """40 random cells from the lower 60% of the levels of the first two axes."""
    lower = np.round(0.6 * np.array([len(levels) for levels in field.axes.values()][:2]))
    return np.random.RandomState(seed).permutation(np.flatnonzero((field.index[:, :2] < lower).all(axis=1)))[
        :40
    ]


DESIGNS = {"random": random_rows, "TPE": tpe_rows, "one factor": one_factor_rows, "corner": corner_rows}


def fit(field: Field, rows: np.ndarray, seed: int, **grid_options) -> jtc.Completion:
    grid = jtc.Grid(field.axes, **grid_options)
    return jtc.complete(
        jtc.Observations.from_cells(field.index[rows], field.value[rows], grid.shape), grid=grid, seed=seed
    )


def other_rows(field: Field, observed: np.ndarray, seed: int) -> np.ndarray:
    order = np.random.RandomState(seed).permutation(len(field.value))
    return order[~np.isin(order, observed)][:MOST_SCORED]


def measure(design: str, name: str, seed: int) -> dict[str, float]:
    field = fields_data.load(name)
    observed = DESIGNS[design](field, seed)
    if len(observed) < 2:  # In a sparse grid, a search may find almost no cell that exists.
        return {}
    result, rows = fit(field, observed, seed), other_rows(field, observed, seed)
    predicted, (low, high), truth = (
        result.predict(field.index[rows]),
        result.interval(0.9, field.index[rows]),
        field.value[rows],
    )
    return {
        "error": field.error(predicted, rows),
        "coverage": float(np.mean((low <= truth) & (truth <= high))),
        "negative": float(np.mean(low < 0)) * field.log_scale,
        "true over stated": float(np.abs(predicted - truth).mean() / (result.trust().error or np.nan)),
    }


def peer_errors(name: str, seed: int) -> dict[str, float]:
    """The seven peers get the logs where the errors are in logs."""
    from peers import TABULAR

    field = fields_data.load(name)
    observed, rows = field.split(seed)
    shape, target = [len(levels) for levels in field.axes.values()], field.scored(field.value)
    return {
        peer: float(
            np.abs(
                predict(shape, field.index[observed], target[observed], field.index[rows], seed)
                - target[rows]
            ).mean()
        )
        for peer, predict in TABULAR.items()
    }


def mean_figures(
    options: argparse.Namespace, job: str, measure: Callable, names: Iterable[str]
) -> dict[str, dict]:
    """For each grid, each figure's mean over the seeds, with its values under "by seed"."""
    seeds, means = range(options.first_seed, options.first_seed + (options.seeds or SEEDS)), {}
    with resuming.journal(
        Path(options.journal).with_stem(f"fields_{job.replace(' ', '_')}_{options.first_seed}")
    ) as journal:
        done = {tuple(record["run"]): record["figures"] for record in journal.records}
        for name in names:
            for run in ((name, seed) for seed in seeds if (name, seed) not in done):
                done[run] = measure(*run)
                journal.append({"run": run, "figures": done[run]})
            if runs := [done[name, seed] for seed in seeds if done[name, seed]]:
                means[name] = {figure: np.nanmean([run[figure] for run in runs]) for figure in runs[0]}
    return means


def accuracy(options: argparse.Namespace) -> None:
    names = list(fields_data.manifest())
    ours = mean_figures(options, "random", lambda *run: measure("random", *run), names)
    peers = mean_figures(
        options, "peers", _supplied(options.baselines) if options.baselines else peer_errors, names
    )
    ratios = {name: ours[name]["error"] / min(peers[name].values()) for name in names}
    lines = [[name, f"{ratios[name]:.2f}", f"{ours[name]['coverage']:.2f}"] for name in names]
    print(markdown(["Grid", "Error over the best peer", "Coverage"], lines))
    first, more = fields_data.names("fields"), fields_data.names("more_fields")
    for title, group in (("fields", first), ("kept back", first[3::4]), ("more_fields", more)):
        logs, worst = np.log([ratios[name] for name in group]), max(group, key=ratios.get)
        mean, error = np.exp(logs.mean()), logs.std(ddof=1) / len(logs) ** 0.5
        print(
            f"{title}: {mean:.3f} ± {mean * error:.3f}, ahead on {sum(logs < 0)} of {len(logs)}; "
            f"{worst} has {ratios[worst]:.2f}"
        )
    print(_honesty("random", ours))


def designs(options: argparse.Namespace) -> None:
    for design in list(DESIGNS)[1:]:
        figures = mean_figures(
            options, design, lambda *run, design=design: measure(design, *run), fields_data.manifest()
        )
        print(_honesty(design, figures), flush=True)


def descriptors(options: argparse.Namespace) -> None:
    """On each described axis of 7 levels or more, a quarter are never observed, and only those are scored."""

    def errors(label: str, seed: int) -> dict[str, float]:
        name, axis = label.split("/")
        field, random = fields_data.load(name), np.random.RandomState(seed)
        given = field.descriptors()
        left_out = random.permutation(len(field.axes[axis]))[: round(len(field.axes[axis]) / 4)]
        is_new = np.isin(field.index[:, list(field.axes).index(axis)], left_out)
        observed, rows = (
            random.permutation(np.flatnonzero(~is_new))[: len(field.split(seed)[0])],
            np.flatnonzero(is_new),
        )
        shuffled = {
            axis: dict(zip(table, random.permutation([*table.values()]), strict=True))
            for axis, table in given.items()
        }
        return {
            case: field.error(fit(field, observed, seed, descriptors=tables).predict(field.index[rows]), rows)
            for case, tables in (("none", None), ("given", given), ("shuffled", shuffled))
        }

    names = [
        f"{name}/{axis}"
        for name, entry in fields_data.manifest().items()
        for axis in entry.get("descriptors", ())
        if len(fields_data.load(name).axes[axis]) >= 7
    ]
    means = mean_figures(options, "descriptors", errors, names)
    for case in ("given", "shuffled"):
        ratios = [figures[case] / figures["none"] for figures in means.values()]
        print(f"Descriptors {case}, over none: {gmean(ratios):.3f};", *names, np.round(ratios, 2))


def _supplied(file: Iterable[str]) -> Callable[[str, int], dict[str, float]]:
    rows = {(row.pop("name"), int(row.pop("seed"))): row for row in csv.DictReader(file)}
    return lambda name, seed: {peer: float(error) for peer, error in rows[name, seed].items()}


def _honesty(design: str, figures: dict[str, dict]) -> str:
    coverage, ratio, negative = (
        np.array([means[figure] for means in figures.values()])
        for figure in ("coverage", "true over stated", "negative")
    )
    return (
        f"{design}, {len(figures)} grids: coverage {coverage.mean():.3f}, least {coverage.min():.2f} "
        f"({list(figures)[coverage.argmin()]}); true error over stated {gmean(ratio):.2f} "
        f"(arithmetic mean {ratio.mean():.2f}, from {ratio.min():.2f} to {ratio.max():.2f}); "
        f"lower bounds under 0 at most {negative.max():.1%}"
    )
