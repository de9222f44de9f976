"""`jtc tell`."""

import functools
import sys

from jtc.cli import study_flags
from jtc.cli.command import Command, Given, Option
from jtc.errors import InputError
from jtc.io.text import printable
from jtc.trials.study.store import SharedStore
from jtc.tune import results


def _tell(given: Given) -> None:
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


COMMAND = Command(
    _tell,
    [
        study_flags.FOLDER,
        Option("--trial=N", "its number, from `jtc ask`", int, required=True),
        Option("--failed=REASON", "record a failure"),
        Option("--force", "replace the result that the trial has"),
        Option("VALUES", "what was measured, each as NAME=VALUE", repeatable=True),
    ],
)
