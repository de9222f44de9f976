"""Brings the shapes in which people keep results to one: a header, and a row for each run."""

import collections
import dataclasses
import itertools
import json
import math
import re
from collections.abc import Sequence
from typing import Any

from jtc.doubts import Doubt
from jtc.errors import InputError, listing
from jtc.io import parsing, quantities
from jtc.io.delimited import TextTable
from jtc.tables import names, records, scores, summaries
from jtc.tables.sheet import Cells, Sheet

_MOST_NESTING, _SAMPLED_ROWS, _MOST_OFFERED = 4, 50, 12
_METRIC_HEADS = names.vocabulary("metric measure measurement variable key statistic quantity name tag")


def with_one_header(sheet: Sheet, targets: Sequence[str]) -> Sheet:
    """Takes in a second header row: names under their groups, or units or types under the names."""
    text = sheet.text
    if len(text.rows) < 3:
        return sheet
    second, body = text.rows[0], text.rows[1 : _SAMPLED_ROWS + 1]
    numeric = [
        place
        for place, cells in enumerate(zip(*body, strict=True))
        if any(cells) and all(_is_number(cell) or scores.is_verdict(cell) for cell in cells)
    ]
    above_numbers = [second[place] for place in numeric]
    said = [cell for cell in above_numbers if not scores.is_verdict(cell)]
    # A run may lack a number in a column or two, as with max_depth=None, but not in all of them.
    is_run = not said or any(map(_is_number, above_numbers))
    is_run = is_run or any(cell and cell == row[place] for row in body for place, cell in enumerate(second))
    if is_run:
        return sheet
    rest: dict[str, Any] = {"rows": text.rows[1:], "row_numbers": text.row_numbers[1:]}
    groups = [*text.columns]
    # A row that has the target is no row of units. Above it is a title with commas, or the groups.
    has_target = {*map(str.casefold, targets)} & ({*map(str.casefold, second)} - {*map(str.casefold, groups)})
    is_distinct = len(set(filter(None, groups))) == len([*filter(None, groups)]) and "params" not in groups
    if is_distinct and not has_target:
        reshaped = sheet.reshaped(f"Row {text.row_numbers[0]} holds units or types.", **rest)
        return dataclasses.replace(reshaped, units=dict(zip(text.columns, second, strict=True)))
    is_optuna = "params" in groups and "state" in groups
    columns = [
        f"{group}_{name}" if name and (is_optuna or second.count(name) > 1) else name or group
        for group, name in zip(groups, second, strict=True)
    ]
    marks = {
        name: True for name, group in zip(columns, groups, strict=True) if names.groups_parameters(group)
    }
    reshaped = sheet.reshaped("The header has two rows.", columns=columns, **rest)
    return dataclasses.replace(reshaped, header=columns, marks={**sheet.marks, **marks})


def with_dicts_spread(sheet: Sheet, axes: Sequence[str]) -> Sheet:
    """A column of dicts becomes a column for each key, unless it is named as an axis."""
    for _ in range(_MOST_NESTING):
        for name, count in collections.Counter(sheet.text.columns).items():
            if count == 1 and name.casefold() not in axes:
                sheet = _spread(sheet, name)
    return sheet


def _spread(sheet: Sheet, name: str) -> Sheet:
    text, place = sheet.text, sheet.text.columns.index(name)
    example = next((row[place] for row in text.rows if not parsing.is_missing(row[place])), "")
    if records.entries(example) is None or names.is_remark(name):
        return sheet
    by_cell = {cell: {} if parsing.is_missing(cell) else records.entries(cell) for cell in text.column(name)}
    found = {cell: entries for cell, entries in by_cell.items() if entries is not None}
    keys = list(dict.fromkeys(key for entries in found.values() for key in entries))
    taken = {column.casefold() for column in text.columns if column != name}
    is_wide = len(keys) > max(200, 10 * max(map(len, found.values())))
    if len(found) < len(by_cell) or is_wide or all(key.casefold() in taken for key in keys):
        return sheet
    # The splits of a record often have the same metrics, and then neither is the plain one.
    siblings = (records.entries(cell) or {} for cell in text.rows[0][:place] + text.rows[0][place + 1 :])
    taken |= {key.casefold() for entries in siblings for key in entries}
    taken |= {column.rpartition(".")[2].casefold() for column in text.columns if "." in column}
    columns = {key: f"{name}.{key}" if key.casefold() in taken else key for key in keys}

    def undo(cells: Cells) -> list[Cells]:
        given = {key: cells[column] for key, column in columns.items() if cells.get(column)}
        values = {key: records.value(cell) for key, cell in given.items()}
        written = json.dumps(values, ensure_ascii=False) if example.startswith('{"') else repr(values)
        if not example.endswith(("}", ")")):
            written = ", ".join(map("=".join, given.items()))
        return [{**cells, name: written}]

    spread = sheet.reshaped(
        f"The column {name} holds {listing(keys)}.",
        undo,
        columns=[*text.columns[:place], *columns.values(), *text.columns[place + 1 :]],
        rows=[
            [*row[:place], *(found[row[place]].get(key, "") for key in keys), *row[place + 1 :]]
            for row in text.rows
        ],
    )
    is_known = names.groups_parameters(name) or names.hint(name) == names.Hint.RESULT
    mark = sheet.marks.get(name, names.groups_parameters(name) if is_known else None)
    marks = {} if mark is None else dict.fromkeys(columns.values(), mark)
    return dataclasses.replace(spread, marks={**sheet.marks, **marks})


