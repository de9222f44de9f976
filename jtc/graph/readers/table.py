"""A plain table as a graph: each column links the row's subject to its cell, or describes the subject."""

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from jtc.errors import InputError, check_choice, check_number
from jtc.graph.graph import MAX_WEIGHT, Builder
from jtc.graph.readers import cells
from jtc.io.delimited import TextTable
from jtc.io.parsing import is_missing

KINDS = ("link", "number", "text", "date", "weight", "ignore")
_MOSTLY = 0.8
_MOST_WORDS_IN_A_NAME = 6


@dataclasses.dataclass(frozen=True)
class Column:
    path: Path
    name: str
    texts: Sequence[str]
    rows: Sequence[int]
    decimal_mark: str | None = None

    def kind(self) -> str:
        filled = [text for text in self.texts if not is_missing(text)]
        enough = _MOSTLY * len(filled)
        if sum(map(cells.looks_like_date, filled)) > enough:
            return "date"
        is_code = any(re.fullmatch(r"0\d+", text) for text in filled)
        if not is_code and sum(number is not None for number in self._amounts(filled)) > enough:
            return "number"
        words = sum(len(text.split()) for text in filled)
        return "text" if words > _MOST_WORDS_IN_A_NAME * len(filled) else "link"

    def literals(self, kind: str) -> Sequence[Any]:
        """In a column of numbers or dates, a cell that is neither one nor missing is kept as text."""
        if kind == "number":
            numbers = zip(self.texts, self._amounts(self.texts), strict=True)
            return [text if number is None else number for text, number in numbers]
        return self.converted(_days_or_text, self.texts) if kind == "date" else self.texts

    def weights(self) -> list[float | None]:
        return self.converted(_checked_weight, self.literals("number"))

    def converted(self, convert: Callable[[Any], Any], values: Sequence[Any]) -> list[Any]:
        """An error names its row."""
        converted = []
        for row, value in zip(self.rows, values, strict=True):
            try:
                converted.append(convert(value))
            except InputError as error:
                raise InputError(f"{self.path}, row {row}, {self.name}: {error}") from None
        return converted

    def _amounts(self, texts: Sequence[str]) -> list[float | None]:
        try:
            return cells.amounts(texts, self.decimal_mark)
        except InputError as error:
            raise InputError(f"{self.path}, {self.name}: {error}") from None


def _days_or_text(text: str) -> float | str:
    return cells.days(text) if cells.looks_like_date(text) or is_missing(text) else text


def _checked_weight(weight: Any) -> float | None:
    if weight != weight:  # NaN, from a missing value.
        return None
    check_number("The weight", weight, least=0, most=MAX_WEIGHT)
    return weight


def add(
    builder: Builder, path: Path, table: TextTable, subject: str | None, given: Mapping[str, str]
) -> None:
    """Each entity has its column's name as a type. The first column of dates dates the row's links."""
    names = [name for name in table.columns if name]  # A column without a name holds row numbers.
    mark = table.decimal_mark()
    columns = {name: Column(path, name, table.column(name), table.row_numbers, mark) for name in names}
    subjects = columns.pop(table.find(subject or names[0]))
    if "" in subjects.texts:
        raise InputError(f"{path}, row {subjects.rows[subjects.texts.index('')]}: {subjects.name} is blank.")
    for kind in given.values():
        check_choice("kind of column", kind, KINDS)
    kinds = {table.find(name): kind for name, kind in given.items()}
    if kinds.pop(subjects.name, "link") != "link":
        raise InputError(f"{subjects.name} is the subject column of {path}. Name another as the subject.")
    kinds |= {name: column.kind() for name, column in columns.items() if name not in kinds}

    weighing, dating = (
        [columns[name] for name in kinds if kinds[name] == kind] for kind in ("weight", "date")
    )
    if len(weighing) > 1:
        raise InputError(f"Only one column can be the weight, not {weighing[0].name} and {weighing[1].name}.")
    nothing = [None] * len(table.rows)
    weights = weighing[0].weights() if weighing else nothing
    dates = dating[0].texts if dating else nothing
    if dating:
        dating[0].converted(cells.days, dating[0].texts)

    for name, column in columns.items():
        if kinds[name] == "link":
            for row in zip(subjects.texts, column.texts, weights, dates, strict=True):
                if row[1]:
                    builder.link(row[0], name, *row[1:])
                    builder.type(row[1], name)
        elif column not in (*weighing, *dating[:1]) and kinds[name] != "ignore":
            for entity, value in zip(subjects.texts, column.literals(kinds[name]), strict=True):
                builder.literal(entity, name, value)
    for entity in subjects.texts:
        builder.type(entity, subjects.name)
