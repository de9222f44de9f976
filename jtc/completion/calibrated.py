"""A model or ensemble of the paper, with intervals from its cross-validated residuals."""

import dataclasses

import numpy as np

from jtc.engine import Training
from jtc.ensemble import Ensemble, EnsembleFit, EnsembleRun, fit_ensembles, predict_ensembles
from jtc.errors import InputError
from jtc.space.bounds import checked_bounds, limits
from jtc.space.observations import Observations

_FOLDS = 5
_CELLS_PER_QUERY = 2**18


@dataclasses.dataclass(frozen=True, eq=False)
class Calibrated:
    """`stacked` says that the fit has a dataset mode, in which this tensor is slice 0."""

    fit: EnsembleFit
    residuals: np.ndarray  # Absolute.
    stacked: bool

    def point(self, index: np.ndarray) -> np.ndarray:
        result = np.empty(len(index))
        for first in range(0, len(index), _CELLS_PER_QUERY):
            part = slice(first, first + _CELLS_PER_QUERY)
            cells = np.pad(index[part], ((0, 0), (int(self.stacked), 0)))
            result[part] = predict_ensembles([self.fit], cells, clip=False)[0]
        return result

    def interval(self, index: np.ndarray, level: float) -> np.ndarray:
        # The conformal quantile: with few residuals, a higher one than `level`.
        share = min(1.0, level * (1 + 1 / len(self.residuals)))
        reach = np.quantile(self.residuals, share, method="inverted_cdf")
        return np.clip(self.point(index) + np.array([[-reach], [reach]]), *limits(self.fit.members[0].bounds))


def fit(
    ensemble: Ensemble, training: Training, cells: Observations, seed: int, stacked: Observations | None
) -> tuple[Calibrated, np.ndarray]:
    """The fit to all the cells, and a held-out prediction of each. `stacked` starts with `cells`."""
    observed = cells if stacked is None else stacked
    # History that was rescaled to these cells may have left their bounds.
    past = observed.value[len(cells) :].clip(*limits(checked_bounds(training.bounds)))
    observed = dataclasses.replace(observed, value=np.concatenate([cells.value, past]))
    fold = cells.folds(_FOLDS, seed)
    left_out = [np.pad(fold == number, (0, len(observed) - len(cells))) for number in range(_FOLDS)]
    splits = [observed, *map(observed.without, left_out)]
    fits = fit_ensembles([EnsembleRun(ensemble, split, seed, training) for split in splits])
    predictions = predict_ensembles(fits, observed.index[: len(cells)], clip=False)
    if not np.isfinite(predictions).all():
        raise InputError("Training diverged. Lower the learning rate in `training`, or use model='auto'.")
    held_out = predictions[1 + fold, np.arange(len(cells))]
    return Calibrated(fits[0], np.abs(held_out - cells.value), stacked is not None), held_out
