"""The pooled samples of both samplers, and what they predict."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from jtc.bayes.gp.process import KernelSamples
from jtc.bayes.low_rank.sampler import FactorSamples
from jtc.bayes.warp import Warp
from jtc.grid.bounds import OPEN, Bounds, limits
from jtc.observations import in_slice

CENTRES, _DRAWS, _CELLS_PER_QUERY = 80, 400, 512


class Component(NamedTuple):
    samples: KernelSamples | FactorSamples
    sign: int  # value = sign * target
    weight: float
    stacked: bool  # Whether it was fitted with a dataset mode, in which this tensor is slice 0.


@dataclasses.dataclass(frozen=True, eq=False)
class Posterior:
    """With no components, the observed values were all `constant`, and others may differ by `spread`."""

    components: Sequence[Component]
    constant: float = 0.0
    spread: float = 0.0
    bounds: Bounds = OPEN
    # Draws are spread by `widening` on a typical `warp`. `in_logs` says that this is near a logarithm.
    warp: Warp | None = None
    widening: float = 1.0
    in_logs: bool = False

    def point(self, index: np.ndarray) -> np.ndarray:
        """The posterior median, which minimises the expected absolute error."""
        return self._quantiles(index, [0.5], "centres", CENTRES)[0]

    def quantiles(self, index: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """(shares, cells), of what a measurement of each cell would give."""
        found = self._quantiles(index, [0.5, *shares], "draws", _DRAWS)
        if self.warp is None:
            return found[1:]
        median, *warped = self.warp.apply(found)
        return self.warp.invert(median + self.widening * (warped - median)).clip(*limits(self.bounds))

    def _quantiles(self, index: np.ndarray, shares: Sequence[float], kind: str, total: int) -> np.ndarray:
        parts = np.split(index, range(_CELLS_PER_QUERY, len(index), _CELLS_PER_QUERY))
        return np.hstack([_hazen(self._pooled(part, kind, total), shares) for part in parts])

    def _pooled(self, index: np.ndarray, kind: str, total: int) -> np.ndarray:
        """(about `total`, cells): the components' "centres" or "draws", by their weights."""
        pooled = [
            part.sign * getattr(part.samples, kind)(in_slice(index, 0) if part.stacked else index, count)
            for part in self.components
            if (count := round(part.weight * total))
        ]
        if not pooled:
            noise = (kind == "draws") * self.spread * ndtri((np.arange(total) + 0.5) / total)
            pooled = [np.tile(self.constant + noise[:, None], len(index))]
        return np.concatenate(pooled).clip(*limits(self.bounds))


def _hazen(draws: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """Hazen's quantiles of each column. One sort is several times as fast as `np.quantile`."""
    ordered = np.sort(np.ascontiguousarray(draws.T), axis=1).T
    place = np.clip(np.asarray(shares) * len(ordered) - 0.5, 0, len(ordered) - 1)
    below, above = ordered[np.floor(place).astype(int)], ordered[np.ceil(place).astype(int)]
    return below + (place % 1)[:, None] * (above - below)
