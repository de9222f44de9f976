"""Keeps workers busy with a study's trials until its budget is spent.

The calling thread chooses trials. A thread for each worker waits for the run and records it, so that no
result waits for the model.
"""

import concurrent.futures
import contextlib
import dataclasses
import functools
import signal
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jtc.errors import InputError
from jtc.trials.study.database import NOTHING_LOST
from jtc.trials.study.store import SharedStore
from jtc.trials.trial import SECONDS, Trial
from jtc.tune.following import Follower
from jtc.tune.progress import Progress
from jtc.tune.runs import Job, Runner
from jtc.tune.template import Template

if TYPE_CHECKING:
    from jtc.search import Search

_FIRST_FAILURES = 5  # If a third of a space fails, so many in a row happen once in 243 studies.
_POLL_SECONDS = 0.5  # For what other processes do.


@dataclasses.dataclass(frozen=True)
class Plan:
    """There is a worker for each of `environments`, which it adds to its commands' own."""

    template: Template
    budget: int
    environments: Sequence[Mapping[str, str]]
    timeout: float | None = None
    seed: int = 0
    config: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = (
        None  # A sweep's, from a trial's parameters.
    )


class Tuner:
    def __init__(self, store: SharedStore, plan: Plan, runner: Runner, progress: Progress) -> None:
        self._store, self._plan, self._runner, self._progress = store, plan, runner, progress
        self._search: Search | None = None
        self._running: dict[concurrent.futures.Future[None], int] = {}  # The worker of each run.
        self._is_stopping = False

    def run(self) -> list[Trial]:
        """Gives the study's trials once the budget is spent or the space is used up."""
        (self._store.folder / "logs").mkdir(exist_ok=True)
        failed_before = {trial.number for trial in self._store.all_trials() if trial.state == "failed"}
        with self._signals(), concurrent.futures.ThreadPoolExecutor(len(self._plan.environments)) as threads:
            try:
                while not self._is_stopping and self._step(threads, failed_before):
                    pass
                if self._is_stopping:
                    raise KeyboardInterrupt
            finally:
                self._is_stopping = True
        self._store.export()
        trials = self._store.all_trials()
        self._progress.show(trials)
        failures = [trial for trial in trials if trial.state == "failed"]
        if failures and not any(trial.state == "done" for trial in trials):
            raise InputError(self._why_all_failed(failures))
        return trials

    def _step(self, threads: concurrent.futures.Executor, failed_before: set[int]) -> bool:
        """Starts what can be started, and waits for a run to end. False when nothing is left to wait for."""
        trials = self._store.all_trials()
        self._progress.show(trials)
        self._store.export(if_due=True)
        failures = sum(trial.state == "failed" and trial.number not in failed_before for trial in trials)
        # Failures tend to come sooner than results, so the runs in flight get their chance.
        is_hopeless = failures >= _FIRST_FAILURES and not any(trial.state == "done" for trial in trials)
        free = [
            worker for worker in range(len(self._plan.environments)) if worker not in self._running.values()
        ]
        if free and not is_hopeless and self._room(trials) > 0:
            for worker, trial in zip(free, self._reserve(len(free)), strict=False):
                self._running[threads.submit(self._attempt, trial, worker)] = worker
        if self._running:
            ended, _ = concurrent.futures.wait(self._running, _POLL_SECONDS, "FIRST_COMPLETED")
            for run in ended:
                del self._running[run]
                run.result()
        elif is_hopeless:
            return False
        else:  # Another process may yet die and leave its trials to this one.
            latest = self._store.all_trials()
            is_spent = sum(trial.has_ended for trial in latest) >= self._plan.budget
            if is_spent or not any(trial.holder for trial in (*trials, *latest)):
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def _room(self, trials: Sequence[Trial]) -> int:
        """A trial that `jtc ask` gave out counts only once it is told, which may be never."""
        return self._plan.budget - sum(trial.has_ended or bool(trial.holder) for trial in trials)

    def _reserve(self, most: int) -> list[Trial]:
        if self._search is None:
            self._search = open_search(self._store, self._plan.seed)
        with self._store.holders.choosing():
            count = min(most, self._room(self._store.all_trials()))
            return [] if self._is_stopping or count <= 0 else self._search.reserve(count)

    def _attempt(self, trial: Trial, worker: int) -> None:
        definition, log = self._store.definition, log_of(self._store.folder, trial.number)
        job = Job(
            self._plan.template.fill(trial.params),
            list(dict.fromkeys([*definition.goal.names, SECONDS])),
            str(log),
            str(Path.cwd()),
            {"JTC_TRIAL": str(trial.number), "JTC_WORKER": str(worker), **self._plan.environments[worker]},
            self._plan.timeout,
            (definition.step_name or "step", definition.goal.steps) if definition.goal.steps else None,
            self._plan.config(trial.params) if self._plan.config else None,
        )
        follower = Follower(self._store, trial)
        output = (
            None if self._is_stopping else self._runner(job, lambda: not self._is_stopping, follower.goes_on)
        )
        if output is None:
            if not self._is_stopping and not self._store.lose(trial.number).has_ended:
                self._progress.say(f"Trial {trial.number} lost its worker, and will run again.")
            return
        if complaint := follower.complaint(output):
            warnings.warn(complaint, stacklevel=1)
        ending = functools.partial(follower.ending, output)
        if not output.log_error or ending().state == "done":  # Or else the disk may be why it failed.
            self._store.tell(trial.number, ending)
        if output.log_error:
            raise InputError(f"Cannot write {log}: {output.log_error}. {NOTHING_LOST}")

    def _why_all_failed(self, failures: Sequence[Trial]) -> str:
        last = failures[-1]
        return (
            f"Stopped, because all {len(failures)} trials so far failed. Trial {last.number}: {last.note}\n"
            f"Its output is in {log_of(self._store.folder, last.number)}. "
            "Once the cause is mended, --retry-failed runs them again."
        )

    @contextlib.contextmanager
    def _signals(self) -> Iterator[None]:
        """Ctrl-C, SIGTERM and a closed terminal stop the runs at once, and this thread after its step.

        Only a second signal raises at once: inside JAX, an exception can be swallowed with a traceback.
        """

        def stop(*_: object) -> None:
            if self._is_stopping:
                raise KeyboardInterrupt
            self._is_stopping = True

        numbers = [signal.SIGINT, signal.SIGTERM]
        numbers += [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)  # As under nohup.
        earlier = {number: signal.signal(number, stop) for number in numbers}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)


def log_of(folder: Path, number: int) -> Path:
    return folder / "logs" / f"{number}.log"


def open_search(store: SharedStore, seed: int = 0) -> "Search":
    from jtc.search import Search  # It loads JAX, which takes seconds.

    return Search(store.grid, store=store, seed=seed, **store.definition.goal.options)
