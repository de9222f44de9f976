"""A completed tensor, and the questions that it answers."""

import dataclasses
import functools
import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from jtc.backend import usual_float_errors
from jtc.bayes.posterior import Posterior
from jtc.completion import inputs, notebook, storage, surfaces
from jtc.completion.design import Design, Predictor
from jtc.completion.effects import Anova, even_sample
from jtc.completion.trust import Trust
from jtc.errors import InputError, check_choice, check_count, check_direction, check_number
from jtc.grid import Grid
from jtc.grid.contexts import Contexts, Over, aggregate, is_averaged_in_logs
from jtc.grid.region import Region
from jtc.models import Model
from jtc.observations import Observations

MAX_ARRAY_CELLS = 20_000_000
MAX_EXACT_CELLS = 250_000  # Above this, rankings and effects come from a part of the cells.
_SAMPLED_CELLS, _CELLS_PER_BLOCK, _MOST_CONTEXTS = 2**16, 2**18, 5000
_DRAWN_CELLS = 2**14

Cell = dict[str, Any] | tuple[int, ...]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Completion:
    """A completed tensor, from `jtc.complete` or `jtc.load`.

    A cell is a dict of levels, or a tuple of indices. Results use dicts if a `grid` was given.

    Attributes:
      grid: the axes and their levels.
    """

    grid: Grid
    _named: bool
    _observed: Observations
    _held_out: np.ndarray  # A cross-validated prediction of each distinct observed cell.
    _predictor: Predictor
    _clip: bool
    _outliers: np.ndarray  # A flag for each distinct observed cell.
    _below: Observations | None
    _above: Observations | None
    _scale: str  # As the user gave it.
    _maximize: bool = True
    _design_sample: int = 1000  # How many unobserved cells the observed ones are compared with.
    _allowance: float = 1.0  # A factor on the widening after a design that is not random.
    _effect_draws: int = 64  # With none, effects are those of the predictions.

    @functools.cached_property
    def values(self) -> np.ndarray:
        """Observed cells as given (replicates averaged), the others predicted, and NaN if impossible."""
        return self._dense(lambda index: self._clipped(self._point(index))[None])[0]

    @functools.cached_property
    def observed(self) -> Observations:
        """Each observed cell once, with its replicates averaged."""
        return self._observed.averaged()

    @property
    def held_out(self) -> np.ndarray:
        """A cross-validated prediction of each cell of `observed`."""
        return self._clipped(self._held_out)

    def predict(self, cells: Any) -> np.ndarray:
        """`values` at a list of `cells`, on a grid of any size."""
        return self._clipped(self._point(inputs.index_of(cells, self.grid)))

    def interval(self, level: float = 0.9, cells: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Prediction intervals for a measurement. An observed cell gets the range of its replicates.

        Args:
          level: the probability that an interval holds the measurement.
          cells: a list of cells, or None for the whole tensor.

        Returns:
          The low ends and the high ends, each shaped like `values` or as long as `cells`.
        """
        check_number("level", level, above=0, below=1)

        def bounds(index: np.ndarray) -> np.ndarray:
            return self._answers(index, level)[1:]

        low, high = self._dense(bounds) if cells is None else bounds(inputs.index_of(cells, self.grid))
        return low, high

    def top(
        self,
        k: int = 10,
        maximize: bool | None = None,
        *,
        fixed: Mapping[str, Any] | None = None,
        where: Callable[[Any], object] | None = None,
        over: Over = None,
    ) -> list[tuple[Cell, float]]:
        """The best cells. Among more than 250,000 the answer is approximate, and a warning says so.

        Args:
          k: how many.
          maximize: whether higher is better. By default it is, unless the search or the table minimised.
          fixed: the level at which to hold each of some axes.
          where: a function that is false for the cells to rule out.
          over: context axes, as for `jtc.Search`. The best choices over them are given, without those axes.

        Returns:
          (cell, value) pairs, best first.
        """
        check_count("k", k, least=0)
        check_direction(maximize := self._maximize if maximize is None else maximize)
        held = {name: self.grid.axis(name).index(level) for name, level in (fixed or {}).items()}
        contexts, sign = Contexts.of(self.grid.discrete, over), 1 if maximize else -1
        if both := held.keys() & contexts.ways:
            raise InputError(f"{both.pop()!r} cannot be both `fixed` and a context in `over`.")
        levels = contexts.levels(_MOST_CONTEXTS, np.random.default_rng(0))
        anywhere = dict(zip(contexts.axes(), map(int, levels[0, 0]), strict=True))
        space = self.grid.discrete.region().holding(
            {self.grid.names.index(x): held[x] for x in held} | anywhere
        )
        in_logs = bool(contexts) and is_averaged_in_logs(self.observed.value, maximize, self._scale)

        def score(index: np.ndarray) -> np.ndarray:
            if not contexts or not len(index):
                return sign * self._point(index)
            values = self.predict(contexts.cells(index, levels))
            return aggregate(sign * (np.log(values.clip(min=1e-300)) if in_logs else values), levels)

        def named(index: np.ndarray) -> Cell:
            return (
                contexts.params(index) if self._named else tuple(np.delete(index, contexts.axes()).tolist())
            )

        def allowed(index: np.ndarray) -> bool:
            return where is None or bool(where(named(index)))

        each = levels.shape[0] * levels.shape[1]
        if space.size * each <= MAX_EXACT_CELLS:
            best = space.best(score, k, allowed)
        else:
            check_count("On a grid this large, k", k, least=0, most=10_000)
            warnings.warn(f"Among {space.size * each:,} cells, the top is approximate.", stacklevel=2)
            random = np.random.default_rng(0)
            starts = np.concatenate([self.observed.index, space.sample(20_000 // each, random)])
            best = space.climb(score, k, allowed, starts, random, beam=min(k, 500) + 48)
        values = sign * score(best) if contexts else self.predict(best)
        return list(zip(map(named, best), (np.exp(values) if in_logs else values).tolist(), strict=True))

    def importance(self) -> dict[str, float]:
        """The share of the tensor's variance that each axis explains alone, largest first."""
        shares = {x: float(np.median(self._anova.importance(axis))) for axis, x in enumerate(self.grid.names)}
        return dict(sorted(shares.items(), key=lambda item: -item[1]))

    def main_effects(self) -> dict[str, np.ndarray]:
        """For each axis, the mean of the cells at each level, less the mean of all cells."""
        return {
            name: np.median(self._anova.level_means(axis), axis=-1) - np.median(self._anova.mean)
            for axis, name in enumerate(self.grid.names)
        }

    def interactions(self, k: int = 5) -> dict[tuple[str, str], float]:
        """The `k` pairs of axes that explain the largest shares of variance beyond their main effects."""
        check_count("k", k, least=0)
        shares = {
            (self.grid.names[a], self.grid.names[b]): float(np.median(self._anova.interaction(a, b)))
            for a, b in itertools.combinations(range(len(self.grid.shape)), 2)
        }
        return dict(sorted(shares.items(), key=lambda item: -item[1])[:k])

    def pair_means(self, first: str, second: str) -> np.ndarray:
        """The mean over the other axes, with a row for each level of `first` and a column for `second`."""
        check_choice("axis", first, self.grid.names)
        check_choice("second axis", second, [name for name in self.grid.names if name != first])
        return np.asarray(np.median(self._anova.pair_means(*map(self.grid.names.index, (first, second))), -1))

    def trust(self) -> Trust:
        """The error to expect beside the plain median's, and what the design cannot show. Print it."""
        trust, cells, rows = self._cross_validated(), self._design.unobserved, np.flatnonzero(self._outliers)
        outliers = [(self._cell(self.observed.index[row]), float(self.observed.value[row])) for row in rows]
        trust = dataclasses.replace(trust, extrapolates=self._design.is_biased, outliers=outliers)
        if not len(cells):
            return trust
        # Evenly spaced quantiles leave out the far tails, which on a log scale could outweigh the rest.
        predicted = self.predict(cells)
        likely = self._quantiles(cells, (np.arange(15) + 0.5) / 15, predicted)
        ours, plain = (np.abs(likely - guess).mean() for guess in (predicted, np.median(self.observed.value)))
        return dataclasses.replace(
            trust, error=float(ours), median_error=float(plain), held_out_error=trust.error
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file at `path`, whole or not at all, for `jtc.load`."""
        storage.write(path, self)

    def __repr__(self) -> str:
        return f"Completion({self.grid}, {len(self.observed):,} of {self.grid.size:,} cells observed)"

    def _repr_html_(self) -> str:
        return notebook.of_completion(self.grid, self.observed, self._cross_validated())

    def _cross_validated(self) -> Trust:
        return Trust.of(self.grid, self.observed, self.held_out, self._outliers)

    @functools.cached_property
    def _replicate_range(self) -> np.ndarray:
        bounds, rows = np.tile(self.observed.value, (2, 1)), self.observed.find(self._observed.index)
        np.minimum.at(bounds[0], rows, self._observed.value)
        np.maximum.at(bounds[1], rows, self._observed.value)
        return bounds

    @functools.cached_property
    def _anova(self) -> Anova:
        return self._decomposed(self.grid.discrete.region())

    @usual_float_errors
    def _decomposed(self, space: Region) -> Anova:
        """Of what measuring the other cells might give or, with no posterior, of their predictions."""
        model, draws = self._predictor, self._effect_draws * (len(self.observed) < space.size)
        is_drawn = isinstance(model, Posterior) and bool(model.components) and draws > 0
        sampled = space.size > (_DRAWN_CELLS if is_drawn else MAX_EXACT_CELLS)
        index = even_sample(space, _DRAWN_CELLS if is_drawn else _SAMPLED_CELLS) if sampled else space.cells()
        if is_drawn and isinstance(model, Posterior):
            values = surfaces.draw(model, index, draws, np.random.default_rng(0))
            values = self._clipped(self._within_limits(index, values))
        else:
            values = self.predict(index)[None]
        rows = self.observed.find(index)
        # An outlier would pass for the effect of its levels.
        known = np.where(self._outliers, self.held_out, self.observed.value)
        return Anova(index, np.where(rows < 0, values, known[rows]).T.copy(), self.grid, sampled)

    @functools.cached_property
    def _design(self) -> Design:
        return Design(self.grid, self.observed, self._outliers, self._design_sample, self._allowance)

    def _cell(self, index: np.ndarray) -> Cell:
        return self.grid.params(index) if self._named else tuple(index.tolist())

    @usual_float_errors
    def _point(self, index: np.ndarray) -> np.ndarray:
        rows = self.observed.find(index)
        values = self.observed.value[rows]
        values[rows < 0] = self._predictor.point(index[rows < 0])
        return self._within_limits(index, values)

    def _within_limits(self, index: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Holds the censored ones of these cells to their limits."""
        for cells, hold in ((self._below, np.minimum), (self._above, np.maximum)):
            if cells:
                rows = cells.find(index)
                values = np.where(rows < 0, values, hold(values, cells.value[rows]))
        return values

    def _clipped(self, values: np.ndarray) -> np.ndarray:
        known = np.concatenate([cells.value for cells in (self._observed, self._below, self._above) if cells])
        return values.clip(known.min(), known.max()) if self._clip else values

    def _answers(self, index: np.ndarray, level: float) -> np.ndarray:
        rows = self.observed.find(index)
        bounds = self._replicate_range[:, rows]
        point = self.values[tuple(index.T)] if "values" in vars(self) else self._clipped(self._point(index))
        shares = 0.5 + np.array([-level, level]) / 2
        bounds[:, rows < 0] = self._quantiles(index[rows < 0], shares, point[rows < 0])
        # A point value that was clipped can lie outside the model's interval.
        return np.array([point, np.minimum(bounds[0], point), np.maximum(bounds[1], point)])

    @usual_float_errors
    def _quantiles(self, index: np.ndarray, shares: np.ndarray, point: np.ndarray) -> np.ndarray:
        return self._within_limits(index, self._design.quantiles(self._predictor, index, shares, point))

    def _dense(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """`function` maps cells to (answers, cells)."""
        size, shape = self.grid.size, self.grid.shape
        if size > MAX_ARRAY_CELLS:
            raise InputError(
                f"An array of {size:,} cells is too large; the limit is {MAX_ARRAY_CELLS:,}. "
                "Use top(), predict(cells) or interval(level, cells), which need no array."
            )
        blocks, space = [], self.grid.discrete.region()
        for first in range(0, size, _CELLS_PER_BLOCK):
            flat = np.arange(first, min(first + _CELLS_PER_BLOCK, size))
            index = np.stack(np.unravel_index(flat, shape), axis=1)
            possible = space.contains(index)
            answers = function(index[possible])
            blocks.append(np.full((len(answers), len(index)), np.nan))
            blocks[-1][:, possible] = answers
        return np.concatenate(blocks, axis=1).reshape(-1, *shape)


def load(path: str | os.PathLike[str], *, models: Iterable[type[Model]] = ()) -> Completion:
    """Opens a completion that `Completion.save` wrote, in this release or an earlier one.

    Args:
      path: the file. Loading runs no code from it.
      models: the classes of your own models, if the completion was fitted with any.
    """
    return storage.read(path, models, Completion)


# For reports and searches. These are not methods, which would be public.


def with_interval(result: Completion, index: np.ndarray, level: float) -> np.ndarray:
    """(3, cells): `predict` and `interval`, at the cost of the latter."""
    return result._answers(index, level)  # noqa: SLF001


def directed(result: Completion, maximize: bool) -> Completion:
    """The same, with the direction that `top` takes by default."""
    return dataclasses.replace(result, _maximize=maximize)


def anova_of(result: Completion, part: Region | None = None) -> Anova:
    """The one behind `importance`, or that of a `part` of the grid."""
    return result._anova if part is None else result._decomposed(part)  # noqa: SLF001
