"""Reads a CSV, TSV or Parquet file's cells as text, and finds the numbers in them.

Cells stay text because a reader that guesses types turns the level `None` into a gap and `007` into 7.
"""

import collections
import csv
import dataclasses
import decimal
import io
import math
import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import charset_normalizer
import clevercsv
import duckdb

from jtc.errors import InputError

MAX_BYTES = 2**28
# In place of a decimal mark: where semicolons separate the cells, 1.500 may well be fifteen hundred.
EITHER_MARK = "?"
_SNIFFED_CHARACTERS = 2**16
_END = "\uffff"
_MISSING = {"", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-"}

PathLike = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class TextTable:
    """`row_numbers` are those that a spreadsheet shows."""

    columns: list[str]
    rows: list[list[str]]
    row_numbers: list[int]
    separator: str = ","

    def find(self, name: str) -> str:
        """The column called `name`, in any letter case."""
        alike = [known for known in self.columns if known.casefold() == name.strip().casefold()]
        matches = [known for known in alike if known == name] or alike
        if len(matches) != 1:
            problem = "More than one column is called" if matches else "There is no column"
            shown = ", ".join(filter(None, self.columns[:100]))
            raise InputError(f"{problem} {name!r}. The columns are: {shown}.")
        return matches[0]

    def column(self, name: str) -> list[str]:
        at = self.columns.index(self.find(name))
        return [row[at] for row in self.rows]

    def decimal_mark(self) -> str | None:
        """The first rows', for a column such as 3, 12, 1.500 that does not show its own."""
        shown = decimal_mark_of([cell for row in self.rows[:200] for cell in row])
        return shown or (EITHER_MARK if self.separator == ";" else None)


def read_table(path: PathLike) -> TextTable:
    """A table with a header. Titles above the header, and empty rows, are passed over."""
    if Path(path).suffix.lower() in (".parquet", ".pq"):
        return _read_parquet(Path(path))
    delimiter, records = _split(path)
    widths = [max(at for at, cell in enumerate(cells) if cell) + 1 for _, cells in records]
    # A title is narrower than the rows of the table. Of equally common widths, the table has the largest.
    counts = collections.Counter(widths)
    usual = max(counts, key=lambda width: (counts[width], width))
    start = next(at for at, width in enumerate(widths) if width >= usual)
    columns = records[start][1][: widths[start]]
    for (number, cells), width in zip(records[start:], widths[start:], strict=True):
        if not width <= len(columns) <= len(cells):
            raise InputError(
                f"Row {number} of {path} has {width} cells, but the header in row {records[start][0]} "
                f"has {len(columns)}."
            )
    body = [(number, cells[: len(columns)]) for number, cells in records[start + 1 :]]
    body = [(number, cells) for number, cells in body if cells != columns]  # Joined files repeat the header.
    return TextTable(columns, [cells for _, cells in body], [number for number, _ in body], delimiter)


def _split(path: PathLike) -> tuple[str, list[tuple[int, list[str]]]]:
    text, records, number = read_text(path), [], 0
    # A quote left open swallows the end mark. `strict` would also refuse padding after a quoted cell.
    reader = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=separator(text), skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, start=1):
            if any(stripped := [cell.strip() for cell in cells]):
                records.append((number, stripped))
    except csv.Error as error:
        raise InputError(f"Cannot read row {number + 1} of {path}: {error}.") from error
    if records.pop()[1] != [_END]:
        raise InputError(f"Row {number} of {path} opens a quote that is never closed.")
    if not records:
        raise InputError(f"{path} is empty.")
    return reader.dialect.delimiter, records


def read_text(path: PathLike) -> str:
    """A text file in UTF-8, UTF-16 or Windows-1252."""
    _check_size(Path(path))
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=1.0)
    # Its own ranking can prefer Windows-1252 for a short file that is valid UTF-8.
    match = min(matches, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if match is None or "\0" in str(match):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV.")
    return re.sub("\r\n?", "\n", str(match).removeprefix("\ufeff"))


def duckdb_path(path: Path) -> str:
    """DuckDB takes a name as a pattern, so this escapes its wildcards."""
    return re.sub(r"([*?[])", r"[\1]", str(path.resolve()))


def separator(text: str) -> str:
    """Found by CleverCSV: DuckDB's sniffer often takes a decimal comma for the separator."""
    sample = "".join(text[:_SNIFFED_CHARACTERS].splitlines(keepends=True)[:50])
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    if dialect is None:
        raise InputError("Cannot tell whether commas, semicolons or tabs separate the cells.")
    return dialect.delimiter or ","


def numbers(cells: Sequence[str], decimal_mark: str | None = None, column: str = "") -> list[float | None]:
    """A column's numbers: NaN for a blank or "NA", and None for other text. 93% is 0.93.

    `decimal_mark` settles 1,234 and 1.234 where the column itself does not.
    """
    distinct = dict.fromkeys(cells)
    mark = decimal_mark_of(list(distinct)) or decimal_mark
    try:
        parsed = {cell: _number(unicodedata.normalize("NFKC", cell), mark) for cell in distinct}
    except InputError as error:
        raise InputError(f"In the column {column}, {error}") if column else error from None
    return [parsed[cell] for cell in cells]


def outline(name: str) -> str:
    """Equal for names that look alike, and so may be one name typed in two ways."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def decimal_mark_of(cells: Sequence[str]) -> str | None:
    """ "." or ",": the mark of most of the cells that are numbers under only one of them."""
    point, comma = ({cell for cell in cells if _NUMBER[mark].fullmatch(cell)} for mark in ".,")
    return None if point == comma else "." if len(point) >= len(comma) else ","


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{other}'’ \xa0\u202f]\d{{3}})+|\d+"
    return re.compile(
        rf"[-+−]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d{{1,3}})?\s?%?", re.ASCII
    )


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def _number(cell: str, mark: str | None) -> float | None:
    if cell.casefold() in _MISSING:
        return math.nan
    if re.fullmatch(r"[-+]?inf(inity)?", cell, re.IGNORECASE):
        return float(cell)
    point = "," if mark == "," else "."
    if not _NUMBER[point].fullmatch(cell):
        return None
    if mark != point and "," in cell:
        raise InputError(
            f"{cell!r} may have a decimal comma or a thousands separator. Write it without a comma."
        )
    if mark == EITHER_MARK and "." in cell:
        raise InputError(
            f"{cell!r} may have a decimal point or a thousands separator. Drop the point, or add a decimal."
        )
    plain = re.sub(rf"[^-+\deE{point}]", "", cell.replace("−", "-")).replace(",", ".")
    return float(decimal.Decimal(plain).scaleb(-2) if cell.endswith("%") else plain)


def _read_parquet(path: Path) -> TextTable:
    _check_size(path)
    with duckdb.connect() as connection:
        try:
            table = connection.read_parquet(duckdb_path(path))
            if len(table) * len(table.columns) > MAX_BYTES // 4:
                raise InputError(f"{path} has more than {MAX_BYTES // 4:,} cells.")
            rows = table.project("coalesce(CAST(COLUMNS(*) AS VARCHAR), '')").fetchall()
        except duckdb.Error as error:
            raise InputError(f"Cannot read {path} as Parquet: {str(error).splitlines()[0]}") from error
        return TextTable(table.columns, list(map(list, rows)), list(range(1, len(rows) + 1)))


def _check_size(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB.")
