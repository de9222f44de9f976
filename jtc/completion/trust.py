"""How far a completion's predictions of the unobserved cells can be trusted."""

import dataclasses
from typing import Any, Self

import numpy as np

from jtc.errors import listing
from jtc.grid import Grid
from jtc.grid.levels import is_inactive
from jtc.observations import Observations

_LEAST_CELLS, _STANDARD_ERRORS, _LEAST_GAIN = 8, 2.0, 0.02
_RANK_STANDARD_ERRORS = 2.5  # More, since it is a second chance to find a signal.
_SHOWN = 8


@dataclasses.dataclass(frozen=True)
class Trust:
    """What `Completion.trust` gives. Print it for a verdict.

    Attributes:
      observed: the number of distinct cells observed.
      error: the mean absolute error to expect on the unobserved cells.
      median_error: that of predicting the observed median everywhere.
      has_signal: whether cross-validated predictions clearly beat the median, or clearly rank the cells.
      unseen_levels: by axis, the levels that no observed cell has. Predictions there are extrapolations.
      held_out_error: the cross-validated error on the observed cells, or None if `error` is that.
      extrapolates: whether the unobserved cells are unlike the observed ones, as after one factor at a time.
      outliers: the (cell, value) pairs that the model took for faults, and passed over.
    """

    observed: int
    error: float
    median_error: float
    has_signal: bool
    unseen_levels: dict[str, list[Any]]
    held_out_error: float | None = None
    extrapolates: bool = False
    outliers: list[tuple[Any, float]] = dataclasses.field(default_factory=list)

    @classmethod
    def of(cls, grid: Grid, cells: Observations, held_out: np.ndarray, is_outlier: np.ndarray) -> Self:
        """From cross-validation alone."""
        values, held_out = cells.value[~is_outlier], held_out[~is_outlier]
        # The median is not cross-validated: leaving cells out turns it against them, which flatters a model.
        ours, plain = np.abs(held_out - values), np.abs(np.median(values) - values)
        gain = plain - ours
        needed = max(_STANDARD_ERRORS * gain.std() / len(gain) ** 0.5, _LEAST_GAIN * plain.mean())
        has_signal = len(cells) >= _LEAST_CELLS and (gain.mean() > needed or _ranks_agree(values, held_out))
        unseen = {}
        for axis, seen in zip(grid.modes, cells.index.T, strict=True):
            levels = (axis.levels[index] for index in np.setdiff1d(np.arange(len(axis.levels)), seen))
            if missing := [level for level in levels if not is_inactive(level)]:
                unseen[axis.name] = missing
        return cls(len(cells), float(ours.mean()), float(plain.mean()), bool(has_signal), unseen)

    def __repr__(self) -> str:
        errors = f"error={self.error:.4g}, median_error={self.median_error:.4g}"
        return f"Trust(observed={self.observed}, {errors}, has_signal={self.has_signal})"

    def __str__(self) -> str:
        errors = f"{self.error:.4g}, against {self.median_error:.4g} for the plain median."
        if self.held_out_error is None:
            lines = [f"Cross-validated error on {self.observed:,} cells: {errors}"]
        else:
            lines = [
                f"Expected error on the unobserved cells: {errors}",
                f"Cross-validated error on {self.observed:,} cells: {self.held_out_error:.4g}.",
            ]
        lines.append(self._verdict())
        if self.extrapolates:
            lines.append(
                "The unobserved cells lie outside what this design can show: they combine levels that were "
                "not observed together. Predictions there rest on assumptions. Observe some random cells."
            )
        for name, levels in self.unseen_levels.items():
            more = f" and {len(levels) - _SHOWN:,} more" if len(levels) > _SHOWN else ""
            lines.append(f"Never observed on {name}: {', '.join(map(repr, levels[:_SHOWN]))}{more}.")
        if self.outliers:
            named = (f"{value:.4g} at {cell}" for cell, value in self.outliers)
            lines.append(f"Passed over as outliers: {listing(named, _SHOWN)}.")
        return "\n".join(lines)

    def _verdict(self) -> str:
        if self.has_signal:
            return f"The model has {self.error / (self.median_error or np.inf):.0%} of the median's error."
        if self.observed < _LEAST_CELLS:
            return "Too few cells are observed to judge the predictions."
        if not (self.median_error if self.held_out_error is None else self.held_out_error):
            return "There is no signal: every observed cell has the same value."
        if self.extrapolates:
            return "Cross-validation cannot judge the predictions: this design does not test them."
        return "There is no signal: the model is not clearly better than the median. Observe more cells."


def _ranks_agree(values: np.ndarray, held_out: np.ndarray) -> bool:
    """Spearman's test, which finds a signal that a few large errors would hide, as on a skewed outcome."""
    first, second = (_centred_ranks(numbers) for numbers in (values, held_out))
    correlation = first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1)
    return bool(correlation * (len(values) - 1) ** 0.5 > _RANK_STANDARD_ERRORS)


def _centred_ranks(numbers: np.ndarray) -> np.ndarray:
    ordered = np.sort(numbers)
    below, up_to = np.searchsorted(ordered, numbers), np.searchsorted(ordered, numbers, "right")
    return below + up_to - float(len(numbers))
