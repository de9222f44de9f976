"""`jtc best`."""

import json
import shlex
from argparse import ArgumentParser, Namespace

import yaml

from jtc.cli import study_flags
from jtc.errors import InputError
from jtc.trials.study.store import SharedStore
from jtc.trials.study.table import spelt
from jtc.tune.template import is_switch
from jtc.tune.tuner import open_search


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dir", metavar="DIR", help="the study's folder")
    parser.add_argument("--format", choices=("json", "yaml", "flags"), default="json", help="(default: json)")


def run(given: Namespace) -> None:
    """Prints the parameters of a study's best trial or, with contexts or repeats, of its recommendation."""
    study_flags.begin()
    with SharedStore(given.dir) as store:
        goal = store.definition.goal
        best = open_search(store).ranking(1) if goal.is_averaged else goal.ranked(store.trials())
    if not best:
        raise InputError(f"The study has no best yet. See jtc status {given.dir}.")
    params = json.loads(json.dumps(best[0].params, default=repr))
    if given.format == "flags":
        switches = {name for name, levels in store.grid.axes.items() if is_switch(levels)}
        flags = (level if name in switches else f"--{name}={spelt(level)}" for name, level in params.items())
        print(shlex.join(filter(None, flags)))
    elif given.format == "yaml":
        print(yaml.safe_dump(params, sort_keys=False, allow_unicode=True), end="")
    else:
        print(json.dumps(params))
