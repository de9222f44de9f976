"""Conformal intervals: the errors on held-out queries say how many spreads an interval must reach."""

import math
from typing import Any, NamedTuple

import numpy as np

BOUNDLESS = 1e30


class Estimate(NamedTuple):
    """A count's estimated `value`, and its interval from `low` to `high`: whole numbers, or arrays."""

    value: Any
    low: Any
    high: Any


def reach(residuals: np.ndarray, level: float) -> float:
    """The conformal quantile of ascending errors. With too few to tell, only the certain bounds are left."""
    rank = math.ceil(level * (len(residuals) + 1) - 1e-9)
    return float(residuals[max(rank, 1) - 1]) if rank <= len(residuals) else BOUNDLESS


def moved(count: Any, logs: Any) -> Any:
    """The count whose log(1 + count) is larger by `logs`."""
    return count + (count + 1) * np.expm1(np.minimum(logs, 60))


def opened(estimates: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Whole counts and intervals, of which none has zero width unless its proven bounds meet."""
    value, low, high = estimates
    is_shut = (low == high) & (least < most)
    return np.stack([value, low - (is_shut & (low > least)), high + (is_shut & (high < most))])


def is_about(count: Any, least: Any, most: Any) -> Any:
    """Whether a logged count is within bounds, but for a parallel plan's rounding or a few writes."""
    slack = (most > 0) * 4 + count / 1000
    return (least - slack <= count) & (count <= most + slack)


def q_error(estimated: Any, true: Any) -> Any:
    """The factor by which `estimated` is above or below `true`, for counts or arrays. 0 is taken as 1."""
    estimated, true = np.maximum(estimated, 1), np.maximum(true, 1)
    return np.maximum(estimated / true, true / estimated)
