"""A copy of the user's table, with rows for the next runs."""

import collections
import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path

from jtc.errors import InputError
from jtc.io import files
from jtc.io.text import inert
from jtc.tables import reader, records
from jtc.tables.choices import Choices
from jtc.tables.sheet import Cells
from jtc.tables.table import Details


def check_destination(source: Path, out: Path, details: Details) -> None:
    if source.is_dir():
        raise InputError("A study takes its new trials from `jtc ask`, and has no table to copy.")
    if details.sheet.is_matrix:
        raise InputError("A matrix has no place for new rows: its blank cells are the runs to make.")
    allowed = records.SUFFIXES if source.suffix.lower() in records.SUFFIXES else (".csv", ".tsv", ".txt")
    if out.suffix.lower() not in allowed:
        raise InputError(f"A copy of {source.name} is saved as {' or '.join(allowed)}, so rename {out.name}.")
    if files.has_content(out) and not (files.is_own(out) or _has_no_news(out, details)):
        raise InputError(
            f"{out} exists, and may hold results that {source.name} lacks. Choose another --out."
        )


def _has_no_news(copy: Path, details: Details) -> bool:
    """Whether the table has each cell of `copy`, but for those that jtc fills in a new row."""
    try:
        sheet = reader.interpret(copy, list(details.targets), Choices(details.columns))[1].sheet
    except InputError:
        return False
    filled = {*details.columns, *details.constants, *details.implied}
    theirs, ours = (
        collections.Counter(pair for row in text.rows for pair in zip(text.columns, row, strict=True))
        for text in (sheet.text, details.sheet.text)
    )
    return all(name in filled or not cell for name, cell in theirs - ours)


def extended(
    source: Path, out: Path, details: Details, runs: Sequence[tuple[Sequence[str], Sequence[int]]]
) -> bytes:
    """Each of the `runs` is its levels as text, and their indices."""
    rows = [row for run in runs for row in details.sheet.restore(_cells(details, *run))]
    if source.suffix.lower() in records.SUFFIXES:
        return _as_json(source, out, details, rows).encode()
    sheet, saved = details.sheet, list[Sequence[str]]()
    for number, cells in sheet.saved:  # Every row keeps its number.
        saved += [*[[]] * (number - len(saved) - 1), cells]
    added = ([row.get(name, "") for name in sheet.header] for row in rows)
    return as_text([*saved, *added], out, sheet.text.separator)


def as_text(rows: Sequence[Sequence[str]], out: Path, separator: str) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t" if out.suffix.lower() == ".tsv" else separator)
    writer.writerows(map(inert, row) for row in rows)
    # Without the mark, a spreadsheet would take UTF-8 for the machine's own encoding.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


def _cells(details: Details, written: Sequence[str], index: Sequence[int]) -> Cells:
    return {
        **details.constants,
        **{name: by_level.get(index[axis], "") for name, (axis, by_level) in details.implied.items()},
        **dict(zip(details.columns, written, strict=True)),
        **dict.fromkeys(details.targets, ""),
    }


def _as_json(source: Path, out: Path, details: Details, rows: Sequence[Cells]) -> str:
    earlier = records.read(source)
    # A level such as "16" stays a string if it was one.
    known = {(name, records.text(value)): value for record in earlier for name, value in record.items()}
    added = [
        {
            name: known.get((name, row[name]), records.value(row[name]))
            for name in details.sheet.header
            if row.get(name) or name in details.targets
        }
        for row in rows
    ]
    if out.suffix.lower() == ".json":
        return json.dumps([*earlier, *added], ensure_ascii=False, indent=1) + "\n"
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in (*earlier, *added))
