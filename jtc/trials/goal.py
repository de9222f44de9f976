"""`Goal`: what is wanted of the trials' outcomes. It alone ranks trials, and says what each is worth."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, get_args

import numpy as np

from jtc.errors import InputError, check_count, check_direction, listing
from jtc.grid.contexts import Contexts, Over
from jtc.grid.grid import Cell, Grid
from jtc.grid.levels import is_number
from jtc.grid.region import Region
from jtc.io.text import printable
from jtc.trials.fidelity import Fidelity
from jtc.trials.pruning import Finishers
from jtc.trials.trial import OBJECTIVE, SECONDS, State, Trial, by_cell

MAX_OBJECTIVES, MAX_LIMITS, MAX_REPEATS = 8, 32, 10_000
_SIGNS = {"max": 1, "maximize": 1, "maximise": 1, "min": -1, "minimize": -1, "minimise": -1}
_FURTHEST_FIRST = get_args(State)


@dataclasses.dataclass(frozen=True, eq=False)
class Goal:
    """Make one with `Goal.of`, whose arguments are those of `Search`.

    Attributes:
      signs: for each objective, 1 if higher is better and else -1.
      limits: the least and the greatest value allowed of some outcomes, infinite at an open end.
    """

    signs: Mapping[str, int]
    limits: Mapping[str, tuple[float, float]]
    cost: str | None
    fidelity: Fidelity | None
    over: Contexts
    repeats: int
    steps: int | None

    @classmethod
    def of(
        cls,
        grid: Grid,
        objectives: Mapping[str, str] | None = None,
        limits: Mapping[str, Any] | None = None,
        cost: str | None = None,
        fidelity: str | None = None,
        maximize: bool = True,
        over: Over = None,
        repeats: int = 1,
        steps: int | None = None,
    ) -> Self:
        check_direction(maximize)
        check_count("repeats", repeats, most=MAX_REPEATS)
        contexts = Contexts.of(grid, over)
        if (fidelity is not None) + (steps is not None) + bool(contexts or repeats > 1) > 1:
            raise InputError("Give only one of these: a fidelity; steps; or contexts and repeats.")
        if steps is not None:
            check_count("steps", steps)
            if len(objectives or ()) > 1:
                raise InputError("A search with steps takes one objective. Give the others as limits.")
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
            contexts,
            repeats,
            steps,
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

    @property
    def options(self) -> dict[str, Any]:
        """The arguments of `Goal.of` and of `Search` that give this goal, as JSON."""
        limits = sorted(self.limits.items())
        return {
            "objectives": {name: "max" if sign > 0 else "min" for name, sign in self.signs.items()},
            "limits": {name: [end if math.isfinite(end) else None for end in ends] for name, ends in limits},
            "cost": self.cost,
            "fidelity": self.fidelity and self.fidelity.name,
            "over": dict(self.over.ways),
            "repeats": self.repeats,
            "steps": self.steps,
        }

    def __str__(self) -> str:
        """Such as "the lowest loss, with memory at most 8"."""
        wanted = (f"the {'highest' if sign > 0 else 'lowest'} {name}" for name, sign in self.signs.items())
        parts = [f"{' and '.join(wanted)} {self.over}".strip()]
        for name, (low, high) in sorted(self.limits.items()):
            parts += [f"with {name} at least {low:.12g}"] if math.isfinite(low) else []
            parts += [f"with {name} at most {high:.12g}"] if math.isfinite(high) else []
        parts += [
            f"with {name} as the {role}" for role in ("cost", "fidelity") if (name := self.options[role])
        ]
        return printable(", ".join(parts + [f"after {self.steps} steps"] * bool(self.steps)))

    def only(self, name: str) -> Self:
        """With this one of its objectives."""
        return dataclasses.replace(self, signs={name: self.signs[name]})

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
        return trial.state == "failed" or (is_lacking and trial.state != "pruned")

    @property
    def is_averaged(self) -> bool:
        """Whether what is sought is no single result, but a mean over contexts or repeats."""
        return bool(self.over) or self.repeats > 1

    def is_noisy(self, trials: Iterable[Trial]) -> bool:
        """Whether runs are to be repeated, or have been and differed."""
        done = [(trial.cell, trial.values.get(self.first)) for trial in trials if trial.state == "done"]
        return self.repeats > 1 or len(set(done)) > len(dict(done))

    def at_full_fidelity(self, region: Region) -> Region:
        return region.holding({self.fidelity.axis: self.fidelity.full} if self.fidelity else {})

    def is_full(self, cell: Cell) -> bool:
        return self.fidelity is None or cell[self.fidelity.axis] == self.fidelity.full

    def breaks_limits(self, trial: Trial) -> bool:
        return any(
            not low <= trial.values.get(name, low) <= high for name, (low, high) in self.limits.items()
        )

    def admits(self, trial: Trial) -> bool:
        """Whether it may be the best: done at full fidelity, with every objective, and within the limits."""
        is_whole = trial.state == "done" and trial.values.keys() >= {*self.signs, *self.limits}
        return is_whole and not self.breaks_limits(trial) and self.is_full(trial.cell)

    def ranked(self, trials: Iterable[Trial]) -> list[Trial]:
        """Those that it `admits`, best first, with replicates averaged."""
        admitted = filter(self.admits, one_per_cell(trial for trial in trials if trial.state == "done"))
        return sorted(admitted, key=lambda trial: ([-score for score in self.scores(trial)], trial.cell))

    def front(self, trials: Iterable[Trial]) -> list[Trial]:
        """The Pareto front: the `ranked` that no other equals in every objective and beats in one."""
        ranked = self.ranked(trials)
        scores = np.array([*map(self.scores, ranked)]).reshape(-1, len(self.signs))
        return [ranked[row] for row in undominated(scores)]

    def best(self, trials: Iterable[Trial]) -> list[Trial]:
        """What to show a user: the Pareto front of several objectives, or the ranking by one."""
        return self.front(trials) if len(self.signs) > 1 else self.ranked(trials)

    def valued(self, trials: Sequence[Trial]) -> list[Trial]:
        """The trials as a search's model takes them: a censored one at its limit, a pruned one at a guess."""
        finishers = {name: Finishers(trials, name, sign) for name, sign in self.signs.items()}

        def value(trial: Trial) -> Trial:
            if trial.state == "pruned" and finishers[self.first].trials:
                guesses = {name: each.guess(trial) for name, each in finishers.items() if each.trials}
                return trial.replace(values={**trial.values, **guesses})
            # A model needs a result to improve on. Until a trial finishes, the pruned ones stand in.
            return trial.replace(state="done") if trial.state in ("censored", "pruned") else trial

        return [*map(value, trials)]

    def bounds(self, trials: Sequence[Trial], name: str) -> list[tuple[Trial, float]]:
        """Each pruned trial, with the best that it could have reached, which censors its score."""
        finishers = Finishers(trials, name, self.signs[name])
        return [(trial, finishers.bound(trial)) for trial in trials if trial.state == "pruned"]

    def scores(self, trial: Trial) -> list[float]:
        """The objectives, turned so that higher is better."""
        return [sign * trial.values[name] for name, sign in self.signs.items()]

    def spent(self, trials: Iterable[Trial]) -> float:
        """The cost of the ended trials. With no `cost`, in full runs.

        A failure that reported no cost counts as an average run at its fidelity.
        """
        ended = [trial for trial in trials if trial.has_ended]
        work = np.array(
            [trial.step / self.steps if self.steps and trial.step else 1 for trial in ended], float
        )
        if self.fidelity:
            work = self.fidelity.work_of([trial.cell[self.fidelity.axis] for trial in ended])
        costs = np.array([trial.values.get(self.cost or "", math.nan) for trial in ended])
        known = ~np.isnan(costs)
        rate = costs[known].sum() / work[known].sum() if known.any() else 1.0
        return float(np.where(known, costs, rate * work).sum())


def one_per_cell(trials: Iterable[Trial]) -> list[Trial]:
    """Of each cell's replicates, those that got furthest, as one trial with their mean values."""
    merged = []
    for replicates in by_cell(trials).values():
        state = min((trial.state for trial in replicates), key=_FURTHEST_FIRST.index)
        merged.append(_averaged([trial for trial in replicates if trial.state == state]))
    return merged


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
    return first.replace(values=means)
