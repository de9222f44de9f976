"""`Space`: a `param_grid` with ranges and SciPy's distributions, as a grid to search and one to complete."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats
from sklearn.model_selection import ParameterGrid

from jtc.errors import InputError
from jtc.grid.grid import Cell, Grid
from jtc.grid.levels import INACTIVE, identity, is_number
from jtc.grid.ranges import Float, Int, Range
from jtc.search.ask_tell import as_grid

_TAIL = 0.001  # Of a distribution's mass, left out at each end, which may be infinitely far.
_MOST_VALUES = 500  # Of a discrete distribution, or of one that can only be sampled.
_QUANTILES = Float(_TAIL, 1 - _TAIL)
_FLAT = {type(stats.uniform): Float, type(stats.loguniform): Float, type(stats.randint): Int}


@dataclasses.dataclass(frozen=True, repr=False)
class _Marked(Float):
    """A range whose levels lie at `marks`, so that a long tail does not take most of them."""

    marks: tuple[float, ...] = ()

    def spread(self, most: int) -> np.ndarray:
        return np.unique(np.array(self.marks)[np.linspace(0, len(self.marks) - 1, most).round().astype(int)])


class Space:
    """`grid` is searched. It has a continuous distribution as an axis of its quantiles, under another name.

    `real_grid` has every parameter under its name and in its values.
    """

    def __init__(self, given: Any) -> None:
        self._by_quantile: dict[str, tuple[str, Range, Any]] = {}  # Parameter, range and distribution.
        self._parts: list[dict[str, Any]] = []
        real_parts = []
        for part in [given] if isinstance(given, Mapping) else given:
            if not isinstance(part, Mapping):
                ParameterGrid([part])  # Raises as scikit-learn does.
            real = {name: _levels(name, values) for name, values in part.items()}
            ParameterGrid({name: values for name, values in real.items() if not isinstance(values, Range)})
            self._parts.append(dict(self._searched(name, real[name], part[name]) for name in part))
            real_parts.append(real)
        self.grid = as_grid(self._parts if any(self._parts) else {"": [INACTIVE]})
        self.real_grid = Grid(real_parts) if self._by_quantile else self.grid

    def params(self, cell: Cell) -> dict[str, Any]:
        params = {}
        for name, level in self.grid.params_of(cell).items():
            if name in self._by_quantile:
                name, span, distribution = self._by_quantile[name]
                level = float(span.nearest(distribution.ppf(level)))
            params[name] = level
        return params

    def index(self, cell: Cell) -> tuple[int, ...]:
        """That of the nearest cell of `real_grid`."""
        return self.real_grid.index(self.params(cell)) if self.grid.has_ranges else cell

    def place(self, cell: Cell) -> list[float]:
        """Sorts as `ParameterGrid` does, so that a tie goes where `GridSearchCV`'s would. Ranges ascend."""
        number = self.grid.part_of(cell) or 0
        place: list[float] = [number]
        for name, values in sorted(self._parts[number].items()) if self._parts else ():
            axis = self.grid.names.index(name)
            if isinstance(values, Range):
                place.append(cell[axis])
            else:
                coordinates = map(self.grid.modes[axis].coordinate, values)
                place.append(next(n for n, coordinate in enumerate(coordinates) if coordinate == cell[axis]))
        return place

    def _searched(self, name: str, real: Any, given: Any) -> tuple[str, Any]:
        if not isinstance(real, _Marked):
            return name, real
        # A journal has the axis's name, and so is refused for another distribution.
        deciles = " ".join(f"{value:.6g}" for value in given.ppf(np.linspace(0.1, 0.9, 9).round(1)))
        axis = f"{name}: quantile of the distribution with deciles {deciles}"
        self._by_quantile[axis] = name, real, given
        return axis, _QUANTILES


def _levels(name: str, given: Any) -> Any:
    """A range or a list for a distribution. Anything else comes back as it is."""
    if not hasattr(given, "rvs"):
        if hasattr(given, "icdf"):
            raise InputError(f"{name!r} needs a distribution with `rvs`, such as scipy.stats.norm(0, 1).")
        return given
    if not hasattr(given, "ppf"):
        return _sampled(given)
    family = getattr(given, "dist", given)
    try:
        quantiles = np.array(given.ppf(np.linspace(_TAIL, 1 - _TAIL, _MOST_VALUES)), float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The distribution of {name!r} gives no quantiles: {error}") from error
    if quantiles.shape != (_MOST_VALUES,) or not np.isfinite(quantiles).all():
        raise InputError(f"The distribution of {name!r} has no finite quantiles. Check its arguments.")
    if kind := _FLAT.get(type(family)):
        low, high = map(float, given.support())
        if not isinstance(family, type(stats.loguniform)):
            if kind is Float:  # A draw is never an end itself, and 0 is often no valid setting.
                return Float(low or float(quantiles[0]), high or float(quantiles[-1]))
            return kind(low, high)
        if low > 0 and np.isclose(given.median(), np.sqrt(low * high), atol=0):  # Or else `loc` shifted it.
            return kind(low, high, log=True)
    if isinstance(family, stats.rv_discrete) or (quantiles % 1 == 0).all():
        values = np.unique(quantiles)
        return (values.astype(int) if (values % 1 == 0).all() else values).tolist()
    return _Marked(quantiles.min(), quantiles.max(), marks=tuple(quantiles.tolist()))


def _sampled(distribution: Any) -> list[Any]:
    """The different values among many draws. They are the same in every fit, so that a journal resumes."""
    random = np.random.RandomState(0)
    draws = [distribution.rvs(random_state=random) for _ in range(_MOST_VALUES)]
    values = [*{identity(draw): draw for draw in draws}.values()]
    return sorted(values) if all(map(is_number, values)) else values
