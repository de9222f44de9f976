"""Maps a function over many members: vmapped, in chunks that fit memory, across the local devices."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

# On a CPU a chunk is fastest while it stays in the core's cache.
_CPU_CHUNK_BYTES = 2**20
_CPU_CHUNK_MEMBERS = 16


def map_members(
    function: Callable[[Any], Any], members: Sequence[Any], member_bytes: int, make: Callable[[Any], Any]
) -> Iterator[Any]:
    """Yields `function(make(member))` for each member, as NumPy arrays.

    `function` must be hashable: equal functions share compiled code. `make` builds a member's arrays
    when its chunk is due, so that a long list holds no more of them than a short one.
    """
    devices = tuple(jax.local_devices())
    per_device = min(_capacity(devices[0], member_bytes), math.ceil(len(members) / len(devices)))
    size = per_device * len(devices)
    for first in range(0, len(members), size):
        chunk = [make(member) for member in members[first : first + size]]
        padded = chunk + chunk[-1:] * (size - len(chunk))
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *padded)
        leaves, structure = jax.tree.flatten(jax.device_get(_program(function, devices)(stacked)))
        for at in range(len(chunk)):
            yield jax.tree.unflatten(structure, [leaf[at] for leaf in leaves])


def traced_bytes(function: Callable[..., Any], *arguments: Any) -> int:
    """The size of every array that `function` computes: a generous bound on what it holds at once."""
    equations = jax.make_jaxpr(function)(*arguments).eqns
    return sum(4 * getattr(array.aval, "size", 0) for equation in equations for array in equation.outvars)


def _capacity(device: Any, member_bytes: int) -> int:
    if device.platform == "cpu":
        return max(1, min(_CPU_CHUNK_MEMBERS, _CPU_CHUNK_BYTES // max(member_bytes, 1)))
    memory = (device.memory_stats() or {}).get("bytes_limit", 2**32)
    return max(1, memory // (4 * max(member_bytes, 1)))


@functools.lru_cache(maxsize=256)
def _program(function: Callable[[Any], Any], devices: tuple[Any, ...]) -> Callable[[Any], Any]:
    # Members exchange nothing, so each device leaves an early-stopping loop when its own are done.
    mesh = jax.sharding.Mesh(np.array(devices), ("members",))
    split = jax.sharding.PartitionSpec("members")
    return jax.jit(
        jax.shard_map(jax.vmap(function), mesh=mesh, in_specs=split, out_specs=split, check_vma=False)
    )
