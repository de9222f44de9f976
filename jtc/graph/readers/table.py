"""A plain table as a graph: each column links the row's subject to its cell, or describes the subject."""

import dataclasses
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from jtc.errors import InputError, check_choice, check_count, check_number
from jtc.graph.graph import MAX_WEIGHT, Builder
from jtc.graph.names import whole
from jtc.graph.readers import cells
from jtc.graph.readers.source import Source
from jtc.io import delimited
from jtc.io.parsing import is_missing

KINDS = ("link", "id", "number", "text", "date", "weight", "ignore")
_MOSTLY = 0.8
_MOST_WORDS_IN_A_NAME = 6
_QUANTITY = re.compile(
    r"(^|[\W_]|(?=[A-Z][a-z]))(?i:(amount|price|cost|value|total|budget|revenue|salary|usd|eur"
    r"|count|quantity|qty|size|area|length|weight|population|age|year|date|time|days|hours|duration|score"
    r"|rating)s?( ?\(.*\))?$)|^(?i:n|num|number.of)[ _]"
)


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
        is_code = cells.ID_HEADING.search(self.name) or any(re.fullmatch(r"0\d+", text) for text in filled)
        if not is_code and sum(number is not None for number in self._amounts(filled)) > enough:
            return "number"
        words = sum(len(text.split()) for text in filled)
        return "text" if words > _MOST_WORDS_IN_A_NAME * len(filled) else "link"

    def ids(self) -> list[str]:
        """Its filled cells, if all are whole numbers."""
        filled = [whole(text) for text in self.texts if not is_missing(text)]
        return filled if all(map(str.isdecimal, filled)) else []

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


def _without_totals(source: Source) -> delimited.TextTable:
    """A total is certain where it leaves a gap and gives a column's sum."""
    table, kept, doubtful = delimited.read_table(source.path), {}, {}
    heading, mark = cells.plain(table.columns), "." if table.decimal_mark() in (None, ".") else ","
    for number, row in zip(table.row_numbers, table.rows, strict=True):
        # In any language, a closing total has one label, and gaps.
        is_bare = row is table.rows[-1] and "" in row and sum(not cells.is_figure(c) for c in row if c) <= 1
        if number not in source.lines and (cells.names_total(row) or is_bare):
            doubtful[number] = row
        elif source.lines.get(number, "skip" if cells.plain(row) == heading else "keep") == "keep":
            kept[number] = row
    columns = [cells.amounts(column, mark) for column in zip(*kept.values(), strict=True)] if doubtful else []
    sums = [sum(x for x in column if x and x == x) for column in columns]
    for number, row in [*doubtful.items()]:
        pairs = zip(cells.amounts(row, mark), sums, strict=False)
        is_sum = len(kept) > 1 and any(figure and math.isclose(figure, sum_) for figure, sum_ in pairs)
        is_total = cells.names_total(row)
        if is_total and is_sum and "" in row:
            del doubtful[number]
        elif not (is_total or is_sum):
            kept[number] = doubtful.pop(number)
    source.ask_about(doubtful, "a total")
    return dataclasses.replace(table, rows=[*kept.values()], row_numbers=[*kept])


def _guessed_kind(source: Source, column: Column, number: int, taken: set[str]) -> str:
    """Whole numbers may be ids, and may be `taken` as the ids of other things."""
    kind, ids = column.kind(), column.ids()
    ways = {"they name things": "link"}
    if is_taken := not taken.isdisjoint(ids):
        ways = {"they name things of their own": "id", "they name what they do in other columns": "link"}
    # Ids come again, or have one length.
    are_like_ids = is_taken or len({*ids}) < len(ids) or (len({*map(len, ids)}) == 1 and len(ids[0]) > 3)
    if kind == "number" and are_like_ids and not _QUANTITY.search(column.name):
        ways["they are quantities"] = "number"
    elif not (kind == "link" and is_taken):
        return kind
    answers = {meaning: {number: way} for meaning, way in ways.items()}
    raise source.doubt(f"what are the numbers in {column.name}, such as {ids[0]}?", answers)


def add(builder: Builder, source: Source, subject: str | None, given: Mapping[str, str]) -> None:
    """Each entity has its column's name as a type. The first column of dates dates the row's links."""
    path, table = source.path, _without_totals(source)
    check_count(f"A column of {path}", max(source.columns, default=1), most=len(table.columns))
    given = {**given, **{table.columns[number - 1]: kind for number, kind in source.columns.items()}}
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
    taken = {*subjects.ids()}.union(*(columns[name].ids() for name in kinds if kinds[name] == "link"))
    for name in [name for name in columns if name not in kinds]:
        kinds[name] = _guessed_kind(source, columns[name], table.columns.index(name) + 1, taken)
        taken.update(columns[name].ids() if kinds[name] == "link" else ())

    weighing, dating = ([columns[n] for n in kinds if kinds[n] == kind] for kind in ("weight", "date"))
    if len(weighing) > 1:
        raise InputError(f"Only one column can be the weight, not {weighing[0].name} and {weighing[1].name}.")
    nothing = [None] * len(table.rows)
    weights = weighing[0].weights() if weighing else nothing
    dates = dating[0].texts if dating else nothing
    if dating:
        dating[0].converted(cells.days, dating[0].texts)

    for name, column in columns.items():
        if kinds[name] in ("link", "id"):
            are_ids = bool(column.ids())
            for entity, text, weight, date in zip(subjects.texts, column.texts, weights, dates, strict=True):
                if text and not (are_ids and is_missing(text)):
                    object_ = f"{name}:{whole(text)}" if kinds[name] == "id" else text
                    builder.link(entity, name, object_, weight, date)
                    builder.type(object_, name)
        elif column not in (*weighing, *dating[:1]) and kinds[name] != "ignore":
            for entity, value in zip(subjects.texts, column.literals(kinds[name]), strict=True):
                builder.literal(entity, name, value)
    for entity in subjects.texts:
        builder.type(entity, subjects.name)
