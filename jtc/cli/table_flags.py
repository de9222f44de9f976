"""The flags that `jtc complete` and `jtc suggest` share, and the reading of their table."""

import contextlib
import io
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from jtc import doubts
from jtc.cli.command import Given, Option
from jtc.errors import InputError, check_seed
from jtc.io import parsing
from jtc.io.text import printable

if TYPE_CHECKING:
    import numpy as np

    from jtc.grid.bounds import Bounds
    from jtc.report.findings import Outcome
    from jtc.tables.table import Details, Table

OPTIONS = (
    Option("FILE", "a table, a workbook, JSON or a study's folder, with a row for each run", required=True),
    Option("--target=COLUMN[:min|:max][,...]", "the columns of scores; several give a front"),
    Option("--minimize", "lower scores are better, whatever the target's name says", is_tristate=True),
    Option("--maximize", "higher scores are better"),
    Option("--axes=A,B", "the parameters' columns; found from the table unless given"),
    Option("--descriptors=A,B", "columns of numbers that describe the levels of an axis"),
    Option("--ignore=A,B", "columns to read nothing from"),
    Option("--grid=FILE", "the whole space, as JSON or as a CSV column for each axis"),
    Option("--bounds=[TARGET:]LOW,HIGH", "the possible scores; leave an open end out", repeatable=True),
    Option("--scale=SCALE", "of the scores", default="auto", choices=("auto", "log", "linear")),
    Option("--sheet=NAME", "which sheet of a workbook has the runs"),
    Option("--across=NAME", "the table is a matrix, with this axis along the top"),
    Option(
        "--blanks=MEANING", "whether a blank parameter repeats the cell above", choices=("above", "empty")
    ),
    Option("--spellings=MEANING", "of levels that differ only in case", choices=("same", "different")),
    Option("--failed=ROW,COLUMN=CELL", "rows whose score stands in for a failure"),
    Option("--skip=ROW,COLUMN=CELL", "rows to leave out"),
    Option("--keep=ROW,COLUMN=CELL", "rows to count as they are written"),
    Option("--seed=N", "of the random draws", int, 0),
)

_DIRECTION_FLAGS = " Say so in --target, or with --minimize or --maximize."
_LISTS = ("axes", "ignore", "descriptors", "failed", "skip", "keep")


class Job(NamedTuple):
    table: "Table"
    details: "Details"
    maximize: dict[str, bool]  # By target.
    bounds: dict[str, "Bounds"]
    account: str

    def outcomes(self, given: Given, model: str = "auto") -> list["Outcome"]:
        from jtc.report import predictions

        grid = self.table.grid
        return predictions.outcomes(
            grid, self.details, self.maximize, self.bounds, given.scale, model, given.seed
        )


def read(given: Given, may_range: bool = True) -> Job:
    check_seed(given.seed)
    if given.minimize and given.maximize:
        raise InputError("Give --minimize or --maximize, not both.")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A level may lie outside the output's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    options = {name: getattr(given, name) for name in ("grid", "sheet", "across", "blanks", "spellings")}
    options |= {name: doubts.names(text) for name in _LISTS if (text := getattr(given, name)) is not None}
    options |= {"target": _targets(given), "may_range": may_range}
    return doubts.settle(lambda answers: _job(given, **{**options, **answers}), lambda job: job.account)


def _job(given: Given, target: Sequence[str], **options: Any) -> Job:
    from jtc.tables import directions, reader
    from jtc.tables.choices import Choices

    wanted = [*map(directions.split, target)]
    table, details = reader.interpret(given.file, [name for name, _ in wanted], Choices(**options))
    if len(details.targets) < len(wanted):
        raise InputError("--target names a column twice.")

    flagged = True if given.maximize else None if given.minimize is None else not given.minimize
    ways = {name: each.direction for name, each in details.targets.items()}
    for name, (_, stated) in zip(ways, wanted or [("", None)] * len(ways), strict=True):
        if (said := flagged if stated is None else stated) is not None:
            ways[name] = directions.Direction(said, "as you said")
    maximize = directions.known({name: way.maximize for name, way in ways.items()}, _DIRECTION_FLAGS)
    bounds, lines = dict(_bounds(given, details)), [str(table)]
    for name, scores in details.targets.items():
        is_assumed = name not in bounds and (top := _full_marks(name, scores.limits)) is not None
        if is_assumed:
            bounds[name] = (0, top)
        _check_scores(details, name, bounds.get(name, (None, None)), given.scale)
        scale = "learnt from the scores" if given.scale == "auto" else given.scale
        ends = " to ".join("no limit" if end is None else f"{end:g}" for end in bounds.get(name, ()))
        lines.append(
            printable(f"{'Higher' if maximize[name] else 'Lower'} {name} is better, {ways[name].reason}.")
        )
        lines.append(f"Scale: {scale}." + f" Bounds: {ends}{', by its name' * is_assumed}." * bool(ends))
    return Job(table, details, maximize, bounds, "\n".join(lines))


def check_is_no_input(output: Path, given: Given) -> None:
    if output.exists() and any(output.samefile(source) for source in (given.file, given.grid) if source):
        raise InputError(f"{output} is an input, and would be overwritten. Choose another --out.")


def _targets(given: Given) -> list[str]:
    """A column's own name may have a comma."""
    from jtc.tables import directions
    from jtc.tables.sources import Speller

    parts = doubts.names(given.target or "")
    if len(parts) > 1:
        name = directions.split(given.target)[0]
        with contextlib.suppress(InputError):  # The reading itself will report it.
            Speller().sheet(given.file, [name], given.sheet).text.find(name)
            return [given.target]
    return parts


def _bounds(given: Given, details: "Details") -> Iterator[tuple[str, "Bounds"]]:
    from jtc.grid.bounds import checked_bounds
    from jtc.tables.layouts import Layout

    for text in given.bounds:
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


def _full_marks(name: str, scores: "np.ndarray") -> float | None:
    """Of a share such as an accuracy, if its scores show whether it is a fraction or a percentage."""
    from jtc.tables import names

    if not names.is_share(name) or scores.min() < 0:
        return None
    return 1 if scores.max() <= 1 else 100 if 10 <= scores.max() <= 100 else None


def _check_scores(details: "Details", name: str, bounds: "Bounds", scale: str) -> None:
    low, high = bounds
    for run in (run for run in details.runs if name in run.values and run.state in ("done", "censored")):
        value = run.values[name]
        if (low is not None and value < low) or (high is not None and value > high):
            raise InputError(f"Row {run.number} has the {name} {value:g}, outside --bounds.")
        if scale == "log" and value <= 0:
            raise InputError(
                f"Row {run.number} has the {name} {value:g}, and --scale=log needs positive scores."
            )
