import numpy as np
import pytest
from sklearn.metrics import root_mean_squared_error

from jtc.experiments import measures

TRUTH = np.array([9.0, 1.0, 2.0, 4.0, 8.0])
SCORED = np.array([False, True, True, True, True])


def scoring(predicted, maximize=True, interval=None):
    predicted = np.array(predicted, float)
    outcome = measures.Outcome(predicted, lambda: predicted, lambda _: predicted, interval)
    return measures.Scoring(outcome, TRUTH, SCORED, maximize)


def test_errors_and_ranks_leave_out_the_observed_cells():
    swapped = scoring([0, 2, 1, 5, 6])
    assert measures.rmse(swapped) == pytest.approx(root_mean_squared_error(TRUTH[1:], [2, 1, 5, 6]))
    assert measures.rank_correlation(swapped) == pytest.approx(1 - 6 * 2 / (4 * (4**2 - 1)))
    assert measures.rank_correlation(scoring([1, 3, 3, 3, 3])) == 0


def test_regret_follows_the_direction_and_averages_ties():
    assert measures.regret(scoring([9, 3, 1, 7, 5])) == 8 - 4
    assert measures.regret(scoring([0, 3, 1, 7, 5], maximize=False)) == 2 - 1
    assert measures.regret(scoring([3, 3, 3, 3, 3])) == 8 - (1 + 2 + 4 + 8) / 4


def test_coverage_needs_intervals():
    ends = {0.9: np.array([[0, 1, 0, 5, 0], [0, 1, 3, 6, 9]])}
    assert measures.coverage(scoring(TRUTH, interval=ends.get)) == 0.75
    assert measures.coverage(scoring(TRUTH)) == ""


@pytest.mark.parametrize("measure", [measures.rmse, measures.rank_correlation, measures.regret])
def test_a_diverged_fit_has_no_score(measure):
    assert np.isnan(measure(scoring([np.nan] * 5)))
