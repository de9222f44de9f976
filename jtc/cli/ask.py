"""`jtc ask`."""

import json
import sys

from jtc.cli import study_flags
from jtc.cli.command import Command, Given, Option
from jtc.errors import check_count, check_seed
from jtc.trials.study.store import SharedStore
from jtc.tune.tuner import open_search


def _ask(given: Given) -> None:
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


COMMAND = Command(
    _ask, [study_flags.FOLDER, Option("--count=N", "how many trials", int, 1), study_flags.SEED]
)
