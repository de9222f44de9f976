"""Runs the samplers' compiled programs one at a time.

On a CPU, jaxlib splits a batch of Cholesky factors over its thread pool, and waits for them on a thread of
that pool. With two cores, two such calls at once wait for each other for ever. For the same reason, no
program here holds two LAPACK calls that are independent of each other.
"""

import threading
from collections.abc import Callable
from typing import Any

import jax

from jtc import backend

_LOCK = threading.Lock()


def run(program: Callable[..., Any], *arguments: Any) -> Any:
    backend.start()
    # The samplers are tuned to single precision, whatever mode the user's own JAX code is in.
    with _LOCK, jax.enable_x64(False):
        return jax.device_get(program(*arguments))
