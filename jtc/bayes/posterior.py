"""Pools the samplers' posteriors, with weights from how well each predicts cells that it has not seen."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import threadpoolctl

from jtc.bayes.data import Data, Unit
from jtc.bayes.gp import chains
from jtc.bayes.gp.process import KernelSamples
from jtc.bayes.low_rank import sampler as low_rank
from jtc.errors import InputError
from jtc.space.grid import Grid
from jtc.space.observations import Observations, in_slice

_CENTRES, _DRAWS, _CELLS_PER_QUERY = 80, 400, 512
# Cross-validated errors are noisy, and two good models pool better than either does alone. So the
# weights follow the ratio of the errors to this power at most, however many cells there are.
_EVIDENCE = 4.0
MAX_CELLS = 500_000


class Component(NamedTuple):
    samples: KernelSamples | low_rank.FactorSamples
    unit: Unit
    weight: float
    stacked: bool  # Whether it was fitted with a dataset mode, in which this tensor is slice 0.


@dataclasses.dataclass(frozen=True, eq=False)
class Posterior:
    """With no components, the observed values were all `constant`."""

    components: Sequence[Component]
    constant: float = 0.0

    def point(self, index: np.ndarray) -> np.ndarray:
        """The posterior median, which minimises the expected absolute error. Unclipped."""
        return self._quantiles(index, [0.5], "centres", _CENTRES)[0]

    def interval(self, index: np.ndarray, level: float) -> np.ndarray:
        """(2, cells): central bounds on what a measurement of each cell would give."""
        return self._quantiles(index, [0.5 - level / 2, 0.5 + level / 2], "draws", _DRAWS)

    def _quantiles(self, index: np.ndarray, shares: Sequence[float], kind: str, total: int) -> np.ndarray:
        result = np.full((len(shares), len(index)), self.constant)
        counts = [(part, count) for part in self.components if (count := round(part.weight * total))]
        for first in range(0, len(index) if counts else 0, _CELLS_PER_QUERY):
            cells = index[first : first + _CELLS_PER_QUERY]
            pooled = [
                part.unit.value(
                    getattr(part.samples, kind)(in_slice(cells, 0) if part.stacked else cells, count)
                )
                for part, count in counts
            ]
            result[:, first : first + len(cells)] = np.quantile(
                np.concatenate(pooled), shares, axis=0, method="hazen"
            )
        return result


def fit(
    grid: Grid, cells: Observations, seed: int, stacked: Observations | None = None, odds: float = 1.0
) -> tuple[Posterior, np.ndarray]:
    """The posterior given the distinct `cells`, and a held-out prediction of each.

    `stacked` is `cells` followed by earlier tensors along a dataset mode. Models with and without them are
    pooled, the former at these prior `odds`.
    """
    if np.ptp((stacked or cells).value) == 0:
        return Posterior([], float(cells.value[0])), cells.value.copy()
    if len(stacked or cells) > MAX_CELLS:
        raise InputError(
            f"The default model takes at most {MAX_CELLS:,} observed cells. Name a model, such as 'cpds'."
        )
    problems = [(grid, cells)] if np.ptp(cells.value) else []
    if stacked is not None:
        problems.append((grid.with_dataset_mode(stacked.shape[0]), stacked))

    jobs: list[tuple[Callable[..., Any], Data, Unit, bool]] = []
    for fitted_grid, fitted_cells in problems:
        unit = Unit.of(fitted_cells.value)
        data = Data.of([axis.geometry for axis in fitted_grid.modes], fitted_cells, unit, seed)
        samplers = [low_rank.sample, chains.sample][: 1 + chains.suits(data)]
        jobs += [(sampler, data, unit, fitted_cells is stacked) for sampler in samplers]
    randoms = np.random.default_rng(seed).spawn(len(jobs))
    # The matrices are small: BLAS threads would only fight the samplers' own.
    with threadpoolctl.threadpool_limits(1, "blas"):
        results = [sampler(data, random) for (sampler, data, *_), random in zip(jobs, randoms, strict=True)]

    held_out = [
        unit.value(predicted[:, : len(cells)])
        for (_, _, unit, _), (_, predicted) in zip(jobs, results, strict=True)
    ]
    weights = _weights(held_out, cells.value) * [odds if is_stacked else 1 for *_, is_stacked in jobs]
    weights /= weights.sum()
    components = [
        Component(samples, unit, float(weight), is_stacked)
        for (_, _, unit, is_stacked), (samples, _), weight in zip(jobs, results, weights, strict=True)
    ]
    pooled = [
        predicted[np.arange(round(weight * _CENTRES)) % len(predicted)]
        for predicted, weight in zip(held_out, weights, strict=True)
    ]
    return Posterior(components), np.median(np.concatenate(pooled), axis=0)


def _weights(held_out: Sequence[np.ndarray], values: np.ndarray) -> np.ndarray:
    medians = np.array([np.median(predicted, axis=0) for predicted in held_out]).clip(
        values.min(), values.max()
    )
    errors = np.abs(medians - values).mean(axis=1) + 1e-6 * (np.ptp(values) or 1)
    return (errors.min() / errors) ** min(_EVIDENCE, len(values) / 8)
