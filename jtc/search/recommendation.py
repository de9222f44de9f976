"""`Recommendation`: a choice that the posterior favours, with an interval for its true value."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from jtc.grid.contexts import aggregate
from jtc.grid.grid import Cell
from jtc.search.aggregates import Aggregate, Worth
from jtc.search.batch import Batch
from jtc.search.goal_model import GoalPosterior
from jtc.trials.goal import Goal

_CELLS, _CONTEXTS, _LEAST_CHOICES, _MOST_CHOICES, _SCREENED_CELLS = 4000, 1000, 10, 200, 6000
_DRAWS_EACH = 32
_WITHIN_LIMITS = 0.7  # The chance with which a choice must meet them.
# Deviations that a choice loses, so that of two alike the better known is taken. Over contexts, none is sure.
_CAUTION, _CAUTION_OVER_CONTEXTS = 1.6, 1.0


@dataclasses.dataclass(frozen=True)
class Recommendation:
    """What `Search.recommend` gives.

    Attributes:
      params: the choice, with no context axis.
      value: the posterior's median of its true first objective, over any contexts.
      low: the lower end of a 90% interval for that. `high` is the upper.
      values: such a median for each objective, and each outcome with a limit.
      in_logs: whether the contexts were averaged in logarithms, which gives a geometric mean.
      runs: how many results the choice has.
      cell: one of its cells.
    """

    params: dict[str, Any]
    value: float
    low: float
    high: float
    values: Mapping[str, float]
    in_logs: bool
    runs: int
    cell: Cell = dataclasses.field(repr=False)

    def statement(self, goal: Goal, spell: Callable[[float], str]) -> str:
        """Its value in words."""
        over = f" {goal.over}{', in logarithms' * self.in_logs}," * bool(goal.over)
        runs = {0: "It has not been run.", 1: "It has been run once."}.get(
            self.runs, f"It has {self.runs:,} runs."
        )
        interval = f"90% interval {spell(self.low)} to {spell(self.high)}"
        return f"Its true {goal.first}{over and ','}{over} is about {spell(self.value)} ({interval}). {runs}"


class Ranking(NamedTuple):
    choices: list[Recommendation]  # Within the limits, best first.
    draws: np.ndarray  # (draws, choices) of the first objective's true value.


def rank(posterior: GoalPosterior, batch: Batch, random: np.random.Generator) -> Ranking:
    worth, goal = Worth(posterior, batch), batch.goal
    contexts, objectives = goal.over, len(goal.signs)
    levels = contexts.levels(_CONTEXTS, random, worth.tried)
    count = int(np.clip(_CELLS // (levels.shape[0] * levels.shape[1]), _LEAST_CHOICES, _MOST_CHOICES))
    weights = np.vstack([np.eye(objectives), random.dirichlet(np.ones(objectives), 8 * (objectives - 1))])
    choices = worth.shortlist(goal.at_full_fidelity(batch.region), count, weights, _SCREENED_CELLS, random)
    if not len(choices):
        return Ranking([], np.empty((1, 0)))
    cells = contexts.cells(choices, levels)

    def drawn(outcome: Aggregate) -> np.ndarray:
        # Results that were never repeated are most likely exact. A fifth of the draws allow for noise.
        parts = [(_DRAWS_EACH, outcome.is_exact), *[(_DRAWS_EACH // 4, False)] * outcome.is_exact]
        return aggregate(np.concatenate([outcome.draws(cells, *part, random) for part in parts]), levels)

    scores = {outcome: drawn(outcome) for outcome in (*(x for x, _ in worth.limits), *worth.objectives)}
    is_within = np.ones(len(choices), bool)
    for outcome, bar in worth.limits:
        is_within &= np.mean(scores[outcome] >= bar - 1e-9 * outcome.spread, axis=0) >= _WITHIN_LIMITS
    first = worth.objectives[0]
    below, middle, above = np.quantile(scores[first], [0.16, 0.5, 0.84], axis=0)
    caution = _CAUTION_OVER_CONTEXTS if contexts else _CAUTION
    merit = worth.with_failures(first, cells, levels, middle - caution * (above - below) / 2)
    order = [row for row in np.argsort(-merit, kind="stable") if is_within[row]]
    medians = {outcome.name: outcome.value(np.median(draws, axis=0)) for outcome, draws in scores.items()}
    lows, highs = np.quantile(first.value(scores[first]), [0.05, 0.95], axis=0).tolist()
    tried = np.delete(worth.tried, contexts.axes(), axis=1)

    def described(row: int) -> Recommendation:
        values, [cell] = (
            {name: float(x[row]) for name, x in medians.items()},
            batch.grid.as_cells(choices[[row]]),
        )
        runs = int((tried == np.delete(choices[row], contexts.axes())).all(axis=1).sum())
        interval = values[goal.first], lows[row], highs[row]
        return Recommendation(contexts.params(cell), *interval, values, first.in_logs, runs, cell)

    return Ranking([*map(described, order)], first.value(scores[first][:, order]))
