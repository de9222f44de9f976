"""`Sheet`: a source of results as text, with what its form says of them."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from jtc.io.delimited import Row, TextTable

Cells = dict[str, str]  # A row, by column.


@dataclasses.dataclass(frozen=True)
class Sheet:
    """Attributes:
    saved: every row of the file, with its titles and notes, if it is delimited text or a workbook.
    header: the columns as the source has them, which `text` may have reshaped.
    restore: from a new row of `text` to the rows that the source would need for it.
    null: the cell that stands for no value, if the source has no blanks.
    marks: whether a column is a parameter, where the source says.
    units: those of a row under the header.
    grid, maximize, goal: the space, the directions, and the other `Goal.options`, which a study knows.
    curves: by a row's number, the first target at each step. `last_step` is the step's name and its end.
    remarks: by a row's number, a study's note on that trial.
    declared: the space of a first design, whose sheet a person has filled in.
    """

    text: TextTable
    saved: Sequence[Row] = ()
    header: Sequence[str] = ()
    restore: Callable[[Cells], list[Cells]] = lambda cells: [cells]
    notes: Sequence[str] = ()
    marks: Mapping[str, bool] = dataclasses.field(default_factory=dict)
    units: Mapping[str, str] = dataclasses.field(default_factory=dict)
    grid: Any = None
    declared: Any = None
    curves: Mapping[int, Mapping[Any, float]] = dataclasses.field(default_factory=dict)
    remarks: Mapping[int, str] = dataclasses.field(default_factory=dict)
    last_step: tuple[str, float] | None = None
    maximize: Mapping[str, bool] = dataclasses.field(default_factory=dict)
    goal: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    null: str = ""
    is_matrix: bool = False

    def reshaped(
        self,
        note: str,
        undo: Callable[[Cells], list[Cells]] = lambda cells: [cells],
        **changes: Any,
    ) -> Self:
        """With these `changes` to the fields of `text`."""
        return dataclasses.replace(
            self,
            text=dataclasses.replace(self.text, **changes),
            restore=lambda cells: [row for earlier in undo(cells) for row in self.restore(earlier)],
            notes=[*self.notes, note] if note else self.notes,
        )
