import itertools
import warnings

import jax
import numpy as np
import pytest

import jtc
from jtc.engine import Training

AXES = {
    "depth": [1, 2, 3, 4, 6, None],
    "rate": [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0],
    "kind": list("abcde"),
}


def hide(values, count, seed=0):
    given = np.full(values.size, np.nan)
    seen = np.random.default_rng(seed).permutation(values.size)[:count]
    given[seen] = values.ravel()[seen]
    return given.reshape(values.shape)


@pytest.fixture(scope="module")
def truth(smooth_tensor):
    return smooth_tensor + np.random.default_rng(0).normal(0, 0.01, smooth_tensor.shape)


@pytest.fixture(scope="module")
def given(truth):
    return hide(truth, 32)


@pytest.fixture(scope="module")
def result(given):
    return jtc.complete(given, grid=AXES)


def test_hidden_cells_are_predicted_with_honest_intervals(result, given, truth):
    hidden, (low, high) = np.isnan(given), result.interval(0.9)
    assert np.array_equal(result.values[~hidden], given[~hidden])
    assert np.abs(result.values - truth)[hidden].mean() < 0.35 * np.abs(np.nanmedian(given) - truth).mean()
    assert 0.8 < np.mean(((low <= truth) & (truth <= high))[hidden]) < 1
    assert (low <= result.values).all() and (result.values <= high).all()
    assert (np.subtract(*result.interval(0.5)[::-1]) < high - low)[hidden].all()
    assert result.trust().has_signal and not result.trust().unseen_levels


def test_every_form_of_input_gives_one_answer(result, given):
    grid = jtc.Grid(AXES)
    pairs = [(grid.params(cell), given[tuple(cell)]) for cell in np.argwhere(~np.isnan(given))]
    masked = np.ma.masked_array(np.nan_to_num(given, nan=1e9), np.isnan(given))
    for values in (masked, given.tolist(), [*pairs[::-1], (grid.params((0, 0, 0)), None)]):
        assert np.array_equal(jtc.complete(values, grid=grid).values, result.values)
    assert not np.array_equal(jtc.complete(given, grid=grid, seed=1).values, result.values)


@pytest.mark.parametrize(
    ("model", "factor", "shift"), [("auto", 1e6, -3e7), ("auto", -0.5, 2), ("cpds", 100, 1e4)]
)
def test_scaling_and_shifting_carry_through(given, model, factor, shift):
    plain, moved = (jtc.complete(values, model, scale="linear") for values in (given, factor * given + shift))
    assert (moved.values - shift) / factor == pytest.approx(plain.values, abs=1e-3)
    bounds = np.sort((np.array(moved.interval()) - shift) / factor, axis=0)
    assert bounds == pytest.approx(np.array(plain.interval()), abs=1e-3)


def test_a_change_of_units_carries_through_a_learned_scale(given, result):
    assert jtc.complete(1e6 * given, grid=AXES).values / 1e6 == pytest.approx(result.values, abs=1e-3)


def test_replicates_are_averaged(given):
    pairs = [(tuple(cell), given[tuple(cell)]) for cell in np.argwhere(~np.isnan(given))]
    cell, value = pairs[0]
    result = jtc.complete([*pairs, (cell, value + 0.02)], grid=AXES)
    assert result.values[cell] == pytest.approx(value + 0.01)
    assert np.ravel(result.interval(0.9, [cell])) == pytest.approx([value, value + 0.02])


def test_the_top_is_a_full_sort_of_the_unclipped_values(result, given):
    values, clipped = result.values, jtc.complete(given, grid=AXES, clip=True).values
    assert np.array_equal(values.clip(np.nanmin(given), np.nanmax(given)), clipped)
    assert not np.array_equal(values, clipped)
    ranked = [
        result.grid.params(np.unravel_index(flat, values.shape)) for flat in np.argsort(-values, axis=None)
    ]
    assert [cell for cell, _ in result.top(5)] == ranked[:5]
    assert result.top(1, maximize=False) == [(ranked[-1], result.predict(ranked[-1:])[0])]
    chosen = result.top(500, fixed={"depth": None}, where=lambda cell: cell["rate"] < 0.1)
    assert [cell for cell, _ in chosen] == [
        cell for cell in ranked if not cell["depth"] and cell["rate"] < 0.1
    ]
    assert jtc.complete(given).top(1)[0][0] == result.grid.index(ranked[0])


