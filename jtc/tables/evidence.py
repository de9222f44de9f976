"""Tests of how a table's columns go together. A `surprise` is minus the logarithm of a chance."""

import math
from collections.abc import Sequence

import numpy as np

from jtc.tables.columns import Column, joined

_FITTED_ROWS, _FITTED_LEVELS = 2000, 30


def cell_count(columns: Sequence[Column]) -> int:
    return int(joined(columns, len(columns[0].codes)).max()) + 1 if columns else 1


def fill(columns: Sequence[Column]) -> float:
    """The share of all combinations that occur."""
    return cell_count(columns) / math.prod(column.size for column in columns)


def surprise_of_no_repeats(columns: Sequence[Column], runs: int) -> float:
    """Were the columns drawn at random, that they tell so many `runs` apart as well as they do."""
    match, repeats = math.prod(map(chance_of_match, columns)), runs - cell_count(columns)
    if not 1e-12 < match < 1:
        return 0.0
    if repeats <= 0:
        return float(-np.log1p(-np.minimum(np.arange(runs) * match, 0.9)).sum())
    expected = runs + math.expm1(runs * math.log1p(-match)) / match
    return repeats * math.log(repeats / expected) + expected - repeats if repeats < expected / 3 else 0.0


def spare(factors: Sequence[Column], crossed: int) -> tuple[Sequence[Column], float]:
    """The factors after the first, at least `crossed`, that tell all runs apart; and the surprise of that."""
    runs = cell_count(factors)
    count = next((n for n in range(max(crossed, 2), len(factors)) if cell_count(factors[:n]) == runs), None)
    if count is None:
        return [], 0.0
    return factors[count:], math.inf if count == crossed else surprise_of_no_repeats(factors[:count], runs)


def is_closed(factors: Sequence[Column], replicates: Sequence[Column], surprise: float) -> bool:
    """Whether nothing else varied: no run repeats, though chance would repeat some, or all repeat alike."""
    if not factors:
        return False
    rows = len(factors[0].codes)
    counts = np.bincount(joined(factors, rows))
    is_full = len(factors) > 1 and fill(factors) == 1
    is_regular = np.mean(counts == np.median(counts)) >= 0.8 and (
        is_full or (np.median(counts) > 1 and rows > 4)
    )
    return bool(is_regular) or surprise_of_no_repeats([*factors, *replicates], rows) >= surprise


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


def crossed(columns: Sequence[Column]) -> list[Column]:
    """The first columns whose levels are even, and meet one another's in proportion, as in a design."""

    def is_orthogonal(first: Column, second: Column) -> bool:
        rows, size = len(first.codes), first.size * second.size
        return size <= rows and not np.ptp(np.bincount(first.codes * second.size + second.codes, None, size))

    even, found = [column for column in columns if not np.ptp(column.counts)], list[Column]()
    for column in even:
        has_partner = found or any(is_orthogonal(column, other) for other in even if other is not column)
        if has_partner and all(is_orthogonal(column, other) for other in found):
            found.append(column)
    return found


def decides_gaps(parent: Column, child: Column) -> bool:
    """Whether the level of `parent` alone says where `child` is blank."""
    is_blank = child.is_gap[child.codes]
    if is_blank.all() or not is_blank.any():
        return False
    blanks = np.bincount(parent.codes, is_blank)
    return bool(((blanks == 0) | (blanks == parent.counts)).all() and (blanks[~parent.is_gap] > 0).any())


def is_explained(column: Column, by: Sequence[Column]) -> bool:
    """Whether a sum of the others' effects explains half its ranks' variance, and not by chance."""
    rows = np.unique(joined([column, *by], len(column.codes)), return_index=True)[1]  # Repeats add nothing.
    rows = rows[~np.isnan(column.numbers[column.codes[rows]])]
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
    values = np.repeat(column.numbers, column.counts // np.gcd.reduce(column.counts))  # Without replicates.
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


def is_conversion(first: Column, second: Column) -> bool:
    """Whether one is the other in another unit, or its logarithm, power or reciprocal."""
    pair = np.array([column.numbers[column.codes[:_FITTED_ROWS]] for column in (first, second)])
    pair = pair[:, ~np.isnan(pair).any(axis=0)]
    if pair.shape[1] < 6 or not np.ptp(pair, axis=1).all():
        return False
    ones, others = ([x / np.abs(x).max(), *([np.log(x)] if x.min() > 0 else [])] for x in pair)
    return any(abs(np.corrcoef(one, other)[0, 1]) > 1 - 1e-5 for one in ones for other in others)


def chance_of_match(column: Column) -> float:
    return float(np.sum((column.counts / len(column.codes)) ** 2))


def _ranks(column: Column, rows: np.ndarray) -> np.ndarray:
    """Centred, within (-1, 1)."""
    _, place, counts = np.unique(column.numbers[column.codes[rows]], return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / max(len(rows), 1) - 0.5)[place]
