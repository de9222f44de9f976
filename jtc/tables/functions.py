"""Finds the columns that follow from others: descriptors, derived sizes, labels, and other units."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jtc.tables import evidence
from jtc.tables.columns import Column, joined

_PROVEN, _SUSPECTED = 9.0, 5.0  # Surprises that chance gives once in 8,000 times, and once in 150.
_FIRST_ROWS, _SPELT_ROWS, _MOST_COMPARED = 500, 30, 40


class Link(NamedTuple):
    sources: Sequence[Column]
    is_proven: bool


def links(columns: Sequence[Column], factors: Sequence[Column]) -> dict[Column, Link]:
    """What each of the `columns` follows from, if anything: some `factors`, or itself in another unit."""
    # Replicates agree in everything that was chosen, so they show nothing of what follows from what.
    rows = len([*columns, *factors][0].codes) if columns or factors else 0
    used = np.unique(joined([x for x in factors if not x.is_odd] or factors, rows), return_index=True)[1]
    found: dict[Column, Link] = {}
    # Beside a label, its parts would seem to describe it. Of two that match, the less telling or later goes.
    later_first = columns[::-1]
    for column in sorted(later_first, key=lambda x: (-x.size, _plainness(x), not x.is_coded, x.hint)):
        # Nothing follows from a column that has been explained already, so links form no cycle.
        others = [x for x in factors if x is not column and x not in found]
        unexplained = [x for x in columns if x not in found]
        options = [*_of_levels(column, others, used), *_of_numbers(column, unexplained)]
        if options:
            found[column] = max(options, key=lambda link: link.is_proven)
    for column, (sources, is_proven) in found.items():
        while len(sources) == 1 and sources[0] in found:
            found[column] = Link(sources := found[sources[0]].sources, is_proven)
    return found


def _of_levels(column: Column, others: Sequence[Column], used: np.ndarray) -> Iterator[Link]:
    coarser = [other for other in others if other.size < column.size]
    spelt = [] if column.is_numeric else [other for other in coarser if _spells(column, other)]
    if len(spelt) > 1 or (spelt and not column.repeats):  # As lr0.1_bs32 does.
        yield Link(spelt, True)
    if not column.repeats:
        return
    parts = [other for other in coarser if _follows(other, [column])]
    parts = [x for n, x in enumerate(parts) if not any(_follows(x, [earlier]) for earlier in parts[:n])]
    is_telling = column.size < len(used) or not column.is_numeric  # Or it would determine every column.
    if len(parts) > 1 and is_telling and _follows(column, parts) and evidence.fill(parts) >= 0.5:
        yield Link(parts, True)
    typed = [part for part in parts if not part.is_odd] if not column.is_numeric else []
    if len(typed) > 1 and column.is_numbered and evidence.cell_count(typed) > 0.75 * column.size:
        yield Link(typed, True)  # A well or a sample stands for its settings.
    # Words never follow from a number, nor round numbers from odd ones: an optimiser is still chosen where
    # each has its own rates.
    singles = (x for x in others if x.size >= column.size and _plainness(x) >= _plainness(column))
    pairs = itertools.combinations(coarser if column.is_numeric else (), 2)
    for sources in [*([x] for x in sorted(singles, key=lambda x: (x.is_numeric, x.size))), *pairs]:
        if np.prod([x.size for x in sources]) < column.size or not _follows(column, sources):
            continue
        surprise = evidence.surprise_of_function(column, sources, used)
        if not surprise and sources[0].is_odd:  # A sampler's draws, each run again, all match one another.
            continue
        if len(sources) > 1:
            surprise -= np.log(len(others))
        elif sources[0].size == column.size:  # It holds both ways.
            surprise += 3
        # What nobody would choose needs less proof.
        surprise += 4 * (column.is_odd and column.size > 2) + 4 * (column.is_size or column.hint < 0)
        if surprise >= _SUSPECTED:
            yield Link(sources, surprise >= _PROVEN)


def _of_numbers(column: Column, columns: Sequence[Column]) -> Iterator[Link]:
    for other in columns[: columns.index(column)][:_MOST_COMPARED] if column.size > 5 else ():
        if other.size == column.size and not other.counts_rows and evidence.is_conversion(column, other):
            yield Link([other], True)


def _plainness(column: Column) -> int:
    return (not column.is_numeric) + (not column.is_odd)


def _follows(column: Column, of: Sequence[Column]) -> bool:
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
