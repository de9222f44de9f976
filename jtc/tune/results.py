"""Turns what a command printed, or a person told, into an ended trial."""

import math
from collections.abc import Mapping

from jtc.errors import InputError, listing
from jtc.io import parsing
from jtc.io.text import printable
from jtc.search.study.definition import Definition
from jtc.search.study.table import FIRST_COLUMNS
from jtc.search.trial import Trial
from jtc.tune.runs import Outcome

SECONDS = "seconds"


def number(name: str, text: str) -> float:
    """NaN for a missing value such as None."""
    [value] = parsing.numbers([text.strip()])
    if value is None:
        raise InputError(f"{printable(name)} is {text!r:.60}, which is not a number.")
    return value


def failure(definition: Definition, note: str, values: Mapping[str, float]) -> Trial:
    """It keeps only its costs: a value that it printed on the way must not pass for a result."""
    costs = {SECONDS, definition.goal.cost} - definition.goal.signs.keys()
    kept = {name: value for name, value in values.items() if name in costs and 0 <= value < math.inf}
    return Trial((), "failed", kept, note)


def from_values(definition: Definition, values: Mapping[str, float]) -> Trial:
    """`values` has every name of the goal. The others are kept beside them."""
    trial = definition.goal.trial((), values)
    return failure(definition, trial.note, values) if trial.note and trial.state == "failed" else trial


def from_outcome(definition: Definition, outcome: Outcome) -> Trial:
    needed, values, problems = definition.goal.names, {SECONDS: round(outcome.seconds, 6)}, []
    for name, text in outcome.reports.items():
        try:
            values[name] = number(name, text)
        except InputError as error:
            problems += [str(error)] * (name in needed)
    for name in (*FIRST_COLUMNS, *definition.grid.names):  # Commands often print their own settings.
        values.pop(name, None)
    if missing := [name for name in needed if name not in values]:
        others = listing(printable(name) for name in values if name != SECONDS)
        problems.append(f"The command did not report {missing[0]}{others and f', only {others}'}.")
    if not (reason := outcome.failure or next(iter(problems), None)):
        try:
            return from_values(definition, values)
        except InputError as error:
            reason = str(error)
    ending = f" Its last line: {printable(outcome.last_line)}" if outcome.last_line else ""
    return failure(definition, reason + ending, values)
