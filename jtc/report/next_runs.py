"""What to run next, given a table: the search's choice, each with its prediction and its reason."""

import collections
import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jtc.errors import listing
from jtc.grid.axis import Axis
from jtc.grid.bounds import Bounds
from jtc.grid.grid import Cell, Grid
from jtc.grid.levels import INACTIVE
from jtc.grid.ranges import is_finite_number
from jtc.report.findings import Choice, Outcome, Prediction, Suggestion
from jtc.report.predicted import Answers
from jtc.search import Search, design
from jtc.search.recommendation import Recommendation
from jtc.tables import records, table
from jtc.tables.table import Details
from jtc.trials.store import Store
from jtc.trials.trial import Trial

_ROUNDS = 4  # Rounding can make two choices one. The search is then asked again.
_RANKED, _RECOMMENDED, _LONG_LABEL = 200, 20, 20


class NextRuns:
    """With `among_planned`, the rows that are planned are the only choices, and else they are none."""

    def __init__(
        self,
        grid: Grid,
        details: Details,
        maximize: Mapping[str, bool],
        bounds: Mapping[str, Bounds],
        scale: str,
        seed: int,
        strategy: str = "best",
        among_planned: bool = False,
        repeats: int | None = None,
    ) -> None:
        self._details, self._strategy = details, strategy
        runs = [run for run in details.runs if run.index and not (among_planned and run.state == "planned")]
        if among_planned:
            planned = {run.index: 0 for run in details.runs if run.index and run.state == "planned"}
            grid = Grid.from_modes(grid.modes, [[[level] for level in index] for index in planned])
        self._grid, self._taken = grid, collections.Counter(run.cell for run in runs)
        self.goal = details.goal(grid, maximize, repeats)
        self._rows = {run.cell: run.number for run in reversed(runs) if run.state == "done"}
        # A map is of the whole grid, whatever the limits.
        options = self.goal.options if strategy == "best" else {"objectives": self.goal.options["objectives"]}
        pending = [run.replace(state="running") if run.state == "planned" else run for run in runs]
        self._search = Search(
            grid,
            bounds=bounds.get(self.goal.first),
            scale=scale,
            seed=seed,
            strategy=strategy,
            where=functools.partial(table.allows, grid, details.retired) if any(details.retired) else None,
            store=Store(
                grid, (x.replace(number=n, curve={}) for n, x in enumerate(self.goal.valued(pending)))
            ),
            **options,
        )

    def choose(self, count: int, same: Sequence[str] = ()) -> list[Cell]:
        return rounded_batch(self._search, count, same, self._taken)

    def recommended(self, outcomes: Sequence[Outcome]) -> list[Choice]:
        """The choices that the posterior favours, best first."""
        shown = [number for number, name in enumerate(self._grid.names) if name not in self.goal.over.ways]
        ranking = self._search.ranking(_RANKED)
        ranking = [x for place, x in enumerate(ranking) if place < _RECOMMENDED or x.runs]
        if outcomes and not self.goal.over:
            ranking = [choice if choice.runs else self._as_predicted(choice, outcomes) for choice in ranking]
            ranking.sort(key=lambda choice: -choice.low if outcomes[0].maximize else choice.high)
        spelt = [(self.spelt(choice.cell), choice) for choice in ranking[:_RECOMMENDED]]
        return [Choice({self._grid.names[n]: written[n] for n in shown}, choice) for written, choice in spelt]

    def _as_predicted(self, choice: Recommendation, outcomes: Sequence[Outcome]) -> Recommendation:
        """So that a setting has one prediction, wherever it is shown."""
        numbers = Answers.at(outcomes, self._index([choice.cell])).numbers[:, :, 0].tolist()
        values = {**choice.values, **{x.name: row[0] for x, row in zip(outcomes, numbers, strict=True)}}
        value, low, high = numbers[0]
        return dataclasses.replace(choice, value=value, low=low, high=high, values=values)

    def spelt(self, cell: Cell) -> tuple[str, ...]:
        """As the table writes its levels."""
        params, index = self._grid.params_of(cell), self._index([cell])[0]
        return tuple(
            self._details.reading.spelt(params[axis.name], axis.labels[0])
            if axis.ranges and is_finite_number(params.get(axis.name))
            else axis.labels[level]
            for axis, level in zip(self._grid.modes, index, strict=True)
        )

    def explained(self, cells: Sequence[Cell], outcomes: Sequence[Outcome]) -> list[Suggestion]:
        if not cells:
            return []
        index = self._index(cells)
        columns = {
            name: np.stack([completion.predict(index), *completion.interval(0.9, index)], 1).tolist()
            for name, _, completion in outcomes
        }
        predicted = (
            {name: Prediction(*rows[row]) for name, rows in columns.items()} for row in range(len(cells))
        )
        return [
            Suggestion(self.spelt(cell), predictions, self._reason(levels, predictions))
            for cell, levels, predictions in zip(cells, index, predicted, strict=True)
        ]

    def advice(self, more: int) -> str:
        """Whether more runs are worth it."""
        first = self.goal.first
        advice = self._search.advice(max(more, 1))
        verdict = "More runs are unlikely to gain much"
        if advice.expected_gain > advice.tolerance:
            verdict = "More runs are worth it"
        elif advice.chance < 0.5:
            verdict = "A better setting may well exist, but it could take many more runs to find"
        return f"{verdict}{f' for {first}' * (len(self.goal.signs) > 1)}. {advice}"

    def _index(self, cells: Sequence[Cell]) -> np.ndarray:
        return self._grid.nearest(self._grid.as_rows(cells))

    @functools.cached_property
    def _front(self) -> list[Trial]:
        faults = [params for params, _ in self._search.advice(1).outliers]
        doubtful = {*map(self._grid.cell, faults)}
        return self.goal.front(trial for trial in self._search.store.trials() if trial.cell not in doubtful)

    @functools.cached_property
    def _tried(self) -> list[set[int]]:
        index = self._index([trial.cell for trial in self._search.store.results()])
        return [set(levels.tolist()) for levels in index.T]

    def _change(self, index: np.ndarray) -> str:
        """How a cell differs from the nearest run of the Pareto front."""
        if not (front := self._front):
            return ""
        theirs = self._index([trial.cell for trial in front])
        nearest = (theirs != index).sum(axis=1).argmin()
        changes = [
            f"{axis.name} {'up' if new > old else 'down'}"
            if axis.ranges
            else axis.name
            if max(len(axis.labels[old]), len(axis.labels[new])) > _LONG_LABEL
            else f"{axis.name} from {axis.labels[old] or 'blank'} to {axis.labels[new] or 'blank'}"
            for axis, old, new in zip(self._grid.modes, theirs[nearest], index, strict=True)
            if old != new
        ]
        row = self._rows.get(front[nearest].cell)
        return f" Beside row {row}, it moves {listing(changes, 6) or 'only slightly'}."

    def _purpose(self, index: np.ndarray) -> str:
        """Of a run that is to tell which choice is best, over contexts or noise."""
        ranking, axes = self._search.ranking(_RANKED), self.goal.over.axes()
        is_same = (np.delete(self._index([x.cell for x in ranking]) == index, axes, 1)).all(axis=1)
        context = listing(self._grid.modes[axis].labels[index[axis]] for axis in axes)
        where = f" with {context}" * bool(axes)
        if not is_same.any():
            return f"Explores a choice that is little known{where}."
        choice, place = ranking[is_same.argmax()], is_same.argmax() + 1
        return f"Tests the choice that is ranked {place}{where}. Its runs so far: {choice.runs:,}."

    def _reason(self, index: np.ndarray, predictions: Mapping[str, Prediction]) -> str:
        untried = [
            f"{axis.name} = {axis.labels[level] or 'blank'}"
            for axis, level, tried in zip(self._grid.modes, index, self._tried, strict=True)
            if level not in tried and not axis.ranges
        ]
        news = f" No run has {listing(untried, 3)} yet." if untried else ""
        if len(self._search.store.results()) < design.size(self._grid, self._strategy, False):
            return f"Spreads the runs, which are too few for a model to choose.{news}"
        if self._strategy == "map":
            return f"Lowers the error over the whole grid.{news}"
        if self.goal.is_averaged:
            return f"{self._purpose(index)}{news}"
        signs, news = self.goal.signs, self._change(index) + news
        scores = np.array([sign * np.array(predictions[name]) for name, sign in signs.items()])
        aim = "beat the best so far" if len(signs) == 1 else "extend the Pareto front"
        front = np.array([*map(self.goal.scores, self._front)]).reshape(-1, len(signs))
        if not (front >= scores[:, 0]).all(axis=1).any():
            return f"Predicted to {aim}.{news}"
        if not (front >= scores.max(axis=1)).all(axis=1).any():
            return f"Uncertain enough that it may {aim}.{news}"
        return f"Unlikely to {aim}, but among the best chances left.{news}"


def rounded_batch(
    search: Search, count: int, same: Sequence[str], taken: collections.Counter[Cell]
) -> list[Cell]:
    """With values that a person can set. They share each NAME or NAME=LEVEL of `same`."""
    grid, cells = search.grid, list[Cell]()
    fixed = dict(_level(grid, text) for text in same if text not in grid.names)
    for _ in range(_ROUNDS):
        for trial in search.reserve(
            count - len(cells), fixed=fixed, same=[x for x in same if x in grid.names]
        ):
            fixed |= {name: trial.params.get(name, INACTIVE) for name in same if name in grid.names}
            taken[cell := tuple(map(_rounded, grid.modes, trial.cell))] += 1
            cells += [cell] * (taken[cell] <= search.goal.repeats)
    return cells


def _level(grid: Grid, text: str) -> tuple[str, Any]:
    name, _, written = text.partition("=")
    axis = grid.axis(name)
    return name, axis.levels[axis.labels.index(written)] if written in axis.labels else records.value(written)


def _rounded(axis: Axis, coordinate: float) -> float:
    span = next((span for span in axis.ranges if span.holds(coordinate)), None)
    return coordinate if span is None else float(span.rounded(coordinate))
