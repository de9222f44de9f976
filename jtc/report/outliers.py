"""The rows of a table that look like faults."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jtc.report.findings import Outcome
from jtc.trials.trial import Trial


class Outlier(NamedTuple):
    run: Trial
    target: str
    expected: float  # From the other cells.


def find(runs: Sequence[Trial], outcome: Outcome, cells: np.ndarray) -> list[Outlier]:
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
    return sorted(found, key=lambda outlier: outlier.run.number)
