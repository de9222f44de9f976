"""Finds the cells with the highest score: all of a small grid, and a beam search of a large one."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from jtc.grid import all_cells

Score = Callable[[np.ndarray], np.ndarray]
Allowed = Callable[[np.ndarray], bool]

_MAX_ROUNDS, _MAX_MOVES = 12, 256


def best_of_all(score: Score, options: Sequence[np.ndarray], count: int, allowed: Allowed) -> np.ndarray:
    """The best `count` allowed cells. `options` has the levels that each axis may take."""
    cells = cells_of(options)
    return _leaders(cells, score(cells), count, allowed)


def beam_search(
    score: Score,
    options: Sequence[np.ndarray],
    count: int,
    allowed: Allowed,
    starts: np.ndarray,
    random: np.random.Generator,
    *,
    samples: int = 20_000,
    width: int = 48,
) -> np.ndarray:
    """As `best_of_all`, approximately: changes one level at a time of the best `starts` and random cells."""
    # A start outside `options`, as when an axis is fixed, still has good levels on the other axes.
    starts = np.where(_inside(starts, options), starts, random_cells(options, len(starts), random))
    known: dict[bytes, float] = {}
    expanded: set[bytes] = set()
    fresh, leaders = np.concatenate([starts, random_cells(options, samples, random)]), starts[:0]
    for _ in range(_MAX_ROUNDS):
        fresh = np.unique(fresh.astype(np.int32), axis=0)
        fresh = fresh[[cell.tobytes() not in known for cell in fresh]]
        known.update(zip((cell.tobytes() for cell in fresh), score(fresh), strict=True))
        pool = np.concatenate([leaders, fresh]).astype(np.int32)
        leaders = _leaders(pool, np.array([known[cell.tobytes()] for cell in pool]), count + width, allowed)
        due = [cell for cell in leaders if cell.tobytes() not in expanded]
        if not due:
            break
        expanded.update(cell.tobytes() for cell in due)
        fresh = neighbours(np.array(due), options, random)
    return leaders[:count]


def size_of(options: Sequence[np.ndarray]) -> int:
    return math.prod(map(len, options))


def cells_of(options: Sequence[np.ndarray]) -> np.ndarray:
    places = all_cells([len(levels) for levels in options])
    return np.stack(
        [levels[at] for levels, at in zip(options, places.T, strict=True)], axis=1, dtype=np.int32
    )


def random_cells(options: Sequence[np.ndarray], count: int, random: np.random.Generator) -> np.ndarray:
    return np.stack([random.choice(levels, count) for levels in options], axis=1, dtype=np.int32)


def neighbours(cells: np.ndarray, options: Sequence[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """The cells that differ from one of `cells` on one axis. Of a very long axis, a sample."""
    moved = []
    for axis, levels in enumerate(options):
        if len(levels) > _MAX_MOVES:
            near = np.searchsorted(levels, cells[:, axis, None]) + np.arange(-8, 9)
            far = random.integers(len(levels), size=(len(cells), _MAX_MOVES))
            moves = levels[np.concatenate([near.clip(0, len(levels) - 1), far], axis=1)]
        else:
            moves = np.tile(levels, (len(cells), 1))
        moved.append(np.repeat(cells, moves.shape[1], axis=0))
        moved[-1][:, axis] = moves.ravel()
    return np.concatenate(moved)


def _inside(cells: np.ndarray, options: Sequence[np.ndarray]) -> np.ndarray:
    return np.stack([np.isin(own, levels) for own, levels in zip(cells.T, options, strict=True)], axis=1)


def _leaders(cells: np.ndarray, scores: np.ndarray, count: int, allowed: Allowed) -> np.ndarray:
    """`allowed` is the user's Python, so it is asked only until there are enough."""
    ranked = (at for at in np.argsort(-scores, kind="stable") if allowed(cells[at]))
    return cells[list(itertools.islice(ranked, count))]
