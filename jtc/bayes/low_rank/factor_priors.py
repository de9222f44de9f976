"""Priors on one factor of Bayesian CPD-S, each with the Gibbs step that draws the factor under it.

Given the other factors, the likelihood of a factor's row l is Gaussian, with precision `gram[l]` and
shift `moment[l]`. Each column has a scale and each factor a family, which the data choose.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular

from jtc.bayes.low_rank import priors
from jtc.bayes.low_rank.priors import MEAN_VARIANCE, SCALES
from jtc.grid.axis import Geometry
from jtc.models import draws


class Choice(NamedTuple):
    family: Any
    scales: Any  # (rank,) indices into the scales


class DensePrior(NamedTuple):
    """For a short axis: a column is N(0, s² K + 0.5), and the whole factor is drawn at once."""

    precision: np.ndarray  # (families, scales, levels, levels)
    log_determinant: np.ndarray  # (families, scales), of the covariance
    log_family: np.ndarray

    @classmethod
    def of(cls, axis: Geometry, padded_levels: int) -> "DensePrior":
        levels = len(axis.position)
        stretch = priors.SATURATION * max(levels - 1, 1)
        saturating = np.log1p(stretch * axis.position) / np.log1p(stretch)
        even, early = (np.abs(position[:, None] - position) for position in (axis.position, saturating))
        smooth = [(1 + far) * np.exp(-far) for far in np.array([even, early]) / priors.SMOOTH_LENGTH]
        rough = np.exp(-even / priors.ROUGH_LENGTH)
        families = np.array([np.eye(levels), rough, *smooth]) + priors.NUGGET * np.eye(levels)
        covariance = np.tile(np.eye(padded_levels), (len(families), len(SCALES), 1, 1))
        covariance[..., :levels, :levels] = SCALES[:, None, None] ** 2 * families[:, None] + MEAN_VARIANCE
        log_family = _log_family(axis, len(families))
        tables = np.linalg.inv(covariance), np.linalg.slogdet(covariance)[1], log_family
        return cls(*(table.astype(np.float32) for table in tables))

    def draw(
        self, key: jax.Array, factor: jax.Array, choice: Choice, gram: jax.Array, moment: jax.Array
    ) -> tuple[jax.Array, Choice]:
        levels, rank = factor.shape
        by_column = jnp.asarray(self.precision)[choice.family][choice.scales].transpose(1, 0, 2)
        precision = gram[:, :, None] * np.eye(levels, dtype="f")[:, None, :, None]
        precision += by_column[..., None] * np.eye(rank, dtype="f")[None, :, None]
        root, noise = _root(precision.reshape(factor.size, -1)), draws.normal(key, (factor.size,))
        factor = _gaussian(root, moment.ravel(), noise).reshape(levels, rank)
        quadratic = jnp.sum(jnp.einsum("fslm,mr->fslr", self.precision, factor) * factor[None, None], axis=2)
        return factor, _choose(key, -(quadratic + self.log_determinant[..., None]) / 2, self.log_family)


class MarkovPrior(NamedTuple):
    """For a long axis: a column is its mean plus an AR(1) series. Linear in the levels.

    Odd and even rows are drawn in turn, each given its neighbours.
    """

    correlation: np.ndarray  # (families,)
    is_level: np.ndarray  # 0 for padding
    log_family: np.ndarray

    @classmethod
    def of(cls, axis: Geometry, padded_levels: int) -> "MarkovPrior":
        levels = len(axis.position)
        lengths = levels * np.array([priors.SHORT_LENGTH, priors.ROUGH_LENGTH])
        correlation = np.array([0, *np.exp(-1 / lengths)]).clip(max=priors.MOST_CORRELATION)
        tables = (correlation, np.arange(padded_levels) < levels, _log_family(axis, len(correlation)))
        return cls(*(table.astype(np.float32) for table in tables))

    def draw(
        self, key: jax.Array, factor: jax.Array, choice: Choice, gram: jax.Array, moment: jax.Array
    ) -> tuple[jax.Array, Choice]:
        levels, rank = factor.shape
        used = jnp.asarray(self.is_level)[:, None]

        def neighbours(column: jax.Array) -> jax.Array:
            padded = jnp.pad(column * used, ((1, 1), (0, 0)))
            return (padded[:-2] + padded[2:]) * used

        def diagonal(rho: jax.Array) -> jax.Array:
            return 1 + rho**2 * (neighbours(used) - 1) * used

        def apply_precision(column: jax.Array, rho: jax.Array) -> jax.Array:
            return used * (diagonal(rho) * column - rho * neighbours(column)) / (1 - rho**2)

        rho = jnp.asarray(self.correlation)[choice.family]
        variance = jnp.asarray(SCALES)[choice.scales][None] ** 2
        pull = apply_precision(used, rho) / variance
        certainty = pull.sum(axis=0, keepdims=True) + 1 / MEAN_VARIANCE
        mean = jnp.sum(pull * factor, axis=0, keepdims=True) / certainty
        mean += draws.normal(draws.subkey(key, 1), (1, rank)) / jnp.sqrt(certainty)

        innovation = variance * (1 - rho**2)
        roots = jax.vmap(_root)(gram + jax.vmap(jnp.diag)(diagonal(rho) / innovation))
        noise = draws.normal(key, (levels, rank))
        for rows in (slice(0, None, 2), slice(1, None, 2)):
            shift = moment + (diagonal(rho) * mean + rho * neighbours(factor - mean)) / innovation
            factor = factor.at[rows].set(jax.vmap(_gaussian)(roots[rows], shift[rows], noise[rows]))

        def log_likelihood(rho: jax.Array) -> jax.Array:
            quadratic = jnp.sum((factor - mean) * apply_precision(factor - mean, rho), axis=0, keepdims=True)
            log_determinant = (used.sum() - 1) * jnp.log1p(-(rho**2))
            log_determinant += 2 * used.sum() * np.log(SCALES[:, None])
            return -(quadratic / SCALES[:, None] ** 2 + log_determinant) / 2

        return factor, _choose(key, jax.vmap(log_likelihood)(jnp.asarray(self.correlation)), self.log_family)


def _log_family(axis: Geometry, families: int) -> np.ndarray:
    """Family 0 has independent levels, and the others are smooth."""
    independent, smooth = priors.LOG_FAMILY[axis.kind]
    return np.array([independent] + [smooth] * (families - 1))


def _root(precision: jax.Array) -> jax.Array:
    """The Cholesky factor. The inflated diagonal guards single precision."""
    inflation = 1 + 4e-6 * np.eye(len(precision), dtype="f")
    return jnp.linalg.cholesky(precision * inflation, symmetrize_input=False)


def _gaussian(root: jax.Array, shift: jax.Array, noise: jax.Array) -> jax.Array:
    """A draw from N(P⁻¹ shift, P⁻¹), where P = root rootᵀ."""
    return solve_triangular(root, solve_triangular(root, shift, lower=True) + noise, lower=True, trans=1)


def _choose(key: jax.Array, log_likelihood: jax.Array, log_family: np.ndarray) -> Choice:
    """Draws the family with the scales summed out, then the scales. Takes (families, scales, rank)."""
    families, scales, rank = log_likelihood.shape
    gumbel = -jnp.log(-jnp.log(draws.uniform(draws.subkey(key, 0), (families + scales * rank,))))
    family = jnp.argmax(jax.nn.logsumexp(log_likelihood, axis=1).sum(axis=1) + log_family + gumbel[:families])
    chosen = jnp.argmax(log_likelihood[family] + gumbel[families:].reshape(scales, rank), axis=0)
    return Choice(family, chosen)
