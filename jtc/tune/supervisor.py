"""The small process that stands between the tuner and one run of a command.

It reads a job from its standard input and prints each step and then the result, as lines of JSON. More
input stops the run. When that input closes, as it does however the tuner ends, it ends the command and
everything that the command started.
"""

import contextlib
import ctypes
import functools
import json
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil

from jtc.redaction import redacted
from jtc.tune import sweep_files
from jtc.tune.reports import Reports, last_of
from jtc.tune.steps import Steps

_GRACE_SECONDS = 2.0  # For the last output, and from SIGTERM to SIGKILL.
_SHUTDOWN_SECONDS = 0.5
_BRIEF_SECONDS = 0.2  # The steps of a shorter run come at once in any case.
_QUOTED_LETTERS = 300
_CHUNK_BYTES = 2**16
_ANY_BYTES = "latin-1"  # Decodes them, and gives them back as they were.
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class _Run:
    """A started command, with its output going to the log and to the readers of reports."""

    def __init__(self, job: Mapping[str, Any], logged: int | None) -> None:
        self.log_error: str | None = None
        self.is_abandoned = self.is_stopped = False
        self.steps = job["steps"] and Steps(job["steps"][0], job["names"][0], job["steps"][1])
        self._shown = functools.partial(redacted, secrets=job["secrets"])
        self._log = Path(job["log"])
        self._secrets = [os.fsencode(secret).decode(_ANY_BYTES) for secret in job["secrets"]]
        self.write(b"")
        self._selector = selectors.DefaultSelector()
        self._selector.register(sys.stdin, selectors.EVENT_READ)
        self._wake_when_a_child_ends()
        self.process = subprocess.Popen(
            job["arguments"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=job["directory"],
            env=job["environment"],
            preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )
        # Two pipes, so that a progress bar on one never lands inside a report on the other.
        self.output, self.errors = Reports(job["names"]), Reports(job["names"])
        for pipe, reports in ((self.process.stdout, self.output), (self.process.stderr, self.errors)):
            assert pipe is not None
            self._selector.register(pipe, selectors.EVENT_READ, reports)
        self.logged = Reports(job["names"])
        if logged is not None:
            self._selector.register(logged, selectors.EVENT_READ, self.logged)

    def follow(self, seconds: float) -> bool:
        """Takes in whatever happens next, within `seconds`, and says whether anything did."""
        for key, _ in (events := self._selector.select(seconds)):
            chunk = os.read(key.fd, _CHUNK_BYTES)
            if not chunk:
                self._selector.unregister(key.fileobj)
                self.is_abandoned |= key.fileobj is sys.stdin
            elif key.data:
                lines = key.data.feed(chunk)
                self.write(b"" if key.data is self.logged else lines)
                for number, *texts in (
                    self.steps.feed(key.data, lines) if self.steps and not self.is_stopped else ()
                ):
                    with contextlib.suppress(
                        BrokenPipeError
                    ):  # The tuner has gone, and its input tells that.
                        os.write(
                            1,
                            json.dumps([number, *(self._shown(x)[:_QUOTED_LETTERS] for x in texts)]).encode()
                            + b"\n",
                        )
            elif key.fileobj is sys.stdin:
                self.is_stopped |= self.process.returncode is None and not self.steps.is_over
        with contextlib.suppress(ChildProcessError):  # Adopted orphans are collected here too.
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.process.pid:
                    self.process.returncode = os.waitstatus_to_exitcode(ended[1])
        return bool(events)

    def read_rest(self) -> None:
        """A helper such as `tee` may still hold the last report when the command has gone."""
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline:
            is_open = any(key.data in (self.output, self.errors) for key in self._selector.get_map().values())
            if not (self.follow(0.05 * is_open) or is_open):
                return

    def end(self) -> None:
        """Ends every process that is left."""
        for ending in (signal.SIGTERM, signal.SIGKILL):
            deadline, told = time.monotonic() + _GRACE_SECONDS, set[psutil.Process]()
            while (left := set(psutil.Process().children(recursive=True))) and time.monotonic() < deadline:
                for process in left - told:
                    with contextlib.suppress(psutil.Error):
                        process.send_signal(ending)
                told |= left
                self.follow(0.05)

    def write(self, lines: bytes) -> None:
        if self.log_error is None:  # A full disk ends the log, but the reports still count.
            try:
                with self._log.open("ab") as log:
                    log.write(
                        redacted(lines.decode(_ANY_BYTES), self._secrets, is_log=True).encode(_ANY_BYTES)
                    )
            except OSError as error:
                self.log_error = error.strerror

    def _wake_when_a_child_ends(self) -> None:
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        self._selector.register(reader, selectors.EVENT_READ)
        # The command shares this process group, and scripts often clean up with `kill 0`.
        for number in (signal.SIGCHLD, *_ENDING_SIGNALS):
            signal.signal(number, lambda *_: None)


def supervise(job: Mapping[str, Any], logged: int | None) -> dict[str, Any] | None:
    """The fields of an `Output`, or None if the tuner no longer wants it."""
    shown = functools.partial(redacted, secrets=job["secrets"])  # Before any cut, which could split one.
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # A process whose parent has gone stays among our descendants.
    try:
        run = _Run(job, logged)
    except (OSError, ValueError) as error:
        return {"failure": shown(f"The command could not start: {error}")}
    start, timeout = time.monotonic(), job["timeout"] or float("inf")
    while run.process.returncode is None and not (run.is_abandoned or run.is_stopped):
        if (left := start + timeout - time.monotonic()) <= 0:
            break
        run.follow(min(left, 60))
    seconds, status = time.monotonic() - start, run.process.returncode
    is_stopped = run.is_stopped  # A later wish to stop comes too late.
    if status is not None:
        run.read_rest()
    run.end()
    run.read_rest()
    run.write(run.output.finish() + run.errors.finish())
    if status and -status in (signal.SIGKILL, *_ENDING_SIGNALS):
        # A scheduler or a shutdown signals every process in turn. That is no failure of this trial.
        time.sleep(_SHUTDOWN_SECONDS)
        run.follow(0)
        if run.is_abandoned:
            return None
    if status is None and run.is_abandoned:
        return None
    run.logged.finish()
    reports = run.errors.summary() | last_of(run.output, run.errors) | run.logged.last
    return {
        "failure": _failure(status, timeout),
        "reports": {name: shown(report.value)[:_QUOTED_LETTERS] for name, report in reports.items()},
        "lines": {name: shown(report.line)[:_QUOTED_LETTERS] for name, report in reports.items()},
        "seconds": seconds,
        "last_line": shown(run.errors.last_line() or run.output.last_line())[-_QUOTED_LETTERS:],
        "log_error": run.log_error,
        "is_stopped": is_stopped,
        "is_buffered": bool(
            run.steps and 0 < 3 * run.steps.bursts <= run.steps.count and seconds > _BRIEF_SECONDS
        ),
    }


def _failure(status: int | None, timeout: float) -> str | None:
    if status is None:
        return f"The command reached its timeout of {timeout:g} s."
    if status < 0:
        return f"The command was ended by signal {-status} ({signal.strsignal(-status)})."
    return f"The command's exit status was {status}." if status else None


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


if __name__ == "__main__":
    with contextlib.suppress(BrokenPipeError, json.JSONDecodeError):  # The tuner has gone.
        with sweep_files.prepared(json.loads(sys.stdin.readline())) as prepared:
            output = supervise(*prepared)
        print(json.dumps(output), flush=True)
    os.killpg(os.getpid(), signal.SIGKILL)  # Off Linux, orphans are found only by their group.
