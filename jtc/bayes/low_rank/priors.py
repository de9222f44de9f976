"""The constants of Bayesian CPD-S's prior. The target has a mean of 0 and a variance of 1."""

import numpy as np

# How much a factor's column varies between levels: from an axis that it ignores to one that decides it.
SCALES = np.array([0.02, 0.07, 0.2, 0.5, 1.2], np.float32)
MEAN_VARIANCE = 0.5  # Of a column's mean, so that a product of flat columns neither vanishes nor explodes.
INTERCEPT_PRECISION = 0.1  # Vague beside the target's spread.

# By an axis's kind, the log prior of independent levels, and of each smooth family.
LOG_FAMILY = {"unknown": (0, 0), "ordered": (-3, 0), "categorical": (0, -1e9)}
# Correlation lengths, as shares of an axis. Each family ties the two ends only loosely.
ROUGH_LENGTH, SMOOTH_LENGTH = 0.7, 0.35
SHORT_LENGTH = 0.1  # A long axis can show finer detail.
SATURATION = 1.5  # Many settings matter most at their first levels, so one family goes by log(1 + 1.5 i).
NUGGET = 2e-3  # Keeps a smooth family's covariance invertible.
MOST_CORRELATION = 0.999  # Likewise, between neighbours on a long axis.

DEGREES_OF_FREEDOM = 4  # Of the Student-t noise: heavy enough to pass over a failed run.
# The Gamma prior of the noise precision. Its mean allows a noise of 3% of the target.
NOISE_SHAPE, NOISE_RATE = 1.0, 0.001
# The precision starts low and may rise only by this factor a sweep, so that no chain freezes where it began.
FIRST_PRECISION, COOLING, MOST_PRECISION = 2.0, 1.06, 1e4
