"""CPD with a kernel-smoothing penalty (Pakala et al. 2024, section 3.2)."""

import dataclasses
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from jtc.errors import InputError, check_choice, check_number
from jtc.grid import Grid
from jtc.models import base
from jtc.models.cpd import CPD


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

    def penalty(self, params: list[jax.Array]) -> jax.Array:
        total = jnp.zeros(())
        for mode, factor in enumerate(params):
            if len(factor) > 1 and (isinstance(self.axes, str) or mode in self.axes):
                total += jnp.sum((factor - self._smoothed(factor)) ** 2)
        return self.smoothness * total

    def _smoothed(self, factor: jax.Array) -> jax.Array:
        levels = len(factor)
        reach = min(self.window // 2, levels - 1)
        padded = jnp.pad(factor, ((reach, reach), (0, 0)))
        weighted, total = jnp.zeros_like(factor), jnp.zeros((levels, 1))
        for offset in (*range(-reach, 0), *range(1, reach + 1)):
            neighbour = np.arange(levels)[:, None] + offset
            # Relative to the nearest neighbour's weight, so that a small σ cannot give 0 / 0.
            weight = ((neighbour >= 0) & (neighbour < levels)) * jnp.exp(
                (1 - offset**2) / (2 * self.sigma**2)
            )
            weighted += weight * padded[reach + offset : reach + offset + levels]
            total += weight
        return weighted / total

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
