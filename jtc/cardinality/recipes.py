"""The sizes and the losses with which the one mixture is fitted to a log, or to a grid."""

import dataclasses
from typing import Any

import jax.numpy as jnp


@dataclasses.dataclass(frozen=True)
class Recipe:
    """For thousands of logged queries of any kind."""

    members: int = 16  # More members shorten the tail of the errors, and longer training does not.
    classes: int = 64
    bumps: int = 20  # Smooth functions of an ordered column, the first being a trend.
    bump_size: float = 1.0
    roughness: float = 0.3  # Of a term for each bin of an ordered column. In other columns it is 1.
    own_roughness: float = 2.0  # The same for a column's own distribution, which has spikes.
    start_spread: float = 0.7
    rate: float = 0.1
    betas: tuple[float, float] = (0.9, 0.99)

    def steps(self, queries: int) -> int:
        return int(min(max(8 * queries**0.5, 150), 6000))

    def misfit(self, estimates: Any, counts: Any, share: Any, looseness: Any) -> Any:
        """Huber's loss on the log count, so that a few wrong counts in a log do little harm."""
        return jnp.hypot(jnp.log(estimates + 0.5) - jnp.log(counts + 0.5), 0.1)

    def pull(self, looseness: Any) -> Any:
        """The weight of the squared distance from the start."""
        return 0.003


@dataclasses.dataclass(frozen=True)
class GridRecipe(Recipe):
    """For tens or hundreds of cells of one formula. The members' disagreement shows which to run next."""

    classes: int = 8
    bumps: int = 6
    bump_size: float = 1.5
    roughness: float = 1.0
    start_spread: float = 0.5
    betas: tuple[float, float] = (0.95, 0.99)
    closest: float = 0.003  # The relative error within which a large count is matched.

    def steps(self, queries: int) -> int:
        return 600

    def misfit(self, estimates: Any, counts: Any, share: Any, looseness: Any) -> Any:
        """Small counts are noisier, as in a binomial."""
        variance = 0.3 * (1 - share).clip(0) / (counts + 1) + self.pull(looseness) ** 2
        return (jnp.log1p(estimates) - jnp.log1p(counts)) ** 2 / variance * self.pull(looseness)

    def pull(self, looseness: Any) -> Any:
        """Also the tolerance. A loose fit comes first, which has fewer local minima."""
        return self.closest * (0.1 / self.closest) ** looseness
