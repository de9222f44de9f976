"""What `jtc complete` says of its findings: as tables, as text for a terminal, and as CSV."""

import csv
import dataclasses
import functools
import io
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from jtc.completion import inputs
from jtc.completion.result import MAX_EXACT_CELLS
from jtc.completion.trust import Trust
from jtc.errors import listing
from jtc.grid.axis import Axis
from jtc.grid.grid import Cell
from jtc.grid.levels import is_inactive
from jtc.io.text import inert, printable
from jtc.report import effects, outliers, predicted
from jtc.report.curves import Ending
from jtc.report.findings import Choice, Findings
from jtc.report.outliers import Outlier
from jtc.report.predicted import Answers
from jtc.report.tables import markdown
from jtc.trials.goal import Goal
from jtc.trials.trial import Trial, by_cell

_SHOWN, _FRONT_SHOWN, _TOP_WRITTEN = 5, 12, 1000
_PATIENCE = 5  # A whole list of the cells is worth this many budgets.


class Listing(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


@dataclasses.dataclass(frozen=True, eq=False)
class Summary:
    """Each part is worked out once, when it is first needed. A list has an item for each target."""

    findings: Findings
    lists_all: bool = False

    @functools.cached_property
    def is_large(self) -> bool:
        """Whether only the best cells are listed. A continuous axis's levels are not worth a long wait."""
        most = self.budget.intervals * (1 if self.continuous else _PATIENCE)
        most = MAX_EXACT_CELLS if self.lists_all else min(most, MAX_EXACT_CELLS)
        return self.findings.grid.discrete.region().size > most

    @property
    def is_restricted(self) -> bool:
        """Whether a study's limits or fidelity rule some runs out. Only the targets are predicted."""
        return bool(self.findings.goal.limits or self.findings.goal.fidelity)

    def text(self) -> str:
        found = self.findings
        parts = ["\n".join(map(printable, recommendation(found.choices, found.goal, self.sound_runs)))]
        front = [] if found.goal.over else [self.front_listing(_FRONT_SHOWN)]
        parts += map(as_text, (self.best_measured(), self.alternatives(), *front, self.unfinished()))
        for number, outcome in enumerate(self.findings.outcomes):
            parts.append(as_text(self.importance(number)))
            parts.append("\n".join(map(printable, [f"Trust{self._in(outcome.name)}:", *self.trust(number)])))
        parts += map(as_text, (self.outlier_listing(_FRONT_SHOWN), self.suggestions()))
        parts.append("\n".join(map(printable, self.findings.advice.splitlines())))
        return "\n\n".join(filter(None, parts))

    def completed_csv(self) -> str:
        """A row for each possible cell or, on a large grid, for the best."""
        grid, (first, *others), (index, numbers) = self.findings.grid, self.findings.outcomes, self.listed
        results = ["value", "low", "high", "observed"]
        for name, _, _ in others:
            results += _unlike(results, [name, f"{name}_low", f"{name}_high"], "_target")
        names = [_unlike([*results, *{*grid.names} - {name}], [name], "_axis")[0] for name in grid.names]
        levels = [
            np.array([*map(inert, _labels(axis, rounded=False))], object)[column]
            for axis, column in zip(grid.modes, index.T, strict=True)
        ]
        columns = numbers.reshape(3 * len(numbers), len(index)).tolist()
        columns.insert(3, (first.completion.observed.find(index) >= 0).tolist())
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(map(inert, [*names, *results]))
        writer.writerows(zip(*levels, *columns, strict=True))
        return text.getvalue()

    def best_measured(self) -> Listing:
        return self._of_settings("Best measured", self.settings[:_SHOWN])

    def alternatives(self) -> Listing:
        """A single cell's prediction knows nothing of contexts or limits."""
        return self.best_choices() if self.findings.goal.over or self.is_restricted else self.best_predicted()

    def best_choices(self) -> Listing:
        goal = self.findings.goal
        others = [name for name in goal.names if name != goal.first]
        rows = [
            [
                str(rank),
                *written.values(),
                self.number(goal.first, x.value),
                " to ".join(self.number(goal.first, end) for end in (x.low, x.high)),
                *(f"{x.values.get(name, np.nan):.4g}" for name in others),
                f"{x.runs:,}",
            ]
            for rank, (written, x) in enumerate(self.choices, start=1)
        ]
        names = [name for name in self.findings.grid.names if name not in goal.over.ways]
        header = ["rank", *names, goal.first, "90% interval", *others, "runs"]
        return Listing(f"Best choices {goal.over}".strip(), header, rows)

    def unfinished(self) -> Listing:
        found = self.findings
        return unfinished(found.endings, found.grid.names, found.last_step, found.goal.first)

    def front_listing(self, most: int | None = None) -> Listing:
        """Evenly along a Pareto front of more than `most`, with both its ends."""
        places = np.unique(np.linspace(0, len(self.front) - 1, len(self.front[:most])).round())
        part = f" ({len(places)} of its {len(self.front):,} settings)" * (len(places) < len(self.front))
        return self._of_settings(f"The front{part}", [self.front[int(place)] for place in places])

    def best_predicted(self) -> Listing:
        index, numbers = self.unmeasured
        rows = [
            [*self.spelt(cell), *self._with_intervals(answers)]
            for cell, answers in zip(index, numbers.transpose(2, 0, 1), strict=True)
        ]
        title = "Best predicted, not yet measured" + " (approximate, on a grid this large)" * self.is_large
        return Listing(title, self._predicted_header(), rows)

    def suggestions(self) -> Listing:
        rows = []
        for written, predictions, reason in self.findings.suggestions:
            rows.append([*written, *self._with_intervals(map(predictions.get, self.digits)), reason])
        return Listing("What to run next", [*self._predicted_header(), "why"], rows)

    def importance(self, number: int) -> Listing:
        axes, pairs, has_intervals = self.effects[number]
        rows = [
            [" × ".join(self.findings.grid.names[mode] for mode in modes), f"{share:.1%}"]
            + [f"{low:.1%} to {high:.1%}"] * has_intervals
            for modes, (share, low, high), _, _ in axes + pairs
        ]
        header = ["axis", "share of the variance"] + ["90% interval"] * has_intervals
        return Listing(f"Importance{self._in(self.findings.outcomes[number].name)}", header, rows)

    def trust(self, number: int) -> list[str]:
        """Without the outliers, which are listed by row, or the gaps between runs on a continuous axis."""
        trust = self.trusts[number]
        unseen = {name: levels for name, levels in trust.unseen_levels.items() if name not in self.continuous}
        lines = str(dataclasses.replace(trust, outliers=[], unseen_levels=unseen)).splitlines()
        return lines if trust.held_out_error is None else [lines[0], *lines[2:]]  # One figure for the error.

    def outlier_listing(self, most: int | None = None) -> Listing:
        rows = [
            [
                self.row(run),
                *run.params.values(),
                target,
                *(self.number(target, n) for n in (run.values[target], expected)),
            ]
            for run, target, expected in self.outliers[:most]
        ]
        part = f" (the first {len(rows)} of {len(self.outliers):,})" * (len(rows) < len(self.outliers))
        header = ["row", *self.findings.grid.names, "target", "measured", "expected"]
        return Listing(f"Outliers, which the model passed over{part}", header, rows)

    def row(self, run: Trial) -> str:
        name = self.findings.labels.names.get(run.number)
        return f"{run.number} ({name})" if name else str(run.number)

    def is_doubtful(self, run: Trial, target: str | None = None) -> bool:
        """By its row and its cell, since a row of a matrix holds many runs."""
        targets = self._doubted.get((run.number, run.cell), ())
        return target in targets if target else bool(targets)

    def spelt(self, cell: Sequence[int] | np.ndarray) -> list[str]:
        return [labels[level] for labels, level in zip(self.labels, cell, strict=True)]

    def number(self, target: str, value: float) -> str:
        digits = self.digits.get(target, 4)
        return f"{value:.0f}" if 10**digits <= abs(value) + 0.5 < 1e15 else f"{value + 0.0:.{digits}g}"

    @property
    def choices(self) -> Sequence[Choice]:
        return self.findings.choices[: 2 * _SHOWN]

    @functools.cached_property
    def sound_runs(self) -> list[Trial]:
        """A value that the model takes for a fault is never the best."""
        return [run for run in self.findings.runs if not self.is_doubtful(run)]

    @functools.cached_property
    def too_good(self) -> list[Outlier]:
        """The outliers that would otherwise be the best."""
        signs = self.findings.goal.signs
        best = {name: signs[name] * runs[0].values[name] for name, runs in self.ranked.items() if runs}
        return [
            x for x in self.outliers if signs[x.target] * x.run.values[x.target] > best.get(x.target, np.inf)
        ]

    @functools.cached_property
    def labels(self) -> list[list[str]]:
        """Each axis's levels as the table spelt them, but blank if inactive, and rounded if continuous."""
        return [_labels(axis, axis.name in self.continuous) for axis in self.findings.grid.modes]

    @functools.cached_property
    def digits(self) -> dict[str, int]:
        """By target, the significant digits that tell its best few cells apart."""
        digits = {}
        for name, maximize, completion in self.findings.outcomes:
            best = np.unique(completion.observed.value)[:: -1 if maximize else 1][: 2 * _SHOWN]
            closeness = abs(best[0]) / np.ptp(best) if len(best) > 1 else 1
            digits[name] = int(np.clip(3 + np.log10(closeness + 1), 4, 12))
        return digits

    @functools.cached_property
    def continuous(self) -> set[str]:
        """The axes on which runs lie between the levels."""
        grid = self.findings.grid
        placed = [(run.index, run.cell) for run in self.findings.runs if run.index and run.cell]
        return {
            axis.name
            for mode, axis in enumerate(grid.modes)
            if axis.ranges
            or any(isinstance(cell[mode], float) and cell[mode] != index[mode] for index, cell in placed)
        }

    @functools.cached_property
    def budget(self) -> predicted.Budget:
        return predicted.Budget.of(self.findings.outcomes)

    @functools.cached_property
    def listed(self) -> Answers:
        """Every possible cell in C order or, on a large grid, the best that may be recommended in theirs."""
        if self.is_large:
            index = predicted.climb(self.findings, _TOP_WRITTEN, self.budget.values)
        else:
            index = self.findings.grid.discrete.region().cells()
        return Answers.at(self.findings.outcomes, index)

    @functools.cached_property
    def unmeasured(self) -> Answers:
        """The best few cells that have no measurement, and may be recommended."""
        return predicted.best_unmeasured(self.findings, self.listed, _SHOWN)

    @functools.cached_property
    def replicates(self) -> dict[Cell, list[Trial]]:
        return by_cell(run for run in self.sound_runs if run.state == "done")

    @functools.cached_property
    def ranked(self) -> dict[str, list[Trial]]:
        """For each target, the settings that may be its best, best first."""
        goal = self.findings.goal
        return {name: goal.only(name).ranked(self.sound_runs) for name in goal.signs}

    @property
    def settings(self) -> list[Trial]:
        return self.ranked[self.findings.goal.first]

    @functools.cached_property
    def front(self) -> list[Trial]:
        """The Pareto front. A lone target has none."""
        goal = self.findings.goal
        return goal.front(self.sound_runs) if len(goal.signs) > 1 else []

    @functools.cached_property
    def trusts(self) -> list[Trust]:
        return [outcome.completion.trust() for outcome in self.findings.outcomes]

    @functools.cached_property
    def outlier_cells(self) -> list[np.ndarray]:
        return [inputs.index_of([cell for cell, _ in t.outliers], self.findings.grid) for t in self.trusts]

    @functools.cached_property
    def outliers(self) -> list[Outlier]:
        pairs = zip(self.findings.outcomes, self.outlier_cells, strict=True)
        return [outlier for pair in pairs for outlier in outliers.find(self.findings.runs, *pair)]

    @functools.cached_property
    def effects(self) -> list[effects.Effects]:
        return [effects.of(outcome.completion) for outcome in self.findings.outcomes]

    @functools.cached_property
    def _doubted(self) -> dict[tuple[int, Cell], set[str]]:
        targets: dict[tuple[int, Cell], set[str]] = {}
        for run, target, _ in self.outliers:
            targets.setdefault((run.number, run.cell), set()).add(target)
        return targets

    def _of_settings(self, title: str, settings: Sequence[Trial]) -> Listing:
        """By the rows as they were written, since the nearest level is not the value that was run."""
        names = [*dict.fromkeys([*self.digits, *self.findings.goal.limits])]
        rows = [
            [
                *each.params.values(),
                *(self.number(name, each.values[name]) if name in each.values else "" for name in names),
                listing(map(self.row, self.replicates[each.cell]), 4),
            ]
            for each in settings
        ]
        return Listing(title, [*self.findings.grid.names, *names, "rows"], rows)

    def _with_intervals(self, answers: Iterable[Any]) -> list[str]:
        """From a value and its interval's ends, or None, for each target."""
        texts = []
        for target, answer in zip(self.digits, answers, strict=True):
            shown = [] if answer is None else [self.number(target, value) for value in answer]
            texts += [shown[0], " to ".join(shown[1:])] if shown else ["", ""]
        return texts

    def _predicted_header(self) -> list[str]:
        targets = (text for outcome in self.findings.outcomes for text in (outcome.name, "90% interval"))
        return [*self.findings.grid.names, *targets]

    def _in(self, target: str) -> str:
        return f" for {target}" * (len(self.findings.outcomes) > 1)


def recommendation(choices: Sequence[Choice], goal: Goal, runs: Sequence[Trial]) -> list[str]:
    """The first choice in words, and the best measurement if that is another."""
    if not choices:
        return ["No setting is yet likely to be within the limits."] * bool(goal.limits)
    choice = choices[0].recommendation
    lines = [f"Recommended: {choices[0]}", choice.statement(goal, "{:.4g}".format)]
    for best in goal.ranked(run for run in runs if run.cell)[:1]:
        if goal.over or best.cell != choice.cell:
            levels = ", ".join(f"{name}={level}" for name, level in best.params.items() if level)
            lines.append(
                f"The best measurement is {best.values[goal.first]:.4g}, in row {best.number}: {levels}."
            )
    return lines


def unfinished(endings: Sequence[Ending], axes: Sequence[str], last_step: Any, target: str) -> Listing:
    name, last = last_step or ("", 0)
    rows = [
        [
            str(run.number),
            *run.params.values(),
            f"{max(run.curve):g}",
            *(f"{x:.4g}" for x in (run.curve[max(run.curve)], value)),
            f"{low:.4g} to {high:.4g}",
        ]
        for run, value, low, high in endings[:_FRONT_SHOWN]
    ]
    part = f" (the best {len(rows)} of {len(endings):,})" * (len(rows) < len(endings))
    header = ["row", *axes, name, target, f"predicted at {name} {last:g}", "90% interval"]
    return Listing(f"Unfinished runs{part}", header, rows)


def _labels(axis: Axis, rounded: bool) -> list[str]:
    """If `rounded`, long decimals get the fewest digits that keep the levels apart."""
    labels = [
        "" if is_inactive(level) else text for level, text in zip(axis.levels, axis.labels, strict=True)
    ]
    for digits in range(4, 17) if rounded else ():
        short = [
            f"{level:.{digits}g}" if isinstance(level, float) and len(text) > 8 else text
            for level, text in zip(axis.levels, labels, strict=True)
        ]
        if len(set(short)) == len(short):
            return short
    return labels


def as_text(table: Listing) -> str:
    header, *rows = ([*map(printable, row)] for row in (table.header, *table.rows))
    return f"{printable(table.title)}:\n\n{markdown(header, rows, escape=False)}" if rows else ""


def _unlike(taken: Sequence[str], names: list[str], suffix: str) -> list[str]:
    """The `names`, with a suffix if one of them is taken."""
    while not set(names).isdisjoint(taken):
        names = [name + suffix for name in names]
    return names
