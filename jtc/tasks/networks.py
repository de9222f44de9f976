"""An architecture-search tensor: the cross-validated F1 of every dense network in a grid."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import sklearn.datasets
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

from jtc.datasets import Tensor
from jtc.errors import InputError, check_choice, check_count, check_number, check_seed
from jtc.grid import Grid
from jtc.journal import Journal

AXES = ("activation", "learning_rate", "epochs", "width", "depth")
_ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "relu": nn.relu,
    "sigmoid": nn.sigmoid,
    "tanh": nn.tanh,
}
_DATA_SETS = ("breast_cancer", "digits", "iris", "wine")


@dataclasses.dataclass(frozen=True, kw_only=True)
class NetworkTask:
    """Networks trained with Adam on a data set that scikit-learn ships. `axes` gives the levels of `AXES`."""

    dataset: str
    axes: Mapping[str, Sequence[Any]]
    folds: int = 3
    batch_size: int = 64
    seed: int = 0

    def grid(self) -> Grid:
        check_choice("data set", self.dataset, _DATA_SETS)
        check_count("folds", self.folds, least=2, most=20)
        check_count("batch_size", self.batch_size)
        check_seed(self.seed)
        for name in self.axes:
            check_choice("axis", name, AXES)
        grid = Grid({name: self.axes.get(name, ()) for name in AXES}, ordered=AXES[1:], categorical=AXES[:1])
        for activation in grid.axes["activation"]:
            check_choice("activation", activation, _ACTIVATIONS)
        for rate in grid.axes["learning_rate"]:
            check_number("learning_rate", rate, above=0)
        for name in AXES[2:]:
            for level in grid.axes[name]:
                check_count(name, level)
        return grid


def generate(task: NetworkTask, out: Path) -> Tensor:
    """Evaluates the grid and saves it at `out`. Finished networks are kept in a journal beside it."""
    grid = task.grid()
    journal_path = out.with_suffix(".journal")
    if out.suffix != ".npz":
        raise InputError(f"The output must be a .npz file, not {out}.")
    if out.exists() and not journal_path.exists():
        raise InputError(f"{out} exists already. Choose another --out, or remove it.")
    features, labels = getattr(sklearn.datasets, f"load_{task.dataset}")(return_X_y=True)
    folds = _folds(features, labels, task)
    values = np.full(grid.shape, np.nan)
    activations, rates, epochs, widths, depths = grid.axes.values()

    with Journal(journal_path, dataclasses.asdict(task)) as journal:
        for record in journal.records:
            values[tuple(np.transpose(record["cells"]))] = record["values"]
        done = int(np.isfinite(values).sum())
        with tqdm(total=grid.size, initial=done, unit="cell", desc=task.dataset) as bar:
            for a, w, d in np.ndindex(len(activations), len(widths), len(depths)):
                if np.isfinite(values[a, :, :, w, d]).all():
                    continue
                network = _Network(activations[a], widths[w], depths[d], int(labels.max()) + 1)
                scores = values[a, :, :, w, d] = _cross_validate(network, folds, rates, epochs, task)
                cells = [[a, r, e, w, d] for r, e in np.ndindex(scores.shape)]
                journal.append({"cells": cells, "values": scores.ravel().tolist()})
                bar.update(scores.size)
        description = f"{task.folds}-fold F1 of dense networks on scikit-learn's {task.dataset} data."
        tensor = Tensor(out.stem, values, grid, "NAS", description)
        tensor.save(out)
    return tensor


class _Network(nn.Module):
    activation: str
    width: int
    depth: int
    classes: int

    @nn.compact
    def __call__(self, features: jax.Array) -> jax.Array:
        for _ in range(self.depth):
            features = _ACTIVATIONS[self.activation](nn.Dense(self.width)(features))
        return nn.Dense(self.classes)(features)


class _Folds(NamedTuple):
    features: np.ndarray  # (folds, rows, features), standardised by each fold's training rows
    is_training: np.ndarray  # (folds, rows)
    labels: np.ndarray  # (rows,)


def _folds(features: np.ndarray, labels: np.ndarray, task: NetworkTask) -> _Folds:
    splits = StratifiedKFold(task.folds, shuffle=True, random_state=task.seed).split(features, labels)
    is_training = np.stack([np.isin(np.arange(len(labels)), training) for training, _ in splits])
    scaled = [StandardScaler().fit(features[rows]).transform(features) for rows in is_training]
    return _Folds(np.stack(scaled).astype(np.float32), is_training, labels)


def _cross_validate(
    network: _Network, folds: _Folds, rates: Sequence[float], epochs: Sequence[int], task: NetworkTask
) -> np.ndarray:
    """Mean F1 by (rate, epochs). Rates and folds are one batch; epochs are checkpoints of one training."""
    random = np.random.default_rng(task.seed)
    # Folds differ by a row or so, and a batch needs one shape: each epoch drops the remainder.
    rows = int(folds.is_training.sum(axis=1).min())
    size = min(task.batch_size, rows)
    batches = np.array(
        [
            [
                random.permutation(np.flatnonzero(training))[: rows - rows % size]
                for training in folds.is_training
            ]
            for _ in range(max(epochs))
        ]
    ).reshape(max(epochs), task.folds, -1, size)
    start = _initial_weights(network, folds.features.shape[2], random)
    predicted = np.asarray(
        _train(network, start, np.array(rates, np.float32), batches, folds.features, folds.labels)
    )

    average = "binary" if network.classes == 2 else "weighted"
    scores = np.empty((len(rates), len(epochs), task.folds))
    for rate, epoch, fold in np.ndindex(scores.shape):
        test = ~folds.is_training[fold]
        guesses = predicted[rate, fold, epochs[epoch] - 1, test]
        scores[rate, epoch, fold] = f1_score(folds.labels[test], guesses, average=average, zero_division=0)
    return scores.mean(axis=2)


def _initial_weights(network: _Network, inputs: int, random: np.random.Generator) -> Any:
    """LeCun-normal weights, drawn on the host: `network.init` takes longer to compile than to train."""
    sizes = itertools.pairwise([inputs, *[network.width] * network.depth, network.classes])
    return {
        f"Dense_{layer}": {
            "kernel": random.normal(0, fan_in**-0.5, (fan_in, fan_out)).astype(np.float32),
            "bias": np.zeros(fan_out, np.float32),
        }
        for layer, (fan_in, fan_out) in enumerate(sizes)
    }


@functools.partial(jax.jit, static_argnums=0)
def _train(network: _Network, start: Any, rates: Any, batches: Any, features: Any, labels: Any) -> jax.Array:
    """Each row's predicted class after each epoch: (rates, folds, epochs, rows)."""

    def train_one(rate: jax.Array, batches: jax.Array, features: jax.Array) -> jax.Array:
        optimiser = optax.adam(rate)

        def logits(params: Any, rows: Any) -> Any:
            return network.apply({"params": params}, features[rows])

        def loss(params: Any, rows: jax.Array) -> jax.Array:
            return optax.softmax_cross_entropy_with_integer_labels(logits(params, rows), labels[rows]).mean()

        def step(state: Any, rows: jax.Array) -> tuple[Any, None]:
            updates, moments = optimiser.update(jax.grad(loss)(state[0], rows), state[1])
            return (optax.apply_updates(state[0], updates), moments), None

        def epoch(state: Any, batches: jax.Array) -> tuple[Any, jax.Array]:
            state, _ = jax.lax.scan(step, state, batches)
            return state, jnp.argmax(logits(state[0], slice(None)), axis=1)

        return jax.lax.scan(epoch, (start, optimiser.init(start)), batches)[1]

    over_folds = jax.vmap(train_one, in_axes=(None, 1, 0))
    return jax.vmap(over_folds, in_axes=(0, None, None))(rates, batches, features)
