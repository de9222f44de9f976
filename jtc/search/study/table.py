"""`trials.csv`: a copy of a study for people and spreadsheets. jtc never reads it back."""

import csv
import io
import itertools
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jtc.io import files
from jtc.io.text import inert
from jtc.study_database import Record

FILE = "trials.csv"
FIRST_COLUMNS = ("trial", "state")
_MOST_VALUE_COLUMNS = 200  # A command may report under new names in every trial.


def spelt(level: Any) -> str:
    """Text as it is, and any other level as JSON."""
    if isinstance(level, str):
        return level
    try:
        return json.dumps(level, ensure_ascii=False)
    except TypeError:
        return repr(level)


def write(folder: Path, records: Iterable[Record], params: Sequence[str], outcomes: Sequence[str]) -> None:
    """The caller keeps other writers out. Names that only earlier trials have come after the given ones."""
    rows = sorted(records, key=lambda record: record.number)
    params = [*dict.fromkeys(itertools.chain(params, *(record.params for record in rows)))]
    reported = dict.fromkeys(itertools.chain(outcomes, *(record.values for record in rows)))
    values = [name for name in reported if name not in (*FIRST_COLUMNS, *params)][:_MOST_VALUE_COLUMNS]
    note = "note"
    while note in (*params, *values):
        note += "_"

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(inert, [*FIRST_COLUMNS, *params, *values, note]))
    for record in rows:
        is_waiting = record.state == "interrupted"
        writer.writerow(
            [
                record.number,
                "running" if is_waiting else record.state,
                *(inert(spelt(record.params.get(name, ""))) for name in params),
                *(record.values.get(name, "") for name in values),
                "It waits to be run again." if is_waiting else inert(record.note or ""),
            ]
        )
    for draft in folder.glob(f".{FILE}.*.tmp"):  # Left by a process that was killed.
        draft.unlink(missing_ok=True)
    with files.replacing(folder / FILE) as file:
        file.write(text.getvalue().encode(errors="backslashreplace"))
