"""Several processes that share a sweep, through `jax.distributed`. With one process, these do nothing."""

import json
import os
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from jtc import backend
from jtc.errors import InputError, check_count

HEARTBEAT_SECONDS = 30
_DETECTION_SECONDS = 300  # As long as JAX waits for a cluster.


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Waits for the others, and starts JAX. "auto" takes everything from the cluster, such as Slurm."""
    if coordinator is not None:
        cluster = _detected(processes, process_id) if coordinator == "auto" else None
        address, processes, process_id, device_ids = cluster or (coordinator, processes, process_id, None)
        if not address.rpartition(":")[2].isdecimal():
            raise InputError(f"--coordinator must be HOST:PORT or auto, not {address!r}.")
        check_count("--processes", processes)
        check_count("--process_id", process_id, least=0, most=(processes or 1) - 1)
        chosen_address = cluster and os.environ.get("JAX_COORDINATOR_BIND_ADDRESS")
        jax.distributed.initialize(
            address,
            processes,
            process_id,
            None if "JAX_LOCAL_DEVICE_IDS" in os.environ else device_ids,
            coordinator_bind_address=chosen_address or address,  # JAX would listen on every interface.
            cluster_detection_method="deactivate",
            heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
            shutdown_timeout_seconds=HEARTBEAT_SECONDS,
        )
    elif (processes, process_id) != (None, None):
        raise InputError("--processes and --process_id need --coordinator=HOST:PORT.")
    backend.start()


def _detected(processes: int | None, process_id: int | None) -> tuple[Any, ...]:
    """The coordinator's address, the count of processes, this one's number and its devices."""
    from jax._src.clusters import ClusterEnv  # JAX has no public way to learn the address before it listens.

    address = os.environ.get("JAX_COORDINATOR_ADDRESS")
    cluster = ClusterEnv.auto_detect_unset_distributed_params(
        address, processes, process_id, None, None, _DETECTION_SECONDS
    )
    if cluster[0] is None:
        raise InputError("--coordinator=auto found no cluster. Give HOST:PORT, --processes and --process_id.")
    return cluster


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
