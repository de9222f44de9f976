"""The default model on skewed, bounded, censored and faulty values, and with descriptors."""

import numpy as np
import pytest

import jtc
from jtc.bayes.gp import sampler
from jtc.engine import Training

A, B, C = np.meshgrid(*(np.linspace(0, 1, length) for length in (6, 5, 4)), indexing="ij")
SEEN = np.random.RandomState(0).permutation(A.size).reshape(A.shape) < 32
LOSS = 1 + (A - 0.4) ** 2 + 0.2 * B + 0.05 * C
SECONDS = np.exp(5 * A - 3 * B + C)
YIELD = np.clip(160 * A + 60 * B - 20 * C - 60, 0, 100)


def hidden(values):
    return np.where(SEEN, values, np.nan)


def test_a_smooth_outcome_is_found_from_few_cells():
    truth = 300 + 40 * A * B - 30 * (B - 0.5) ** 2 + 20 * A * C
    result = jtc.complete(hidden(truth), grid={"a": range(6), "b": range(5), "c": range(4)})
    assert np.abs(result.values - truth)[~SEEN].mean() < 0.02 * truth.std()


def test_a_power_law_is_found_without_being_told_the_scale():
    grid = jtc.Grid({"rows": [1, 2, 5, 20, 30, 1000], "cores": [1, 2, 3, 16, 64], "passes": [1, 2, 3, 10]})
    rows, cores, passes = np.meshgrid(*grid.axes.values(), indexing="ij")
    truth = rows * passes / cores**0.8
    result = jtc.complete(hidden(truth), grid=grid)
    assert np.abs(np.log(result.values / truth))[~SEEN].mean() < 0.05
    assert result.interval(0.999)[0].min() > 0


def test_negated_run_times_are_the_mirror_image():
    plain, negated = (jtc.complete(hidden(sign * SECONDS)) for sign in (1, -1))
    np.testing.assert_allclose(-negated.values, plain.values, rtol=1e-6)
    np.testing.assert_allclose(-negated.interval()[1], plain.interval()[0], rtol=1e-6)


@pytest.mark.parametrize("model", ["auto", "cpds"])
def test_a_stated_log_scale_gives_relative_errors(model):
    logged, plain = (jtc.complete(hidden(SECONDS), model, scale=scale) for scale in ("log", "linear"))
    errors = [np.abs(result.values / SECONDS - 1)[~SEEN].mean() for result in (logged, plain)]
    assert errors[0] < 0.5 * errors[1]
    assert logged.interval()[0].min() > 0


def test_piles_on_both_bounds_are_predicted_on_them():
    result = jtc.complete(hidden(YIELD), bounds=(0, 100))
    answers = np.array([result.values, *result.interval(0.99)])
    assert (answers.min(), answers.max()) == (0, 100)
    for bound in (0, 100):
        assert np.mean(result.values[~SEEN & (bound == YIELD)] == bound) > 0.7
    assert np.abs(result.values - YIELD)[~SEEN].mean() < 2.5


def test_bounds_reach_a_named_model():
    result = jtc.complete(hidden(YIELD), "cpd", bounds=(0, 100), clip=False)
    assert result.values.min() >= 0 and result.interval(0.99)[1].max() == 100


def test_censored_cells_are_evidence(tmp_path):
    truth = 10 * A + 2 * B - 5
    is_cut = SEEN & (A > 0.5)
    measured = np.where(SEEN & ~is_cut, np.minimum(truth, -1.0 - A), np.nan)
    limits = np.where(is_cut, truth - 0.5, np.nan)
    without, result = (jtc.complete(measured, above=given) for given in (None, limits))
    beyond = ~SEEN & (A > 0.5)
    assert np.abs(result.values - truth)[beyond].mean() < 0.5 * np.abs(without.values - truth)[beyond].mean()
    assert (result.interval()[0][is_cut] >= limits[is_cut]).all()
    np.testing.assert_allclose(jtc.complete(-measured, below=-limits).values, -result.values, atol=1e-6)
    result.save(tmp_path / "censored.jtc")
    assert np.array_equal(jtc.load(tmp_path / "censored.jtc").interval(), result.interval())


@pytest.mark.parametrize(("wild", "with_process"), [(1e6, True), (-50.0, True), (4.0, True), (1e6, False)])
def test_a_wild_value_is_named_and_spares_the_other_cells(wild, with_process, monkeypatch):
    if not with_process:
        monkeypatch.setattr(sampler, "MAX_CELLS", 0)
    values, cell = hidden(LOSS), tuple(np.argwhere(SEEN)[7].tolist())
    plain = np.abs(np.nanmedian(values) - LOSS)[~SEEN].mean()
    values[cell] = wild
    result = jtc.complete(values)
    assert result.values[cell] == wild
    assert np.abs(result.values - LOSS)[~SEEN].mean() < (0.2 if with_process else 0.5) * plain
    trust = result.trust()
    assert trust.outliers == [(cell, wild)] and str(cell) in str(trust)
    assert trust.has_signal and list(result.importance()) == ["axis_0", "axis_1", "axis_2"]


