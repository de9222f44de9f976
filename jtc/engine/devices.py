"""Maps a function over many members: vmapped, in chunks that fit memory, across the local devices."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jtc import backend

# On a CPU a chunk is fastest while it stays in the core's cache.
_CPU_CHUNK_BYTES = 2**22
_CPU_CHUNK_MEMBERS = 32
_REPACKED_CHUNK_MEMBERS = 1024


def chunk_size(members: int, member_bytes: int, repacked: bool = False) -> int:
    """How many members run at once, on all the devices. `repacked` if finished ones will leave the chunks."""
    backend.start()
    devices = jax.local_devices()
    capacity = min(_capacity(devices[0], member_bytes), _REPACKED_CHUNK_MEMBERS if repacked else members)
    return min(capacity, math.ceil(members / len(devices))) * len(devices)


def map_members(
    function: Callable[..., Any], members: Iterator[Any], size: int, *shared: Any
) -> Iterator[Any]:
    """Yields `function(member, *shared)` for each member, as NumPy arrays, `size` at a time.

    `function` must be hashable: equal functions share compiled code. While the devices work on one chunk,
    the host builds the next, and no more are held.
    """
    backend.start()
    program, previous = _program(function, tuple(jax.local_devices())), None
    shared = jax.device_put(shared, jax.NamedSharding(_mesh(tuple(jax.local_devices())), jax.P()))
    while chunk := list(itertools.islice(members, size)):
        padded = chunk + chunk[-1:] * (size - len(chunk))
        started = program(stacked(padded), shared), len(chunk)
        if previous:
            yield from _unstacked(*previous)
        previous = started
    if previous:
        yield from _unstacked(*previous)


def stacked(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.array(leaves), *trees)


def traced_bytes(jitted: Any, *arguments: Any) -> int:
    """The size of every array that a jitted function computes: a generous bound on what it holds at once."""
    equations = jitted.trace(*arguments).jaxpr.eqns  # JAX caches the trace.
    return sum(4 * getattr(array.aval, "size", 0) for equation in equations for array in equation.outvars)


def _unstacked(chunk: Any, count: int) -> Iterator[Any]:
    leaves, structure = jax.tree.flatten(jax.device_get(chunk))
    return (jax.tree.unflatten(structure, [leaf[member] for leaf in leaves]) for member in range(count))


def _capacity(device: Any, member_bytes: int) -> int:
    if device.platform == "cpu":
        return max(1, min(_CPU_CHUNK_MEMBERS, _CPU_CHUNK_BYTES // max(member_bytes, 1)))
    memory = (device.memory_stats() or {}).get("bytes_limit", 2**32)
    return max(1, memory // (4 * max(member_bytes, 1)))


def _mesh(devices: tuple[Any, ...]) -> jax.sharding.Mesh:
    return jax.sharding.Mesh(np.array(devices), ("members",))


@functools.lru_cache(maxsize=256)
def _program(function: Callable[..., Any], devices: tuple[Any, ...]) -> Callable[[Any, Any], Any]:
    def precise(members: Any, shared: Any) -> Any:
        with jax.default_matmul_precision("highest"):  # A GPU or a TPU would round the factors of a product.
            return jax.vmap(lambda member: function(member, *shared))(members)

    # Members exchange nothing, so each device leaves an early-stopping loop when its own are done.
    split = jax.P("members")
    sharded = jax.shard_map(
        precise, mesh=_mesh(devices), in_specs=(split, jax.P()), out_specs=split, check_vma=False
    )
    return jax.jit(sharded, compiler_options=backend.cpu_options())
