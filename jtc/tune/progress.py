"""Shows trials as they end: a line for each, and on a terminal a live bar below them."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from jtc.io.files import Closing
from jtc.io.progress import Bar, say
from jtc.io.text import printable
from jtc.trials.study.store import SharedStore
from jtc.trials.study.table import spelt
from jtc.trials.trial import Trial


class Progress(Closing):
    """It writes to standard error, and also shows the trials of other processes."""

    def __init__(self, store: SharedStore, budget: int | None = None) -> None:
        self._store = store
        self._shown = {trial.number for trial in store.all_trials() if trial.has_ended}
        self._bar = Bar("Trials", budget, len(self._shown), shown=sys.stderr.isatty(), leave=False)
        self._best: str | None = None

    def show(self, trials: Sequence[Trial]) -> None:
        goal = self._store.definition.goal
        ended = [trial for trial in trials if trial.has_ended and trial.number not in self._shown]
        for trial in ended:
            self._shown.add(trial.number)
            result = pairs({name: trial.values[name] for name in goal.names if name in trial.values})
            result = ". ".join(
                filter(None, [result * (trial.state != "failed"), printable(trial.note or "")])
            )
            self.say(f"Trial {trial.number} {trial.state} ({pairs(trial.params)}): {result}")
        if not self._bar.is_drawn:
            return
        if ended or self._best is None:
            best = goal.ranked(trial for trial in trials if trial.cell)
            self._best = f", best {pairs({goal.first: best[0].values[goal.first]})}" if best else ""
        running = sum(trial.state == "running" for trial in trials)
        self._bar.update(len(ended), f"{running} running{self._best}")

    def say(self, line: str) -> None:
        say(line)

    def close(self) -> None:
        self._bar.close()


def shown(value: Any) -> str:
    """For a terminal. A fraction gets seven digits; trials.csv has them all."""
    if isinstance(value, float):
        return f"{value:.15g}" if value.is_integer() else f"{value:.7g}"
    return printable(spelt(value))


def pairs(values: Mapping[str, Any]) -> str:
    return " ".join(f"{printable(name)}={shown(value)}" for name, value in values.items())
