"""Random draws that padding cannot change.

With `jax.random`, a (5, 3) draw is no corner of the (5, 8) draw from the same key. Here each entry is a
hash of the key and its own coordinates, so it is. The hash also compiles several times faster.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike


def subkey(key: jax.Array, number: ArrayLike) -> jax.Array:
    """An independent key for each number, like `jax.random.fold_in`."""
    words = jax.random.key_data(key)
    first = _hash(words[0] ^ _hash(words[1], 1), number)
    return jax.random.wrap_key_data(jnp.stack([first, _hash(words[1], first)]), impl="threefry2x32")


def uniform(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    """Uniform on the open interval (0, 1)."""
    return ((_bits(key, shape) >> 9).astype(jnp.float32) + 0.5) / 2**23


def below(key: jax.Array, limit: ArrayLike, shape: tuple[int, ...]) -> jax.Array:
    """Whole numbers from 0 to `limit` - 1."""
    return (_bits(key, shape) % jnp.asarray(limit, jnp.uint32)).astype(jnp.int32)


def normal(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    return 2**0.5 * jax.lax.erf_inv(2 * uniform(key, shape) - 1)


def lecun_normal(key: jax.Array, shape: Any, *_: Any, **__: Any) -> jax.Array:
    """A `kernel_init` for linen's dense layers."""
    return normal(key, shape) / shape[0] ** 0.5


def normal_factors(key: jax.Array, shape: tuple[int, ...], *trailing: int) -> list[jax.Array]:
    """A standard normal (levels, *trailing) array for each mode."""
    # The barrier stops XLA from compiling the draw again for each mode.
    table = jax.lax.optimization_barrier(normal(key, (sum(shape), *trailing)))
    return [table[sum(shape[:mode]) : sum(shape[: mode + 1])] for mode in range(len(shape))]


def dropout(key: jax.Array | None, values: jax.Array, rate: float) -> jax.Array:
    """Inverted dropout. Without a key, the values as they are."""
    if key is None:
        return values
    # XLA stores the result of a division. A plain mask it would hash again in every product that uses it.
    return values * (1 / jnp.where(uniform(key, values.shape) < rate, jnp.inf, 1 - rate))


def dropout_each(key: jax.Array | None, arrays: list[jax.Array], rate: float) -> list[jax.Array]:
    """Dropout on each array. On a stack of them, XLA's code for their products is twice as slow."""
    if key is None:
        return arrays
    return [dropout(subkey(key, number), values, rate) for number, values in enumerate(arrays)]


def _bits(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    words = jax.random.key_data(key)
    bits = _hash(_hash(words[0], 0), words[1])
    for length in shape:
        bits = _hash(*jnp.broadcast_arrays(bits[..., None], jnp.arange(length)))
    return bits


@jax.jit  # Traced once for each shape, and not at each of its many uses.
def _hash(state: jax.Array, number: ArrayLike) -> jax.Array:
    """A step of a Weyl sequence, mixed by MurmurHash3's finaliser."""
    bits = state + (jnp.asarray(number).astype(jnp.uint32) + 1) * np.uint32(0x9E3779B9)
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
