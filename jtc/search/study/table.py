"""`trials.csv`: a copy of a study for people and spreadsheets, and what they type into it."""

import csv
import itertools
import json
import math
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from jtc.io import delimited, files
from jtc.io.text import inert, printable
from jtc.study_database import Record

FILE = "trials.csv"
FIRST_COLUMNS = ("trial", "state")
_WAITING = "It waits to be run again."
_MOST_VALUE_COLUMNS = 200  # A command may report under new names in every trial.
Row = dict[str, str]


def spelt(level: Any) -> str:
    """Text as it is, and any other level as JSON."""
    if isinstance(level, str):
        return level
    try:
        return json.dumps(level, ensure_ascii=False)
    except TypeError:
        return repr(level)


def rows_of(records: Iterable[Record], params: Sequence[str], outcomes: Sequence[str]) -> list[list[str]]:
    """The header, and a row for each trial. Names that only earlier trials have come after the given ones."""
    rows = sorted(records, key=lambda record: record.number)
    params = [*dict.fromkeys(itertools.chain(params, *(record.params for record in rows)))]
    reported = dict.fromkeys(itertools.chain(outcomes, *(record.values for record in rows)))
    values = [name for name in reported if name not in (*FIRST_COLUMNS, *params)][:_MOST_VALUE_COLUMNS]
    note = "note"
    while note in (*params, *values):
        note += "_"

    return [[*map(inert, [*FIRST_COLUMNS, *params, *values, note])]] + [
        [
            str(record.number),
            "running" if record.state == "interrupted" else record.state,
            *(inert(spelt(record.params.get(name, ""))) for name in params),
            *(str(record.values.get(name, "")) for name in values),
            _WAITING if record.state == "interrupted" else inert(record.note or ""),
        ]
        for record in rows
    ]


def write(path: Path, rows: Iterable[Sequence[str]], is_spare: bool) -> str:
    """Gives the checksum of what it wrote. The caller keeps other writers out."""
    for draft in path.parent.glob(f".{FILE}.*.tmp"):  # Left by a process that was killed.
        draft.unlink(missing_ok=True)
    with files.replacing(path, lambda _: is_spare) as draft:
        with draft.open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
            csv.writer(file).writerows(rows)
        return files.checksum(draft)


def news(path: Path, fresh: Sequence[list[str]]) -> list[tuple[Row, Row]]:
    """The file's rows that have a cell which the `fresh` ones lack, each with the fresh row of its trial."""
    try:
        header, *rows = (cells for _, cells in delimited.read_rows(path)[0])
    except ValueError:  # Absent, empty or not a table: all of it is news.
        return [({}, {})]
    by_trial = {row[0]: dict(zip(fresh[0], row, strict=True)) for row in fresh[1:]}
    found: list[tuple[Row, Row]] = [] if len({*header} & {*fresh[0]}) == len(header) else [({}, {})]
    for row in rows:
        theirs = dict(itertools.zip_longest(header, row, fillvalue=""))
        ours = by_trial.get(theirs.get("trial", ""), {})
        outdated = {("state", "running"), (fresh[0][-1], _WAITING)}
        if any(cell not in ("", ours.get(name, "").strip()) for name, cell in theirs.items() - outdated):
            found.append((theirs, ours))
    return found


def tell_commands(
    folder: Path, changed: Iterable[tuple[Row, Row]], params: Sequence[str], outcomes: Sequence[str]
) -> Iterator[str]:
    """What records the results among the `news`. A row with other parameters is not its trial's result."""
    for theirs, ours in changed:
        differing = {name for name in ours if not _is_alike(theirs.get(name, ""), ours[name])}
        told = [f"{name}={theirs.get(name) or 'VALUE'}" for name in outcomes]
        if theirs.get("state", "").lower() == "failed" and "state" in differing:
            told = ["--failed=by hand"]
        elif not any(theirs.get(name) for name in differing & {*outcomes}):
            continue
        if differing.isdisjoint(params):
            force = ["--force"] * (ours["state"] != "running")
            yield printable(
                shlex.join(["jtc", "tell", str(folder), f"--trial={ours['trial']}", *force, *told])
            )


def _is_alike(cell: str, ours: str) -> bool:
    """A spreadsheet saves true as TRUE, rounds numbers, and may give them a decimal comma."""
    try:
        return math.isclose(float(cell.replace(",", ".")), float(ours), rel_tol=1e-6)
    except ValueError:
        return cell.lower() == ours.strip().lower()
