"""`jtc tune`."""

import contextlib
import csv
import functools
import json
import os
import re
import shutil
import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jtc import doubts
from jtc.cli import study_flags, target_flags
from jtc.errors import InputError, check_count, check_number, check_seed
from jtc.grid import Grid
from jtc.io.text import printable
from jtc.redaction import digest
from jtc.tables import space_file
from jtc.tables.wandb import Sweep
from jtc.trials.goal import Goal
from jtc.trials.study.database import stored_definition
from jtc.trials.study.definition import Definition
from jtc.trials.study.store import SharedStore
from jtc.tune import runs, status, sweep
from jtc.tune.progress import Progress
from jtc.tune.steps import ITERATION
from jtc.tune.template import Template, is_switch
from jtc.tune.tuner import Plan, Tuner, open_search

_MAX_WORKERS = 1000


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("command", metavar="COMMAND", nargs="*", default=[], help="after --, with {name} for each parameter")
    add("--space", metavar="FILE", help="the parameters as JSON, YAML or CSV, or a Weights & Biases sweep")
    add("--budget", metavar="N", type=int, help="how many ended trials the study should have")
    add("--out", metavar="DIR", required=True, help="the study's folder")
    add("--seed", metavar="N", type=int, default=0, help="of the search (default: 0)")

    add = target_flags.add_arguments(parser, "the values to optimise")
    add("--limit", metavar="'NAME<=NUMBER'", action="append", help="or >=; the best must meet it; repeatable")
    add("--cost", metavar="NAME", help="the value that says what a trial cost, such as seconds")
    add("--fidelity", metavar="NAME", help="a parameter whose top level is the real thing, such as epochs")
    add("--repeats", metavar="N", type=int, help="how often a setting may be run, if runs are noisy")

    add = parser.add_argument_group("running trials").add_argument
    add("--workers", metavar="N", type=int, help="how many run at once (default: 1, or a cluster's threads)")
    add(
        "--steps", metavar="NAME:N", help="stop hopeless runs, which print a step from 1 to N, as in epoch:50"
    )
    add("--enqueue", metavar="NAME=VALUE,...", action="append", help="run this first; or as JSON; repeatable")
    add("--timeout", metavar="SECONDS", type=float, help="after which a trial fails")
    add("--env", metavar="NAME=A,B,...", action="append", help="deal these values to the workers; repeatable")
    add("--scheduler", metavar="ADDRESS", help="run the trials on this Dask cluster")

    add = parser.add_argument_group("resuming").add_argument
    add("--retry-failed", action="store_true", help="run the failed trials again")
    add("--was", metavar="NAME=VALUE", action="append", help="a new parameter in earlier trials; repeatable")
    add("--force", action="store_true", help="keep the trials though the target or the command has changed")
    parser.set_defaults(limit=[], enqueue=[], env=[], was=[])


def run(given: Namespace) -> None:
    """Runs COMMAND for each trial, with no shell, and searches for its best parameters.

      jtc tune --space=space.yaml --target=loss:min --budget=50 --out=study -- python train.py --lr={lr}

    The command prints NAME=VALUE, NAME: VALUE or a line of JSON. `seconds` is measured for it. The same
    call resumes, also with a larger budget or a changed space. Without a command, it only makes or changes
    the study, for `jtc ask` and `jtc tell`.
    """
    environment = study_flags.begin()
    notes: list[str] = []
    definition, command, found = _definition(given, notes)
    definition.check()
    budget: Any = found.budget if found and given.budget is None else given.budget
    template = _template(given, definition, command, found, notes) if command else None
    _check_numbers(given, budget, is_running=template is not None)
    variables = _variables(given.env)
    old_values = study_flags.levels(study_flags.assignments(given.was, "--was=NAME=VALUE"), definition.grid)
    enqueued = [_enqueued(text, definition.grid) for text in given.enqueue]
    for note in notes:
        warnings.warn(printable(note), stacklevel=1)

    with contextlib.ExitStack() as stack:
        runner: runs.Runner = functools.partial(runs.run, environment=environment)
        workers = given.workers or 1
        if template and given.scheduler:
            from jtc.tune.cluster import Cluster

            cluster = stack.enter_context(Cluster(given.scheduler))
            if not (threads := min(cluster.threads(), _MAX_WORKERS)):
                warnings.warn("The cluster has no workers yet, so the trials will wait.", stacklevel=1)
            runner, workers = cluster.run, given.workers or threads or 1
        store = stack.enter_context(
            SharedStore(given.out, definition, force=given.force, old_values=old_values)
        )
        if given.retry_failed:
            store.retry_failed()
        for params in enqueued:
            open_search(store, given.seed).enqueue(params)
        if template:
            print(f"Seeking {definition.goal}.", file=sys.stderr)
            environments = [
                {name: values[worker % len(values)] for name, values in variables.items()}
                for worker in range(workers)
            ]
            config = functools.partial(sweep.config, found) if found else None
            with Progress(store, budget) as progress:
                plan = Plan(template, budget, environments, given.timeout, given.seed, config)
                trials = Tuner(store, plan, runner, progress).run()
            if sum(trial.has_ended for trial in trials) < budget:
                print("Every cell of the space has a trial, so the budget is not spent.", file=sys.stderr)
        print(*status.described(store, recommends=definition.goal.is_averaged), sep="\n")
        following = "status" if template else "ask"
        print(f"\nThe trials are in {Path(given.out, 'trials.csv')}. Next: jtc {following} {given.out}")


