"""Fits the mixture to the cells of a grid that were run, as if they were a log."""

import itertools
from typing import Any

import numpy as np

from jtc.cardinality import buckets, grid_mixture
from jtc.cardinality.columns import Column
from jtc.cardinality.grid_mixture import GridMixture, held
from jtc.cardinality.layout import Boxes
from jtc.cardinality.recipes import GridRecipe
from jtc.cardinality.training import Relations, Trainer
from jtc.sql import conditions, types
from jtc.sql.conditions import NOT_NULL, Among
from jtc.tasks import QueryTask

_AT_AN_END = 0.2  # The first guess at a column's least or greatest value, beside any other bucket.
_VALUES_IN_A_GAP = 10  # A guess, for = with a threshold that the grid lacks.


class GridTrainer:
    """Fits to any number of cells up to `budget` share one compiled program."""

    def __init__(self, task: QueryTask, budget: int, seed: int) -> None:
        axis_of = {predicate.column: name for name, predicate in task.predicates.items()}
        columns = [_column(task, name) for name in axis_of.values()]
        # The table's summary has counted the NULLs, which no cell of the grid can show.
        filled = {number: task.filled[name] for number, name in enumerate(axis_of.values())}
        self._filled = {} if task.distinct else {n: rows for n, rows in filled.items() if rows < task.rows}
        rows_per_value = task.rows / max(task.most, 1) if task.distinct else None
        relations = Relations(np.array([task.most], float), np.zeros(1), rows_per_value)
        capacity = budget + len(self._filled)
        self._trainer = Trainer(GridRecipe(), columns, [0] * len(columns), relations, capacity, seed)
        self._task = task

    def fit(self, cells: np.ndarray, counts: np.ndarray) -> GridMixture:
        task = self._task
        queries: list[Boxes] = [[[Among(number, NOT_NULL)]] for number in self._filled]
        for cell in cells.tolist():
            leaves = grid_mixture.leaves(task.predicates, task.grid.params(tuple(cell)))
            found = conditions.boxes(grid_mixture.condition(task.formula, leaves))
            queries.append([box for box in found if box is not None])
        self._trainer.start(queries, [0] * len(queries), np.array([*self._filled.values(), *counts], float))
        mixture = self._trainer.train(np.ones(len(queries)))
        return GridMixture(task.formula, task.predicates, mixture)


def _column(task: QueryTask, axis: str) -> Column:
    """With a first guess at each bucket, which is 0 only where the table's summary shows that it is empty."""
    kind, name = task.predicates[axis].kind, task.predicates[axis].column
    cuts = {held(cut, kind) for cut in buckets.thresholds(task.predicates, name)}
    low, high = (None if end is None else held(end, kind) for end in task.extent(axis))
    values = sorted(cuts | {end for end in (low, high) if end is not None})

    def is_inside(value: Any) -> bool:
        return (low is None or low <= value) and (high is None or value <= high)

    at = [is_inside(value) * (1 if value in cuts else _AT_AN_END) for value in values]
    inner = [is_inside(a) and is_inside(b) and kind != "boolean" for a, b in itertools.pairwise(values)]
    between = [low is None, *inner, high is None]
    weights = np.ravel([between, [*at, 0]], "F")[:-1].astype(float)
    weights = np.array([task.rows - task.filled[axis], *(task.filled[axis] * weights / weights.sum())])
    slots = np.full(len(between), float(_VALUES_IN_A_GAP if kind == "text" else 0))
    return Column("", name, types.plain(kind), values, weights, slots, edges=list(range(len(weights))))
