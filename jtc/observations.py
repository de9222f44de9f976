"""The observed cells of a tensor, and their splits. Splits are weights, so they batch."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from jtc.errors import InputError, check_count, check_number
from jtc.grid.bounds import Bounds, limits

__all__ = ["Observations", "sample_stack", "stack", "unstack"]


class NoObservations(InputError):
    """No cell has a value."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Observations:
    """The known cells of a tensor. `from_cells`, `from_array` and `sample` make checked ones.

    Attributes:
      index: (cells, axes) integers. A repeated cell is a replicate.
      value: (cells,) finite numbers.
      weight: (cells,). A cell of weight 0 takes no part in a fit.
      shape: of the whole tensor.

    Examples:
      >>> Observations.from_array([[1.0, np.nan], [np.nan, 4.0]]).index.tolist()
      [[0, 0], [1, 1]]
    """

    index: np.ndarray
    value: np.ndarray
    weight: np.ndarray
    shape: tuple[int, ...]

    @classmethod
    def from_cells(cls, index: Any, value: Any, shape: Sequence[int], weight: Any = None) -> Self:
        """The cells `index` of a tensor of `shape`, each with a `value`, and a `weight` of 1 by default."""
        value = real_array(value)
        if value.size == 0:
            raise NoObservations("There are no observations: at least one cell needs a value.")
        index = checked_index(index, shape)
        weight = np.ones(len(index)) if weight is None else real_array(weight)
        if not value.shape == weight.shape == (len(index),):
            raise InputError(f"{len(index)} cells need as many values and weights.")
        bad = np.flatnonzero(~np.isfinite(value))
        if bad.size:
            kind = "NaN" if np.isnan(value[bad[0]]) else "infinite"
            raise InputError(f"Values must be finite, but cell {tuple(index[bad[0]].tolist())} is {kind}.")
        if not (np.isfinite(weight).all() and weight.min() >= 0 and weight.max() > 0):
            raise InputError("Weights must be finite and not negative, and at least one must be positive.")
        return cls(index, value, weight, tuple(shape))

    @classmethod
    def from_array(cls, values: Any) -> Self:
        """The cells of the array `values` that are neither NaN nor masked."""
        values = real_array(values)
        known = ~np.isnan(values)
        return cls.from_cells(np.argwhere(known), values[known], values.shape)

    @classmethod
    def sample(cls, values: Any, fraction: float, seed: int) -> Self:
        """A `fraction` of the known cells of `values`: the first of a permutation that `seed` decides."""
        check_number("fraction", fraction, above=0, most=1)
        values = real_array(values)
        known = np.flatnonzero(~np.isnan(values))
        count = round(fraction * known.size)
        if count == 0:
            raise InputError(f"A fraction of {fraction} leaves no cell of {known.size} observed.")
        flat = known[np.random.RandomState(seed).permutation(known.size)[:count]]
        index = np.stack(np.unravel_index(flat, values.shape), axis=1)
        return cls.from_cells(index, values.ravel()[flat], values.shape)

    def __len__(self) -> int:
        return len(self.value)

    def __repr__(self) -> str:
        return f"Observations({len(self):,} of shape {self.shape})"

    def averaged(self) -> Self:
        """Each cell once, in C order, with the mean of its replicates and the sum of their weights."""
        used = self.weight > 0
        cells, first, cell_of = np.unique(self.index[used], axis=0, return_index=True, return_inverse=True)
        value, weight, cell_of = self.value[used], self.weight[used], cell_of.ravel()
        total = np.bincount(cell_of, weight)
        # From the first replicate, so that equal ones come back to the last digit.
        mean = value[first] + np.bincount(cell_of, weight * (value - value[first][cell_of])) / total
        return type(self)(cells, mean, total, self.shape)

    def find(self, index: np.ndarray) -> np.ndarray:
        """The row of each cell of `index`, or -1. These cells must be distinct and in C order."""
        known, asked = _sort_keys(self.index), _sort_keys(index)
        rows = np.searchsorted(known, asked).clip(max=len(known) - 1)
        return np.where(known[rows] == asked, rows, -1)

    def folds(self, count: int, seed: int) -> np.ndarray:
        """One of `count` folds for each row, by `seed`. Replicates share one, and a weight of 0 gets -1."""
        check_count("folds", count, least=2)
        used = self.weight > 0
        cells, cell_of = np.unique(self.index[used], axis=0, return_inverse=True)
        fold = np.full(len(self), -1)
        fold[used] = np.random.default_rng(seed).permutation(len(cells))[cell_of.ravel()] % count
        return fold

    def without(self, left_out: np.ndarray) -> Self:
        """The same cells with weight 0 where `left_out` is true, unless that would leave none."""
        weight = np.where(left_out, 0.0, self.weight)
        return dataclasses.replace(self, weight=weight) if weight.any() else self

    def check_inside(self, bounds: Bounds, name_cell: Callable[[tuple[int, ...]], Any] = str) -> None:
        """Raises `InputError` for a value outside `bounds`, and calls its cell `name_cell(index)`."""
        low, high = limits(bounds)
        outside = np.flatnonzero((self.weight > 0) & ((self.value < low) | (self.value > high)))
        if outside.size:
            cell, value = tuple(self.index[outside[0]].tolist()), float(self.value[outside[0]])
            raise InputError(f"Cell {name_cell(cell)} has the value {value!r}, outside the bounds {bounds}.")


