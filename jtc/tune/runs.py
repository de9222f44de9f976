"""Runs a command once on this machine, under a supervisor."""

import contextlib
import dataclasses
import json
import os
import select
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

from jtc.redaction import secrets_in, suspects_in
from jtc.tune.steps import Step

_POLL_SECONDS = 0.1


@dataclasses.dataclass(frozen=True)
class Job:
    """`names` are the reports to look for. `environment` is added to that of the machine that runs it.

    `steps` has the step's name and the last step, and `config` a sweep's parameters, for `wandb.config`.
    """

    arguments: Sequence[str]
    names: Sequence[str]
    log: str
    directory: str | None = None
    environment: Mapping[str, str] = dataclasses.field(default_factory=dict)
    timeout: float | None = None
    steps: tuple[str, int] | None = None
    config: Mapping[str, Any] | None = None


@dataclasses.dataclass(frozen=True)
class Output:
    """`failure` says why the command did not end well, and `log_error` why its log is cut short.

    `reports` has the text of each name's last value, and `lines` the line where it stood.
    """

    failure: str | None = None
    reports: Mapping[str, str] = dataclasses.field(default_factory=dict)
    seconds: float = 0.0
    last_line: str = ""
    log_error: str | None = None
    lines: Mapping[str, str] = dataclasses.field(default_factory=dict)
    is_stopped: bool = False  # Before its last step, because it was not to go on.
    is_buffered: bool = False


# Gives None if the run was lost with its worker, or if the second argument said that it is no longer wanted.
# The third gets each step as it comes, and says whether the command should go on.
Runner = Callable[[Job, Callable[[], bool], Callable[[Step], bool]], Output | None]


def run(
    job: Job, is_wanted: Callable[[], bool], goes_on: Callable[[Step], bool], environment: Mapping[str, str]
) -> Output | None:
    """A `Runner`, given the machine's `environment`. No process of the run is left when it returns."""
    # Python would hold back its standard output, and an early report would seem to be the last.
    environment = {"PYTHONUNBUFFERED": "1", **environment, **job.environment}
    secrets = secrets_in(job.arguments, environment) | suspects_in(job.arguments, job.environment.values())
    message = dataclasses.asdict(job) | {"environment": environment, "secrets": [*secrets]}
    # In a session of its own, it outlives a kill of the tuner's whole group, and cleans up.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "jtc.tune.supervisor"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as supervisor:
        assert supervisor.stdin is not None and supervisor.stdout is not None
        answer, unread, fields = select.poll(), b"", None
        answer.register(supervisor.stdout, select.POLLIN)
        try:
            _send(supervisor.stdin, json.dumps(message).encode())
            while fields is None and is_wanted():
                if answer.poll(1000 * _POLL_SECONDS):
                    if not (chunk := os.read(supervisor.stdout.fileno(), 2**16)):
                        break
                    *lines, unread = (unread + chunk).split(b"\n")
                    for told in map(json.loads, lines):
                        if not isinstance(told, list):
                            fields = told
                        elif not goes_on(Step(*told)):
                            _send(supervisor.stdin, b"stop")
        finally:
            with contextlib.suppress(BrokenPipeError):
                supervisor.stdin.close()
            last = (unread + supervisor.stdout.read()).split(b"\n")[-2:-1]  # It may have ended meanwhile.
            with contextlib.suppress(
                ProcessLookupError, PermissionError
            ):  # The supervisor may have been killed.
                os.killpg(supervisor.pid, signal.SIGKILL)
    fields = fields or next(map(json.loads, last), None)
    return Output(**fields) if isinstance(fields, dict) else None


def _send(pipe: IO[bytes], line: bytes) -> None:
    with contextlib.suppress(BrokenPipeError):
        pipe.write(line + b"\n")
        pipe.flush()
