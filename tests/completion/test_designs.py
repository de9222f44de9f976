"""Intervals and `trust()` where the observed cells are no random sample."""

import numpy as np
import pytest

import jtc
from jtc.completion.design import Design


@pytest.fixture(scope="module")
def networks():
    return jtc.datasets.load("nas_digits")


def coverage(result, truth, seen):
    low, high = result.interval(0.9)
    return ((low <= truth) & (truth <= high))[~seen].mean()


def test_one_factor_at_a_time(networks):
    baseline, seen = (0, 3, 3, 3, 1), np.zeros(networks.values.shape, bool)
    for axis in range(seen.ndim):
        seen[(*baseline[:axis], slice(None), *baseline[axis + 1 :])] = True
    result = jtc.complete(np.where(seen, networks.values, np.nan), grid=networks.grid)
    trust = result.trust()
    assert coverage(result, networks.values, seen) >= 0.8
    assert 0.5 < np.abs(result.values - networks.values)[~seen].mean() / trust.error < 2
    assert trust.extrapolates and "outside what this design can show" in str(trust)
    assert "no signal" not in str(trust)


@pytest.mark.parametrize("seed", range(3))
def test_after_a_search(networks, seed):
    seen, search = np.zeros(networks.values.shape, bool), jtc.Search(networks.grid, seed=seed)
    for _ in range(30):
        [params] = search.ask()
        seen[networks.grid.index(params)] = True
        search.tell(params, networks.values[networks.grid.index(params)])
    assert coverage(search.completion, networks.values, seen) >= 0.8


def test_values_far_from_zero_keep_intervals_near_their_range(smooth_tensor):
    given = np.full(smooth_tensor.shape, np.nan)
    for line in (np.s_[:, 3, 2], np.s_[2, :, 2], np.s_[2, 3, :]):
        given[line] = 1000 + smooth_tensor[line]
    low, high = jtc.complete(given).interval()
    assert low.min() > 990 and high.max() < 1010


def test_a_random_sample_is_seldom_called_biased(networks):
    samples = (jtc.Observations.sample(networks.values, 0.02, seed).averaged() for seed in range(60))
    designs = (Design(networks.grid, cells, np.zeros(len(cells), bool), 1000, 1) for cells in samples)
    assert sum(design.is_biased for design in designs) <= 3


def test_a_skewed_outcome_is_not_said_to_have_no_signal(smooth_tensor):
    noisy = np.exp(12 * smooth_tensor + np.random.default_rng(0).normal(0, 1, smooth_tensor.shape))
    assert jtc.complete(jtc.Observations.sample(noisy, 0.15, 0)).trust().has_signal
