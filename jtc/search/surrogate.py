"""What a strategy may ask of the model of one outcome."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from jtc.trials.trial import Trial


class Draws(NamedTuple):
    """A Gaussian over measurements of the candidates, for each draw of the model, on that draw's scale."""

    mean: np.ndarray  # (draws, candidates)
    deviation: np.ndarray  # (draws, candidates)
    covariance: np.ndarray | None = None  # (draws, candidates, candidates)

    @classmethod
    def of_joint(cls, mean: np.ndarray, covariance: np.ndarray) -> Self:
        variances = np.maximum(np.diagonal(covariance, axis1=1, axis2=2), 1e-9)
        return cls(mean, np.sqrt(variances), covariance)

    def having_measured(self, candidate: int) -> Self:
        """These joint draws, had that candidate been measured at its mean."""
        assert self.covariance is not None
        column = self.covariance[:, candidate] / self.deviation[:, candidate, None]
        return self.of_joint(self.mean, self.covariance - column[:, :, None] * column[:, None])


class Surrogate(Protocol):
    def condition(self, trials: Sequence[Trial]) -> None:
        """Learns from all the trials that have ended so far."""

    def draws(self, candidates: np.ndarray, *, joint: bool = False) -> Draws:
        """Beliefs about the cells `candidates`, with their covariance if `joint`."""

    def means(self, candidates: np.ndarray) -> np.ndarray:
        """`draws(candidates).mean`, for less."""

    def supposing(self, cells: np.ndarray) -> Self:
        """This model, had those cells been measured at their means."""

    def warped(self, values: np.ndarray) -> np.ndarray:
        """(draws, values): the outcome's `values` on each draw's scale, which rises with them."""

    def unwarped(self, warped: np.ndarray) -> np.ndarray:
        """The inverse of `warped`, from (draws, ...)."""
