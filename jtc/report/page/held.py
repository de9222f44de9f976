"""The predictions that a page holds: every cell's or, on a large grid, those of a part that can be explored.

That part is a lattice, with some levels of each axis in all their combinations; finer planes through a few
centres, one for each pair of axes; and the measured cells.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jtc.grid import Grid
from jtc.grid.axis import Axis
from jtc.grid.levels import is_inactive
from jtc.grid.region import distinct
from jtc.report import predicted
from jtc.report.effects import Effect
from jtc.report.predicted import Answers
from jtc.report.summary import Summary

_MOST_BYTES = 2_400_000  # A third more as base64. plotly.js takes 5 MB of the page's 10.
_MOST_LEVELS = 64
_LEAST_SHARE = 0.02  # An axis with no effect of its own may still interact.


class Held(NamedTuple):
    """`lattice` and `fine` have some levels of each axis, and are empty if the page holds every cell."""

    answers: Answers
    lattice: Sequence[np.ndarray] = ()
    fine: Sequence[np.ndarray] = ()  # The levels of the planes.


def choose(summary: Summary, centres: Sequence[np.ndarray]) -> Held:
    findings, grid = summary.findings, summary.findings.grid
    most = _MOST_BYTES // (len(grid.shape) * np.min_scalar_type(max(grid.shape)).itemsize + _width(summary))
    if not summary.is_large and len(summary.listed.index) <= most:
        return Held(summary.listed)
    budget = min(summary.budget.intervals, most // 2)
    effects = {effect.modes[0]: effect for effect in summary.effects[0].axes}
    orders = [
        _by_priority(axis, centres[0][mode], effects.get(mode), findings.outcomes[0].maximize)
        for mode, axis in enumerate(grid.modes)
    ]
    affordable = (
        n for n in range(_MOST_LEVELS, 2, -1) if 2 * len(centres) * _plane_cells(orders, n) <= budget
    )
    count = next(affordable, 2)
    shares = [effects[mode].share[0] if mode in effects else 0 for mode in range(len(orders))]
    lattice = _lattice(grid, orders, shares, budget - len(centres) * _plane_cells(orders, count))
    fine = [
        np.unique([*order[:count], *coarse, *(centre[mode] for centre in centres), *_blank(grid.modes[mode])])
        for mode, (order, coarse) in enumerate(zip(orders, lattice, strict=True))
    ]
    parts = [
        predicted.within(grid, lattice).cells(),
        *(plane for centre in centres for plane in _planes(grid, centre, fine, orders)),
        summary.unmeasured.index,
        findings.outcomes[0].completion.observed.index[: most // 2],
    ]
    return Held(Answers.at(findings.outcomes, distinct(np.concatenate(parts))), lattice, fine)


def float_type(numbers: np.ndarray, digits: int) -> str:
    """Single precision, unless that would lose a digit that the page shows."""
    sizes = np.abs(numbers[numbers != 0])
    return "<f4" if digits <= 6 and ((sizes > 1e-37) & (sizes < 1e38)).all() else "<f8"


def _width(summary: Summary) -> int:
    """The bytes of one cell's numbers."""
    kind = float_type(summary.listed.numbers, max(summary.digits.values()))
    return 3 * len(summary.digits) * np.dtype(kind).itemsize


def _by_priority(axis: Axis, first: int, effect: Effect | None, maximize: bool) -> list[int]:
    """Levels that lie in an order are spread out, and others come best first. A blank one is not listed."""
    means = np.full(len(axis.levels), np.nan)
    if effect:
        means[effect.levels[0]] = effect.means[0] * (1 if maximize else -1)
    named = [level for level in np.argsort(-means, kind="stable").tolist() if not axis.is_placed[level]]
    placed, place, spread = np.flatnonzero(axis.is_placed), axis.geometry.place, []
    gaps = np.abs(place[placed] - place[first])
    for _ in range(min(len(placed), _MOST_LEVELS)):
        spread.append(int(placed[gaps.argmax()]))
        gaps = np.minimum(gaps, np.abs(place[placed] - place[spread[-1]]))
    mixed = itertools.chain([int(first)], *itertools.zip_longest(spread, named))
    kept = [level for level in dict.fromkeys(mixed) if level is not None and level not in _blank(axis)]
    return kept[:_MOST_LEVELS]


def _plane_cells(orders: Sequence[list[int]], count: int) -> int:
    """About how many the planes through one centre have, with `count` levels of each axis."""
    return sum(len(x[1:count]) * len(y[1:count]) for x, y in itertools.combinations(orders, 2))


def _lattice(
    grid: Grid, orders: Sequence[list[int]], shares: Sequence[float], budget: int
) -> list[np.ndarray]:
    """Grows a level at a time, on the axis that has the fewest for its importance."""
    blanks, counts = [*map(_blank, grid.modes)], [1] * len(orders)

    def levels() -> list[np.ndarray]:
        each = zip(orders, counts, blanks, strict=True)
        return [np.unique([*order[:count], *blank]) for order, count, blank in each]

    growing = [mode for mode, order in enumerate(orders) if len(order) > 1]
    while growing:
        mode = min(growing, key=lambda mode: counts[mode] / (shares[mode] + _LEAST_SHARE) ** 0.25)
        counts[mode] += 1
        if counts[mode] > len(orders[mode]) or predicted.within(grid, levels()).size > budget:
            counts[mode] -= 1
            growing.remove(mode)
    return levels()


def _planes(
    grid: Grid, centre: np.ndarray, fine: Sequence[np.ndarray], orders: Sequence[list[int]]
) -> list[np.ndarray]:
    """A plane may cross into cells that switch other axes off, or on."""
    fixed = [
        np.unique([*(order[:1] if level in blank else [level]), *blank])
        for level, order, blank in zip(centre, orders, map(_blank, grid.modes), strict=True)
    ]
    modes = range(len(fixed))
    return [
        predicted.within(grid, [fine[mode] if mode in pair else fixed[mode] for mode in modes]).cells()
        for pair in itertools.combinations(modes, min(2, len(modes)))
    ]


def _blank(axis: Axis) -> list[int]:
    """The level of the cells that do not use this axis, if there are any."""
    return [at for at, level in enumerate(axis.levels) if is_inactive(level)] if axis.is_conditional else []
