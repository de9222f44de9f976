"""`jtc ask`."""

import json
import sys
from argparse import ArgumentParser, Namespace

from jtc.cli import study_flags
from jtc.errors import check_count, check_seed
from jtc.trials.study.store import SharedStore
from jtc.tune.tuner import open_search


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dir", metavar="DIR", help="the study's folder")
    add("--count", metavar="N", type=int, default=1, help="how many trials (default: 1)")
    add("--seed", metavar="N", type=int, default=0, help="of the search (default: 0)")


def run(given: Namespace) -> None:
    """Prints the next trials of a study, a line of JSON for each. They wait for `jtc tell`, however long."""
    check_count("--count", given.count)
    check_seed(given.seed)
    study_flags.begin()
    with SharedStore(given.dir, holds=False) as store:
        search = open_search(store, given.seed)
        with store.holders.choosing():
            trials = search.reserve(given.count)
        for trial in trials:
            print(json.dumps({"trial": trial.number, "params": trial.params}, default=repr))
    if len(trials) < given.count:
        print(f"Only {len(trials)} cells were left without a trial.", file=sys.stderr)
