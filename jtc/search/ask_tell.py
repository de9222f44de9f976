"""`Search`: says which cells to evaluate next, and keeps what it is told."""

import math
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import threadpoolctl

from jtc.completion import Completion, complete, inputs, transfer
from jtc.errors import InputError, check_choice, check_count, check_seed
from jtc.search import acquisition, design
from jtc.search.evaluation import Cell, Ledger, Result, as_value
from jtc.search.surrogate import Surrogate, believed_axes
from jtc.space.grid import Grid
from jtc.space.observations import Observations
from jtc.space.region import Region

Params = dict[str, Any]
MAX_ASK = 100_000
_SCORED_CELLS, _SHORTLIST, _MAX_BATCH = 20_000, 300, 100
_LEAST_INITIAL, _MOST_INITIAL = 4, 12


class Search:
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
        _job: Mapping[str, Any] | None = None,
    ) -> None:
        check_seed(seed)
        check_choice("strategy", strategy, ("best", "map", "paper"))
        self.grid = space if isinstance(space, Grid) else Grid(space)
        self._space, self._where = Region.of(self.grid), where
        self._sign, self._seed, self._strategy = 1 if maximize else -1, seed, strategy
        self._history = transfer.read(history, self.grid)
        self._initial = self._first_design_size() if initial is None else initial
        check_count("initial", self._initial)
        earlier = [Result(self.grid.index(params), as_value(value)) for params, value in results]

        self._ledger = Ledger(self.grid, journal, _job)
        resumed = set(self._ledger.finished)
        for result in earlier:
            if result.cell not in resumed:
                self._ledger.record(result)
        self._interrupted = self._ledger.unfinished
        self._pending: dict[Cell, None] = {}
        self._random = np.random.default_rng([seed, len(resumed)])
        self._surrogate: Surrogate | None = None
        self._completion: tuple[int, Completion] | None = None
        self._first_completion: Completion | None = None
        self._lock = threading.RLock()

    def ask(self, n: int = 1) -> list[Params]:
        """Reserves `n` different cells that were never offered. Fewer, or none, once the grid is used up."""
        return [self.grid.params(cell) for cell in self._ask(n)]

    def tell(self, params: Mapping[str, Any], value: float | None) -> None:
        """Records a result, on disk if there is a journal. None, NaN or infinity is a failed evaluation."""
        self._tell(Result(self.grid.index(params), as_value(value)))

    @property
    def results(self) -> list[tuple[Params, float]]:
        """Every (params, value) so far, in order, with NaN for a failure."""
        return [(self.grid.params(each.cell), each.value) for each in self._ledger.results]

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
            count, successes = len(self._ledger.results), self._successes()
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
        self._ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, count: int, fixed: Mapping[str, Any] | None = None) -> list[Cell]:
        check_count("n", count, least=0)
        count = min(count, Region.of(self.grid, fixed).size)
        check_count("n", count, least=0, most=MAX_ASK)
        with self._lock, threadpoolctl.threadpool_limits(1, "blas"):
            before, self._space = len(self._pending), Region.of(self.grid, fixed)
            try:
                self._reserve([cell for cell in self._interrupted if self._is_free(cell)][:count])
                for source in (self._from_model, self._from_design):
                    if wanted := before + count - len(self._pending):
                        source(wanted)
                cells = list(self._pending)[before:]
                if cells:
                    self._ledger.start(cells)
            except BaseException:  # Nobody got these cells, so they must stay on offer.
                self._pending = dict.fromkeys(list(self._pending)[:before])
                raise
            return cells

    def _tell(self, result: Result) -> None:
        with self._lock:
            self._ledger.record(result)
            self._pending.pop(result.cell, None)

    def _reserve(self, cells: Iterable[Any]) -> None:
        self._pending |= dict.fromkeys(tuple(map(int, cell)) for cell in cells)

    def _is_free(self, index: Any) -> bool:
        cell = tuple(map(int, index))
        taken = cell in self._ledger.finished or cell in self._pending
        return not taken and (self._where is None or bool(self._where(self.grid.params(cell))))

    def _index(self, cells: Iterable[Cell]) -> np.ndarray:
        return np.array(list(cells), np.int32).reshape(-1, len(self.grid.shape))

    def _first_design_size(self) -> int:
        if self._strategy == "paper":
            return min(max(self._space.size // 20, 10), 100)
        # Enough to show every level, but for those that can be told from their neighbours.
        unordered = [len(axis.place) for axis in believed_axes(self.grid) if axis.kind != "ordered"]
        return 2 if self._history else min(max([*unordered, _LEAST_INITIAL]), _MOST_INITIAL)

    def _from_design(self, count: int) -> None:
        spare = design.at_random(self._space, count + 64, self._is_free, self._random)
        wanted = len(self._pending) + count
        for _ in range(0 if self._strategy == "paper" else min(count, len(spare), _MAX_BATCH)):
            used = self._index([*(each.cell for each in self._ledger.results), *self._pending])
            self._reserve(
                design.balanced(self._space, self.grid.shape, used, spare[:256], self._is_free, self._random)
            )
        self._reserve([cell for cell in spare if self._is_free(cell)][: wanted - len(self._pending)])

    def _from_model(self, count: int) -> None:
        # Sorted, so that the order in which parallel evaluations end changes nothing.
        results = sorted(self._ledger.results, key=lambda each: each.cell)
        values = self._sign * np.array([each.value for each in results])
        known = values[~np.isnan(values)]
        informative = known.size and (np.ptp(known) > 0 or known.size < values.size or self._history)
        if len(results) < self._initial or not informative:
            return
        if self._strategy == "paper":
            return self._from_first_completion(count)
        if self._surrogate is None:
            history = [
                Observations(past.index, self._sign * past.value, past.weight, past.shape)
                for past in self._history
            ]
            self._surrogate = Surrogate(self.grid, history, self._random)
        index, encode = self._index(each.cell for each in results), self._surrogate.encode
        processes = self._surrogate.processes(index, values)

        size = 1 if count == 1 and not self._pending else max(_SHORTLIST, count)
        worth: acquisition.Worth = acquisition.variance_removed
        if self._strategy == "map":
            cells = design.at_random(self._space, max(_SHORTLIST, count), self._is_free, self._random)
        else:
            improvement = worth = acquisition.Improvement(processes, 1.0)
            cells = self._top(
                lambda cells: improvement.alone(encode(cells)), size, index[np.argsort(-values)[:8]]
            )
        pending = encode(self._index(self._pending)[-_MAX_BATCH:])
        chosen = acquisition.choose(
            processes, worth, encode(cells[:_SHORTLIST]), pending, min(count, _MAX_BATCH)
        )
        self._reserve([*cells[chosen], *np.delete(cells, chosen, axis=0)][:count])

    def _top(
        self, score: Callable[[np.ndarray], np.ndarray], count: int, best_so_far: np.ndarray
    ) -> np.ndarray:
        if self._space.size <= _SCORED_CELLS:
            return self._space.best(score, count, self._is_free)
        starts = [self._space.sample(2000, self._random), self._space.neighbours(best_so_far, self._random)]
        return self._space.climb(score, count, self._is_free, np.concatenate(starts), self._random, beam=8)

    def _from_first_completion(self, count: int) -> None:
        first = self._first_completion = self._first_completion or self.completion
        with warnings.catch_warnings(action="ignore"):  # That the top of a large grid is approximate.
            top = first.top(
                min(count, 10_000), self._sign > 0, where=lambda cell: self._is_free(self.grid.index(cell))
            )
        self._reserve(inputs.index_of([cell for cell, _ in top], self.grid))

    def _successes(self) -> Observations | None:
        good = [each for each in self._ledger.results if not math.isnan(each.value)]
        if not good:
            return None
        return Observations.from_cells(
            [each.cell for each in good], [each.value for each in good], self.grid.shape
        )

    def _best(self) -> Result | None:
        successes = self._successes()
        if successes is None:
            return None
        cells = successes.averaged()
        at = int(np.argmax(self._sign * cells.value))
        return Result(tuple(cells.index[at].tolist()), float(cells.value[at]))
