"""The prior over the Gaussian process's kernel. Sizes are in deviations of the warped target."""

from typing import Any, NamedTuple

import numpy as np


class LogNormal(NamedTuple):
    """A positive number whose logarithm has this mean and deviation."""

    mean: Any
    deviation: float

    def __call__(self, latent: Any) -> Any:
        """The number for a standard normal `latent`."""
        return latent.__array_namespace__().exp(self.mean + self.deviation * latent)

    def squared(self, latent: Any) -> Any:
        return latent.__array_namespace__().exp(2 * (self.mean + self.deviation * latent))


# By an axis's kind, the log of the usual distance from end to end of its line, and between two of its
# levels off that line. At a distance of 1, cells correlate by about a half.
LOG_LENGTHS = {
    "ordered": (0.0, -3.0),  # Levels keep close to the line.
    "unknown": (0.0, -2.0),  # They may leave it, so that a wrong order costs little.
    "categorical": (-20.0, -1.3),  # There is no line.
}
LINE_SPREAD = 1.0  # An axis may matter several times more, or less, than another.
OFF_LINE_SPREAD = 1.3  # Wider, since these lengths decide whether an axis is ordered.
ODD_LEVEL_SPREAD = 0.5  # One level may be unlike all the others.

PRODUCT_VARIANCE = LogNormal(0.0, 1.4)  # The product of the axes' kernels explains most of the target.
ADDITIVE_SIZE = LogNormal(-1.5, 1.0)  # An axis's effect alone is a fifth of that.
CONSTANT_SIZE = LogNormal(0.0, 1.0)  # Lets the amplitudes alone carry a multiplicative trend.
NOISE_SIZE = LogNormal(-2.3, 1.0)  # A tenth of the target, from exact counts to noisy scores.
NOISE_FLOOR = 1e-4  # As a share of the prior variance. It keeps a Cholesky factor within single precision.

AMPLITUDE_SPREAD = 0.35  # Of the log amplitudes: a level scales its cells by a third or so.
AMPLITUDE_SCATTER = LogNormal(-0.5, 0.5)  # The part of that spread that is each level's own.
AMPLITUDE_TREND = 2.0  # The part that grows along the line, as a count does with its threshold.
NOISE_SPREAD = 0.5  # Of the log noise between levels, beyond their amplitudes.

STRETCH = LogNormal(-2.0, 1.5)  # The warp is usually slight, and at times near a logit.
LEAST_MARGIN, USUAL_MARGIN = (
    0.02,
    0.1,
)  # From the observed range to the warp's poles, which it must not touch.


class Prior(NamedTuple):
    """What differs between the uses of the process. A tuple gives its values to the chains in turn."""

    uneven: Any  # 1 lets amplitude and noise differ between levels, and 0 does not.
    warped: Any  # 1 learns a warp of the target, and 0 does not.
    gap_spread: Any  # Of the log gaps between neighbouring levels on an axis's line.
    temperature: Any  # 1 samples the posterior, and less stays near its mode.

    def by_chain(self, chains: int) -> "Prior":
        return Prior(*(np.resize(np.array(values, np.float32), chains) for values in self))


# Counts need amplitudes that differ by level, and most tuning surfaces do better without.
COMPLETION = Prior(uneven=(0, 1), warped=1, gap_spread=1, temperature=1)
# A stiff process near its mode follows trends to the edges of the grid, where narrow optima often lie.
# A flexible one would spend a search's evaluations on ruling out its many alternatives.
SEARCH = Prior(uneven=0, warped=(0, 1), gap_spread=0.3, temperature=(0.02, 0.1, 0.1, 0.5))
