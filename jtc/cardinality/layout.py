"""Lays columns and queries out as arrays of fixed shapes, so that one compiled program trains on them all.

Each column's bins are padded to whole chunks. A query is a sum of boxes, a box a product of sets, and a set
a sum of terms, so a step's cost follows the number of predicates and not the width of the table.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jtc.cardinality.columns import Column
from jtc.engine.batch import pad, padded_length
from jtc.sql.conditions import Among

CHUNK = 8
Boxes = Sequence[Sequence[Among]]


class Bins(NamedTuple):
    column: Any  # (chunks,)
    table: Any  # (columns,): the relation in which the column has its own distribution.
    shares: Any  # (chunks, CHUNK): that distribution, or the first guess at it.
    is_learnt: Any  # (chunks,): 1 where it is a guess.
    bumps: Any  # (chunks, CHUNK, bumps): smooth functions of an ordered column.
    is_ordered: Any  # (chunks, CHUNK): 1 where those apply.


class Batches(NamedTuple):
    """Each array has a row for each batch. Padding points one past the end, where sums drop it."""

    term_row: Any
    term_factor: Any
    term_set: Any
    set_box: Any
    box_query: Any
    query: Any  # Its number among all queries.


def chunk_starts(columns: Sequence[Column]) -> np.ndarray:
    return np.cumsum([0, *(-(-(len(column.limits) - 1) // CHUNK) for column in columns)])


def bins(columns: Sequence[Column], tables: Sequence[int], bumps: int) -> Bins:
    chunks = np.diff(chunk_starts(columns))
    shares, bases, ordered = [], [], []
    for column, length in zip(columns, chunks * CHUNK, strict=True):
        shares.append(pad(np.diff(column.limits) / column.limits[-1], length))
        first = int(column.weights[0] > 0)  # NULL has no place in the order.
        count = (len(column.limits) - 1 - first) * column.smooth
        place, centres = np.linspace(-1, 1, count)[:, None], np.linspace(-1, 1, bumps - 1)
        widths = np.exp(-(((place - centres) * (bumps - 2) / 2) ** 2))
        bases.append(pad(np.pad(np.hstack([place, widths]), ((first, 0), (0, 0))), length))
        ordered.append(bases[-1].any(axis=1))
    return Bins(
        np.repeat(np.arange(len(columns), dtype=np.int32), chunks),
        np.array(tables, np.int32),
        np.concatenate(shares, dtype=np.float32).reshape(-1, CHUNK),
        np.repeat([not column.counted for column in columns], chunks).astype(np.float32),
        np.concatenate(bases, dtype=np.float32).reshape(-1, CHUNK, bumps),
        np.concatenate(ordered, dtype=np.float32).reshape(-1, CHUNK),
    )


def terms_in(columns: Sequence[Column], boxes: Boxes) -> int:
    return sum(len(columns[leaf.column].terms(leaf.cuts)[0]) for box in boxes for leaf in box)


def batches(
    columns: Sequence[Column], queries: Sequence[Boxes], groups: np.ndarray, room: list[int]
) -> Batches:
    """A batch for each row of `groups`. `room` has the widths so far, which grow only when they must."""
    starts = (2 * CHUNK * chunk_starts(columns)).tolist()
    lists = []
    for group in groups.tolist():
        batch: list[list[Any]] = [[], [], [], [], []]
        rows, factors, term_set, set_box, box_query = batch
        for place, number in enumerate(group):
            for box in queries[number] if number < len(queries) else ():
                for leaf in box:
                    own_rows, own_factors = columns[leaf.column].terms(leaf.cuts)
                    rows += [starts[leaf.column] + row for row in own_rows]
                    factors += own_factors
                    term_set += itertools.repeat(len(set_box), len(own_rows))
                    set_box.append(len(box_query))
                box_query.append(place)
        kinds = (np.int32, np.float32, np.int32, np.int32, np.int32)
        lists.append([np.array(part, kind) for part, kind in zip(batch, kinds, strict=True)])
    for place, field in enumerate((0, 3, 4)):
        room[place] = max(room[place], padded_length(max(1, *(len(batch[field]) for batch in lists)), 4))
    terms, sets, boxes = room
    layout = [(terms, 0), (terms, 0), (terms, sets), (sets, boxes), (boxes, groups.shape[1])]
    padded = [
        np.stack([np.pad(part, (0, width - len(part)), constant_values=fill) for part in parts])
        for parts, (width, fill) in zip(zip(*lists, strict=True), layout, strict=True)
    ]
    return Batches._make([*padded, groups.astype(np.int32)])
