"""Several processes that share a sweep, through `jax.distributed`. With one process, these do nothing."""

import json
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from jtc.errors import InputError, check_count

HEARTBEAT_SECONDS = 30


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Waits for the others. "auto" takes everything from the cluster, such as Slurm or a TPU pod."""
    patience: Any = {
        "heartbeat_timeout_seconds": HEARTBEAT_SECONDS,
        "shutdown_timeout_seconds": HEARTBEAT_SECONDS,
    }
    if coordinator is None:
        if (processes, process_id) != (None, None):
            raise InputError("--processes and --process_id need --coordinator=HOST:PORT.")
    elif coordinator == "auto":
        try:
            jax.distributed.initialize(num_processes=processes, process_id=process_id, **patience)
        except ValueError as error:
            raise InputError(f"--coordinator=auto found no cluster: {error}") from error
    else:
        if not coordinator.rpartition(":")[2].isdecimal():
            raise InputError(f"--coordinator must be HOST:PORT or auto, not {coordinator!r}.")
        check_count("--processes", processes)
        check_count("--process_id", process_id, least=0, most=(processes or 1) - 1)
        jax.distributed.initialize(
            coordinator,
            processes,
            process_id,
            coordinator_bind_address=coordinator,  # By default it would listen on every interface.
            cluster_detection_method="deactivate",
            **patience,
        )


def is_writer() -> bool:
    return jax.process_index() == 0


def gather(message: Any) -> list[Any]:
    """Every process's `message`, which is any JSON, in the order of the processes."""
    if jax.process_count() == 1:
        return [message]
    encoded = np.frombuffer(json.dumps(message).encode(), np.uint8)
    lengths = multihost_utils.process_allgather(np.array([len(encoded)]), tiled=True)
    # To a power of two, since each length compiles a program.
    padded = np.pad(encoded, (0, 2 ** int(lengths.max()).bit_length() - len(encoded)))
    gathered = multihost_utils.process_allgather(padded[None], tiled=True)
    return [json.loads(row[:length].tobytes()) for row, length in zip(gathered, lengths, strict=True)]
