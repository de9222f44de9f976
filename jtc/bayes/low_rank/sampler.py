"""Bayesian CPD-S. Linear in the cells observed."""

import dataclasses
import itertools
from collections.abc import Sequence

import jax
import numpy as np
from scipy.special import stdtrit

from jtc.bayes import programs
from jtc.bayes.data import CHAINS, Data, random_keys
from jtc.bayes.low_rank import gibbs
from jtc.bayes.low_rank.factor_priors import DensePrior, MarkovPrior
from jtc.bayes.low_rank.priors import DEGREES_OF_FREEDOM
from jtc.bayes.warp import Warp
from jtc.engine.batch import pad, padded_length

_DENSE_LENGTHS = (6, 12, 16, 28)
_SAMPLES = 50
# Of a chain's samples: those that predict its fold, and those kept once the fold has joined.
_HELD_OUT, _FINAL = slice(17, 26), slice(34, None)
# Half of the chains see the target as it is, and half a logit of it.
_WARPS = (Warp(0.0, 0.0, 1.0, 1.0), Warp(10.0, 10.0, 0.1, 0.1)) * (CHAINS // 2)


@dataclasses.dataclass(frozen=True, eq=False)
class FactorSamples:
    """Sample s has the warp `warps[s % len(warps)]`."""

    factors: Sequence[np.ndarray]  # For each axis, (levels, samples, rank).
    intercept: np.ndarray
    noise: np.ndarray
    warps: Sequence[Warp]

    def centres(self, index: np.ndarray, count: int) -> np.ndarray:
        """(count, cells): the median of the target under each sample, in rotation."""
        return self._unwarped(self._latent(index, count))

    def draws(self, index: np.ndarray, count: int) -> np.ndarray:
        """(count, cells): measurements that the posterior expects."""
        # Evenly spaced quantiles, dealt out in a fixed shuffle.
        quantiles = (np.argsort(np.arange(count) * 0.618034 % 1) + 0.5) / count
        noise = np.resize(self.noise, count) * stdtrit(DEGREES_OF_FREEDOM, quantiles)
        return self._unwarped(self._latent(index, count) + noise[:, None])

    def _latent(self, index: np.ndarray, count: int) -> np.ndarray:
        product = self.factors[0][index[:, 0], :count]
        for factor, levels in zip(self.factors[1:], index.T[1:], strict=True):
            product *= factor[levels, :count]
        latent = product.sum(axis=2, dtype=float).T + self.intercept[:count, None]
        return latent[np.arange(count) % len(latent)]

    def _unwarped(self, latent: np.ndarray) -> np.ndarray:
        for first, warp in enumerate(self.warps):
            latent[first :: len(self.warps)] = warp.invert(latent[first :: len(self.warps)])
        return latent


def sample(data: Data, random: np.random.Generator) -> tuple[FactorSamples, np.ndarray]:
    """The posterior, and (samples, cells) predictions of each cell by a chain that had not seen it."""
    cells = len(data.target)
    rank, thinning = (8, 8) if cells <= 500 else (12, 5)
    size = padded_length(max(cells, 32), bits=2 if cells <= 256 else 3)
    lengths = [
        next((n for n in _DENSE_LENGTHS if n >= levels), padded_length(levels, 2)) for levels in data.shape
    ]
    order = sorted(range(len(lengths)), key=lengths.__getitem__)

    places, groups, starts = pad(data.places().astype(np.int32), size), [], []
    for length, members in itertools.groupby(order, key=lengths.__getitem__):
        axes = list(members)
        kind = DensePrior if length in _DENSE_LENGTHS else MarkovPrior
        priors = jax.tree.map(
            lambda *tables: np.stack(tables), *(kind.of(data.axes[axis], length) for axis in axes)
        )
        groups.append(gibbs.Group(priors, np.array([order.index(axis) for axis in axes]), places[:, axes].T))
        # The product of the other factors must neither vanish nor explode, however many there are.
        centre = 0.7 ** min(1, 4 / len(lengths))
        starts.append(random.normal(centre, 0.2, (CHAINS, len(axes), length, rank)).astype(np.float32))
    starts[0][:, 0] *= random.choice([-0.3, 0.3], (CHAINS, 1, rank))

    def padded(rows: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        return np.stack([pad(row.astype(np.float32), size) for row in rows])

    warps = [warp.standardising(data.target, np.ones(cells)) for warp in _WARPS]
    targets = padded([warp.apply(data.target) for warp in warps])
    weights = padded(data.precision * data.training()), padded([data.precision])[0]
    early_sweeps = _HELD_OUT.stop * thinning
    trace = programs.run(
        gibbs.run, starts, random_keys(random), targets, *weights, groups, early_sweeps, thinning, _SAMPLES
    )
    by_mode = [group[:, :, mode] for group in trace.factors for mode in range(group.shape[2])]
    factors = [by_mode[order.index(mode)][:, :, axis.place] for mode, axis in enumerate(data.axes)]

    def select(chains: slice, samples: slice) -> FactorSamples:
        def flat(leaf: np.ndarray) -> np.ndarray:  # Latest first, with the chains interleaved.
            return np.concatenate(leaf[chains, samples].swapaxes(0, 1)[::-1])

        by_level = [np.ascontiguousarray(flat(factor).swapaxes(0, 1)) for factor in factors]
        return FactorSamples(
            by_level, flat(trace.intercept), flat(trace.noise_precision) ** -0.5, warps[chains]
        )

    held_out = np.empty((_HELD_OUT.stop - _HELD_OUT.start, cells))
    for chain in range(CHAINS):
        in_fold = data.fold == chain
        held_out[:, in_fold] = select(slice(chain, chain + 1), _HELD_OUT).centres(
            data.index[in_fold], len(held_out)
        )
    return select(slice(None), _FINAL), held_out