def looks_like_matrix(text: TextTable) -> bool:
    """Whether the header holds the levels of an axis, as numbers or quantities."""
    top = text.columns[len(_side(text, False)) :]
    return len(top) > 1 and len(top) < len(text.columns) and all(map(_is_number, top))


def from_matrix(sheet: Sheet, across: str | None, target: str | None) -> Sheet:
    """The first columns are axes, and the others are the levels of the axis `across`."""
    text, target = sheet.text, target or "value"
    side = _side(sheet.text, not looks_like_matrix(text))
    top = text.columns[len(side) :]
    if len(corner := re.split(r"\s*\\\s*|\s+/\s+", side[-1])) == 2:
        side[-1], across = corner[0], across or corner[1]
    side, across = [name or "side" for name in side], across or "top"
    if len({*side, across, target}) < len(side) + 2:
        raise InputError(
            f"A matrix's axes and target need different names, not {listing([*side, across, target])}."
        )
    kept = [(place, level) for place, level in enumerate(top, len(side)) if not summaries.is_summary(level)]
    cells = [
        (number, [*row[: len(side)], level, row[place]])
        for number, row in zip(text.row_numbers, text.rows, strict=True)
        for place, level in kept
        if not summaries.is_summary(row[0])
    ]

    matrix = sheet.reshaped(
        f"A matrix, with {listing(side)} down the side and {across!r} along the top. "
        "--across names that axis.",
        columns=[*side, across, target],
        rows=[row for _, row in cells],
        row_numbers=[number for number, _ in cells],
    )
    return dataclasses.replace(matrix, marks=dict.fromkeys([*side, across], True), is_matrix=True)


def _side(text: TextTable, by_cells: bool) -> list[str]:
    """The columns before a matrix's scores: by the header, or else the first and any others with words."""

    def is_side(place: int) -> bool:
        if not by_cells:
            return not _is_number(text.columns[place])
        return not all(_is_number(row[place]) or scores.is_verdict(row[place]) for row in text.rows)

    count = next((place for place in range(1, len(text.columns)) if not is_side(place)), len(text.columns))
    return text.columns[:count]


def from_long_form(sheet: Sheet, targets: Sequence[str], axes: Sequence[str]) -> Sheet:
    """A row for each metric of each run becomes a column for each metric."""
    text, wanted = sheet.text, [target.casefold() for target in targets]
    headers = {column.casefold(): column for column in text.columns}
    heads = [
        name
        for name in dict.fromkeys(text.columns)
        if name.casefold() not in axes
        and _METRIC_HEADS.issuperset(names.words(name) or [""])
        and text.columns.count(name) == 1
    ]
    for head in heads:
        metrics = [*filter(None, dict.fromkeys(text.column(head)))]
        if wanted and all(name not in headers and name in map(str.casefold, metrics) for name in wanted):
            return _pivoted(sheet, head, metrics)
        is_pooled = any(name in headers and names.is_generic(name) for name in wanted) and len(metrics) > 1
        if (
            is_pooled
            and len(metrics) <= len(text.rows) / 2
            and 2 * sum(names.hint(x) < 0 for x in metrics) >= len(metrics)
        ):
            raise Doubt(
                f"The column {head} shows that {targets[0]} holds several metrics, which cannot be pooled. "
                f"Which is the target? If {head} is a parameter, name it in --axes.",
                {f"it is {metric}": {"target": [metric]} for metric in metrics[:_MOST_OFFERED]},
                is_even=True,
            )
    return sheet


