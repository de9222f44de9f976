"""The scales on which a target may be modelled. A warp is a blend of them, which the sampler learns."""

import dataclasses
import functools
from typing import NamedTuple, Self

import numpy as np

from jtc.grid.bounds import Bounds, limits

NAMES = (
    "linear",
    "log",  # Of the distance from the floor: times, counts and losses.
    "reciprocal",  # A rate, where it is the times that add up.
    "log from the top",  # Of the distance from the ceiling: scores near 100%.
    *("low end", "very low end", "high end", "very high end"),  # Each stretches an end where scores pile up.
)
_ALLOWED = {"auto": NAMES, "log": ("log",), "linear": (NAMES[0], *NAMES[4:]), "none": NAMES[:1]}
_MARGINS = (0.15, 0.02)  # From the observed range to the poles of those stretches, as shares of it.
_RECIPROCAL_RATIO = 1e3  # Over a wider range, the reciprocal would see only the least value.
_KNOTS = 200
_FARTHEST = 30  # Ranges past the observed one that a draw may reach. The reciprocal alone would set no limit.
# A few values that lie over four ranges beyond the rest are drawn in to two, to spare the others' scale.
_OUTLIER_SHARE, _OUTLIER_GAP, _OUTLIER_REACH = 0.15, 4.0, 2.0


class Warp(NamedTuple):
    """A rising function of the target, straight between its knots. Nothing beyond them is ever predicted."""

    values: np.ndarray
    warped: np.ndarray

    def apply(self, target: np.ndarray) -> np.ndarray:
        return np.interp(target, self.values, self.warped)

    def invert(self, warped: np.ndarray) -> np.ndarray:
        return np.interp(warped, self.warped, self.values)


