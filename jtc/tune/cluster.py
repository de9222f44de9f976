"""Runs commands on the workers of a Dask cluster. Only the tuner touches the study's database."""

import concurrent.futures
import dataclasses
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from jtc.errors import InputError, needing
from jtc.io.files import Closing
from jtc.tune import runs
from jtc.tune.runs import Job, Output
from jtc.tune.steps import Step

with needing("dask", "--scheduler"):
    import distributed

_POLL_SECONDS = 0.05
_RETURNED_LOG_BYTES = 2**20
# A Dask nanny sets these for its own tasks. A command gets them only from the user.
_ONE_THREAD = {(f"{library}_NUM_THREADS", "1") for library in ("OMP", "MKL", "OPENBLAS")}


class Cluster(Closing):
    def __init__(self, address: str) -> None:
        self._address = address
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from None

    def threads(self) -> int:
        return sum(self._client.nthreads().values())

    def run(self, job: Job, is_wanted: Callable[[], bool], goes_on: Callable[[Step], bool]) -> Output | None:
        """A `Runner`. If a worker dies, Dask gives the job to another, `allowed-failures` times."""
        job = dataclasses.replace(
            job, environment={**dict(os.environ.items() & _ONE_THREAD), **job.environment}
        )
        try:
            queues = [distributed.Queue(client=self._client) for _ in range(2 * bool(job.steps))]
            future = self._client.submit(_run_on_worker, job, [queue.name for queue in queues], pure=False)
            while not future.done():
                while queues and queues[0].qsize():
                    queues[1].put(goes_on(Step(*queues[0].get())))
                if not is_wanted():
                    future.cancel()
                    return None
                time.sleep(_POLL_SECONDS)
            output, log = future.result()
        except distributed.KilledWorker:
            return Output("Every Dask worker that ran it died.")
        except (concurrent.futures.CancelledError, Exception) as error:  # Dask has many ways to say it.
            raise InputError(
                f"The cluster at {self._address} could not run a trial: {error!r}. "
                "Its scheduler must be up, and its workers must have this version of jtc."
            ) from None
        if log:
            with Path(job.log).open("ab") as file:
                file.write(log)
        return output

    def close(self) -> None:
        self._client.close()


def _run_on_worker(job: Job, queues: list[str]) -> tuple[Output | None, bytes]:
    """Also gives the end of the log, if this machine does not see the study's folder.

    Steps go to the first of the `queues`, and the second says whether to go on.
    """
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def is_wanted() -> bool:  # Dask cannot stop a running task. It only marks one whose client has gone.
        return task.state != "cancelled" and not worker.status.name.startswith("clos")

    def goes_on(step: Step) -> bool:
        steps, answers = map(distributed.Queue, queues)
        steps.put(list(step))
        while is_wanted() and not answers.qsize():
            time.sleep(_POLL_SECONDS)
        return is_wanted() and bool(answers.get())

    environment = dict(os.environ.items() - _ONE_THREAD)
    if job.directory and not Path(job.directory).is_dir():
        job = dataclasses.replace(job, directory=None)
    if Path(job.log).parent.is_dir():
        return runs.run(job, is_wanted, goes_on, environment), b""
    with tempfile.NamedTemporaryFile(dir=worker.local_directory) as log:
        output = runs.run(dataclasses.replace(job, log=log.name), is_wanted, goes_on, environment)
        log.seek(max(log.seek(0, os.SEEK_END) - _RETURNED_LOG_BYTES, 0))
        return output, log.read()