def stack(slices: Sequence[Observations]) -> Observations:
    """Returns `slices`, tensors of one shape, joined along a new first axis: the dataset mode."""
    shapes = {observed.shape for observed in slices}
    if len(shapes) != 1:
        raise InputError(f"Stacked tensors need one shape, not {sorted(shapes)}.")
    return Observations(
        np.concatenate([in_slice(observed.index, number) for number, observed in enumerate(slices)]),
        np.concatenate([observed.value for observed in slices]),
        np.concatenate([observed.weight for observed in slices]),
        (len(slices), *slices[0].shape),
    )


def unstack(stacked: Observations) -> list[Observations]:
    """Returns the slices of `stacked` along its first axis: the inverse of `stack`."""
    return [
        Observations(stacked.index[rows, 1:], stacked.value[rows], stacked.weight[rows], stacked.shape[1:])
        for rows in (stacked.index[:, 0] == number for number in range(stacked.shape[0]))
    ]


def sample_stack(tensors: Sequence[Any], fractions: Sequence[float], seed: int) -> Observations:
    """Samples several tensors of one shape, and stacks them.

    Args:
      tensors: arrays, with NaN where a cell has no value.
      fractions: the share of each tensor's cells to observe.
      seed: decides the cells. Slice 0 gets those that `Observations.sample` gives for it.

    Returns:
      The `stack` of the samples.
    """
    if len(tensors) != len(fractions):
        raise InputError(f"{len(tensors)} tensors need as many fractions, not {len(fractions)}.")
    seeds = [seed, *np.random.SeedSequence(seed).generate_state(len(tensors) - 1)]
    return stack([Observations.sample(*drawn) for drawn in zip(tensors, fractions, seeds, strict=True)])


def in_slice(index: np.ndarray, number: int) -> np.ndarray:
    """The indices that cells of slice `number` have in a stack."""
    return np.insert(index, 0, number, axis=1)


def real_array(values: Any) -> np.ndarray:
    """`values` in double precision, with NaN where they are masked."""
    if np.iscomplexobj(values):
        raise InputError("Values must be real numbers, not complex ones.")
    try:
        return np.ma.filled(np.ma.asarray(values, dtype=np.float64), math.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"Values must be an array of numbers: {error}") from error


def checked_index(index: Any, shape: Sequence[int]) -> np.ndarray:
    """Cells as an int32 array. JAX would clamp an index out of range without a word."""
    index = np.asarray(index)
    if index.ndim != 2 or index.shape[1] != len(shape) or not shape or index.dtype.kind not in "iu":
        raise InputError(f"Each cell needs one whole-number index for each of the {len(shape)} axes.")
    outside = ((index < 0) | (index >= np.asarray(shape))).any(axis=1)
    if outside.any():
        cell = tuple(index[outside.argmax()].tolist())
        raise InputError(f"Cell {cell} is out of range for the shape {tuple(shape)}.")
    return index.astype(np.int32, copy=False)


def _sort_keys(index: np.ndarray) -> np.ndarray:
    """A scalar for each cell that sorts in C order. A flat index would overflow on a large grid."""
    return np.ascontiguousarray(index, ">u4").view(f"V{4 * index.shape[1]}").ravel()
