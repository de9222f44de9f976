"""Learning curves: how a trial takes a step, and when it is stopped, by asynchronous successive halving."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError, check_count
from jtc.trials.goal import Goal
from jtc.trials.trial import Trial

Curve = Mapping[int, float]
_RUNGS = (1 / 16, 1 / 8, 1 / 4, 1 / 2)  # Shares of a full run, at which one may be stopped.
_LAST_SHARE = 0.08  # Of all runs pass the last rung, and twice as many the one before it.
_MISLEADING = -1.5  # Standard errors of Kendall's tau between a rung and the end, among the finished runs.
_MOST_FINISHERS = 200


def stepped(goal: Goal, trial: Trial, step: int, result: Any) -> Trial:
    """The running `trial` after a report, which fails it if `result` is a failure."""
    assert goal.steps is not None
    check_count("A step", step)
    if step > goal.steps or step <= trial.step:
        fault = (
            f"passes the last, {goal.steps}" if step > goal.steps else f"does not follow step {trial.step}"
        )
        raise InputError(
            f"Step {step} {fault}. Steps rise from 1, each reported once. The earlier ones are kept."
        )
    if trial.has_ended:
        return trial
    told = goal.trial(trial.cell, result)
    curve = {
        earlier: value for earlier, value in trial.curve.items() if earlier < step
    }  # It may have restarted.
    if told.state == "failed":
        return trial.replace(
            state="failed",
            values={},
            curve=curve,
            step=int(step),
            note=f"Step {step}: {told.note}",
            holder=None,
        )
    return trial.replace(
        values=told.values,
        curve={**curve, int(step): told.values[goal.first]},
        step=int(step),
        note=told.note,
    )


def judged(goal: Goal, trial: Trial, others: Callable[[], Iterable[Trial]]) -> Trial:
    """The trial that has just `stepped`: done at its last step, pruned if it is hopeless, or else running."""
    if trial.has_ended:
        return trial
    if trial.step == goal.steps:
        return trial.replace(state="done", holder=None)
    return stopped(goal, trial) if is_hopeless(goal, trial, others) else trial


def stopped(goal: Goal, trial: Trial) -> Trial:
    return trial.replace(state="pruned", holder=None, note=f"Stopped at step {trial.step} of {goal.steps}.")


def is_hopeless(goal: Goal, trial: Trial, others: Callable[[], Iterable[Trial]]) -> bool:
    """`others` is called only at a rung, so that other steps cost the same however long the search is."""
    steps, sign = goal.steps or 0, goal.signs[goal.first]
    before = max((step for step in trial.curve if step < trial.step), default=0)
    passed = [share for share in _RUNGS if before < _rung(share, steps) <= trial.step < steps]
    if not passed or trial.is_enqueued:
        return False
    rung, score = _rung(passed[-1], steps), sign * trial.curve[trial.step]
    rivals = [x for x in others() if x.number != trial.number and not goal.breaks_limits(x)]
    scores = np.array([sign * _at(rival.curve, rung) for rival in rivals])
    fell_short = np.array([x.state == "failed" or (x.has_ended and bool(x.curve)) for x in rivals], bool)
    places = (1 + np.sum(fell_short | ~np.isnan(scores))) * _LAST_SHARE * _RUNGS[-1] * steps / rung
    if np.sum(scores > score) < max(int(places), 1):
        return False
    finishers = [
        (then, sign * rival.values[goal.first])
        for rival, then in zip(rivals, scores.tolist(), strict=True)
        if rival.state == "done" and not math.isnan(then) and goal.first in rival.values
    ]
    return not _spares_slow_starter(score, finishers[-_MOST_FINISHERS:])


def _spares_slow_starter(score: float, finishers: Sequence[tuple[float, float]]) -> bool:
    """If the best finisher was no further on at this rung, or if ranks here have misled."""
    if not finishers:
        return False
    (then, final), count = np.array(finishers).T, len(finishers)
    agreement = np.sum(np.sign(then[:, None] - then) * np.sign(final[:, None] - final)) / 2
    deviation = math.sqrt(count * (count - 1) * (2 * count + 5) / 18)
    return bool(score >= then[final.argmax()] or agreement < _MISLEADING * deviation)


def _rung(share: float, steps: int) -> int:
    return max(round(share * steps), 1)


def _at(curve: Curve, rung: int) -> float:
    """The first value from that step on."""
    return curve[rung] if rung in curve else next((curve[step] for step in curve if step > rung), math.nan)
