"""Evaluates some or all of a task's cells into a tensor, and goes on after an interruption."""

import collections
import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from jtc.datasets.tensor import Tensor, first_outside
from jtc.errors import InputError, check_choice, check_count, check_seed
from jtc.grid.axis import Axis, apparent_kind
from jtc.grid.bounds import OPEN
from jtc.grid.grid import Cell, Grid
from jtc.io import files
from jtc.io.progress import Bar
from jtc.observations import Observations
from jtc.trials.journal import open_store
from jtc.trials.store import Store
from jtc.trials.trial import Trial

MAX_CELLS = 10_000_000


class Task(Protocol):
    """What `generate` needs. The built-in tasks inherit from it. A task may also have `bounds`."""

    kind: str  # The paper's name for it: NDL, NAS, QC or QDC.
    grid: Grid
    description: str
    job: dict[str, Any]  # Whatever decides the values, besides the grid.

    def results(self, cells: Sequence[Cell], n_jobs: int | None) -> Iterator[Trial]: ...

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.grid}: {self.description})"


def generate(
    task: Task,
    out: str | os.PathLike[str] | None = None,
    *,
    fraction: float = 1.0,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Tensor:
    """Evaluates some or all of a task's cells.

    Args:
      task: an `EstimatorTask`, a `NetworkTask` or a `QueryTask`.
      out: the `.npz` file to write. Each result goes at once to a `.journal` beside it, so that another
        call evaluates only the cells that have no value yet.
      fraction: the share of the cells to evaluate.
      seed: chooses those cells. With the same seed, a larger share holds a smaller one.
      n_jobs: how many of joblib's workers evaluate at once; -1 for one on each core.
      progress: show progress on standard error.

    Returns:
      The tensor, with NaN in the cells that failed or were left out.

    Examples:
      >>> from jtc.tasks import EstimatorTask, generate
      >>> task = EstimatorTask(dataset="iris", model="knn", axes={"n_neighbors": [1, 5], "p": [1, 2]})
      >>> generate(task, fraction=0.5)
      Tensor('tensor', 2 of 4 cells of Grid(n_neighbors[2] x p[2]), bounds=(0.0, 1.0))
    """
    check_size(task.grid, MAX_CELLS)
    if n_jobs not in (None, -1):
        check_count("The number of jobs, unless it is -1,", n_jobs)
    cells = draw_cells(task.grid, fraction, seed)
    values = np.full(task.grid.shape, np.nan)
    with open_store(task.grid, None if out is None else journal_beside(Path(out)), task.job) as store:
        known = values_of(store)
        missing = [cell for cell in cells if cell not in known]
        record(store, task.results(missing, n_jobs), len(cells), len(missing), progress)
        for cell, value in values_of(store).items():
            values[cell] = value
        bounds = getattr(task, "bounds", None) or OPEN
        if first_outside(values, bounds):  # As a scorer's rounding may be. That must not cost the tensor.
            bounds = OPEN
        tensor = Tensor(Path(out or "tensor").stem, values, task.grid, task.kind, task.description, bounds)
        if out is not None:
            files.write_output(out, tensor.save)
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
    modes = [Axis.of(name, levels, apparent_kind(levels)) for name, levels in Grid(axes).axes.items()]
    return Grid.from_modes(modes), fixed


def check_size(grid: Grid, most: int) -> None:
    if grid.size > most:
        raise InputError(f"{grid} has {grid.size:,} cells; the limit is {most:,}.")


def draw_cells(grid: Grid, fraction: float, seed: int) -> list[Cell]:
    """The cells that an experiment with this fraction and seed observes, in a random order."""
    check_seed(seed)
    drawn = Observations.sample(np.zeros(grid.shape), fraction, seed)
    return list(zip(*drawn.index.T.tolist(), strict=True))


def journal_beside(out: Path) -> Path:
    """A file that has no journal is not this job's, and is never replaced."""
    if out.suffix != ".npz":
        raise InputError(f"The output must be a .npz file, not {out}.")
    journal = out.with_suffix(".journal")
    if out.exists() and not files.has_content(journal):
        raise InputError(f"{out} exists already. Choose another name, or remove it.")
    return journal


def values_of(store: Store) -> Mapping[Cell, float]:
    """The cells that have a value. A failed cell is tried again, since its fault may have been temporary."""
    return {result.cell: result.value for result in store.results() if math.isfinite(result.value)}


def record(store: Store, results: Iterator[Trial], total: int, missing: int, progress: bool) -> None:
    """Records each result as it comes. Failures give one warning, or an error if no cell has a value."""
    earlier = len(store.results())
    with Bar("Evaluating", total, total - missing, shown=progress, leave=True) as bar:
        for result in results:
            store.finish(result)
            bar.update()
    errors = collections.Counter(result.note for result in store.results()[earlier:] if result.note)
    if errors:
        [(commonest, count)] = errors.most_common(1)
        message = f"{errors.total():,} of {total:,} cells failed, {count:,} of them with {commonest.strip()}"
        if not values_of(store):
            raise InputError(message)
        warnings.warn(message, stacklevel=3)
