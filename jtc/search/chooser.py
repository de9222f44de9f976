"""`Chooser`: fills a batch with the trials that wait, then from the model, and then from a design."""

import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from jtc.completion import Completion
from jtc.search import design
from jtc.search.batch import Batch
from jtc.search.goal_model import GoalModel
from jtc.search.strategies import best_cell, best_choice, paper, whole_map
from jtc.trials.trial import Trial

# Where runs are stopped early, a model that chose them all would keep to whatever starts fastest.
_MODELLED_TURNS = (False, True, False, True, False)


class Chooser:
    """`favourites` are run first, and the model chooses from `initial` results on."""

    def __init__(
        self,
        strategy: str,
        initial: int,
        favourites: Sequence[Trial],
        model: Callable[[], GoalModel],
        completion: Callable[[], Completion],
        random: np.random.Generator,
    ) -> None:
        self._strategy, self._initial, self._favourites, self._random = strategy, initial, favourites, random
        self._model, self._first_completion = functools.cache(model), functools.cache(completion)

    def fill(self, batch: Batch, count: int, has_history: bool) -> None:
        self._from_waiting(batch, count)
        outcomes = {
            (x.state, *map(x.values.get, (*batch.goal.signs, *batch.goal.limits))) for x in batch.results
        }
        if (
            len(batch.results) >= self._initial
            and batch.has_objectives
            and (len(outcomes) > 1 or has_history)
        ):
            self._from_model(batch, count - len(batch.cells))
        rung = design.first_rung(batch.goal)
        regions = [batch.region.holding(rung), batch.region] if rung else [batch.region]
        for repeats, region in itertools.product(range(1, batch.goal.repeats + 1), regions):
            if left := count - len(batch.cells):
                batch.repeats = repeats  # No cell gets another run before each has had as many.
                design.fill(batch, region, left, self._random, balance=self._strategy != "paper")

    def _from_waiting(self, batch: Batch, count: int) -> None:
        known = {trial.cell for trial in (*batch.results, *batch.waiting)} | {*batch.pending}
        trials = *batch.waiting, *(trial for trial in self._favourites if trial.cell not in known)
        cells = batch.grid.as_rows(trial.cell for trial in trials)
        for cell in cells[batch.region.contains(cells)] if len(cells) else ():
            batch.add(batch.free(cell[None], count - len(batch.cells)))

    def _from_model(self, batch: Batch, count: int) -> None:
        if any(trial.state == "pruned" and trial.curve for trial in batch.results):
            turn = len(batch.results) + len(batch.pending)
            count = sum(_MODELLED_TURNS[(turn + more) % len(_MODELLED_TURNS)] for more in range(count))
        if count and self._strategy == "paper":
            paper.extend(self._first_completion(), batch, count)
        elif count:
            seeking = best_choice if batch.goal.is_averaged else best_cell
            strategy = whole_map if self._strategy == "map" else seeking
            strategy.extend(self._model().posterior(batch.results), batch, count, self._random)
