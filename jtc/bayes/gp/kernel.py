"""The Gaussian process's kernel, as a function of latents whose prior is the standard normal.

Levels of all the axes are numbered in one sequence, and a cell is a row with a 1 at each of its levels.
A product over axes is then one matrix product, whatever the order of the tensor.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtc.bayes import scales
from jtc.bayes.gp import priors
from jtc.grid.axis import Geometry
from jtc.grid.descriptors import MAX_FEATURES

_SHARED = (*priors.DEFAULT.shared, *scales.NAMES)
_BY_AXIS = tuple(priors.DEFAULT.by_nature["ordered"])
_BY_LEVEL = ("gap", "x", "y", "apart", "amplitude", "noise")
_NEVER = (-40.0, 0.0)


class Kernel(NamedTuple):
    """k(i, j) = a(i) a(j) (p ∏ₙ Kₙ[iₙ, jₙ] + c) + Σₙ Aₙ[iₙ, jₙ] + 1, on the warped target.

    a(i) and the noise are products of a number for each of the cell's levels.
    """

    log_similarity: Any  # (levels, levels): log Kₙ in each axis's block, and 0 outside
    additive: Any  # (levels, levels): Aₙ likewise
    log_amplitude: Any  # (levels,)
    log_noise: Any  # (levels,)
    product: Any  # p
    constant: Any  # c
    noise: Any
    warp: Any  # In the sampler's program, the weights of the scales.
    floor: Any  # Of the noise, as a share of the prior variance.

    @classmethod
    def zeros(cls, levels: int) -> "Kernel":
        shapes = [(levels, levels)] * 2 + [(levels,)] * 2 + [(), (), (), (len(scales.NAMES),), ()]
        return cls(*(np.zeros(shape, np.float32) for shape in shapes))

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
        return prior, self.noise * xp.exp(2 * (cells @ self.log_noise)) + self.floor * prior

    def variances_between(self, cells: np.ndarray) -> np.ndarray:
        """The prior variance of cells that lie between levels, of which `variances` is a guess."""
        log_similarity, additive = (
            np.einsum("cl,cl->c", cells, cells @ table) for table in (self.log_similarity, self.additive)
        )
        product = self.product * np.exp(log_similarity) + self.constant
        return np.exp(2 * (cells @ self.log_amplitude)) * product + additive + 1


class Layout(NamedTuple):
    """The axes and the prior, laid out by level."""

    first: np.ndarray  # The number of the axis's first level. Each padded level is an axis of its own.
    gaps: np.ndarray  # (3, levels): the distance from the level before, in each of `Geometry.spacings`.
    features: np.ndarray  # (features, levels), from the descriptors
    mean: np.ndarray  # Of each hyperparameter.
    deviation: np.ndarray


class Hyperparameters(NamedTuple):
    shared: dict[str, Any]
    by_axis: dict[str, Any]  # Each is (levels,), and the same throughout an axis.
    by_level: dict[str, Any]
    relevance: Any  # (features, levels), by axis likewise


def layout(axes: Sequence[Geometry], prior: priors.Prior, scale_applies: np.ndarray, levels: int) -> Layout:
    width = MAX_FEATURES if any(axis.features.size for axis in axes) else 0
    first, gaps, features = np.arange(levels), np.zeros((3, levels), "f"), np.zeros((width, levels), "f")
    table, start = np.zeros((len(_BY_AXIS) + width + len(_BY_LEVEL), levels, 2)), 0
    table[len(_BY_AXIS) :, :, 1] = 1
    for axis in axes:
        block = slice(start, start + len(axis.place))
        first[block], gaps[:, block] = start, np.diff(axis.spacings, prepend=0)
        features[: axis.features.shape[1], block] = axis.features.T
        is_described = axis.features.size and axis.nature in ("words", "categorical")
        normals = {**prior.by_nature[axis.nature], **(priors.DESCRIBED if is_described else {})}
        table[: len(_BY_AXIS), block] = [[normals[name]] for name in _BY_AXIS]
        start = block.stop
    usable = {name: prior.scales[name] for name in np.array(scales.NAMES)[scale_applies]}
    shared = [{**prior.shared, **usable}.get(name, _NEVER) for name in _SHARED]
    return Layout(first, gaps, features, *np.concatenate([shared, table.reshape(-1, 2)]).T.astype("f"))


def hyperparameters(latent: Any, layout: Layout) -> Hyperparameters:
    drawn = layout.mean + layout.deviation * latent
    table = drawn[len(_SHARED) :].reshape(-1, len(layout.first))
    by_axis = table[: -len(_BY_LEVEL)] @ (layout.first[None] == np.arange(len(layout.first))[:, None])
    return Hyperparameters(
        dict(zip(_SHARED, drawn[: len(_SHARED)], strict=True)),
        dict(zip(_BY_AXIS, by_axis[: len(_BY_AXIS)], strict=True)),
        dict(zip(_BY_LEVEL, table[-len(_BY_LEVEL) :], strict=True)),
        by_axis[len(_BY_AXIS) :],
    )


def from_latent(latent: jax.Array, layout: Layout) -> Kernel:
    shared, axis, level, relevance = hyperparameters(latent, layout)
    same_axis = (layout.first[:, None] == layout.first[None]).astype(latent.dtype)

    def centred(values: jax.Array) -> jax.Array:
        return values - same_axis @ values / same_axis.sum(axis=1)

    by_rank, by_value, by_log = layout.gaps
    gap = by_rank + jnp.exp(axis["linear spacing"]) * by_value + jnp.exp(axis["log spacing"]) * by_log
    gap *= jnp.exp(jnp.exp(axis["gaps"]) * level["gap"])
    position = centred(jnp.tril(same_axis) @ gap / (same_axis @ gap + 1e-6))

    plane, spread = jnp.exp(axis["plane"]), priors.DESCRIPTOR_SPREAD
    points = jnp.stack([jnp.exp(axis["line"]) * position, plane * level["x"], plane * level["y"]])
    described = jnp.exp(axis["described"][None] + spread * (relevance - spread)) * layout.features
    points = jnp.concatenate([points, described])
    own = jnp.exp(2 * (axis["apart"] + priors.ODD_LEVEL_SPREAD * level["apart"]))
    norms = jnp.sum(points**2, axis=0) + own
    squared = jnp.maximum(norms[:, None] + norms[None] - 2 * points.T @ points, 0)
    squared *= same_axis - jnp.eye(len(norms))

    def log_similarity(log_scale: jax.Array) -> jax.Array:
        """c − √(c² + 2c d²): −d² nearby and linear in d far off, with c the smoothness."""
        scaled = jnp.exp(2 * log_scale) * squared
        return -2 * scaled / (1 + jnp.sqrt(1 + 2 * scaled / jnp.exp(shared["smoothness"])))

    slope = jnp.exp(axis["trend"]) * position
    additive = jnp.exp(2 * axis["additive"][:, None] + log_similarity(axis["additive distance"][:, None]))
    amplitude = level["amplitude"] * jnp.exp(axis["amplitude"]) + axis["amplitude trend"] * position
    log_amplitude = jnp.exp(shared["uneven amplitude"]) * centred(amplitude)
    return Kernel(
        log_similarity=log_similarity(shared["all distances"]),
        additive=jnp.exp(2 * shared["all additive"]) * same_axis * (additive + jnp.outer(slope, slope)),
        log_amplitude=log_amplitude,
        log_noise=log_amplitude + jnp.exp(shared["uneven noise"]) * centred(level["noise"]),
        product=jnp.exp(2 * shared["product"]),
        constant=jnp.exp(2 * shared["constant"]),
        noise=jnp.exp(2 * shared["noise"]),
        warp=jax.nn.softmax(jnp.stack([shared[name] for name in scales.NAMES])),
        floor=jnp.asarray(priors.NOISE_FLOOR),
    )
