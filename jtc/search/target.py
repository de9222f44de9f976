"""`Target`: the scale on which a search models an outcome."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

_KNEE = 0.25  # The share of the values, at the bad end, on which the scale may turn logarithmic.
_LARGEST = 1e150


class Target(NamedTuple):
    """Takes the values that it was made of to 0 to 1, by way of their logarithms if `sign` is 1 or -1.

    Far below the `knee`, as for a loss that blew up, it turns logarithmic, which spares the other values.
    """

    sign: int
    knee: float
    reach: float
    low: float = 0.0
    span: float = 1.0

    @classmethod
    def of(cls, values: np.ndarray, has_bad_end: bool = True, may_take_logs: bool = True) -> Self:
        """Low `values` are bad if `has_bad_end`. Otherwise there is no knee."""
        plain = cls(_log_sign(values) if may_take_logs else 0, 0.0, 1.0)
        scaled = plain._logs(values)
        knee = np.quantile(scaled, _KNEE * has_bad_end, method="higher")
        bent = plain._replace(knee=knee, reach=2 * (scaled.max() - knee) or np.ptp(scaled) or 1)
        target = bent.apply(values)
        return bent._replace(low=target.min() - 0.5 * (np.ptp(target) == 0), span=np.ptp(target) or 1)

    def apply(self, values: np.ndarray) -> np.ndarray:
        above = (self._logs(values) - self.knee) / self.reach
        return (np.maximum(above, 0) - np.log1p(np.maximum(-above, 0)) - self.low) / self.span

    def invert(self, target: np.ndarray) -> np.ndarray:
        bent = self.low + self.span * target
        scaled = self.knee + self.reach * (np.maximum(bent, 0) - np.expm1(np.clip(-bent, 0, 300)))
        return self.sign * np.exp(np.minimum(self.sign * scaled, 340)) if self.sign else scaled

    def _logs(self, values: np.ndarray) -> np.ndarray:
        values = np.clip(values, -_LARGEST, _LARGEST)
        return self.sign * np.log(np.maximum(self.sign * values, 1e-300)) if self.sign else values


def _log_sign(values: np.ndarray) -> int:
    """The values' common sign if their logarithms look more like a normal sample than they do, and else 0."""
    sign = int(values.min() > 0) - int(values.max() < 0)
    if not sign or len(np.unique(values)) < 3:
        return 0
    sizes, normal = (
        np.sort(np.minimum(sign * values, _LARGEST)),
        ndtri((np.arange(len(values)) + 0.5) / len(values)),
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        in_logs, as_given = np.corrcoef([normal, np.log(sizes), sizes / sizes[-1]])[0, 1:]
    return sign * int(in_logs > as_given)
