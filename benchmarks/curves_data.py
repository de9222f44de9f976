"""The learning curves in `curves` of `$JTC_DATA_DIR`, as a problem on the unit cube."""

import csv
import functools
import json
import os
from pathlib import Path

import numpy as np

FOLDER = Path(os.environ["JTC_DATA_DIR"], "curves")
SETS = {entry["name"]: entry for entry in json.loads((FOLDER / "manifest.json").read_text("utf-8"))}


@functools.cache
def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The settings (runs, axes) from 0 to 1, and the values (replicates, runs, steps), NaN once diverged."""
    entry = SETS[name]
    rows = list(csv.DictReader((FOLDER / f"{name}.csv").read_text("utf-8").splitlines()))

    def column(title: str | None) -> np.ndarray:
        return np.array([row.get(title, 0) or "nan" if title else 0 for row in rows], float)

    titles = entry.get("replicate"), "config", entry["step"]
    index = tuple(np.unique(column(title), return_inverse=True)[1] for title in titles)
    values = np.full([places.max() + 1 for places in index], np.nan)
    values[index] = column(entry["target"])
    settings = np.array([np.log(column(x)) if x in entry["log_axes"] else column(x) for x in entry["axes"]]).T
    settings = settings[np.unique(index[1], return_index=True)[1]]
    settings = settings[:, np.isfinite(settings).all(axis=0)]
    return (settings - settings.min(axis=0)) / np.ptp(settings, axis=0), values


class Replay:
    """One search's runs. A suggestion gets the nearest run not yet made, and pays for each step."""

    def __init__(self, name: str, seed: int) -> None:
        self.entry, (self._settings, values) = SETS[name], load(name)
        self._curves, self.axes, self.steps = (
            values[seed % len(values)],
            self._settings.shape[1],
            values.shape[2],
        )
        self._is_free, self._paid, self._finished = np.ones(len(self._curves), bool), 0, []

    @property
    def cost(self) -> float:
        return self._paid / self.steps if self._is_free.any() else np.inf

    def score(self, values):
        """Higher is better, on the scale of the regret."""
        return (1 if self.entry["maximize"] else -1) * (np.log(values) if self.entry["log_scale"] else values)

    def run(self, point):
        """Yields the value at each step."""
        row = np.where(self._is_free, np.square(self._settings - point).sum(axis=1), np.inf).argmin()
        self._is_free[row] = False
        for step, value in enumerate(self._curves[row].tolist(), start=1):
            self._paid += 1
            if step == self.steps and np.isfinite(value):
                self._finished.append((self._paid / self.steps, self.score(value)))
            yield value

    def regret(self, cost: float) -> float:
        """Of the best run that had reached its last step at that cost, capped at 1."""
        finals = self.score(self._curves[:, -1])
        best, median = np.nanmax(finals), np.nanmedian(finals)
        found = max((score for paid, score in self._finished if paid <= cost), default=-np.inf)
        return float(min((best - found) / (best - median), 1))
