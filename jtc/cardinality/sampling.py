"""Samples the probability of a condition that is too tangled to sum, after Karp and Luby.

Rows are drawn only from ANDs of sets that cover the condition, so a rare one is as precise as a common one.
"""

import collections
import functools
import itertools
import operator
from collections.abc import Callable

import numpy as np

from jtc.sql import conditions
from jtc.sql.conditions import Among, Condition, Joined

_DRAWS = 2**15


def probability(condition: Condition, share: Callable[[Among], np.ndarray], sizes: np.ndarray) -> np.ndarray:
    """For each class, given their `sizes`. The same condition always gets the same draws."""
    random = np.random.default_rng(0)
    terms = condition.parts if isinstance(condition, Joined) and not condition.needs_all else [condition]
    covers = [[part for part in conditions.conjuncts(term) if isinstance(part, Among)] for term in terms]
    rows = np.array([functools.reduce(np.multiply, map(share, cover), sizes) for cover in covers]).clip(0)
    if not rows.any():
        return np.zeros(len(sizes))
    evenly = (np.arange(_DRAWS) + 0.5) / _DRAWS * rows.sum()
    cover_of, class_of = np.divmod(np.searchsorted(rows.cumsum(), evenly), len(sizes))
    starts = np.searchsorted(cover_of, np.arange(len(covers) + 1))

    # A column's value is drawn as one of the pieces into which the condition cuts it.
    cuts: dict[int, set[conditions.Cut]] = collections.defaultdict(lambda: {*conditions.EVERYTHING})
    for leaf in conditions.leaves(condition):
        cuts[leaf.column].update(leaf.cuts)
    numbers = {column: {cut: place for place, cut in enumerate(sorted(cuts[column]))} for column in cuts}

    def pieces(leaf: Among) -> np.ndarray:
        toggles = np.zeros(len(numbers[leaf.column]), bool)
        toggles[[numbers[leaf.column][cut] for cut in leaf.cuts]] = True
        return np.logical_xor.accumulate(toggles)[:-1]

    drawn = {}
    for column, ordered in numbers.items():
        masses = np.array([share(Among(column, piece)) for piece in itertools.pairwise(ordered)]).T.clip(0)
        drawn[column] = _draw(masses, class_of, random)
        for number, cover in enumerate(covers):
            own = slice(*starts[number : number + 2])
            for leaf in (leaf for leaf in cover if leaf.column == column):
                classes, class_places = np.unique(class_of[own], return_inverse=True)
                drawn[column][own] = _draw(masses[classes] * pieces(leaf), class_places, random)

    def holds(part: Condition) -> np.ndarray:
        if isinstance(part, Joined):
            return functools.reduce(operator.and_ if part.needs_all else operator.or_, map(holds, part.parts))
        return pieces(part).take(drawn[part.column]) if isinstance(part, Among) else np.full(_DRAWS, part)

    times_covered = sum(holds(conditions.joined(True, cover)) for cover in covers)
    hits = np.bincount(class_of, holds(condition) / np.maximum(times_covered, 1), len(sizes))
    found = hits * rows.sum() / _DRAWS
    return found * min(sizes.sum() / max(found.sum(), 1e-300), 1) / np.maximum(sizes, 1e-300)


def _draw(masses: np.ndarray, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each of `rows`, a place in that row of `masses`, in proportion to them."""
    running = (masses / np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)).cumsum(axis=1)
    ladder = (running + np.arange(len(masses))[:, None]).ravel()
    places = np.searchsorted(ladder, rows + random.random(len(rows)), "right") - rows * masses.shape[1]
    return places.clip(0, masses.shape[1] - 1)
