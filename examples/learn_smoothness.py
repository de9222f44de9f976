"""Learns CPD-S's λ by gradient descent through the fit.

python examples/learn_smoothness.py

The objective is the cross-validated error on the observed cells. Hidden cells only score the result.
"""

import jax
import jax.numpy as jnp
import numpy as np
import optax

import jtc
from jtc import pure
from jtc.models import CPDS
from jtc.models.link import Linked

FOLDS, STEPS = 5, 300

tensor = jtc.datasets.load("nas_digits")
observed = jtc.Observations.sample(tensor.values, 0.05, seed=0)
everything = jtc.Observations.from_array(tensor.values)
is_hidden = observed.averaged().find(everything.index) < 0
fold_weights = 1.0 * (observed.folds(FOLDS, seed=0)[None] != np.arange(FOLDS)[:, None])


def fit_and_predict(log_smoothness, weight, index):
    model = CPDS(rank=3, smoothness=jnp.exp(log_smoothness)).on_grid(tensor.grid)
    model = Linked(model)  # An F1 score lies between 0 and 1.
    # With the default eps of 1e-8, Adam's steps jitter, and so does their derivative.
    optimizer = optax.adam(optax.cosine_decay_schedule(0.02, STEPS), eps=0.01)
    data = observed.index, observed.value, weight
    params = pure.fit(model, jax.random.key(0), *data, shape=observed.shape, optimizer=optimizer, steps=STEPS)
    return pure.predict(model, params, index)


@jax.jit
@jax.value_and_grad
def held_out_error(log_smoothness):
    predicted = jax.vmap(fit_and_predict, (None, 0, None))(log_smoothness, fold_weights, observed.index)
    return jnp.sum((1 - fold_weights) * jnp.abs(predicted - observed.value[None])) / len(observed)


@jax.jit
def hidden_error(log_smoothness):
    predicted = fit_and_predict(log_smoothness, observed.weight, everything.index[is_hidden])
    return jnp.mean(jnp.abs(predicted - everything.value[is_hidden]))


def main():
    outer, log_smoothness = optax.adam(0.3), jnp.log(20.0)
    state = outer.init(log_smoothness)
    for step in range(31):
        error, gradient = held_out_error(log_smoothness)
        if step % 5 == 0:
            smoothness, hidden = jnp.exp(log_smoothness), hidden_error(log_smoothness)
            print(f"λ {smoothness:7.3f}  held out {error:.4f}  hidden {hidden:.4f}")
        update, state = outer.update(gradient, state)
        log_smoothness += update


if __name__ == "__main__":
    main()
