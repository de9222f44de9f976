"""What the runs themselves show: the best settings, the front, and the rows that look like faults."""

import collections
import statistics
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from jtc.report.findings import Findings, Outcome
from jtc.tables.runs import Run
from jtc.trials.goal import undominated


class Setting(NamedTuple):
    """Replicates, and their mean for each target that they have."""

    runs: list[Run]
    means: dict[str, float]


class Outlier(NamedTuple):
    run: Run
    target: str
    expected: float  # From the other cells.


def settings(findings: Findings) -> list[Setting]:
    """Those that were run to the end and have the first target, best first."""
    replicates: dict[Hashable, list[Run]] = collections.defaultdict(list)
    for run in findings.runs:
        if run.state == "done":
            replicates[run.cell or run.written].append(run)
    found = []
    for runs in replicates.values():
        scores = {name: scores_of(runs, name) for name, _, _ in findings.outcomes}
        found.append(Setting(runs, {name: statistics.fmean(some) for name, some in scores.items() if some}))
    first, maximize, _ = findings.outcomes[0]
    scored = (setting for setting in found if first in setting.means)
    return sorted(scored, key=lambda setting: setting.means[first], reverse=maximize)


def scores_of(runs: Sequence[Run], target: str) -> list[float]:
    return [run.values[target] for run in runs if target in run.values]


def front(ranked: Sequence[Setting], outcomes: Sequence[Outcome]) -> list[Setting]:
    """Those that no other equals in every target and beats in one. A lone target has no front."""
    whole = [setting for setting in ranked if len(setting.means) == len(outcomes) > 1]
    scores = [[setting.means[name] * (1 if up else -1) for name, up, _ in outcomes] for setting in whole]
    return [whole[row] for row in undominated(np.array(scores))] if whole else []


def outliers(runs: Sequence[Run], outcome: Outcome, cells: np.ndarray) -> list[Outlier]:
    """The runs at these `cells`, which the model passed over. Of replicates, those that are to blame."""
    name, _, completion = outcome
    expected = completion.held_out[completion.observed.find(cells)].tolist()
    by_cell = collections.defaultdict(list)
    for run in runs if len(cells) else ():
        if run.state == "done" and name in run.values:
            by_cell[run.index].append(run)
    found = []
    for cell, usual in zip(map(tuple, cells.tolist()), expected, strict=True):
        misses = [(abs(run.values[name] - usual), run) for run in by_cell[cell]]
        worst = max((miss for miss, _ in misses), default=0)
        found += [Outlier(run, name, usual) for miss, run in misses if 2 * miss >= worst]
    return sorted(found, key=lambda outlier: outlier.run.row)
