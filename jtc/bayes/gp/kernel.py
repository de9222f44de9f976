"""The Gaussian process's kernel, as a function of latents whose prior is the standard normal.

Levels of all the axes are numbered in one sequence, and a cell is a row with a 1 at each of its levels.
A product over axes is then one matrix product, whatever the order of the tensor.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtc.bayes.gp import priors
from jtc.bayes.warp import Warp
from jtc.space.axis import Geometry

_LEVEL_ROWS, _AXIS_ROWS, _GLOBALS = 6, 6, 7


class Kernel(NamedTuple):
    """k(i, j) = a(i) a(j) (p ∏ₙ Kₙ[iₙ, jₙ] + c) + Σₙ vₙ Kₙ[iₙ, jₙ] + 1, on the warped target.

    a(i) and the noise are products of a number for each of the cell's levels.
    """

    log_similarity: Any  # (levels, levels): log Kₙ in each axis's block, and 0 outside
    additive: Any  # (levels, levels): vₙ Kₙ likewise
    log_amplitude: Any  # (levels,)
    log_noise: Any  # (levels,)
    product: Any  # p
    constant: Any  # c
    noise: Any
    warp: Warp

    def covariance(self, left: Any, right: Any) -> Any:
        """Between two sets of cells. Takes JAX arrays, or NumPy's with `left` perhaps sparse."""
        xp = self.additive.__array_namespace__()
        product = self.product * xp.exp(left @ (self.log_similarity @ right.T)) + self.constant
        amplitudes = xp.exp(left @ self.log_amplitude)[:, None] * xp.exp(right @ self.log_amplitude)[None]
        return amplitudes * product + left @ (self.additive @ right.T) + 1

    def variances(self, cells: Any) -> tuple[Any, Any]:
        """Each cell's prior variance, and its noise variance."""
        xp = self.additive.__array_namespace__()
        prior = xp.exp(2 * (cells @ self.log_amplitude)) * (self.product + self.constant)
        prior = prior + cells @ xp.diagonal(self.additive) + 1
        return prior, self.noise * xp.exp(2 * (cells @ self.log_noise)) + priors.NOISE_FLOOR * prior


class Layout(NamedTuple):
    """For each level, what the prior needs to know of its axis."""

    first: np.ndarray  # The number of the axis's first level. Each padded level is an axis of its own.
    gap: np.ndarray  # The distance from the level before.
    log_lengths: np.ndarray  # (2, levels)


def layout(axes: Sequence[Geometry], padded_levels: int) -> Layout:
    result = Layout(np.arange(padded_levels), np.zeros(padded_levels, "f"), np.zeros((2, padded_levels), "f"))
    start = 0
    for axis in axes:
        levels = slice(start, start + len(axis.place))
        result.first[levels] = start
        result.gap[levels] = np.diff(axis.position, prepend=0)
        result.log_lengths[:, levels] = np.array(priors.LOG_LENGTHS[axis.kind])[:, None]
        start = levels.stop
    return result


def latent_size(levels: int) -> int:
    return (_LEVEL_ROWS + _AXIS_ROWS) * levels + _GLOBALS


def from_latent(latent: jax.Array, axes: Layout, prior: priors.Prior) -> Kernel:
    table = latent[:-_GLOBALS].reshape(_LEVEL_ROWS + _AXIS_ROWS, -1)
    gap, free_x, free_y, private, amplitude, noise = table[:_LEVEL_ROWS]
    ordered_size, free_size, private_size, additive_size, amplitude_size, trend = table[
        _LEVEL_ROWS:, axes.first
    ]
    same_axis = (axes.first[:, None] == axes.first[None]).astype(jnp.float32)

    def centred(values: jax.Array) -> jax.Array:
        return values - same_axis @ values / same_axis.sum(axis=1)

    def squared_distances(values: jax.Array) -> jax.Array:
        return (values[:, None] - values[None]) ** 2

    # A level lies on a line, with log-normal gaps; in a free plane; and along a direction of its own.
    # The data decide how much each counts, and so whether the axis is ordered.
    gap = axes.gap * jnp.exp(prior.gap_spread * gap)
    position = jnp.tril(same_axis) @ gap / (same_axis @ gap + 1e-6)
    line_length = priors.LogNormal(axes.log_lengths[0], priors.LINE_SPREAD)
    off_line_length = priors.LogNormal(axes.log_lengths[1], priors.OFF_LINE_SPREAD)
    ordered = line_length.squared(ordered_size)[:, None] * squared_distances(position)
    free = off_line_length.squared(free_size)[:, None] * (
        squared_distances(free_x) + squared_distances(free_y)
    )
    log_private = axes.log_lengths[1] + priors.OFF_LINE_SPREAD * private_size
    apart = priors.LogNormal(log_private, priors.ODD_LEVEL_SPREAD).squared(private)
    apart = (1 - jnp.eye(len(apart))) * (apart[:, None] + apart[None])
    distance = jnp.sqrt(3 * (ordered + free + apart) + 1e-8)
    log_similarity = jnp.log1p(distance) - distance  # Matérn 3/2

    amplitude = (
        amplitude * priors.AMPLITUDE_SCATTER(amplitude_size) + priors.AMPLITUDE_TREND * trend * position
    )
    log_amplitude = priors.AMPLITUDE_SPREAD * prior.uneven * centred(amplitude)
    log_additive = 2 * (priors.ADDITIVE_SIZE.mean + priors.ADDITIVE_SIZE.deviation * additive_size[:, None])
    product, constant, noise_size, *warp = latent[-_GLOBALS:]
    return Kernel(
        log_similarity=same_axis * log_similarity,
        additive=same_axis * jnp.exp(log_additive + log_similarity),
        log_amplitude=log_amplitude,
        log_noise=log_amplitude + priors.NOISE_SPREAD * prior.uneven * centred(noise),
        product=priors.PRODUCT_VARIANCE(product),
        constant=priors.CONSTANT_SIZE.squared(constant),
        noise=priors.NOISE_SIZE.squared(noise_size),
        warp=Warp(
            *(prior.warped * priors.STRETCH(z) for z in warp[:2]),
            *(priors.LEAST_MARGIN + priors.USUAL_MARGIN * jnp.exp(z) for z in warp[2:]),
        ),
    )
