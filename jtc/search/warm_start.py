"""Earlier studies and tables, perhaps of another space, as evidence on a search's own."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jtc import tables
from jtc.errors import InputError, listing
from jtc.grid.grid import Cell, Grid
from jtc.grid.levels import INACTIVE, is_number
from jtc.grid.region import Region
from jtc.io.journal import recorded_job
from jtc.trials import journal
from jtc.trials.goal import Goal, as_value
from jtc.trials.study import database
from jtc.trials.trial import OBJECTIVE, Trial

Pair = tuple[Mapping[str, Any], Any]


def read(source: Any, grid: Grid, goal: Goal, random: np.random.Generator) -> list[Trial]:
    """The results of `source` that can be placed on the grid, as trials."""
    pairs = list(_pairs(source, grid, goal))
    if not all(
        isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[0], Mapping) for pair in pairs
    ):
        raise InputError("warm_start is a search, a journal, a table or a list of (params, result) pairs.")
    shared = {name for params, _ in pairs for name in params} & set(grid.names)
    if pairs and not shared:
        raise InputError(f"warm_start has none of the parameters {listing(grid.names)}.")
    trials, region = [], grid.region()
    for params, result in pairs:
        if (cell := _placed(params, grid, region, shared, random)) is not None:
            trials.append(_trial(cell, result, goal))
    if len(trials) < len(pairs):
        warnings.warn(
            f"{len(pairs) - len(trials):,} of the {len(pairs):,} results of warm_start lie outside the "
            "space, and are left out.",
            stacklevel=3,
        )
    if any(trial.state == "done" for trial in trials) and not any(
        goal.first in trial.values for trial in trials
    ):
        raise InputError(f"No result of warm_start has the objective {goal.first!r}.")
    return trials


def _pairs(source: Any, grid: Grid, goal: Goal) -> Iterable[Pair]:
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        definition, trials = database.read(Path(source))
        _check_directions(definition.goal.signs, goal)
        return _as_pairs(trials)
    if isinstance(source, str | os.PathLike) and recorded_job(Path(source)) is not None:
        return _as_pairs(journal.read(Path(source)))
    if isinstance(source, str | os.PathLike) or hasattr(source, "columns"):
        source = tables.read(source, None if goal.first == OBJECTIVE else goal.first)
    if isinstance(source, tables.Table):
        if source.maximize is not None and goal.first == OBJECTIVE:  # A named objective states its own.
            _check_directions({OBJECTIVE: 1 if source.maximize else -1}, goal)
        return source.results
    if hasattr(source, "directions"):  # An Optuna study.
        if len(source.directions) != len(goal.signs):
            raise InputError(
                f"warm_start has {len(source.directions)} objectives, and this search {len(goal.signs)}."
            )
        signs = (1 if way.name == "MAXIMIZE" else -1 for way in source.directions)
        _check_directions(dict(zip(goal.signs, signs, strict=True)), goal)
        done = [trial for trial in source.trials if trial.state.name == "COMPLETE"]
        return [(trial.params, dict(zip(goal.signs, trial.values, strict=True))) for trial in done]
    _check_directions(getattr(source, "goal", goal).signs, goal)
    results = getattr(source, "results", source)
    return results if isinstance(results, Iterable) else [results]


def _as_pairs(trials: Iterable[Trial]) -> list[Pair]:
    return [(each.params, each.values if each.state == "done" else {}) for each in trials if each.has_ended]


def _check_directions(signs: Mapping[str, int], goal: Goal) -> None:
    for name, sign in signs.items():
        if goal.signs.get(goal.first if name == OBJECTIVE else name) == -sign:
            fix = f"maximize={sign > 0}" if goal.first == OBJECTIVE else "its direction in `objectives`"
            raise InputError(
                f"warm_start seeks the {'highest' if sign > 0 else 'lowest'} {name}, and this search the "
                f"opposite. Give {fix}. If the opposite is meant, pass (params, result) pairs."
            )


def _trial(cell: Cell, result: Any, goal: Goal) -> Trial:
    """A lone value is the first objective. Outcomes that the result lacks stay unknown."""
    if not isinstance(result, Mapping):
        result = {goal.first: result}
    elif OBJECTIVE in result and goal.first not in result:
        result = {**result, goal.first: result[OBJECTIVE]}
    values = {name: as_value(result[name], name) for name in goal.names if name in result}
    known = {name: value for name, value in values.items() if np.isfinite(value)}
    return Trial(cell, "done", known) if result and not goal.is_failure(values) else Trial(cell, "failed")


def _placed(
    params: Mapping[str, Any], grid: Grid, region: Region, shared: set[str], random: np.random.Generator
) -> Cell | None:
    """A number between the levels takes the nearest. A new parameter takes a random level."""
    held = {}
    for number, axis in enumerate(grid.modes):
        if axis.name not in shared:
            continue
        level = params.get(axis.name, INACTIVE)
        try:
            held[number] = axis.coordinate(level)
        except InputError:
            numbers = {index: known for index, known in enumerate(axis.levels) if is_number(known)}
            if level is INACTIVE:
                continue
            if not (is_number(level) and numbers and min(numbers.values()) <= level <= max(numbers.values())):
                return None
            held[number] = axis.coordinates[min(numbers, key=lambda index: abs(numbers[index] - level))]
    part = region.holding(held)
    return grid.as_cells(part.sample(1, random))[0] if part.size else None
