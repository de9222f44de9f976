"""A model or ensemble of the paper, with intervals from its cross-validated residuals."""

import dataclasses

import numpy as np

from jtc.engine import Training
from jtc.ensemble import Ensemble, EnsembleFit, EnsembleRun, fit_ensembles, predict_ensembles
from jtc.errors import InputError
from jtc.grid.bounds import Bounds, checked_bounds, limits
from jtc.observations import Observations, in_slice

_FOLDS = 5


@dataclasses.dataclass(frozen=True, eq=False)
class Calibrated:
    """`stacked` says that the fit has a dataset mode, in which this tensor is slice 0."""

    fit: EnsembleFit
    residuals: np.ndarray  # Absolute.
    stacked: bool
    in_logs: bool  # Whether the fit and its residuals are of the logarithms.

    def point(self, index: np.ndarray) -> np.ndarray:
        return self._unlogged(self._fitted(index))

    @property
    def bounds(self) -> Bounds:
        low, high = (
            end if end is None else float(self._unlogged(np.array(end))) for end in self.fit.members[0].bounds
        )
        return low, high

    def quantiles(self, index: np.ndarray, shares: np.ndarray) -> np.ndarray:
        # The conformal quantile: with few residuals, a higher one than is asked for.
        levels = np.minimum(np.abs(2 * shares - 1).round(12) * (1 + 1 / len(self.residuals)), 1)
        reach = np.sign(shares - 0.5) * np.quantile(self.residuals, levels, method="inverted_cdf")
        fitted = self._fitted(index) + reach[:, None]
        return self._unlogged(fitted.clip(*limits(self.fit.members[0].bounds)))

    def _fitted(self, index: np.ndarray) -> np.ndarray:
        if not len(index):
            return np.empty(0)
        return predict_ensembles([self.fit], in_slice(index, 0) if self.stacked else index, clip=False)[0]

    def _unlogged(self, fitted: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(fitted, 700)) if self.in_logs else fitted


def fit(
    ensemble: Ensemble,
    training: Training,
    cells: Observations,
    seed: int,
    stacked: Observations | None,
    in_logs: bool,
) -> tuple[Calibrated, np.ndarray]:
    """The fit to all the cells, and a held-out prediction of each. `stacked` starts with `cells`."""
    observed, bounds = cells if stacked is None else stacked, checked_bounds(training.bounds)
    # History that was rescaled to these cells may have left their bounds.
    values = np.concatenate([cells.value, observed.value[len(cells) :].clip(*limits(bounds))])
    if in_logs:
        low, high = (float(np.log(end)) if end and end > 0 else None for end in bounds)
        values, training = np.log(values), dataclasses.replace(training, bounds=(low, high))
    observed, fold = dataclasses.replace(observed, value=values), cells.folds(_FOLDS, seed)
    left_out = [np.pad(fold == number, (0, len(observed) - len(cells))) for number in range(_FOLDS)]
    splits = [observed, *map(observed.without, left_out)]
    fits = fit_ensembles([EnsembleRun(ensemble, split, seed, training) for split in splits])
    predictions = predict_ensembles(fits, observed.index[: len(cells)], clip=False)
    if not np.isfinite(predictions).all():
        raise InputError("Training diverged. Lower the learning rate in `training`, or use model='auto'.")
    held_out = predictions[1 + fold, np.arange(len(cells))]
    result = Calibrated(fits[0], np.abs(held_out - values[: len(cells)]), stacked is not None, in_logs)
    return result, np.exp(held_out) if in_logs else held_out
