"""`jtc suggest` with no table yet: a balanced design, as a sheet to fill in."""

import collections
import shlex
import sys
from argparse import Namespace

import numpy as np

from jtc import doubts
from jtc.cli import target_flags
from jtc.errors import InputError
from jtc.io import files
from jtc.io.text import printable
from jtc.tables import copies, design_file, space_file
from jtc.trials.goal import Goal
from jtc.trials.study.definition import Definition
from jtc.trials.study.table import spelt


def write(given: Namespace) -> tuple[list[str], list[list[str]]]:
    """Gives the axes, and each run's levels. In random order, no drift passes for an effect."""
    from jtc.report.next_runs import rounded_batch
    from jtc.search import Search

    if given.grid is None or given.target is None:
        raise InputError(
            "Give a table of results or, for a first design, both --grid=FILE and --target=NAME."
        )
    grid, objectives = space_file.read_grid(given.grid)[0], target_flags.objectives(given)
    if both := objectives.keys() & grid.names:
        raise InputError(f"{both.pop()} cannot be both the target and an axis.")
    if given.out and given.out.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"A first design is saved as .csv or .tsv, so rename {given.out.name}.")
    if given.out and files.has_content(given.out) and not files.is_own(given.out):
        raise InputError(
            f"{given.out} exists, and may hold results. Name it as the table, or choose another --out."
        )
    repeats = 1 if given.repeats is None else given.repeats
    goal = Goal.of(grid, objectives, over=target_flags.contexts(given), repeats=repeats)
    search = Search(grid, seed=given.seed, **goal.options)
    cells = rounded_batch(search, given.count, doubts.names(given.same), collections.Counter())
    runs = (grid.params_of(cells[row]) for row in np.random.default_rng(given.seed).permutation(len(cells)))
    rows = [[spelt(params.get(name, "")) for name in grid.names] for params in runs]
    if len(rows) < given.count:
        print(f"There are only {len(rows)} runs to make. --repeats can add more.", file=sys.stderr)
    if given.out:
        given.out.parent.mkdir(parents=True, exist_ok=True)
        sheet = [[*grid.names, *objectives], *(row + [""] * len(objectives) for row in rows)]
        files.write_output(given.out, copies.as_text(sheet, given.out, ","))
        design_file.write(given.out, Definition(grid, goal))
        command = shlex.join(["jtc", "suggest", str(given.out)])
        print(printable(f"Wrote {given.out}. Fill in its scores, and then run: {command}"), file=sys.stderr)
    return [*grid.names], rows
