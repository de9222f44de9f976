"""Turns what a command printed, or a person told, into an ended trial."""

import dataclasses
import math
from collections.abc import Iterable, Mapping

from jtc.errors import InputError, listing
from jtc.io import quantities
from jtc.io.text import printable
from jtc.trials.study.database import Record
from jtc.trials.study.definition import Definition
from jtc.trials.study.table import FIRST_COLUMNS
from jtc.trials.trial import Trial
from jtc.tune.runs import Outcome

SECONDS = "seconds"


def units_of(records: Iterable[Record]) -> dict[str, str]:
    """The unit in which a study has each value: that of the first trial which gave it."""
    details = (record.details for record in records if isinstance(record.details, dict))
    return {name: unit for each in details for name, unit in each.get("units", {}).items()}


def number(definition: Definition, name: str, text: str, units: dict[str, str]) -> float:
    """In the name's unit among `units`, which gain it if it is new. NaN for a missing value such as None."""
    try:
        own = quantities.read(text)[1]
        value, unit = quantities.read(text, own and "s" if name == SECONDS else units.get(name))
    except InputError as error:
        raise InputError(f"{printable(name)} is {error}") from None
    if name != SECONDS and unit != own and name in definition.goal.limits:
        raise InputError(
            f"{printable(name)} is {text!r}, in a second unit, so that of its limit is in doubt."
        )
    units[name] = unit
    return value


def failure(definition: Definition, note: str, values: Mapping[str, float]) -> Trial:
    """It keeps only its costs: a value that it printed on the way must not pass for a result."""
    costs = {SECONDS, definition.goal.cost} - definition.goal.signs.keys()
    kept = {name: value for name, value in values.items() if name in costs and 0 <= value < math.inf}
    return Trial((), "failed", kept, note)


def from_values(definition: Definition, values: Mapping[str, float], quoted: str = "") -> Trial:
    """`values` has every name of the goal. The others are kept beside them."""
    trial = definition.goal.trial((), values)
    if trial.note and trial.state == "failed":
        return failure(definition, trial.note + printable(quoted), values)
    return trial


def with_units(trial: Trial, units: Mapping[str, str]) -> Trial:
    kept = {name: units[name] for name in trial.values if name in units and name != SECONDS}
    return dataclasses.replace(trial, details={"units": kept})


def from_outcome(definition: Definition, outcome: Outcome, others: Iterable[Record] = ()) -> Trial:
    needed, values, problems = definition.goal.names, {SECONDS: round(outcome.seconds, 6)}, []
    units, quoted = units_of(others), f" Its last line: {outcome.last_line}" * bool(outcome.last_line)
    for name, text in outcome.reports.items():
        try:
            values[name] = number(definition, name, text, units)
            if name in needed and not math.isfinite(values[name]):
                quoted = f" The line: {outcome.lines.get(name, text)}"
        except InputError as error:
            problems += [f"{error} The line: {outcome.lines.get(name, text)}"] * (name in needed)
    for name in (*FIRST_COLUMNS, *definition.grid.names):  # Commands often print their own settings.
        values.pop(name, None)
    if missing := [name for name in needed if name not in values]:
        found = listing(name for name in values if name != SECONDS)
        problems.append(f"The command did not report {missing[0]}{found and f', only {found}'}.{quoted}")
    if not (reason := outcome.failure + quoted if outcome.failure else next(iter(problems), None)):
        try:
            return with_units(from_values(definition, values, quoted), units)
        except InputError as error:
            reason = f"{error}{quoted}"
    return with_units(failure(definition, printable(reason), values), units)
