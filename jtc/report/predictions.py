"""Completes a table's targets, with all that its rows say."""

import functools
from collections.abc import Mapping

import numpy as np

from jtc.completion import complete, fitting
from jtc.completion.result import directed
from jtc.grid import Grid
from jtc.grid.bounds import Bounds
from jtc.observations import Observations
from jtc.report.findings import Outcome
from jtc.tables.table import Details

_QUIET_SECONDS = 1


def outcomes(
    grid: Grid,
    details: Details,
    maximize: Mapping[str, bool],
    bounds: Mapping[str, Bounds],
    scale: str,
    model: str,
    seed: int,
) -> list[Outcome]:
    if model == "auto":
        evidence = {name: _evidence(details, name, is_higher) for name, is_higher in maximize.items()}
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
    details: Details, name: str, maximize: bool
) -> tuple[Observations, Observations | None, Observations | None]:
    """The scores, and the cells known to lie below or above a limit."""
    _, observed, limits, sides = details.targets[name]
    if sides.all():
        return observed, None, None
    exact = Observations.from_cells(observed.index[sides == 0], observed.value[sides == 0], observed.shape)
    # A pruned trial was behind the others when it stopped, though it might have caught up with the middle.
    middle, better = float(np.median(exact.value)), max if maximize else min
    limited = {
        run.index: (-1 if maximize else 1, better(run.values.get(name, middle), middle))
        for run in details.runs
        if run.state == "pruned" and run.index
    }
    limited |= {
        tuple(observed.index[row].tolist()): (sides[row], limits[row]) for row in np.flatnonzero(sides)
    }
    below, above = (
        {cell: limit for cell, (way, limit) in limited.items() if way == side} for side in (-1, 1)
    )
    return exact, _as_observations(below, observed), _as_observations(above, observed)


def _as_observations(limits: Mapping[tuple[int, ...], float], like: Observations) -> Observations | None:
    return Observations.from_cells([*limits], [*limits.values()], like.shape) if limits else None
