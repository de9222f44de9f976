"""Says how a table was read."""

import collections
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from jtc.errors import listing
from jtc.io.delimited import TextTable
from jtc.tables.design import Role
from jtc.trials.trial import Trial

_MOST_REASONS, _MOST_NAMES = 12, 24
_FAR = 50  # Times the spread of the middle four fifths of the scores.
_HEADS = {
    "failed": "Failed, and to be avoided",
    "pruned": "Pruned, and taken to be poor",
    "running": "Still running",
    "planned": "Planned",
}


def rows(runs: Sequence[Trial], dropped: Mapping[int, str], target: str, cell_count: int) -> Iterator[str]:
    used = [run for run in runs if run.state in ("done", "censored")]
    repeats = f", of {cell_count:,} different cells; repeats are replicates" if cell_count < len(used) else ""
    yield f"Rows with a score: {len(used):,} of {len(runs) + len(dropped):,}{repeats}."
    by_reason = collections.defaultdict(list)
    for row, reason in dropped.items():
        by_reason[f"Left out, {reason}"].append(str(row))
    for run in runs:
        if run.state == "censored":
            side = "above" if str(run.note)[:1] in ">≥" else "below"
            by_reason[f"{run.note} is read as {side} {run.values[target]:g}"].append(str(run.number))
        elif run.state != "done":
            by_reason[f"{_HEADS[run.state]}, {run.note!s:.60}"].append(str(run.number))
    for reason, numbers in list(by_reason.items())[:_MOST_REASONS]:
        yield f"{reason}: {len(numbers):,} (row {listing(numbers, 6)})."
    if others := sum(map(len, list(by_reason.values())[_MOST_REASONS:])):
        yield f"{others:,} more rows have no plain score."
    yield from _far_scores(used, target)


def limits(table: TextTable, sides: Mapping[str, np.ndarray]) -> Iterator[str]:
    for target, side in sides.items():
        if numbers := np.compress(side != 0, table.row_numbers).astype(str).tolist():
            yield f"Only a limit of {target} is known, so not on the Pareto front: row {listing(numbers, 6)}."


def columns(roles: Mapping[str, Role], fitted: Sequence[str]) -> Iterator[str]:
    """`fitted` are the descriptors that the model gets."""
    by_reason = collections.defaultdict(list)
    for name, (kind, sources, _) in roles.items():
        reason = {"result": "another result", "replicate": "numbers the replicates"}.get(kind, kind)
        if sources:
            reason = (
                f"describes {sources[0]} to the model"
                if name in fitted
                else f"follows from {' and '.join(sources)}"
            )
        if kind != "parameter":
            by_reason[reason].append(name or "(unnamed)")
    for reason, names in by_reason.items():
        yield f"Not an axis ({reason}): {listing(names, _MOST_NAMES)}."


def _far_scores(used: Sequence[Trial], target: str) -> Iterator[str]:
    values = np.array([run.values[target] for run in used])
    low, high = np.quantile(values, [0.1, 0.9], method="nearest")
    far = np.flatnonzero(np.maximum(values - high, low - values) > _FAR * (high - low))
    if len(far) and low < high:
        named = (f"{values[place]:g} in row {used[place].number}" for place in far.tolist())
        yield f"Far from every other {target}: {listing(named, 6)}."