def _pivoted(sheet: Sheet, head: str, metrics: Sequence[str]) -> Sheet:
    text, metric_of = sheet.text, sheet.text.column(head)
    others = [name for name in text.columns if name != head and name]
    cells = {name: text.column(name) for name in others}
    numeric = [name for name in others if _is_number(next(filter(None, cells[name]), ""))]
    holders = [name for name in numeric if names.is_generic(name)]
    holder = holders[0] if holders else max(numeric, key=lambda name: len(set(cells[name])), default=None)
    if holder is None or len(metrics) > 1000:
        raise InputError(f"Cannot tell which column holds the values of the metrics in {head}.")

    def is_shared(name: str) -> bool:
        """A run's settings come again with each of its metrics. Its errors and units do not."""
        seen = collections.defaultdict(set)
        for metric, cell in zip(metric_of, cells[name], strict=True):
            seen[metric].add(cell)
        is_result = name in numeric and names.hint(name) == names.Hint.RESULT
        return not is_result and len(set(cells[name])) <= 1.2 * max(map(len, seen.values()))

    keys = [name for name in others if name != holder and is_shared(name)]
    runs: dict[tuple[int, tuple[str, ...]], tuple[int, Cells]] = {}
    times: collections.Counter[tuple[str, tuple[str, ...]]] = collections.Counter()
    for place, (number, metric) in enumerate(zip(text.row_numbers, metric_of, strict=True)):
        key = tuple(cells[name][place] for name in keys)
        times[metric, key] += 1
        runs.setdefault((times[metric, key], key), (number, {}))[1][metric] = cells[holder][place]
    return sheet.reshaped(
        f"Long form: {head} names the metric, and {holder} holds its value.",
        lambda new: [{**new, head: metric} for metric in metrics if metric in new],
        columns=[*keys, *metrics],
        rows=[
            [*key, *(found.get(metric, "") for metric in metrics)] for (_, key), (_, found) in runs.items()
        ],
        row_numbers=[number for number, _ in runs.values()],
    )


def with_columns_once(sheet: Sheet, ignored: Sequence[str], targets: Sequence[str]) -> Sheet:
    """Drops the `ignored` columns, and those that repeat a name but can be no parameter or are copies."""
    text = sheet.text
    columns: dict[str, tuple[str, ...]] = {}
    for name, cells in zip(text.columns, zip(*text.rows, strict=True), strict=True):
        is_first = columns.setdefault(name, cells) == cells
        is_result = names.hint(name) == names.Hint.RESULT and name not in targets
        if not (is_first or is_result or names.is_remark(name)):
            text.find(name)  # Which says that there are two.
    for name in ignored:
        if name in targets:
            raise InputError(f"{name} cannot be both the target and ignored.")
        columns.pop(name, None)
    for name in targets if sheet.null else ():
        columns[name] = tuple("" if cell == sheet.null else cell for cell in columns[name])
    note = f"Ignored: {listing(ignored)}." if ignored else ""
    return sheet.reshaped(note, columns=list(columns), rows=[*map(list, zip(*columns.values(), strict=True))])


def with_merged_cells_filled(sheet: Sheet, targets: Sequence[str], blanks: str | None) -> Sheet:
    """A spreadsheet saves a merged cell as its value above blanks."""
    text = sheet.text
    before = range(min(map(text.columns.index, targets)))
    columns = {place: [row[place] for row in text.rows] for place in before}
    merged = {}
    for place, cells in columns.items():
        heads = [cell for cell in cells if cell]
        is_leading = all(other in merged or "" not in columns[other] for other in range(place))
        if not (cells[0] and "" in cells) or names.is_remark(text.columns[place]):
            continue
        last = ""
        filled = [last := cell or last for cell in cells]
        is_grouped = all(one != other for one, other in itertools.pairwise(heads)) and len(heads) > 1
        if blanks == "above" or (is_leading and is_grouped and len(heads) <= len(cells) / 2):
            merged[place] = filled
    if not merged or blanks == "empty":
        return sheet
    listed = listing(text.columns[place] for place in merged)
    factors = [place for place, cells in columns.items() if len(set(cells)) <= max(len(cells) / 2, 3)]
    as_saved, as_filled = (
        len(set(zip(*(table[place] for place in factors), strict=True)))
        for table in (columns, columns | merged)
    )
    if blanks is None and not as_saved < as_filled == len(text.rows):
        if any(place not in merged for place in range(min(merged)) if place in factors):
            return sheet  # After another factor, a blank is more likely a parameter that does not apply.
        answers = {"they do": {"blanks": "above"}, "they are empty": {"blanks": "empty"}}
        raise Doubt(f"Do the blanks in {listed} repeat the cell above, as merged cells do?", answers, True)
    rows = [
        [merged[place][number] if place in merged else cell for place, cell in enumerate(row)]
        for number, row in enumerate(text.rows)
    ]
    return sheet.reshaped(f"Blanks in {listed} repeat the cell above. If not, add --blanks=empty.", rows=rows)


def _is_number(cell: str) -> bool:
    written = quantities.split(cell).number
    number = parsing.numbers([written], parsing.decimal_mark_of([written]) or ".")[0]
    return number is not None and not math.isnan(number)
