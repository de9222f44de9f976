"""Reads a log of queries and their counts. Its text is parsed, and never run."""

import csv
import itertools
import math
import numbers
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from jtc.cardinality import plans
from jtc.cardinality.fitted import Logged, Skipped, nothing_usable
from jtc.errors import InputError
from jtc.io import delimited, files, parsing
from jtc.sql import postgres, shapes
from jtc.sql.tree import UnsupportedError

MAX_COUNT = 10**15  # Beyond it, double precision no longer holds every whole number.
_TOTALS = ("total", "totals", "sum")


def read(log: Any, layout: plans.Layout | None = None) -> tuple[list[Logged], Skipped]:
    """From files, a table in memory with `query` and `count`, or pairs of them."""
    paths = log if isinstance(log, list | tuple) else [log]
    is_files = all(isinstance(path, str | os.PathLike) for path in paths)
    logged, skipped = [], Skipped()
    entries = itertools.chain(*(_of_file(path, layout) for path in paths)) if is_files else _of_object(log)
    for entry in entries:
        try:
            if isinstance(entry, UnsupportedError):
                raise entry
            logged.append(Logged(entry[0], shapes.parse(entry[0]), entry[1]))
        except UnsupportedError as error:
            skipped[error.reason] += 1
    if not logged:
        raise nothing_usable(skipped)
    return logged, skipped


def _of_file(name: Any, layout: plans.Layout | None) -> Iterator[tuple[str, int] | UnsupportedError]:
    with files.existing(path := Path(postgres.not_address(name))).open("rb") as file:
        start = file.read(2**20).replace(b"\0", b"")  # Whatever the encoding.
    if b'"Node Type"' in start and (found := plans.documents(delimited.read_text(path), path)):
        return (entry for plan in found for entry in plans.counted(plan, layout or plans.Layout({}, {})))
    if b"(cost=" in start and b"count," not in start[:200] and b",count" not in start[:200]:
        raise InputError(f"{path} has plans as text. Write them with EXPLAIN (ANALYZE, FORMAT JSON).")
    limit = csv.field_size_limit(delimited.MAX_BYTES)  # One huge query must not cost the whole log.
    try:
        table = delimited.read_table(path)
    finally:
        csv.field_size_limit(limit)
    texts, cells = table.column("query"), table.column("count")
    return _checked(texts, _counts(cells), cells, (f"row {number} of {path}" for number in table.row_numbers))


def _of_object(log: Any) -> Iterator[tuple[str, int] | UnsupportedError]:
    expected = "A log is a file, a table with the columns query and count, or a list of (query, count)."
    try:
        if hasattr(log, "keys") or hasattr(log, "columns"):
            pairs = list(zip(log["query"], log["count"], strict=True))
        else:
            pairs = [(row["query"], row["count"]) if hasattr(row, "keys") else tuple(row) for row in log]
        texts, given = [text for text, _ in pairs], [count for _, count in pairs]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(expected) from error
    parsed = _counts([str(count) for count in given])
    counts = [x if isinstance(x, numbers.Real) else read for x, read in zip(given, parsed, strict=True)]
    return _checked(texts, counts, given, (f"entry {number} of the log" for number in range(len(texts))))


def _counts(cells: Sequence[str]) -> list[Any]:
    """A count is whole, so 1,500 and 1.500 are both fifteen hundred, unless others have decimals."""
    has_points = any("." in cell for cell in cells)
    mark = parsing.decimal_mark_of(cells) or ("," if has_points else ".")
    return parsing.numbers(cells, mark, "count")


def _checked(
    texts: Sequence[Any], counts: Sequence[Any], given: Sequence[Any], places: Iterable[str]
) -> Iterator[tuple[str, int] | UnsupportedError]:
    for text, count, cell, place in zip(texts, counts, given, places, strict=True):
        if not isinstance(text, str) or not text.strip():
            yield UnsupportedError("no text")
        elif text.casefold() in _TOTALS:  # It would pass for a condition on a boolean column.
            yield UnsupportedError("a total in place of a query")
        elif count is not None and math.isnan(count):
            yield UnsupportedError("no count")
        elif count is None or not 0 <= count <= MAX_COUNT or count != int(count):
            raise InputError(f"The count in {place} must be a whole number from 0 to 10^15, not {cell!r}.")
        else:
            yield text, int(count)
