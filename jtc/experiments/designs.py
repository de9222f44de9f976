"""Designs: which cells of a tensor are observed.

A design maps (tensor, count, seed, maximize) to the indices of different cells that have a value.
"""

import inspect
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jtc.datasets import Tensor
from jtc.errors import InputError, check_choice
from jtc.grid import Grid
from jtc.io import files
from jtc.models import registry
from jtc.observations import Observations, checked_index

Design = Callable[[Tensor, int, int, bool], np.ndarray]
_CORNER_SHARE, _CORNER_AXES = 0.6, 2
_BASELINE_SHARE = 0.2
_SEARCH_ROUNDS = 100  # Each round fits the search's model, so a larger budget is spent in batches.


def observe(design: Design, tensor: Tensor, count: int, seed: int, maximize: bool = True) -> Observations:
    index = design(tensor, count, seed, maximize)
    return Observations.from_cells(index, tensor.values[tuple(index.T)], tensor.values.shape)


def random(tensor: Tensor, count: int, seed: int, maximize: bool = True) -> np.ndarray:
    """The cells of `Observations.sample`, in its order."""
    return _shuffled_cells(tensor, seed)[:count]


def balanced(tensor: Tensor, count: int, seed: int, maximize: bool = True) -> np.ndarray:
    """Each next cell is a random one of those whose levels were used least so far."""
    cells = _shuffled_cells(tensor, seed)
    by_axis, crowding, chosen = np.ascontiguousarray(cells.T), np.zeros(len(cells)), []
    for _ in range(min(count, len(cells))):
        row = crowding.argmin()
        chosen.append(row)
        crowding += (by_axis == cells[row, :, None]).sum(axis=0, dtype=np.int8)
        crowding[row] = np.inf
    return cells[chosen]


def one_factor(tensor: Tensor, count: int, seed: int, maximize: bool = True) -> np.ndarray:
    """A baseline, then every cell that differs from it on one axis, whatever the `count`.

    The baseline is drawn from the best fifth of the cells: it stands for a setting known to be good.
    """
    cells = _shuffled_cells(tensor, seed)
    merit = tensor.values[tuple(cells.T)] * (1 if maximize else -1)
    baseline = cells[np.argmax(merit >= np.quantile(merit, 1 - _BASELINE_SHARE))]
    return np.concatenate([[baseline], cells[(cells != baseline).sum(axis=1) == 1]])


def corner(tensor: Tensor, count: int, seed: int, maximize: bool = True) -> np.ndarray:
    """Random cells from the lower 60% of the levels of the first two axes."""
    cells = _shuffled_cells(tensor, seed)
    for mode, axis in enumerate(tensor.grid.modes[:_CORNER_AXES]):
        ascending = np.argsort(axis.positions or range(len(axis.levels)), kind="stable")
        cells = cells[np.isin(cells[:, mode], ascending[: round(_CORNER_SHARE * len(ascending))])]
    if len(cells) < count:
        raise InputError(f"The corner of {tensor.name} has {len(cells)} cells, too few to observe {count}.")
    return cells[:count]


def search(tensor: Tensor, count: int, seed: int, maximize: bool = True, **options: Any) -> np.ndarray:
    """The cells that `jtc.Search` evaluates on its way to the best one."""
    from jtc.search import Search

    def value_of(params: dict[str, Any]) -> float:
        return float(tensor.values[tensor.grid.index(params)])

    searcher = Search(
        tensor.grid,
        maximize=maximize,
        seed=seed,
        where=lambda params: not math.isnan(value_of(params)),
        **options,
    )
    asked: list[dict[str, Any]] = []
    while batch := searcher.ask(min(math.ceil(count / _SEARCH_ROUNDS), count - len(asked))):
        asked += batch
        for params in batch:
            searcher.tell(params, value_of(params))
    return np.array([tensor.grid.index(params) for params in asked])


BUILT_IN: dict[str, Design] = {
    design.__name__: design for design in (random, balanced, one_factor, corner, search)
}


class Request(NamedTuple):
    """All that a user's design is told. It returns the cells to observe, as rows of level indices."""

    grid: Grid
    cells: np.ndarray  # Those that have a value: (cells, axes).
    budget: int
    seed: int
    maximize: bool
    measure: Callable[[Any], np.ndarray]  # The values of some cells, which are then observed.


def find(name: str) -> Design:
    """A built-in design, or a function of a `Request`: `package.module:function` or `file.py:function`."""
    if not isinstance(name, str) or ":" not in name:
        check_choice("design", name, BUILT_IN)
        return BUILT_IN[name]
    source, _, function_name = name.rpartition(":")
    module = registry.load_module(name, "design")
    functions = {attribute: found for attribute, found in vars(module).items() if callable(found)}
    check_choice(f"function in {source}:", function_name, functions)
    return blinded(functions[function_name], name)


def source_checksum(name: str) -> str:
    """Of the file that a user's design is named in."""
    return files.checksum(Path(inspect.getfile(registry.load_module(name, "design"))))


def blinded(function: Callable[[Request], Any], name: str) -> Design:
    """The function sees a value only by spending some of its budget on that cell."""

    def design(tensor: Tensor, count: int, seed: int, maximize: bool = True) -> np.ndarray:
        observed: dict[tuple[int, ...], None] = {}

        def measure(cells: Any) -> np.ndarray:
            index = checked_index(cells, tensor.values.shape)
            values = tensor.values[tuple(index.T)]
            if np.isnan(values).any():
                raise InputError(f"Cell {tuple(index[np.isnan(values).argmax()].tolist())} has no value.")
            new = dict.fromkeys(cell for cell in map(tuple, index.tolist()) if cell not in observed)
            if len(observed) + len(new) > count:
                raise InputError(f"It observes {len(observed) + len(new)} cells; its budget is {count}.")
            observed.update(new)
            return values

        known = np.argwhere(~np.isnan(tensor.values))
        try:
            chosen = function(Request(tensor.grid, known, count, seed, maximize, measure))
            if chosen is not None and len(chosen):
                measure(chosen)
            if not observed:
                raise InputError("It observes no cell.")
        except Exception as error:  # The user's function may raise anything.
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(f"The design {name!r} failed on {tensor.name}, seed {seed}. {cause}") from error
        return np.array(list(observed))

    return design


def _shuffled_cells(tensor: Tensor, seed: int) -> np.ndarray:
    return np.random.RandomState(seed).permutation(np.argwhere(~np.isnan(tensor.values)))
