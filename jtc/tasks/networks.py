"""An architecture-search tensor: the cross-validated F1 of every dense network in a grid."""

import collections
import functools
import itertools
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import joblib
import numpy as np
import optax
from sklearn.metrics import f1_score

from jtc import backend
from jtc.errors import check_choice, check_count, check_number
from jtc.grid import levels
from jtc.grid.grid import Cell, Grid
from jtc.tasks import samples
from jtc.tasks.generation import Task, checked_settings
from jtc.trials.evaluation import as_finished
from jtc.trials.trial import Trial

# In the order of the tensor's axes.
_DEFAULTS: dict[str, Any] = {
    "scaler": "standard",
    "activation": "relu",
    "learning_rate": 0.001,
    "epochs": 10,
    "batch_size": 64,
    "width": 64,
    "depth": 1,
}
_LIMITS = {"epochs": 1000, "batch_size": math.inf, "width": 10_000, "depth": 100}
_ACTIVATIONS: dict[str, Any] = {"relu": jax.nn.relu, "sigmoid": jax.nn.sigmoid, "tanh": jax.nn.tanh}


class NetworkTask(Task):
    """A grid of dense classifiers, trained with Adam and scored by cross-validated F1, for `generate`.

    `dataset`, `target`, `drop`, `positive`, `folds` and `seed` are as in `EstimatorTask`.

    Args:
      axes: the levels of any of `scaler` (by default "standard"), `activation` ("relu", or "sigmoid" or
        "tanh"), `learning_rate` (0.001), `epochs` (10), `batch_size` (64), `width` (64) and `depth` (1).
      fixed: such settings that do not vary.
    """

    kind = "NAS"
    bounds = (0, 1)

    def __init__(
        self,
        *,
        dataset: str | os.PathLike[str],
        axes: Mapping[str, Sequence[Any]],
        fixed: Mapping[str, Any] | None = None,
        target: str = "",
        drop: Sequence[str] = (),
        positive: Any = "",
        folds: int = 3,
        seed: int = 0,
    ) -> None:
        grid, fixed = checked_settings(axes, fixed, [*_DEFAULTS], "a network")
        given = grid.axes
        self._fixed = {name: fixed.get(name, usual) for name, usual in _DEFAULTS.items() if name not in given}
        for name in _DEFAULTS:
            for level in given.get(name) or [self._fixed[name]]:
                _check_level(name, level)
        self.grid = Grid.from_modes(sorted(grid.modes, key=lambda axis: [*_DEFAULTS].index(axis.name)))
        self._most_epochs = max(given.get("epochs") or [self._fixed["epochs"]])
        self._samples = samples.load(dataset, target, drop, positive, classify=True)
        self._splits, self._seed = self._samples.splits(folds, seed, stratified=True), seed
        self.description = f"{folds}-fold F1 of dense networks on {self._samples.describe()}."
        fixed, data = levels.encode(self._fixed), self._samples.checksum()
        self.job = {"fixed": fixed, "data": data, "folds": folds, "seed": seed}

    def results(self, cells: Sequence[Cell], n_jobs: int | None) -> Iterator[Trial]:
        """`cells` that differ only in learning rate and epochs train as a batch, so `n_jobs` is unused."""
        groups: dict[tuple[Any, ...], dict[Cell, dict[str, Any]]] = collections.defaultdict(dict)
        for cell in sorted(cells):
            settings = self._fixed | self.grid.params(cell)
            shared = tuple(settings[name] for name in _DEFAULTS if name not in ("learning_rate", "epochs"))
            groups[shared][cell] = settings
        for finished in as_finished(map(joblib.delayed(self._attempt), groups.values()), n_jobs):
            yield from finished

    def _attempt(self, group: Mapping[Cell, Mapping[str, Any]]) -> list[Trial]:
        try:
            return list(map(Trial.ended, group, self._cross_validate(list(group.values()))))
        except (MemoryError, jax.errors.JaxRuntimeError) as error:
            return [Trial.ended(cell, math.nan, f"{type(error).__name__}: {error}") for cell in group]

    def _cross_validate(self, group: Sequence[Mapping[str, Any]]) -> list[float]:
        """Rates and folds are one batch; epochs are checkpoints of one training."""
        shared, labels, classes = group[0], self._samples.target, len(self._samples.classes)
        rates = sorted({settings["learning_rate"] for settings in group})
        features, random = self._features(shared["scaler"]), np.random.default_rng(self._seed)
        epochs = max(settings["epochs"] for settings in group)
        batches = self._batches(shared["batch_size"], random)[:epochs]
        start = _initial_layers([features.shape[2], *[shared["width"]] * shared["depth"], classes], random)
        backend.start()
        with jax.enable_x64(False):  # The same scores whatever precision the user has set.
            trained = _train(shared["activation"], start, jnp.float32(rates), batches, features, labels)
        predicted = np.asarray(trained)
        f1 = functools.partial(f1_score, average="binary" if classes == 2 else "weighted", zero_division=0)

        def score(settings: Mapping[str, Any]) -> float:
            guesses = predicted[rates.index(settings["learning_rate"]), :, settings["epochs"] - 1]
            by_fold = zip(self._splits, guesses, strict=True)
            return float(np.mean([f1(labels[test], guess[test]) for (_, test), guess in by_fold]))

        return list(map(score, group))

    def _features(self, scaler: str | None) -> np.ndarray:
        """(folds, rows, features), encoded and scaled as each fold's training rows decide."""
        steps = [*self._samples.encoding(), *samples.scaler(scaler)]
        raw, by_fold = self._samples.features, []
        for training, _ in self._splits:
            transformed = raw
            for _, step in steps:
                transformed = step.fit(transformed[training]).transform(transformed)
            by_fold.append(transformed)
        # A fold that lacks a rare category has fewer columns.
        width = max(fold.shape[1] for fold in by_fold)
        return np.array([np.pad(fold, ((0, 0), (0, width - fold.shape[1]))) for fold in by_fold], np.float32)

    def _batches(self, batch_size: int, random: np.random.Generator) -> np.ndarray:
        """(epochs, folds, steps, rows), for the grid's most epochs, so that a cell's draws never change."""
        # Folds differ by a row or so, and a batch needs one shape: each epoch drops the remainder.
        rows = min(len(training) for training, _ in self._splits)
        size = min(batch_size, rows)
        orders = [
            [random.permutation(training)[: rows - rows % size] for training, _ in self._splits]
            for _ in range(self._most_epochs)
        ]
        return np.array(orders).reshape(self._most_epochs, len(self._splits), -1, size)


