"""The sizes and the losses with which the one mixture is fitted to a log, or to a grid."""

import dataclasses
from typing import Any

import jax.numpy as jnp


@dataclasses.dataclass(frozen=True)
class Recipe:
    """For thousands of logged queries of any kind."""

    members: int = 4
    classes: int = 64
    bumps: int = 20  # Smooth functions of an ordered column, the first being a trend.
    bump_size: float = 1.0
    roughness: float = 0.3  # Of a term for each bin of an ordered column. In other columns it is 1.
    own_roughness: float = 2.0  # The same for a column's own distribution, which has spikes.
    start_spread: float = 0.5
    betas: tuple[float, float] = (0.9, 0.99)
    knee: float = 0.1  # The error in logs beyond which a query counts only linearly, as in Huber's loss.
    penalty: float = 0.003
    floor: float = 0.5
    rate: float = 0.1
    together: float = 0.0
    length: float = 12
    zero_floor: float = 0.5
    zero_weight: float = 1
    lean: float = 0
    wide: float = 0.1

    def steps(self, queries: int) -> int:
        return int(min(max(self.length * queries**0.5, 150), 6000))

    def misfit(self, estimates: Any, counts: Any, share: Any, looseness: Any) -> Any:
        floor = jnp.where(counts > 0, self.floor, self.zero_floor)
        def one(estimates):
            errors = jnp.log(estimates + floor) - jnp.log(counts + floor)
            return jnp.sqrt(errors**2 + self.knee**2) * jnp.where(counts > 0, 1, self.zero_weight) - self.lean * (errors - jnp.tanh(errors/self.wide)*self.wide)
        return (1 - self.together) * one(estimates) + self.together * one(estimates.mean(axis=-1, keepdims=True))

    def pull(self, looseness: Any) -> Any:
        """The weight of the squared distance from the start."""
        return self.penalty


@dataclasses.dataclass(frozen=True)
class GridRecipe(Recipe):
    """For tens or hundreds of cells of one formula. Many small members show which cells to run next."""

    members: int = 16
    classes: int = 8
    bumps: int = 6
    bump_size: float = 1.5
    roughness: float = 1.0
    betas: tuple[float, float] = (0.95, 0.99)
    closest: float = 0.003  # The relative error within which a large count is matched.

    def misfit(self, estimates: Any, counts: Any, share: Any, looseness: Any) -> Any:
        # Small counts are noisier, as in a binomial.
        variance = 0.3 * (1 - share).clip(0) / (counts + 1) + self.pull(looseness) ** 2
        return (jnp.log1p(estimates) - jnp.log1p(counts)) ** 2 / variance * self.pull(looseness)

    def pull(self, looseness: Any) -> Any:
        """Also the tolerance. A loose fit comes first, which has fewer local minima."""
        return self.closest * (0.1 / self.closest) ** looseness
