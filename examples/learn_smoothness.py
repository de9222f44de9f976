"""Learns CPD-S's λ by gradient descent through the fit, on three samples of a tensor.

python examples/learn_smoothness.py

The objective is the cross-validated squared error on the observed cells. Hidden cells only score the result.
"""

import jax
import jax.numpy as jnp
import numpy as np
import optax

import jtc
from jtc import pure
from jtc.models import CPDS
from jtc.models.link import Linked

FOLDS, FIT_STEPS, LEARNING_STEPS = 5, 300, 12
START = 100.0  # Far too smooth.

tensor = jtc.datasets.load("nas_digits")
everything = jtc.Observations.from_array(tensor.values)


@jax.jit
def fit_and_predict(log_smoothness, index, value, weight, queried):
    model = CPDS(rank=3, smoothness=jnp.exp(log_smoothness)).on_grid(tensor.grid)
    model = Linked(model)  # An F1 score lies between 0 and 1.
    # At a constant rate Adam's steps jitter, and so does their derivative.
    optimizer = optax.adam(optax.cosine_decay_schedule(0.02, FIT_STEPS), eps=0.01)
    data = index, value, weight
    params = pure.fit(
        model, jax.random.key(0), *data, shape=everything.shape, optimizer=optimizer, steps=FIT_STEPS
    )
    return pure.predict(model, params, queried)


@jax.jit
@jax.value_and_grad
def held_out_error(log_smoothness, index, value, fold_weights):
    predicted = jax.vmap(lambda weight: fit_and_predict(log_smoothness, index, value, weight, index))(
        fold_weights
    )
    return jnp.mean((predicted - value[None]) ** 2, where=fold_weights == 0)


def learn(observed):
    """The held-out error at each λ on the way."""
    fold_weights = 1.0 * (observed.folds(FOLDS, seed=0)[None] != np.arange(FOLDS)[:, None])
    log_smoothness, errors = np.log(START), {}
    for step_size in np.linspace(1, 0.1, LEARNING_STEPS):
        error, slope = held_out_error(log_smoothness, observed.index, observed.value, fold_weights)
        errors[np.exp(log_smoothness)] = float(error)
        # Only the sign: the slope is huge wherever a fit is about to tip into another optimum.
        log_smoothness -= step_size * np.sign(float(slope))
    return errors


def hidden_error(smoothness, observed):
    is_hidden = observed.averaged().find(everything.index) < 0
    data = observed.index, observed.value, observed.weight
    predicted = np.asarray(fit_and_predict(np.log(smoothness), *data, everything.index))
    return np.mean((predicted - everything.value)[is_hidden] ** 2)


def main():
    print("Seed  λ             Held-out MSE     Hidden MSE")
    for seed in range(3):
        observed = jtc.Observations.sample(tensor.values, 0.05, seed)
        errors = learn(observed)
        start, learned = next(iter(errors)), min(errors, key=errors.get)
        print(
            f"{seed:<4}  {start:.0f} → {learned:<6.2f}  {errors[start]:.4f} → {errors[learned]:.4f}  "
            f"{hidden_error(start, observed):.4f} → {hidden_error(learned, observed):.4f}"
        )


if __name__ == "__main__":
    main()
