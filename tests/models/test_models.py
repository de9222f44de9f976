"""Each model against an independent computation, and against the contract."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tensorly

from jtc import Grid, InputError, Observations
from jtc.engine import Run, fit_many, predict_many
from jtc.grid.grid import all_cells
from jtc.models import (
    CPD,
    CPDS,
    CoSTCo,
    Median,
    Naive,
    NeAT,
    TensorTrain,
    TuckER,
    base,
    checks,
    create,
    draws,
)
from jtc.models.registry import BUILT_IN
from jtc.testing import check_model

SHAPES = [(4, 3), (3, 12, 2), (2, 3, 1, 2, 3)]


def random_params(model, shape):
    context = base.Context(model.rank, jnp.ones(1), jnp.ones(1))
    outline = jax.eval_shape(lambda: model.init(jax.random.key(0), shape, context))
    random = np.random.default_rng(0)
    return jax.tree.map(lambda leaf: random.normal(size=leaf.shape).astype(np.float32), outline)


def relu(values):
    return np.maximum(values, 0)


def costco_cell(params, index):
    embeddings = [factor[level] for factor, level in zip(params["factors"], index, strict=True)]
    image = np.array(embeddings).T
    channels = [relu(row @ params["across_modes"] + params["across_modes_bias"]) for row in image]
    hidden = relu(sum(map(np.matmul, channels, params["across_rank"])) + params["across_rank_bias"])
    dense, output = params["dense"]["params"].values()
    return (relu(hidden @ dense["kernel"] + dense["bias"]) @ output["kernel"] + output["bias"]).item()


def neat_cell(params, index):
    total = params["bias"]
    for k in range(len(params["output"])):
        embedding = np.array(
            [factor[level, k] for factor, level in zip(params["factors"], index, strict=True)]
        )
        hidden = embedding / np.linalg.norm(embedding) @ params["hidden"][k] + params["hidden_bias"][k]
        total = total + relu(hidden) @ params["output"][k]
    return total


def train_tensor(params, shape):
    first, *middle, last = params
    return tensorly.tt_to_tensor(
        [first[None], *(core.transpose(1, 0, 2) for core in middle), last.T[..., None]]
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("model", "reference"),
    [
        (CPD(), lambda params, shape: tensorly.cp_to_tensor((None, params))),
        (CPDS(), lambda params, shape: tensorly.cp_to_tensor((None, params))),
        (TuckER(), lambda params, shape: tensorly.tucker_to_tensor((params["core"], params["factors"]))),
        (TensorTrain(), train_tensor),
        (CoSTCo(rank=4, width=5), lambda params, shape: [costco_cell(params, i) for i in np.ndindex(shape)]),
        (NeAT(rank=4, width=5), lambda params, shape: [neat_cell(params, i) for i in np.ndindex(shape)]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_forward_pass(model, reference, shape):
    params = random_params(model, shape)
    predicted = jax.jit(jax.vmap(model.predict, (None, 0)))(params, all_cells(shape))
    np.testing.assert_allclose(predicted, np.ravel(reference(params, shape)), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", BUILT_IN)
def test_contract(name):
    check_model(name, shapes=((4, 1, 5, 3),))


def test_the_example_fork_keeps_the_contract(repository):
    check_model(f"{repository / 'examples' / 'curved_cpd.py'}:CurvedCPD")


def test_the_contract_catches_a_padding_fault():
    class Leaky(CPD):
        def init(self, key, shape, context):
            return [0.5 + 0.1 * noise for noise in draws.normal_factors(key, shape, context.max_rank)]

    with pytest.raises(AssertionError, match="padding"):
        check_model(Leaky())


@pytest.mark.parametrize(
    ("window", "sigma", "axes"), [(3, 1.0, "all"), (5, 0.7, "all"), (7, 2.0, (0, 3)), (31, 5.0, "all")]
)
@pytest.mark.parametrize("shape", [(6, 1, 2, 9), (6, 1, 2, 70)])
def test_the_penalty_is_equations_2_to_4(window, sigma, axes, shape):
    model = CPDS(smoothness=0.3, sigma=sigma, window=window, axes=axes)
    params = random_params(model, shape)
    expected = 0.0
    for mode in range(4) if axes == "all" else axes:
        for row in range(shape[mode]):
            adjacent = [other for other in range(shape[mode]) if 0 < abs(other - row) <= (window - 1) / 2]
            if adjacent:
                kernel = [np.exp(-((row - other) ** 2) / (2 * sigma**2)) for other in adjacent]
                smoothed = np.average(params[mode][adjacent], weights=kernel, axis=0)
                expected += 0.3 * np.sum((params[mode][row] - smoothed) ** 2)
    assert jax.jit(model.penalty)(params) == pytest.approx(expected, rel=1e-5)


def test_categorical_axes_are_not_smoothed_unless_asked():
    grid = Grid({"a": ["x", "y"], "b": [1, 2], "c": [1, 2]}, categorical=["a"])
    assert CPDS().on_grid(grid).axes == (1, 2)
    assert CPDS(axes="all").on_grid(grid).axes == "all"
    assert CPDS(axes=("c", 0)).on_grid(grid).axes == (2, 0)


@pytest.mark.parametrize(
    ("levels", "ordered"),
    [
        (["s", "xl", "m", "l", "xs"], {"size": [2, 5, 3, 4, 1]}),
        ([2, 5, 3, 4, 1], ["size"]),
        ([2, 5, 3, 4, 1], ()),
    ],
)
def test_cpds_smooths_by_position_however_the_levels_are_listed(levels, ordered):
    model = CPDS(window=5).on_grid(Grid({"size": levels, "b": range(3)}, ordered=ordered))
    sizes, other = random_params(model, (5, 3))
    assert model.penalty([sizes, other]) == pytest.approx(
        float(CPDS(window=5).penalty([sizes[[4, 0, 2, 3, 1]], other])), rel=1e-5
    )


def test_baselines():
    observed = Observations.from_cells([[0, 0], [0, 1], [1, 0], [1, 1]], [1, 2, 4, 9], (40, 50))
    naive, median = predict_many(
        fit_many([Run(Naive(), observed), Run(Median(), observed)]), all_cells((40, 50))
    )
    values, counts = np.unique(naive, return_counts=True)
    np.testing.assert_allclose(values, [1, 2, 4, 9], rtol=1e-6)
    np.testing.assert_allclose(counts, 500, rtol=0.15)
    np.testing.assert_allclose(median, 3, rtol=1e-6)


def test_draws_are_independent_normals_and_keep_their_corner():
    key = jax.random.key(3)
    large = np.asarray(draws.normal(key, (2000, 8)))
    np.testing.assert_allclose(draws.normal(key, (5, 3)), large[:5, :3], atol=1e-6)
    columns = np.column_stack(
        [large, draws.normal(draws.subkey(key, 0), (2000, 8)), np.roll(large, 1, axis=0)]
    )
    np.testing.assert_allclose(columns.T @ columns / 2000, np.eye(24), atol=0.12)
    assert np.mean(large**4) == pytest.approx(3, abs=0.3)


def test_dropout_drops_its_share_and_keeps_the_mean():
    kept = draws.dropout(jax.random.key(0), jnp.ones(20_000), 0.25)
    assert np.mean(kept == 0) == pytest.approx(0.25, abs=0.02)
    assert np.mean(kept) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("cpsd", {}, "Did you mean cp"),
        ("cpds", {"smothness": 1}, "Did you mean smoothness"),
        ("cpd", {"rank": 0}, "rank must be"),
        ("cpd", {"rank": 2.5}, "rank must be"),
        ("cpds", {"smoothness": float("nan")}, "smoothness must be"),
        ("cpds", {"window": 4}, "odd"),
        ("cpds", {"axes": (7,)}, "axes must be"),
        ("neat", {"dropout": 1}, "dropout must be"),
        ("tucker", {"rank": 500}, "Lower the rank"),
        ("nowhere.py:Model", {}, "nowhere.py"),
        ("jtc.models:CDP", {}, "Did you mean CPD"),
    ],
)
def test_mistakes_are_named(name, fields, message):
    with pytest.raises(InputError, match=message):
        checks.checked(create(name, **fields), (3, 3, 3))


def test_models_with_the_same_fields_never_share_a_program():
    class Fork(CPD):
        pass

    structures = [jax.tree.structure(model) for model in (CPD(), TensorTrain(), Fork())]
    assert all(left != right for left, right in itertools.combinations(structures, 2))
