"""`jtc status`."""

import time
from argparse import ArgumentParser, Namespace

from jtc.cli import study_flags
from jtc.trials.study.store import SharedStore
from jtc.tune import status
from jtc.tune.progress import Progress

_POLL_SECONDS = 0.5


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dir", metavar="DIR", help="the study's folder")
    add("--brief", action="store_true", help="leave out all that needs a model")
    add("--watch", action="store_true", help="first follow the trials for as long as a process runs them")


def run(given: Namespace) -> None:
    """Prints a study's recommendation, best trials and last failures, with advice and importance."""
    study_flags.begin()
    with SharedStore(given.dir) as store:
        if given.watch:
            _watch(store)
        for line in status.described(store, recommends=not given.brief, advises=not given.brief):
            print(line, flush=True)


def _watch(store: SharedStore) -> None:
    with Progress(store) as progress:
        while store.is_in_use():
            progress.show(store.all_trials())
            time.sleep(_POLL_SECONDS)
        progress.show(store.all_trials())
