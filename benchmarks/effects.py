"""Whether the 90% bands of importance and of main effects hold those of the whole grid. Needs `JTC_DATA_DIR`.

python benchmarks/effects.py [--first-seed=0] [--seeds=1]

It takes the complete grids of `fields` and `more_fields`, with the cells that `fields.py` observes. The truth
is worked out here, by NumPy. Optuna's default importances and those by impurity get the same runs.
"""

import argparse

import fields
import fields_data
import numpy as np
import optuna

from jtc.report import effects
from jtc.report.tables import markdown


def optunas_firsts(field: fields_data.Field, rows: np.ndarray, seed: int) -> list[int]:
    """Numbers are given by their places, as a user would give a log scale."""
    kinds = {
        name: optuna.distributions.CategoricalDistribution(range(len(levels)))
        if isinstance(levels[0], str)
        else optuna.distributions.IntDistribution(0, len(levels) - 1)
        for name, levels in field.axes.items()
    }
    study = optuna.create_study(direction="maximize" if field.maximize else "minimize")
    for cell, value in zip(field.index[rows].tolist(), field.value[rows], strict=True):
        params = dict(zip(kinds, cell, strict=True))
        study.add_trial(optuna.trial.create_trial(params=params, distributions=kinds, value=value))
    evaluators = None, optuna.importance.MeanDecreaseImpurityImportanceEvaluator(seed=seed)
    rankings = (optuna.importance.get_param_importances(study, evaluator=each) for each in evaluators)
    return [[*kinds].index(next(iter(ranking))) for ranking in rankings]


def measure(field: fields_data.Field, seed: int) -> list[float]:
    rows, truth = field.split(seed)[0], field.value.reshape([*map(len, field.axes.values())])
    found = effects.of(fields.fit(field, rows, seed)).axes
    means = [np.moveaxis(truth, mode, 0).reshape(size, -1).mean(1) for mode, size in enumerate(truth.shape)]
    shares = [each.var() / truth.var() for each in means]
    shares_held = [x.share[1] <= shares[x.modes[0]] <= x.share[2] for x in found]
    means_held = [
        np.mean((x.means[1] <= means[x.modes[0]]) & (means[x.modes[0]] <= x.means[2])) for x in found
    ]
    firsts = found[0].modes[0], *optunas_firsts(field, rows, seed)
    return [np.mean(shares_held), np.mean(means_held), *np.equal(firsts, np.argmax(shares))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=1)
    given = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    figures = []
    for field in map(fields_data.load, fields_data.manifest()):
        if len(field.value) == np.prod([*map(len, field.axes.values())]):
            for seed in range(given.first_seed, given.first_seed + given.seeds):
                figures.append(measure(field, seed))
                print(field.name, seed, np.round(figures[-1], 2), flush=True)
    header = ["Fits", "Shares held", "Level means held", "Right first axis: jtc", "Optuna", "Its impurity"]
    print(markdown(header, [[str(len(figures)), *(f"{x:.0%}" for x in np.mean(figures, axis=0))]]))
