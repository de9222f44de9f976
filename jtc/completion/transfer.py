"""Transfer: earlier tensors on the same grid, joined to the new one along a dataset mode."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from jtc.bayes.scales import winsorised
from jtc.completion import inputs
from jtc.errors import InputError
from jtc.grid import Grid
from jtc.observations import Observations, stack, unstack


def read(history: Sequence[Any], grid: Grid) -> list[Observations]:
    slices = []
    for number, earlier in enumerate(history):
        try:
            slices.append(inputs.observations(earlier, grid).averaged())
        except InputError as error:
            raise InputError(
                f"history is a list of tensors on one grid. In history[{number}]: {error}"
            ) from error
    return slices


def join(cells: Observations, history: Sequence[Observations]) -> Observations | None:
    """`cells` as slice 0 of a stack. History in other units is brought to the scale of `cells`."""
    # A constant says nothing of a cell.
    history = [_winsorised(past) for past in history if np.ptp(past.value)]
    if not history:
        return None
    values = [tensor.value for tensor in (_winsorised(cells), *history)]
    centres, spreads = np.array([[each.mean(), each.std()] for each in values]).T
    usual = np.median(spreads[1:])
    spreads[0] = spreads[0] or usual
    # In the same units, history also tells how high and how spread the values tend to be. A few cells do not.
    pooled = np.concatenate(values[1:])
    nearby = np.ptp(centres) < 12 * usual and pooled.min() - usual < centres[0] < pooled.max() + usual
    if not (nearby and spreads.max() < 6 * usual and spreads[0] > usual / 30):
        history = [
            dataclasses.replace(past, value=centres[0] + spreads[0] * _standardised(past)) for past in history
        ]
    return stack([cells, *history])


def join_logarithms(cells: Observations, history: Sequence[Observations]) -> Observations | None:
    """As `join`, on a log scale."""
    for number, past in enumerate(history):
        if past.value.min() <= 0:
            cell = tuple(past.index[past.value.argmin()].tolist())
            raise InputError(
                f"scale='log' needs positive values, but cell {cell} of history[{number}] is not."
            )
    first, *others = (dataclasses.replace(tensor, value=np.log(tensor.value)) for tensor in (cells, *history))
    joined = join(first, others)
    return joined and dataclasses.replace(
        joined, value=np.concatenate([cells.value, np.exp(joined.value[len(cells) :])])
    )


def odds(stacked: Observations) -> float:
    """The prior odds that the stack predicts better than the new tensor alone, whose few cells cannot tell.

    They rise with how well each slice correlates with the main effects of the other slices.
    """
    values = np.concatenate([_standardised(_winsorised(tensor)) for tensor in unstack(stacked)])
    predicted = np.zeros(len(values))
    for levels, length in zip(stacked.index.T[1:], stacked.shape[1:], strict=True):
        codes = stacked.index[:, 0].astype(np.int64) * length + levels
        level_in_slice = np.unique(codes, return_inverse=True)[1]
        total, count = (
            np.bincount(levels, w)[levels] - np.bincount(level_in_slice, w)[level_in_slice]
            for w in (values, None)
        )
        predicted += total / (count + 1)
    correlation = predicted @ values / (np.linalg.norm(predicted) * np.linalg.norm(values) or 1)
    evidence = len(values) - np.bincount(stacked.index[:, 0]).max()
    expected = (evidence * correlation + 5 * 0.4) / (evidence + 5)
    return float(np.clip(max(expected, 0) ** 2 / 0.3**2, 0.05, 4))


def _winsorised(cells: Observations) -> Observations:
    return dataclasses.replace(cells, value=winsorised(cells.value))


def _standardised(cells: Observations) -> np.ndarray:
    return (cells.value - cells.value.mean()) / (cells.value.std() or 1)
