"""`Goal`: what a search wants of its trials' outcomes, and which trials are best by that."""

import collections
import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from jtc.errors import InputError, check_choice, check_direction, listing
from jtc.grid.axis import Axis
from jtc.grid.grid import Cell, Grid
from jtc.grid.levels import is_number
from jtc.trials.trial import OBJECTIVE, SECONDS, Trial

MAX_OBJECTIVES, MAX_LIMITS = 8, 32
_SIGNS = {"max": 1, "maximize": 1, "maximise": 1, "min": -1, "minimize": -1, "minimise": -1}
_MOST_RUNGS = 6


@dataclasses.dataclass(frozen=True, eq=False)
class Fidelity:
    """An axis whose highest level is the real thing. Of levels that are not numbers, the last listed."""

    axis: int
    coordinates: np.ndarray  # Rising in fidelity.
    work: np.ndarray  # As a share of the highest's, taken to be in proportion to the level.

    @classmethod
    def of(cls, grid: Grid, name: str) -> Self:
        check_choice("fidelity axis", name, grid.names)
        axis: Axis = grid.modes[grid.names.index(name)]
        if axis.is_conditional or (axis.ranges and not axis.is_placed.all()):
            raise InputError(f"The fidelity {name!r} needs a list of levels, or a range, in every part.")
        sizes = np.arange(1.0, len(axis.levels) + 1)
        if axis.positions or all(is_number(level) and math.isfinite(level) for level in axis.levels):
            sizes = np.array(axis.positions or axis.levels, float)
        order = np.argsort(sizes, kind="stable")
        work = sizes[order] if sizes.min() > 0 else np.arange(1.0, len(sizes) + 1)
        return cls(grid.names.index(name), axis.coordinates[order], work / work[-1])

    @property
    def full(self) -> float:
        return self.coordinates[-1].item()

    @property
    def rungs(self) -> np.ndarray:
        """The coordinates below the highest at which a search may run. Of many, those that halve the work."""
        if len(self.work) <= _MOST_RUNGS + 1:
            return self.coordinates[:-1]
        wanted = np.log(0.5) * np.arange(1, _MOST_RUNGS + 1)
        return self.coordinates[np.unique(np.abs(np.log(self.work[:-1, None]) - wanted).argmin(axis=0))]

    def work_of(self, coordinates: Any) -> Any:
        order = np.argsort(self.coordinates)
        return np.interp(coordinates, self.coordinates[order], self.work[order])


