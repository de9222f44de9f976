"""What one process knows of a study's trials. It reads only what has changed since it last looked."""

import collections
import dataclasses

from jtc.grid.grid import Cell
from jtc.trials.study.database import Database, Record
from jtc.trials.study.definition import Definition
from jtc.trials.study.holders import Holders
from jtc.trials.trial import Trial

MAX_ATTEMPTS = 4  # A trial may itself be what kills its process, as by using up the memory.


class View:
    """The records, and the trials that they are under one definition.

    Attributes:
      records: by number, in the order of their last changes.
      trials: those of them that the search can use: inside the space, and not done for another target.
    """

    def __init__(self, definition: Definition) -> None:
        self.records: dict[int, Record] = {}
        self.trials: dict[int, Trial] = {}
        self._definition = definition
        self._numbers_on: dict[Cell, set[int]] = collections.defaultdict(set)
        self._revision, self.next_number = 0, 0

    def refresh(self, database: Database, holders: Holders) -> None:
        """A dead holder's trials need no write to be freed, so a reader sees them as a writer does."""
        for revision, record in database.since(self._revision):
            self._put(record)
            self._revision = revision
        held = {record.holder for record in self.records.values() if record.holder}
        for holder in (holder for holder in held if not holders.is_alive(holder)):
            for record in self.held_by(holder):
                self._put(lost(record))

    def held_by(self, holder: str) -> list[Record]:
        return [record for record in self.records.values() if record.holder == holder]

    def on(self, cell: Cell) -> list[Record]:
        return [self.records[number] for number in sorted(self._numbers_on.get(cell, ()))]

    def _put(self, record: Record) -> None:
        number, self.next_number = record.number, max(self.next_number, record.number + 1)
        self.records.pop(number, None)
        self.records[number] = record
        if earlier := self.trials.pop(number, None):
            self._numbers_on[earlier.cell].discard(number)
        cell = self._definition.cell_of(record.params)
        has_enough = any if record.note else all  # A note says that the trial itself missed an outcome.
        lacks_values = record.state == "done" and not has_enough(
            name in record.values for name in self._definition.goal.names
        )
        if cell is not None and not lacks_values:
            self.trials[number] = Trial(
                cell, record.state, record.values, record.note, record.details, number
            )
            self._numbers_on[cell].add(number)


def lost(record: Record) -> Record:
    """What becomes of a running trial whose process has died."""
    if record.attempts < MAX_ATTEMPTS:
        return dataclasses.replace(record, state="interrupted", holder=None)
    note = f"Its process died each of the {record.attempts} times that it ran."
    return dataclasses.replace(record, state="failed", holder=None, note=note)
