"""Learns the means of the Gaussian process's prior across grids, by empirical Bayes. Needs `JTC_DATA_DIR`.

python benchmarks/learn_priors.py

It starts from a prior that was set without data, and moves each mean to that of the posteriors on the
grids of `fields/`, without the quarter that is kept back. To judge the gain, each grid is fitted under
means that were learned without its whole field. The deviations stay as they are.
"""

import collections

import fields_data
import numpy as np
import threadpoolctl
from scipy.stats import gmean

import jtc
from jtc.bayes.gp import kernel, priors, sampler
from jtc.completion import fitting

SEED = 0
NAMES = [name for number, name in enumerate(fields_data.manifest()) if number % 4 != 3]
# By (group, name), the means before any learning.
UNLEARNED = {
    **{
        ("shared", name): 0.0
        for name in ("product", "constant", "all distances", "all additive", "smoothness")
    },
    ("shared", "noise"): -2.3,
    **{("scales", name): 0.0 for name in ("linear", "log")},
    **{("scales", name): -2.5 for name in ("reciprocal", "very low end", "very high end")},
    **{("numbers", name): -2.7 for name in ("plane", "apart")},
    **{("words", name): -1.5 for name in ("plane", "apart")},
}


def prior_with(means: dict[tuple[str, str], float]) -> priors.Prior:
    shipped = priors.DEFAULT
    groups = {"shared": shipped.shared, "scales": shipped.scales, **shipped.by_nature}
    moved = {
        group: {
            name: (means.get((group, name), mean), deviation) for name, (mean, deviation) in table.items()
        }
        for group, table in groups.items()
    }
    return shipped._replace(shared=moved.pop("shared"), scales=moved.pop("scales"), by_nature=moved)


def fit(name: str, prior: priors.Prior) -> tuple[float, dict[tuple[str, str], list[float]]]:
    """The error of the Gaussian process alone, and its chains' last hyperparameters."""
    field = fields_data.load(name)
    grid, (observed, rows) = jtc.Grid(field.axes), field.split(SEED)
    given = jtc.Observations.from_cells(field.index[observed], field.value[observed], grid.shape)
    [view] = fitting.prepare(given, grid, SEED).problem.views()
    [sampled] = sampler.sample([(view.data, view.randoms[0], prior)], lambda: None)
    predicted = np.median(view.sign * sampled.samples.centres(field.index[rows], 20), axis=0)

    draws, firsts = collections.defaultdict(list), np.cumsum((0, *grid.shape[:-1]))
    for state in sampled.chains.states:
        drawn = kernel.hyperparameters(state.latent, sampled.chains.layout)
        for group, part in UNLEARNED:
            if group in ("shared", "scales"):
                draws[group, part] += [drawn.shared[part]] * int(drawn.shared[part] > -20)  # If it applies.
            else:
                by_axis = zip(view.data.axes, drawn.by_axis[part][firsts], strict=True)
                draws[group, part] += [value for axis, value in by_axis if axis.nature == group]
    return field.error(predicted, rows), draws


def main() -> None:
    first = {name: fit(name, prior_with(UNLEARNED)) for name in NAMES}

    def learned(without_field: str | None) -> dict[tuple[str, str], float]:
        used = [draws for name, (_, draws) in first.items() if fields_data.load(name).field != without_field]
        return {key: float(np.mean(np.concatenate([draws[key] for draws in used]))) for key in UNLEARNED}

    for (group, name), mean in learned(None).items():
        print(f"{group}, {name}: {UNLEARNED[group, name]} becomes {mean:.1f}")
    ratios = [
        fit(name, prior_with(learned(fields_data.load(name).field)))[0] / first[name][0] for name in NAMES
    ]
    error = np.log(ratios).std(ddof=1) / len(ratios) ** 0.5
    print(f"Error on a field left out, over the unlearned prior's: {gmean(ratios):.3f} ± {error:.3f}")


if __name__ == "__main__":
    with threadpoolctl.threadpool_limits(1, "blas"):
        main()
