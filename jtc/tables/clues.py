"""The log odds of being a parameter that each kind of clue gives a column. `roles` adds them up."""

import math
from collections.abc import Sequence

import numpy as np

from jtc.tables import evidence, names, scores
from jtc.tables.columns import Column

MOST_COMPARED, _FEW_COUNTS = 40, 8
# By the style of the numbers: where each level recurs, and where most rows have their own.
_RECURRING = {"round": 4.5, "counts": 2.0, "irregular": 1.5}
_VARIED = {"round": 2.5, "counts": 0.0, "irregular": -0.5}


def of_words(column: Column, recurs: bool, repeats: bool) -> float:
    if column.is_stamp:
        return 0 if recurs else -8
    if np.mean([level.count(" ") for level in column.levels]) > 5 and "(" not in column.levels[0]:
        return -2  # Sentences.
    if all(map(scores.is_verdict, column.levels[:MOST_COMPARED])):
        return 0  # PASS or FAIL.
    if repeats:
        return 4
    if names.ends_as_identifier(column.name) or column.is_serial:
        return -5
    is_listed = all(level[:1] in "([" for level in column.levels)
    return 1.5 if is_listed or len(column.codes) < 8 or column.size < len(column.codes) else -1.5


def of_numbers(column: Column, recurs: bool, settings: int) -> float:
    if column.counts_rows:
        return -3
    if column.style == "counts" and column.size > _FEW_COUNTS:  # A range is flat, and a tally is a bell.
        return 0.5 + recurs + float(np.clip(evidence.evenness(column) / 2, -3, 2))
    if not recurs or (column.has_tails and column.style != "round"):
        return _VARIED[column.style] + 3 * column.is_rerun
    # No measurement hits the same few scattered values again and again.
    times = settings / column.size
    recurrence = min(1.5 * math.log(times), 4.5) if column.style == "irregular" or column.is_balanced else 0
    return max(_RECURRING[column.style], 1 + recurrence) - 1.5 * column.has_tails


def of_gaps(column: Column, factors: Sequence[Column]) -> float:
    """A run that gave no score still has its parameters, and has few of its other results."""
    filled, blank_share = column.filled_elsewhere, column.is_gap[column.codes].mean()
    is_patchy = blank_share > 0.5 or (column.is_numeric and len(column.values) == 1 and "" in column.levels)
    if is_patchy and not any(evidence.decides_gaps(x, column) for x in factors if x is not column):
        return -5
    if not len(filled) or blank_share > 0.1:
        return 0
    return -min(1 + 1.5 * len(filled), 6) if not filled.any() else 1.5 * bool(filled.all())


def of_sampling(
    column: Column, parameters: Sequence[Column], results: Sequence[Column], candidates: Sequence[Column]
) -> float:
    """A sampler draws a parameter evenly, and without regard to the others."""
    odds = float(np.clip(evidence.evenness(column) / 2, -2, 1))
    rivals = (other for other in results[:MOST_COMPARED] if other is not column and other.is_numeric)
    echoes = (
        parameters
        and len(column.codes) >= 8
        and any(abs(evidence.correlation(column, x)) > 0.9 for x in rivals)
    )
    # Two samplers would not agree either, and a parameter comes before what follows from it.
    earlier = [x for x in candidates if x.is_odd and x not in results][:MOST_COMPARED]
    earlier = earlier[: earlier.index(column)] if column in earlier else []
    least = max(0.7, 3 / math.sqrt(len(column.codes)))
    echoes = echoes or any(abs(evidence.correlation(column, other)) > least for other in earlier)
    return odds - 4 * evidence.is_explained(column, parameters) - 2 * bool(echoes)


def names_each_row(column: Column) -> bool:
    is_words = not (column.is_numeric or column.is_stamp or column.is_serial or column.is_gap.any())
    return is_words and column.size == len(column.codes) and names.is_identifier(column.name)


def is_label(column: Column) -> bool:
    return column.counts_rows or names.is_administrative(column.name) or names.is_identifier(column.name)


def of_kin(column: Column, parameters: Sequence[Column], results: Sequence[Column]) -> float:
    """x3 is what x1 and x2 are."""
    stem = names.stem(column.name)
    return 2 * sum(
        sign * any(other is not column and names.stem(other.name) == stem for other in group)
        for sign, group in ((1, parameters), (-1, results))
    )


def of_name(column: Column) -> float:
    if names.is_administrative(column.name):
        is_named = (
            not any(map(str.isdigit, "".join(column.levels[:20]))) and column.size <= len(column.codes) / 2
        )
        return -2 if column.is_numeric or (is_named and names.is_series(column.name)) else -7
    if names.is_identifier(column.name):
        return -2
    lean = names.lean(column.name)
    if (
        names.words(column.name) == ("value",) and not column.is_odd
    ):  # Of a parameter that is named beside it.
        return -1
    if lean > 0 and (column.is_odd or column.is_tally) and names.is_vague(column.name):
        return 0.5
    # A loss or a metric whose cells are words was chosen.
    return lean if column.is_numeric or column.is_flag else max(lean, -1)
