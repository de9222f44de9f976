"""Thresholds cut a column into buckets, and each predicate selects some of them.

T thresholds give 2T + 2: below the first, at it, between it and the next, ..., above the last, NULL.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from jtc.tasks.sql.predicates import COMPARISONS, Predicate


def selections(predicates: Mapping[str, Predicate]) -> list[np.ndarray]:
    """For each axis, (levels, buckets): what each level selects. Axes on one column share its buckets."""
    result = []
    for predicate in predicates.values():
        on_column = [other for other in predicates.values() if other.column == predicate.column]
        cuts = sorted({cut for other in on_column for cut in other.thresholds})
        buckets = np.arange(2 * len(cuts) + 1)
        chosen = [COMPARISONS[sign](buckets, 2 * cuts.index(cut) + 1) for sign, cut in predicate.levels]
        result.append(np.pad(chosen, ((0, 0), (0, 1))))  # No comparison with NULL is true.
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
