"""Where unfinished runs would end, by a completion of the runs and their steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jtc.completion import complete
from jtc.grid import Grid
from jtc.grid.bounds import Bounds
from jtc.trials.trial import Trial

_MOST_STEPS, _MOST_FINISHED, _MOST_UNFINISHED = 10, 60, 180


class Ending(NamedTuple):
    run: Trial
    value: float
    low: float  # The ends of the 90% interval.
    high: float


def endings(runs: Sequence[Trial], last: float, sign: int, bounds: Bounds | None, seed: int) -> list[Ending]:
    """Best first. Of many unfinished runs, only those that got furthest."""
    unfinished = [run for run in runs if run.curve and run.state in ("pruned", "running")]
    unfinished.sort(key=lambda run: (-max(run.curve), -sign * run.curve[max(run.curve)]))
    finished, unfinished = (
        [run for run in runs if run.curve and run.state == "done"],
        unfinished[:_MOST_UNFINISHED],
    )
    if not unfinished:
        return []
    chosen = [*unfinished, *finished[:_MOST_FINISHED]]
    every = sorted({last, *(step for run in chosen for step in run.curve)})
    spread = {every[round(place) - 1] for place in np.linspace(1, len(every), _MOST_STEPS + 1)[1:]}
    # A run's latest step says most of its end, and the first steps least.
    cells = [
        (row, step, x)
        for row, run in enumerate(chosen)
        for step, x in run.curve.items()
        if step in spread or step == max(run.curve)
    ]
    grid = Grid(
        {"run": range(len(chosen)), "step": sorted({last, *(step for _, step, _ in cells)})},
        categorical=["run"],
    )
    known = [({"run": row, "step": step}, value) for row, step, value in cells]
    model = complete(known, grid=grid, bounds=bounds, seed=seed)
    ends = [{"run": row, "step": last} for row in range(len(unfinished))]
    found = map(
        Ending, unfinished, model.predict(ends).tolist(), *np.array(model.interval(0.9, ends)).tolist()
    )
    return sorted(found, key=lambda ending: -sign * ending.value)
