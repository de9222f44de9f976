"""What the sampler draws for single cells: how noisy each is, and where a censored one lies."""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from jtc.bayes.gp import priors
from jtc.bayes.gp.process import GaussianProcess

FACTORS = np.array([*priors.NOISE_FACTORS, 1.0])  # By class of noise.
ADDED_VARIANCE = np.array([0.0] * len(priors.NOISE_FACTORS) + [priors.OUTLIER_VARIANCE])
OUTLIER_CLASS = len(priors.NOISE_FACTORS)
_CENSORED_SWEEPS = 3


def redraw(
    process: GaussianProcess,
    noise_class: np.ndarray,
    side: np.ndarray,
    with_noise: bool,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """A Gibbs sweep over the cells' classes of noise, and then over the excesses of the censored ones."""
    if not (with_noise or side.any()):
        return noise_class, np.zeros(len(side))
    inverse, limit = process.inverse(), process.warp.apply(process.target)
    warped, noise_class = limit + process.excess, noise_class.copy()
    weights = inverse @ warped
    options = (process.noise() / FACTORS[noise_class])[:, None] * FACTORS + ADDED_VARIANCE
    scores = np.log(priors.NOISE_CHANCES) + random.gumbel(size=options.shape)

    # The worst cell goes first, before it can make its neighbours look like outliers too.
    waiting = np.argsort(-(weights**2) / np.diag(inverse))[: len(warped) * with_noise]
    while len(waiting):
        left_out = 1 / inverse[waiting, waiting]
        present = options[waiting, noise_class[waiting]]
        variances = np.maximum(left_out - present, 0)[:, None] + options[waiting]
        misfit = np.log(variances) + (weights[waiting] * left_out)[:, None] ** 2 / variances
        drawn = np.argmax(scores[waiting] - misfit / 2, axis=1)
        changed = np.flatnonzero(drawn != noise_class[waiting])
        if not len(changed):
            break
        first = changed[0]
        cell, added = waiting[first], options[waiting[first], drawn[first]] - present[first]
        # Sherman and Morrison's update.
        column = inverse[cell] * added * left_out[first] / variances[first, drawn[first]]
        weights -= column * weights[cell]
        inverse -= np.outer(column, inverse[cell])
        noise_class[cell], waiting = drawn[first], waiting[first + 1 :]

    for cell in np.tile(np.flatnonzero(side), _CENSORED_SWEEPS):
        deviation = inverse[cell, cell] ** -0.5
        mean = warped[cell] - weights[cell] * deviation**2
        log_tail = log_ndtr(side[cell] * (mean - limit[cell]) / deviation)
        step = mean - side[cell] * deviation * ndtri_exp(log_tail - random.exponential()) - warped[cell]
        warped[cell] += step
        weights += inverse[cell] * step
    return noise_class, warped - limit
