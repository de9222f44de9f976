"""The cells of a grid that are possible: lists them, samples them, and finds those that score highest."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from jtc.space.grid import Grid, all_cells

Score = Callable[[np.ndarray], np.ndarray]
Allowed = Callable[[np.ndarray], bool]

_MAX_ROUNDS, _MAX_MOVES = 12, 256


@dataclasses.dataclass(frozen=True, eq=False)
class Region:
    """A part of a grid: a union of boxes, each of which lists the levels of every axis, ascending."""

    boxes: Sequence[Sequence[np.ndarray]]

    @classmethod
    def of(cls, grid: Grid, fixed: Mapping[str, Any] | None = None) -> Self:
        boxes = [list(box) for box in grid.boxes]
        for name, level in (fixed or {}).items():
            only, axis = grid.level_index(name, level), grid.names.index(name)
            for box in boxes:
                box[axis] = box[axis][box[axis] == only]
        return cls(boxes)

    @property
    def size(self) -> int:
        """The number of cells. One in two boxes counts twice."""
        return sum(self._sizes())

    def cells(self) -> np.ndarray:
        """Every cell once, in C order."""
        by_box = []
        for box in self.boxes:
            places = all_cells([len(levels) for levels in box])
            by_box.append(
                np.stack(
                    [levels[place] for levels, place in zip(box, places.T, strict=True)], 1, dtype=np.int32
                )
            )
        return by_box[0] if len(by_box) == 1 else distinct(np.concatenate(by_box))

    def sample(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Uniform, with replacement."""
        counts = random.multinomial(count, [size / self.size for size in self._sizes()])
        by_box = [
            np.stack([random.choice(levels, share) for levels in box], axis=1, dtype=np.int32)
            for box, share in zip(self.boxes, counts, strict=True)
        ]
        return random.permutation(np.concatenate(by_box))

    def contains(self, cells: np.ndarray) -> np.ndarray:
        inside = [[np.isin(*pair) for pair in zip(cells.T, box, strict=True)] for box in self.boxes]
        return np.all(inside, axis=1).any(axis=0)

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
    ) -> np.ndarray:
        """As `best`, approximately: changes one level at a time of the `beam` best cells found so far."""
        pool, scores = starts[:0].astype(np.int32), np.empty(0)
        fresh, seen, expanded = starts[self.contains(starts)], set[bytes](), set[bytes]()
        for _ in range(_MAX_ROUNDS):
            fresh = distinct(fresh)
            fresh = fresh[[cell.tobytes() not in seen for cell in fresh]]
            seen.update(cell.tobytes() for cell in fresh)
            pool, scores = np.concatenate([pool, fresh]), np.concatenate([scores, score(fresh)])
            due = [cell for cell in leaders(pool, scores, beam, allowed) if cell.tobytes() not in expanded]
            if not due:
                break
            expanded.update(cell.tobytes() for cell in due)
            fresh = self.neighbours(np.array(due), random)
        return leaders(pool, scores, count, allowed)

    def neighbours(self, cells: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The cells that differ from one of `cells` on one axis. Of a very long axis, a sample."""
        moved = []
        for axis, by_box in enumerate(zip(*self.boxes, strict=True)):
            levels = np.unique(np.concatenate(by_box))
            if len(levels) > _MAX_MOVES:
                near = np.searchsorted(levels, cells[:, axis, None]) + np.arange(-8, 9)
                far = random.integers(len(levels), size=(len(cells), _MAX_MOVES))
                moves = levels[np.concatenate([near.clip(0, len(levels) - 1), far], axis=1)]
            else:
                moves = np.tile(levels, (len(cells), 1))
            moved.append(np.repeat(cells, moves.shape[1], axis=0))
            moved[-1][:, axis] = moves.ravel()
        together = np.concatenate(moved)
        return together[self.contains(together)]

    def _sizes(self) -> list[int]:
        return [math.prod(map(len, box)) for box in self.boxes]


def leaders(cells: np.ndarray, scores: np.ndarray, count: int, allowed: Allowed) -> np.ndarray:
    """`allowed` may be the user's Python, so it is asked only until there are enough."""
    ranked = (row for row in np.argsort(-scores, kind="stable") if allowed(cells[row]))
    return cells[list(itertools.islice(ranked, count))]


def distinct(cells: np.ndarray) -> np.ndarray:
    """Each cell once, in C order."""
    ordered = cells[np.lexsort(cells.T[::-1])].astype(np.int32)
    return ordered[np.diff(ordered, axis=0, prepend=-1).any(axis=1)]
