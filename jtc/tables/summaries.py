"""Finds the rows that are no runs: totals, averages, notes and rules."""

import collections
import itertools
import re
from collections.abc import Sequence

import numpy as np

from jtc.io import parsing, quantities
from jtc.io.delimited import TextTable
from jtc.tables import rows
from jtc.tables.choices import Choices

_SURE = r"(sub|grand )?totals?|averages?|avg|overall|mean|median|sum|sd|se[m]?|std(ev|dev)?|deviation"
_STATISTIC = re.compile(rf"(?:^|\s)({_SURE}|all|max(imum)?|min(imum)?|best|worst|count|variance)\b(?![-_])")


def is_summary(label: str) -> bool:
    return bool(_STATISTIC.search(label[:200].casefold()))


def find(table: TextTable, targets: Sequence[str], choices: Choices) -> set[int]:
    """Their places. A label such as "mean" may be a level, so its rows must be bare, or add up."""
    columns = [table.column(name) for name in table.columns if name not in targets]
    counts = [collections.Counter(cells) for cells in columns]
    factors = [x for x, seen in zip(columns, counts, strict=True) if len(seen) <= len(table.rows) / 2 + 4]
    is_open = ~(rows.selected(table, choices.keep) | rows.selected(table, choices.skip))
    found, labelled = set(), collections.defaultdict(list)
    for place, row in enumerate(table.rows):
        is_note = len(columns) > 1 and sum(map(bool, row)) == 1 and " " in row[0] and counts[0][row[0]] == 1
        if is_note or (len(row) > 1 and not any(any(map(str.isalnum, cell)) for cell in row)):
            found.add(place)
    for number, cells in enumerate(columns):
        labels = set(filter(is_summary, counts[number]))
        for place in (place for place, cell in enumerate(cells) if cell in labels):
            labelled[number, cells[place]].append(place)

    def is_bare(place: int, label: Sequence[str]) -> bool:
        others = [cells[place] for cells in factors if cells is not label]
        return any(map(parsing.is_missing, others)) and not any(
            cell and not (parsing.is_missing(cell) or is_summary(cell)) for cell in others
        )

    written = [quantities.split(cell).number for cell in table.column(targets[0])]
    for place in range(len(table.rows))[:3:-1] if columns else ():  # The last rows' labels, in any language.
        label = columns[0][place]
        if place not in found and not (counts[0][label] == 1 and is_bare(place, columns[0])):
            break
        labelled.setdefault((0, label), [place])
    adds_up = _adding_up(written, {*itertools.chain(*labelled.values())})
    doubtful = []
    for (number, label), places in labelled.items():
        is_sure = bool(re.search(rf"\b({_SURE})\b", label[:200].casefold()))
        all_bare = is_summary(label) and all(is_bare(place, columns[number]) for place in places)
        if adds_up.issuperset(places) or (all_bare and (is_sure or len(places) == 1)):
            found.update(places)
        elif is_sure and len(places) == 1 and number == 0:
            doubtful += places
    # Only the rows under all the runs are suspect.
    last = max({*range(len(table.rows))} - found - {*doubtful}, default=len(table.rows))
    if places := [place for place in sorted(doubtful) if place > last and is_open[place]]:
        question = f"is labelled {columns[0][places[0]][:60]!r}. Is it a summary of the runs above?"
        which = [str(table.row_numbers[place]) for place in places]
        rows.ask(question, table, places, which, choices, "skip", "keep")
    return {place for place in found if is_open[place]}


def _adding_up(written: Sequence[str], suspects: set[int]) -> set[int]:
    """The suspects whose score is a statistic of the rows just above them, or of all the others."""
    if not suspects:
        return set()
    mark = parsing.decimal_mark_of(written) or "."
    values = np.array(parsing.numbers(written, mark), float)

    def statistics(places: Sequence[int]) -> np.ndarray:
        x = values[places][np.isfinite(values[places])]
        if len(x) < 2 or not np.ptp(x):
            return np.empty(0)
        return np.array([x.mean(), x.sum(), x.std(), x.std(ddof=1), np.median(x), x.min(), x.max()])

    overall = above = statistics([place for place in range(len(values)) if place not in suspects])
    found = set()
    for is_suspect, group in itertools.groupby(range(len(values)), suspects.__contains__):
        if not is_suspect:
            above = statistics([*group])
        for place in group if is_suspect else ():
            decimals = len(re.sub(r"\D.*", "", written[place].partition(mark)[2]))
            step = 10.0 ** -(decimals + 2 * written[place].endswith("%"))
            if np.isclose(np.r_[overall, above], values[place], rtol=1e-9, atol=0.51 * step).any():
                found.add(place)
    return found