def test_effects_are_the_exact_anova_of_a_full_tensor():
    values = np.random.default_rng(0).normal(size=(3, 4, 2)) + np.arange(4)[:, None]
    result, centred = jtc.complete(values, "median"), values - values.mean()
    main = [centred.mean(axis=tuple({0, 1, 2} - {axis}), keepdims=True) for axis in range(3)]
    assert result.importance() == pytest.approx(
        {f"axis_{mode}": main[mode].var() / values.var() for mode in range(3)}
    )
    assert next(iter(result.importance())) == "axis_1"
    assert result.main_effects()["axis_2"] == pytest.approx(main[2].ravel())
    pairs = {
        (f"axis_{a}", f"axis_{b}"): (centred.mean(3 - a - b, keepdims=True) - main[a] - main[b]).var()
        / values.var()
        for a, b in itertools.combinations(range(3), 2)
    }
    assert result.interactions() == pytest.approx(pairs)


def test_shuffled_values_have_no_signal(given):
    for seed in range(6):
        shuffled = given.copy()
        shuffled[~np.isnan(given)] = np.random.default_rng(seed).permutation(given[~np.isnan(given)])
        assert "no signal" in str(jtc.complete(shuffled).trust())


def test_an_unseen_level_is_named_and_less_certain(given):
    without = np.where(np.arange(5) == 4, np.nan, given)
    result = jtc.complete(without, grid=jtc.Grid(AXES, ordered=["rate"], categorical=["kind"]))
    assert result.trust().unseen_levels == {"kind": ["e"]}
    width = np.subtract(*result.interval()[::-1])
    assert width[..., 4].mean() > 1.3 * width[..., :4][np.isnan(given[..., :4])].mean()


@pytest.mark.parametrize("model", ["auto", "cpds"])
def test_awkward_data_give_finite_answers(model, truth):
    counts = np.round(10 ** (9 * (truth - truth.min()) / np.ptp(truth))) - 1
    for given in (
        hide(np.full(truth.shape, 7.0), 9),
        hide(truth, 1),
        hide(truth, 2),
        hide(counts, 30),
        truth[:, :1],
    ):
        own, result = jtc.complete(given, model), jtc.complete(given, model, clip=True)
        assert 0 <= own.values.min() <= own.values.max() < np.inf
        assert np.nanmin(given) <= result.values.min() <= result.values.max() <= np.nanmax(given)
        assert np.isfinite([*result.interval(), result.values]).all()
        assert np.isfinite([*result.importance().values(), result.trust().error]).all()


def test_a_named_model_takes_its_interval_from_residuals(truth):
    given = hide(truth, 100)
    result = jtc.complete(given, jtc.Ensemble(["cpd", "cpds"], "mean"), training=Training(steps=300))
    low, high = result.interval(0.8)
    assert 0.7 < np.mean(((low <= truth) & (truth <= high))[np.isnan(given)]) < 0.97
    assert result.trust().error < 0.3 * result.trust().median_error


def test_history_helps_in_any_units_and_shuffled_history_is_outvoted(truth):
    given, random = hide(truth, 5), np.random.default_rng(0)
    related = [hide(truth * (0.9 + 0.05 * past), 20, seed=past + 1) for past in range(4)]
    unrelated = [hide(random.permuted(truth, axis=None), 20, seed=seed) for seed in range(1, 5)]
    alone, helped, percent, misled = (
        np.abs(jtc.complete(given, history=history).values - truth).mean()
        for history in ((), related, [100 * past for past in related], unrelated)
    )
    assert max(helped, percent) < 0.75 * alone
    assert misled < 1.1 * alone


