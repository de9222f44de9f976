"""The closed forms, against plain simulation."""

import numpy as np
import pytest

from jtc.bayes.gp.process import one_hot
from jtc.search import acquisition
from jtc.search.surrogate import Draws
from jtc.trials.goal import undominated


def test_expected_improvement_and_the_chance_of_a_limit():
    random = np.random.default_rng(0)
    draws = Draws(random.normal(size=(2, 5)), random.uniform(0.5, 2, (2, 5)))
    values = draws.mean + draws.deviation * random.normal(size=(100_000, 2, 5))
    best, ends = np.array([[0.3], [1.0]]), np.array([[-0.5, 1.0], [0.2, np.inf]])
    gain, inside = np.maximum(values - best, 0), (ends[:, :1] < values) & (values < ends[:, 1:])
    assert np.exp(acquisition.log_expected_improvement(draws, best)) == pytest.approx(
        gain.mean((0, 1)), abs=0.01
    )
    assert np.exp(acquisition.log_probability_between(draws, ends)) == pytest.approx(
        inside.mean((0, 1)), abs=0.005
    )


@pytest.mark.parametrize("objectives", [2, 3, 4])
def test_hypervolume_improvement(objectives):
    random = np.random.default_rng(objectives)
    front, mean = random.uniform(-0.1, 1, (9, objectives)), random.uniform(0.4, 0.9, (objectives, 3))
    draws = [Draws(row[None], np.full((1, 3), 0.15)) for row in mean]
    found = acquisition.hypervolume_improvement(
        draws, [acquisition.Boxes.beyond(front, np.zeros(objectives))]
    )
    points = random.uniform(0, 1.5, (400_000, objectives))
    is_new = ~(points[:, None] <= front).all(axis=2).any(axis=1)
    is_won = (points[..., None] <= mean + 0.15 * random.normal(size=(len(points), objectives, 3))).all(axis=1)
    assert found == pytest.approx(1.5**objectives * (is_won & is_new[:, None]).mean(axis=0), abs=0.003)
    assert found.max() > 0.02


def test_a_partial_run_pays_only_if_it_is_cheap_and_telling_and_the_cell_is_in_doubt():
    full = Draws(np.array([[-1.0, -1, -1, 5]]), np.ones((1, 4)))
    correlation, cost = np.array([[0.95, 0.0, 0.95, 0.95]]), np.array([0.1, 0.1, 1.0, 0.1])
    advantage = acquisition.log_screening_advantage(full, np.zeros((1, 4)), correlation, cost)
    assert (advantage > 0).tolist() == [True, False, False, False]
    assert advantage[1] == pytest.approx(-np.log(1.1))


def test_the_front_is_what_comparing_every_pair_gives():
    for seed in range(20):
        points = np.random.default_rng(seed).integers(4, size=(30, 1 + seed % 3)).astype(float)
        is_beaten = ((points[:, None] <= points).all(axis=2) & (points[:, None] < points).any(axis=2)).any(
            axis=1
        )
        assert sorted(undominated(points)) == np.flatnonzero(~is_beaten).tolist()


def test_weights_between_levels_reproduce_a_quadratic():
    places = np.random.default_rng(0).uniform(1, 6, (50, 1))
    assert one_hot(places, [8]) @ (np.arange(8) - 2.3) ** 2 == pytest.approx((places[:, 0] - 2.3) ** 2)