@dataclasses.dataclass(frozen=True, eq=False)
class Scales:
    """Each scale has a mean of 0 and a variance of 1 over the values from `low` to `high`, the bulk."""

    low: float
    high: float
    poles: tuple[float, float]  # Of the logarithms, and infinite where there is no bound.
    knots: np.ndarray
    inner_knots: np.ndarray  # The same, once the outliers are drawn in.
    applies: np.ndarray  # By scale.
    bulk: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, bounds: Bounds, scale: str = "auto") -> Self:
        """`values` must lie within `bounds`, and must not all be equal."""
        floor, ceiling = limits(bounds)
        low, high = _bulk_range(values, floor, ceiling, _OUTLIER_SHARE * (scale != "none"))
        bulk = values[(low <= values) & (values <= high)]
        # A value on a bound is taken to lie half as far from the pole as from the nearest other value.
        below = 0.0 if scale == "log" else floor - (low == floor) * (bulk[bulk > low].min() - low) / 2
        above = ceiling + (high == ceiling) * (high - bulk[bulk < high].max()) / 2
        inner = _knots(low, high, below, above).clip(floor, ceiling)
        inner = inner[np.diff(inner, prepend=-np.inf) > 1e-14 * np.abs(inner)]
        possible = {
            "log": np.isfinite(below),
            "reciprocal": low > floor and high - below < _RECIPROCAL_RATIO * (low - below),
            "log from the top": np.isfinite(above),
        }
        applies = np.array([name in _ALLOWED[scale] and possible.get(name, True) for name in NAMES])
        knots = _out_to_outliers(inner, values, low, high).clip(floor, ceiling)
        return cls(low, high, (below, above), knots, inner, applies, bulk)

    def evaluate(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each scale, and its slope over the linear one's: both (values, scales)."""
        inner = np.interp(values, self.knots, self.inner_knots)
        room = np.minimum(np.minimum(inner - self.poles[0], self.poles[1] - inner), self.high - self.low)
        step = np.maximum(1e-4 * room, np.spacing(np.abs(inner)))
        rises = np.log((self._basis(inner + step) - self._basis(inner - step)).clip(min=1e-30))
        # A chain magnifies the last digit, so round it away: rescaled values then give the same chain.
        return self._basis(inner).T.round(5), np.exp((rises - rises.max(axis=0)).T.round(2))

    def blend(self, weights: np.ndarray) -> Warp:
        return Warp(self.knots, weights @ self._basis_at_knots)

    @functools.cached_property
    def _basis_at_knots(self) -> np.ndarray:
        return self._basis(self.inner_knots)

    def _basis(self, inner: np.ndarray) -> np.ndarray:
        usual = self._unscaled(self.bulk)
        return (self._unscaled(inner) - usual.mean(axis=1, keepdims=True)) / usual.std(axis=1, keepdims=True)

    def _unscaled(self, inner: np.ndarray) -> np.ndarray:
        span, (below, above) = self.high - self.low, self.poles
        share = (inner - self.low) / span
        up, down = (np.maximum(distance / span, 1e-100) for distance in (inner - below, above - inner))
        ends = [_stretched(share, margin) for margin in _MARGINS]
        ends += [-_stretched(1 - share, margin) for margin in _MARGINS]
        return np.where(self.applies[:, None], [share, np.log(up), -1 / up, -np.log(down), *ends], share)


def winsorised(values: np.ndarray) -> np.ndarray:
    """The values, with the few that lie far beyond the rest drawn in."""
    low, high = _bulk_range(values, 0.0 if values.min() >= 0 else -np.inf, np.inf, _OUTLIER_SHARE)
    return values.clip(low - _OUTLIER_REACH * (high - low), high + _OUTLIER_REACH * (high - low))


def _bulk_range(values: np.ndarray, floor: float, ceiling: float, share: float) -> tuple[float, float]:
    """The range of the values, without up to a `share` that lie far beyond the rest, in logarithms too."""
    ordered, most = np.sort(values), int(share * len(values) + 0.2)
    ends = []
    for rising, pole in ((-ordered[::-1], -ceiling), (ordered, floor)):
        last = len(rising) - 1 - np.arange(most + 1)
        views = [rising]
        if np.isfinite(pole) and rising[most] > pole:
            views.append(np.log(np.maximum(rising - pole, (rising[rising > pole][0] - pole) / 2)))
        is_gap = np.ones(most, bool)
        for view in views:
            rest = view[last[1:]] - view[most]
            is_gap &= (view[last[:-1]] - view[last[1:]] > _OUTLIER_GAP * rest) & (rest > 0)
        ends.append(float(rising[last[1:][is_gap].min(initial=last[0])]))
    return (-ends[0], ends[1]) if -ends[0] < ends[1] else (float(ordered[0]), float(ordered[-1]))


def _knots(low: float, high: float, below: float, above: float) -> np.ndarray:
    """Between the poles: dense wherever a scale bends, and reaching far past the observed range."""
    span = high - low
    near, far = span * np.geomspace(1e-3, 1, _KNOTS // 2), span * np.geomspace(1e-3, _FARTHEST, _KNOTS // 2)
    parts = [np.linspace(low, high, _KNOTS), low + near, high - near, low - far, high + far]
    for pole, sign in ((below, 1), (above, -1)):
        if np.isfinite(pole):
            nearest, farthest = sorted((abs(low - pole), abs(high - pole)))
            distances = np.geomspace(nearest, farthest, _KNOTS), nearest * np.geomspace(1e-4, 1, _KNOTS // 2)
            parts.append(pole + sign * np.concatenate(distances))
    knots = np.sort(np.concatenate(parts))
    return knots[(below < knots) & (knots < above)]


def _stretched(share: np.ndarray, margin: float) -> np.ndarray:
    """log(share + margin), going on in a straight line below 0."""
    return np.log(np.maximum(share, 0) + margin) + np.minimum(share, 0) / margin


def _out_to_outliers(inner: np.ndarray, values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Moves the outer knots, so that the farthest outlier lies where a merely extreme one would."""
    knots = inner
    for edge, extreme, sign, end in ((low, values.min(), -1, inner[0]), (high, values.max(), 1, inner[-1])):
        reach = min(_OUTLIER_REACH * (high - low), sign * (end - edge) / 2)
        if sign * (extreme - edge) > reach > 0:
            beyond = sign * (inner - edge) / reach
            # Unmoved for half of the way, so that an ordinary interval does not reach the outlier.
            moved = np.interp(beyond, [0.5, 1], [0, np.log(sign * (extreme - edge) / reach)])
            knots = np.where(beyond > 0, edge + sign * reach * beyond * np.exp(moved), knots)
    return knots