@pytest.mark.parametrize(
    ("truth", "wild"),
    [(SECONDS, [1e9]), (LOSS, [1e6] * 4), (0 * LOSS + 5, [1e9])],
    ids=["skewed", "four", "constant"],
)
def test_outliers_leave_the_intervals_and_the_stated_error_alone(truth, wild):
    values, cells = hidden(truth), [*map(tuple, np.argwhere(SEEN)[3::7][: len(wild)].tolist())]
    values[tuple(np.transpose(cells))] = wild
    result = jtc.complete(values)
    assert [cell for cell, _ in result.trust().outliers] == cells
    assert result.interval()[1][~SEEN].max() < 3 * truth.max() and result.trust().error < 0.3 * truth.mean()


def test_a_zero_does_not_make_the_largest_of_many_decades_an_outlier():
    values = hidden(SECONDS**4)
    values[np.unravel_index(np.nanargmin(values), values.shape)] = 0
    assert np.nanmax(values) not in [value for _, value in jtc.complete(values).trust().outliers]


def test_a_wild_value_in_the_history_does_little_harm():
    few, past = np.where(np.arange(120).reshape(SEEN.shape) % 21 == 0, LOSS, np.nan), hidden(1.05 * LOSS)
    past[tuple(np.argwhere(SEEN)[7])] = 1e9
    alone, helped = (jtc.complete(few, history=history) for history in ((), [past]))
    assert np.abs(helped.values - LOSS).mean() < np.abs(alone.values - LOSS).mean()
    assert helped.interval()[1].max() < 3


def test_a_level_that_always_diverges_is_no_outlier():
    truth = np.where(A == 1, 1e4 * LOSS, LOSS)
    result = jtc.complete(hidden(truth))
    assert not result.trust().outliers
    assert np.median(result.values[A == 1]) > 1e3 and result.values[A < 0.7].max() < 3


@pytest.mark.parametrize("count", [1, 5])
def test_equal_values_are_no_evidence_of_certainty(count):
    values = np.full(LOSS.shape, np.nan)
    values[tuple(np.argwhere(SEEN)[:count].T)] = 0.9
    result = jtc.complete(values)
    assert np.subtract(*result.interval()[::-1])[np.isnan(values)].min() > 0.1
    assert result.trust().error > 0


def test_descriptors_predict_a_solvent_never_tried():
    random = np.random.default_rng(0)
    solvents = {f"solvent {number:02}": random.normal(size=3) * [1, 100, 0.01] for number in range(14)}
    truth = np.array([2 * row[0] for row in solvents.values()])[:, None] + np.linspace(0, 1, 4)
    given = np.where(np.arange(14)[:, None] < 10, truth, np.nan)
    given[::2, 1] = given[1::2, 2] = np.nan

    def error(descriptors):
        grid = jtc.Grid({"solvent": list(solvents), "heat": [20, 40, 60, 80]}, descriptors=descriptors)
        assert jtc.Grid.from_json(grid.to_json()).modes[0].descriptors == grid.modes[0].descriptors
        return np.abs(jtc.complete(given, grid=grid).values - truth)[10:].mean()

    assert error({"solvent": solvents}) < 0.4 * error(None)


@pytest.mark.parametrize(
    ("descriptors", "message"),
    [
        ({"solvent": {"DMF": [1, 2]}}, "no entry for the level 'THF'"),
        ({"solvent": {"DMF": [1, 2], "THF": [3]}}, "'THF' of 'solvent' has 1 descriptors"),
        ({"solvent": {"DMF": [1, 2], "THF": [3, np.nan]}}, "finite numbers for the level 'THF'"),
        ({"solvent": {"DMF": [1, 2], "THF": ["high", 1]}}, "finite numbers for the level 'THF'"),
        ({"solvnt": {}}, "Did you mean solvent"),
        ({"solvent": 3}, "must map each of its levels"),
    ],
)
def test_bad_descriptors_name_the_level(descriptors, message):
    with pytest.raises(jtc.InputError, match=message):
        jtc.Grid({"solvent": ["DMF", "THF"]}, descriptors=descriptors)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": (0, 100)}, "{'a': 'y', 'b': 1} has the value 120.0"),
        ({"scale": "log"}, "positive values, but cell {'a': 'x', 'b': 1} has 0.0"),
        ({"scale": "Log"}, "Did you mean log"),
        ({"bounds": 100}, "bounds must be"),
        ({"below": [((0, 1), 3)], "above": [((0, 1), 1)]}, "both `below` and `above`"),
        ({"below": [((0, 1), 3)], "model": "cpd"}, "Only the default model"),
        ({"above": [((0, 5), 3)]}, "In `above`"),
        ({"bounds": (0, 200), "model": "cpd", "training": Training(bounds=(0, 300))}, "bounds once"),
    ],
)
def test_a_value_that_does_not_suit_is_named(options, message):
    with pytest.raises(jtc.InputError, match=message):
        jtc.complete([[0, np.nan], [120, 5]], grid={"a": ["x", "y"], "b": [1, 2]}, **options)
