"""The five trained models in plain PyTorch, with jtc's parameters, loss, optimiser and schedule."""

import math

import jax
import numpy as np
import torch
import torch.nn.functional as F

from jtc.engine import Run, Training, fit_many
from jtc.engine.run import Scale
from jtc.models.registry import name_of


def rows(factors, index):
    return [factor[levels] for factor, levels in zip(factors, index, strict=True)]


def cpds(model, params, index):
    first, *others = rows(params, index)
    return math.prod(others, start=first).sum(dim=1)


def tensor_train(model, params, index):
    vector, *matrices, last = rows(params, index)
    for matrix in matrices:
        vector = torch.bmm(vector[:, None], matrix)[:, 0]
    return (vector * last).sum(dim=1)


def tucker(model, params, index):
    first, *others = F.dropout(torch.stack(rows(params["factors"], index)), model.dropout)
    rest = first @ params["core"].reshape(model.rank, -1)
    for embedding in others:
        rest = torch.bmm(embedding[:, None], rest.reshape(len(rest), model.rank, -1))[:, 0]
    return rest[:, 0]


def neat(model, params, index):
    embeddings = torch.stack(rows(params["factors"], index), dim=2)
    embeddings = embeddings * torch.rsqrt(embeddings.square().sum(dim=2, keepdim=True) + 1e-6)
    hidden = F.relu(torch.einsum("ckn,knw->ckw", embeddings, params["hidden"]) + params["hidden_bias"])
    return F.dropout((hidden * params["output"]).sum(dim=2), model.dropout).sum(dim=1) + params["bias"]


def costco(model, params, index):
    hidden = F.relu(
        torch.stack(rows(params["factors"], index), dim=2) @ params["across_modes"]
        + params["across_modes_bias"]
    )
    hidden = F.relu(hidden.flatten(1) @ params["across_rank"].flatten(0, 1) + params["across_rank_bias"])
    first, last = params["dense"]["params"].values()
    return (F.relu(hidden @ first["kernel"] + first["bias"]) @ last["kernel"] + last["bias"])[:, 0]


def start_of(run: Run):
    """jtc's initial parameters, without padding."""
    [fit] = fit_many([Run(run.model, run.observations, run.seed, Training(steps=1, learning_rate=1e-12))])
    if name_of(run.model) in ("cpds", "tensor_train"):
        return [factor[(slice(None), *[slice(run.model.rank)] * (factor.ndim - 1))] for factor in fit.params]
    return fit.params


def fit(runs: list[Run], start):
    """Trains from `start`: one run eagerly, or several of one model under `torch.func.vmap`."""
    model, settings = runs[0].model, runs[0].training.for_model(runs[0].model)
    predict, roughness = globals()[name_of(model)], {}
    for mode in getattr(model, "axes", ()):
        adjacent = np.eye(len(start[mode]), k=1) + np.eye(len(start[mode]), k=-1)
        roughness[mode] = torch.tensor(
            np.eye(len(adjacent)) - adjacent / adjacent.sum(axis=1, keepdims=True)
        ).float()

    def loss(params, index, target):
        error = (predict(model, params, index) - target).square().sum()
        return error + sum(
            model.smoothness * (matrix @ params[mode]).square().sum() for mode, matrix in roughness.items()
        )

    def batched(arrays, dtype):
        return torch.tensor(np.array(arrays if len(runs) > 1 else arrays[0]), dtype=dtype)

    scales = [Scale.of(run.observations.value, settings.scaling) for run in runs]
    target = batched(
        [
            (run.observations.value - scale.offset) / scale.unit
            for run, scale in zip(runs, scales, strict=True)
        ],
        torch.float32,
    )
    index = batched([run.observations.index.T for run in runs], torch.long)
    params = jax.tree.map(lambda leaf: batched([leaf] * len(runs), torch.float32).requires_grad_(), start)
    total = (
        loss if len(runs) == 1 else lambda *batch: torch.func.vmap(loss, randomness="different")(*batch).sum()
    )

    # Adam's weight_decay is the gradient of half the summed squares.
    optimiser = torch.optim.Adam(
        jax.tree.leaves(params), settings.learning_rate, weight_decay=2 * settings.weight_decay
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, settings.steps)
    for _ in range(settings.steps):
        optimiser.zero_grad()
        total(params, index, target).backward()
        optimiser.step()
        schedule.step()
    return jax.tree.map(lambda leaf: leaf.detach().numpy(), params)
