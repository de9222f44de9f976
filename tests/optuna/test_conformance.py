"""Optuna's own suite, with a fallback that refuses: every value comes from jtc."""

import optuna
import pytest
from optuna.testing import pytest_samplers

from jtc.optuna import CompletionSampler
from jtc.search import Search
from jtc.search.goal_model import GoalModel

# The other cases finish no trial, or have nothing to choose, so no search could serve them.
SEARCHED = ("sample_relative", "objective", "partial_fixed", "conditional", "trial_relative")
MODELLED = ("conditional_parameter", "dynamic_range", "nan_objective")


class Refusing(optuna.samplers.RandomSampler):
    def sample_independent(self, *arguments):
        raise AssertionError("The fallback was asked.")


class TestConformance(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self, request, monkeypatch):
        called = set()

        def watch(owner, name):
            def watched(*arguments, **options):
                called.add(name)
                return original(*arguments, **options)

            original = getattr(owner, name)
            monkeypatch.setattr(owner, name, watched)

        watch(Search, "reserve")
        watch(GoalModel, "posterior")
        yield lambda: CompletionSampler(seed=0, fallback=Refusing())
        case = request.node.originalname
        if any(word in case for word in SEARCHED) and "multi_objective" not in case:
            assert "reserve" in called
        if any(word in case for word in MODELLED):
            assert "posterior" in called
