"""`jtc tell`."""

import functools
import sys
from argparse import ArgumentParser, Namespace

from jtc.cli import study_flags
from jtc.errors import InputError
from jtc.io.text import printable
from jtc.trials.study.store import SharedStore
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
    failure = "No reason was given." if given.failed == "" else given.failed
    with SharedStore(given.dir) as store:
        ending = functools.partial(results.from_told, store.definition, texts, failure)
        trial = store.tell(given.trial, ending, replace=given.force)
    note = f" {printable(trial.note)}" if trial.note else ""
    print(f"Trial {given.trial} is recorded as {trial.state}.{note}", file=sys.stderr)