def _check_level(name: str, level: Any) -> None:
    if name == "scaler":
        samples.scaler(level)
    elif name == "activation":
        check_choice(name, level, _ACTIVATIONS)
    elif name == "learning_rate":
        check_number(name, level, above=0)
    else:
        check_count(name, level, most=_LIMITS[name])


def _initial_layers(sizes: Sequence[int], random: np.random.Generator) -> list[tuple[Any, Any]]:
    """LeCun-normal weights and zero biases. On the host, since JAX's generator is slow to compile."""
    shapes = itertools.pairwise(sizes)
    return [(random.normal(0, n**-0.5, (n, m)).astype("f"), np.zeros((1, m), "f")) for n, m in shapes]


@functools.partial(jax.jit, static_argnums=0)
def _train(activation: str, start: Any, rates: Any, batches: Any, features: Any, labels: Any) -> jax.Array:
    """Each row's predicted class after each epoch: (rates, folds, epochs, rows)."""

    def train_one(rate: jax.Array, batches: jax.Array, features: jax.Array) -> jax.Array:
        optimiser = optax.adam(rate)

        def logits(params: Any, rows: Any) -> Any:
            hidden = features[rows]
            for weights, biases in params[:-1]:
                hidden = _ACTIVATIONS[activation](hidden @ weights + biases)
            return hidden @ params[-1][0] + params[-1][1]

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
