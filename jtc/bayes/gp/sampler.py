"""The Gaussian process's part of a completion: a burn-in that cross-validates, and then the samples."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jtc.bayes.data import Data
from jtc.bayes.gp import priors
from jtc.bayes.gp.chains import Chains, advance
from jtc.bayes.gp.process import GaussianProcess, KernelSamples

MAX_CELLS, MAX_LEVELS = 2500, 512
_STEPS = 20
# Each round ends in a sample. A chain's fold is held out of the first rounds, and joins for the last.
_BURN_IN_STRIDES, _HELD_OUT_ROUNDS, _FINAL_ROUNDS = (0.2, 0.1), 3, 5
ROUNDS = len(_BURN_IN_STRIDES) + _HELD_OUT_ROUNDS + _FINAL_ROUNDS
_FEW_CELLS = 1000  # A sample costs cells³, so with more only a few rounds end in one.
_FEW_ROUNDS = (2, ROUNDS - _FINAL_ROUNDS - 1, ROUNDS - 3, ROUNDS - 1)


class Sampled(NamedTuple):
    samples: KernelSamples
    held_out: np.ndarray  # (samples, cells): predictions of each cell by a kernel that never saw it.
    outlier_chance: np.ndarray  # Of each cell.
    chains: Chains


def suits(data: Data) -> bool:
    return len(data.target) <= MAX_CELLS and sum(data.shape) <= MAX_LEVELS


def sample(
    problems: Sequence[tuple[Data, np.random.Generator, priors.Prior]],
    progress: Callable[[], object],
    is_brief: bool = False,
) -> list[Sampled]:
    """`progress` is called after each of the `ROUNDS`. A brief run suits a prior with few latents."""
    every = [Chains(*problem) for problem in problems]
    held_out: list[list[np.ndarray]] = [[] for _ in every]
    final: list[list[GaussianProcess]] = [[] for _ in every]
    for number in range(ROUNDS if every else 0):
        is_burn_in, is_final = number < len(_BURN_IN_STRIDES), number >= ROUNDS - _FINAL_ROUNDS
        seen = [chains.data.training() | is_final for chains in every]
        advance(
            every, seen, _STEPS // 2 if is_brief else _STEPS, _BURN_IN_STRIDES[number] if is_burn_in else 0.0
        )
        for chains, predictions, kept in zip(every, held_out, final, strict=True):
            data = chains.data
            if (is_brief or len(data.target) > _FEW_CELLS) and number not in _FEW_ROUNDS:
                continue
            processes = chains.processes()
            # Before the kernel fits, every cell on a cliff would look like an outlier.
            chains.redraw_cells(processes, with_noise=not is_burn_in)
            if is_final:  # A copy drops its Cholesky factor, of which many problems would hold too many.
                kept += processes if len(every) == 1 else map(dataclasses.replace, processes)
            elif not is_burn_in:
                by_chain = np.array([process.warp.invert(process.left_out()[0]) for process in processes])
                predictions.append(by_chain[data.fold, np.arange(len(data.fold))])
        progress()
    return [
        Sampled(KernelSamples(kept), np.array(predictions), outlier_chance(kept), chains)
        for chains, predictions, kept in zip(every, held_out, final, strict=True)
    ]


def outlier_chance(processes: Sequence[GaussianProcess]) -> np.ndarray:
    return np.mean([process.outlier_variance for process in processes], axis=0) / priors.OUTLIER_VARIANCE
