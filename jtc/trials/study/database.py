"""A study's SQLite file. docs/formats.md describes it."""

import contextlib
import json
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from jtc.errors import InputError, check_format
from jtc.grid.levels import decode, encode
from jtc.io import migrations
from jtc.io.files import Closing, PathLike, naming_errors, replacing
from jtc.trials.study import table
from jtc.trials.study.definition import Definition
from jtc.trials.trial import State, Trial

FILE = "study.db"
FORMAT = len(migrations.STUDY) + 1
NOTHING_LOST = "What was recorded is kept, and the same command resumes."
_APPLICATION_ID = int.from_bytes(b"jtcS")
_BUSY_SECONDS = 120
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE trials (
        number INTEGER PRIMARY KEY, revision INTEGER NOT NULL UNIQUE, state TEXT NOT NULL, holder TEXT,
        attempts INTEGER NOT NULL, content TEXT NOT NULL
    )""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


class Database(Closing):
    """Every other method is called inside `transaction`."""

    def __init__(self, folder: Path, create: bool) -> None:
        self.path = folder / FILE
        self._lock = threading.RLock()
        self._absent = InputError(f"There is no study in {folder}. `jtc tune` makes one.")
        if not (create or self.path.is_file()):
            raise self._absent
        with self._explained():
            self._connection = sqlite3.connect(
                self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare(create)
            if create:
                self._upgrade()
        except BaseException:
            self.close()
            raise

    @contextlib.contextmanager
    def transaction(self, write: bool = False) -> Iterator[None]:
        """No other process commits meanwhile. At the end all that was written is on disk, or none of it."""
        with self._lock, self._explained():
            try:
                self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield
                self._connection.commit()
            finally:
                self._connection.rollback()

    def settings(self) -> dict[str, Any]:
        rows = self._connection.execute("SELECT name, value FROM settings")
        return {name: json.loads(value) for name, value in rows}

    def definition(self) -> Definition:
        settings = self.settings()
        with naming_errors(self.path, "study"):
            return Definition.from_settings(settings)

    def put_settings(self, settings: Mapping[str, Any]) -> None:
        rows = [(name, json.dumps(value)) for name, value in settings.items()]
        self._connection.executemany("REPLACE INTO settings VALUES (?, ?)", rows)

    def since(self, revision: int) -> Iterator[tuple[int, Trial]]:
        """The trials that changed after `revision`, each with its own, oldest first."""
        rows = self._connection.execute(
            "SELECT * FROM trials WHERE revision > ? ORDER BY revision", [revision]
        )
        for number, changed, state, holder, attempts, text in rows.fetchall():
            with naming_errors(f"trial {number} of {self.path}", "trial"):
                content = json.loads(text)
                params = {name: decode(level) for name, level in content["params"].items()}
                told = values, note, _ = content["values"], content["note"], content["details"]
                curve = {int(step): float(value) for step, value in content.get("curve", ())}
                held = {"holder": holder, "attempts": attempts, "step": int(content.get("step", 0))}
                are_numbers = all(isinstance(x, int | float) for x in (changed, attempts, *values.values()))
                are_texts = all(isinstance(x, str | None) for x in (note, holder))
                if not (are_numbers and are_texts and state in get_args(State)):
                    raise ValueError("its state, a number or a text is of the wrong kind")
            yield changed, Trial((), state, *told, number, params, curve=curve, **held)

    def put(self, trial: Trial) -> None:
        params = {name: encode(level) for name, level in trial.params.items()}
        content: dict[str, Any] = {"params": params, "values": dict(trial.values), "note": trial.note}
        content |= {"curve": [*trial.curve.items()], "step": trial.step} if trial.curve or trial.step else {}
        self._connection.execute(
            "REPLACE INTO trials VALUES (?, (SELECT coalesce(max(revision), 0) + 1 FROM trials), ?, ?, ?, ?)",
            [
                *(trial.number, trial.state, trial.holder, trial.attempts),
                json.dumps(content | {"details": trial.details}),
            ],
        )

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _prepare(self, create: bool) -> None:
        with self._explained():
            # A write-ahead log needs shared memory, which a network disk lacks. A journal that stays
            # keeps its blocks, so a result can often be recorded though the disk has filled up.
            self._connection.execute("PRAGMA journal_mode = PERSIST")
            self._connection.execute("PRAGMA synchronous = FULL")
        with self.transaction(write=create):
            if not self._connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                if not create:
                    raise self._absent
                for statement in _SCHEMA:
                    self._connection.execute(statement)
            if self._connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise InputError(f"{self.path} is not a study of jtc.")
            check_format(self.path, self._connection.execute("PRAGMA user_version").fetchone()[0], FORMAT)
            if not (create or self.settings()):
                raise self._absent

    def _upgrade(self) -> None:
        execute, copy = self._connection.execute, self.path.with_name(table.FILE)
        with self.transaction(write=True):
            if (version := execute("PRAGMA user_version").fetchone()[0]) == FORMAT:
                return
            trials = {
                number: json.loads(text) for number, text in execute("SELECT number, content FROM trials")
            }
            written = copy.read_bytes() if copy.is_file() else b""
            old: dict[str, Any] = {"settings": self.settings(), "trials": trials, "table": written}
            with naming_errors(self.path, "study"):
                new = migrations.upgrade(self.path, old, version, migrations.STUDY)
            self.put_settings(new["settings"])
            for number, content in new["trials"].items():
                execute("UPDATE trials SET content = ? WHERE number = ?", [json.dumps(content), number])
            execute(f"PRAGMA user_version = {FORMAT}")
            if new["table"] != old["table"]:
                with replacing(copy, is_spare=lambda _: True) as draft:
                    draft.write_bytes(new["table"])
        with self._lock, self._explained():  # Free pages and the journal still have the old text.
            self._connection.executescript(
                "PRAGMA journal_size_limit = 0; VACUUM; PRAGMA journal_size_limit = -1"
            )

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise InputError(f"The study in {self.path.parent} is closed.") from error
        except sqlite3.OperationalError as error:
            is_busy = getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
            cause = "Is a process that uses it suspended?" if is_busy else "Is the disk full or read-only?"
            raise InputError(f"Cannot use {self.path}: {error}. {cause} {NOTHING_LOST}") from error
        except (sqlite3.DatabaseError, json.JSONDecodeError, UnicodeError) as error:
            raise InputError(
                f"{self.path} is damaged: {error}. It was left as it is, and trials.csv has the results."
            ) from error


def read(folder: Path) -> tuple[Definition, list[Trial]]:
    """A study and its trials, by number. It writes nothing."""
    with Database(folder, create=False) as database, database.transaction():
        trials = sorted((trial for _, trial in database.since(0)), key=lambda trial: trial.number)
        return database.definition(), trials


def stored_definition(folder: PathLike) -> Definition | None:
    if not Path(folder, FILE).is_file():
        return None
    with Database(Path(folder), create=True) as database, database.transaction():  # It may be half made.
        return database.definition() if database.settings() else None
