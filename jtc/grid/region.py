"""The cells of a grid that are possible: lists them, samples them, and finds those that score highest."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from jtc.grid.ranges import Entry, Range

Score = Callable[[np.ndarray], np.ndarray]
Allowed = Callable[[np.ndarray], bool]

_MAX_ROUNDS, _MAX_MOVES = 12, 256
_MANY_BOXES = 16  # With more, looking cells up is quicker than asking each box.
_STRIDES = np.array([0.3, 0.1, 0.03, 0.01, 0.001])  # Of a move along a range, as shares of it.


@dataclasses.dataclass(frozen=True, eq=False)
class Region:
    """A part of a grid: a union of boxes, each with ascending coordinates or a range for every axis."""

    boxes: Sequence[Sequence[Entry]]
    dtype: Any = np.int32

    def holding(self, coordinates: Mapping[int, float]) -> Self:
        """The cells that have these coordinates, which are given by the axes' numbers."""
        if not coordinates:
            return self
        boxes = [list(box) for box in self.boxes]
        for (axis, coordinate), box in itertools.product(coordinates.items(), boxes):
            only = np.array([coordinate])
            box[axis] = only[_holds(box[axis], only)]
        return type(self)(boxes, self.dtype)

    @functools.cached_property
    def size(self) -> Any:
        """The number of cells, which may be infinite. One in two boxes counts twice."""
        return sum(self._sizes)

    def cells(self) -> np.ndarray:
        """Every cell once, in C order."""
        return self._cached_cells.copy() if len(self.boxes) > _MANY_BOXES else self._listed()

    def sample(self, count: int, random: np.random.Generator) -> np.ndarray:
        """With replacement. Uniform, but that boxes with ranges are equally likely."""
        weights = self._sizes if self.dtype is np.int32 else [min(size, _MAX_MOVES) for size in self._sizes]
        total = sum(weights)
        counts = random.multinomial(count, [weight / total for weight in weights])
        by_box = [
            np.stack([_sample(entry, share, random) for entry in box], axis=1, dtype=self.dtype)
            for box, share in zip(self.boxes, counts, strict=True)
            if share
        ]
        return random.permutation(np.concatenate([np.empty((0, len(self.boxes[0])), self.dtype), *by_box]))

    def contains(self, cells: np.ndarray) -> np.ndarray:
        if len(self.boxes) > _MANY_BOXES and not any(spans for _, spans in self._by_axis):
            return np.array([self.box_of(cell) is not None for cell in cells.tolist()], bool)
        inside = [[*map(_holds, box, cells.T)] for box in self.boxes]
        return np.all(inside, axis=1).any(axis=0)

    def box_of(self, cell: Sequence[Any]) -> int | None:
        """The number of the first box that has this cell."""
        bits = -1
        for (listed, spans), value in zip(self._by_axis, cell, strict=True):
            bits &= listed.get(value, 0) + sum(boxes for span, boxes in spans.items() if span.holds(value))
        return (bits & -bits).bit_length() - 1 if bits else None

    def snapped(self, cells: np.ndarray) -> np.ndarray:
        """Those that lie in the region, without the rounding errors of arithmetic on steps."""
        kept = [np.empty((0, cells.shape[1]), self.dtype)]
        for box in self.boxes:
            kept.append(cells[np.all([*map(_holds, box, cells.T)], axis=0)])
            for axis, entry in enumerate(box):
                if isinstance(entry, Range):
                    kept[-1][:, axis] = entry.nearest(kept[-1][:, axis])
        return np.concatenate(kept)

    def best(self, score: Score, count: int, allowed: Allowed) -> np.ndarray:
        """The `count` allowed cells with the highest score, best first."""
        cells = self.cells()
        return leaders(cells, score(cells), count, allowed)

    def climb(
        self,
        score: Score,
        count: int,
        allowed: Allowed,
        starts: np.ndarray,
        random: np.random.Generator,
        beam: int,
        moves: Callable[[np.ndarray, np.random.Generator], np.ndarray] | None = None,
        rounds: int = _MAX_ROUNDS,
    ) -> np.ndarray:
        """As `best`, approximately: scores the `moves` from the `beam` best cells found so far, in rounds."""
        pool, scores = starts[:0].astype(self.dtype), np.empty(0)
        fresh, seen, expanded = starts[self.contains(starts)].astype(self.dtype), set[bytes](), set[bytes]()
        for _ in range(rounds):
            fresh = distinct(fresh)
            fresh = fresh[np.array([cell.tobytes() not in seen for cell in fresh], bool)]
            seen.update(cell.tobytes() for cell in fresh)
            pool, scores = np.concatenate([pool, fresh]), np.concatenate([scores, score(fresh)])
            due = [cell for cell in leaders(pool, scores, beam, allowed) if cell.tobytes() not in expanded]
            if not due:
                break
            expanded.update(cell.tobytes() for cell in due)
            fresh = (moves or self.neighbours)(np.array(due), random)
        return leaders(pool, scores, count, allowed)

    def neighbours(self, cells: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The cells that differ from one of `cells` on one axis. Of a very long axis or a range, a sample.

        Ranges also move all together, which follows a ridge.
        """
        moved, jointly = [], np.repeat(cells, 2 * len(_STRIDES), axis=0)
        for axis, (listed, spans) in enumerate(self._by_axis):
            levels = np.array(sorted(listed), self.dtype)
            if len(levels) > _MAX_MOVES:
                near = np.searchsorted(levels, cells[:, axis, None]) + np.arange(-8, 9)
                far = random.integers(len(levels), size=(len(cells), _MAX_MOVES))
                moves = levels[np.concatenate([near.clip(0, len(levels) - 1), far], axis=1)]
            else:
                moves = np.tile(levels, (len(cells), 1))
            for span in spans:
                moves = np.concatenate([moves, _along(span, cells[:, axis], random)], axis=1)
                strides = np.resize(_STRIDES, len(jointly)) * random.normal(size=len(jointly))
                shifted = span.from_shares(span.shares(span.nearest(jointly[:, axis])) + strides)
                jointly[:, axis] = np.where(span.holds(jointly[:, axis]), shifted, jointly[:, axis])
            moved.append(np.repeat(cells, moves.shape[1], axis=0))
            moved[-1][:, axis] = moves.ravel()
        together = np.concatenate(moved if self.dtype is np.int32 else [*moved, jointly])
        return together[self.contains(together)]

    @functools.cached_property
    def _sizes(self) -> list[Any]:
        counts = [[x.count if isinstance(x, Range) else len(x) for x in box] for box in self.boxes]
        return [math.prod(box) if all(box) else 0 for box in counts]

    @functools.cached_property
    def _by_axis(self) -> list[tuple[dict[Any, int], dict[Any, int]]]:
        """The boxes that list each coordinate, and that have each range, as bits: there may be thousands."""
        tables: list[tuple[dict[Any, int], dict[Any, int]]] = [({}, {}) for _ in self.boxes[0]]
        for number, box in enumerate(self.boxes):
            for (listed, spans), entry in zip(tables, box, strict=True):
                table, keys = (spans, [entry]) if isinstance(entry, Range) else (listed, entry.tolist())
                table.update({key: table.get(key, 0) | 1 << number for key in keys})
        return tables

    @functools.cached_property
    def _cached_cells(self) -> np.ndarray:
        return self._listed()

    def _listed(self) -> np.ndarray:
        by_box = [np.empty((0, len(self.boxes[0])), self.dtype)]
        for box in itertools.compress(self.boxes, self._sizes):
            entries = [entry.spread(int(entry.count)) if isinstance(entry, Range) else entry for entry in box]
            columns = np.meshgrid(*entries, indexing="ij", copy=False)
            by_box.append(np.stack(columns, -1, dtype=self.dtype).reshape(-1, len(box)))
        return by_box[-1] if len(by_box) <= 2 else distinct(np.concatenate(by_box))


def leaders(cells: np.ndarray, scores: np.ndarray, count: int, allowed: Allowed) -> np.ndarray:
    """`allowed` may be the user's Python, so it is asked only until there are enough."""
    ranked = (row for row in np.argsort(-scores, kind="stable") if allowed(cells[row]))
    return cells[list(itertools.islice(ranked, count))]


def distinct(cells: np.ndarray) -> np.ndarray:
    """Each cell once, in C order."""
    ordered = cells[np.lexsort(cells.T[::-1])]
    return ordered[np.diff(ordered, axis=0, prepend=np.nan).any(axis=1)]


def _holds(entry: Entry, coordinates: np.ndarray) -> np.ndarray:
    return entry.holds(coordinates) if isinstance(entry, Range) else np.isin(coordinates, entry)


def _sample(entry: Entry, count: int, random: np.random.Generator) -> np.ndarray:
    return entry.sample(count, random) if isinstance(entry, Range) else random.choice(entry, count)


def _along(span: Range, values: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(values, moves): long and short strides to either side, a single step, and a jump anywhere."""
    values = span.nearest(values)[:, None]
    strides = np.concatenate([_STRIDES, -_STRIDES]) * random.uniform(0.5, 1.5, (len(values), 1))
    steps = span.nearest(values + np.array([-span.step, span.step] if span.step else []))
    jumps = span.sample(len(values), random)[:, None]
    return np.concatenate([span.from_shares(span.shares(values) + strides), steps, jumps], axis=1)
