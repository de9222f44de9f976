"""Starts JAX's backend so that it shares a GPU with the user's own training."""

import functools
import os

import jax

_PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
_MEMORY_CHOICES = (_PREALLOCATE, "XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION")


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
