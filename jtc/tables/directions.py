"""Whether a higher score is better: from the target's name, its unit, and how the search went."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jtc.tables import evidence, names
from jtc.tables.columns import Column
from jtc.tables.layouts import Layout
from jtc.tables.runs import State
from jtc.tables.sheet import Sheet

_TELLING = 3.0  # Standard errors.
_ALIKE = 0.9  # A correlation of ranks.


class Direction(NamedTuple):
    maximize: bool | None
    reason: str  # Why it is known. If it is not, why higher cannot be assumed; or blank.


def of(
    target: str,
    sheet: Sheet,
    layout: Layout,
    values: np.ndarray,
    states: Sequence[State],
    results: Mapping[str, Column],
) -> Direction:
    """`results` are the columns that were measured, the target among them."""
    if target in sheet.maximize:
        return Direction(sheet.maximize[target], "as in the study")
    said, known = names.direction(target), values[~np.isnan(values)]
    is_negated = known.max() <= 0 and known.min() < 0
    if layout.tool == "scikit-learn" and "_test_" in target.casefold() and (said != "min" or is_negated):
        return Direction(True, "as with every scorer of scikit-learn")
    if said == "doubt":
        return Direction(None, "Its name can be read both ways.")
    if said == "min" and is_negated and "energy" not in names.words(target):
        return Direction(None, "It is never above 0, so it may have been negated.")
    for label in _labels(target, sheet) if said is None or names.is_generic(target) else ():
        if (by_label := names.direction(f"{label} ")) in ("min", "max"):
            return Direction(by_label == "max", f"as it is {label}")
    if said:
        return Direction(said == "max", "by its name")
    done = values[np.array([state == "done" for state in states])]
    pruned = values[np.array([state == "pruned" for state in states]) & ~np.isnan(values)]
    if _excess(pruned, done) > _TELLING:
        return Direction(None, "The pruned trials have the higher values.")
    if layout.tool == "Optuna" and _excess(*np.array_split(done, [min(len(done) // 2, 15)])) > _TELLING - 1:
        return Direction(None, "The later trials have the lower values.")
    for name, other in results.items() if len(done) >= 8 and target in results else ():
        is_rank = "rank" in names.words(name)
        if (is_rank or names.is_loss(name)) and evidence.correlation(results[target], other) > _ALIKE:
            return Direction(None, f"It rises with {name}.")
    return Direction(None, "")


def _labels(target: str, sheet: Sheet) -> list[str]:
    """The target's unit, and the one metric or unit that a column gives for every row."""
    text = sheet.text
    heads = (
        name for name in text.columns if names.words(name) in (("metric",), ("unit",)) and name != target
    )
    constants = [cells.pop() for cells in ({*text.column(name)} - {""} for name in heads) if len(cells) == 1]
    return [*filter(None, [sheet.units.get(target)]), *constants]


def _excess(first: np.ndarray, second: np.ndarray) -> float:
    """Mann and Whitney's statistic, in standard errors: positive if the first are the higher."""
    if min(len(first), len(second)) < 4:
        return 0.0
    ordered, pairs = np.sort(second), len(first) * len(second)
    wins = (np.searchsorted(ordered, first) + np.searchsorted(ordered, first, "right")).sum() / 2
    return float(wins - pairs / 2) / math.sqrt(pairs * (len(first) + len(second) + 1) / 12)
