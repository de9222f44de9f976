"""`Search`: says which cells to evaluate next, and keeps what it is told."""

import dataclasses
import functools
import math
import os
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import threadpoolctl

from jtc.backend import usual_float_errors
from jtc.completion import Completion, complete, notebook, transfer
from jtc.completion.result import directed
from jtc.errors import InputError, check_choice, check_count, check_seed
from jtc.grid.bounds import OPEN, Bounds, checked_bounds
from jtc.grid.bounds import limits as ends_of
from jtc.grid.contexts import Over
from jtc.grid.grid import Axes, Grid
from jtc.grid.levels import INACTIVE, is_number
from jtc.io.files import Closing
from jtc.observations import NoObservations, Observations
from jtc.search import advice, design
from jtc.search import warm_start as earlier_work
from jtc.search.batch import Batch
from jtc.search.chooser import Chooser
from jtc.search.goal_model import GoalModel
from jtc.search.recommendation import Recommendation
from jtc.search.review import Review
from jtc.trials import stopping
from jtc.trials.goal import Goal, undominated
from jtc.trials.journal import open_store
from jtc.trials.store import Store
from jtc.trials.study.definition import Definition
from jtc.trials.study.store import SharedStore
from jtc.trials.trial import Trial, tally

Params = dict[str, Any]
MAX_ASK = 100_000


