import dataclasses
import runpy

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jtc import Observations, pure
from jtc.engine import Run, Training, fit_many
from jtc.models import CPD, CPDS, Median, create

SHAPE = (6, 7, 5)
ADAM = optax.adam(0.02)


@pytest.fixture(scope="module")
def data(smooth_tensor):
    """The last level of the first axis is never observed, so its gradient is exactly 0."""
    observed = Observations.sample(smooth_tensor[:5], 0.3, 0)
    return observed.index, jnp.asarray(observed.value), jnp.ones(len(observed))


def fit(model, data, seed=0, optimizer=ADAM, steps=30, **options):
    return pure.fit(
        model, jax.random.key(seed), *data, shape=SHAPE, optimizer=optimizer, steps=steps, **options
    )


def test_the_loss_is_equation_2_and_passes_over_cells_of_weight_0():
    factors, index = [np.array([[1.0], [2.0], [4.0]]), np.array([[3.0]])], np.array([[0, 0], [2, 0], [1, 0]])
    value, weight = np.array([2.0, 10.0, np.nan]), np.array([1.0, 0.5, 0.0])
    model = CPDS(rank=1, smoothness=0.1)
    assert pure.predict(model, factors, index).tolist() == [3, 12, 6]
    loss, gradient = jax.value_and_grad(pure.loss, 1)(model, factors, index, value, weight)
    assert float(loss) == pytest.approx(1 + 0.5 * 4 + 0.1 * (1 + 0.25 + 4))
    chex.assert_tree_all_finite(gradient)


def test_the_engine_takes_the_same_steps(data):
    model, training = create("tucker"), Training(steps=30, weight_decay=0, scaling="none", keep_losses=True)
    [trained] = fit_many([Run(model, Observations.from_cells(*data[:2], SHAPE), 7, training)])
    optimizer = optax.adam(optax.cosine_decay_schedule(0.02, 30))
    chex.assert_trees_all_close(trained.params, fit(model, data, 7, optimizer), atol=1e-4)
    assert trained.losses[:, 0].tolist() == [*range(30)] and trained.losses[-1, 1] < trained.losses[0, 1] / 5


@pytest.mark.parametrize("name", ["cpd", "cpds", "tucker", "tensor_train", "neat", "costco", "fork"])
@pytest.mark.slow
def test_gradients_through_a_fit_match_finite_differences(name, data, repository):
    model = create(f"{repository}/examples/curved_cpd.py:CurvedCPD" if name == "fork" else name)
    floats = {field: value for field, value in model.fields().items() if isinstance(value, float)}
    floats.pop("dropout", None)  # Its mask is a step function.

    def error(inputs, seed):
        fields, value, weight = inputs
        varied = dataclasses.replace(model, **fields)
        params = fit(varied, (data[0], value, weight), seed, steps=8)
        return jnp.sum(pure.predict(varied, params, np.array([[0, 1, 2], [5, 6, 4]])) ** 2)

    with jax.enable_x64(True):
        random = np.random.default_rng(0)
        inputs = jax.tree.map(lambda leaf: np.asarray(leaf, float), (floats, *data[1:]))
        direction = jax.tree.map(lambda leaf: random.normal(size=leaf.shape), inputs)
        both = jax.jit(jax.vmap(jax.value_and_grad(error), (None, 0)))
        above, below = (
            both(optax.tree.add_scale(inputs, h, direction), np.arange(2))[0] for h in (1e-8, -1e-8)
        )
        slopes = jax.vmap(optax.tree.vdot, (0, None))(both(inputs, np.arange(2))[1], direction)
        np.testing.assert_allclose(slopes, (above - below) / 2e-8, rtol=2e-3)


@pytest.mark.parametrize(
    "optimizer",
    [optax.sgd(0.005, momentum=0.5), optax.adamw(0.02), optax.lbfgs()],
    ids=["sgd", "adamw", "lbfgs"],
)
def test_any_optimiser_lowers_the_loss(optimizer, data):
    before, after = (pure.loss(CPD(), fit(CPD(), data, 0, optimizer, steps), *data) for steps in (0, 40))
    assert after < before / 4


def test_a_traced_rank_is_padded_and_never_cut(data):
    def predictions(model, **options):
        return pure.predict(model, fit(model, data, **options), data[0])

    expected = predictions(CPD(rank=2))
    with pytest.warns(UserWarning, match="max_rank"):
        np.testing.assert_allclose(jax.jit(predictions)(CPD(rank=2)), expected, atol=1e-4)
    second, fifth = jax.vmap(lambda rank: predictions(CPD(rank=rank), max_rank=4))(np.array([2, 5]))
    np.testing.assert_allclose(second, expected, atol=1e-4)
    assert np.isnan(fifth).all()


def test_a_baseline_is_not_trained(data):
    assert float(fit(Median(), data)) == pytest.approx(np.median(data[1]))


def test_the_example_learns_a_better_smoothness(repository, capsys):
    runpy.run_path(str(repository / "examples/learn_smoothness.py"), run_name="__main__")
    lines = capsys.readouterr().out.replace("→", "").splitlines()[1:]
    _, _, learned, held_out_before, held_out, hidden_before, hidden = np.loadtxt(lines).T
    assert len(lines) == 3 and all((learned > 0.1) & (learned < 20))
    assert all(held_out < 0.7 * held_out_before) and all(hidden < 0.7 * hidden_before)
