"""The benchmark protocol: which cells of a tensor are observed, and how a prediction is scored."""

import dataclasses
import hashlib
from collections.abc import Sequence

import numpy as np

from jtc import datasets
from jtc.errors import InputError
from jtc.experiments import designs
from jtc.space.bounds import Bounds, checked_bounds, limits
from jtc.space.grid import Grid
from jtc.space.observations import Observations, in_slice, sample_stack, stack, unstack


def load_scaled(name: str) -> datasets.Tensor:
    """A tensor as the paper scores it: query counts are mapped to [0, 1], and scores left alone."""
    tensor = datasets.load(name)
    if np.isnan(tensor.values).all():
        raise InputError(f"{name} has no cell with a value.")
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
        slices = [tensor.values for tensor in (self.tensor, *self.history)]
        fractions = [fraction] + [self.history_fraction] * len(self.history)
        observed, *past = unstack(sample_stack(slices, fractions, seed))
        if design is not designs.random:
            observed = designs.observe(design, self.tensor, len(observed), seed, maximize)
        return stack([observed, *past]) if past else observed

    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """The index, on `grid`, and the true value of every cell of the tensor that has one."""
        known = Observations.from_array(self.tensor.values)
        return in_slice(known.index, 0) if self.history else known.index, known.value

    def hidden(self, observed: Observations) -> np.ndarray:
        """Which of `cells` were not observed."""
        seen = observed.index[observed.index[:, 0] == 0, 1:] if self.history else observed.index
        hidden = np.ones(self.tensor.grid.shape, bool)
        hidden[tuple(seen.T)] = False
        return hidden[~np.isnan(self.tensor.values)]

    def checksum(self) -> str:
        tensors = (self.tensor, *self.history)
        return hashlib.sha256(b"".join(tensor.values.tobytes() for tensor in tensors)).hexdigest()


def fingerprint(observed: Observations) -> str:
    """The same for two draws of the same cells, in any order."""
    cells = np.unique(observed.index, axis=0).astype("<i4")
    return hashlib.sha256(cells.tobytes()).hexdigest()[:16]


def load_problems(
    tensors: Sequence[str], history: Sequence[str], fractions: Sequence[float]
) -> list[Problem]:
    """Each tensor at each history fraction. Its history is the other listed tensors on the same axes."""
    earlier = {name: load_scaled(name) for name in history}
    problems: list[Problem] = []
    for name in tensors:
        tensor = load_scaled(name)
        if any(problem.tensor.name == tensor.name for problem in problems):
            tensor = dataclasses.replace(tensor, name=name)  # Two files of one name, in different folders.
        axes = (tensor.grid.names, tensor.grid.shape)
        alike = [
            past
            for key, past in earlier.items()
            if key != name and (past.grid.names, past.grid.shape) == axes
        ]
        if any(fractions) and not alike:
            raise InputError(f"No tensor in history has the axes of {name}: {tensor.grid}.")
        problems += [Problem(tensor, alike if fraction else (), fraction) for fraction in fractions]
    return problems
