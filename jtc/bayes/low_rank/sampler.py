"""Bayesian CPD-S. Linear in the cells observed."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from jtc.bayes import programs
from jtc.bayes.data import CHAINS, Data, random_keys
from jtc.bayes.low_rank import gibbs
from jtc.bayes.low_rank.factor_priors import DensePrior, MarkovPrior
from jtc.bayes.low_rank.priors import DEGREES_OF_FREEDOM
from jtc.bayes.low_rank.targets import Targets
from jtc.bayes.scales import Warp
from jtc.engine.batch import pad, padded_length
from jtc.engine.devices import stacked

_DENSE_LENGTHS = (6, 12, 16, 28)
# Each round is a few sweeps, and ends in a sample. A chain's fold joins after the rounds that predict it.
_HELD_OUT_ROUNDS, _FINAL_ROUNDS = range(18, 27), range(35, 51)
_STOPS = (6, 12, *_HELD_OUT_ROUNDS, *_FINAL_ROUNDS)  # The rounds after which the program returns.
ROUNDS = len(_STOPS)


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
        sums = product @ np.ones(product.shape[2], product.dtype)
        latent = sums.T.astype(float) + self.intercept[:count, None]
        return latent[np.arange(count) % len(latent)]

    def _unwarped(self, latent: np.ndarray) -> np.ndarray:
        for first, warp in enumerate(self.warps):
            latent[first :: len(self.warps)] = warp.invert(latent[first :: len(self.warps)])
        return latent


class Sampled(NamedTuple):
    samples: FactorSamples
    held_out: np.ndarray  # (samples, cells): predictions of each cell by a chain that had not seen it.


class _Chains:
    """One problem's chains, and the states in which they have stopped."""

    def __init__(self, data: Data, targets: Targets, random: np.random.Generator) -> None:
        self._data, self._targets, cells = data, targets, len(data.target)
        rank, self._thinning = (8, 8) if cells <= 500 else (12, 5)
        self._size = padded_length(max(cells, 32), bits=2 if cells <= 256 else 3)
        lengths = [_padded_levels(levels) for levels in data.shape]
        self.has_long_axis = max(lengths) > max(_DENSE_LENGTHS)
        self._order = sorted(range(len(lengths)), key=lengths.__getitem__)
        places, self._groups, starts = pad(data.places().astype(np.int32), self._size), [], []
        for length, members in itertools.groupby(self._order, key=lengths.__getitem__):
            axes, kind = list(members), DensePrior if length in _DENSE_LENGTHS else MarkovPrior
            priors = stacked([kind.of(data.axes[axis], length) for axis in axes])
            modes = np.array([self._order.index(axis) for axis in axes], np.int32)
            self._groups.append(gibbs.Group(priors, modes, np.ascontiguousarray(places[:, axes].T)))
            # The product of the other factors must neither vanish nor explode, however many there are.
            centre = 0.7 ** min(1, 4 / len(lengths))
            starts.append(random.normal(centre, 0.2, (CHAINS, len(axes), length, rank)).astype(np.float32))
        starts[0][:, 0] *= random.choice([-0.3, 0.3], (CHAINS, 1, rank))
        self._keys = random_keys(random)
        self.states = {0: [gibbs.start(list(factors), self._size) for factors in zip(*starts, strict=True)]}

    def pack(self, start: int, stop: int) -> list[gibbs.Chain]:
        weights = self._targets.precision * (self._data.training() | (stop > _HELD_OUT_ROUNDS[-1]))
        targets = pad(self._targets.warped.T.astype("f"), self._size).T.copy()
        weights = pad(weights.T.astype("f"), self._size).T.copy()
        sweeps = np.int32(start * self._thinning), np.int32(stop * self._thinning)
        return [
            gibbs.Chain(state, self._keys[chain], targets[chain], weights[chain], self._groups, *sweeps)
            for chain, state in enumerate(self.states[start])
        ]

    def result(self) -> Sampled:
        data, held_out = self._data, np.empty((len(_HELD_OUT_ROUNDS), len(self._data.target)))
        for chain in range(CHAINS):
            in_fold, samples = data.fold == chain, self._samples(_HELD_OUT_ROUNDS, [chain])
            held_out[:, in_fold] = samples.centres(data.index[in_fold], len(held_out))
        return Sampled(self._samples(_FINAL_ROUNDS, range(CHAINS)), held_out)

    def _samples(self, rounds: range, chains: Sequence[int]) -> FactorSamples:
        """Latest first, with the chains interleaved."""
        states = [self.states[stop][chain] for stop in reversed(rounds) for chain in chains]
        by_mode = [*zip(*(itertools.chain(*state.factors) for state in states), strict=True)]
        stacked = dict(zip(self._order, (np.stack(factors, axis=1) for factors in by_mode), strict=True))
        return FactorSamples(
            [stacked[mode][axis.place] for mode, axis in enumerate(self._data.axes)],
            np.array([state.intercept for state in states]),
            np.array([state.noise_precision for state in states]) ** -0.5,
            [self._targets.warps[chain] for chain in chains],
        )


def _padded_levels(levels: int) -> int:
    return next((length for length in _DENSE_LENGTHS if length >= levels), padded_length(levels, 2))


def sample(
    problems: Sequence[tuple[Data, Targets, np.random.Generator]], progress: Callable[[], object]
) -> list[Sampled]:
    """`progress` is called after each of the `ROUNDS`."""
    every = [_Chains(*problem) for problem in problems]
    for start, stop in itertools.pairwise((0, *_STOPS) if every else ()):
        packed = [chain for chains in every for chain in chains.pack(start, stop)]
        moved = programs.run(gibbs.advance, packed, any(chains.has_long_axis for chains in every))
        for number, chains in enumerate(every):
            chains.states[stop] = moved[number * CHAINS : (number + 1) * CHAINS]
        progress()
    return [chains.result() for chains in every]


def compile_for(data: Data) -> None:
    """Runs no sweep, so that another core can compile the program before it is needed."""
    if not programs.is_batched():
        blank = Targets([], np.zeros((CHAINS, len(data.target))), data.precision)
        programs.run(gibbs.advance, _Chains(data, blank, np.random.default_rng(0)).pack(0, 0)[:1])
