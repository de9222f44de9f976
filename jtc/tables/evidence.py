"""Tests of how a table's columns go together. A `surprise` is minus the logarithm of a chance."""

import math
from collections.abc import Sequence

import numpy as np

from jtc.tables.columns import Column, joined

_FITTED_ROWS, _FITTED_LEVELS = 2000, 30


def cell_count(columns: Sequence[Column], rows: int) -> int:
    return int(joined(columns, rows).max()) + 1


def fill(columns: Sequence[Column], rows: int) -> float:
    """The share of all combinations that occur."""
    return cell_count(columns, rows) / math.prod(column.size for column in columns)


def surprise_of_no_repeats(columns: Sequence[Column], rows: int, distinct: int) -> float:
    """Were the columns drawn at random, that they tell `distinct` rows apart as well as they do.

    If that is surprising then they are the whole design, and no other column was free.
    """
    match = math.prod(map(chance_of_match, columns))
    repeats = distinct - cell_count(columns, rows)
    if not columns or match < 1e-12 or match == 1:
        return 0.0
    if repeats <= 0:
        return float(-np.log1p(-np.minimum(np.arange(distinct) * match, 0.9)).sum())
    expected = distinct + math.expm1(distinct * math.log1p(-match)) / match
    is_few = repeats < expected / 3
    return repeats * math.log(repeats / expected) + expected - repeats if is_few else 0.0


def completeness(design: Sequence[Column], replicates: Sequence[Column], rows: int) -> float:
    """The evidence that nothing else varied: no run repeats, or all do the same few times."""
    unrepeated = surprise_of_no_repeats([*design, *replicates], rows, rows)
    counts = np.bincount(joined(design, rows))
    usual = np.bincount(counts).argmax()
    if len(counts) < 4 or usual < 2 or np.mean(counts == usual) < 0.8:
        return unrepeated
    # A few cells with many rows each may as well be one random search apiece.
    if fill(design, rows) < 0.5 or len(counts) >= 12:
        return max(unrepeated, surprise_of_no_repeats(design, rows, len(counts)), 2.0)
    return max(unrepeated, 2.0 * (usual <= 5))


def surprise_of_function(column: Column, of: Sequence[Column], used: np.ndarray) -> float:
    """That `column` follows from the others in the rows that are `used`. Negative if it does not."""
    for each in (column, *of):  # A gap is no value, and so neither agrees nor differs.
        used = used[~each.is_gap[each.codes[used]]]
    groups = np.zeros(len(used), np.int64)
    for other in of:
        groups = np.unique(groups, return_inverse=True)[1] if len(of) > 2 else groups
        groups = groups * other.size + other.codes[used]
    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    codes = column.codes[used]
    if not len(used) or (codes != codes[first][group_of]).any():
        return -1.0 * bool(len(used))
    return -(len(used) - len(first)) * math.log(np.sum((np.bincount(codes) / len(used)) ** 2))


def is_crossed(column: Column, others: Sequence[Column]) -> bool:
    """Whether each of its levels meets each level of the others in proportion, as in a design."""
    rows = len(column.codes)

    def is_orthogonal(other: Column) -> bool:
        if column.size * other.size > rows:
            return False
        met = np.bincount(column.codes * other.size + other.codes, minlength=column.size * other.size)
        return bool((met * rows == np.outer(column.counts, other.counts).ravel()).all())

    return bool(others) and np.ptp(column.counts) == 0 and all(map(is_orthogonal, others))


def decides_gaps(parent: Column, child: Column) -> bool:
    """Whether the level of `parent` alone says where `child` is blank."""
    is_blank = child.is_gap[child.codes]
    if is_blank.all() or not is_blank.any():
        return False
    blanks = np.bincount(parent.codes, is_blank)
    return bool(((blanks == 0) | (blanks == parent.counts)).all() and (blanks[~parent.is_gap] > 0).any())


def is_explained(column: Column, by: Sequence[Column]) -> bool:
    """Whether a sum of the others' effects explains half its ranks' variance, and not by chance."""
    rows = np.flatnonzero(~np.isnan(column.numbers[column.codes]))
    rows = rows[:: len(rows) // _FITTED_ROWS + 1]
    terms = [np.ones((len(rows), 1))]
    for other in by:
        if other.is_numeric and other.size > 3:
            terms.append(np.vander(_ranks(other, rows), 3)[:, :2])
        elif other.size <= _FITTED_LEVELS:
            terms.append(np.eye(other.size)[other.codes[rows], 1:])
    design, ranks = np.hstack(terms), _ranks(column, rows)
    weights, _, rank, _ = np.linalg.lstsq(design, ranks)
    spare = len(rows) - rank
    if rank < 2 or spare < 3 or not ranks.any():
        return False
    from scipy import special

    left = np.sum((ranks - design @ weights) ** 2) / np.sum(ranks**2)
    return bool(left * len(rows) / spare < 0.5 and special.betainc(spare / 2, (rank - 1) / 2, left) < 1e-3)


def correlation(first: Column, second: Column) -> float:
    """Of ranks, in the rows where both have a number."""
    rows = np.flatnonzero(~np.isnan(first.numbers[first.codes] + second.numbers[second.codes]))
    one, other = _ranks(first, rows), _ranks(second, rows)
    return float(one @ other / (math.sqrt((one @ one) * (other @ other)) or math.inf))


def evenness(column: Column) -> float:
    """The log likelihood ratio of a sampler's flat density to a bell's, each on its better scale."""
    values = column.numbers[column.codes]
    values = values[~np.isnan(values)]
    if len(column.values) < 8:
        return 0.0
    scales = [(values, 0.0), *([(np.log(values), np.log(values).sum())] if values.min() > 0 else [])]
    widening = (len(values) + 1) / (len(values) - 1)
    flat = max(-len(x) * math.log(np.ptp(x) * widening) - stretch for x, stretch in scales)
    bell = max(
        -len(x) * math.log(x.std() * math.sqrt(2 * math.pi * math.e)) - stretch for x, stretch in scales
    )
    return float(flat - bell)


def odds_of_places(odds: Sequence[float]) -> np.ndarray:
    """For each column, the log odds of being a parameter that its place adds, given the others' `odds`.

    Most tables have their parameters first, some have them last, and the rest have them anywhere.
    """
    count, ratios = len(odds), np.exp(np.clip(odds, -7, 7))
    is_before = np.arange(count) < np.arange(1, count)[:, None]  # A row for each place of the border.
    chances = np.vstack([np.where(is_before, 0.96, 0.02), np.where(is_before, 0.04, 0.96), [[0.5] * count]])
    priors = np.repeat([0.7, 0.1, 0.2 * max(count - 1, 1)], [count - 1, count - 1, 1])
    terms = np.log(chances * ratios + 1 - chances)
    weights = (np.log(priors) + terms.sum(axis=1))[:, None] - terms
    weights = np.exp(weights - weights.max(axis=0))
    return np.log((weights * chances).sum(axis=0) / (weights * (1 - chances)).sum(axis=0))


def chance_of_match(column: Column) -> float:
    return float(np.sum((column.counts / len(column.codes)) ** 2))


def _ranks(column: Column, rows: np.ndarray) -> np.ndarray:
    """Centred, within (-1, 1)."""
    _, place, counts = np.unique(column.numbers[column.codes[rows]], return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / max(len(rows), 1) - 0.5)[place]
