"""Finds the columns that follow from others: descriptors, derived sizes and labels."""

import itertools
import math
import re
from collections.abc import Sequence

import numpy as np

from jtc.tables import evidence
from jtc.tables.columns import Column, joined

_UNLIKELY = 7.0  # A surprise that chance gives once in a thousand times.
_FIRST_ROWS, _SPELT_ROWS = 500, 30


def one_row_per_cell(design: Sequence[Column], rows: int) -> np.ndarray:
    """Replicates agree in everything that was chosen, so they show nothing of what follows from what."""
    return np.unique(joined(design, rows), return_index=True)[1]


def sole_source(column: Column, others: Sequence[Column], used: np.ndarray) -> Column | None:
    """Words never follow from a number: an optimiser is still chosen where each has its own rates."""
    for other in sorted(others, key=lambda other: (other.is_numeric, other.size)):
        if other.size < column.size or (other.is_numeric and not column.is_numeric):
            continue
        if other.is_odd and not column.is_odd:  # Nor do round numbers follow from others.
            continue
        least = _UNLIKELY - 2 * (other.size == column.size)  # One to one, it holds both ways.
        if column.is_odd and column.is_size and not other.is_odd:
            least = 0.5  # A count of weights or bytes needs little proof.
        if follows(column, [other]) and evidence.surprise_of_function(column, [other], used) >= least:
            return other
    return None


def pair_of_sources(column: Column, others: Sequence[Column], used: np.ndarray) -> tuple[str, ...]:
    for pair in itertools.combinations(others, 2):
        first, second = pair
        is_possible = first.size * second.size >= column.size > min(first.size, second.size)
        if not (is_possible and follows(column, pair)):
            continue
        if evidence.surprise_of_function(column, pair, used) >= _UNLIKELY + math.log(len(others)):
            return first.name, second.name
    return ()


def parts_of(column: Column, coarser: Sequence[Column], used: np.ndarray) -> tuple[str, ...]:
    """The parameters whose combination it stands for, as lr0.1_bs32 or a count of weights does."""
    rows = len(column.codes)
    spelt = [] if column.is_numeric else [other for other in coarser if _spells(column, other)]
    if len(spelt) > 1 or (spelt and column.size == rows):
        return tuple(part.name for part in spelt)
    parts = [other for other in coarser if follows(other, [column])]
    if len(parts) > 1 and follows(column, parts):
        is_fine = all(part.size <= column.size / 2 for part in parts)
        # With a level for each setting, any column determines the others.
        is_telling = column.size < len(used) or not column.is_numeric
        if is_telling and (is_fine or evidence.fill(parts, rows) >= 0.5):
            return tuple(part.name for part in parts)
    return pair_of_sources(column, coarser, used) if column.is_numeric and column.size < rows else ()


def follows(column: Column, of: Sequence[Column]) -> bool:
    """In every row, and with at least one repeat to show it. The first rows settle most cases quickly."""
    every = np.arange(len(column.codes))
    if len(every) > _FIRST_ROWS and evidence.surprise_of_function(column, of, every[:_FIRST_ROWS]) < 0:
        return False
    return evidence.surprise_of_function(column, of, every) > 0


def _spells(label: Column, part: Column) -> bool:
    """Whether each row's label has that row's level in it, as a whole word or number."""
    rows = np.linspace(0, len(label.codes) - 1, _SPELT_ROWS).astype(int)
    pairs = {(part.levels[part.codes[row]], label.levels[label.codes[row]]) for row in rows}
    edge = r"\d" if part.is_numeric else r"[^\W\d_]"
    found = (re.search(rf"(?<!{edge}){re.escape(level)}(?!{edge})", text) for level, text in pairs)
    return len({level for level, _ in pairs}) > 1 and all(found)
