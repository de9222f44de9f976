"""Evaluates some or all of a task's cells into a tensor, and goes on after an interruption."""

import collections
import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from tqdm import tqdm

from jtc.datasets import Tensor
from jtc.errors import InputError, check_choice, check_count, check_number, check_seed
from jtc.search.stores import Store, open_store
from jtc.search.trial import Trial
from jtc.space.grid import Cell, Grid

MAX_CELLS = 10_000_000


class Task(Protocol):
    @property
    def kind(self) -> str:
        """The paper's name for it: NDL, NAS, QC or QDC."""

    grid: Grid
    description: str
    job: dict[str, Any]  # Whatever decides the values, besides the grid.

    def results(self, cells: Sequence[Cell], n_jobs: int | None) -> Iterator[Trial]: ...


def generate(
    task: Task,
    out: str | os.PathLike[str] | None = None,
    *,
    fraction: float = 1.0,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Tensor:
    """The task's tensor, with NaN in the cells that failed or were left out.

    Args:
      out: the `.npz` file to write. Each result goes at once to a `.journal` beside it, so that another
        call evaluates only the cells that have no value yet.
      fraction: the share of the cells to evaluate. With the same `seed`, a larger share holds a smaller one.
      n_jobs: how many of joblib's workers evaluate at once; -1 for one on each core.
    """
    if task.grid.size > MAX_CELLS:
        raise InputError(f"{task.grid} has {task.grid.size:,} cells; the limit is {MAX_CELLS:,}.")
    if n_jobs not in (None, -1):
        check_count("The number of jobs, unless it is -1,", n_jobs)
    cells = draw_cells(task.grid.shape, _share_of(task.grid, fraction), seed)
    values = np.full(task.grid.shape, np.nan)
    with open_store(task.grid, None if out is None else journal_beside(Path(out)), task.job) as store:
        known = values_of(store)
        missing = [cell for cell in cells if cell not in known]
        record(store, task.results(missing, n_jobs), len(cells), len(missing), progress)
        for cell, value in values_of(store).items():
            values[cell] = value
        tensor = Tensor(Path(out or "tensor").stem, values, task.grid, task.kind, task.description)
        if out is not None:
            tensor.save(out)
    return tensor


def checked_settings(axes: Any, fixed: Any, known: Sequence[str], owner: str) -> tuple[Grid, dict[str, Any]]:
    """The settings of a model that vary, and those that do not."""
    if not isinstance(axes, Mapping) or not isinstance(fixed, Mapping | None):
        raise InputError("`axes` is a dict of each setting's levels, and `fixed` a dict of values.")
    fixed = dict(fixed or {})
    for name in (*axes, *fixed):
        check_choice(f"setting of {owner}:", name, known)
        if name in axes and name in fixed:
            raise InputError(f"{name} is in both `axes` and `fixed`.")
    return Grid(axes), fixed


def _share_of(grid: Grid, fraction: float) -> int:
    check_number("fraction", fraction, above=0, most=1)
    if not round(fraction * grid.size):
        raise InputError(f"A fraction of {fraction} is less than one of the {grid.size:,} cells.")
    return round(fraction * grid.size)


def draw_cells(shape: Sequence[int], count: int, seed: int) -> list[Cell]:
    """The start of a seeded permutation: the cells that an experiment with this seed observes."""
    check_seed(seed)
    flat = np.random.RandomState(seed).permutation(math.prod(shape))[:count]
    return list(zip(*(levels.tolist() for levels in np.unravel_index(flat, shape)), strict=True))


def journal_beside(out: Path) -> Path:
    """A file that has no journal is not this job's, and is never replaced."""
    if out.suffix != ".npz":
        raise InputError(f"The output must be a .npz file, not {out}.")
    journal = out.with_suffix(".journal")
    if out.exists() and not journal.exists():
        raise InputError(f"{out} exists already. Choose another name, or remove it.")
    return journal


def values_of(store: Store) -> Mapping[Cell, float]:
    """The cells that have a value. A failed one may have met a passing fault, and is tried again."""
    return {result.cell: result.value for result in store.results() if math.isfinite(result.value)}


def record(store: Store, results: Iterator[Trial], total: int, missing: int, progress: bool) -> None:
    """Records each result as it comes. Failures give one warning, or an error if no cell has a value."""
    earlier = len(store.results())
    for result in tqdm(results, total=total, initial=total - missing, unit="cell", disable=not progress):
        store.finish(result)
    errors = collections.Counter(result.error for result in store.results()[earlier:] if result.error)
    if errors:
        [(commonest, count)] = errors.most_common(1)
        message = f"{errors.total():,} of {total:,} cells failed, {count:,} of them with {commonest.strip()}"
        if not values_of(store):
            raise InputError(message)
        warnings.warn(message, stacklevel=3)