@dataclasses.dataclass(frozen=True, eq=False)
class Goal:
    """Make one with `Goal.of`, whose arguments are those of `Search`.

    Attributes:
      signs: for each objective, 1 if higher is better and else -1.
      limits: the least and the greatest value allowed of some outcomes, infinite at an open end.
    """

    signs: Mapping[str, int]
    limits: Mapping[str, tuple[float, float]] = dataclasses.field(default_factory=dict)
    cost: str | None = None
    fidelity: Fidelity | None = None

    @classmethod
    def of(
        cls,
        grid: Grid,
        objectives: Mapping[str, str] | None = None,
        limits: Mapping[str, Any] | None = None,
        cost: str | None = None,
        fidelity: str | None = None,
        maximize: bool = True,
    ) -> Self:
        check_direction(maximize)
        if objectives is None:
            objectives = {OBJECTIVE: "max" if maximize else "min"}
        elif not maximize:
            raise InputError("Give the directions once: in `objectives`, without `maximize`.")
        if not isinstance(objectives, Mapping) or not 1 <= len(objectives) <= MAX_OBJECTIVES:
            raise InputError(
                f"objectives maps 1 to {MAX_OBJECTIVES} names to 'max' or 'min', not {objectives!r}."
            )
        for name, direction in objectives.items():
            if str(direction).lower() not in _SIGNS:
                raise InputError(f"The objective {name!r} needs 'max' or 'min', not {direction!r}.")
        limits = {} if limits is None else limits
        if not isinstance(limits, Mapping) or len(limits) > MAX_LIMITS:
            raise InputError(f"limits maps up to {MAX_LIMITS} outcomes to (low, high), not {limits!r}.")
        for outcome in (*objectives, *limits, *[cost] * (cost is not None)):
            if not isinstance(outcome, str) or not outcome:
                raise InputError(f"An outcome's name is text, not {outcome!r}.")
        return cls(
            {name: _SIGNS[direction.lower()] for name, direction in objectives.items()},
            {name: _checked_limit(name, ends) for name, ends in limits.items()},
            cost,
            None if fidelity is None else Fidelity.of(grid, fidelity),
        )

    @property
    def first(self) -> str:
        return next(iter(self.signs))

    @property
    def names(self) -> tuple[str, ...]:
        """The outcomes that a result should have."""
        return tuple(dict.fromkeys([*self.signs, *self.limits, *filter(None, [self.cost])]))

    @property
    def is_plain(self) -> bool:
        """Whether a result is one number with no name."""
        return self.names == (OBJECTIVE,)

    def trial(self, cell: Cell, result: Any, note: str | None = None, details: Any = None) -> Trial:
        """The ended trial with this result: outcomes by name, a lone number, or None for a failure."""
        if not isinstance(result, Mapping):
            value = as_value(result) if len(self.names) == 1 or np.ndim(result) == 0 else 0.0
            if len(self.names) > 1 and math.isfinite(value):
                raise InputError(f"A result is a dict of {listing(self.names)}, or None, not {result!r}.")
            if not math.isfinite(value):
                return Trial.ended(cell, value, note, details)
            result = {self.first: value}
        absent = [name for name in self.names if name not in result]
        if self.signs.keys().isdisjoint(result) or (absent and result.keys() - self.names):  # A slip?
            hint = "Name the outcomes in `objectives`" if OBJECTIVE in absent else "If unmeasured, give None"
            raise InputError(f"The result has no {listing(map(repr, absent))}, only {list(result)}. {hint}.")
        values = {name: as_value(result.get(name), name) for name in self.names}
        if values.get(self.cost or "", 0) < 0:
            raise InputError(f"The cost {self.cost!r} cannot be negative, but is {values[self.cost or '']}.")
        values |= {name: float(x) for name, x in result.items() if isinstance(name, str) and is_number(x)}
        finite = {name: value for name, value in values.items() if math.isfinite(value)}
        broken = [name for name in self.names if name not in finite]
        if self.is_failure({name: values[name] for name in self.names}):
            return Trial(cell, "failed", finite, note or f"The {broken[0]} was {values[broken[0]]}.", details)
        return Trial(cell, "done", finite, f"It has no {listing(broken)}." if broken else None, details)

    def is_failure(self, outcomes: Mapping[str, float]) -> bool:
        """Whether one is infinite, or NaNs leave no objective, or only a cost, which a failure has too."""
        known = {name for name, value in outcomes.items() if not math.isnan(value)}
        is_empty = known.isdisjoint(self.signs) or known <= {self.cost, SECONDS}
        return (is_empty and len(known) < len(outcomes)) or any(map(math.isinf, outcomes.values()))

    def falls_short(self, trial: Trial) -> bool:
        """Whether it failed, or came back without an outcome that the best must have."""
        is_lacking = bool(trial.note) and not trial.values.keys() >= {*self.signs, *self.limits}
        return trial.state == "failed" or is_lacking

    def is_full(self, cell: Cell) -> bool:
        return self.fidelity is None or cell[self.fidelity.axis] == self.fidelity.full

    def is_within(self, values: Mapping[str, float]) -> bool:
        return all(low <= values.get(name, math.nan) <= high for name, (low, high) in self.limits.items())

    def ranked(self, trials: Iterable[Trial]) -> list[Trial]:
        """Those done at full fidelity and within the limits, best first, with replicates averaged."""
        by_cell = collections.defaultdict(list)
        for trial in trials:
            if trial.state == "done" and self.is_full(trial.cell):
                by_cell[trial.cell].append(trial)
        within = (trial for trial in map(_averaged, by_cell.values()) if self.is_within(trial.values))
        eligible = [trial for trial in within if self.signs.keys() <= trial.values.keys()]
        return sorted(eligible, key=lambda trial: ([-score for score in self.scores(trial)], trial.cell))

    def front(self, trials: Iterable[Trial]) -> list[Trial]:
        """Of the `ranked`, those that no other equals in every objective and beats in one."""
        ranked = self.ranked(trials)
        scores = np.array([*map(self.scores, ranked)]).reshape(-1, len(self.signs))
        return [ranked[row] for row in undominated(scores)]

    def scores(self, trial: Trial) -> list[float]:
        """The objectives, turned so that higher is better."""
        return [sign * trial.values[name] for name, sign in self.signs.items()]

    def spent(self, trials: Iterable[Trial]) -> float:
        """The cost of the ended trials. With no `cost`, in full runs.

        A failure that reported no cost counts as an average run at its fidelity.
        """
        ended = [trial for trial in trials if trial.has_ended]
        work = np.ones(len(ended))
        if self.fidelity:
            work = self.fidelity.work_of([trial.cell[self.fidelity.axis] for trial in ended])
        costs = np.array([trial.values.get(self.cost or "", math.nan) for trial in ended])
        known = ~np.isnan(costs)
        rate = costs[known].sum() / work[known].sum() if known.any() else 1.0
        return float(np.where(known, costs, rate * work).sum())


def undominated(scores: np.ndarray) -> list[int]:
    """The rows of (points, objectives) that no other dominates, highest in the first objective first."""
    waiting, kept = np.lexsort(-scores.T[::-1]), []
    while len(waiting):
        top, waiting = waiting[0], waiting[1:]
        kept.append(int(top))
        rest = scores[waiting]
        waiting = waiting[(rest > scores[top]).any(axis=1) | (rest == scores[top]).all(axis=1)]
    return kept


def as_value(value: Any, name: str = OBJECTIVE) -> float:
    """What an evaluation gave, as a number. None is a failure."""
    try:
        if isinstance(value, str | bytes):
            raise TypeError
        return math.nan if value is None else float(value)
    except (TypeError, ValueError, OverflowError):
        what = "" if name == OBJECTIVE else f" for {name!r}"
        raise InputError(
            f"An evaluation must give one number{what}, or None if it failed, not {value!r}."
        ) from None


def _checked_limit(name: str, ends: Any) -> tuple[float, float]:
    if (
        isinstance(ends, tuple | list)
        and len(ends) == 2
        and all(end is None or is_number(end) for end in ends)
    ):
        low, high = (
            (-math.inf if ends[0] is None else float(ends[0])),
            (math.inf if ends[1] is None else float(ends[1])),
        )
        if low <= high:
            return low, high
    raise InputError(f"The limit on {name!r} must be (low, high), with None for an open end, not {ends!r}.")


def _averaged(replicates: Sequence[Trial]) -> Trial:
    first = replicates[0]
    if len(replicates) == 1:
        return first
    means = {}
    for name in dict.fromkeys(name for trial in replicates for name in trial.values):
        told = np.array([trial.values[name] for trial in replicates if name in trial.values])
        means[name] = float(told[0] + np.mean(told - told[0]))  # Equal ones come back to the last digit.
    return dataclasses.replace(first, values=means)
