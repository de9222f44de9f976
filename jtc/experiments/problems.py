"""The benchmark protocol: which cells of a tensor are observed, and how a prediction is scored."""

import dataclasses
import functools
import hashlib
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jtc import datasets
from jtc.datasets import catalogue, entries
from jtc.datasets.entries import Entry
from jtc.errors import InputError, check_choice
from jtc.experiments import designs
from jtc.grid import Grid
from jtc.grid.bounds import Bounds, checked_bounds, limits
from jtc.grid.descriptors import checked_descriptors
from jtc.observations import Observations, in_slice, sample_stack, stack, unstack


def load_scaled(entry: Entry) -> datasets.Tensor:
    """A tensor as the paper scores it: query counts are mapped to [0, 1], and scores left alone."""
    tensor = entries.load(entry)
    if np.isnan(tensor.values).all():
        raise InputError(f"{entries.path_of(entry)} has no cell with a value.")
    if tensor.task not in ("QC", "QDC"):
        return tensor
    low, high = np.nanmin(tensor.values), np.nanmax(tensor.values)
    span = high - low or 1
    least, most = (None if end is None else (end - low) / span for end in tensor.bounds)
    return dataclasses.replace(tensor, values=(tensor.values - low) / span, bounds=(least, most))


@dataclasses.dataclass(frozen=True, eq=False)
class Problem:
    """A tensor to complete, alone or as slice 0 of a stack whose other slices are `history`."""

    tensor: datasets.Tensor
    history: Sequence[datasets.Tensor] = ()
    history_fraction: float = 0.0
    _random: np.random.RandomState = dataclasses.field(default_factory=np.random.RandomState, repr=False)

    @property
    def grid(self) -> Grid:
        grid = self.tensor.grid
        return grid.with_dataset_mode(1 + len(self.history)) if self.history else grid

    @property
    def bounds(self) -> Bounds:
        """The narrowest that hold the bounds of every slice."""
        lows, highs = zip(*(limits(tensor.bounds) for tensor in (self.tensor, *self.history)), strict=True)
        return checked_bounds((min(lows), max(highs)))

    def observe(
        self, fraction: float, seed: int, design: designs.Design = designs.random, maximize: bool = True
    ) -> Observations:
        """The design chooses the tensor's cells, and does not see the history, whose cells are random."""
        if design is designs.random and not self.history:  # `Observations.sample`, for a tenth of its time.
            count = round(fraction * len(self._known)) or len(
                Observations.sample(self.tensor.values, fraction, seed)
            )
            self._random.seed(seed)
            rows = self._random.permutation(len(self._known))[:count]
            return Observations(
                self._known.index[rows], self._known.value[rows], np.ones(count), self._known.shape
            )
        slices = [tensor.values for tensor in (self.tensor, *self.history)]
        fractions = [fraction] + [self.history_fraction] * len(self.history)
        observed, *past = unstack(sample_stack(slices, fractions, seed))
        if design is not designs.random:
            observed = designs.observe(design, self.tensor, len(observed), seed, maximize)
        return stack([observed, *past]) if past else observed

    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """The index, on `grid`, and the true value of every cell of the tensor that has one."""
        known = self._known
        return in_slice(known.index, 0) if self.history else known.index, known.value

    def hidden(self, observed: Observations) -> np.ndarray:
        """Which of `cells` were not observed."""
        seen = observed.index[observed.index[:, 0] == 0, 1:] if self.history else observed.index
        hidden = np.ones(self.tensor.grid.shape, bool)
        hidden[tuple(seen.T)] = False
        return hidden[~np.isnan(self.tensor.values)]

    @functools.cached_property
    def _known(self) -> Observations:
        return Observations.from_array(self.tensor.values)

    def checksum(self) -> str:
        tensors = (self.tensor, *self.history)
        return hashlib.sha256(b"".join(tensor.values.tobytes() for tensor in tensors)).hexdigest()


def fingerprint(observed: Observations) -> str:
    """The same for two draws of the same cells, in any order."""
    cells = observed.index[np.lexsort(observed.index.T[::-1])].astype("<i4")
    return hashlib.sha256(cells.tobytes()).hexdigest()[:16]


def load_problems(
    tensors: Sequence[Entry],
    history: Sequence[Entry],
    fractions: Sequence[float],
    descriptors: Mapping[str, Any] | None = None,
) -> list[Problem]:
    """Each tensor at each history fraction. Its history is the other listed tensors on the same axes."""
    loaded = {repr(entry): (entries.path_of(entry), load_scaled(entry)) for entry in (*tensors, *history)}
    for path, tensor in loaded.values():
        if catalogue.is_table(path):
            print(f"{path}:", *tensor.description.splitlines(), sep="\n  ", file=sys.stderr)
    earlier = [loaded[key] for key in dict.fromkeys(map(repr, history))]
    problems: list[Problem] = []
    for entry, name in zip(tensors, _names(tensors), strict=True):
        path, tensor = loaded[repr(entry)]
        tensor = dataclasses.replace(tensor, name=name, grid=_described(tensor.grid, descriptors or {}))
        alike = [*filter(None, (_as_history(path, tensor, *past) for past in earlier))]
        if any(fractions) and not alike:
            raise InputError(f"No tensor in history has the axes of {path}: {tensor.grid}.")
        problems += [Problem(tensor, alike if fraction else (), fraction) for fraction in fractions]
    for name in descriptors or ():
        check_choice(
            "axis in descriptors:", name, dict.fromkeys(x for p in problems for x in p.tensor.grid.names)
        )
    return problems


def _described(grid: Grid, descriptors: Mapping[str, Any]) -> Grid:
    modes = [
        dataclasses.replace(
            axis, descriptors=checked_descriptors(axis.name, axis.levels, descriptors[axis.name])
        )
        if axis.name in descriptors
        else axis
        for axis in grid.modes
    ]
    return Grid.from_modes(modes, grid.parts) if descriptors else grid


def _names(tensors: Sequence[Entry]) -> list[str]:
    """A different name for each entry, since results of one name are pooled."""
    paths, names = [*map(entries.path_of, tensors)], list[str]()
    for path, entry in zip(paths, tensors, strict=True):
        target = entry.get("target") if isinstance(entry, Mapping) and paths.count(path) > 1 else None
        suffix = f":{target}" if target else ""
        choices = (Path(path).stem + suffix, path + suffix, f"{path}{suffix} ({len(names) + 1})")
        names.append(next(name for name in choices if name not in names))
    return names


def _as_history(
    path: str, tensor: datasets.Tensor, past_path: str, past: datasets.Tensor
) -> datasets.Tensor | None:
    if not (catalogue.is_table(path) or catalogue.is_table(past_path)):
        is_alike = (past.grid.names, past.grid.shape) == (tensor.grid.names, tensor.grid.shape)
        return past if is_alike and past_path != path else None
    # A table has only the levels that its rows show, so equal shapes say nothing.
    aligned = entries.on_grid(past, tensor.grid)
    # The tensor itself, under another entry, would give its hidden cells away.
    return (
        None if aligned is None or np.array_equal(aligned.values, tensor.values, equal_nan=True) else aligned
    )
