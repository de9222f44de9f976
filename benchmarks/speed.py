"""Member-steps per second of CPD-S, beside an eager PyTorch loop with the same loss, optimiser and steps.

python benchmarks/speed.py    (needs the `benchmark` extra)
"""

import math
import time

import numpy as np
import torch

from jtc import Observations, datasets
from jtc.cli import use_every_core
from jtc.engine import Run, Training, fit_many
from jtc.models import CPDS

MEMBERS, TORCH_MEMBERS, ROUNDS = 768, 3, 3


def torch_fit(run: Run, start: list[np.ndarray]) -> list[np.ndarray]:
    model, observed, settings = run.model, run.observations, run.training.for_model(run.model)
    factors = [torch.tensor(factor, requires_grad=True) for factor in start]
    index = torch.tensor(observed.index.T, dtype=torch.long)
    target = torch.tensor(observed.value / np.abs(observed.value).max(), dtype=torch.float32)
    roughness = {}
    for mode in model.axes:
        adjacent = np.eye(len(start[mode]), k=1) + np.eye(len(start[mode]), k=-1)
        difference = np.eye(len(adjacent)) - adjacent / adjacent.sum(axis=1, keepdims=True)
        roughness[mode] = torch.tensor(difference, dtype=torch.float32)
    # Adam's weight_decay is the gradient of half the summed squares.
    optimiser = torch.optim.Adam(factors, settings.learning_rate, weight_decay=2 * settings.weight_decay)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, settings.steps)
    for _ in range(settings.steps):
        optimiser.zero_grad()
        first, *others = (factor[levels] for factor, levels in zip(factors, index, strict=True))
        error = (math.prod(others, start=first).sum(dim=1) - target).square().sum()
        penalty = sum((matrix @ factors[mode]).square().sum() for mode, matrix in roughness.items())
        (error + model.smoothness * penalty).backward()
        optimiser.step()
        schedule.step()
    return [factor.detach().numpy() for factor in factors]


def seconds(function, *arguments) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def main() -> None:
    use_every_core()
    tensor = datasets.load("FCNN_Spambase_905_50")
    model = CPDS(rank=5).on_grid(tensor.grid)
    runs = [Run(model, Observations.sample(tensor.values, 0.05, seed), seed) for seed in range(MEMBERS)]
    steps = Training().for_model(model).steps
    cold = seconds(fit_many, runs)

    random = np.random.default_rng(0)
    start = [random.normal(0.7, 0.07, (length, 5)).astype(np.float32) for length in tensor.grid.shape]
    [ours] = fit_many([Run(model, runs[0].observations, start=start)])
    gap = max(np.abs(a - b).max() for a, b in zip(ours.params, torch_fit(runs[0], start), strict=True))
    print(f"From one start, the trained factors of the two differ by at most {gap:.1e}.")

    # Rounds alternate, and each side keeps its best, so that a busy moment favours neither.
    best = {"jtc": math.inf, 1: math.inf, 2: math.inf}
    for _ in range(ROUNDS):
        best["jtc"] = min(best["jtc"], seconds(fit_many, runs) / MEMBERS)
        for threads in (1, 2):
            torch.set_num_threads(threads)
            best[threads] = min(
                best[threads], *(seconds(torch_fit, run, start) for run in runs[:TORCH_MEMBERS])
            )
    for threads in (1, 2):
        print(f"PyTorch, {threads} thread(s): {1e6 * best[threads] / steps:.0f} µs a member-step")
    print(f"jtc, {MEMBERS} members: {1e6 * best['jtc'] / steps:.2f} µs a member-step")
    print(f"Compile time: {cold - MEMBERS * best['jtc']:.1f} s")
    print(f"Ratio: {min(best[1], best[2]) / best['jtc']:.0f} (target: 150)")


if __name__ == "__main__":
    main()
