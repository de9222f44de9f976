"""`jtc tell`."""

import functools
import sys
from argparse import ArgumentParser, Namespace

from jtc.cli import study_flags
from jtc.errors import InputError
from jtc.io.text import printable
from jtc.search.study.definition import Definition
from jtc.search.study.store import SharedStore
from jtc.search.study.table import FIRST_COLUMNS
from jtc.search.trial import Trial
from jtc.study_database import Record
from jtc.tune import results


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dir", metavar="DIR", help="the study's folder")
    add("values", metavar="NAME=VALUE", nargs="*", default=[], help="what was measured")
    add("--trial", metavar="N", type=int, required=True, help="its number, from `jtc ask`")
    add("--failed", metavar="REASON", help="record a failure")
    add("--force", action="store_true", help="replace the result that the trial has")


def run(given: Namespace) -> None:
    """Records the result of a trial that `jtc ask` gave out. A value that was not measured is nan."""
    texts = study_flags.assignments(given.values, "NAME=VALUE")
    if blank := [name for name, text in texts.items() if not text.strip()]:
        raise InputError(f"{blank[0]!r} has no value. If the trial failed, give --failed=REASON.")
    with SharedStore(given.dir) as store:
        ending = functools.partial(_ended, given, store.definition, texts)
        trial = store.finish_number(given.trial, ending, replace=given.force)
    print(f"Trial {given.trial} is recorded as {trial.state}.", file=sys.stderr)


def _ended(given: Namespace, definition: Definition, texts: dict[str, str], others: list[Record]) -> Trial:
    units = results.units_of(others)
    values = {name: results.number(definition, name, text, units) for name, text in texts.items()}
    if taken := [name for name in values if name in (*FIRST_COLUMNS, *definition.grid.names)]:
        raise InputError(f"{taken[0]!r} is not a measured value, and cannot be told.")
    if given.failed is not None:
        trial = results.failure(definition, given.failed or "No reason was given.", values)
    elif missing := [name for name in definition.goal.names if name not in values]:
        wanted = printable(" ".join(f"{name}=VALUE" for name in missing))
        raise InputError(f"Trial {given.trial} needs {wanted}. If it failed, give --failed=REASON.")
    else:
        trial = results.from_values(definition, values)
    return results.with_units(trial, units)
