import itertools

import numpy as np
import pytest
from scipy import stats

from jtc import InputError
from jtc.report import comparison, paired, tables

INF, NAN = np.inf, np.nan


def rows(model, scores, measure="mae", **columns):
    """`scores` has a line for each tensor, and a column for each seed."""
    return [
        {"tensor": f"t{tensor}", "model": model, "fraction": 0.1, "seed": seed, **columns, measure: score}
        | {"status": "diverged" if score == INF else "finished"}
        for (tensor, seed), score in np.ndenumerate(np.atleast_2d(scores))
    ]


def table_lines(text):
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if "|" in line]
    return [line for line in cells if "Method" not in line and not line[0].startswith("--")]


@pytest.mark.parametrize("count", [2, 8, 300])
def test_seeds_get_scipys_paired_t_test(count):
    scores, baseline = np.random.default_rng(count).random((2, count))
    found, expected = paired.over_seeds(scores, baseline), stats.ttest_rel(scores, baseline)
    assert found[:4] == pytest.approx(
        [np.mean(scores - baseline), *expected.confidence_interval(), expected[1]]
    )
    assert (found.wins, found.losses) == (np.sum(scores < baseline), np.sum(scores > baseline))


def test_tensors_get_the_geometric_mean_ratio_and_mean_ranks():
    scores = np.random.default_rng(0).random((4, 7, 3)) * np.logspace(-3, 3, 7)[None, :, None]
    scores[3] = scores[2]
    means = scores.mean(axis=2)
    found, expected = paired.over_tensors(scores[0], scores[1]), stats.ttest_rel(*np.log(means[:2]))
    assert np.exp(found.estimate) == pytest.approx(stats.gmean(means[0] / means[1]))
    assert found[1:4] == pytest.approx([*expected.confidence_interval(), expected.pvalue])
    assert paired.mean_ranks(scores) == pytest.approx(stats.rankdata(means, axis=0).mean(axis=1))


def test_holm_is_the_closed_test_of_bonferronis():
    p_values = [0.04, 0.01, 0.03, 0.6, 0.01]
    subsets = [subset for size in range(1, 6) for subset in itertools.combinations(range(5), size)]
    bonferroni = {subset: min(1, len(subset) * min(p_values[test] for test in subset)) for subset in subsets}
    expected = [max(p for subset, p in bonferroni.items() if test in subset) for test in range(5)]
    np.testing.assert_allclose(paired.holm([NAN, *p_values]), [NAN, *expected])


def test_equal_methods_raise_an_alarm_in_one_table_of_twenty():
    alarms = 0
    for baseline, *copies in np.random.default_rng(0).normal(size=(600, 4, 8)):
        alarms += min(paired.holm([paired.over_seeds(copy, baseline).p for copy in copies])) < paired.LEVEL
    assert 0.03 < alarms / 600 < 0.07


@pytest.mark.parametrize(
    ("scores", "baseline", "expected"),
    [
        ([1.0], [2.0], ["-1.0000", "-", "1 of 1", "-", "too few to tell"]),
        ([0.0, 1, 2], [0, 1, 2 + 1e-9], ["+0.0000", "-", "0 of 3, 3 tied", "1.000", "same"]),
        ([1.0, 2], [2, 3], ["-1.0000", "-", "2 of 2", "0.500", "unclear"]),
        ([1.0] * 6, [2] * 6, ["-1.0000", "-", "6 of 6", "0.031", "better"]),
        ([1, 2, NAN], [NAN, 3, 3], ["-1.0000", "-", "1 of 1", "-", "too few to tell"]),
        ([INF, INF], [1, 2], ["-", "-", "0 of 2", "-", "too few to tell; diverged on 2 of the seeds"]),
        (
            [1.0] * 6 + [INF],
            [2] * 7,
            ["-1.0000", "-", "6 of 7", "0.125", "unclear; diverged on 1 of the seeds"],
        ),
    ],
    ids=["one seed", "identical", "no spread", "no spread, often", "undefined", "all diverged", "diverged"],
)
def test_awkward_scores_claim_no_more_than_they_show(scores, baseline, expected):
    text = comparison.against_baseline(rows("a", scores) + rows("b", baseline), "mae", "b")
    assert table_lines(text) == [["a", *expected]]


