"""What the counts of a grid prove. Thresholds cut a column into buckets, and a predicate selects some.

T thresholds give 2T + 2: NULL, below the first, at it, between it and the next, ..., above the last.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jtc.sql.predicates import COMPARISONS, Predicate


def thresholds(predicates: Mapping[str, Predicate], column: str) -> list[Any]:
    return sorted({cut for each in predicates.values() if each.column == column for cut in each.thresholds})


def column_numbers(predicates: Mapping[str, Predicate]) -> list[int]:
    """Of each axis, with the columns in the order of their first axes."""
    columns = list(dict.fromkeys(predicate.column for predicate in predicates.values()))
    return [columns.index(predicate.column) for predicate in predicates.values()]


def selections(predicates: Mapping[str, Predicate]) -> list[np.ndarray]:
    """For each axis, (levels, buckets): what each level selects. Axes on one column share its buckets."""
    result = []
    for predicate in predicates.values():
        cuts = thresholds(predicates, predicate.column)
        buckets = np.arange(2 * len(cuts) + 1)
        chosen = [COMPARISONS[sign](buckets, 2 * cuts.index(cut) + 1) for sign, cut in predicate.levels]
        result.append(np.pad(chosen, ((0, 0), (1, 0))))  # No comparison with NULL is true.
    return result


def bounds(known: np.ndarray, selected: Sequence[np.ndarray], most: int) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest count that each cell can have, given `known`, which is NaN elsewhere.

    Under AND and OR, a predicate that selects more buckets never gives a smaller count.
    """
    low, high = np.nan_to_num(known, nan=0), np.nan_to_num(known, nan=most)
    for axis, levels in enumerate(selected):
        within = ~(levels[:, None] & ~levels[None]).any(axis=2)  # [i, j]: level j selects all that i does.
        low = np.stack([low.compress(narrower, axis).max(axis) for narrower in within.T], axis)
        high = np.stack([high.compress(wider, axis).min(axis) for wider in within], axis)
    return low.astype(np.int64), high.astype(np.int64)


def proven_empty(
    zeros: np.ndarray,
    predicates: Mapping[str, Predicate],
    cases: Sequence[Mapping[int, bool]],
    empty_buckets: Sequence[np.ndarray],
) -> np.ndarray:
    """The cells that select only combinations of buckets which are empty, or which a cell in `zeros` selects.

    So several queries that found nothing can cover a cell between them, though none is wider than it.
    """
    column_of, selected = column_numbers(predicates), selections(predicates)
    for column, is_empty in enumerate(empty_buckets):  # Buckets that no predicate tells apart are one.
        axes = [axis for axis, number in enumerate(column_of) if number == column]
        patterns = np.unique(np.vstack([selected[axis] for axis in axes])[:, ~is_empty], axis=1)
        ends = np.cumsum([len(selected[axis]) for axis in axes])
        for axis, levels in zip(axes, np.split(patterns, ends[:-1]), strict=True):
            selected[axis] = levels
    by_cell = list(range(len(selected)))
    by_bucket = [len(selected) + column for column in range(len(empty_buckets))]

    def linked(marks: np.ndarray, given: list[int], wanted: list[int]) -> np.ndarray:
        """Marks the buckets that marked cells select, or the cells that select marked buckets."""
        found = np.False_
        for case in cases:
            operands: list[Any] = [marks.astype(np.float32), given]
            for axis, levels in enumerate(selected):
                holds = levels if case.get(axis) else np.ones_like(levels)  # More can only make it hold.
                operands += [holds.astype(np.float32), [axis, by_bucket[column_of[axis]]]]
            found = found | (np.einsum(*operands, wanted, optimize=("greedy", 2**26)) > 0)
        return np.asarray(found)

    return ~linked(~linked(zeros, by_cell, by_bucket), by_bucket, by_cell)
