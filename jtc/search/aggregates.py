"""The posterior of what a choice is worth: its true outcome, aggregated over any contexts."""

import functools
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from jtc.grid.contexts import aggregate, is_averaged_in_logs
from jtc.grid.region import Region
from jtc.search import acquisition
from jtc.search.batch import Batch
from jtc.search.goal_model import GoalPosterior
from jtc.search.surrogate import Surrogate
from jtc.trials.goal import one_per_cell

_NODES = ndtri((np.arange(8) + 0.5) / 8)  # Of a normal, for expectations through the warp.
_CASE_DRAWS = ndtri((np.random.default_rng(0).permutation(32 * 64).reshape(32, 64) + 0.5) / (32 * 64))
_LISTED_CELLS, _LEAST_SCREENED, _OPTIMISM = 20_000, 256, 1.0


class Moments(NamedTuple):
    mean: np.ndarray  # (draws, choices)
    deviation: np.ndarray
    sensitivity: np.ndarray  # (draws, choices, cells): how far a typical measurement would move the mean.


class Aggregate:
    """One outcome as a score: higher is better, and it is a logarithm if it is averaged `in_logs`.

    `sign` is 1 if the outcome is to be high. If it `is_exact`, a measured cell's true value is its
    measurement, and else there is noise.
    """

    def __init__(self, surrogate: Surrogate, sign: int, batch: Batch, is_exact: bool) -> None:
        self.surrogate, self.sign, self.is_exact = surrogate, sign, is_exact
        self.name, self._unturn = surrogate.outcome.name, surrogate.outcome.sign
        done = one_per_cell(trial for trial in batch.results if trial.state == "done")
        self._measured = {trial.cell: trial.values[self.name] for trial in done if self.name in trial.values}
        values = np.array([*self._measured.values()] or [0.0])
        self.in_logs = bool(batch.goal.over) and is_averaged_in_logs(
            values, sign > 0, surrogate.outcome.scale
        )
        self._least = values.min() / 1e3
        self.worst, self.spread = self.score(values).min(), np.ptp(self.score(values)) or 1.0
        for (
            trial
        ) in surrogate.outliers:  # One that is too bad may be just the context in which a choice fails.
            if sign * trial.values[self.name] > np.median(sign * values):
                self._measured.pop(trial.cell, None)

    def score(self, values: np.ndarray) -> np.ndarray:
        return self.sign * (np.log(np.maximum(values, self._least)) if self.in_logs else values)

    def value(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(self.sign * scores) if self.in_logs else self.sign * scores

    def screened(self, cells: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """(2, choices): each one's likely score, and a hopeful one."""
        nodes = self._unturn * self.sign * np.array([0, _OPTIMISM])
        return aggregate(self._at_nodes(cells, *self.surrogate.posterior(cells)[:2], nodes), levels).mean(
            axis=0
        )

    def moments(self, cells: np.ndarray, levels: np.ndarray) -> Moments:
        """To first order in the warped outcome, by Stein's lemma."""
        mean, deviation, covariance = self.surrogate.posterior(cells, joint=True)
        assert covariance is not None
        diagonal, shape = np.arange(len(cells)), (len(mean), -1, *levels.shape[:2])
        if not self.is_exact:
            covariance[:, diagonal, diagonal] -= self.surrogate.noise(cells)
        spread = np.sqrt(covariance[:, diagonal, diagonal].clip(min=1e-12))
        scores = self._at_nodes(cells, mean, spread, _NODES)
        slopes = (_NODES @ scores / (_NODES @ _NODES) / spread).reshape(shape) / shape[-1]
        # Of each case's mean with each cell.
        cross = (slopes[..., None, :] @ covariance.reshape(*shape, len(cells)))[..., 0, :]
        own = np.einsum("dmwmwn,dmwn->dmw", cross.reshape(*slopes.shape[:3], *slopes.shape[1:]), slopes)
        means, errors = scores.mean(axis=1).reshape(shape).mean(axis=-1), np.sqrt(own.clip(min=0))
        noise = np.resize(_CASE_DRAWS.T, (len(levels), len(_CASE_DRAWS))).T * (len(levels) > 1)
        cases = means[:, :, None] + errors[:, :, None] * noise
        is_worst = (cases.argmin(axis=-1)[..., None] == np.arange(len(levels))).mean(axis=2)
        sensitivity = np.einsum("dmw,dmwc->dmc", is_worst, cross) / deviation[:, None]
        return Moments(cases.min(axis=-1).mean(axis=-1), (is_worst * errors).sum(axis=-1), sensitivity)

    def draws(self, cells: np.ndarray, each: int, is_exact: bool, random: np.random.Generator) -> np.ndarray:
        """(draws, cells) of the true scores."""
        values = self._unturn * self.surrogate.joint_draws(cells, each, random, with_noise=is_exact)
        return self.score(self._with_measured(cells, values) if is_exact else values)

    def _at_nodes(
        self, cells: np.ndarray, mean: np.ndarray, spread: np.ndarray, nodes: np.ndarray
    ) -> np.ndarray:
        """(draws, nodes, cells): the scores so many deviations from the mean."""
        values = self._unturn * self.surrogate.unwarped(mean[:, None] + nodes[:, None] * spread[:, None])
        return self.score(self._with_measured(cells, values) if self.is_exact else values)

    def _with_measured(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        measured = np.array([self._measured.get(tuple(cell), np.nan) for cell in cells.tolist()])
        return np.where(np.isnan(measured), values, measured)


class Worth:
    """A goal's objectives and limits, as they apply to the aggregate."""

    def __init__(self, posterior: GoalPosterior, batch: Batch) -> None:
        self.posterior, self._batch, goal = posterior, batch, batch.goal
        self.contexts, is_exact = goal.over, not goal.is_noisy(batch.results)
        # With no contexts the best is one measurement, which may have been lucky though none was repeated.
        pairs = zip(posterior.objectives, goal.signs.values(), strict=True)
        self.objectives = [Aggregate(*pair, batch, is_exact and bool(goal.over)) for pair in pairs]
        self.limits: list[tuple[Aggregate, float]] = []  # Each with its least score.
        for surrogate, _ in posterior.limits:
            for sign, end in zip((1, -1), goal.limits[surrogate.outcome.name], strict=True):
                if np.isfinite(end):
                    outcome = Aggregate(surrogate, sign, batch, is_exact)
                    self.limits.append((outcome, float(outcome.score(np.array(end)))))

    @functools.cached_property
    def tried(self) -> np.ndarray:
        """The cells that gave a result, worst first."""
        first, sign = self._batch.goal.first, self.objectives[0].sign
        done = [trial for trial in self._batch.results if trial.state == "done" and first in trial.values]
        done.sort(key=lambda trial: sign * trial.values[first])
        return self.contexts.grid.as_rows(
            trial.cell for trial in done if self._batch.goal.is_full(trial.cell)
        )

    def with_failures(
        self, outcome: Aggregate, cells: np.ndarray, levels: np.ndarray, scores: np.ndarray
    ) -> np.ndarray:
        """The `scores` of choices, where a failure counts as the worst result."""
        works = aggregate(np.exp(self.posterior.log_success(cells)), levels)
        return scores - (1 - works) * np.maximum(scores - outcome.worst, 0)

    def shortlist(
        self,
        region: Region,
        count: int,
        weights: np.ndarray,
        effort: int,
        random: np.random.Generator,
    ) -> np.ndarray:
        """The choices likeliest to be best under any of these `weights`, from about `effort` predictions."""
        choices = self._candidates(region, effort, random)
        levels = self.contexts.levels(max(effort // len(choices), 4), random, self.tried)
        cells = self.contexts.cells(choices, levels)
        scores = [
            self.with_failures(x, cells, levels, x.screened(cells, levels)) / x.spread
            for x in self.objectives
        ]
        misses = sum(np.minimum(x.screened(cells, levels) - bar, 0) / x.spread for x, bar in self.limits)
        ranks = np.argsort(np.argsort(-(np.tensordot(weights, scores, 1) + 10 * misses)))
        return choices[np.argsort(ranks.min(axis=(0, 1)), kind="stable")[:count]]

    def _candidates(self, region: Region, effort: int, random: np.random.Generator) -> np.ndarray:
        """The best choices that were tried, those near them, and random ones."""
        batch, contexts, most = (
            self._batch,
            self.contexts,
            max(effort // (4 if self.contexts else 1), _LEAST_SCREENED),
        )
        tried = contexts.choices(self.tried[::-1])
        spread = (
            random.permutation(region.cells())
            if region.size <= _LISTED_CELLS
            else region.sample(most, random)
        )
        near = random.permutation(region.neighbours(tried[:5], random))[: most // 2]
        new, anywhere = contexts.choices(np.concatenate([near, spread]))[:most], contexts.levels(1, random)
        is_copy = acquisition.is_near_copy(batch.grid, *(contexts.cells(x, anywhere) for x in (new, tried)))
        pending = batch.grid.as_rows(batch.pending)
        every = np.concatenate([tried[:most], pending, new[~is_copy]])
        stopped = set() if contexts else {trial.cell for trial in batch.results if trial.state == "pruned"}
        return contexts.choices(every[[batch.allows(x) and tuple(x) not in stopped for x in every.tolist()]])
