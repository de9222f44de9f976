"""The one reader of delimited text. It decides the encoding, the separator and the header.

Cells stay text because a reader that guesses types turns the level `None` into a gap and `007` into 7.
"""

import codecs
import collections
import contextlib
import csv
import dataclasses
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import clevercsv

from jtc.errors import InputError, listing, needing
from jtc.io import parsing
from jtc.io.files import PathLike, existing

MAX_BYTES = 2**28
_SNIFFED_CHARACTERS, _SNIFFED_LINES = 2**16, 50
_OPENING_BYTES = 2**24
_END = "\uffff"
_NUMBERS = ("0", "0.0")  # As `_form` gives them.

Row = tuple[int, list[str]]  # Its number and its cells.


@dataclasses.dataclass(frozen=True)
class TextTable:
    """`row_numbers` are those that a spreadsheet shows."""

    columns: list[str]
    rows: list[list[str]]
    row_numbers: list[int]
    separator: str = ","
    header_row: int = 0

    def find(self, name: str) -> str:
        """The column called `name`, in any letter case."""
        alike = [known for known in self.columns if known.casefold() == name.strip().casefold()]
        matches = [known for known in alike if known == name] or alike
        if len(matches) != 1:
            problem = "More than one column is called" if matches else "There is no column"
            raise InputError(f"{problem} {name!r}. The columns are: {self.listing()}.")
        return matches[0]

    def listing(self) -> str:
        return listing(filter(None, self.columns), 100)

    def column(self, name: str) -> list[str]:
        place = self.columns.index(self.find(name))
        return [row[place] for row in self.rows]

    def decimal_mark(self) -> str | None:
        """The first rows', for a column such as 3, 12, 1.500 that does not show its own."""
        shown = parsing.decimal_mark_of([cell for row in self.rows[:200] for cell in row])
        return shown or (parsing.EITHER_MARK if self.separator == ";" else None)


def read_table(path: PathLike) -> TextTable:
    """A table with a header. Titles above the header, and empty rows, are passed over."""
    if is_parquet(path):
        return _read_parquet(Path(path))
    return table_of(path, *read_rows(path))


def read_rows(path: PathLike) -> tuple[list[Row], str]:
    """Every row that is not empty, and the separator."""
    text = read_text(path)
    separator = _dialect(path, text)[0]
    return list(_rows(path, text, separator)), separator


def read_opening(path: Path) -> tuple[TextTable, str]:
    """The header and the first rows that are as wide, of a table of any size; and its encoding."""
    with path.open("rb") as file:
        data = file.read(_OPENING_BYTES) + file.readline()
        if data.startswith(codecs.BOM_UTF16_LE):  # A line ends in the middle of a character.
            data += file.read(len(data) % 2)
    text, encoding = _decode(path, data)
    separator, quoting = _dialect(path, text)
    rows = [*itertools.islice(_rows(path, text, separator, **quoting), _SNIFFED_LINES)]
    start, width = _header(path, rows)
    body = {number: cells[:width] for number, cells in rows[start + 1 :] if len(cells) >= width}
    header_row, columns = rows[start]
    return TextTable(columns[:width], list(body.values()), list(body), separator, header_row), encoding


def read_lines(path: Path) -> Iterator[Row]:
    """The lines of a file that may have no header, one at a time, since ten million would fill the memory."""
    if is_parquet(path):
        table = _read_parquet(path)
        return zip([0, *table.row_numbers], [table.columns, *table.rows], strict=True)
    text = read_text(path)
    return _rows(path, text, _dialect(path, text)[0], by_line=True)


def read_text(path: PathLike) -> str:
    """A text file in UTF-8, UTF-16 or Windows-1252."""
    return _decode(path, _checked(Path(path)).read_bytes())[0]


def is_parquet(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".parquet", ".pq")


def duckdb_path(path: Path) -> str:
    """DuckDB takes a name as a pattern, so this escapes its wildcards."""
    return re.sub(r"([*?[])", r"[\1]", str(path.resolve()))


def _decode(path: PathLike, data: bytes) -> tuple[str, str]:
    """The text and its encoding."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf_16",) if is_wide else ("utf_8", "cp1252"):
        with contextlib.suppress(UnicodeDecodeError):
            if "\0" not in (text := data.decode(encoding)):
                return re.sub("\r\n?", "\n", text.removeprefix("\ufeff")), encoding
    raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV.")


def _dialect(path: PathLike, text: str) -> tuple[str, dict[str, Any]]:
    """The separator, and how cells are quoted. DuckDB's sniffer often takes a decimal comma for the first."""
    if (Path(path).suffix.lower() == ".tsv" and "\t" in text) or not text.strip():
        return "\t", {}
    lines = text[:_SNIFFED_CHARACTERS].splitlines(keepends=True)
    comments = sum(1 for _ in itertools.takewhile(lambda line: line.startswith("#"), lines[:-1]))
    sample = "".join(lines[comments:][:_SNIFFED_LINES])
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    if dialect is None:
        raise InputError(f"Cannot tell whether commas, semicolons or tabs separate the cells of {path}.")
    quoting = {"quotechar": dialect.quotechar or '"', "escapechar": dialect.escapechar or None}
    return dialect.delimiter or ",", quoting


