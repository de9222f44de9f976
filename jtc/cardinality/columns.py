"""One column's own distribution, and the bins within which the mixture's classes do not differ.

T known values cut a column into 2T + 2 buckets: NULL, below the first, at it, between it and the next, and
so on. Each bucket has a weight: its rows, if a source was read, and otherwise a first guess at them.
"""

import bisect
import dataclasses
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jtc.sql import conditions
from jtc.sql.conditions import Cut, Cuts
from jtc.sql.types import Type


@dataclasses.dataclass(frozen=True, eq=False)
class Column:
    """Dates are microseconds since 1970, and booleans are 0 and 1."""

    table: str
    name: str
    type: Type
    values: Sequence[Any]
    weights: np.ndarray
    slots: np.ndarray  # How many distinct values each of the T + 1 gaps holds, or 0 for a continuum.
    step: float = 0  # Every value is a multiple of it, unless it is 0.
    edges: Sequence[int] = ()  # The buckets at which bins start, besides NULL and the one after it.
    smooth: bool = True  # Whether neighbouring bins are alike, as they are not among names.
    counted: bool = False  # Whether the weights are counts of rows.

    @functools.cached_property
    def _before(self) -> list[float]:
        """The weight before each bucket, and then the total."""
        return [0.0, *np.cumsum(self.weights, dtype=float).tolist()]

    @functools.cached_property
    def limits(self) -> list[float]:
        """The weight before each bin, and then the total. No bin is empty."""
        return sorted({self._before[bucket] for bucket in (0, 1, *self.edges, -1)})

    def locate(self, cut: Cut) -> tuple[int, float]:
        """The bucket in which a cut lies, and the share of that bucket before it."""
        if len(cut) == 1:
            return len(self.weights) if cut == conditions.END else cut[0], 0.0
        _, value, is_after = cut
        gap = bisect.bisect_left(self.values, value)
        if gap < len(self.values) and self.values[gap] == value:
            return 2 * gap + 2 + is_after, 0.0
        if not self.weights[2 * gap + 1]:
            return 2 * gap + 1, 0.0
        if self.step and math.isfinite(value) and abs(math.remainder(value, self.step)) > 1e-6 * self.step:
            value, is_after = math.ceil(value / self.step) * self.step, False
        share, slots = self._share(gap, value), int(self.slots[gap])
        if slots and share < 1:
            share = (math.floor(share * slots) + is_after) / slots
        return 2 * gap + 1, share

    def weight_before(self, cut: Cut) -> float:
        bucket, share = self.locate(cut)
        start = self._before[bucket]
        return start + share * (self._before[bucket + 1] - start) if share else start

    def terms(self, cuts: Cuts) -> tuple[list[int], list[float]]:
        """A set's probability, as rows and factors: row 2b is bin b's mass, and row 2b + 1 all before it."""
        rows: list[int] = []
        factors: list[float] = []
        # Two unknown values may share a slot, which must count only once.
        limits, places = self.limits, [*itertools.accumulate(map(self.weight_before, cuts), max)]
        for start, end in zip(places[::2], places[1::2], strict=True):
            if end <= start:
                continue
            first, last = bisect.bisect_right(limits, start) - 1, bisect.bisect_left(limits, end) - 1
            rows.append(2 * first)
            factors.append((min(end, limits[first + 1]) - start) / (limits[first + 1] - limits[first]))
            if last > first:
                rows.append(2 * last)
                factors.append((end - limits[last]) / (limits[last + 1] - limits[last]))
            if last > first + 1:
                rows += (2 * last + 1, 2 * first + 3)
                factors += (1.0, -1.0)
        return rows, factors

    def bounds(self, cuts: Cuts) -> tuple[float, float]:
        """The weight of the buckets that lie wholly in a set, and of those that it may touch."""
        least = most = 0.0
        for first, last in zip(cuts[::2], cuts[1::2], strict=True):
            (early_start, late_start), (early_end, late_end) = self._around(first), self._around(last)
            least, most = least + max(early_end - late_start, 0), most + late_end - early_start
        return least, min(most, self._before[-1])

    def snapped(self, cuts: Cuts, outward: bool, always: bool = False) -> Cuts:
        """The nearest wider or narrower set of whole buckets. With `always`, a cut at a known value moves."""

        def moved(cut: Cut, forward: bool) -> Cut:
            if len(cut) == 1:
                return cut
            gap = bisect.bisect_left(self.values, cut[1])
            if cut[1] in self.values[gap : gap + 1]:
                if not always:
                    return cut
                gap += forward
            if forward:
                return conditions.before(self.values[gap]) if gap < len(self.values) else conditions.END
            return conditions.after(self.values[gap - 1]) if gap else conditions.AFTER_NULL

        pairs = [(moved(cuts[n], not outward), moved(cuts[n + 1], outward)) for n in range(0, len(cuts), 2)]
        return conditions.covered([(first, last) for first, last in pairs if first < last], 1)

    def _around(self, cut: Cut) -> tuple[float, float]:
        bucket = self.locate(cut)[0]
        is_known = len(cut) == 1 or (bucket > 1 and self.values[bucket // 2 - 1] == cut[1])
        return self._before[bucket], self._before[bucket + (not is_known)]

    def _share(self, gap: int, value: Any) -> float:
        """How far a value lies into a gap, from 0 to 1."""
        if not 0 < gap < len(self.values):
            if self.type.kind == "text" or not self.values:
                return 0.5
            # Beyond the last known value, half of the rows lie within a tenth of the known span.
            reach = (self.values[-1] - self.values[0]) / 10 or 1
            beyond = reach / (reach + abs(value - self.values[-1 if gap else 0]))
            return 1 - beyond if gap else beyond
        low, high = self.values[gap - 1 : gap + 1]
        if self.type.kind == "text":
            low, value, high = _as_numbers(low, value, high)
        return min((value - low) / (high - low), 1.0) if 0 < high - low < math.inf else 0.5


def _as_numbers(low: str, text: str, high: str) -> list[int]:
    """Numbers in the same order, from the bytes after the common start."""
    start = next((place for place, (a, b) in enumerate(zip(low, high, strict=False)) if a != b), len(low))
    tails = (each[start:].encode(errors="surrogatepass")[:8] for each in (low, text, high))
    return [int.from_bytes(tail.ljust(8, b"\0")) for tail in tails]
