"""Runs the samplers that suit a problem, and weighs them by their cross-validated errors."""

import itertools
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import threadpoolctl

from jtc.bayes.data import CHAINS, Data
from jtc.bayes.gp import priors
from jtc.bayes.gp import sampler as gp
from jtc.bayes.gp.chains import CELLS_PER_STEP
from jtc.bayes.low_rank import sampler as low_rank
from jtc.bayes.low_rank.targets import Targets, most_additive_warps
from jtc.bayes.posterior import CENTRES, Component, Posterior
from jtc.bayes.problem import Problem, View
from jtc.bayes.scales import Warp
from jtc.errors import InputError

_LIMIT = f"{gp.MAX_CELLS:,} observed cells and {gp.MAX_LEVELS} levels in all"
# Cross-validated errors are noisy, and two good models pool better than either does alone. So the
# weights follow the ratio of the errors to this power at most, however many cells there are.
_EVIDENCE = 4.0
# An outlier is missed by this many usual ranges, and lies this many whole ranges beyond the other values.
_OUTLIER_MISS, _OUTLIER_GAP = 2.0, 1.5
_FEW_CELLS = 2.5  # Intervals widen by this over the count, as a t distribution's do over a normal's.
_PLAIN_ODDS = 0.7  # The default prior is usually the better of the two.
# With fewer cells the low-rank sampler adds under 1% to the two processes, and doubles the time to compile.
_MANY_CELLS, _MOST_PLAIN_CELLS = 200, 1000


class Pooled(NamedTuple):
    posterior: Posterior
    held_out: np.ndarray  # A cross-validated prediction of each of the problem's `cells`.
    is_outlier: np.ndarray  # Likewise.
    is_bent: bool = False  # Whether the samplers took one of those for a sound value.


class _Sampled(NamedTuple):
    view: View
    targets: Targets
    factors: low_rank.Sampled | None
    process: gp.Sampled | None
    plain: gp.Sampled | None


def rounds(problems: Sequence[Problem]) -> int:
    views = [view for problem in problems for view in problem.views()]
    return gp.ROUNDS * any(map(_suits_process, views)) + low_rank.ROUNDS * any(map(_suits_low_rank, views))


def fit(problems: Sequence[Problem], progress: Callable[[], object]) -> list[Pooled]:
    """Samples all the problems together. `progress` is called after each of the `rounds`."""
    fits = _fit_once(problems, progress)
    # An outlier that was noticed only afterwards has bent the scale, so its problem runs again without it.
    again = [number for number, first in enumerate(fits) if first.is_bent]
    rerun = [problems[number].without(fits[number].is_outlier) for number in again]
    for number, refit in zip(again, _fit_once(rerun, lambda: None), strict=True):
        is_outlier = fits[number].is_outlier.copy()
        held_out = np.empty(len(is_outlier))
        held_out[is_outlier] = refit.posterior.point(problems[number].cells.index[is_outlier])
        held_out[~is_outlier] = refit.held_out
        is_outlier[~is_outlier] = refit.is_outlier
        fits[number] = Pooled(refit.posterior, held_out, is_outlier)
    return fits


def _fit_once(problems: Sequence[Problem], progress: Callable[[], object]) -> list[Pooled]:
    by_problem = [problem.views() for problem in problems]
    views = [*itertools.chain(*by_problem)]
    factored = [*filter(_suits_low_rank, views)]

    modelled, smooth = ([*filter(suits, views)] for suits in (_suits_process, _suits_plain))
    # The matrices are small: BLAS threads would only fight the samplers' own.
    with threadpoolctl.threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as background:
        compiling = [background.submit(low_rank.compile_for, view.data) for view in factored[:1]]
        drawn = gp.sample([(x.data, x.randoms[0], x.prior or priors.DEFAULT) for x in modelled], progress)
        full = dict(zip(modelled, drawn, strict=True))
        drawn = gp.sample([(x.data, x.randoms[2], priors.PLAIN) for x in smooth], lambda: None, is_brief=True)
        plain = dict(zip(smooth, drawn, strict=True))
        targets = {view: _targets(view.data, full.get(view)) for view in views}
        for future in compiling:
            future.result()
        inputs = [(view.data, targets[view], view.randoms[1]) for view in factored]
        factors = dict(zip(factored, low_rank.sample(inputs, progress), strict=True))
    return [
        _pool(problem, [_Sampled(x, targets[x], factors.get(x), full.get(x), plain.get(x)) for x in its])
        for problem, its in zip(problems, by_problem, strict=True)
    ]


def _suits_process(view: View) -> bool:
    if view.samplers in ("gp", "both") and not gp.suits(view.data):
        raise InputError(f"The Gaussian process takes at most {_LIMIT}.")
    return view.samplers != "low_rank" and gp.suits(view.data)


def _suits_plain(view: View) -> bool:
    natures, cells = {axis.nature for axis in view.data.axes}, len(view.data.target)
    # Many cells show the true order of mere indices, which the plain kernel cannot follow.
    is_ordered = bool(natures & {"ordered", "numbers"}) or ("indices" in natures and cells < _MANY_CELLS)
    return is_ordered and cells <= _MOST_PLAIN_CELLS and _suits_process(view) and not view.prior


def _suits_low_rank(view: View) -> bool:
    pays = len(view.data.target) >= _MANY_CELLS or not gp.suits(view.data)
    return pays if view.samplers == "auto" else view.samplers != "gp"


