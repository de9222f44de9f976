"""The scales on which a target may be modelled. A warp is a blend of them, which the sampler learns."""

import dataclasses
import functools
from typing import Self

import numpy as np

from jtc.bayes.warp import Warp
from jtc.grid.bounds import Bounds, limits

NAMES = (
    "linear",
    "log",  # Of the distance from the floor: times, counts and losses.
    "reciprocal",  # A rate, where it is the times that add up.
    "log from the top",  # Of the distance from the ceiling: scores near 100%.
    *("low end", "very low end", "high end", "very high end"),  # Each stretches an end where scores pile up.
)
_ALLOWED = {"auto": NAMES, "log": ("log",), "linear": (NAMES[0], *NAMES[4:])}
_MARGINS = (0.15, 0.02)  # From the observed range to the poles of those stretches, as shares of it.
_RECIPROCAL_RATIO = 1e3  # Over a wider range, the reciprocal would see only the least value.
_KNOTS = 200
_FARTHEST = 30  # Ranges past the observed one that a draw may reach. The reciprocal alone would set no limit.
# A few values that lie over four ranges beyond the rest are drawn in to two, to spare the others' scale.
_WILD_SHARE, _WILD_GAP, _WILD_REACH = 0.15, 4.0, 2.0


@dataclasses.dataclass(frozen=True, eq=False)
class Scales:
    """Each scale has a mean of 0 and a variance of 1 over the values from `low` to `high`, the bulk."""

    low: float
    high: float
    poles: tuple[float, float]  # Of the logarithms, and infinite where there is no bound.
    knots: np.ndarray
    tame_knots: np.ndarray  # The same, once the wild values are drawn in.
    applies: np.ndarray  # By scale.
    bulk: np.ndarray

    @classmethod
    def of(
        cls, values: np.ndarray, bounds: Bounds, scale: str = "auto", wild_share: float = _WILD_SHARE
    ) -> Self:
        """`values` must lie within `bounds`, and must not all be equal. `wild_share` of them may be wild."""
        floor, ceiling = limits(bounds)
        low, high = _bulk_range(values, floor, ceiling, wild_share)
        bulk = values[(low <= values) & (values <= high)]
        # A value on a bound is taken to lie half as far from the pole as from the nearest other value.
        below = 0.0 if scale == "log" else floor - (low == floor) * (bulk[bulk > low].min() - low) / 2
        above = ceiling + (high == ceiling) * (high - bulk[bulk < high].max()) / 2
        tame = _knots(low, high, below, above).clip(floor, ceiling)
        tame = tame[np.diff(tame, prepend=-np.inf) > 1e-14 * np.abs(tame)]
        possible = {
            "log": np.isfinite(below),
            "reciprocal": low > floor and high - below < _RECIPROCAL_RATIO * (low - below),
            "log from the top": np.isfinite(above),
        }
        applies = np.array([name in _ALLOWED[scale] and possible.get(name, True) for name in NAMES])
        knots = _out_to_wild(tame, values, low, high).clip(floor, ceiling)
        return cls(low, high, (below, above), knots, tame, applies, bulk)

    def evaluate(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each scale, and its slope over the linear one's: both (values, scales)."""
        tame = np.interp(values, self.knots, self.tame_knots)
        room = np.minimum(np.minimum(tame - self.poles[0], self.poles[1] - tame), self.high - self.low)
        step = np.maximum(1e-4 * room, np.spacing(np.abs(tame)))
        rises = np.log((self._basis(tame + step) - self._basis(tame - step)).clip(min=1e-30))
        # A chain magnifies the last digit, so round it away: rescaled values then give the same chain.
        return self._basis(tame).T.round(5), np.exp((rises - rises.max(axis=0)).T.round(2))

    def blend(self, weights: np.ndarray) -> Warp:
        return Warp(self.knots, weights @ self._basis_at_knots)

    @functools.cached_property
    def _basis_at_knots(self) -> np.ndarray:
        return self._basis(self.tame_knots)

    def _basis(self, tame: np.ndarray) -> np.ndarray:
        usual = self._unscaled(self.bulk)
        return (self._unscaled(tame) - usual.mean(axis=1, keepdims=True)) / usual.std(axis=1, keepdims=True)

    def _unscaled(self, tame: np.ndarray) -> np.ndarray:
        span, (below, above) = self.high - self.low, self.poles
        share = (tame - self.low) / span
        up, down = (np.maximum(distance / span, 1e-100) for distance in (tame - below, above - tame))
        ends = [
            sign * _stretched(part, margin)
            for sign, part in ((1, share), (-1, 1 - share))
            for margin in _MARGINS
        ]
        return np.where(self.applies[:, None], [share, np.log(up), -1 / up, -np.log(down), *ends], share)


def tamed(values: np.ndarray) -> np.ndarray:
    """The values, with the few that lie far beyond the rest drawn in."""
    low, high = _bulk_range(values, 0.0 if values.min() >= 0 else -np.inf, np.inf, _WILD_SHARE)
    return values.clip(low - _WILD_REACH * (high - low), high + _WILD_REACH * (high - low))


def _bulk_range(values: np.ndarray, floor: float, ceiling: float, wild_share: float) -> tuple[float, float]:
    """The range of the values, without the few that lie far beyond the rest, in logarithms too."""
    ordered, most = np.sort(values), int(wild_share * len(values) + 0.2)
    ends = []
    for rising, pole in ((-ordered[::-1], -ceiling), (ordered, floor)):
        last = len(rising) - 1 - np.arange(most + 1)
        views = [rising]
        if np.isfinite(pole) and rising[most] > pole:
            views.append(np.log(np.maximum(rising - pole, (rising[rising > pole][0] - pole) / 2)))
        is_gap = np.ones(most, bool)
        for view in views:
            rest = view[last[1:]] - view[most]
            is_gap &= (view[last[:-1]] - view[last[1:]] > _WILD_GAP * rest) & (rest > 0)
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


def _out_to_wild(tame: np.ndarray, values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Moves the outer knots, so that the wildest value lies where a merely extreme one would."""
    knots = tame
    for edge, extreme, sign, outermost in (
        (low, values.min(), -1, tame[0]),
        (high, values.max(), 1, tame[-1]),
    ):
        reach = min(_WILD_REACH * (high - low), sign * (outermost - edge) / 2)
        if sign * (extreme - edge) > reach > 0:
            beyond = sign * (tame - edge) / reach
            # Unmoved for half of the way, so that an ordinary interval does not reach the wild value.
            moved = np.interp(beyond, [0.5, 1], [0, np.log(sign * (extreme - edge) / reach)])
            knots = np.where(beyond > 0, edge + sign * reach * beyond * np.exp(moved), knots)
    return knots
