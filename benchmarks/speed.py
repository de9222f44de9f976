"""Member-steps per second, beside PyTorch with the same loss, optimiser and steps.

python benchmarks/speed.py [cpds tensor_train tucker neat costco]    (needs the `benchmark` extra)
"""

import dataclasses
import math
import sys
import time

import jax
import numpy as np
import torch
import torch_models

from jtc import Observations, datasets
from jtc.backend import use_every_core
from jtc.engine import Run, Training, fit_many
from jtc.models import CPDS, CoSTCo, NeAT, TensorTrain, TuckER
from jtc.report.tables import markdown

ROUNDS = 2
# Each model, with the size of its batch.
MODELS = {
    "cpds": (CPDS(rank=5), 768),
    "tensor_train": (TensorTrain(), 256),
    "tucker": (TuckER(), 256),
    "neat": (NeAT(), 64),
    "costco": (CoSTCo(), 64),
}


def seconds(function, *arguments) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def gap(run: Run, start) -> float:
    """The largest difference in the parameters after 20 steps from one start, without dropout."""
    model = dataclasses.replace(run.model, **{"dropout": 0.0} if hasattr(run.model, "dropout") else {})
    short = Run(model, run.observations, training=Training(steps=20), start=start)
    both = jax.tree.leaves(fit_many([short])[0].params), jax.tree.leaves(torch_models.fit([short], start))
    return max(np.abs(ours - theirs).max() for ours, theirs in zip(*both, strict=True))


def operations(run: Run, start) -> float:
    """Of one member's gradient, as XLA counts them."""
    cells = run.observations

    def loss(params):
        return ((jax.vmap(run.model.predict, (None, 0))(params, cells.index) - cells.value) ** 2).mean()

    return jax.jit(jax.grad(loss)).lower(start).compile().cost_analysis()["flops"]


def peak() -> float:
    """Operations a second in a large product of matrices, on every core."""
    matrix = np.ones((2048, 2048), np.float32)
    return 2 * 2048**3 / min(seconds(np.matmul, matrix, matrix) for _ in range(5))


def measure(name: str) -> list[str]:
    tensor, (model, members) = datasets.load("FCNN_Spambase_905_50"), MODELS[name]
    model = model.on_grid(tensor.grid)
    runs = [Run(model, Observations.sample(tensor.values, 0.05, seed), seed) for seed in range(members)]
    cold, start = seconds(fit_many, runs), torch_models.start_of(runs[0])
    steps = Training().for_model(model).steps
    brief = [dataclasses.replace(run, training=Training(steps=steps // 20)) for run in runs]

    # Rounds alternate, and each side keeps its best time and thread count, so a busy moment favours neither.
    ours = eager = vmapped = math.inf
    for _ in range(ROUNDS):
        ours = min(ours, seconds(fit_many, runs) / members / steps)
        for threads in (1, 2):
            torch.set_num_threads(threads)
            eager = min(eager, seconds(torch_models.fit, runs[:1], start) / steps)
            vmapped = min(vmapped, seconds(torch_models.fit, brief, start) / members / (steps // 20))
    compiling = cold - ours * members * steps
    times = [f"{1e6 * duration:.1f}" for duration in (ours, eager, vmapped)]
    return [
        name,
        *times,
        f"{eager / ours:.0f}",
        f"{vmapped / ours:.1f}",
        f"{operations(runs[0], start) / ours / peak():.0%}",
        f"{compiling:.1f} s",
        f"{gap(runs[0], start):.0e}",
    ]


if __name__ == "__main__":
    use_every_core()
    header = ["Model", "jtc, µs", "Eager, µs", "`vmap`, µs", "Over eager", "Over `vmap`", "Of peak"]
    header += ["Compile", "Gap"]
    print(markdown(header, map(measure, sys.argv[1:] or MODELS)))
