"""Pairs an experiment's rows by tensor, observed cells and seed, and writes the comparisons as Markdown."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError
from jtc.report import paired, tables
from jtc.report.paired import Comparison
from jtc.report.tables import Row

_USUAL_BASELINE = ["cpds", "rank 3"]


def is_paired(measure: str) -> bool:
    """A count of parameters and a compile time do not vary with the seed, so seeds tell nothing of them."""
    return tables.measure_of(measure).higher_is_better is not None and measure not in (
        "parameters",
        "compile_seconds",
    )


def by_method(rows: Sequence[Row]) -> dict[str, list[Row]]:
    methods: dict[str, list[Row]] = {}
    rows = tables.gathered(rows)
    for name, row in zip(tables.distinct_labels(rows, tables.CONDITIONS), rows, strict=True):
        methods.setdefault(name, []).append(row)
    return methods


def choose_baseline(name: Any, methods: Sequence[str]) -> str:
    """The method with this label, or the only one whose label starts so.

    With no name, it is the first CPD-S of rank 3, or else the first method.
    """
    if name == "":
        return next((method for method in methods if method.split(", ")[:2] == _USUAL_BASELINE), methods[0])
    matches = [method for method in methods if method.startswith(f"{name}, ")]
    if name in methods:
        return str(name)
    if len(matches) == 1:
        return matches[0]
    fault = "fits several methods" if matches else "is not among the methods"
    choices = "".join(f"\n  {method}" for method in matches or methods)
    raise InputError(f"The baseline {name!r} {fault}. Choose from:{choices}")


def against_baseline(rows: Sequence[Row], measure: str, baseline: str) -> str:
    methods = by_method(rows)
    return markdown(methods, {method: baseline for method in methods if method != baseline}, measure)


def markdown(methods: Mapping[str, Sequence[Row]], baselines: Mapping[str, str], measure: str) -> str:
    """Compares each method that `baselines` has with its baseline. All have rows for the same cells."""
    if not baselines or not is_paired(measure):
        return ""
    report = _Report(methods, baselines, measure)
    return "\n\n".join([report.over_seeds(), *([report.over_tensors()] if len(report.tensors) > 1 else [])])


class _Report:
    def __init__(
        self, methods: Mapping[str, Sequence[Row]], baselines: Mapping[str, str], measure: str
    ) -> None:
        self.baselines, self.measure = baselines, measure
        self.sign = -1 if tables.measure_of(measure).higher_is_better else 1
        rows = next(iter(methods.values()))
        self.conditions = list(dict.fromkeys(map(tables.condition, rows)))
        self.tensors = list(dict.fromkeys(row["tensor"] for row in rows))
        compared = dict.fromkeys([*baselines.values(), *baselines])
        self.scores = {method: self._scores(methods[method]) for method in compared}
        self.has_one_baseline = len(set(baselines.values())) == 1

    def over_seeds(self) -> str:
        lines, comparisons = [], []
        for condition in self.conditions:
            for number, tensor in enumerate(self.tensors):
                for method, baseline in self.baselines.items():
                    pair = (self.scores[name][condition][number] for name in (method, baseline))
                    comparisons.append(paired.over_seeds(*pair))
                    place = {"Tensor": tensor} if len(self.tensors) > 1 else {}
                    lines.append(place | self._names(condition, method) | self._difference(comparisons[-1]))
        against = next(iter(self.baselines.values())) if self.has_one_baseline else "each baseline"
        measure = tables.escaped(tables.measure_of(self.measure).title)
        title = f"{measure} against {tables.escaped(against)}, on the same seeds"
        direction = "higher" if self.sign < 0 else "lower"
        return f"{title} ({direction} is better):\n\n{_tested(lines, comparisons, 'seeds')}"

    def over_tensors(self) -> str:
        """A measure that rises with quality, such as a correlation, may be negative, and a regret 0."""
        lines, comparisons, in_logs = [], [], self.sign > 0 and self.measure != "search_regret"
        for condition in self.conditions:
            scores = {method: by_condition[condition] for method, by_condition in self.scores.items()}
            averages = paired.mean_ranks(np.array(list(scores.values())))
            ranks = {method: _shown(rank, ".2f") for method, rank in zip(scores, averages, strict=True)}
            for method, baseline in self.baselines.items():
                comparisons.append(paired.over_tensors(scores[method], scores[baseline], in_logs))
                effect = _ratio(comparisons[-1]) if in_logs else self._difference(comparisons[-1])
                both_ranks = {"Mean rank": ranks[method], "Baseline's rank": ranks[baseline]}
                lines.append(self._names(condition, method) | effect | both_ranks)
        table = _tested(lines, comparisons, "tensors")
        return f"Over the {len(self.tensors)} tensors, each counted once:\n\n{table}"

    def _scores(self, rows: Sequence[Row]) -> dict[str, np.ndarray]:
        """For each condition, a (tensors, seeds) array as `paired` takes it."""
        found = {}
        for row in rows:
            scores = (
                self.sign * row[self.measure] if len(row.get(self.measure, ())) else math.nan * row["seed"]
            )
            scores = np.where(np.isinf(scores) | (row.get("status", 0) > 0), math.inf, scores)
            found[tables.condition(row), row["tensor"]] = scores[np.argsort(row["seed"])]
        return {each: np.array([found[each, name] for name in self.tensors]) for each in self.conditions}

    def _names(self, condition: str, method: str) -> dict[str, str]:
        cells = {"Cells": condition} if len(self.conditions) > 1 else {}
        return (
            cells
            | {"Method": method}
            | ({} if self.has_one_baseline else {"Baseline": self.baselines[method]})
        )

    def _difference(self, comparison: Comparison) -> dict[str, str]:
        low, high = sorted([self.sign * comparison.low, self.sign * comparison.high])
        estimate = self.sign * comparison.estimate + 0.0  # Adding 0 turns -0 into 0.
        size = max(abs(estimate), high - low)
        form = "+.1e" if 0 < size < 0.0005 else "+.4f"
        return {"Difference": _shown(estimate, form), "95% interval": _interval(low, high, form)}


def _ratio(comparison: Comparison) -> dict[str, str]:
    ratio, low, high = np.exp([comparison.estimate, comparison.low, comparison.high])
    return {"Geometric mean ratio": _shown(ratio, ".3f"), "95% interval": _interval(low, high, ".3f")}


def _tested(lines: Sequence[dict[str, str]], comparisons: Sequence[Comparison], unit: str) -> str:
    """The table of `lines`, with the outcome of their tests, corrected for how many there are."""
    corrected = paired.holm([comparison.p for comparison in comparisons])
    cells = [
        [*line.values(), _wins(comparison), _shown_p(p), _verdict(comparison, p, unit)]
        for line, comparison, p in zip(lines, comparisons, corrected, strict=True)
    ]
    return tables.markdown([*lines[0], "Wins", "p (Holm)", "Verdict"], cells)


def _wins(comparison: Comparison) -> str:
    ties = f", {comparison.ties} tied" if comparison.ties else ""
    return f"{comparison.wins} of {comparison.wins + comparison.ties + comparison.losses}{ties}"


def _verdict(comparison: Comparison, corrected_p: float, unit: str) -> str:
    counts = {"diverged": comparison.diverged, "baseline diverged": comparison.baseline_diverged}
    notes = [f"{what} on {count} of the {unit}" for what, count in counts.items() if count]
    return "; ".join([paired.verdict(comparison, corrected_p), *notes])


def _interval(low: float, high: float, form: str) -> str:
    return "-" if math.isnan(low) else f"{low:{form}} to {high:{form}}"


def _shown(number: float, form: str) -> str:
    return "-" if math.isnan(number) else format(number, form)


def _shown_p(p: float) -> str:
    return "below 0.001" if p < 0.001 else _shown(p, ".3f")
