"""The state of each row. Where a number may be no score, it asks."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NoReturn

import numpy as np

from jtc.doubts import Doubt
from jtc.errors import InputError, listing
from jtc.io.delimited import TextTable
from jtc.tables import directions, names, statuses
from jtc.tables.choices import Choices, listed
from jtc.tables.layouts import Layout
from jtc.tables.scores import Scores
from jtc.tables.statuses import Status
from jtc.trials.trial import State

Ending = tuple[State, str]  # A row's state, and its own words for that.
_MEANINGS = {"failed": "that marks a failure", "skip": "it is to be left out", "keep": "it counts as written"}
_MOST_WORDS = 8
_FAR = 5  # A stand-in lies this many times farther out than the scores are spread.


def selected(table: TextTable, given: str | Sequence[str] | None) -> np.ndarray:
    """Whether each row is named, by its number or as COLUMN=CELL."""
    found = np.zeros(len(table.rows), bool)
    for each in map(str, listed(given)):
        name = max((x for x in table.columns if each.startswith(f"{x}=")), key=len, default=None)
        if name is not None:
            found |= np.array(table.column(name), object) == each[len(name) + 1 :]
        elif each.isdecimal():
            found |= np.array(table.row_numbers) == int(each)
        else:
            raise InputError(f"{each!r} is neither a row's number nor COLUMN=CELL, as in status=crashed.")
    return found


def ask(
    question: str, table: TextTable, places: Sequence[int], which: list[str], choices: Choices, *ways: str
) -> NoReturn:
    """About the rows at these `places`, which `which` selects. The likelier of the `ways` is first."""
    where = listing((str(table.row_numbers[place]) for place in places), 6)
    answers = {_MEANINGS[way]: {way: [*listed(getattr(choices, way)), *which]} for way in ways}
    raise Doubt(f"Row {where} {question}", answers)


def check_read(
    table: TextTable, target: str, scores: Scores, found: Sequence[Status], choices: Choices
) -> None:
    """A row that is said to have no score may hold any text in its place."""
    cells, is_excused = table.column(target), selected(table, choices.failed)
    for column, meanings, _ in found:
        is_excused |= [meanings.get(cell) not in (None, "done") for cell in table.column(column)]
    places = [place for place, cell in enumerate(cells) if cell in scores.unread and not is_excused[place]]
    words = [*dict.fromkeys(cells[place] for place in places)]
    for place in places:
        if any(map(str.isdigit, cells[place])) or len(words) > _MOST_WORDS or np.isnan(scores.values).all():
            raise InputError(
                f"Row {table.row_numbers[place]} has the {target} {cells[place][:60]!r}, which is not a "
                "plain number. Write a negative with a minus sign, and 'failed' if that run failed."
            )
    if places:
        question = f"has the {target} {listing(repr(word[:60]) for word in words)}. Did that run fail?"
        ask(question, table, places, [f"{target}={word}" for word in words], choices, "failed", "skip")


def endings(
    layout: Layout, found: Sequence[Status], target: str, scores: Scores, choices: Choices
) -> list[Ending]:
    table, values = layout.table, scores.values
    # A tool leaves a failed run's score blank. A row with none of its other cells is yet to run.
    own = [table.column(name) for name, is_set in layout.marks().items() if not is_set and name != "params"]
    is_run = [any(cells[place] for cells in own) for place in range(len(values))]
    ends = [*map(_by_score, table.column(target), values, scores.sides, is_run)]
    is_failed = selected(table, choices.failed)
    is_kept = selected(table, choices.keep) & ~np.isnan(values)
    for status in found:
        cells = np.array(table.column(status.column), object)
        for cell, state in status.meanings.items():
            places = np.flatnonzero((cells == cell) & ~is_kept & ~is_failed).tolist()
            scored = [place for place in places if ends[place][0] in ("done", "censored")]
            if scored and not _is_believed(status, state, values[scored], layout.is_export):
                question = f"has a {target}, but its {status.column} is {cell[:60]!r}. Is that a score?"
                ways = ("keep", "skip") if state in ("planned", "running") else ("failed", "keep")
                ask(question, table, scored, [f"{status.column}={cell}"], choices, *ways)
            for place in places if state else ():
                if state and state != "done":
                    ends[place] = state, cell if status.is_plain else f"{status.column} {cell}"
                elif status.is_plain and ends[place] == ("planned", "no score"):
                    ends[place] = "failed", "no score"
    for place in np.flatnonzero(is_failed & ~is_kept).tolist():
        ends[place] = "failed", "as you said"
    return ends


def check_scores(
    table: TextTable, target: str, scores: Scores, is_done: np.ndarray, choices: Choices
) -> None:
    """Asks about numbers that stand in for a failure, or seem to be on another scale."""
    values = np.where(is_done & (scores.sides == 0), scores.values, np.nan)
    is_open, cells = ~selected(table, choices.keep), table.column(target)
    for is_odd, doubt, way in _oddities(target, values):
        if places := np.flatnonzero(is_odd & is_open).tolist():
            which = [*dict.fromkeys(f"{target}={cells[place]}" for place in places)]
            ask(f"has the {target} {cells[places[0]]}, {doubt}", table, places, which, choices, way, "keep")


def _by_score(cell: str, value: float, side: int, is_run: bool) -> Ending:
    if not math.isnan(value):
        return ("censored", cell) if side else ("done", "")
    if cell:
        return said if (said := statuses.meaning(cell)) and said != "done" else "failed", f"score {cell}"
    return "failed" if is_run else "planned", "no score"


def _is_believed(status: Status, state: State | None, scores: np.ndarray, is_export: bool) -> bool:
    """Whether a status decides the state of rows that have these `scores`."""
    if state in ("planned", "running"):  # People type in a score and leave the status as it was.
        return is_export
    return state == "done" or (state is not None and (status.is_plain or {*scores} <= {0, -1}))


def _oddities(target: str, values: np.ndarray) -> Iterator[tuple[np.ndarray, str, str]]:
    """Which rows are odd, what is asked about them, and the likelier answer."""
    known = np.unique(values[~np.isnan(values)])
    if len(known) < 4:
        return
    for end, rest in ((known[0], known[1:]), (known[-1], known[:-1])):
        gap = np.abs(rest - end).min()
        is_nines = re.fullmatch(r"-?9{3,}", f"{end:.15g}") and gap > _FAR * np.ptp(rest)
        is_lone = end in (0, -1) and rest[0] >= 0 and (end < 0 or gap > np.ptp(rest) or names.is_time(target))
        if is_nines or is_lone:
            yield values == end, "unlike any other. Does it stand in for a failure?", "failed"
    small, large = known[(known > 0) & (known <= 1)], known[(known > 1) & (known <= 100)]
    if len(small) and len(large) and known[-1] <= 100 and directions.by_name(target) is not False:
        few, many = sorted([small, large / 100], key=len)
        is_near = (few > many[0] - np.ptp(many)) & (few < many[-1] + np.ptp(many))
        if large[0] > 10 * small[-1] and is_near.all() and large[0] > large[-1] / 4:
            doubt = "as if percentages were mixed with fractions. If so, correct it."
            yield np.isin(values, small if few is small else large), doubt, "skip"