def _targets(data: Data, process: gp.Sampled | None) -> Targets:
    """Bayesian CPD-S takes over what the Gaussian process has learned of the warp and of single cells."""
    if process is None:
        return Targets.of(data, most_additive_warps(data), 0.0, data.is_outlying())
    warps = [drawn.kernel.warp for drawn in process.samples.processes[-CHAINS:]]
    return Targets.of(data, warps, process.chains.excess, process.outlier_chance)


def _pool(problem: Problem, results: Sequence[_Sampled]) -> Pooled:
    values, count = problem.cells.value, len(problem.cells)
    if not results:
        # Nothing shows how far other cells may lie, so the value's size stands in, less with each repeat.
        spread = (abs(values[0]) or 1.0) / count
        posterior = Posterior([], float(values[0]), spread, problem.bounds)
        return Pooled(posterior, np.full(count, values[0]), np.zeros(count, bool))

    if results[0].process is None and any(axis.descriptors for axis in problem.grid.modes):
        warnings.warn(
            f"The descriptors need the Gaussian process, which takes at most {_LIMIT}.", stacklevel=2
        )
    components, held_out, odds = [], [], []
    for view, _, factors, process, plain in results:
        # Only the Gaussian process can tell from descriptors what a level never observed is like.
        needs_descriptors = process is not None and any(
            axis.features.size and len(np.unique(levels)) < len(axis.place)
            for axis, levels in zip(view.data.axes, view.data.index.T, strict=True)
        )
        seen = min(CELLS_PER_STEP / len(view.data.target), 1)  # The share from which a kernel is learned.
        for sampled, prior in (
            (factors, not needs_descriptors),
            (process, seen),
            (plain, _PLAIN_ODDS * seen),
        ):
            if sampled is not None and prior:
                components.append(Component(sampled.samples, view.sign, 0.0, view.stacked))
                held_out.append(view.sign * sampled.held_out[:, :count])
                odds.append(prior * (problem.odds if view.stacked else 1))

    view, targets, _, process, _ = results[0]
    typical = np.mean([warp.warped for warp in targets.warps], axis=0)
    warp = Warp(view.sign * view.data.scales.knots[:: view.sign], view.sign * typical[:: view.sign])
    medians = np.clip([np.median(predicted, axis=0) for predicted in held_out], values.min(), values.max())
    residuals = np.abs(warp.apply(medians) - warp.apply(values))
    was_passed_over = (view.data.is_outlying() if process is None else process.outlier_chance > 0.5)[:count]
    is_missed = _is_missed(values, medians, _is_remote(problem))
    is_outlier = was_passed_over | is_missed
    errors = (residuals * ~is_outlier).mean(axis=1) + 1e-6
    weights = np.array(odds) * (errors.min() / errors) ** min(_EVIDENCE, count / 8)
    weights /= weights.sum()
    components = [part._replace(weight=w) for part, w in zip(components, weights.tolist(), strict=True)]
    widening, in_logs = 1 + _FEW_CELLS / max(count, 8), _is_log_like(warp, values[~is_outlier])
    posterior = Posterior(components, 0.0, 0.0, problem.bounds, warp, widening, in_logs)
    pooled = [
        predicted[np.arange(round(weight * CENTRES)) % len(predicted)]
        for predicted, weight in zip(held_out, weights, strict=True)
    ]
    is_bent = bool((is_missed & ~(was_passed_over & view.data.is_outlying()[:count])).any())
    return Pooled(posterior, np.median(np.concatenate(pooled), axis=0), is_outlier, is_bent)


def _is_remote(problem: Problem) -> np.ndarray:
    """Whether each cell lies far from all the others along a range, as a search's first ones may."""
    is_remote = np.zeros(len(problem.cells), bool)
    for axis, levels in zip(problem.grid.modes, problem.cells.index.T, strict=True):
        if axis.ranges:
            ordered, reach = np.sort(levels), len(axis.levels) // 4
            is_remote |= (
                np.searchsorted(ordered, levels + reach) - np.searchsorted(ordered, levels - reach) == 1
            )
    return is_remote


def _is_missed(values: np.ndarray, held_out: np.ndarray, is_remote: np.ndarray) -> np.ndarray:
    """Whether each value is an extreme that every model misses widely, in logarithms too."""
    if len(values) < 8:
        return np.zeros(len(values), bool)
    ends, rank = max(len(values) // 20, 1), np.argsort(np.argsort(values))
    is_missed, both = (rank < ends) | (rank >= len(values) - ends), np.vstack([values, held_out])
    # Each with the range to assume if the others are all equal.
    views = [(both, abs(np.median(values)) or np.inf)]
    if values.min() >= 0 < values.max():
        views.append((np.log(np.maximum(both, values[values > 0].min() / 2)), 1.0))
    for (measured, *predicted), size in views:
        usual = np.ptp(np.sort(measured)[ends:-ends]) or size
        is_missed &= np.abs(predicted - measured).min(axis=0) > _OUTLIER_MISS * usual * (1 + 4 * is_remote)
    # The end of a long tail is missed too, but no gap parts it from the rest.
    for (measured, *_), size in views:
        rest = measured[~is_missed]
        gap = np.maximum(measured - rest.max(), rest.min() - measured)
        is_missed &= gap > _OUTLIER_GAP * (np.ptp(rest) or size)
    return is_missed


def _is_log_like(warp: Warp, values: np.ndarray) -> bool:
    if len(np.unique(values)) < 3 or values.min() <= 0 or warp.values[0] < 0:
        return False
    with_logs, with_values = np.corrcoef([warp.apply(values), np.log(values), values / values.max()])[0, 1:]
    return bool(with_logs > with_values)
