"""The completed counts of a grid of queries, and the estimates that they give."""

import collections
import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jtc.cardinality import intervals, storage
from jtc.cardinality.grid_mixture import GridMixture, left_out, spread
from jtc.cardinality.intervals import Estimate
from jtc.errors import InputError, check_number, unknown
from jtc.io import archive
from jtc.sql.predicates import EQUALITIES, Predicate, comparison_of

_BEYOND = 1.5  # Off the grid, the members agree more than their errors warrant.


class _Place(NamedTuple):
    """Where thresholds lie on an axis: at `narrow`, or a `share` of the way from it to `wide`.

    Outside the axis's range both are its last level, and the grid lacks a narrower or a wider query.
    """

    comparison: np.ndarray
    threshold: np.ndarray
    narrow: np.ndarray
    wide: np.ndarray
    share: np.ndarray
    has_narrow: np.ndarray
    has_wide: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Estimator:
    """A model of a grid of queries, from `fit` or `load`. It answers with no database and no JAX.

    Attributes:
      predicates: each axis's `column`, `comparisons` and `thresholds`.
      description: the query and its source, in words.
      queries: how many were run.
      counts: the completed tensor.
    """

    predicates: Mapping[str, Predicate]
    description: str
    queries: int
    counts: np.ndarray
    _least: np.ndarray  # Bounds that follow from the queries that were run.
    _most: np.ndarray
    _spread: np.ndarray  # Of log(1 + count).
    _residuals: np.ndarray  # Errors on held-out queries, in units of the spread, ascending.
    _mixture: GridMixture | None  # It answers beyond the grid.

    def estimate(
        self, query: Mapping[str, Any] | Iterable[Mapping[str, Any]], level: float = 0.9
    ) -> Estimate:
        """Estimates a query's count. Its thresholds need not be the grid's.

        Args:
          query: a (comparison, threshold) for some axes, as in `{"age": ("<=", 33)}`. The others are left
            out of the formula. For many queries, give arrays in those pairs, or a list of queries.
          level: about the probability that the interval holds the count.
        """
        check_number("level", level, above=0, below=1)
        reach = intervals.reach(self._residuals, level)
        if isinstance(query, Mapping):
            results = self._estimates(self._checked(query), reach)
            return Estimate(*(results if results.ndim > 1 else results.tolist()))
        listed = list(query) if isinstance(query, Iterable) else [query]
        by_axes = collections.defaultdict(list)
        for number, each in enumerate(listed):
            by_axes[frozenset(self._checked(each))].append(number)
        parts = []
        for names, numbers in by_axes.items():
            pairs = {name: [[listed[n][name][part] for n in numbers] for part in (0, 1)] for name in names}
            parts.append(np.broadcast_to(self._estimates(pairs, reach).reshape(3, -1), (3, len(numbers))))
        order = np.argsort([number for numbers in by_axes.values() for number in numbers])
        return Estimate(*(np.hstack(parts)[:, order] if parts else np.zeros((3, 0), np.int64)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file at `path`, whole or not at all."""
        about = self.predicates, self.description, self.queries
        arrays = self.counts, self._least, self._most, self._spread, self._residuals
        storage.write_grid(path, *about, arrays, self._mixture)

    def __repr__(self) -> str:
        return f"Estimator({self.counts.size:,} cells from {self.queries:,} queries)"

    def _checked(self, query: Any) -> Mapping[str, Any]:
        if not isinstance(query, Mapping):
            raise InputError("A query on a grid is a dict that gives axes a (comparison, threshold).")
        for name, pair in query.items():
            if name not in self.predicates:
                raise unknown("axis", name, self.predicates)
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise InputError(f"{name} needs a comparison and a threshold, as in ('<=', 5), not {pair!r}.")
        return query

    def _model(self, fault: str) -> GridMixture:
        if self._mixture is None:
            raise InputError(
                f"The query {fault}, and this model holds only its grid. Fit it again; with its journal, "
                "no query is run twice."
            )
        return self._mixture

    def _estimates(self, pairs: Mapping[str, Any], reach: float) -> np.ndarray:
        """(3, ...): the count and its bounds, for queries that all name the same axes."""
        if not pairs:
            return np.full(3, self._model("has no predicate").most)
        try:
            arrays = np.broadcast_arrays(*(_as_array(part) for pair in pairs.values() for part in pair))
        except ValueError as error:
            raise InputError("The arrays of comparisons and thresholds differ in length.") from error
        flat = [array.ravel() for array in arrays]
        named = zip(pairs, flat[::2], flat[1::2], strict=True)
        places = {name: _place(name, self.predicates[name], *pair) for name, *pair in named}
        if missing := [name for name in self.predicates if name not in places]:
            results = self._beyond(places, reach, f"has no predicate on {', '.join(missing)}")
        else:
            results = self._on_grid([places[name] for name in self.predicates], reach)
            outside = {name: ~(place.has_narrow & place.has_wide) for name, place in places.items()}
            if (off := np.any([*outside.values()], axis=0)).any():
                name = next(name for name in outside if outside[name].any())
                some = {axis: _Place(*(part[off] for part in each)) for axis, each in places.items()}
                results[:, off] = self._beyond(some, reach, f"lies outside the thresholds of {name}")
        return results.astype(np.int64).reshape(3, *arrays[0].shape)

    def _on_grid(self, places: Sequence[_Place], reach: float) -> np.ndarray:
        narrow, wide = tuple(place.narrow for place in places), tuple(place.wide for place in places)
        found = [_interpolated(self.counts, places), self._bound(narrow, -reach), self._bound(wide, reach)]
        return intervals.opened(np.round(found), self._least[narrow], self._most[wide])

    def _beyond(self, places: Mapping[str, _Place], reach: float, fault: str) -> np.ndarray:
        """From the mixture, kept above the grid's narrower queries and below its wider ones."""
        model = self._model(fault)
        pairs = (zip(p.comparison.tolist(), p.threshold.tolist(), strict=True) for p in places.values())
        found = [model.beyond(dict(zip(places, row, strict=True))) for row in zip(*pairs, strict=True)]
        counts, deviations = np.reshape(found, (-1, 2, 3)).transpose(1, 2, 0)
        reaches = reach * spread(counts, _BEYOND * deviations)
        low, high = intervals.moved(counts[1], -reaches[1]), intervals.moved(counts[2], reaches[2])

        truths = left_out(model.formula, [*places])
        absent = tuple(axis for axis, name in enumerate(self.predicates) if name in truths)
        start = _Place._make([np.zeros(len(low), int)] * len(_Place._fields))
        corner = [places.get(name, start) for name in self.predicates]

        def nearest(is_narrower: bool, certain: np.ndarray, otherwise: int) -> np.ndarray:
            """The estimate and the certain bound of the nearest query that the grid has on that side."""
            exists = np.all([p.has_narrow if is_narrower else p.has_wide for p in places.values()], axis=0)
            exists &= all(truth == {is_narrower} for truth in truths.values())
            nearer = np.max if is_narrower else np.min
            estimates, bounds = (nearer(each, absent, keepdims=True) for each in (self.counts, certain))
            cells = tuple(place.narrow if is_narrower else place.wide for place in corner)
            return np.where(exists, [_interpolated(estimates, corner), bounds[cells]], otherwise)

        floor, least = nearest(True, self._least, 0)
        ceiling, most = nearest(False, self._most, model.most)
        value = counts[0].clip(floor, ceiling)
        most = most * (counts[2] > 0)  # Else it is outside the column's own range, or contradicts itself.
        found = [value, np.minimum(low, value).clip(least), np.maximum(high, value).clip(None, most)]
        return intervals.opened(np.round(found), least, most)

    def _bound(self, cells: tuple[np.ndarray, ...], reach: float) -> np.ndarray:
        moved = intervals.moved(self.counts[cells], reach * self._spread[cells].astype(float))
        return moved.round().clip(self._least[cells], self._most[cells])


def load(path: str | os.PathLike[str]) -> Any:
    """The `Estimator` of a grid, or the `LogModel` of a log, that was saved at `path`."""
    with archive.read(path, storage.KIND) as (about, stored):
        storage.check_entries(about)
        if about["of"] != "log":
            return Estimator(*storage.grid(about, stored))
        from jtc.cardinality.log_model import LogModel  # It needs sqlglot.

        return LogModel(*storage.log(about, stored))


def _interpolated(
    counts: np.ndarray, places: Sequence[_Place], corner: tuple[np.ndarray, ...] = ()
) -> np.ndarray:
    """Linear along each axis, as if the rows between two thresholds were spread evenly."""
    if not places:
        return counts[corner].astype(float)
    place, *others = places
    start = _interpolated(counts, others, (*corner, place.narrow))
    if not place.share.any():
        return start
    return start + place.share * (_interpolated(counts, others, (*corner, place.wide)) - start)


def _as_array(given: Any) -> np.ndarray:
    """NumPy would turn a list of numbers and text into text."""
    return np.asarray(given) if hasattr(given, "__array__") else np.array(given, dtype=object)


def _place(name: str, predicate: Predicate, comparisons: np.ndarray, thresholds: np.ndarray) -> _Place:
    spelt = comparisons.tolist()
    runs = {}
    for given in dict.fromkeys(map(str, spelt)):
        if comparison_of(given) not in predicate.comparisons:
            known = " and ".join(predicate.comparisons)
            raise InputError(f"The model compares {name} only with {known}, not {given}.")
        runs[given] = predicate.comparisons.index(comparison_of(given))
    run = np.array([runs[given] for given in spelt], int)

    asked, cuts = _thresholds(predicate, thresholds), np.array(predicate.thresholds)
    below, above = np.searchsorted(cuts, asked, "right") - 1, np.searchsorted(cuts, asked, "left")
    signs = np.array(predicate.comparisons)[run]
    rises, is_listed = np.isin(signs, ("<", "<=")), (below == above) | ~np.isin(signs, EQUALITIES)
    sides = np.array([below >= 0, above < len(cuts)])
    has_narrow, has_wide = np.where(rises, sides, sides[::-1]) & is_listed
    below, above = below.clip(0), above.clip(None, len(cuts) - 1)

    if predicate.kind in ("number", "date"):
        position, marks = _positions(asked, predicate.kind), _positions(cuts, predicate.kind)
        gap = marks[above] - marks[below]
        share = np.divide(position - marks[below], gap, np.zeros(len(gap)), where=gap != 0)
    else:
        share = 0.5 * (below != above)  # Text has an order, but no distances.
    narrow, wide = np.where(rises, [below, above], [above, below]) + run * len(cuts)
    share = np.where(rises | (below == above), share, 1 - share)
    return _Place(signs, asked, narrow, wide, share, has_narrow, has_wide)


def _thresholds(predicate: Predicate, given: np.ndarray) -> np.ndarray:
    if predicate.kind == "number":  # All at once, where they are plain numbers.
        plain = np.array(given.tolist()) if {*map(type, given)} <= {int, float} else given
        if plain.dtype.kind in "iuf" and np.isfinite(plain).all():
            return plain
    checked = [*map(predicate.threshold, given)]
    if predicate.collation and not {*checked} <= {*predicate.thresholds}:
        raise InputError(
            f"{predicate.column} sorts by {predicate.collation}, so it takes only the grid's thresholds."
        )
    return np.array(checked, dtype=None if checked else str)


def _positions(thresholds: np.ndarray, kind: str) -> np.ndarray:
    numbers = thresholds.astype("datetime64[us]").astype(np.int64) if kind == "date" else thresholds
    return numbers.astype(float)
