"""The space that a table's parameters span, with what a declared grid adds to it."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jtc.errors import InputError, listing
from jtc.grid.grid import MAX_AXES, Box, Grid
from jtc.grid.ranges import Range, is_finite_number
from jtc.io import parsing
from jtc.tables import conditions
from jtc.tables.axes import Parameter
from jtc.tables.layouts import Layout
from jtc.tables.sources import Part
from jtc.tables.spellings import Reading

# A completion samples each range. Above 512 levels in all, the default model gives up its Gaussian process.
_ALL_LEVELS, _LEAST_LEVELS = 480, 12
_MOST_SPLITS = 64


class Space(NamedTuple):
    grid: Grid
    parameters: dict[str, Parameter]  # By column.
    notes: list[str]


def build(
    layout: Layout,
    cells: Mapping[str, Sequence[str]],
    tried: np.ndarray,
    reading: Reading,
    declared: Sequence[Part],
    descriptors: Mapping[str, Sequence[Sequence[float]]],
    may_range: bool,
) -> Space:
    """`cells` are the parameters' columns, and `tried` the rows whose blanks mean something."""
    if not cells:
        raise InputError("No column looks like a parameter. Name the parameters' columns with --axes.")
    if len(cells) > MAX_AXES:
        raise InputError(
            f"The table has {len(cells)} axes, and the limit is {MAX_AXES}. Name them with --axes."
        )
    found = {column: _parameter(layout, column, cells[column], tried, reading, declared) for column in cells}
    settings = np.unique(
        np.stack([parameter.rows for parameter in found.values()], 1), axis=0, return_index=True
    )[1]
    ranges = {column: spans for column in found if (spans := _declared_ranges(column, declared))}
    for column, parameter in found.items() if may_range else ():
        if column not in ranges and (span := parameter.sampled_range(settings)):
            ranges[column] = [span]
    spare = _ALL_LEVELS - sum(parameter.size for column, parameter in found.items() if column not in ranges)
    for column, spans in ranges.items():
        found[column] = found[column].over(spans, max(spare // len(ranges), _LEAST_LEVELS), reading)
    found |= {column: found[column].described_by(numbers) for column, numbers in descriptors.items()}

    parameters = list(found.values())
    index = np.stack([parameter.rows for parameter in parameters], axis=1)[tried]
    notes = [
        f"{listing(parameter.axis.labels[level] for level in sorted(parameter.retired))} of "
        f"{parameter.axis.name} is not in the grid. Its scores inform the model, and it is never offered."
        for parameter in parameters
        if parameter.retired
    ]
    if len(declared) > 1:
        boxes = [_box(found, part) for part in declared]
    else:
        inferred = conditions.infer(parameters, index, layout.tool, layout.has_params)
        boxes = [part for box in inferred.boxes for part in _with_ranges(parameters, box)]
        notes += inferred.notes
        for column, parameter in (
            item for mode, item in enumerate(found.items()) if mode in inferred.unlogged
        ):
            found[column] = dataclasses.replace(
                parameter, retired=parameter.retired | {parameter.axis.labels.index("")}
            )
    return Space(Grid.from_modes([parameter.axis for parameter in parameters], boxes), found, notes)


def _declared_ranges(column: str, declared: Sequence[Part]) -> list[Range]:
    return [entry for part in declared if isinstance(entry := part.get(column), Range)]


def _parameter(
    layout: Layout,
    column: str,
    cells: Sequence[str],
    tried: np.ndarray,
    reading: Reading,
    grid: Sequence[Part],
) -> Parameter:
    name, entries = (
        layout.axis_name(column),
        [part.get(column, [""]) for part in grid if any(column in x for x in grid)],
    )
    levels = [level for entry in entries if not isinstance(entry, Range) for level in entry]
    parameter = Parameter.of(name, cells, tried, reading, levels)
    if _declared_ranges(column, grid):
        return parameter
    # With no listed level run, or one that differs only in case, the grid was more likely mistyped.
    outlines = {*map(parsing.outline, levels)}
    is_apart = parameter.retired >= set(parameter.rows[tried].tolist())
    for level in sorted(parameter.retired):
        if is_apart or parsing.outline(parameter.axis.labels[level]) in outlines:
            row = np.flatnonzero(parameter.rows == level)[0]
            raise InputError(
                f"Row {layout.table.row_numbers[row]} has {name} = {cells[row]!r}, "
                f"which the grid does not list. It has {listing(levels)}."
            )
    return parameter


def _box(parameters: Mapping[str, Parameter], part: Part) -> Box:
    """An axis that no part of the grid declares takes all its levels."""

    def entry(column: str, parameter: Parameter) -> Sequence[int] | Range:
        if isinstance(given := part.get(column, [""]), Range):
            return given
        return (
            sorted({parameter.declared[text] for text in given})
            if parameter.declared
            else range(parameter.size)
        )

    return [entry(column, parameter) for column, parameter in parameters.items()]


def _with_ranges(parameters: Sequence[Parameter], box: Sequence[Sequence[int]]) -> list[Box]:
    """A box holds a range or levels, so one that has both a range and None becomes two."""
    choices: list[list[Sequence[int] | Range]] = []
    for axis, levels in zip((parameter.axis for parameter in parameters), box, strict=True):
        others = [level for level in levels if not (axis.ranges and is_finite_number(axis.levels[level]))]
        choices.append([*axis.ranges[: len(others) < len(levels)], *([others] if others else [])])
    if math.prod(map(len, choices)) > _MOST_SPLITS:
        choices = [
            options if len(options) == 1 else [levels] for options, levels in zip(choices, box, strict=True)
        ]
    return [*itertools.product(*choices)]
