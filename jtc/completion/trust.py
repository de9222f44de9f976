"""How far a completion can be trusted, judged from the observed cells alone."""

import dataclasses
from typing import Any, Self

import numpy as np

from jtc.space.grid import Grid
from jtc.space.levels import is_inactive
from jtc.space.observations import Observations

_LEAST_CELLS, _STANDARD_ERRORS, _LEAST_GAIN = 8, 2.0, 0.02
_LEVELS_SHOWN = 8


@dataclasses.dataclass(frozen=True)
class Trust:
    """Attributes:
    observed: the number of distinct cells observed.
    error: the mean absolute error of cross-validated predictions of those cells.
    median_error: that of predicting their median everywhere.
    has_signal: whether `error` is the lower by more than two standard errors.
    unseen_levels: by axis, the levels that no observed cell has. Predictions there are extrapolations.
    """

    observed: int
    error: float
    median_error: float
    has_signal: bool
    unseen_levels: dict[str, list[Any]]

    @classmethod
    def of(cls, grid: Grid, cells: Observations, held_out: np.ndarray) -> Self:
        # The median is not cross-validated: leaving cells out turns it against them, which flatters a model.
        ours, plain = np.abs(held_out - cells.value), np.abs(np.median(cells.value) - cells.value)
        gain = plain - ours
        needed = max(_STANDARD_ERRORS * gain.std() / len(gain) ** 0.5, _LEAST_GAIN * plain.mean())
        unseen = {
            name: [
                levels[level]
                for level in np.setdiff1d(np.arange(len(levels)), seen)
                if not is_inactive(levels[level])
            ]
            for (name, levels), seen in zip(grid.axes.items(), cells.index.T, strict=True)
        }
        return cls(
            len(cells),
            float(ours.mean()),
            float(plain.mean()),
            bool(len(cells) >= _LEAST_CELLS and gain.mean() > needed),
            {name: levels for name, levels in unseen.items() if levels},
        )

    def __repr__(self) -> str:
        errors = f"error={self.error:.4g}, median_error={self.median_error:.4g}"
        return f"Trust(observed={self.observed}, {errors}, has_signal={self.has_signal})"

    def __str__(self) -> str:
        if self.has_signal:
            verdict = f"The model has {self.error / self.median_error:.0%} of the median's error."
        elif self.observed < _LEAST_CELLS:
            verdict = "There is no signal yet: too few cells are observed to judge the predictions."
        elif self.median_error == 0:
            verdict = "There is no signal: every observed cell has the same value."
        else:
            verdict = (
                "There is no signal: the model is not clearly better than the median. Observe more cells."
            )
        lines = [
            f"Cross-validated error on {self.observed:,} cells: {self.error:.4g}, "
            f"against {self.median_error:.4g} for the plain median.",
            verdict,
        ]
        for name, levels in self.unseen_levels.items():
            more = f" and {len(levels) - _LEVELS_SHOWN:,} more" if len(levels) > _LEVELS_SHOWN else ""
            lines.append(f"Never observed on {name}: {', '.join(map(repr, levels[:_LEVELS_SHOWN]))}{more}.")
        return "\n".join(lines)
