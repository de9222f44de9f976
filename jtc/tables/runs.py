"""`Run`: one row of a table of results."""

import dataclasses
from collections.abc import Mapping
from typing import Literal

from jtc.grid.grid import Cell

State = Literal["done", "censored", "pruned", "failed", "running", "planned"]


@dataclasses.dataclass(frozen=True, slots=True)
class Run:
    """Attributes:
    row: as a spreadsheet numbers it.
    written: each axis's level as the row has it, and blank where it is inactive.
    index: of its levels, or of the nearest on a continuous axis. None if the row does not give them all.
    cell: its exact coordinates, as a search has them. None if `index` is.
    state: a "censored" run has a limit, such as <5, in place of a score.
    values: by target. Those of a censored run are limits, and those of a pruned run are provisional.
    note: the row's own words for why it is not done.
    """

    row: int
    written: tuple[str, ...]
    index: tuple[int, ...] | None
    cell: Cell | None
    state: State
    values: Mapping[str, float]
    note: str = ""