def _rows(path: PathLike, text: str, separator: str, by_line: bool = False, **quoting: Any) -> Iterator[Row]:
    """The rows that are not empty, numbered as in a spreadsheet or `by_line`.

    Lines have no fixed width to betray a stray quote, so their quoting is strict. A table's may be padded.
    """
    source = io.StringIO(f"{text}\n{_END}")  # A quote left open swallows the end mark.
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=by_line, **quoting)
    number = 1
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                raise csv.Error("a quote is never closed")
            if any(stripped := [cell.strip() for cell in cells]):
                yield number, stripped
            number = reader.line_num + 1 if by_line else number + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, {'line' if by_line else 'row'} {number}: {error}. A cell that begins with a quotation "
            "mark must end with one, and double any inside."
        ) from error


def _width(cells: list[str]) -> int:
    return max(place for place, cell in enumerate(cells) if cell) + 1


def _header(path: PathLike, rows: list[Row]) -> tuple[int, int]:
    """Which of the rows is the header, and its width."""
    if not rows:
        raise InputError(f"{path} is empty.")
    widths = [_width(cells) for _, cells in rows]
    # A title is narrower than the rows of the table. Of equally common widths, the table has the largest.
    counts = collections.Counter(widths)
    usual = max(counts, key=lambda width: (counts[width], width))
    # A comment may be as wide. A header may begin with # too, but then numbers follow it.
    first = next((index for index, (_, cells) in enumerate(rows) if not cells[0].startswith("#")), 0)
    if widths[first] < usual or any(_form(cell) in _NUMBERS for cell in rows[first][1]):
        first = max(first - 1, 0) if widths[first - 1] >= usual else 0
    start = next(index for index in range(first, len(rows)) if widths[index] >= usual)
    # A header that lacks some names is narrower too, but it has words above numbers.
    above, below = rows[max(start - 1, 0)][1], rows[start][1]
    is_named = [_form(top) == "a" for top, cell in zip(above, below, strict=False) if _form(cell) in _NUMBERS]
    if start > first and sum(is_named) > max(len(is_named) / 2, 1):
        return start - 1, min(len(above), widths[start])
    return start, widths[start]


def table_of(path: PathLike, rows: list[Row], separator: str, may_end_early: bool = False) -> TextTable:
    """If rows `may_end_early`, one does unless its last cell shows that it has lost one in the middle."""
    start, width = _header(path, rows)
    is_short = may_end_early and any(len(cells) < width for _, cells in rows[start:])
    full = [cells[:width] for _, cells in rows[start + 1 :] if len(cells) >= width] if is_short else []
    forms = [{*map(_form, cells)} for cells in zip(*full, strict=True)]
    header_row, columns = rows[start][0], rows[start][1][:width]
    body = {}
    for number, cells in rows[start:]:
        if (
            forms
            and len(cells) < width
            and ([*map(_form, cells)] == ["a"] or _form(cells[-1]) in {"", *forms[len(cells) - 1]})
        ):
            cells = cells + [""] * (width - len(cells))
        if len(cells) < width or any(cells[width:]):
            raise InputError(
                f"Row {number} of {path} has {_width(cells)} cells, but the header in row {header_row} "
                f"has {width}."
            )
        if (kept := cells[:width]) != columns:  # Joined files repeat the header.
            body[number] = kept
    return TextTable(columns, list(body.values()), list(body), separator, header_row)


def _form(cell: str) -> str:
    """Tells whole numbers, other numbers and words apart."""
    return "0" if cell.isdecimal() else "0.0" if re.fullmatch(r"[-+.,\deE]+", cell) else cell and "a"


def _read_parquet(path: Path) -> TextTable:
    with needing("parquet", "Reading Parquet"):
        import duckdb
    with duckdb.connect() as connection:
        try:
            table = connection.read_parquet(duckdb_path(_checked(path)))
            if len(table) * len(table.columns) > MAX_BYTES // 4:
                raise InputError(f"{path} has more than {MAX_BYTES // 4:,} cells.")
            rows = table.project("coalesce(CAST(COLUMNS(*) AS VARCHAR), '')").fetchall()
        except duckdb.Error as error:
            raise InputError(f"Cannot read {path} as Parquet: {str(error).splitlines()[0]}") from error
        return TextTable(table.columns, list(map(list, rows)), list(range(1, len(rows) + 1)))


def _checked(path: Path) -> Path:
    if existing(path).stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB.")
    return path
