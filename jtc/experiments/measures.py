"""The measures of a prediction. Each is NaN for a fit that diverged."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from jtc.engine import Fit
from jtc.errors import InputError, check_choice
from jtc.models import registry

_INTERVAL_LEVEL = 0.9


class Outcome(NamedTuple):
    """A method's answers for every cell that has a value. Those that take time are functions."""

    predicted: np.ndarray
    unclipped: Callable[[], np.ndarray]
    ranking: Callable[[bool], np.ndarray]  # Given `maximize`, the scores by which to choose the best cells.
    interval: Callable[[float], Any] | None = None  # Given a level, the low and the high ends.
    members: tuple[Fit, ...] = ()
    status: str = "finished"
    steps: int = 0
    parameters: int = 0


class Scoring(NamedTuple):
    outcome: Outcome
    truth: np.ndarray  # Of the same cells as the outcome.
    scored: np.ndarray  # Which of them count.
    maximize: bool

    @property
    def errors(self) -> np.ndarray:
        return (self.outcome.predicted - self.truth)[self.scored]


def mae(scoring: Scoring) -> float:
    return float(np.mean(np.abs(scoring.errors)))


def relative_error(scoring: Scoring) -> float:
    return float(np.linalg.norm(scoring.errors) / (np.linalg.norm(scoring.truth[scoring.scored]) or np.nan))


def rmse(scoring: Scoring) -> float:
    return float(np.sqrt(np.mean(scoring.errors**2)))


def rank_correlation(scoring: Scoring) -> float:
    """Spearman's. A constant has no order to agree with, and gets 0."""
    from scipy import stats  # Slow to import.

    predicted, truth = scoring.outcome.predicted[scoring.scored], scoring.truth[scoring.scored]
    if np.isnan(predicted).any():
        return np.nan
    return float(stats.spearmanr(predicted, truth).statistic) if np.ptp(predicted) and np.ptp(truth) else 0.0


def regret(scoring: Scoring) -> float:
    """How far the cell that is ranked first falls short of the best. Cells that tie are averaged."""
    sign = 1 if scoring.maximize else -1
    ranking = sign * scoring.outcome.ranking(scoring.maximize)[scoring.scored]
    truth = sign * scoring.truth[scoring.scored]
    if np.isnan(ranking).any():
        return np.nan
    return float(np.mean(truth.max() - truth[ranking == ranking.max()]))


def coverage(scoring: Scoring) -> float | str:
    """The share of cells inside their intervals. Blank for a method that has none."""
    if scoring.outcome.interval is None:
        return ""
    low, high = scoring.outcome.interval(_INTERVAL_LEVEL)
    return float(np.mean(((low <= scoring.truth) & (scoring.truth <= high))[scoring.scored]))


Measures = dict[str, Callable[[Scoring], float | str]]
ALWAYS: Measures = {"mae": mae, "relative_error": relative_error}
ON_REQUEST: Measures = {
    "rmse": rmse,
    "rank_correlation": rank_correlation,
    "regret": regret,
    "coverage": coverage,
}


def column(name: str) -> str:
    """A user's own measure goes by its function's name, unless a row has that already."""
    own = str(name).rpartition(":")[2]
    return own + "_own" * (own != name and own in (*ALWAYS, *ON_REQUEST, "seed", "rank", "status"))


def chosen(names: Iterable[str]) -> Measures:
    """By column: those that every row has, and these."""
    own = {}
    for name in names:
        if ":" in str(name):
            own[column(name)] = functools.partial(_own, registry.find(name, "measure"), name)
        else:
            check_choice("measure", name, [*ON_REQUEST, *ALWAYS])
    return ALWAYS | {name: take for name, take in ON_REQUEST.items() if name in names} | own


def _own(function: Callable[..., float], name: str, scoring: Scoring) -> float:
    """It takes (truth, predicted), as scikit-learn's do, unless its first argument's name says otherwise."""
    pair = scoring.truth[scoring.scored], scoring.outcome.predicted[scoring.scored]
    try:
        is_reversed = "pred" in next(iter(inspect.signature(function).parameters))
        return float(function(*pair[:: -1 if is_reversed else 1])) if np.isfinite(pair[1]).all() else np.nan
    except Exception as error:  # The user's function may raise anything.
        raise InputError(f"The measure {name} failed: {type(error).__name__}: {error}") from error
