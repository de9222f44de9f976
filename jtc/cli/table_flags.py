"""The flags that `jtc complete` and `jtc suggest` share, and the reading of their table."""

import contextlib
import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from jtc import doubts
from jtc.cli import target_flags
from jtc.errors import InputError, check_seed
from jtc.grid.bounds import Bounds, checked_bounds
from jtc.io import parsing
from jtc.io.text import printable
from jtc.tables import directions, names, reader
from jtc.tables.choices import Choices
from jtc.tables.layouts import Layout
from jtc.tables.sources import Speller
from jtc.tables.table import Details, Table

if TYPE_CHECKING:
    from jtc.report.curves import Ending
    from jtc.report.findings import Outcome
    from jtc.report.next_runs import NextRuns
_LISTS = ("axes", "ignore", "descriptors", "failed", "skip", "keep")
_CORRECTIONS = (
    "To correct this: --axes=A,B names the parameters, --ignore=A drops a column, --keep=ROW counts a row, "
    "--skip=ROW drops one, and --failed=ROW marks a failure."
)


class Job(NamedTuple):
    table: Table
    details: Details
    maximize: dict[str, bool]  # By target.
    bounds: dict[str, Bounds]
    account: str

    def endings(self, given: Namespace) -> list["Ending"]:
        from jtc.report.curves import endings

        (first, is_higher), last = next(iter(self.maximize.items())), self.details.sheet.last_step
        return (
            endings(self.details.runs, last[1], 1 if is_higher else -1, self.bounds.get(first), given.seed)
            if last
            else []
        )

    def outcomes(self, given: Namespace, endings: Sequence["Ending"], model: str = "auto") -> list["Outcome"]:
        from jtc.report import predictions

        grid = self.table.grid
        return predictions.outcomes(
            grid, self.details, self.maximize, self.bounds, given.scale, model, given.seed, endings
        )

    def next_runs(self, given: Namespace, *manner: Any) -> "NextRuns":
        from jtc.report.next_runs import NextRuns

        grid = self.table.grid
        return NextRuns(grid, self.details, self.maximize, self.bounds, given.scale, given.seed, *manner)


def add_arguments(parser: ArgumentParser, **of_file: Any) -> None:
    add = parser.add_argument
    source = "a table, a workbook, JSON or a study's folder, with a row for each run"
    add("file", metavar="FILE", help=source, **of_file)
    add("--seed", metavar="N", type=int, default=0, help="of the random draws (default: 0)")

    add = target_flags.add_arguments(parser, "the columns of scores, unless the table has only one")
    add("--bounds", metavar="[TARGET:]LOW,HIGH", action="append", help="either may be left out; repeatable")
    add("--scale", choices=("auto", "log", "linear"), default="auto", help="of the scores (default: auto)")

    add = parser.add_argument_group("reading the table", "jtc finds these out, or else asks.").add_argument
    add("--axes", metavar="A,B", help="the parameters' columns")
    add("--descriptors", metavar="A,B", help="columns of numbers that describe the levels of an axis")
    add("--ignore", metavar="A,B", help="columns to read nothing from")
    add("--grid", metavar="FILE", help="the whole space, as JSON, YAML or a CSV column for each axis")
    add("--sheet", metavar="NAME", help="which sheet of a workbook has the runs")
    add("--across", metavar="NAME", help="the table is a matrix, with this axis along the top")
    add("--steps", metavar="NAME[:LAST]", help="the table is a log, with a row for each step of each run")
    add("--blanks", choices=("above", "empty"), help="whether a blank parameter repeats the cell above")
    add("--spellings", choices=("same", "different"), help="what levels that differ only in case are")
    add("--failed", metavar="ROW,COLUMN=CELL", help="rows whose score stands in for a failure")
    add("--skip", metavar="ROW,COLUMN=CELL", help="rows to leave out")
    add("--keep", metavar="ROW,COLUMN=CELL", help="rows to count as they are written")


def read(given: Namespace, may_range: bool = True) -> Job:
    check_seed(given.seed)
    options = {
        name: getattr(given, name) for name in ("grid", "sheet", "across", "blanks", "spellings", "steps")
    }
    options |= {name: doubts.names(text) for name in _LISTS if (text := getattr(given, name)) is not None}
    options |= {"target": _targets(given), "may_range": may_range}
    options["over"] = None if given.over is None else target_flags.contexts(given)
    return doubts.settle(lambda answers: _job(given, **{**options, **answers}), lambda job: job.account)


def _job(given: Namespace, target: Sequence[str], **options: Any) -> Job:
    stated = target_flags.stated(target)
    table, details = reader.interpret(given.file, [*stated], Choices(**options))
    if len(details.targets) < len(stated):
        raise InputError("--target names a column twice.")
    found = {name: each.direction for name, each in details.targets.items()}
    ways = target_flags.settled(found, stated.values(), given.maximize)
    maximize = {name: bool(way.maximize) for name, way in ways.items()}
    details.goal(table.grid, maximize)  # It checks the contexts.
    bounds, lines = dict(_bounds(given, details)), [str(table)]
    for name, scores in details.targets.items():
        top = names.full_marks(name, scores.limits.min(), scores.limits.max())
        if is_assumed := name not in bounds and top is not None:
            bounds[name] = (0, top)
        _check_scores(details, name, bounds.get(name, (None, None)), given.scale)
        scale = "learnt from the scores" if given.scale == "auto" else given.scale
        ends = " to ".join("no limit" if end is None else f"{end:g}" for end in bounds.get(name, ()))
        lines.append(
            printable(f"{'Higher' if maximize[name] else 'Lower'} {name} is better, {ways[name].reason}.")
        )
        lines.append(f"Scale: {scale}." + f" Bounds: {ends}{', by its name' * is_assumed}." * bool(ends))
    lines.append(_CORRECTIONS)
    return Job(table, details, maximize, bounds, "\n".join(lines))


def _targets(given: Namespace) -> list[str]:
    """A column's own name may have a comma."""
    parts = doubts.names(given.target or "")
    if len(parts) > 1:
        name = directions.split(given.target)[0]
        with contextlib.suppress(InputError):  # The reading itself will report it.
            Speller().sheet(given.file, [name], given.sheet).text.find(name)
            return [given.target]
    return parts


def _bounds(given: Namespace, details: Details) -> Iterator[tuple[str, Bounds]]:
    for text in given.bounds or ():
        name, _, pair = text.rpartition(":")
        target = Layout.of(details.sheet.text).target(name) if name else next(iter(details.targets))
        ends = parsing.numbers([end.strip() for end in pair.split(",")], ".")
        if len(ends) != 2 or None in ends or target not in details.targets:
            raise InputError(f"Cannot read --bounds={text}. Write 0,100 or 0, or TARGET:0,100.")
        low, high = checked_bounds([None if end is None or math.isnan(end) else end for end in ends])
        is_percent = any(cell.endswith("%") for cell in details.sheet.text.column(target))
        if is_percent and "%" not in pair and (high or 0) > 1:  # Such scores are read as fractions.
            low, high = (end and end / 100 for end in (low, high))
        yield target, (low, high)


def _check_scores(details: Details, name: str, bounds: Bounds, scale: str) -> None:
    low, high = bounds
    for run in (run for run in details.runs if name in run.values and run.state in ("done", "censored")):
        value = run.values[name]
        if (low is not None and value < low) or (high is not None and value > high):
            raise InputError(f"Row {run.number} has the {name} {value:g}, outside --bounds.")
        if scale == "log" and value <= 0:
            raise InputError(
                f"Row {run.number} has the {name} {value:g}, and --scale=log needs positive scores."
            )
