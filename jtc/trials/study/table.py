"""`trials.csv`: a copy of a study for people and spreadsheets, and what they type into it."""

import csv
import itertools
import json
import math
import shlex
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from jtc.errors import InputError
from jtc.io import delimited, files
from jtc.io.text import inert, printable
from jtc.redaction import redacted
from jtc.trials.trial import Trial

FILE, CURVES = "trials.csv", "curves.csv"
FIRST_COLUMNS = ("trial", "state")
_WAITING = "It waits to be run again."
_MOST_VALUE_COLUMNS = 200  # A command may report under new names in every trial.
News = list[tuple[dict[str, str], dict[str, str]]]  # A row of the file, and the study's row of that trial.


def spelt(level: Any) -> str:
    """Text as it is, and any other level as JSON."""
    if isinstance(level, str):
        return level
    try:
        return json.dumps(level, ensure_ascii=False)
    except TypeError:
        return repr(level)


def rows_of(trials: Iterable[Trial], params: Sequence[str], outcomes: Sequence[str]) -> list[list[str]]:
    """The header, and a row for each trial. Names that only earlier trials have come after the given ones."""
    rows = sorted(trials, key=lambda trial: trial.number)
    params = [*dict.fromkeys(itertools.chain(params, *(trial.params for trial in rows)))]
    reported = dict.fromkeys(itertools.chain(outcomes, *(trial.values for trial in rows)))
    values = [name for name in reported if name not in (*FIRST_COLUMNS, *params)][:_MOST_VALUE_COLUMNS]
    note = "note"
    while note in (*params, *values):
        note += "_"

    return [[*map(inert, [*FIRST_COLUMNS, *params, *values, note])]] + [
        [
            str(trial.number),
            "running" if trial.state == "interrupted" else trial.state,
            *(inert(spelt(trial.params.get(name, ""))) for name in params),
            *(str(trial.values.get(name, "")) * trial.has_ended for name in values),
            _WAITING if trial.state == "interrupted" else inert(trial.note or ""),
        ]
        for trial in rows
    ]


def write(path: Path, rows: Iterable[Sequence[str]], is_spare: bool) -> str:
    """Gives the checksum of what it wrote. The caller keeps other writers out."""
    for draft in path.parent.glob(".*.csv.*.tmp"):  # Left by a process that was killed.
        draft.unlink(missing_ok=True)
    with files.replacing(path, lambda _: is_spare) as draft:
        with draft.open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
            csv.writer(file).writerows(rows)
        return files.checksum(draft)


def write_curves(folder: Path, trials: Iterable[Trial], step_name: str, target: str) -> None:
    with files.output(folder / CURVES) as draft, draft.open("x", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(inert, ["trial", step_name, target]))
        for trial in sorted(trials, key=lambda trial: trial.number):
            writer.writerows((trial.number, *point) for point in trial.curve.items())


def news(path: Path, fresh: Sequence[list[str]]) -> News:
    """The file's rows that have a cell which the `fresh` ones lack, other than a secret that they hide."""
    try:
        rows = [cells for _, cells in delimited.read_rows(path)[0]]
        header = rows.pop(["trial" in map(str.lower, row) for row in rows].index(True))
    except ValueError:  # Absent, empty or not this table: all of it is news.
        return [({}, {})]
    spellings = {name.lower(): name for name in fresh[0]} | {name: name for name in fresh[0]}
    names = [spellings.get(name) or spellings.get(name.lower(), name) for name in header]
    by_trial = {row[0]: dict(zip(fresh[0], row, strict=True)) for row in fresh[1:]}
    outdated = {("state", "running"), ("state", "planned"), (fresh[0][-1], _WAITING)}
    found: News = [] if len({*header} & {*fresh[0]}) == len(header) else [({}, {})]
    for row in rows:
        cells = [*itertools.zip_longest(names, row, fillvalue="")]
        ours = by_trial.get(dict(cells).get("trial", ""), {})
        pairs = ((cell, ours.get(name, "").strip()) for name, cell in {*cells} - outdated)
        if any(cell not in ("", known) and redacted(cell) != known for cell, known in pairs):
            found.append((dict(cells), ours))
    return found


def check_none_lost(folder: Path, changed: News, known: Container[int]) -> None:
    """Going on would run a lost trial again, and might give its number to another."""
    for number in (row.get("trial", "") for row, _ in changed):
        if number.isdecimal() and int(number) not in known:
            raise InputError(
                f"{folder / FILE} has trial {number}, which study.db lacks. Restore study.db, or rename "
                f"{FILE} to go on without that trial. `jtc suggest` can also go on from {FILE} itself."
            )


def tell_commands(
    folder: Path, changed: News, params: Sequence[str], outcomes: Sequence[str]
) -> Iterator[str]:
    """What records the results among the `news`. A row with other parameters is not its trial's result."""
    for theirs, ours in changed:
        typed = {name for name in ours if theirs.get(name) and not _is_alike(theirs[name], ours[name])}
        if typed & {*outcomes} and typed.isdisjoint(params):
            flags = [f"--trial={ours['trial']}", *["--force"] * (ours["state"] not in ("running", "planned"))]
            names = (
                name for name in [*ours][2:-1] if name in outcomes or (ours[name] and name not in params)
            )
            told = (f"{name}={theirs.get(name) or ours[name] or 'VALUE'}" for name in names)
            yield printable(shlex.join(["jtc", "tell", str(folder), *flags, *told]))


def _is_alike(cell: str, ours: str) -> bool:
    """A spreadsheet saves true as TRUE, rounds numbers, and may give them a decimal comma."""
    try:
        return math.isclose(float(cell.replace(",", ".")), float(ours), rel_tol=1e-6)
    except ValueError:
        return cell.lower() == ours.strip().lower()
