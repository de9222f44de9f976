"""The predictions that a report can afford, and the search for the best cells within that budget."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from jtc.bayes.gp.sampler import MAX_CELLS
from jtc.completion.result import with_interval
from jtc.grid import Grid
from jtc.grid.axis import Axis
from jtc.grid.region import Region
from jtc.io.progress import Bar
from jtc.report.findings import Findings, Outcome

LEVEL = 0.9
_ROUNDS, _BEAM, _CELLS_A_STEP = 11, 12, 2048


class Answers(NamedTuple):
    index: np.ndarray  # type: ignore[assignment]  # (cells, axes)
    numbers: np.ndarray  # (targets, 3, cells): the value, and the ends of its interval.

    @classmethod
    def at(cls, outcomes: Sequence[Outcome], index: np.ndarray) -> Self:
        parts = []
        with Bar("Predicting", len(index), shown=True, delay=1, leave=False) as bar:
            for part in np.split(index, range(_CELLS_A_STEP, len(index), _CELLS_A_STEP)):
                parts.append([with_interval(model, part, LEVEL) for _, _, model in outcomes])
                bar.update(len(part))
        return cls(index, np.concatenate(parts, axis=-1))

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.index[rows], self.numbers[:, :, rows])


class Budget(NamedTuple):
    """Counts of cells that take a few seconds. They follow from sizes alone, so a report is repeatable."""

    values: int
    intervals: int

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Self:
        # In microseconds a cell. The Gaussian process is linear in the observed cells for a value, and
        # quadratic for an interval. Past 1,000 of them it keeps fewer samples, and at last it is left out.
        counts = [len(outcome.completion.observed) for outcome in outcomes]
        sizes = np.array([min(count, 1000) if count <= MAX_CELLS else 100 for count in counts])
        value = 20 + sizes / 4
        interval = 60 + 3 * value + sizes**2 / 600
        return cls(max(int(6e5 / value[0]), 6000), max(int(3e6 / interval.sum()), 6000))


def best_unmeasured(findings: Findings, answers: Answers, count: int) -> Answers:
    """Up to `count` of these cells that have no measurement and may be recommended, by the first target."""
    first, index, spent = findings.outcomes[0], answers.index, _spent(findings)
    is_open = _in_service(findings).contains(index) & (first.completion.observed.find(index) < 0)
    rows = np.array([row for row in np.flatnonzero(is_open) if tuple(index[row].tolist()) not in spent], int)
    scores = answers.numbers[0, 0, rows] * (1 if first.maximize else -1)
    return answers.take(rows[np.argsort(-scores, kind="stable")[:count]])


def climb(findings: Findings, count: int, budget: int) -> np.ndarray:
    """Up to `count` cells that may be recommended, best first, from about `budget` predictions."""
    region, random, spent = _in_service(findings), np.random.default_rng(0), _spent(findings)
    observed, each = findings.outcomes[0].completion.observed, budget // (_ROUNDS + 3)
    if not region.size:
        return observed.index[:0]

    def moves(cells: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Steps along one axis, and mixtures of good cells, which gain on many axes at once."""
        steps = region.neighbours(cells, random)
        parents = cells[random.integers(len(cells), size=(2, each // 4))]
        mixed = np.where(random.random(parents.shape[1:]) < 0.5, *parents)
        return np.concatenate([random.permutation(steps)[:each], mixed[region.contains(mixed)]])

    score = functools.partial(_score, findings.outcomes[0])
    measured = observed.index[np.argsort(-score(observed.index), kind="stable")[: count // 2]]
    starts = np.concatenate([measured, region.sample(3 * each, random)])
    return region.climb(
        score, count, lambda cell: tuple(cell.tolist()) not in spent, starts, random, _BEAM, moves, _ROUNDS
    )


def thinned(grid: Grid, most: int) -> list[np.ndarray]:
    """Each axis's levels, with those that lie in an order cut to about `most`. Every box keeps a cell."""
    kept = []
    for mode, axis in enumerate(grid.modes):
        levels = {*_evenly(axis, most).tolist(), *np.flatnonzero(~axis.is_placed).tolist()}
        for entry in (box[mode] for box in grid.discrete.parts):
            if len(entry) and levels.isdisjoint(entry.tolist()):
                levels.add(int(entry[len(entry) // 2]))
        kept.append(np.array(sorted(levels)))
    return kept


def within(grid: Grid, levels: Sequence[np.ndarray]) -> Region:
    """The possible cells that have only these levels."""
    return Region([[*map(np.intersect1d, box, levels)] for box in grid.discrete.parts])


def _evenly(axis: Axis, most: int) -> np.ndarray:
    placed = np.flatnonzero(axis.is_placed)
    placed = placed[np.argsort(axis.geometry.place[placed])]
    if len(placed) <= most:
        return placed
    shares = np.linspace(0, 1, most)
    if axis.ranges:
        return axis.nearest(axis.hull.from_shares(shares))
    return placed[np.rint(shares * (len(placed) - 1)).astype(int)]


def _in_service(findings: Findings) -> Region:
    sizes = zip(findings.grid.shape, findings.retired, strict=True)
    return within(findings.grid, [np.setdiff1d(np.arange(size), list(retired)) for size, retired in sizes])


def _spent(findings: Findings) -> set[tuple[int, ...]]:
    """The cells that were tried and never gave a score."""
    scored = {run.index for run in findings.runs if run.state == "done"}
    return {run.index for run in findings.runs if run.state in ("failed", "pruned", "censored")} - scored


def _score(outcome: Outcome, index: np.ndarray) -> np.ndarray:
    return outcome.completion.predict(index) * (1 if outcome.maximize else -1)
