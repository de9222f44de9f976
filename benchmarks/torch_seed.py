"""One seed of `nas_cpds` as a plain PyTorch script, for scale.py. It imports neither JAX nor jtc.

It trains CPD-S at three ranks with jtc's loss, link and schedule, and scores them and their median.
"""

import math
from pathlib import Path

import numpy as np
import torch

RANKS, STEPS, SMOOTHNESS, FRACTION = (1, 3, 5), 600, 0.5, 0.05
SMOOTHED_AXES = (1, 2, 3, 4)  # The ordered ones.


def predict(factors, index):
    first, *others = (factor[levels] for factor, levels in zip(factors, index, strict=True))
    return torch.sigmoid(4 * math.prod(others, start=first).sum(dim=1))


def roughness(levels):
    adjacent = torch.tensor(np.eye(levels, k=1) + np.eye(levels, k=-1)).float()
    return torch.eye(levels) - adjacent / adjacent.sum(dim=1, keepdim=True)


def fit(shape, rank, index, target):
    start = torch.logit(target.mean()).item() / 4
    magnitude = (target - target.mean() + start).abs().mean().item()
    factors = [(magnitude / rank) ** (1 / len(shape)) * (1 + 0.1 * torch.randn(size, rank)) for size in shape]
    factors[0] *= math.copysign(1, start)
    matrices = {axis: roughness(shape[axis]) for axis in SMOOTHED_AXES}
    optimiser = torch.optim.Adam([factor.requires_grad_() for factor in factors], 0.02, weight_decay=0.002)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        optimiser.zero_grad()
        penalty = sum((matrix @ factors[axis]).square().sum() for axis, matrix in matrices.items())
        ((predict(factors, index) - target).square().sum() + SMOOTHNESS * penalty).backward()
        optimiser.step()
        schedule.step()
    return [factor.detach() for factor in factors]


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)  # More threads do not help arrays this small.
    values = torch.tensor(np.load(Path(__file__).parents[1] / "data/nas_digits.npz")["values"]).float()
    cells = torch.tensor(np.indices(values.shape).reshape(values.ndim, -1))[:, torch.randperm(values.numel())]
    seen, hidden = cells.tensor_split([round(FRACTION * values.numel())], dim=1)
    members = [predict(fit(values.shape, rank, seen, values[*seen]), hidden) for rank in RANKS]
    for predicted in (*members, torch.stack(members).median(dim=0).values):
        print(f"{(predicted - values[*hidden]).abs().mean():.4f}")
