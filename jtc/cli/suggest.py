"""`jtc suggest`."""

import csv
import json
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from jtc import doubts
from jtc.cli import first_design, table_flags
from jtc.errors import InputError, check_count
from jtc.io import files
from jtc.io.text import inert, printable
from jtc.tables import copies

if TYPE_CHECKING:
    from jtc.report.findings import Suggestion

_JSON_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--count", metavar="N", type=int, default=8, help="how many cells (default: 8)")
    add("--format", choices=("csv", "jsonl"), default="csv", help="of the output (default: csv)")
    add("--explain", action="store_true", help="add each row's prediction, interval and reason to the output")
    add("--out", metavar="FILE", type=Path, help="also write a copy of the table, with these rows added")
    add("--strategy", choices=("best", "map"), default="best", help="seek the best cell (default), or a map")
    add("--among-planned", action="store_true", help="choose among the rows that have no score yet")
    add("--repeats", metavar="N", type=int, help="how often a cell may be run, if runs are noisy")
    add(
        "--same",
        metavar="NAME[=LEVEL][,...]",
        default="",
        help="axes on which all these cells have one level",
    )
    table_flags.add_arguments(parser, nargs="?")


def run(given: Namespace) -> None:
    """Prints the cells to run next, given a table of results. Only they go to standard output.

      jtc suggest examples/networks.csv --target=f1 --count=8 --out=next.csv

    Fill in the scores of the copy, and run the command again on it. With no table yet, it gives a balanced
    first design in random order, and --out is a sheet to fill in:

      jtc suggest --grid=examples/xz.yaml --target=bytes:min --count=24 --out=plate.csv
    """
    check_count("--count", given.count)
    if given.file is None:
        return _print(*first_design.write(given), given.format)
    job = table_flags.read(given, may_range=not given.among_planned)
    print(job.account, file=sys.stderr)

    from jtc.report.summary import as_text, recommendation, unfinished

    grid, details = job.table.grid, job.details
    planned = sum(run.state == "planned" and bool(run.index) for run in details.runs)
    if given.among_planned and (given.out or not planned):
        raise InputError("--among-planned needs rows with a blank score, and adds none to a copy with --out.")
    if given.out:
        files.check_is_no_input(given.out, [given.file, given.grid])
        copies.check_destination(Path(given.file), given.out, details)
        given.out.parent.mkdir(parents=True, exist_ok=True)

    next_runs = job.next_runs(given, given.strategy, given.among_planned, given.repeats)
    cells = next_runs.choose(given.count, doubts.names(given.same))
    endings = job.endings(given)
    outcomes = job.outcomes(given, endings) if cells else []
    suggestions = next_runs.explained(cells, outcomes)
    if given.out:
        runs = [
            *zip((x.written for x in suggestions), grid.nearest(grid.as_rows(cells)).tolist(), strict=True)
        ]
        files.write_output(given.out, copies.extended(Path(given.file), given.out, details, runs))

    header, rows = [*grid.names], [[*suggestion.written] for suggestion in suggestions]
    if given.explain:
        header += [f"{name}_{part}" for name in job.maximize for part in ("predicted", "low", "high")]
        header.append("reason")
        for row, (_, predictions, reason) in zip(rows, suggestions, strict=True):
            row += [f"{number:.6g}" for prediction in predictions.values() for number in prediction]
            row.append(reason)
    _print(header, rows, given.format)

    notes = [
        *map(printable, recommendation(next_runs.recommended(outcomes), next_runs.goal, details.runs)),
        "",
    ]
    notes += filter(
        None, [as_text(unfinished(endings, grid.names, details.sheet.last_step, next_runs.goal.first))]
    )
    notes += [_explanation(number, grid.names, each) for number, each in enumerate(suggestions, start=1)]
    if len(cells) < given.count:
        left = {0: "No cell is", 1: "Only one cell is"}.get(len(cells), f"Only {len(cells)} cells are")
        notes.append(f"{left} left to run. --grid can add levels.")
        if planned and not given.among_planned:
            notes[-1] += f" --among-planned ranks the {planned:,} planned rows."
    notes += [next_runs.advice(min(len(cells), 100))] if cells else []
    notes += [f"Wrote {given.out}. Fill in its scores, and run this again on it."] if given.out else []
    print("", *notes, sep="\n", file=sys.stderr)


def _print(header: Sequence[str], rows: Sequence[Sequence[str]], form: str) -> None:
    if form == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(inert, row) for row in (header, *rows))
    else:
        sys.stdout.writelines(_json_line(header, row) for row in rows)
    sys.stdout.flush()


def _explanation(number: int, names: Sequence[str], suggestion: "Suggestion") -> str:
    levels = ", ".join(
        f"{name}={level}" for name, level in zip(names, suggestion.written, strict=True) if level
    )
    predictions = "; ".join(
        f"{name} {value:.4g} (90% interval {low:.4g} to {high:.4g})"
        for name, (value, low, high) in suggestion.predictions.items()
    )
    return f"{number}. {printable(levels)}\n   {printable(f'{predictions}. {suggestion.reason}')}"


def _json_line(names: Sequence[str], row: Sequence[str]) -> str:
    """A number keeps its spelling, which `json.dumps` would change. An inactive axis is left out."""
    values = (text if _JSON_LITERAL.fullmatch(text) else json.dumps(text) for text in row)
    pairs = (f"{json.dumps(name)}: {text}" for name, text in zip(names, values, strict=True) if text != '""')
    return f"{{{', '.join(pairs)}}}\n"
