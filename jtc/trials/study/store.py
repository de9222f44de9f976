"""`SharedStore`: the trials in a study's folder, for any number of processes at once."""

import contextlib
import dataclasses
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from jtc.errors import InputError
from jtc.grid.grid import Cell
from jtc.io.files import PathLike, checksum, naming_errors
from jtc.trials.store import Store
from jtc.trials.study import database as study_database
from jtc.trials.study import table
from jtc.trials.study.database import Database, Record
from jtc.trials.study.definition import Definition
from jtc.trials.study.holders import Holders
from jtc.trials.study.view import View, lost
from jtc.trials.trial import Trial

# Writing trials.csv takes time in proportion to its length, so a long one may lag a burst of changes.
_ALWAYS_EXPORTED_ROWS, _EXPORTED_ROWS_PER_SECOND = 500, 2000


class SharedStore(Store):
    """Opens the study in `folder`. With a `definition`, it first makes the study or changes it.

    Args:
      force: lets the target or the command change.
      old_values: what each new parameter was in the earlier trials.
      holds: whether the trials that it starts are offered again once this process has gone.
    """

    def __init__(
        self,
        folder: PathLike,
        definition: Definition | None = None,
        *,
        force: bool = False,
        old_values: Mapping[str, Any] | None = None,
        holds: bool = True,
    ) -> None:
        self.folder, self._holds = Path(folder), holds
        self._is_closed, self._is_export_due, self._exported = False, False, -math.inf
        if definition is not None:
            definition.check()
            _make_folder(self.folder)
        self._holders = Holders(self.folder.absolute())
        self._database = Database(self.folder, create=definition is not None)
        self.folder = self.folder.absolute()  # The user's function may change the working directory.
        try:
            with self._database.transaction(write=definition is not None):
                earlier = _definition_in(self._database)
                if definition is not None:
                    definition = self._define(definition, earlier, force, old_values or {})
            self.definition: Definition = definition or earlier  # type: ignore[assignment]
            self.grid, self._view = self.definition.grid, View(self.definition)
            with self._reading():
                news = table.news(self.folder / table.FILE, self._rows())
                self.resumed, self._is_export_due = len(self._listed()), bool(news)
                table.check_none_lost(self.folder, news, self._view.records)
            self.export(if_due=definition is None)
        except BaseException:
            self._database.close()
            raise

    def trials(self) -> list[Trial]:
        with self._reading():
            return list(self._view.trials.values())

    def records(self) -> list[Record]:
        """Also those that the search cannot use, unless they were interrupted and so will never run."""
        with self._reading():
            return self._listed()

    def count_unused(self) -> int:
        """How many `records` are not among the `trials`."""
        with self._reading():
            return len(self._listed()) - len(self._view.trials)

    def reserve(self, cells: Iterable[Cell]) -> list[Trial]:
        started = []
        with self._writing():
            holder, number = self._holders.enter() if self._holds else None, self._view.next_number
            for cell in dict.fromkeys(cells):
                earlier = self._view.on(cell)
                if waiting := [record for record in earlier if record.state == "interrupted"]:
                    record = waiting[0]
                elif earlier:
                    continue
                else:
                    record, number = Record(number, self.grid.params_of(cell)), number + 1
                attempts = record.attempts + 1
                self._database.put(
                    dataclasses.replace(record, state="running", holder=holder, attempts=attempts)
                )
                started.append(Trial(cell, number=record.number))
        return started

    def finish(self, trial: Trial, asked: Cell | None = None) -> None:
        with self._writing():
            started = [record for record in self._view.on(asked or trial.cell) if not record.has_ended]
            added = Record(self._view.next_number, self.grid.params_of(trial.cell))
            self._database.put(
                _ended(dataclasses.replace(started[0], params=added.params) if started else added, trial)
            )

    def finish_number(
        self, number: int, ending: Callable[[list[Record]], Trial], replace: bool = False
    ) -> Trial:
        """Ends trial `number`, even outside the space. `ending` gets the other trials, under a lock."""
        with self._writing():
            record = self._numbered(number)
            if record.holder not in (None, self._holders.name):
                raise InputError(f"Trial {number} is being run by another process, which will record it.")
            if record.has_ended and not replace:
                raise InputError(
                    f"Trial {number} is already recorded as {record.state}. --force replaces that."
                )
            trial = ending([other for other in self._view.records.values() if other is not record])
            self._database.put(_ended(record, trial))
        return trial

    def lose(self, number: int) -> Record:
        """The worker that ran this trial has died. Gives what becomes of the trial."""
        with self._writing():
            self._database.put(record := lost(self._numbered(number)))
        return record

    def retry_failed(self) -> None:
        with self._writing():
            for cell in dict.fromkeys(trial.cell for trial in self._view.trials.values()):
                record, *replicates = self._view.on(cell)
                if record.state == "failed" and not replicates:  # No search offers a cell that has a result.
                    self._database.put(Record(record.number, record.params, "interrupted"))

    def is_in_use(self) -> bool:
        """Whether a process that has started trials is still there."""
        with self._database.transaction(write=True):
            return bool(self._holders.living())

    def choosing(self) -> contextlib.AbstractContextManager[Any]:
        return self._holders.choosing()

    def export(self, *, if_due: bool = False) -> None:
        """Writes trials.csv. With `if_due`, only if it lags and may be written, and a failure only warns."""
        rows = len(self._view.records)
        pause = 0 if rows <= _ALWAYS_EXPORTED_ROWS else rows / _EXPORTED_ROWS_PER_SECOND
        if if_due and (not self._is_export_due or time.monotonic() < self._exported + pause):
            return
        try:
            with self._database.transaction(write=True):  # So that an older copy never replaces a newer.
                self._view.refresh(self._database, self._holders)
                self._write_table()
                self._is_export_due, self._exported = False, time.monotonic()
        except (OSError, InputError) as error:
            cause = getattr(error, "strerror", error)
            message = f"Cannot write {self.folder / table.FILE}: {cause}. The study keeps its trials."
            if not if_due:
                raise InputError(message) from error
            warnings.warn(message, stacklevel=2)

    def close(self) -> None:
        """Frees the trials that this process has not finished. The trials can still be listed."""
        if self._is_closed:
            return
        # A run that was stopped on purpose does not count against its trial. One that crashed does.
        is_on_purpose = isinstance(sys.exception(), type(None) | KeyboardInterrupt | InputError | OSError)
        try:
            with contextlib.suppress(InputError):  # If this cannot be written, the freed lock frees them.
                if any(record.holder == self._holders.name for record in self.records()):
                    with self._writing():
                        for record in self._view.held_by(self._holders.name):
                            attempts = record.attempts - is_on_purpose
                            self._database.put(lost(dataclasses.replace(record, attempts=attempts)))
                self._exported = -math.inf
                self.export(if_due=True)
        finally:
            self._is_closed = True
            self._holders.leave()
            self._database.close()

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        if self._is_closed:
            yield
            return
        with self._database.transaction():
            self._view.refresh(self._database, self._holders)
            yield

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """The view learns of a write only by reading it back, so it never shows one that was undone."""
        with self._database.transaction(write=True):
            self._view.refresh(self._database, self._holders)
            yield
            self._is_export_due = True
        self.export(if_due=True)

    def _rows(self) -> list[list[str]]:
        return table.rows_of(self._listed(), self.grid.names, self.definition.goal.names)

    def _write_table(self) -> None:
        """The checksum is in study.db, so that an older study.db never takes a newer table for its own."""
        path, names = self.folder / table.FILE, (self.grid.names, self.definition.goal.names)
        is_own = path.is_file() and checksum(path) == self._database.settings().get("table")
        news = [] if is_own else table.news(path, self._rows())
        self._database.put_settings({"table": table.write(path, self._rows(), is_spare=not news)})
        if commands := "".join(f"\n  {line}" for line in table.tell_commands(self.folder, news, *names)):
            warnings.warn(f"To record the results that were typed into {table.FILE}:{commands}", stacklevel=1)

    def _listed(self) -> list[Record]:
        records, trials = self._view.records, self._view.trials
        return [
            record for number, record in records.items() if number in trials or record.state != "interrupted"
        ]

    def _numbered(self, number: int) -> Record:
        if number not in self._view.records:
            raise InputError(
                f"The study has no trial {number}. `jtc ask` gives out trials and their numbers."
            )
        return self._view.records[number]

    def _define(
        self, definition: Definition, earlier: Definition | None, force: bool, old_values: Mapping[str, Any]
    ) -> Definition:
        definition.check_no_new_secret(earlier)
        if earlier is not None:
            view = View(earlier)
            view.refresh(self._database, self._holders)
            records = view.records.values()
            if not force:
                definition.check_same_purpose(earlier, records)
            completed = list(definition.completed(earlier, records, old_values))
            if completed and any(record.holder for record in records):
                raise InputError(
                    "Another process is running trials of this study. Stop it to add a parameter."
                )
            for record in completed:
                self._database.put(record)
            definition = dataclasses.replace(definition, command=definition.command or earlier.command)
        self._database.put_settings(definition.to_settings())
        return definition


def stored_definition(folder: PathLike) -> Definition | None:
    if not Path(folder, study_database.FILE).is_file():
        return None
    with Database(Path(folder), create=True) as stored, stored.transaction():  # It may be half made.
        return _definition_in(stored)


def _definition_in(database: Database) -> Definition | None:
    settings = database.settings()
    with naming_errors(database.path, "study"):
        if settings and not {"objectives", "limits"} <= settings["target"].keys():
            raise ValueError("its target is not whole")  # The defaults would hide that.
        return Definition.from_settings(settings) if settings else None


def _make_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. A study needs a folder.")
    if (folder / table.FILE).exists() and not (folder / study_database.FILE).exists():
        raise InputError(
            f"{folder} has a {table.FILE} but no study, which would replace it. Choose another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)


def _ended(record: Record, trial: Trial) -> Record:
    told = {"values": trial.values, "note": trial.note, "details": trial.details}
    return dataclasses.replace(record, state=trial.state, holder=None, **told)
