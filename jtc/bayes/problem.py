"""A job for the default model, and the data that its samplers are given."""

import dataclasses
from typing import NamedTuple

import numpy as np

from jtc.bayes.data import CHAINS, Data, piles, turned
from jtc.bayes.gp.priors import Prior
from jtc.errors import InputError
from jtc.grid import Grid
from jtc.grid.bounds import Bounds, limits
from jtc.observations import Observations, in_slice

MAX_CELLS = 500_000


@dataclasses.dataclass(frozen=True, eq=False)
class View:
    """A problem as the samplers see it, with or without its history."""

    data: Data
    sign: int
    stacked: bool
    samplers: str
    prior: Prior | None
    randoms: list[np.random.Generator]  # For the two samplers, and for the plain kernel.


class Problem(NamedTuple):
    grid: Grid
    cells: Observations  # Distinct.
    below: Observations | None  # Other cells, known only to lie at or below their values.
    above: Observations | None
    bounds: Bounds
    scale: str
    seed: int
    stacked: Observations | None = None  # `cells`, followed by earlier tensors along a dataset mode.
    odds: float = 1.0  # That the models with this history predict better than those without.
    samplers: str = "auto"  # Or "gp", "low_rank" or "both", whether or not they pay.
    prior: Prior | None = None  # Of the one Gaussian process, in place of the usual two.

    def without(self, left_out: np.ndarray) -> "Problem":
        """Without those of `cells`."""

        def kept(cells: Observations) -> Observations:
            rows = ~np.pad(left_out, (0, len(cells) - len(left_out)))
            return Observations(cells.index[rows], cells.value[rows], cells.weight[rows], cells.shape)

        return self._replace(cells=kept(self.cells), stacked=self.stacked and kept(self.stacked))

    def views(self) -> list[View]:
        """Those in which the values are not all equal."""
        if len(self.stacked or self.cells) > MAX_CELLS:
            raise InputError(
                f"The default model takes at most {MAX_CELLS:,} observed cells. Name a model, such as 'cpds'."
            )
        random = np.random.default_rng(self.seed)
        views = (self._view(measured, random) for measured in (self.cells, self.stacked) if measured)
        return [view for view in views if view]

    def _view(self, measured: Observations, random: np.random.Generator) -> View | None:
        is_stacked = measured is self.stacked
        parts = [(measured.index, measured.value, piles(measured.value, self.bounds))]
        for cells, direction in ((self.below, -1), (self.above, 1)):
            if cells:
                index = in_slice(cells.index, 0) if is_stacked else cells.index
                parts.append((index, cells.value, np.full(len(cells), direction)))
        index, values, side = map(np.concatenate, zip(*parts, strict=True))
        values = values.clip(*limits(self.bounds))  # History may have been rescaled past them.
        if np.ptp(values) <= 1e-12 * np.abs(values).max():
            return None

        grid = self.grid.with_dataset_mode(measured.shape[0]) if is_stacked else self.grid
        precision = np.ones(len(values))
        precision[: len(measured)] = measured.weight / measured.weight.mean()
        fold = Observations(index, values, precision, grid.shape).folds(CHAINS, self.seed)
        (sign, scales), axes = turned(values, self.bounds, self.scale), [axis.geometry for axis in grid.modes]
        data = Data(axes, index, sign * values, side * sign, precision, fold, scales)
        return View(data, sign, is_stacked, self.samplers, self.prior, random.spawn(3))