class Search(Closing):
    """Bayesian optimisation by ask and tell: ask for cells, evaluate them, and tell the results.

    Args:
      space: each axis's levels or range, a list of such mappings for a conditional space, or a `Grid`.
      maximize: the direction of a lone objective.
      objectives: "max" or "min" for each outcome to optimise. A result is then a dict of outcomes.
      limits: (low, high) for outcomes that the best must keep within, with None for an open end.
      cost: the outcome that says what an evaluation cost. Cheap cells are then preferred.
      fidelity: an axis whose highest level is the real thing, and whose others are cheaper previews.
      over: context axes, which are not yours to choose. The best choice on average over them is sought, or
        in the worst case with `{"substrate": "worst"}`. Objectives and limits apply to that aggregate.
      repeats: how often a cell may be run, if runs are noisy.
      steps: those of a full run, such as its epochs. With `report`, hopeless runs are then stopped early.
      bounds: the least and the greatest value that the first objective can take, as for `jtc.complete`.
      scale: that objective's, likewise.
      seed: with the same results, the same seed gives the same cells.
      journal: a file that keeps every result. The same program resumes from it, and is first offered the
        cells that were interrupted.
      study: in place of a journal, a folder that other processes and the `jtc` commands may use at once.
      strategy: "best" seeks the best cell. "map" lowers the error of the whole completion. "paper" samples
        at random, completes once, and goes down the predicted top.
      where: a cell for which `where(params)` is false is never offered.
      initial: how many results come from the first design, before the model chooses.
      results: earlier (params, result) pairs of this same function. Those cells are not offered.
      history: results on other data sets, each given as for `jtc.complete`.
      warm_start: an earlier search, journal, study folder, Optuna study, table or list of pairs, perhaps of
        another space. It guides the search as `history` does.
      store: keeps the trials in place of a journal. `space` must then be its `grid`.

    Examples:
      >>> import jtc
      >>> search = jtc.Search({"depth": [2, 4, 8]}, maximize=False)
      >>> for params in search.ask(3):
      ...     search.tell(params, abs(params["depth"] - 5))
      >>> search.best_params
      {'depth': 4}
    """

    def __init__(
        self,
        space: Grid | Axes | Sequence[Axes],
        *,
        maximize: bool = True,
        objectives: Mapping[str, str] | None = None,
        limits: Mapping[str, tuple[float | None, float | None]] | None = None,
        cost: str | None = None,
        fidelity: str | None = None,
        over: Over = None,
        repeats: int = 1,
        steps: int | None = None,
        bounds: tuple[float | None, float | None] | None = None,
        scale: str = "auto",
        seed: int = 0,
        journal: str | os.PathLike[str] | None = None,
        study: str | os.PathLike[str] | None = None,
        strategy: str = "best",
        where: Callable[[Params], object] | None = None,
        initial: int | None = None,
        results: Iterable[tuple[Mapping[str, Any], Any]] = (),
        history: Sequence[Any] = (),
        warm_start: Any = None,
        store: Store | None = None,
    ) -> None:
        check_seed(seed)
        check_choice("strategy", strategy, ("best", "map", "paper"))
        check_choice("scale", scale, ("auto", "log", "linear"))
        self._bounds, self._scale = None if bounds is None else checked_bounds(bounds), scale
        self.grid = as_grid(space)
        self.goal = goal = Goal.of(
            self.grid, objectives, limits, cost, fidelity, maximize, over, repeats, steps
        )
        if strategy != "best" and (len(goal.names) > 1 or goal.fidelity):
            raise InputError(
                f"The strategy {strategy!r} takes one objective, and no limits, cost or fidelity."
            )
        if store is not None and (journal is not None or store.grid is not self.grid):
            raise InputError(
                "A search with a `store` takes that store's `grid` as its space, and no `journal`."
            )
        if study is not None and (journal is not None or store is not None):
            raise InputError("A search with a `study` takes no `journal` and no `store`.")
        self._where, self._seed = where, seed
        self._region = self.grid.region()
        self._history = transfer.read(history, self.grid)
        self._earlier = [self._as_trials(past) for past in self._history]
        if warm_start is not None:
            past = earlier_work.read(warm_start, self.grid, goal, np.random.default_rng(seed))
            self._earlier += [past] if any(trial.state == "done" for trial in past) else []
        initial = design.size(self.grid, strategy, bool(self._earlier)) if initial is None else initial
        check_count("initial", initial)
        favourites = goal.ranked(self._earlier[-1])[:1] if len(self._earlier) > len(self._history) else []
        told = [self._trial(params, result) for params, result in results]

        job = ({} if goal.is_plain else {"outcomes": sorted(goal.names)}) | (
            {"steps": steps} if steps else {}
        )
        store = store if study is None else SharedStore(study, Definition(self.grid, goal))
        self.store = open_store(self.grid, journal, job) if store is None else store
        stored = {trial.cell for trial in self.store.results()}
        for trial in told:
            if trial.cell not in stored:
                self.store.finish(trial)
        random = np.random.default_rng([seed, self.store.resumed])
        self._model = functools.partial(GoalModel, self._earlier, scale)
        model = functools.partial(self._model, goal, self._bounds, False, random)
        itself = weakref.proxy(self)  # A search that is dropped must free its journal at once.
        self._chooser = Chooser(strategy, initial, favourites, model, lambda: itself.completion, random)
        self._completion: tuple[int, Completion] | None = None
        self._reviewed: tuple[Any, Review] | None = None
        self._lock = threading.RLock()

    def ask(self, n: int = 1, *, same: Iterable[str] = ()) -> list[Params]:
        """Reserves cells that were never offered, or fewer than `repeats` times.

        Args:
          n: how many.
          same: axes on which they must all have one level, as a plate has one temperature.

        Returns:
          The parameters of `n` cells. Fewer, or none, once the space is used up.
        """
        return [dict(trial.params) for trial in self.reserve(n, same=same)]

    @usual_float_errors
    def reserve(
        self, n: int = 1, *, fixed: Mapping[str, Any] | None = None, same: Iterable[str] = ()
    ) -> list[Trial]:
        """As `ask`, but gives trials.

        Args:
          n: how many.
          fixed: levels, by axis, that every cell must have.
          same: as for `ask`.

        Returns:
          The started trials, each with its `number`, `params` and `cell`.
        """
        check_count("n", n, least=0)
        if names := [self.grid.axis(name).name for name in ([same] if isinstance(same, str) else same)]:
            first = self.reserve(min(n, 1), fixed=fixed)
            shared = {name: trial.params.get(name, INACTIVE) for trial in first for name in names}
            return first and first + self.reserve(n - 1, fixed={**(fixed or {}), **shared})
        region = self.grid.region(fixed) if fixed else self._region
        count = min(n, region.size * self.goal.repeats)
        check_count("n", count, least=0, most=MAX_ASK)
        started: list[Trial] = []
        with self._lock, _one_thread():
            while True:
                offer = Batch(
                    self.grid, self.goal, region, self._where, self.goal.valued(self.store.trials())
                )
                self._chooser.fill(offer, count - len(started), bool(self._earlier))
                granted = self.store.reserve(offer.cells, self.goal.repeats)
                started += granted
                if len(granted) == len(offer.cells):  # Or else another process took some meanwhile.
                    return started

    def tell(self, params: Mapping[str, Any], value: float | Mapping[str, Any] | None) -> None:
        """Records a result. With a journal or a study, it is on disk when this returns.

        Args:
          params: a cell, asked for or not. A value of a range may be rounded. A second result is a replicate.
          value: a number, or a dict of outcomes in which any may be None, NaN or left out. None, NaN or
            infinity is a failed evaluation.
        """
        with self._lock:
            self.store.finish(self._trial(params, value))

    def report(self, params: Mapping[str, Any], step: int, value: float | Mapping[str, Any] | None) -> bool:
        """Records a running trial's result at one of its `steps`, on disk if there is a journal or a study.

        Args:
          params: as for `tell`.
          step: from 1, and above the last that was reported. Steps may be skipped.
          value: as for `tell`. A dict must have the objective.

        Returns:
          Whether to go on. If not, the trial was stopped, has failed or is done, and needs no `tell`.
        """
        if self.goal.steps is None:
            raise InputError("`report` needs a search with `steps`, the number of steps of a full run.")

        def change(trial: Trial, others: Callable[[], Iterable[Trial]]) -> Trial:
            return stopping.judged(self.goal, stopping.stepped(self.goal, trial, step, value), others)

        with self._lock:
            return not self.store.update(self._trial(params, value).cell, change).has_ended

    def enqueue(self, params: Mapping[str, Any]) -> None:
        """Has `params` offered next and run in full, unless they were before. Any others are filled in."""
        region = self.grid.region(params)
        cells = design.middling(self.grid, region, np.random.default_rng(self._seed)) if region.size else []
        allowed = (cell for cell in cells if self._where is None or self._where(self.grid.params_of(cell)))
        if (cell := next(allowed, None)) is None:
            raise InputError(f"The space has no cell with {dict(params)!r}.")
        with self._lock:
            self.store.enqueue(cell, self.goal.repeats)

    @property
    def results(self) -> list[tuple[Params, Any]]:
        """Every (params, result) so far, in order, with NaN if it failed or was stopped.

        Named outcomes come as a dict.
        """
        return [(self.grid.params_of(trial.cell), self._result(trial)) for trial in self.store.results()]

    @property
    def front(self) -> list[tuple[Params, dict[str, float]]]:
        """The Pareto front, as (params, outcomes), of the results at full fidelity and within the limits.

        With contexts it is of choices, by their aggregates in the posterior.
        """
        if self.goal.over:
            choices, signs = self.ranking(MAX_ASK), self.goal.signs
            scores = np.array([[sign * x.values[name] for name, sign in signs.items()] for x in choices])
            rows = undominated(scores.reshape(-1, len(signs)))
            return [(choices[row].params, dict(choices[row].values)) for row in rows]
        front = self.goal.front(self.store.trials())
        return [(self.grid.params_of(trial.cell), dict(trial.values)) for trial in front]

    @property
    def best_params(self) -> Params | None:
        """The best measurement within the limits, or None. Replicates are averaged."""
        ranked = self.goal.ranked(self.store.trials())
        return self.grid.params_of(ranked[0].cell) if ranked else None

    @property
    def best_value(self) -> float | None:
        """The first objective at `best_params`."""
        ranked = self.goal.ranked(self.store.trials())
        return ranked[0].values[self.goal.first] if ranked else None

    @property
    def completion(self) -> Completion:
        """The first objective over the whole grid, completed from the successful results so far."""
        with self._lock:
            results = self.store.results()
            if self._completion is None or self._completion[0] != len(results):
                try:
                    history = [self._observed(past) for past in self._earlier[len(self._history) :]]
                    observed = self._observed(results)
                except NoObservations:
                    raise InputError("There is no successful result to complete from yet.") from None
                stated: Any = {"bounds": self._bounds, "scale": self._scale, "seed": self._seed}
                sign, first = self.goal.signs[self.goal.first], self.goal.first
                stopped = [(self.grid.index(x.params), end) for x, end in self.goal.bounds(results, first)]
                stated["below" if sign > 0 else "above"] = stopped or None
                completed = complete(observed, grid=self.grid, history=self._history + history, **stated)
                self._completion = len(results), directed(completed, sign > 0)
            return self._completion[1]

    def recommend(self) -> Recommendation | None:
        """The choice that the posterior favours, with a 90% interval for its true value.

        Unlike `best_params`, it allows for noise and contexts. It changes no later choice.

        Returns:
          Its `params`, `value`, `low` and `high`. None until a choice is likely to meet the limits.
        """
        return next(iter(self.ranking(1)), None)

    @usual_float_errors
    def ranking(self, k: int = 10) -> list[Recommendation]:
        """The `k` choices that the posterior favours most, of up to 200. The first is `recommend()`."""
        check_count("k", k, least=0)
        with self._lock, _one_thread():
            review = self._review(self._bounds)
            has_best = review.batch.has_objectives if self.goal.over else self.best_params is not None
            return review.ranking.choices[:k] if has_best else []

    @usual_float_errors
    def advice(self, more: int = 10, tolerance: float | None = None, bounds: Any = None) -> advice.Advice:
        """Says whether the search is worth going on with. It changes no later choice.

        Args:
          more: a number of further evaluations.
          tolerance: a gap that does not matter, in the first objective's units. By default, 5% of that
            between the best and a typical cell.
          bounds: in place of the search's own.

        Returns:
          Their `expected_gain`, and the `chance` that the best found is within `tolerance`. Print it.
        """
        with self._lock, _one_thread():
            return advice.advise(
                self._review(self._bounds if bounds is None else checked_bounds(bounds)), more, tolerance
            )

    def close(self) -> None:
        """Lets another writer open the journal, and frees a study's unfinished trials."""
        self.store.close()

    def __repr__(self) -> str:
        best = "" if self.best_value is None else f", best {self.best_value:g} at {self.best_params}"
        return f"Search({self.grid}, {tally(self.store.trials())}{best})"

    def _repr_html_(self) -> str:
        trials, names = self.store.trials(), [*self.grid.names, *self.goal.names]
        best = self.goal.best(trials)
        caption = f"The Pareto front, of {len(best):,}:" if len(self.goal.signs) > 1 else "The best so far:"
        rows = [[{**each.values, **each.params}.get(n, "") for n in names] for each in best[: notebook.ROWS]]
        return notebook.card(f"Search: {tally(trials)}", caption, names, rows)

    def _review(self, bounds: Bounds | None) -> Review:
        batch = Batch(self.grid, self.goal, self._region, self._where, self.goal.valued(self.store.results()))
        if not self._reviewed or self._reviewed[0] != (batch.results, bounds):
            model = functools.partial(self._model, dataclasses.replace(self.goal, cost=None), bounds, True)
            self._reviewed = (batch.results, bounds), Review(batch, model, self._seed)
        return self._reviewed[1]

    def _trial(self, params: Mapping[str, Any], result: Any) -> Trial:
        trial, (low, high) = self.goal.trial(self.grid.cell(params), result), ends_of(self._bounds or OPEN)
        value = trial.values.get(self.goal.first, math.nan)
        if value < low or value > high or (self._scale == "log" and value <= 0):
            raise InputError(f"{value:g}, at {dict(params)}, lies outside the search's bounds or scale.")
        return trial

    def _result(self, trial: Trial) -> Any:
        if self.goal.is_plain:
            return trial.value
        unknown = dict.fromkeys(self.goal.names, math.nan)
        return {**unknown, **trial.values} if trial.state != "pruned" else unknown

    def _observed(self, trials: Sequence[Trial]) -> Observations:
        done = [trial for trial in trials if trial.state == "done" and self.goal.first in trial.values]
        index = self.grid.nearest(self.grid.as_rows(trial.cell for trial in done))
        return Observations.from_cells(
            index, [trial.values[self.goal.first] for trial in done], self.grid.shape
        )

    def _as_trials(self, past: Observations) -> list[Trial]:
        rows = np.stack(
            [axis.coordinates[index] for axis, index in zip(self.grid.modes, past.index.T, strict=True)], 1
        )
        pairs = zip(self.grid.as_cells(rows), past.value.tolist(), strict=True)
        return [Trial(cell, "done", {self.goal.first: value}) for cell, value in pairs]


def as_grid(space: Grid | Axes | Sequence[Axes]) -> Grid:
    """Warns of a pair that looks like the range of another library."""
    if isinstance(space, Grid):
        return space
    grid = Grid(space)
    for part in [space] if isinstance(space, Mapping) else space:
        for name, levels in part.items():
            if isinstance(levels, tuple) and len(levels) == 2 and all(map(is_number, levels)):
                warnings.warn(
                    f"{name!r} has only the two levels {levels}. For the range between them use "
                    f"jtc.Float{levels} or jtc.Int. To keep two levels with no warning, give a list.",
                    stacklevel=3,
                )
    return grid


def _one_thread() -> Any:
    """The matrices are small: BLAS threads would only fight the user's own."""
    return _thread_pools().limit(limits=1, user_api="blas")


_thread_pools = functools.cache(
    threadpoolctl.ThreadpoolController
)  # Finding them takes several milliseconds.
