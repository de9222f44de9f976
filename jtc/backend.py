"""Starts JAX's backend so that it shares a GPU with the user's own training, and chooses its options."""

import contextlib
import functools
import os
from typing import Any

import jax
import numpy as np

_PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
_MEMORY_CHOICES = (_PREALLOCATE, "XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION")
# A decorator. The models count on underflow to 0, whatever `np.seterr` the user's program has set.
usual_float_errors = np.errstate(all="warn", under="ignore")


@functools.cache
def start() -> None:
    """Call before computing anything, or JAX takes three quarters of a GPU's memory at once.

    JAX reads the variable only as it starts, so it is removed again and no child process inherits it.
    """
    if any(name in os.environ for name in _MEMORY_CHOICES):
        return
    os.environ[_PREALLOCATE] = "false"
    try:
        jax.devices()
    finally:
        os.environ.pop(_PREALLOCATE, None)


@functools.cache
def cpu_options(**wanted: Any) -> dict[str, Any]:
    """Those of these options of XLA that this jaxlib still has, or none off the CPU.

    Options go even in a patch release, as xla_cpu_use_fusion_emitters did, so no version number can tell.
    YNNPACK is always off. XLA hands it larger sums, which on short rows slows Tensor Train about fourfold.
    """
    known: dict[str, Any] = {}
    if jax.default_backend() == "cpu":
        probe = jax.jit(lambda: ()).lower()
        for name, value in {"xla_cpu_experimental_ynn_fusion_type": "", **wanted}.items():
            with contextlib.suppress(jax.errors.JaxRuntimeError):
                probe.compile({name: value})
                known[name] = value
    return known


def use_every_core() -> None:
    """Makes each CPU core a JAX device, unless the user chose a count. Only a command may set this."""
    chosen = jax.config.jax_num_cpu_devices > 0 or "device_count" in os.environ.get("XLA_FLAGS", "")  # type: ignore[attr-defined]
    if not chosen:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        jax.config.update("jax_num_cpu_devices", cores or 1)
