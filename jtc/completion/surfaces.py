"""Joint draws from the default model's posterior: what measuring many cells at once might give.

`Posterior.quantiles` takes each cell alone. How uncertain an effect is depends on the cells' correlations.
"""

import math

import numpy as np
import scipy.linalg

from jtc.bayes.gp.kernel import Kernel
from jtc.bayes.gp.process import GaussianProcess, dense, one_hot
from jtc.bayes.low_rank.priors import DEGREES_OF_FREEDOM
from jtc.bayes.low_rank.sampler import FactorSamples
from jtc.bayes.posterior import Posterior
from jtc.grid.bounds import limits
from jtc.observations import in_slice

_FEATURES = 256  # Random Fourier features of the product kernel, drawn afresh for each process.
_MOST_PROCESSES = 8


def draw(posterior: Posterior, index: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """(about `count`, cells), from the components by their weights. The posterior must have some."""
    rows = []
    for samples, sign, weight, stacked in posterior.components:
        cells, share = in_slice(index, 0) if stacked else index, round(weight * count)
        if not share:
            continue
        if isinstance(samples, FactorSamples):
            rows.append(sign * _of_factors(samples, cells, share, random))
        else:
            processes = samples.processes[-min(share, _MOST_PROCESSES) :]
            each = math.ceil(share / len(processes))
            rows += [sign * of_process(process, cells, each, random) for process in processes]
    return np.concatenate(rows).clip(*limits(posterior.bounds))


def of_process(
    process: GaussianProcess,
    index: np.ndarray,
    count: int,
    random: np.random.Generator,
    with_noise: bool = True,
) -> np.ndarray:
    """(count, cells), by Matheron's rule: a draw from the prior, corrected by how it misses the data.

    This is linear in the cells asked for, where factorising their covariance would be cubic.
    """
    kernel, known = process.kernel, len(process.index)
    cells = one_hot(np.concatenate([process.index, index]), process.shape)
    noise = np.concatenate([process.noise() + process.outlier_variance, with_noise * process.noise_at(index)])
    prior = _prior(kernel, cells, process.shape, count, random)
    prior += np.sqrt(noise)[:, None] * random.normal(size=prior.shape)
    residuals = (process.warp.apply(process.target) + process.excess)[:, None] - prior[:known]
    correction = kernel.covariance(cells[known:], dense(cells[:known])) @ process.solve(residuals)
    return process.warp.invert((prior[known:] + correction).T)


def _prior(
    kernel: Kernel, cells: np.ndarray, shape: tuple[int, ...], count: int, random: np.random.Generator
) -> np.ndarray:
    """(cells, count), with the kernel's covariance."""
    blocks = [slice(end - length, end) for end, length in zip(np.cumsum(shape), shape, strict=True)]
    # Phases whose differences have the variance −2 log K give cosines whose covariance is K.
    logs = (kernel.log_similarity[block, block] for block in blocks)
    phases = [_normal(log - log[:1] - log[:, :1], _FEATURES, random) for log in logs]
    angles = cells @ np.concatenate(phases) + random.uniform(0, 2 * np.pi, _FEATURES)
    weights = random.normal(size=(_FEATURES, count)) * np.sqrt(2 * kernel.product / _FEATURES)
    product = np.cos(angles.astype(np.float32)) @ weights
    product += np.sqrt(kernel.constant) * random.normal(size=count)
    additive = np.concatenate([_normal(kernel.additive[block, block], count, random) for block in blocks])
    amplitudes = np.exp(cells @ kernel.log_amplitude)[:, None]
    return amplitudes * product + cells @ additive + random.normal(size=count)


def _normal(covariance: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """(rows, count). The covariance may be singular."""
    variances, directions = scipy.linalg.eigh(covariance)
    return directions * np.sqrt(variances.clip(0)) @ random.normal(size=(len(covariance), count))


def _of_factors(
    samples: FactorSamples, index: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """A sample of the factors is a whole surface already, and lacks only the noise."""
    rows = samples.centres(index, count)
    for number, row in enumerate(rows):
        warp, noise = samples.warps[number % len(samples.warps)], samples.noise[number % len(samples.noise)]
        row[:] = warp.invert(warp.apply(row) + noise * random.standard_t(DEGREES_OF_FREEDOM, len(row)))
    return rows
