"""Chooses and runs a few of a grid's queries, and completes the others."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from jtc.cardinality import buckets
from jtc.cardinality.estimator import Estimator
from jtc.errors import InputError, check_number
from jtc.search.journal_store import open_store
from jtc.space.grid import Cell, all_cells
from jtc.tasks import generation

if TYPE_CHECKING:
    from jtc.cardinality.mixture import Mixture
    from jtc.tasks import QueryTask

MAX_CELLS = 1_000_000
_LEAST_QUERIES = 10
_ROUNDS = 4
_CANDIDATES = 20_000


def fit(
    task: "QueryTask",
    fraction: float = 0.05,
    *,
    seed: int = 0,
    journal: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Estimator:
    """Runs as many queries as `fraction` of the grid has cells, those that set up `task` included.

    A quarter are random. The others come in rounds, from the cells on which the model is least sure.
    With a `journal`, another call runs none of the finished queries again.
    """
    from jtc.cardinality.mixture import Mixture  # A saved model needs no JAX.

    budget = _budget(task, fraction)
    candidates = generation.draw_cells(task.grid, min(1, (_CANDIDATES + 2 * budget) / task.grid.size), seed)
    model, wanted, seen = Mixture(task, budget, seed), candidates, 0
    random, errors = np.random.default_rng([seed, 1]), []
    with open_store(task.grid, journal, {**task.job, "purpose": "cardinality"}) as store:
        earlier = len(store.results())
        for target in [math.ceil(budget * rounds / _ROUNDS) for rounds in range(1, _ROUNDS + 1)]:
            known = generation.values_of(store)
            tried = {*known, *(result.cell for result in store.results()[earlier:])}
            missing = [cell for cell in wanted if cell not in tried][: max(target - len(known), 0)]
            generation.record(store, task.results(missing, None), target, len(missing), progress)

            # In the order of the journal, so that a resumed job goes through the same rounds.
            cells, counts = _arrays(generation.values_of(store), None if target == budget else target)
            if 0 < seen < len(cells):
                mean, spread = _expected(model, cells[seen:])
                errors += (np.abs(np.log1p(counts[seen:]) - mean) / spread).tolist()
            model.fit(cells, counts)
            wanted, seen = _by_variance(model, candidates, random), len(cells)
        queries = task.setup_queries + len(store.results())
    arrays = _completed(task, model, cells, counts)
    return Estimator(task.predicates, task.description, queries, *arrays, np.sort(errors))


def _budget(task: "QueryTask", fraction: float) -> int:
    check_number("fraction", fraction, above=0, most=1)
    generation.check_size(task.grid, MAX_CELLS)
    size, least = task.grid.size, task.setup_queries + _LEAST_QUERIES
    if round(fraction * size) < least:
        enough = math.ceil(1000 * least / size) / 1000
        advice = f"Raise the fraction to {enough}, or run" if enough <= 1 else "Run"
        raise InputError(
            f"{fraction:.1%} of {size:,} cells is {round(fraction * size)} queries, and a model needs "
            f"{least}. {advice} them all with `jtc generate`."
        )
    return round(fraction * size) - task.setup_queries


def _arrays(known: Mapping[Cell, float], first: int | None) -> tuple[np.ndarray, np.ndarray]:
    return np.array([*known][:first], np.int32), np.array([*known.values()][:first])


def _expected(model: "Mixture", cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """log(1 + count), and its spread: the members' disagreement, and the noise in a count that size."""
    mean, deviation = model.predict(cells)
    return mean, np.sqrt(deviation**2 + 0.1 * np.exp(-mean))


def _by_variance(model: "Mixture", cells: Sequence[Cell], random: np.random.Generator) -> list[Cell]:
    """A random order, in which a cell's chance to come next is in proportion to the members' variance."""
    variance = model.predict(np.array(cells, np.int32))[1] ** 2
    return [cells[row] for row in np.argsort(random.exponential(size=len(cells)) / (variance + 1e-12))]


def _completed(
    task: "QueryTask", model: "Mixture", cells: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Every cell's count, its certain bounds, and its spread."""
    known, selected = np.full(task.grid.shape, np.nan), buckets.selections(task.predicates)
    known[tuple(cells.T)] = counts
    least, most = buckets.bounds(known, selected, task.most)
    if (least > most).any() or counts.max() > task.most:
        raise InputError(
            "A query gave a smaller count than a narrower one. Either the table changed while the queries "
            "ran, or a text column does not sort by code point."
        )
    mean, spread = (flat.reshape(known.shape) for flat in _expected(model, all_cells(known.shape)))
    # The model is monotone, but single precision can swap two counts that are nearly equal.
    ordered = buckets.bounds(np.expm1(mean).round(), selected, task.most)[0]
    return ordered.clip(least, most), least, most, spread.astype(np.float32)
