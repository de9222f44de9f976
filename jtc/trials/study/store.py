"""`SharedStore`: the trials in a study's folder, for any number of processes at once."""

import contextlib
import dataclasses
import math
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from jtc.errors import InputError
from jtc.io.files import PathLike, checksum
from jtc.trials.store import Store
from jtc.trials.study import database, table
from jtc.trials.study.database import Database
from jtc.trials.study.definition import Definition
from jtc.trials.study.holders import Holders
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
        self._holds, self._revision = holds, 0
        self._is_closed, self._is_export_due, self._exported = False, False, -math.inf
        if definition is not None:
            definition.check()
            _make_folder(Path(folder))
        self.folder = Path(folder).absolute()  # The user's function may change the working directory.
        self.holders = Holders(self.folder)
        self._database = Database(Path(folder), create=definition is not None)
        try:
            with self._database.transaction(write=definition is not None):
                if definition is not None:
                    self._define(definition, force, old_values or {})
                self.definition: Definition = definition or self._database.definition()
            super().__init__(self.definition.grid)
            with self._transaction():
                news = table.news(self.folder / table.FILE, self._rows())
                self.resumed, self._is_export_due = len(self._listed()), bool(news)
                table.check_none_lost(self.folder, news, self._trials)
            self.export(if_due=definition is None)
        except BaseException:
            self._database.close()
            raise

    def all_trials(self) -> list[Trial]:
        """Also those that the search cannot use, unless they were interrupted and so will never run."""
        with self._transaction():
            return self._listed()

    def tell(self, number: int, ending: Callable[[list[Trial]], Trial], replace: bool = False) -> Trial:
        """Ends trial `number`, even outside the space. `ending` makes its result, given the other trials."""
        with self._transaction(write=True):
            if (trial := self._trials.get(number)) is None:
                raise InputError(
                    f"The study has no trial {number}. `jtc ask` gives out trials and their numbers."
                )
            if trial.holder not in (None, self.holders.name):
                raise InputError(f"Trial {number} is being run by another process, which will record it.")
            if trial.has_ended and not replace:
                raise InputError(
                    f"Trial {number} is already recorded as {trial.state}. --force replaces that."
                )
            result = ending([other for other in self._trials.values() if other is not trial])
            kept = {name: getattr(trial, name) for name in ("params", "attempts", "curve", "step")}
            self._write([result.replace(number=number, **kept)])
        return result

    def retry_failed(self) -> None:
        """But not where a cell has too many other trials, since no search would offer it."""
        with self._transaction(write=True):
            failed = [trial for trial in self._trials.values() if trial.state == "failed" and trial.cell]
            alone = (trial for trial in failed if len(self._on(trial.cell)) <= self.definition.goal.repeats)
            self._write(
                [Trial(state="interrupted", number=each.number, params=each.params) for each in alone]
            )

    def is_in_use(self) -> bool:
        """Whether a process that has started trials is still there."""
        with self._database.transaction(write=True):
            return bool(self.holders.living())

    def export(self, *, if_due: bool = False) -> None:
        """Writes trials.csv. With `if_due`, only if it lags and may be written, and a failure only warns."""
        rows = len(self._trials) * (1 + min(self.definition.goal.steps or 0, 1000) // 10)
        pause = 0 if rows <= _ALWAYS_EXPORTED_ROWS else rows / _EXPORTED_ROWS_PER_SECOND
        if if_due and (not self._is_export_due or time.monotonic() < self._exported + pause):
            return
        try:
            with self._database.transaction(write=True):  # So that an older copy never replaces a newer.
                self._refresh()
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
        try:
            with contextlib.suppress(InputError):  # If this cannot be written, the freed lock frees them.
                if held := [trial for trial in self.all_trials() if trial.holder == self.holders.name]:
                    with self._transaction(write=True):
                        self._write([trial.released() for trial in held])
                self._exported = -math.inf
                self.export(if_due=True)
        finally:
            self._is_closed = True
            self.holders.leave()
            self._database.close()

    @contextlib.contextmanager
    def _transaction(self, write: bool = False) -> Iterator[None]:
        if self._is_closed and not write:
            yield
            return
        with self._database.transaction(write):
            self._refresh()
            yield
        if write:
            self.export(if_due=True)

    def _holder(self) -> str | None:
        return self.holders.enter() if self._holds else None

    def _write(self, trials: Sequence[Trial]) -> None:
        """A write is known only once it is read back, so one that was undone is never shown."""
        for trial in trials:
            self._database.put(trial)
            self._is_export_due |= trial.has_ended or not trial.step  # A step alone must stay quick.

    def _refresh(self) -> None:
        """A dead holder's trials need no write to be freed, so a reader sees them as a writer does."""
        for revision, trial in self._database.since(self._revision):
            self._keep(self.definition.placed(trial))
            self._revision = revision
        holders = {trial.holder for trial in self._waiting.values() if trial.holder}
        dead = {holder for holder in holders if not self.holders.is_alive(holder)}
        for trial in [trial for trial in self._waiting.values() if trial.holder in dead]:
            self._keep(trial.lost())

    def _listed(self) -> list[Trial]:
        return [trial for trial in self._trials.values() if trial.cell or trial.state != "interrupted"]

    def _rows(self) -> list[list[str]]:
        return table.rows_of(self._listed(), self.grid.names, self.definition.goal.names)

    def _write_table(self) -> None:
        """The checksum is in study.db, so that an older study.db never takes a newer table for its own."""
        path, names = self.folder / table.FILE, (self.grid.names, self.definition.goal.names)
        is_own = path.is_file() and checksum(path) == self._database.settings().get("table")
        news = [] if is_own else table.news(path, self._rows())
        self._database.put_settings({"table": table.write(path, self._rows(), is_spare=not news)})
        if curved := [trial for trial in self._listed() if trial.curve]:
            table.write_curves(
                self.folder, curved, self.definition.step_name or "step", self.definition.goal.first
            )
        if commands := "".join(f"\n  {line}" for line in table.tell_commands(self.folder, news, *names)):
            warnings.warn(f"To record the results that were typed into {table.FILE}:{commands}", stacklevel=1)

    def _define(self, definition: Definition, force: bool, old_values: Mapping[str, Any]) -> None:
        earlier = self._database.definition() if self._database.settings() else None
        definition.check_no_new_secret(earlier)
        if earlier is not None:
            trials = [trial for _, trial in self._database.since(0)]
            if not force:
                definition.check_same_purpose(earlier, trials)
            completed = list(definition.completed(earlier, trials, old_values))
            if completed and any(trial.holder and self.holders.is_alive(trial.holder) for trial in trials):
                raise InputError(
                    "Another process is running trials of this study. Stop it to add a parameter."
                )
            self._write(completed)
            definition = dataclasses.replace(
                definition,
                command=definition.command or earlier.command,
                step_name=definition.step_name or earlier.step_name,
            )
        self._database.put_settings(definition.to_settings())


def _make_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. A study needs a folder.")
    if (folder / table.FILE).exists() and not (folder / database.FILE).exists():
        raise InputError(
            f"{folder} has a {table.FILE} but no study, which would replace it. Choose another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
