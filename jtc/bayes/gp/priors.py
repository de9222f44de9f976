"""The prior over the Gaussian process's kernel. Sizes are in deviations of the warped target.

`benchmarks/learn_priors.py` measures where the posteriors on many grids lie, which is how the means were set.
"""

from collections.abc import Mapping
from typing import NamedTuple

Normal = tuple[float, float]  # A mean and a deviation, of a logarithm unless it says otherwise.
_OFF = (-20.0, 0.0)

_SHARED: dict[str, Normal] = {
    "product": (-0.6, 0.6),  # The product of the axes' kernels, which holds every interaction.
    "constant": (-0.6, 0.9),  # Lets the amplitudes alone carry a multiplicative trend.
    "noise": (-3.3, 1.1),  # Wide, from exact counts to field trials.
    "uneven amplitude": (-1.7, 0.8),  # How far levels scale their cells up or down.
    "uneven noise": (-3.0, 0.3),  # Beyond that, hardly: or a level's cliffs would pass for its noise.
    "all distances": (-0.5, 0.5),  # Of the product. Small ones make it nearly additive.
    "all additive": (-0.4, 0.5),  # Scales every axis's effect alone.
    "smoothness": (0.3, 1.5),  # From an exponential kernel to a Gaussian one. 0 is near Matérn 3/2.
}
# The log weight of each scale in the warp. The spread lets one of them take over.
_SCALES: dict[str, Normal] = {
    "linear": (-0.7, 2.0),
    "log": (0.5, 2.0),
    "reciprocal": (-1.0, 2.0),
    "log from the top": (0.0, 2.0),
    "low end": (-1.5, 2.0),
    "very low end": (-1.9, 2.0),
    "high end": (-1.5, 2.0),
    "very high end": (-0.8, 2.0),
}
# A level lies on a line, in a free plane, along a direction of its own, and where its descriptors put it.
# The data decide how much each counts, and so whether the axis is ordered.
_ORDERED: dict[str, Normal] = {
    "line": (0.0, 0.9),  # From end to end. At a distance of 1, cells correlate by about a half.
    "plane": (-3.1, 1.2),  # Ordered levels keep close to the line.
    "apart": (-3.1, 1.2),
    "described": (-0.7, 1.0),  # Descriptors may decide the likeness of levels, or say nothing.
    "gaps": (-0.4, 0.6),  # How unevenly the levels lie on the line, as at a cliff.
    "linear spacing": (-1.0, 1.5),  # Beside spacing by rank. Levels are mostly chosen by their effect.
    "log spacing": (0.0, 1.5),
    "additive": (-1.5, 1.0),  # The axis's effect alone.
    "additive distance": (0.0, 0.7),  # That effect may be rougher than the interactions.
    "trend": (-0.7, 1.0),  # A straight line, as a time is in the log of the work.
    "amplitude": (-0.5, 0.5),  # The part of the amplitudes that is each level's own.
    "amplitude trend": (0.0, 2.0),  # Not a log: the part that grows along the line, as a count does.
}
# The order in which they are listed says nothing. Near the mode, a smaller `apart` would make them all alike.
_UNORDERED = _ORDERED | {"plane": (-1.6, 1.2), "apart": (-1.0, 0.7), "additive": (-1.0, 1.0)}
_UNORDERED |= {"line": _OFF, "trend": _OFF, "amplitude trend": (0.0, 0.0)}
# A range seldom has its best at an end, where trends and amplitudes would keep sending a search. Between its
# knots, a plane would only add ripples.
_RANGE = {
    "line": (0.6, 0.7),
    "gaps": (-1.2, 0.0),
    "additive distance": (0.0, 0.0),
    "amplitude trend": (0.0, 0.0),
}
_RANGE |= dict.fromkeys(("plane", "apart", "trend", "amplitude"), _OFF)
_BY_NATURE = {
    "ordered": _ORDERED,
    "numbers": _ORDERED,
    "range": _ORDERED | _RANGE,
    # They may leave the line, so that a wrong order costs little.
    "indices": _ORDERED
    | {"plane": (-2.3, 1.3), "apart": (-2.6, 1.3), "gaps": (-0.1, 0.5), "trend": (-1.2, 1.0)},
    "words": _UNORDERED,
    "categorical": _UNORDERED,
    # Contexts differ in level and in spread, often by far more than the choices do.
    "context": _UNORDERED | {"additive": (0.2, 0.8), "amplitude": (0.7, 0.5)},
}
# Descriptors of unordered levels take the free plane's part. They seldom tell all, so levels stay well apart.
DESCRIBED: dict[str, Normal] = {"plane": (-2.0, 1.0), "apart": (-1.2, 0.7)}
ODD_LEVEL_SPREAD = 0.5  # One level may be unlike all the others.
DESCRIPTOR_SPREAD = 1.0  # A few descriptors may matter far more than the rest.
NOISE_FLOOR = 3e-6  # As a share of the prior variance. It keeps a Cholesky factor within single precision.
# A cell's noise has the usual variance, 30 times that, or an outlier's. Higher chances of the last two would
# pass real cliffs off as noise.
NOISE_FACTORS, OUTLIER_VARIANCE, NOISE_CHANCES = (1.0, 30.0), 36.0, (0.989, 0.01, 0.001)


NOISY: dict[str, Normal] = {"noise": (-1.2, 0.8)}  # Where runs are repeated, for that reason.


class Prior(NamedTuple):
    shared: Mapping[str, Normal]
    scales: Mapping[str, Normal]
    by_nature: Mapping[str, Mapping[str, Normal]]


DEFAULT = Prior(_SHARED, _SCALES, _BY_NATURE)

# A textbook kernel: evenly spaced levels, one length for each axis, and no amplitudes. From a few cells, the
# chains of the default prior seldom find that a smooth outcome needs none of its freedom. A search of a grid
# chooses under this prior alone: under the other it spends runs on the extremes that amplitudes allow.
_SMOOTH = {"uneven amplitude": _OFF, "uneven noise": _OFF, "smoothness": (1.5, 0.7), "product": (0.3, 0.6)}
_ON_A_LINE = dict.fromkeys(
    ("gaps", "linear spacing", "log spacing", "plane", "apart", "additive", "trend"), _OFF
)
_ON_A_LINE |= {"line": (0.7, 1.0)}
PLAIN = Prior(
    _SHARED | _SMOOTH,
    _SCALES,
    _BY_NATURE
    | dict.fromkeys(("ordered", "numbers", "indices"), _ORDERED | _ON_A_LINE)
    | {"range": _ORDERED | _RANGE | {"line": (1.1, 0.7)}},
)

# For choosing on ranges or for a Pareto front, where the plain kernel has more regret.
_STIFF = {"gaps": (-1.2, 0.0), "additive distance": (0.0, 0.0), "trend": _OFF, "additive": (-1.5, 1.0)}
_EVEN = {"uneven amplitude": _OFF, "uneven noise": _OFF, "product": (0.0, 0.7), "constant": (0.0, 1.0)}
_EVEN |= {"noise": (-2.3, 1.0)} | dict.fromkeys(("all distances", "all additive", "smoothness"), (0.0, 0.0))
STIFF = Prior(_EVEN, _SCALES, {nature: normals | _STIFF for nature, normals in _BY_NATURE.items()})