def test_a_method_that_diverged_is_never_called_better():
    scores, baseline = np.array([1, 1.1, 0.9, 1, INF]), np.full(5, 2.0)
    for pair in [(scores, baseline), (baseline, scores)]:
        found = paired.over_seeds(*pair)
        assert found.p < 0.001 and paired.verdict(found, found.p) == "unclear"


def test_a_higher_correlation_is_better_and_has_no_ratio():
    low = np.array([[-0.5, 0.1, 0.2], [0.0, 0.1, 0.3], [0.1, 0.1, 0.1]])
    high = low + np.array([[0.5, 0.51, 0.49], [0.4, 0.41, 0.39], [0.45, 0.46, 0.44]])
    scored = [rows(*method, "rank_correlation") for method in [("a", high), ("b", low), ("c", low * NAN)]]
    text = comparison.against_baseline([*itertools.chain(*scored)], "rank_correlation", "b")
    first, *_, overall, undefined = table_lines(text)
    assert first[2:5] == ["+0.5000", "+0.4752 to +0.5248", "3 of 3"] and first[-1] == "better"
    assert (overall[1], *overall[3:5], overall[-1]) == ("+0.4500", "1.00", "2.00", "better")
    assert undefined[:4] == ["c", "-", "-", "-"] and "ratio" not in text


def test_an_error_of_zero_has_no_ratio_and_gets_the_sign_test():
    scores, baseline = np.arange(7.0)[:, None], np.arange(1.0, 8)[:, None]
    overall = table_lines(comparison.against_baseline(rows("a", scores) + rows("b", baseline), "mae", "b"))[
        -1
    ]
    assert overall == [
        "a",
        "-",
        "-",
        "1.00",
        "2.00",
        "7 of 7",
        f"{stats.binomtest(7, 7).pvalue:.3f}",
        "better",
    ]


def test_fractions_and_designs_are_never_pooled():
    settings = [{"fraction": 0.1}, {"fraction": 0.2}, {"design": "corner"}, {"history_fraction": 0.5}]
    scored = []
    for gap, columns in enumerate(settings):
        scored += rows("a", [1.0 + gap, 2 + gap], **columns) + rows("b", [1.0, 2], **columns)[::-1]
    assert [line[:3] for line in table_lines(comparison.against_baseline(scored, "mae", "b"))] == [
        ["10% observed", "a", "+0.0000"],
        ["20% observed", "a", "+1.0000"],
        ["10% observed, design corner", "a", "+2.0000"],
        ["10% observed, 50% of the history", "a", "+3.0000"],
    ]


def test_methods_of_one_label_stay_apart():
    scored = rows("a", [1.0, 1]) + rows("a", [3.0, 3])
    assert table_lines(comparison.against_baseline(scored, "mae", "a"))[0][:2] == ["a (2)", "+2.0000"]
    assert table_lines(tables.summary(scored, "mae"))[1:] == [
        ["a", "1.0000 ± 0.0000"],
        ["a (2)", "3.0000 ± 0.0000"],
    ]


def test_a_baseline_is_a_label_or_its_unambiguous_start():
    methods = ["cpd, rank 3", "cpds, rank 30", "cpds, rank 3, steps 5", "median"]
    chosen = [comparison.choose_baseline(name, methods) for name in ("", "cpd", "cpds, rank 3", "median")]
    assert chosen == [methods[2], methods[0], methods[2], methods[3]]
    assert comparison.choose_baseline("", methods[:2]) == methods[0]
    with pytest.raises(
        InputError, match=r"several methods. Choose from:\n  cpds, rank 30\n  cpds, rank 3, steps 5$"
    ):
        comparison.choose_baseline("cpds", methods)
