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

from jtc.redaction import secrets_in, suspects_in

_POLL_SECONDS = 0.1


@dataclasses.dataclass(frozen=True)
class Job:
    """`names` are the reports to look for. `environment` is added to that of the machine that runs it."""

    arguments: Sequence[str]
    names: Sequence[str]
    log: str
    directory: str | None = None
    environment: Mapping[str, str] = dataclasses.field(default_factory=dict)
    timeout: float | None = None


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


# Gives None if the run was lost with its worker, or if the second argument said that it is no longer wanted.
Runner = Callable[[Job, Callable[[], bool]], Output | None]


def run(job: Job, is_wanted: Callable[[], bool], environment: Mapping[str, str]) -> Output | None:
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
        with contextlib.suppress(BrokenPipeError), supervisor.stdin:
            supervisor.stdin.write(json.dumps(message).encode() + b"\n")
            supervisor.stdin.flush()
            answer = select.poll()
            answer.register(supervisor.stdout, select.POLLIN)
            while is_wanted() and not answer.poll(1000 * _POLL_SECONDS):
                pass
        line = supervisor.stdout.readline()
        with contextlib.suppress(ProcessLookupError, PermissionError):  # The supervisor may have been killed.
            os.killpg(supervisor.pid, signal.SIGKILL)
    fields = json.loads(line) if line.endswith(b"\n") else None
    return None if fields is None else Output(**fields)
