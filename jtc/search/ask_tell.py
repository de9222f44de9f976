"""`Search`: says which cells to evaluate next, and keeps what it is told."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import threadpoolctl

from jtc.completion import Completion, complete, transfer
from jtc.errors import InputError, check_choice, check_count, check_seed
from jtc.io.files import Closing
from jtc.search import acquisition, design
from jtc.search.evaluation import as_value
from jtc.search.offer import Offer
from jtc.search.process_surrogate import ProcessSurrogate
from jtc.search.stores import Store, open_store, tally
from jtc.search.strategies import best_cell, paper, whole_map
from jtc.search.surrogate import Surrogate
from jtc.search.trial import Trial
from jtc.space.grid import Grid
from jtc.space.observations import Observations
from jtc.space.region import Region

Params = dict[str, Any]
MAX_ASK = 100_000
_STRATEGIES = {"best": best_cell.next_cells, "map": whole_map.next_cells}


class Search(Closing):
    """Ask for cells, evaluate them, and tell the results.

    Args:
      space: each axis's levels, a list of such mappings for a conditional space, or a `Grid`.
      journal: a file that keeps every result. The same program resumes from it, and is first offered the
        cells that were interrupted.
      strategy: "best" seeks the best cell. "map" lowers the error of the whole completion. "paper" samples
        at random, completes once, and goes down the predicted top.
      where: a cell for which `where(params)` is false is never offered.
      initial: how many results come from the first design, before the model chooses.
      results: earlier (params, value) pairs of this same function. Those cells are not offered.
      history: results on other data sets, each given as for `jtc.complete`.
      store: keeps the trials in place of a journal. `space` must then be its `grid`.
    """

    def __init__(
        self,
        space: Grid | Mapping[str, Iterable[Any]] | Sequence[Mapping[str, Iterable[Any]]],
        *,
        maximize: bool = True,
        seed: int = 0,
        journal: str | os.PathLike[str] | None = None,
        strategy: str = "best",
        where: Callable[[Params], object] | None = None,
        initial: int | None = None,
        results: Iterable[tuple[Mapping[str, Any], float | None]] = (),
        history: Sequence[Any] = (),
        store: Store | None = None,
    ) -> None:
        check_seed(seed)
        check_choice("strategy", strategy, (*_STRATEGIES, "paper"))
        self.grid = space if isinstance(space, Grid) else Grid(space)
        if store is not None and (journal is not None or store.grid is not self.grid):
            raise InputError(
                "A search with a `store` takes that store's `grid` as its space, and no `journal`."
            )
        self._where = where
        self._sign, self._seed, self._strategy = 1 if maximize else -1, seed, strategy
        self._history = transfer.read(history, self.grid)
        self._initial = design.size(self.grid, strategy, bool(self._history)) if initial is None else initial
        check_count("initial", self._initial)
        earlier = [Trial.ended(self.grid.index(params), as_value(value)) for params, value in results]

        self.store = open_store(self.grid, journal) if store is None else store
        stored = {trial.cell for trial in self.store.results()}
        for trial in earlier:
            if trial.cell not in stored:
                self.store.finish(trial)
        self._random = np.random.default_rng([seed, self.store.resumed])
        self._surrogate: Surrogate | None = None
        self._completion: tuple[int, Completion] | None = None
        self._first_completion: Completion | None = None
        self._lock = threading.RLock()

    def ask(self, n: int = 1) -> list[Params]:
        """Reserves `n` different cells that were never offered. Fewer, or none, once the grid is used up."""
        return [self.grid.params(trial.cell) for trial in self.reserve(n)]

    def reserve(self, n: int = 1, *, fixed: Mapping[str, Any] | None = None) -> list[Trial]:
        """As `ask`, but gives the store's trials. Every cell has the levels that are `fixed`."""
        check_count("n", n, least=0)
        region = Region.of(self.grid, fixed)
        count = min(n, region.size)
        check_count("n", count, least=0, most=MAX_ASK)
        started: list[Trial] = []
        with self._lock, threadpoolctl.threadpool_limits(1, "blas"):
            while True:
                offer = Offer(self.grid, region, self._where, self.store.trials(), self._sign)
                for source in (self._from_interrupted, self._from_model, self._from_design):
                    if wanted := count - len(started) - len(offer.cells):
                        source(offer, wanted)
                granted = self.store.reserve(offer.cells)
                started += granted
                if len(granted) == len(offer.cells):  # Or else another process took some meanwhile.
                    return started

    def tell(self, params: Mapping[str, Any], value: float | None) -> None:
        """Records a result, on disk if there is a journal. None, NaN or infinity is a failed evaluation."""
        with self._lock:
            self.store.finish(Trial.ended(self.grid.index(params), as_value(value)))

    @property
    def results(self) -> list[tuple[Params, float]]:
        """Every (params, value) so far, in order, with NaN for a failure."""
        return [(self.grid.params(trial.cell), trial.value) for trial in self.store.results()]

    @property
    def best_params(self) -> Params | None:
        """The best measured cell, or None before any success. Replicates are averaged."""
        best = self._best()
        return None if best is None else self.grid.params(best.cell)

    @property
    def best_value(self) -> float | None:
        best = self._best()
        return None if best is None else best.value

    @property
    def completion(self) -> Completion:
        """The whole grid, completed from the successful results so far."""
        with self._lock:
            count, successes = len(self.store.results()), self._successes()
            if successes is None:
                raise InputError("There is no successful result to complete from yet.")
            if self._completion is None or self._completion[0] != count:
                self._completion = (
                    count,
                    complete(successes, grid=self.grid, seed=self._seed, history=self._history),
                )
            return self._completion[1]

    def close(self) -> None:
        """Lets another writer open the journal."""
        self.store.close()

    def __repr__(self) -> str:
        best = "" if self.best_value is None else f", best {self.best_value:g} at {self.best_params}"
        return f"Search({self.grid}, {tally(self.store.trials())}{best})"

    def _from_interrupted(self, offer: Offer, count: int) -> None:
        oldest_first = sorted(offer.interrupted, key=lambda trial: trial.number or 0)
        cells = offer.index(trial.cell for trial in oldest_first)
        offer.add([cell for cell in cells[offer.region.contains(cells)] if offer.is_free(cell)][:count])

    def _from_design(self, offer: Offer, count: int) -> None:
        spare = design.at_random(offer.region, count + 64, offer.is_free, self._random)
        wanted = len(offer.cells) + count
        for _ in range(0 if self._strategy == "paper" else min(count, len(spare), acquisition.MAX_BATCH)):
            offer.add(design.balanced(offer, spare[:256], self._random))
        offer.add([cell for cell in spare if offer.is_free(cell)][: wanted - len(offer.cells)])

    def _from_model(self, offer: Offer, count: int) -> None:
        values = np.array([trial.value for trial in offer.results])
        known = values[~np.isnan(values)]
        informative = known.size and (np.ptp(known) > 0 or known.size < values.size or self._history)
        if len(values) < self._initial or not informative:
            return
        if self._strategy == "paper":
            self._first_completion = self._first_completion or self.completion
            return offer.add(paper.next_cells(self._first_completion, offer, count))
        if self._surrogate is None:
            self._surrogate = ProcessSurrogate(self.grid, self._sign, self._history, self._random)
        self._surrogate.condition(offer.by_cell())
        offer.add(_STRATEGIES[self._strategy](self._surrogate, offer, count, self._random))

    def _successes(self) -> Observations | None:
        done = [trial for trial in self.store.trials() if trial.state == "done"]
        cells, values = [trial.cell for trial in done], [trial.value for trial in done]
        return Observations.from_cells(cells, values, self.grid.shape) if done else None

    def _best(self) -> Trial | None:
        successes = self._successes()
        if successes is None:
            return None
        cells = successes.averaged()
        row = np.argmax(self._sign * cells.value)
        return Trial.ended(tuple(cells.index[row].tolist()), cells.value[row])
