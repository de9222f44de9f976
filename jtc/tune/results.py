"""Turns what a command printed, or a person told, into an ended trial."""

import math
from collections.abc import Iterable, Mapping

from jtc.errors import InputError, listing
from jtc.io import quantities
from jtc.io.text import printable
from jtc.trials.goal import Goal
from jtc.trials.study.definition import Definition
from jtc.trials.trial import SECONDS, Trial
from jtc.tune.runs import Output


def from_told(
    definition: Definition, texts: Mapping[str, str], failure: str | None, others: list[Trial]
) -> Trial:
    """What `jtc tell` was given. A mistake is refused, since the person can tell it again."""
    goal, units = definition.goal, units_of(others)
    values = {name: number(goal, name, text, units) for name, text in texts.items()}
    if taken := [name for name in values if name in definition.other_columns]:
        raise InputError(f"{taken[0]!r} is not a measured value, and cannot be told.")
    if failure is None and (missing := [name for name in goal.names if name not in values]):
        wanted = printable(" ".join(f"{name}=VALUE" for name in missing))
        raise InputError(
            f"The trial needs {wanted}. Give nan for a value that was not measured, "
            "or --failed=REASON if the trial failed."
        )
    trial = goal.trial((), values) if failure is None else Trial((), "failed", note=failure)
    return _as_stored(goal, trial, values, units)


def from_output(definition: Definition, output: Output, others: Iterable[Trial] = ()) -> Trial:
    """What a run printed. An unreadable outcome fails the trial, but a missing one spares the others."""
    goal, units, values = definition.goal, units_of(others), {SECONDS: round(output.seconds, 6)}
    quoted = f" Its last line: {output.last_line}" * bool(output.last_line)
    problems = [output.failure + quoted] if output.failure else []
    for name, text in output.reports.items():
        line = f" The line: {output.lines.get(name, text)}"
        try:
            if name not in definition.other_columns:  # Commands often print their own settings.
                values[name] = number(goal, name, text, units)
                quoted = line if name in goal.names and not math.isfinite(values[name]) else quoted
        except InputError as error:
            problems += [f"{error}{line}"] * (name in goal.names)
    try:
        trial = goal.trial((), dict.fromkeys(goal.names) | values)
    except InputError as error:
        trial = Trial((), "failed", note=str(error))
    if trial.state == "failed":
        if missing := [name for name in goal.names if name not in values]:
            found = listing(name for name in values if name != SECONDS)
            problems.append(f"The command did not report {missing[0]}{found and f', only {found}'}.{quoted}")
        problems.append(f"{trial.note}{quoted}")
    if problems:
        trial = Trial((), "failed", note=printable(problems[0]))
    return _as_stored(goal, trial, values, units)


def units_of(trials: Iterable[Trial]) -> dict[str, str]:
    """The unit in which a study has each value: that of the first trial which gave it."""
    details = (trial.details for trial in trials if isinstance(trial.details, dict))
    return {name: unit for each in details for name, unit in each.get("units", {}).items()}


def number(goal: Goal, name: str, text: str, units: dict[str, str]) -> float:
    """In the name's unit among `units`, which gain it if it is new. NaN for a missing value such as None."""
    try:
        own = quantities.read(text)[1]
        value, unit = quantities.read(text, own and "s" if name == SECONDS else units.get(name))
    except InputError as error:
        raise InputError(f"{printable(name)} is {error}") from None
    if name != SECONDS and unit != own and name in goal.limits:
        raise InputError(
            f"{printable(name)} is {text!r}, in a second unit, so that of its limit is in doubt."
        )
    units[name] = unit
    return value


def _as_stored(goal: Goal, trial: Trial, values: Mapping[str, float], units: Mapping[str, str]) -> Trial:
    """With its units. A failure keeps only its costs, so that nothing else passes for a result."""
    if trial.state == "failed":
        costs = {SECONDS, goal.cost} - goal.signs.keys()
        trial = trial.replace(values={n: x for n, x in values.items() if n in costs and 0 <= x < math.inf})
    kept = {name: units[name] for name in trial.values if name in units and name != SECONDS}
    return trial.replace(details={"units": kept})
