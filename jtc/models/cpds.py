"""CPD with a kernel-smoothing penalty (Pakala et al. 2024, section 3.2)."""

import dataclasses
from typing import Self

import jax
import jax.numpy as jnp

from jtc.grid import Grid
from jtc.models import base, checks, ops
from jtc.models.cpd import CPD


class CPDS(CPD):
    """CPD, plus λ Σₙ Σᵢ ‖Aₙ[i] − Ãₙ[i]‖² (equation 2).

    Ãₙ[i] = Σⱼ w(i, j) Aₙ[j] averages the rows adjacent to i (equation 3), and w is a Gaussian kernel that
    sums to 1 (equation 4). The window counts the centre row, so σ matters from window 5.

    Args:
      rank: the number of components.
      smoothness: λ.
      sigma: σ, the kernel's width in levels.
      window: an odd number of rows.
      axes: those to smooth: "ordered" (all but the categorical), "all", or their names or numbers.
      orders: set by `on_grid` to (axis, its levels by position), for each axis listed in another order.
    """

    smoothness: float = 0.5
    sigma: float = 1.0
    window: int = base.static(default=3)
    axes: str | tuple[int | str, ...] = base.static(default="ordered")
    orders: tuple[tuple[int, tuple[int, ...]], ...] = base.static(default=(), kw_only=True)

    def penalty(self, params: list[jax.Array]) -> jax.Array | float:
        factors = self._smoothed_factors(params)
        if not factors:
            return 0.0
        rows, neighbours, distance, is_adjacent = ops.windows(factors, self.window)
        # Equation 4. The 1 cancels out, and keeps a small σ from giving 0 / 0.
        kernel = is_adjacent * jnp.exp((1 - distance**2) / (2 * self.sigma**2))
        weights = kernel / kernel.sum(axis=0, keepdims=True)
        smoothed = jnp.sum(weights[..., None] * neighbours, axis=0)  # Equation 3
        return self.smoothness * jnp.sum((rows - smoothed) ** 2)  # Equation 2

    def _smoothed_factors(self, params: list[jax.Array]) -> list[jax.Array]:
        modes = range(len(params)) if isinstance(self.axes, str) else sorted(map(int, set(self.axes)))
        by_position = {mode: params[mode][jnp.array(order)] for mode, order in self.orders}
        return [by_position.get(mode, params[mode]) for mode in modes if len(params[mode]) > 1]

    def on_grid(self, grid: Grid) -> Self:
        orders = tuple((mode, axis.reordering) for mode, axis in enumerate(grid.modes) if axis.reordering)
        return dataclasses.replace(self, axes=checks.axis_numbers(self.axes, grid), orders=orders)

    def validate(self, shape: base.Shape) -> None:
        checks.smoothing(self.smoothness, self.sigma, self.window, self.axes, len(shape))
