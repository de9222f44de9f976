"""Measures the tools for research: the paired tests, derivatives through a fit, and the link.

python benchmarks/research.py alarms|alarms_over_tensors|gradient|link

`alarms_over_tensors` and `link` need the paper's tensors.
"""

import functools
import itertools
import sys
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy import stats

from jtc import datasets, pure
from jtc.engine import Run, Training, fit_many, predict_many
from jtc.experiments.problems import Problem, load_scaled
from jtc.models import CPDS, create
from jtc.report import comparison, paired
from jtc.report.tables import markdown

FRACTION, TRIALS, STEPS = 0.05, 200, 600
TRAINABLE = ("cpd", "cpds", "tucker", "tensor_train", "neat", "costco")
OPTIMIZERS = {
    "adam(0.02)": optax.adam(0.02),
    "Cosine decay": optax.adam(optax.cosine_decay_schedule(0.02, STEPS)),
    "Cosine decay, eps=0.01": optax.adam(optax.cosine_decay_schedule(0.02, STEPS), eps=0.01),
}


def hidden_errors(problem: Problem, runs: Sequence[Run]) -> np.ndarray:
    index, truth = problem.cells()
    errors = np.abs(predict_many(fit_many(runs), index) - truth)
    means = [error[problem.hidden(run.observations)].mean() for error, run in zip(errors, runs, strict=True)]
    return np.nan_to_num(means, nan=np.inf, posinf=np.inf)


def errors_of_copies(tensor: str, copies: int, seeds: int) -> np.ndarray:
    """(trials, copies, seeds) errors of CPD-S. The copies see the same cells, and start apart."""
    problem = Problem(load_scaled(tensor))
    model = CPDS().on_grid(problem.grid)
    observed = [problem.observe(FRACTION, seed) for seed in range(TRIALS * seeds)]
    runs = [Run(model, cells, start) for start, cells in enumerate(observed * copies)]
    return hidden_errors(problem, runs).reshape(copies, TRIALS, seeds).swapaxes(0, 1)


def alarm_rate(trials: Sequence[Sequence[paired.Comparison]]) -> str:
    """How many trials call at least one of their comparisons different."""
    count = 0
    for comparisons in trials:
        verdicts = map(paired.verdict, comparisons, paired.holm([found.p for found in comparisons]))
        count += bool({"better", "worse"} & set(verdicts))
    low, high = stats.binomtest(count, len(trials)).proportion_ci()
    return f"{count} of {len(trials)} ({count / len(trials):.1%}; 95% interval {low:.1%} to {high:.1%})"


def alarms() -> str:
    trials = [[paired.over_seeds(*errors)] for errors in errors_of_copies("nas_digits", copies=2, seeds=8)]
    return f"CPD-S is called different from itself in {alarm_rate(trials)}."


def alarms_over_tensors() -> str:
    errors = np.stack([errors_of_copies(name, copies=4, seeds=1) for name in datasets.FIGURE_3], axis=2)
    trials = [[paired.over_tensors(copy, baseline) for copy in copies] for baseline, *copies in errors]
    return f"One of three copies is called different in {alarm_rate(trials)}."


def gradient_gaps(optimizer: optax.GradientTransformation, steps: Sequence[float]) -> np.ndarray:
    """(steps, seeds): the gap between the derivative by λ and a central difference, as a share of that."""
    problem = Problem(load_scaled("nas_digits"))
    index, truth = problem.cells()
    samples = [problem.observe(FRACTION, seed) for seed in range(8)]
    draws = [(seed, cells.index, cells.value, problem.hidden(cells)) for seed, cells in enumerate(samples)]
    batch = [np.array(part) for part in zip(*draws, strict=True)]
    fit = functools.partial(pure.fit, shape=problem.grid.shape, optimizer=optimizer, steps=STEPS)

    def held_out_error(smoothness, seed, seen, value, is_hidden):
        model = CPDS(smoothness=smoothness).on_grid(problem.grid)
        params = fit(model, jax.random.key(seed), seen, value, jnp.ones_like(value))
        return jnp.mean((pure.predict(model, params, index) - truth) ** 2, where=is_hidden)

    evaluate = jax.jit(jax.vmap(jax.value_and_grad(held_out_error), (None, 0, 0, 0, 0)))
    centre, gaps = CPDS().smoothness, []
    slopes = evaluate(centre, *batch)[1]
    for step in steps:
        differences = (evaluate(centre + step, *batch)[0] - evaluate(centre - step, *batch)[0]) / (2 * step)
        gaps.append(np.abs(slopes / differences - 1))
    return np.array(gaps)


def gradient() -> str:
    lines = []
    for (name, optimizer), precision in itertools.product(OPTIMIZERS.items(), ("single", "double")):
        steps = (0.005, 1e-7) if precision == "double" else (0.005,)
        with jax.enable_x64(precision == "double"):
            for step, gaps in zip(steps, gradient_gaps(optimizer, steps), strict=True):
                sizes = (f"{gap:.2g}" for gap in (np.median(gaps), gaps.max()))
                lines.append([name, precision, step, f"{np.sum(gaps < 0.05)} of {len(gaps)}", *sizes])
    return markdown(["Optimiser", "Precision", "Step in λ", "Within 5%", "Median gap", "Largest gap"], lines)


def link() -> str:
    """Each model inside its tensor's bounds, against itself as Figure 3 trains it."""
    methods: dict[str, list[dict]] = {}
    for tensor, name in itertools.product(map(load_scaled, datasets.FIGURE_3), TRAINABLE):
        problem, model = Problem(tensor), create(name).on_grid(tensor.grid)
        trainings = {name: Training(scaling="range"), f"linked {name}": Training(bounds=tensor.bounds)}
        for method, training in trainings.items():
            runs = [Run(model, problem.observe(FRACTION, seed), seed, training) for seed in range(5)]
            for seed, error in enumerate(hidden_errors(problem, runs)):
                row = {"tensor": tensor.name, "fraction": FRACTION, "seed": seed, "mae": float(error)}
                methods.setdefault(method, []).append(row)
    return comparison.markdown(methods, {f"linked {name}": name for name in TRAINABLE}, "mae")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (alarms, alarms_over_tensors, gradient, link)}
    print(*(parts[name]() for name in sys.argv[1:] or parts), sep="\n\n")
