"""`Store`: the one record of a search's trials, with the rules for starting and ending them."""

import collections
import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from jtc.errors import InputError
from jtc.grid.grid import Cell, Grid
from jtc.io.files import Closing
from jtc.trials.trial import ENQUEUED, Trial, tally


class Store(Closing):
    """The trials on a grid, in memory.

    A store that keeps them elsewhere overrides `_write`, and passes what it reads to `_keep`. If others
    write there too, it overrides `_transaction`. tests/trials/test_stores.py runs against every store.
    """

    resumed = 0  # How many cells earlier runs finished. It keeps a run from repeating their random numbers.

    def __init__(self, grid: Grid, trials: Iterable[Trial] = ()) -> None:
        self.grid = grid
        self._trials: dict[int, Trial] = {}  # By number, in the order of their last changes.
        self._waiting: dict[int, Trial] = {}  # Those of them that have not ended.
        self._numbers_on: dict[Cell, list[int]] = {}
        self._next_number = 0
        for trial in trials:
            self._keep(trial)

    def trials(self) -> list[Trial]:
        """Every trial in the space. Those that have ended come in the order in which they did."""
        with self._transaction():
            return [trial for trial in self._trials.values() if trial.cell]

    def results(self) -> list[Trial]:
        """The trials that have ended."""
        return [trial for trial in self.trials() if trial.has_ended]

    def reserve(self, cells: Iterable[Cell], repeats: int = 1) -> list[Trial]:
        """Restarts each cell's interrupted trial, or starts one if it has fewer than `repeats`."""
        with self._transaction(write=True):
            holder = self._holder()
            self._write(started := [trial.started(holder) for trial in self._startable(cells, repeats)])
        return started

    def finish(self, result: Trial) -> None:
        """Ends the trial that waits on the result's cell, which may have been rounded, or else adds one."""
        with self._transaction(write=True):
            asked = self._asked(result.cell)
            if self._on(asked) and all(trial.has_ended and trial.step for trial in self._on(asked)):
                raise InputError("That trial is over, since its last report gave False. It takes no `tell`.")
            self._write([self._ended(result, asked)])

    def enqueue(self, cell: Cell, repeats: int = 1) -> None:
        """Plans a trial, unless the cell has had its `repeats`, or has one that waits."""
        with self._transaction(write=True):
            if all(trial.has_ended for trial in self._on(cell)):
                self._write(
                    [x.replace(state="planned", details=ENQUEUED) for x in self._startable([cell], repeats)]
                )

    def update(self, cell: Cell, change: Callable[[Trial, Callable[[], Iterable[Trial]]], Trial]) -> Trial:
        """Replaces the cell's latest trial, which is started if need be. `change` may list the others."""
        with self._transaction(write=True):
            asked = self._asked(cell)
            trial = next(iter(self._startable([asked], 1)), None)
            trial = self._on(asked)[-1] if trial is None else trial.started(self._holder())
            changed = change(trial, lambda: (other for other in self._trials.values() if other.cell))
            if not trial.has_ended:
                self._write([changed])
        return changed

    def lose(self, number: int) -> Trial:
        """The worker that ran this trial has died. Gives what becomes of the trial."""
        with self._transaction(write=True):
            self._write([trial := self._trials[number].lost()])
        return trial

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.grid}, {tally(self.trials())})"

    def _transaction(self, write: bool = False) -> contextlib.AbstractContextManager[Any]:
        """Inside it the trials are up to date, and no other process changes them."""
        return contextlib.nullcontext()

    def _holder(self) -> str | None:
        return None

    def _write(self, trials: Sequence[Trial]) -> None:
        for trial in trials:
            self._keep(trial)

    def _keep(self, trial: Trial) -> None:
        number, self._next_number = trial.number, max(self._next_number, trial.number + 1)
        if earlier := self._trials.pop(number, None):
            self._numbers_on[earlier.cell].remove(number)
            self._waiting.pop(number, None)
        self._trials[number] = trial
        self._numbers_on.setdefault(trial.cell, []).append(number)
        if not trial.has_ended:
            self._waiting[number] = trial

    def _asked(self, told: Cell) -> Cell:
        """The cell that waits for a result, of which `told` may be a rounding."""
        if not self.grid.has_ranges or not all(trial.has_ended for trial in self._on(told)):
            return told
        waiting = (trial.cell for trial in self._waiting.values() if trial.cell)
        near = (cell for cell in waiting if self.grid.is_rounding(told, cell))
        return min(near, key=lambda cell: math.dist(cell, told), default=told)

    def _on(self, cell: Cell) -> list[Trial]:
        return [self._trials[number] for number in sorted(self._numbers_on.get(cell, ()))]

    def _startable(self, cells: Iterable[Cell], repeats: float, restarts: bool = True) -> list[Trial]:
        trials, numbers = [], itertools.count(self._next_number)
        for cell, count in collections.Counter(cells).items():
            earlier, params = self._on(cell), self.grid.params_of(cell)
            waiting = [trial for trial in earlier if restarts and trial.is_waiting][:count]
            trials += [trial.replace(params=params) for trial in waiting]
            new = range(int(min(count - len(waiting), repeats - len(earlier))))
            trials += [Trial(cell, number=next(numbers), params=params) for _ in new]
        return trials

    def _ended(self, result: Trial, asked: Cell) -> Trial:
        """The result, in the place of the trial that waits on `asked`, or else as a new one."""
        waiting = (trial for trial in self._on(asked) if not trial.has_ended)
        trial = next(waiting, Trial(number=self._next_number))
        params = self.grid.params_of(result.cell)
        return result.replace(
            number=trial.number, params=params, attempts=trial.attempts, curve=result.curve or trial.curve
        )
