"""The completed counts of a grid of queries, and the estimates that they give."""

import dataclasses
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from jtc.cardinality import storage
from jtc.errors import InputError, check_choice, check_number
from jtc.tasks.sql.predicates import EQUALITIES, Predicate, comparison_of, threshold_of


class Estimate(NamedTuple):
    """Whole numbers, or arrays of them."""

    value: Any
    low: Any
    high: Any


class _Place(NamedTuple):
    """Where thresholds lie on an axis: at `narrow`, or a `share` of the way from it to `wide`."""

    narrow: np.ndarray
    wide: np.ndarray
    share: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Estimator:
    """Made by `jtc.cardinality.fit` or `load`. `counts` has every cell; `queries` is how many were run."""

    predicates: Mapping[str, Predicate]
    description: str
    queries: int
    counts: np.ndarray
    _least: np.ndarray  # Bounds that follow from the queries that were run.
    _most: np.ndarray
    _spread: np.ndarray  # Of log(1 + count).
    _surprises: np.ndarray  # Errors on held-out queries, in units of the spread, ascending.

    def estimate(
        self, query: Mapping[str, Any] | Iterable[Mapping[str, Any]], level: float = 0.9
    ) -> Estimate:
        """The count of a query, and bounds that hold it with a probability of about `level`.

        `query` gives each axis a (comparison, threshold), as in `{"age": ("<=", 33)}`. A threshold may lie
        between the grid's. For many queries, give arrays in those pairs, or a list of queries.
        """
        check_number("level", level, above=0, below=1)
        pairs = self._pairs(query) if isinstance(query, Mapping) else self._transposed(query)
        try:
            arrays = np.broadcast_arrays(*(_as_array(part) for pair in pairs for part in pair))
        except ValueError as error:
            raise InputError("The arrays of comparisons and thresholds differ in length.") from error
        flat = [array.ravel() for array in arrays]
        places = list(map(_place, self.predicates, self.predicates.values(), flat[::2], flat[1::2]))
        narrow, wide, _ = zip(*places, strict=True)
        reach = self._reach(level)
        results = (self._interpolated(places).round(), self._bound(narrow, -reach), self._bound(wide, reach))
        whole = [result.astype(np.int64).reshape(arrays[0].shape) for result in results]
        return Estimate(*(result if result.ndim else result.item() for result in whole))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file, whole or not at all."""
        arrays = (self.counts, self._least, self._most, self._spread, self._surprises)
        storage.write(path, self.predicates, self.description, self.queries, arrays)

    def __repr__(self) -> str:
        return f"Estimator({self.counts.size:,} cells from {self.queries:,} queries)"

    def _pairs(self, query: Mapping[str, Any]) -> list[Any]:
        if query.keys() != self.predicates.keys():
            for name in query:
                check_choice("axis", name, self.predicates)
            missing = ", ".join(name for name in self.predicates if name not in query)
            raise InputError(f"The query has no predicate on {missing}.")
        for name, pair in query.items():
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise InputError(f"{name} needs a comparison and a threshold, as in ('<=', 5), not {pair!r}.")
        return [query[name] for name in self.predicates]

    def _transposed(self, queries: Any) -> list[Any]:
        listed = list(queries) if isinstance(queries, Iterable) else [queries]
        if not all(isinstance(query, Mapping) for query in listed):
            raise InputError("A query is a dict with a (comparison, threshold) for each axis.")
        rows = list(map(self._pairs, listed))
        axes = range(len(self.predicates))
        return [[[row[axis][part] for row in rows] for part in (0, 1)] for axis in axes]

    def _interpolated(self, places: list[_Place], corner: tuple[np.ndarray, ...] = ()) -> np.ndarray:
        """Linear along each axis, as if the rows between two thresholds were spread evenly."""
        if not places:
            return self.counts[corner].astype(float)
        (narrow, wide, share), *others = places
        start = self._interpolated(others, (*corner, narrow))
        return start + share * (self._interpolated(others, (*corner, wide)) - start) if share.any() else start

    def _reach(self, level: float) -> float:
        """The conformal quantile. With too few errors to tell, only the certain bounds are left."""
        rank = math.ceil(level * (len(self._surprises) + 1) - 1e-9)
        return float(self._surprises[max(rank, 1) - 1]) if rank <= len(self._surprises) else 1e30

    def _bound(self, cells: tuple[np.ndarray, ...], reach: float) -> np.ndarray:
        count = self.counts[cells]
        moved = count + (count + 1) * np.expm1(np.minimum(reach * self._spread[cells].astype(float), 60))
        return moved.round().clip(self._least[cells], self._most[cells])


def load(path: str | os.PathLike[str]) -> Estimator:
    """A model that `Estimator.save` or `jtc cardinality fit` wrote."""
    return Estimator(*storage.read(path))


def q_error(estimated: Any, true: Any) -> Any:
    """The factor by which an estimate is too large or too small. A count of 0 is taken as 1."""
    estimated, true = np.maximum(estimated, 1), np.maximum(true, 1)
    return np.maximum(estimated / true, true / estimated)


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
    is_equality = np.isin(predicate.comparisons, EQUALITIES)[run]
    if (outside := (below < 0) | (above == len(cuts))).any():
        first, last = predicate.thresholds[0], predicate.thresholds[-1]
        raise InputError(
            f"The thresholds of {name} go from {first!r} to {last!r}, and "
            f"{asked[outside].item(0)!r} lies outside. Fit a model with wider thresholds."
        )
    if (between := is_equality & (below != above)).any():
        raise InputError(f"= and <> need one of the thresholds of {name}, not {asked[between].item(0)!r}.")

    if predicate.kind in ("number", "date"):
        position, marks = _positions(asked, predicate.kind), _positions(cuts, predicate.kind)
        gap = marks[above] - marks[below]
        share = np.divide(position - marks[below], gap, np.zeros(len(gap)), where=gap != 0)
    else:
        share = 0.5 * (below != above)  # Text has an order, but no distances.
    rises, start = np.isin(predicate.comparisons, ("<", "<="))[run], run * len(cuts)
    narrow, wide = np.where(rises, [below, above], [above, below]) + start
    return _Place(narrow, wide, np.where(rises | (below == above), share, 1 - share))


def _thresholds(predicate: Predicate, given: np.ndarray) -> np.ndarray:
    if predicate.kind == "number":  # All at once, where they are plain numbers.
        plain = np.array(given.tolist()) if {*map(type, given)} <= {int, float} else given
        if plain.dtype.kind in "iuf" and np.isfinite(plain).all():
            return plain
    checked = [threshold_of(value, predicate.kind, predicate.column) for value in given]
    return np.array(checked, dtype=None if checked else str)


def _positions(thresholds: np.ndarray, kind: str) -> np.ndarray:
    numbers = thresholds.astype("datetime64[us]").astype(np.int64) if kind == "date" else thresholds
    return numbers.astype(float)
