"""`Review`: what one posterior, with a completion's prior and effort, says of a search so far."""

import functools
from collections.abc import Callable

import numpy as np

from jtc.search import recommendation
from jtc.search.batch import Batch
from jtc.search.goal_model import GoalModel, GoalPosterior


class Review:
    """It has random numbers of its own, so that a question changes no later choice."""

    def __init__(self, batch: Batch, model: Callable[[np.random.Generator], GoalModel], seed: int) -> None:
        self.batch, self._model, self._seed = batch, model, seed

    def random(self) -> np.random.Generator:
        return np.random.default_rng([self._seed, len(self.batch.results)])

    @functools.cached_property
    def posterior(self) -> GoalPosterior:
        return self._model(self.random()).posterior(self.batch.results)

    @functools.cached_property
    def ranking(self) -> recommendation.Ranking:
        return recommendation.rank(self.posterior, self.batch, self.random())
