"""CPD with a kernel-smoothing penalty (Pakala et al. 2024, section 3.2)."""

import dataclasses
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from jtc.errors import InputError, check_choice, check_number
from jtc.models import base
from jtc.models.cpd import CPD
from jtc.space.grid import Grid


class CPDS(CPD):
    """CPD, plus λ Σₙ Σᵢ ‖Aₙ[i] − Σⱼ w(i, j) Aₙ[j]‖² (equations 2 to 4).

    w is a Gaussian kernel over the rows adjacent to i, which sums to 1 at the ends too. The window
    counts the centre row, so window 3 averages two neighbours and σ matters from window 5.
    """

    smoothness: float = 0.5  # λ
    sigma: float = 1.0
    window: int = base.static(default=3)
    # "ordered" is every axis not declared categorical; else "all", or the axes' names or numbers.
    axes: str | tuple[int | str, ...] = base.static(default="ordered")

    def penalty(self, params: list[jax.Array]) -> jax.Array | float:
        chosen = range(len(params)) if isinstance(self.axes, str) else sorted(map(int, set(self.axes)))
        factors = [params[mode] for mode in chosen if len(params[mode]) > 1]
        if not factors:
            return 0.0
        # One table for all the axes: a few operations on it are faster than many on small factors.
        table, axis = jnp.concatenate(factors), np.repeat(range(len(factors)), [*map(len, factors)])
        reach = min(self.window // 2, max(map(len, factors)) - 1)
        offsets = np.array([*range(-reach, 0), *range(1, reach + 1)])
        neighbours = np.arange(len(table))[:, None] + offsets[None]
        adjacent = np.pad(axis, reach, constant_values=-1)[neighbours + reach] == axis[:, None]
        # Relative to the nearest neighbour's weight, so that a small σ cannot give 0 / 0.
        weights = adjacent * jnp.exp((1 - offsets[None] ** 2) / (2 * self.sigma**2))
        weights /= weights.sum(axis=1, keepdims=True)
        # A gather takes a fraction of the time of a matrix product or `jnp.roll`.
        rows = table.at[neighbours.T % len(table)].get(mode="promise_in_bounds")
        smoothed = jnp.sum(weights.T[..., None] * rows, axis=0)
        return self.smoothness * jnp.sum((table - smoothed) ** 2)

    def on_grid(self, grid: Grid) -> Self:
        if self.axes == "ordered":
            return dataclasses.replace(
                self, axes=tuple(at for at, name in enumerate(grid.names) if name not in grid.categorical)
            )
        if not isinstance(self.axes, tuple | list):
            return self
        for axis in self.axes:
            if isinstance(axis, str):
                check_choice("axis", axis, grid.names)
        return dataclasses.replace(
            self, axes=tuple(grid.names.index(axis) if isinstance(axis, str) else axis for axis in self.axes)
        )

    def validate(self, shape: base.Shape) -> None:
        check_number("smoothness", self.smoothness, least=0)
        check_number("sigma", self.sigma, least=1e-6)
        if self.window < 3 or self.window % 2 == 0:
            raise InputError(f"window must be odd and at least 3, not {self.window}.")
        if not isinstance(self.axes, tuple):
            check_choice("choice of axes", self.axes, ("ordered", "all"))
        elif not set(self.axes) <= set(range(len(shape))):
            raise InputError(f"axes must be among 0 to {len(shape) - 1}, not {self.axes}.")
