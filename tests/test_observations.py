import numpy as np
import pytest

from jtc import InputError, Observations
from jtc.observations import sample_stack


@pytest.mark.parametrize("seed", range(3))
def test_sampling_follows_the_protocol(seed):
    values = np.arange(210.0).reshape(5, 6, 7)
    observed = Observations.sample(values, 0.05, seed)
    assert observed.value.tolist() == np.random.RandomState(seed).permutation(210)[:10].tolist()
    assert np.array_equal(values[tuple(observed.index.T)], observed.value)


def test_masked_and_nan_cells_are_unknown():
    values = np.ma.array([[1.0, np.nan], [np.inf, 4.0]], mask=[[0, 0], [1, 0]])
    assert Observations.from_array(values).value.tolist() == [1, 4]


@pytest.mark.parametrize("seed", range(10))
def test_folds_are_balanced_and_keep_replicates_together(seed):
    index = np.random.default_rng(seed).integers(0, 5, (60, 2))
    fold = Observations.from_cells(index, np.zeros(60), (5, 5)).folds(4, seed)
    cells = np.unique(np.column_stack([index, fold]), axis=0)
    assert len(cells) == len(np.unique(index, axis=0))
    assert np.ptp(np.bincount(cells[:, 2])) <= 1


def test_a_stack_has_a_fraction_for_each_slice():
    tensors = np.random.default_rng(0).normal(size=(3, 10, 10))
    stacked = sample_stack(tensors, [0.05, 0.2, 0.2], seed=4)
    assert stacked.shape == (3, 10, 10)
    assert np.bincount(stacked.index[:, 0]).tolist() == [5, 20, 20]
    assert np.array_equal(tensors[tuple(stacked.index.T)], stacked.value)
    assert np.array_equal(stacked.value[:5], Observations.sample(tensors[0], 0.05, 4).value)
    assert not np.array_equal(stacked.index[5:25, 1:], stacked.index[25:, 1:])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Observations.from_array([[np.nan]]), "no observations"),
        (lambda: Observations.from_array([[1, np.inf]]), r"\(0, 1\) is infinite"),
        (lambda: Observations.from_array([["a"]]), "numbers"),
        (lambda: Observations.from_cells([[0, 2]], [1], (2, 2)), "out of range"),
        (lambda: Observations.from_cells([[0, -1]], [1], (2, 2)), "out of range"),
        (lambda: Observations.from_cells([[0, 0.5]], [1], (2, 2)), "whole-number"),
        (lambda: Observations.sample(np.ones((3, 3)), 0.01, 0), "leaves no cell"),
        (lambda: sample_stack([np.ones((2, 2)), np.ones((2, 3))], [1, 1], 0), "one shape"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
