"""Completes a table's targets, with all that its rows say."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from jtc.completion import complete, fitting
from jtc.completion.result import directed
from jtc.grid import Grid
from jtc.grid.bounds import Bounds
from jtc.observations import Observations
from jtc.report.curves import Ending
from jtc.report.findings import Outcome
from jtc.tables.table import Details
from jtc.trials.goal import Goal

_QUIET_SECONDS = 1


def outcomes(
    grid: Grid,
    details: Details,
    maximize: Mapping[str, bool],
    bounds: Mapping[str, Bounds],
    scale: str,
    model: str,
    seed: int,
    endings: Sequence[Ending],
) -> list[Outcome]:
    if model == "auto":
        goal = details.goal(grid, maximize)
        evidence = {name: _evidence(details, name, goal, endings) for name in maximize}
        jobs = [
            fitting.prepare(measured, grid, seed, (), bounds.get(name), scale, below, above)
            for name, (measured, below, above) in evidence.items()
        ]
        completions = fitting.complete_many(jobs, progress=True, quiet_seconds=_QUIET_SECONDS)
    else:
        fit = functools.partial(complete, model=model, grid=grid, seed=seed, scale=scale, clip=False)
        completions = [
            fit(target.observations, bounds=bounds.get(name)) for name, target in details.targets.items()
        ]
    return [*map(Outcome, maximize, maximize.values(), map(directed, completions, maximize.values()))]


def _evidence(
    details: Details, name: str, goal: Goal, endings: Sequence[Ending]
) -> tuple[Observations, Observations | None, Observations | None]:
    """The scores, and the cells known to lie below or above a limit."""
    _, observed, limits, sides = details.targets[name]
    if sides.all():
        return observed, None, None
    exact = Observations.from_cells(observed.index[sides == 0], observed.value[sides == 0], observed.shape)
    limited = {
        run.index: (-goal.signs[name], end) for run, end in goal.bounds(details.runs, name) if run.index
    }
    for run, _, *ends in endings if name == goal.first else ():  # Its curve says more.
        limited |= {run.index: (-goal.signs[name], ends[goal.signs[name] > 0])} if run.index else {}
    limited |= {
        tuple(observed.index[row].tolist()): (sides[row], limits[row]) for row in np.flatnonzero(sides)
    }
    below, above = (
        {cell: limit for cell, (way, limit) in limited.items() if way == side} for side in (-1, 1)
    )
    return exact, _as_observations(below, observed), _as_observations(above, observed)


def _as_observations(limits: Mapping[tuple[int, ...], float], like: Observations) -> Observations | None:
    return Observations.from_cells([*limits], [*limits.values()], like.shape) if limits else None
