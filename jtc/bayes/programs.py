"""Runs a sampler's program on many chains, in single precision whatever mode the user's own code is in.

An accelerator takes the chains as vmapped batches. A CPU is faster with a chain on each core.

On a CPU, jaxlib splits a batch of Cholesky factors over its thread pool, and waits for them on a thread of
that pool. With two cores, two such calls at once wait for each other for ever. So programs that hold such a
batch run one at a time, and none holds two LAPACK calls that are independent of each other.
"""

import contextlib
import functools
import operator
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import joblib
import numpy as np

from jtc import backend
from jtc.engine.devices import stacked

_BATCHED_CHOLESKY = threading.Lock()
_seen: set[Any] = set()  # The programs that have been compiled, with their shapes.
_MOST_THREADS, _BATCH_BYTES = 8, 2**26
# These cut the time to compile to a third, and cost none in running.
_QUICK = {"xla_cpu_use_fusion_emitters": False, "xla_backend_optimization_level": 1}


def run(program: Callable[[Any], Any], chains: Sequence[Any], batches_cholesky: bool = False) -> list[Any]:
    """`program(chain)` for each chain, as NumPy arrays."""
    backend.start()
    if is_batched():
        return _in_batches(program, chains)

    def call(chain: Any) -> Any:
        with _BATCHED_CHOLESKY if batches_cholesky else contextlib.nullcontext(), jax.enable_x64(False):
            return jax.device_get(_compiled(program, vmapped=False)(chain))

    # The first goes alone if it is new, or every thread would compile it.
    outline = program, _outline(chains[0])
    first = [] if outline in _seen else [call(chains[0])]
    _seen.add(outline)
    with ThreadPoolExecutor(_threads()) as pool:
        return first + list(pool.map(call, chains[len(first) :]))


def is_batched() -> bool:
    return jax.default_backend() != "cpu"


def _in_batches(program: Callable[[Any], Any], chains: Sequence[Any]) -> list[Any]:
    groups: dict[Any, list[int]] = defaultdict(list)
    results: dict[int, Any] = {}
    for number, chain in enumerate(chains):
        groups[_outline(chain)].append(number)
    for numbers in groups.values():
        chain_bytes = sum(np.asarray(leaf).nbytes for leaf in jax.tree.leaves(chains[numbers[0]]))
        size = min(len(numbers), max(_BATCH_BYTES // chain_bytes, 1))
        for first in range(0, len(numbers), size):
            batch = np.resize(numbers[first : first + size], size)
            with _BATCHED_CHOLESKY, jax.enable_x64(False):
                moved = jax.device_get(_compiled(program, vmapped=True)(stacked([chains[n] for n in batch])))
            for row, number in enumerate(batch):
                results[number] = jax.tree.map(operator.itemgetter(row), moved)
    return [results[number] for number in range(len(chains))]


def _outline(chain: Any) -> Any:
    leaves, structure = jax.tree.flatten(chain)
    return structure, tuple(map(np.shape, leaves))


@functools.cache
def _threads() -> int:
    return min(joblib.cpu_count(), _MOST_THREADS)


@functools.cache
def _compiled(program: Callable[[Any], Any], vmapped: bool) -> Callable[[Any], Any]:
    def precise(chain: Any) -> Any:
        with jax.default_matmul_precision("highest"):
            return program(chain)

    return jax.jit(jax.vmap(precise) if vmapped else precise, compiler_options=backend.cpu_options(**_QUICK))
