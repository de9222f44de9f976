"""Reads the sheets of a workbook as text."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import python_calamine

from jtc.errors import InputError
from jtc.io.delimited import MAX_BYTES, Row
from jtc.io.files import existing

SUFFIXES = (".xlsx", ".xlsm", ".xls")
MAX_CELLS = 20_000_000
_ADDRESS = re.compile(rb"""\br=["']([A-Za-z]{1,3})(\d{1,9})["']""")
# A formula that gives empty text has no value either, but its cell is marked as text.
_UNCALCULATED = re.compile(
    rb'<c\b(?![^<>]*\bt="str")[^<>]*?(r="\w+")[^<>]*><f\b[^<>]*>(?:[^<]*</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_ERROR = re.compile(rb'(<c\b[^<>]*) t="e"')
_NO_VALUE = "\ue000"  # For private use, so in no real cell.


def sheets(path: Path) -> dict[str, list[Row]]:
    """The rows of each visible sheet that has any. Each part of a merged cell has its value."""
    try:
        with _opened(existing(path)) as file, python_calamine.CalamineWorkbook.from_filelike(file) as book:
            visible = python_calamine.SheetVisibleEnum.Visible
            names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
            found = {
                name: list(_rows(book.get_sheet_by_name(name, load_merged_cells=True))) for name in names
            }
    except (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is damaged, locked with a password, or no workbook: {error}") from error
    return {name: rows for name, rows in found.items() if rows}


def check_calculated(path: Path, rows: Sequence[Row]) -> None:
    """A script that saves a workbook, as with openpyxl, drops the values of its formulas."""
    for number in (number for number, cells in rows if _NO_VALUE in cells):
        raise InputError(
            f"Row {number} of {path} has a formula with no saved value. "
            "To calculate it, open the workbook in a spreadsheet program and save it."
        )


def _opened(path: Path) -> IO[bytes]:
    """A copy in which the cells that calamine would give as blank are text: errors, and bare formulas."""
    too_large = InputError(f"{path} holds more than the limit of {MAX_BYTES // 2**20} MiB.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    if not zipfile.is_zipfile(path):  # As an .xls file is not.
        return path.open("rb")
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy := io.BytesIO(), "w") as changed:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise too_large
        for name in dict.fromkeys(archive.namelist()):
            if name.endswith(".xml"):
                _check_reach(path, part := archive.read(name))
                part = _UNCALCULATED.sub(rb'<c \1 t="str"><v>%b</v></c>' % _NO_VALUE.encode(), part)
                changed.writestr(name, _ERROR.sub(rb'\1 t="str"', part))
            else:
                changed.writestr(name, archive.read(name))
    copy.seek(0)
    return copy


def _check_reach(path: Path, part: bytes) -> None:
    """A sheet is held whole, so a small file with one far cell could fill the memory."""
    rows, letters = 0, set()
    for match in _ADDRESS.finditer(part):
        rows = max(rows, int(match[2]))
        letters.add(match[1].upper())
    last = max(letters, key=lambda text: (len(text), text), default=b"")
    if rows * sum((letter - 64) * 26**power for power, letter in enumerate(last[::-1])) > MAX_CELLS:
        raise InputError(
            f"A sheet of {path} reaches to {last.decode()}{rows}, and the limit is {MAX_CELLS:,} "
            "cells. Delete the rows and columns beyond the table."
        )


def _rows(sheet: python_calamine.CalamineSheet) -> Iterator[Row]:
    rows = [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if top < len(rows) and left < len(rows[top]):
            is_banner = top == bottom and sum(map(bool, rows[top])) == 1  # A title, which must stay narrow.
            for row in rows[top : bottom + 1] if not is_banner else ():
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
    margin = sheet.start[1] if sheet.start else 0
    return ((number, row[margin:]) for number, row in enumerate(rows, start=1) if any(row))


def _text(cell: Any) -> str:
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15
    return str(int(cell) if is_whole else cell).strip()
