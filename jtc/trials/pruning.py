"""What a pruned trial would have scored, judged by the trials that ran to the end."""

import functools
from collections.abc import Sequence

import numpy as np

from jtc.trials.trial import Trial


class Finishers:
    """The trials that have a final value of one objective. `sign` is 1 if higher is better, and else -1."""

    def __init__(self, trials: Sequence[Trial], name: str, sign: int) -> None:
        self._name, self._sign = name, sign
        self.trials = [
            trial for trial in trials if trial.state in ("done", "censored") and name in trial.values
        ]
        self._steps = {step for trial in self.trials for step in trial.curve}
        self._ranked: dict[int, np.ndarray] = {}  # By step: the scores then and at the end, each sorted.

    def bound(self, pruned: Trial) -> float:
        """The best that it could have reached: it was behind, but might have caught up with the median."""
        return self._sign * max(self._scores(pruned))

    def guess(self, pruned: Trial) -> float:
        """The final value of the finishers that ranked like it at its last step, or else a poor one."""
        if (step := max(pruned.curve.keys() & self._steps, default=None)) is None:
            return self._sign * min(self._scores(pruned))
        if step not in self._ranked:
            pairs = [
                (each.curve[step], each.values[self._name]) for each in self.trials if step in each.curve
            ]
            self._ranked[step] = np.sort(self._sign * np.array(pairs).T)
        (then, final), score = self._ranked[step], self._sign * pruned.curve[step]
        # Gaps tend to close as runs go on, and the finishers show by how much.
        slope = min(np.ptp(final) / np.ptp(then), 1) if np.ptp(then) and np.ptp(final) else 1
        return self._sign * float(np.interp(score, then, final) - slope * max(then[0] - score, 0))

    def _scores(self, pruned: Trial) -> tuple[float, float]:
        return self._sign * self._median, self._sign * pruned.values.get(self._name, self._median)

    @functools.cached_property
    def _median(self) -> float:
        return float(np.median([trial.values[self._name] for trial in self.trials]))
