"""Statistics of methods that were scored on the same cells. docs/comparing.md explains them.

Lower scores are better. Infinity marks a diverged run, which loses to any other, and NaN an undefined score.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LEVEL = 0.05
_ROUNDING = 1e-6  # Scores that differ by a smaller share are tied: training is in single precision.


class Comparison(NamedTuple):
    """A method less its baseline, with a 95% interval and a two-sided p. NaN is what the data do not give."""

    estimate: float
    low: float
    high: float
    p: float
    wins: int
    ties: int
    losses: int
    diverged: int  # Pairs in which the method diverged.
    baseline_diverged: int


def over_seeds(scores: np.ndarray, baseline: np.ndarray) -> Comparison:
    """The mean difference, by the paired t test."""
    return _compare(scores, baseline, in_logs=False)


def over_tensors(scores: np.ndarray, baseline: np.ndarray, in_logs: bool = True) -> Comparison:
    """Of (tensors, seeds) scores. A tensor counts once. In logs, the estimate is a log of a ratio."""
    means, baseline_means = _tensor_means(np.array([scores, baseline]))
    return _compare(means, baseline_means, in_logs)


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Holm's correction for the number of tests. NaN is no test, and is not counted."""
    corrected = np.array(p_values, float)
    ascending = np.argsort(corrected)[: np.count_nonzero(~np.isnan(corrected))]
    remaining = np.arange(len(ascending), 0, -1)
    corrected[ascending] = np.minimum(1, np.maximum.accumulate(remaining * corrected[ascending]))
    return corrected


def verdict(comparison: Comparison, corrected_p: float) -> str:
    """The test leaves out diverged runs, so it cannot favour a side that had any."""
    if math.isnan(corrected_p):
        return "too few to tell"
    if comparison.wins == comparison.losses == 0:
        return "same"
    lean = comparison.losses - comparison.wins if math.isnan(comparison.estimate) else comparison.estimate
    if corrected_p < LEVEL and lean < 0 and not comparison.diverged:
        return "better"
    if corrected_p < LEVEL and lean > 0 and not comparison.baseline_diverged:
        return "worse"
    return "unclear"


def mean_ranks(scores: np.ndarray) -> np.ndarray:
    """Of (methods, tensors, seeds) scores: each method's mean rank, where 1 is best."""
    is_scored = ~np.isnan(scores).all(axis=(1, 2))
    means = _tensor_means(scores[is_scored])
    means = means[:, ~np.isnan(means).any(axis=0)]
    averages = np.full(len(scores), np.nan)
    if not means.size:
        return averages
    is_tied = _tied(means[:, None], means[None])
    ranks = 0.5 + np.where(is_tied, 0.5, means[:, None] > means[None]).sum(axis=1)
    averages[is_scored] = ranks.mean(axis=1)
    return averages


def _compare(scores: np.ndarray, baseline: np.ndarray, in_logs: bool) -> Comparison:
    is_pair = ~np.isnan(scores) & ~np.isnan(baseline)
    scores, baseline = scores[is_pair], baseline[is_pair]
    is_tied, is_finite = _tied(scores, baseline), np.isfinite(scores) & np.isfinite(baseline)
    wins, losses = (int(np.sum(ahead & ~is_tied)) for ahead in (scores < baseline, scores > baseline))
    with np.errstate(divide="ignore", invalid="ignore"):
        differences = np.log(scores / baseline) if in_logs else scores - baseline
    differences = np.where(is_tied, 0, differences)[is_finite]

    estimate = margin = p = math.nan
    count = len(differences)
    if count and np.isfinite(differences).all():  # A score of 0 has no ratio.
        estimate = float(differences.mean())
    if count > 1:
        from scipy import special  # Slow to import, and scipy.stats much more so.

        if not math.isnan(estimate) and not _tied(differences, differences[0]).all():
            standard_error = differences.std(ddof=1) / math.sqrt(count)
            margin = float(special.stdtrit(count - 1, 1 - LEVEL / 2) * standard_error)
            p = float(2 * special.stdtr(count - 1, -abs(estimate) / standard_error))
        else:  # The t test needs finite differences with some spread. The sign test does not.
            p = min(1.0, 2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)))
    counts = wins, int(is_tied.sum()), losses, int(np.isinf(scores).sum()), int(np.isinf(baseline).sum())
    return Comparison(estimate, estimate - margin, estimate + margin, p, *counts)


def _tensor_means(scores: np.ndarray) -> np.ndarray:
    """(methods, tensors) means, over the seeds for which every method has a score."""
    is_shared = ~np.isnan(scores).any(axis=0, keepdims=True)
    with np.errstate(invalid="ignore"):
        return np.where(is_shared, scores, 0).sum(axis=2) / is_shared.sum(axis=2)


def _tied(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.isclose(first, second, rtol=_ROUNDING, atol=0)
