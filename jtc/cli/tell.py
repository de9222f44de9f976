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
    add(
        "values",
        metavar="NAME=VALUE",
        nargs="*",
        default=[],
        help="what was measured and, with no --trial, the parameters",
    )
    add("--trial", metavar="N", type=int, help="its number, from `jtc ask`")
    add("--failed", metavar="REASON", help="record a failure")
    add("--force", action="store_true", help="replace the result that the trial has")


def run(given: Namespace) -> None:
    """Records the result of a trial that `jtc ask` gave out, or adds a run that was made by hand.

      jtc tell study lr=0.001 layers=2 loss=0.31

    A value that was not measured is nan.
    """
    texts = study_flags.assignments(given.values, "NAME=VALUE")
    if blank := [name for name, text in texts.items() if not text.strip()]:
        raise InputError(f"{blank[0]!r} has no value. If the trial failed, give --failed=REASON.")
    failure = "No reason was given." if given.failed == "" else given.failed
    with SharedStore(given.dir) as store:
        params = {name: texts.pop(name) for name in store.grid.names if name in texts and given.trial is None}
        ending = functools.partial(results.from_told, store.definition, texts, failure)
        if given.trial is not None:
            trial = store.tell(given.trial, ending, replace=given.force)
        elif params:
            lone = {name: levels[0] for name, levels in store.grid.axes.items() if len(levels) == 1}
            cell = store.grid.cell(lone | study_flags.levels(params, store.grid))
            store.finish(ending(store.all_trials()).replace(cell=cell))
            trial = next(each for each in reversed(store.results()) if each.cell == cell)
            given.trial = trial.number
        else:
            raise InputError("Give --trial=N, from `jtc ask`, or else the run's parameters as NAME=VALUE.")
    note = f" {printable(trial.note)}" if trial.note else ""
    print(f"Trial {given.trial} is recorded as {trial.state}.{note}", file=sys.stderr)