def test_a_huge_grid_is_never_built():
    grid, random = jtc.Grid.from_shape((6,) * 12), np.random.default_rng(0)
    index = random.integers(6, size=(60, 12))
    result = jtc.complete([(cell, 3.0 * cell[0] - cell[1]) for cell in index], grid=grid)
    with pytest.warns(UserWarning, match="approximate"):
        assert [(cell["axis_0"], cell["axis_1"]) for cell, _ in result.top(3)] == [(5, 0)] * 3
    with warnings.catch_warnings(action="ignore"):
        assert result.top(1, fixed={"axis_0": 2})[0][0]["axis_0"] == 2
    assert list(result.importance().values())[:3] == pytest.approx([0.9, 0.1, 0], abs=0.03)
    with pytest.raises(jtc.InputError, match="2,176,782,336 cells is too large"):
        result.interval()


def test_a_conditional_grid_has_only_its_possible_cells():
    grid = jtc.Grid(
        [{"kernel": ["linear"], "C": [1, 10]}, {"kernel": ["rbf"], "C": [1, 10], "gamma": [0.1, 1]}]
    )
    result = jtc.complete(
        [({"kernel": "linear", "C": 1}, 1), ({"kernel": "rbf", "C": 1, "gamma": 1}, 2)], "median", grid=grid
    )
    assert np.isfinite(result.values).sum() == len(result.top(20)) == 6
    assert all(("gamma" in cell) == (cell["kernel"] == "rbf") for cell, _ in result.top(20))


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (np.full((2, 2), np.nan), {}, "no observations"),
        ([], {"grid": AXES}, "no observations"),
        ([[1, np.inf], [np.nan, 2]], {}, r"cell \(0, 1\) is infinite"),
        ([((0, 7, 0), 1.0)], {"grid": AXES}, "out of range"),
        ([({"depth": 5, "rate": 0.1, "kind": "a"}, 1.0)], {"grid": AXES}, "no level 5"),
        ([({"depth": 2}, 1.0)], {}, "needs grid"),
        (np.eye(2), {"grid": AXES}, r"shape \(2, 2\)"),
        (np.eye(2), {"model": "Auto"}, "Did you mean auto"),
        (np.eye(2), {"history": [np.eye(3)]}, r"history\[0\]"),
        (np.eye(2), {"training": Training()}, "no training settings"),
        ([["a", "b"], ["c", "d"]], {}, "array of numbers"),
    ],
)
def test_bad_input_names_its_cause(values, options, message):
    with pytest.raises(jtc.InputError, match=message):
        jtc.complete(values, **options)


def test_one_cell_and_history_rank_the_rest(truth):
    history = [hide(truth, 20, seed=seed) for seed in range(1, 5)]
    best = jtc.complete(hide(truth, 1), history=history).top(1)[0][0]
    assert truth[best] > np.quantile(truth, 0.9)


def test_double_precision_mode_changes_no_value():
    values = np.indices((5, 4, 3)).sum(axis=0, dtype=float)
    values.flat[::2] = np.nan
    single = jtc.complete(values).values
    with jax.enable_x64(True):
        assert np.array_equal(jtc.complete(values).values, single)


def test_cpds_puts_an_unseen_level_between_its_neighbours_by_position():
    sizes = {"tiny": 1, "huge": 5, "small": 2, "large": 4, "medium": 3}
    grid = jtc.Grid({"size": [*sizes], "b": range(4), "c": range(3)}, ordered={"size": [*sizes.values()]})
    values = np.einsum("i,j,k", [*sizes.values()], np.linspace(1, 1.2, 4), np.linspace(1, 1.1, 3))
    values[grid.axis("size").index("small")] = np.nan
    means = dict(zip(sizes, jtc.complete(values, "cpds", grid=grid).values.mean((1, 2)), strict=True))
    assert means["tiny"] < means["small"] < means["medium"]
