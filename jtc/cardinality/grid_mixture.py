"""The mixture of a grid: its columns, its formula as a condition, and its counts on and beyond the grid."""

import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jtc.cardinality import buckets
from jtc.cardinality.mixture import Mixture
from jtc.sql import conditions
from jtc.sql import formula as formulas
from jtc.sql.conditions import AFTER_NULL, END, START, Among, Condition, Cuts, after, before
from jtc.sql.formula import Formula
from jtc.sql.predicates import Predicate
from jtc.sql.types import Kind, microseconds

_CELLS_AT_ONCE = 4096
_COUNT_NOISE = 0.1  # The variance of a count of 1, where the members agree.

Asked = Mapping[str, tuple[str, Any]]  # A comparison and a threshold, for some of the axes.


@dataclasses.dataclass(frozen=True, eq=False)
class GridMixture:
    formula: Formula
    predicates: Mapping[str, Predicate]
    mixture: Mixture

    @property
    def most(self) -> int:
        return round(self.mixture.sizes[0, 0].sum())

    @functools.cached_property
    def cases(self) -> list[dict[int, bool]]:
        """The disjoint ways in which the formula holds, each as the truths of some axes' predicates."""
        true = conditions.NOT_NULL  # Any set will do for an axis's truth.
        whole = condition(self.formula, {name: Among(n, true) for n, name in enumerate(self.predicates)})
        return [{leaf.column: leaf.cuts == true for leaf in box} for box in conditions.boxes(whole) if box]

    def at_cells(self, cells: np.ndarray) -> np.ndarray:
        """(2, cells): the count, and the members' standard deviation in log(1 + count)."""
        blocks = np.split(cells, range(_CELLS_AT_ONCE, len(cells), _CELLS_AT_ONCE))
        return np.hstack([_summary(self.mixture.counts_at(0, self._chance(block))) for block in blocks])

    def beyond(self, asked: Asked) -> np.ndarray:
        """(2, 3): the same for any query, and for the nearest narrower and wider ones at known values."""
        columns, exact = self.mixture.columns, leaves(self.predicates, asked)
        narrower, wider = (
            {name: Among(n, columns[n].snapped(cuts, outward)) for name, (n, cuts) in exact.items()}
            for outward in (False, True)
        )
        found = [condition(self.formula, each) for each in (exact, narrower, wider)]
        return _summary(np.array([self.mixture.counts(0, each) for each in found]))

    def empty_buckets(self) -> list[np.ndarray]:
        """For each column, which of its buckets the table's summary shows to have no rows."""
        by_column = zip(self.mixture.columns, self._pieces, strict=True)
        return [np.array([not each.bounds(piece)[1] for piece in pieces]) for each, pieces in by_column]

    @functools.cached_property
    def _pieces(self) -> list[list[Cuts]]:
        """Each column's buckets, as buckets.py numbers them."""
        result: list[list[Cuts]] = []
        for column in self.mixture.columns:
            values = [held(x, column.type.kind) for x in buckets.thresholds(self.predicates, column.name)]
            cuts = [START, AFTER_NULL, *(side(value) for value in values for side in (before, after)), END]
            result.append(list(itertools.pairwise(cuts)))
        return result

    @functools.cached_property
    def _masses(self) -> list[np.ndarray]:
        """For each column, (buckets, members × classes)."""
        return [
            np.array([self.mixture.share(Among(number, piece)) for piece in pieces])
            for number, pieces in enumerate(self._pieces)
        ]

    @functools.cached_property
    def _selected(self) -> list[np.ndarray]:
        return buckets.selections(self.predicates)

    def _chance(self, cells: np.ndarray) -> np.ndarray:
        masses, selected, column_of = self._masses, self._selected, buckets.column_numbers(self.predicates)
        total = np.zeros((len(cells), masses[0].shape[1]))
        for case in self.cases:
            chosen: dict[int, Any] = {}  # Two predicates on one column are not independent.
            for axis, truth in case.items():
                holds = selected[axis][cells[:, axis]] == truth
                chosen[column_of[axis]] = chosen.get(column_of[axis], True) & holds
            total += functools.reduce(np.multiply, [rows @ masses[number] for number, rows in chosen.items()])
        return total


def spread(counts: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Of log(1 + count): the members' disagreement, and the noise in a count that size."""
    return np.sqrt(deviations**2 + _COUNT_NOISE / (1 + counts))


def held(threshold: Any, kind: Kind) -> Any:
    """A threshold as a `Column` holds it."""
    return microseconds(threshold) if kind == "date" else threshold


def leaves(predicates: Mapping[str, Predicate], asked: Asked) -> dict[str, Among]:
    numbers = dict(zip(predicates, buckets.column_numbers(predicates), strict=True))
    values = {name: held(threshold, predicates[name].kind) for name, (_, threshold) in asked.items()}
    return {
        name: Among(numbers[name], conditions.compared(asked[name][0], before(value), after(value)))
        for name, value in values.items()
    }


def condition(formula: Formula, given: Mapping[str, Among]) -> Condition:
    """The formula without the axes that are not given. With none, it selects every row."""

    def of(part: Formula) -> Condition | None:
        if isinstance(part, str):
            return conditions.among(*given[part]) if part in given else None
        kept = [found for found in map(of, part.parts) if found is not None]
        return conditions.joined(part.word == "AND", kept) if kept else None

    found = of(formula)
    return True if found is None else found


def left_out(formula: Formula, given: Sequence[str]) -> dict[str, set[bool]]:
    """What each axis that is not given amounts to where it stands: true in an AND, and false in an OR."""
    truths: dict[str, set[bool]] = {}

    def visit(part: Formula, truth: bool) -> None:
        if isinstance(part, str):
            truths.setdefault(part, set()).add(truth)
            return
        is_kept = any(name in given for name in formulas.names(part))
        for each in part.parts:
            visit(each, part.word == "AND" if is_kept else truth)

    visit(formula, True)
    return {name: truth for name, truth in truths.items() if name not in given}


def _summary(members: np.ndarray) -> np.ndarray:
    """The mean is taken in logs: with so few queries, a member or two may miss that a region is empty."""
    logs = np.log1p(members)
    return np.stack([np.expm1(logs.mean(axis=-1)), logs.std(axis=-1)])
