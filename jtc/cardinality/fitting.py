"""Chooses and runs a few of a grid's queries, and completes the others."""

import math
import os
from collections.abc import Sequence

import numpy as np

from jtc.cardinality import buckets
from jtc.cardinality.estimator import Estimator
from jtc.cardinality.grid_mixture import GridMixture, spread
from jtc.cardinality.grid_training import GridTrainer
from jtc.errors import InputError, check_number
from jtc.grid.grid import Cell, all_cells
from jtc.tasks import QueryTask, generation
from jtc.trials.journal import open_store

MAX_CELLS = 1_000_000
_LEAST_QUERIES = 10
_ROUNDS = 4
_CANDIDATES = 20_000


def fit(
    task: QueryTask,
    fraction: float = 0.05,
    *,
    seed: int = 0,
    journal: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Estimator:
    """Runs a few of a grid's queries, and completes the others.

    A quarter are random. The others come in rounds, from the cells on which the model is least sure.

    Args:
      task: the grid of queries and its source.
      fraction: the queries to run, as a share of the cells. Those that set up `task` count too.
      seed: chooses the queries, and starts the ensemble.
      journal: a file of finished queries, which another call does not run again.
      progress: show progress on standard error.

    Returns:
      The model, which needs the source no more.
    """
    budget = _budget(task, fraction)
    candidates = generation.draw_cells(task.grid, min(1, (_CANDIDATES + 2 * budget) / task.grid.size), seed)
    trainer, model, wanted, seen = GridTrainer(task, budget, seed), None, candidates, 0
    random, residuals = np.random.default_rng([seed, 1]), []
    with open_store(task.grid, journal, {**task.job, "purpose": "cardinality"}) as store:
        earlier = len(store.results())
        for target in [math.ceil(budget * rounds / _ROUNDS) for rounds in range(1, _ROUNDS + 1)]:
            known = generation.values_of(store)
            tried = {*known, *(result.cell for result in store.results()[earlier:])}
            missing = [cell for cell in wanted if cell not in tried][: max(target - len(known), 0)]
            generation.record(store, task.results(missing, None), target, len(missing), progress)

            # In the order of the journal, so that a resumed job goes through the same rounds.
            known, first = generation.values_of(store), None if target == budget else target
            cells, counts = np.array([*known][:first], np.int32), np.array([*known.values()][:first])
            if model and seen < len(cells):
                expected, deviations = model.at_cells(cells[seen:])
                misses = np.abs(np.log1p(counts[seen:]) - np.log1p(expected))
                residuals += (misses / spread(expected, deviations)).tolist()
            model = trainer.fit(cells, counts)
            least, most = _proven(task, model, cells, counts)
            wanted, seen = _by_doubt(model, least < most, candidates, random), len(cells)
        queries = task.setup_queries + len(store.results())
    assert model
    expected, deviations = model.at_cells(all_cells(least.shape)).reshape(2, *least.shape)
    # The model is monotone, but rounding errors can swap two counts that are nearly equal.
    ordered = buckets.bounds(expected.round(), buckets.selections(task.predicates), task.most)[0]
    by_cell = ordered.clip(least, most), least, most, spread(expected, deviations).astype(np.float32)
    return Estimator(task.predicates, task.description, queries, *by_cell, np.sort(residuals), model)


def _budget(task: QueryTask, fraction: float) -> int:
    check_number("fraction", fraction, above=0, most=1)
    generation.check_size(task.grid, MAX_CELLS)
    if unsorted := task.unsorted:
        raise InputError(
            f"By its collation, the database does not sort the thresholds of {unsorted[0]!r} by code point. "
            """Compare it with = only, or use a view that gives it COLLATE "C"."""
        )
    size, least = task.grid.size, task.setup_queries + _LEAST_QUERIES
    if round(fraction * size) < least:
        enough = math.ceil(1000 * least / size) / 1000
        advice = f"Raise the fraction to {enough}, or run" if enough <= 1 else "Run"
        raise InputError(
            f"{fraction:.1%} of {size:,} cells is {round(fraction * size)} queries, and a model needs "
            f"{least}. {advice} them all with `jtc generate`."
        )
    return round(fraction * size) - task.setup_queries


def _proven(
    task: QueryTask, model: GridMixture, cells: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest count that each cell can have."""
    known = np.full(task.grid.shape, np.nan)
    known[tuple(cells.T)] = counts
    least, most = buckets.bounds(known, buckets.selections(task.predicates), task.most)
    most[buckets.proven_empty(known == 0, task.predicates, model.cases, model.empty_buckets())] = 0
    if (least > most).any() or counts.max() > task.most:
        raise InputError(
            "A query gave a smaller count than a narrower one. Either the table changed while the queries "
            "ran, or a text column does not sort by code point."
        )
    return least, most


def _by_doubt(
    model: GridMixture, is_open: np.ndarray, cells: Sequence[Cell], random: np.random.Generator
) -> list[Cell]:
    """A random order, in which a cell's chance to come next is in proportion to the members' variance."""
    indices = np.array(cells, np.int32)
    doubt = model.at_cells(indices)[1] ** 2 * is_open[tuple(indices.T)]
    return [cells[row] for row in np.argsort(random.exponential(size=len(cells)) / (doubt + 1e-12))]
