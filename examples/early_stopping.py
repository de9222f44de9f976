"""Tunes a small network on the digits, with and without stopping, and times each to the same score.

python examples/early_stopping.py [SEEDS]
"""

import sys
import time

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import jtc

EPOCHS, FULL_RUNS = 32, 12
SPACE = {
    "rate": jtc.Float(1e-5, 0.1, log=True),
    "decay": jtc.Float(1e-6, 10, log=True),
    "width": [32, 64, 128, 256],
    "batch": [16, 32, 64],
}
pixels, digits = load_digits(return_X_y=True)
X, X_valid, y, y_valid = train_test_split(pixels / 16, digits, random_state=0)


def train(params):
    network = MLPClassifier(
        [params["width"]] * 2,
        learning_rate_init=params["rate"],
        alpha=params["decay"],
        batch_size=params["batch"],
        random_state=0,
    )
    for _ in range(EPOCHS):
        network.partial_fit(X, y, classes=range(10))
        yield log_loss(y_valid, network.predict_proba(X_valid))


def tune(seed, stops):
    """The seconds so far and the loss, after each run that finished."""
    start, finished = time.perf_counter(), []

    def timed(params):
        for epoch, loss in enumerate(train(params), start=1):
            if epoch == EPOCHS:
                finished.append((time.perf_counter() - start, loss))
            yield loss

    options = {"maximize": False, "seed": seed, "progress": False}
    if stops:
        jtc.optimize(timed, SPACE, max_cost=FULL_RUNS, steps=EPOCHS, **options)
    else:
        jtc.optimize(lambda params: [*timed(params)][-1], SPACE, FULL_RUNS, **options)
    return np.array(finished)


for seed in range(int(sys.argv[1]) if sys.argv[1:] else 3):
    both = {"with stopping": tune(seed, True), "without": tune(seed, False)}
    goal = max(runs[:, 1].min() for runs in both.values())
    for name, runs in both.items():
        seconds = runs[runs[:, 1] <= goal][0, 0]
        print(f"Seed {seed}, {name}: {goal:.3f} after {seconds:.0f} s. Its best: {runs[:, 1].min():.3f}")