def _definition(given: Namespace, notes: list[str]) -> tuple[Definition, list[str], Sweep | None]:
    """The flags come first, then a sweep's own settings, and then those of the study so far."""
    earlier = stored_definition(given.out)
    if given.space is not None:
        grid, file = space_file.read_grid(given.space)
    elif earlier is not None:
        grid, file = earlier.grid, space_file.SpaceFile([], [])
    else:
        raise InputError("Give --space=FILE: the parameters, as JSON, YAML or CSV.")
    notes += file.notes
    target = {"limits": _limits(given.limit), "cost": given.cost, "fidelity": given.fidelity}
    target = {name: value for name, value in target.items() if value}
    sought = {"over": None if given.over is None else target_flags.contexts(given), "repeats": given.repeats}
    step_name = earlier.step_name if earlier else None
    if given.steps is not None:
        step_name, _, last = given.steps.rpartition(":")
        if not (step_name and last.isdecimal()):
            raise InputError(f"Cannot read --steps={given.steps}. Write NAME:N, as in --steps=epoch:50.")
        sought["steps"] = int(last)
    elif file.sweep and file.sweep.steps and not (earlier and earlier.goal.steps is None):
        step_name, sought["steps"] = ITERATION, file.sweep.steps
    target |= {name: value for name, value in sought.items() if value is not None}
    if given.target is not None:
        target["objectives"] = target_flags.objectives(given)
    elif given.maximize is not None:
        raise InputError("--minimize and --maximize go with --target=NAME.")
    elif file.sweep and file.sweep.objectives:
        target["objectives"] = file.sweep.objectives
    elif earlier is not None:
        target = {**earlier.goal.options, **target}
    else:
        raise InputError("Give --target=NAME:min or --target=NAME:max: the value to optimise.")
    command = given.command or (sweep.command(file.sweep) if file.sweep else [])
    goal = Goal.of(grid, **target)
    fixed = [json.dumps(file.sweep.constants)] if file.sweep and file.sweep.constants else []
    return (
        Definition(grid, goal, digest(command + fixed) if command else None, step_name),
        command,
        file.sweep,
    )


def _limits(texts: Sequence[str]) -> dict[str, tuple[float | None, float | None]]:
    limits: dict[str, tuple[float | None, float | None]] = {}
    for text in texts:
        match = re.fullmatch(r"\s*(\S.*?)\s*(<=|>=)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*", text)
        if not match:
            raise InputError(f"Cannot read --limit={text!r}. Write it in quotes, as in --limit='memory<=8'.")
        low, high = limits.get(match[1], (None, None))
        limits[match[1]] = (low, float(match[3])) if match[2] == "<=" else (float(match[3]), high)
    return limits


def _template(
    given: Namespace, definition: Definition, command: list[str], found: Sweep | None, notes: list[str]
) -> Template:
    if os.name != "posix":
        raise InputError("Running commands needs Linux, macOS or WSL. `jtc ask` and `jtc tell` work here.")
    macros = sweep.macros(found) if found else {}
    switches = [name for name, levels in definition.grid.axes.items() if is_switch(levels)]
    template = Template(command, definition.grid.names, definition.goal.names, macros, switches)
    program, sets_path = template.program, any(text.startswith("PATH=") for text in given.env)
    if program is not None and not (given.scheduler or sets_path or shutil.which(program)):
        hint = " No shell reads the command, so give its arguments one by one." * (" " in program)
        raise InputError(f"There is no program {program!r} that can be run.{hint}")
    if template.unused and not found:  # A sweep's program may read `wandb.config`.
        notes.append(f"The command does not use {', '.join(f'{{{name}}}' for name in template.unused)}.")
    return template


def _check_numbers(given: Namespace, budget: int | None, is_running: bool) -> None:
    if budget is None and is_running:
        raise InputError("Give --budget=N: how many trials the study should have in the end.")
    check_count("--budget", budget or 0, least=0)
    check_seed(given.seed)
    if given.workers is not None:
        check_count("--workers", given.workers, most=_MAX_WORKERS)
    if given.timeout is not None:
        check_number("--timeout", given.timeout, above=0)


def _variables(texts: Sequence[str]) -> dict[str, list[str]]:
    """Values are split as in a CSV row, so that one in double quotes may hold commas."""
    if not all(text.find("=") > 0 for text in texts):  # Such a text is not shown: it may be the value.
        raise InputError("Cannot read one --env. Write --env=NAME=A,B,...")
    given = study_flags.assignments(texts, "--env=NAME=A,B,...")
    return {name: next(csv.reader([text])) or [""] for name, text in given.items()}


def _enqueued(text: str, grid: Grid) -> Mapping[str, Any]:
    if not text.lstrip().startswith("{"):
        return study_flags.levels(
            study_flags.assignments(doubts.names(text), "--enqueue=NAME=VALUE,..."), grid
        )
    try:
        return json.loads(text)
    except ValueError as error:
        raise InputError(f"--enqueue is not JSON: {error}.") from None
