"""Goes down the predicted top of one completion, as Pakala et al. 2024 do. It needs no surrogate."""

import warnings
from typing import Any

from jtc.completion import Completion
from jtc.search.batch import Batch


def extend(completion: Completion, batch: Batch, count: int) -> None:
    grid, maximize = batch.grid, batch.goal.signs[batch.goal.first] > 0

    def is_free(params: dict[str, Any]) -> bool:
        cells = grid.as_rows([grid.cell(params)])
        return batch.is_free(cells[0]) and bool(batch.region.contains(cells)[0])

    with warnings.catch_warnings(action="ignore"):  # That the top of a large grid is approximate.
        top: Any = completion.top(min(count, 10_000), maximize, where=is_free)
    batch.add(grid.as_rows(grid.cell(params) for params, _ in top))
