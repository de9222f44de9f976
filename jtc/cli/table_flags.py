"""The flags that `jtc complete` and `jtc suggest` share, and the reading of their table."""

import io
import math
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from jtc.cli.command import Given, Option
from jtc.errors import InputError, check_seed
from jtc.io import parsing
from jtc.io.text import printable

if TYPE_CHECKING:
    import numpy as np

    from jtc.report.findings import Outcome
    from jtc.space.bounds import Bounds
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
    Option("--seed=N", "of the random draws", int, 0),
)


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
    from jtc.tables import reader
    from jtc.tables.choices import Choices

    check_seed(given.seed)
    if given.minimize and given.maximize:
        raise InputError("Give --minimize or --maximize, not both.")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A level may lie outside the output's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    wanted = _targets(given)
    axes, ignore, descriptors = (_names(text) for text in (given.axes, given.ignore, given.descriptors))
    choices = Choices(
        axes, given.grid, ignore, descriptors, given.sheet, given.across, given.blanks, may_range
    )
    table, details = reader.interpret(given.file, list(wanted), choices)
    if len(details.targets) < len(wanted):
        raise InputError("--target names a column twice.")

    flagged = True if given.maximize else None if given.minimize is None else not given.minimize
    stated = dict(zip(details.targets, wanted.values(), strict=False))
    bounds, maximize, lines = dict(_bounds(given, details)), {}, [str(table)]
    for name, target in details.targets.items():
        found, reason = target.direction
        if (said := flagged if stated.get(name) is None else stated[name]) is not None:
            maximize[name], reason = said, ", as you said."
        elif found is not None:
            maximize[name], reason = found, f", {reason}."
        elif reason:
            flags = " or ".join(shlex.quote(f"{name}:{way}") for way in ("max", "min"))
            raise InputError(
                printable(
                    f"Is a higher {name} better, or a lower? {reason} Add --maximize or --minimize, or "
                    f"write {flags} in --target."
                )
            )
        else:
            maximize[name], reason = True, ", by default: its name does not say. If not, add --minimize."
        is_assumed = name not in bounds and (top := _full_marks(name, target.limits)) is not None
        if is_assumed:
            bounds[name] = (0, top)
        _check_scores(details, name, bounds.get(name, (None, None)), given.scale)
        scale = "learnt from the scores" if given.scale == "auto" else given.scale
        ends = " to ".join("no limit" if end is None else f"{end:g}" for end in bounds.get(name, ()))
        lines.append(printable(f"{'Higher' if maximize[name] else 'Lower'} {name} is better{reason}"))
        lines.append(f"Scale: {scale}." + f" Bounds: {ends}{', by its name' * is_assumed}." * bool(ends))
    return Job(table, details, maximize, bounds, "\n".join(lines))


def check_is_no_input(output: Path, given: Given) -> None:
    if output.exists() and any(output.samefile(source) for source in (given.file, given.grid) if source):
        raise InputError(f"{output} is an input, and would be overwritten. Choose another --out.")


def _names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


def _targets(given: Given) -> dict[str, bool | None]:
    """Whether higher is better, where the flag says. A column's own name may have a comma."""
    from jtc.tables.sources import Speller

    if not given.target:
        return {}
    parts = [given.target]
    if "," in given.target:
        columns = {*map(str.casefold, Speller().sheet(given.file, [], given.sheet).text.columns)}
        is_one = re.sub(":m(in|ax)$", "", given.target).casefold() in columns
        parts = parts if is_one else given.target.split(",")
    matches = (re.fullmatch(r"(.*?)(?::\s*(min|max))?", part.strip(), re.DOTALL) for part in parts)
    return {match[1]: None if match[2] is None else match[2] == "max" for match in matches if match}


def _bounds(given: Given, details: "Details") -> Iterator[tuple[str, "Bounds"]]:
    from jtc.space.bounds import checked_bounds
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
            raise InputError(f"Row {run.row} has the {name} {value:g}, outside --bounds.")
        if scale == "log" and value <= 0:
            raise InputError(
                f"Row {run.row} has the {name} {value:g}, and --scale=log needs positive scores."
            )
