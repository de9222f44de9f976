"""An experiment's rows as CSV and as Markdown tables."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jtc.io.text import inert

Row = Mapping[str, Any]


class Measure(NamedTuple):
    title: str
    higher_is_better: bool | None = False  # None where neither is: coverage should meet its level.


MEASURES = {
    "mae": Measure("Mean absolute error"),
    "relative_error": Measure("Relative error"),
    "rmse": Measure("Root mean squared error"),
    "rank_correlation": Measure("Rank correlation", higher_is_better=True),
    "regret": Measure("Regret of the predicted best cell"),
    "coverage": Measure("Coverage of the 90% intervals", higher_is_better=None),
    "seconds": Measure("Seconds to train and predict"),
    "compile_seconds": Measure("Seconds to compile"),
    "parameters": Measure("Parameters"),
}
CONDITIONS = ("fraction", "design", "history_fraction")  # The columns that decide which cells a seed sees.
_NOT_SETTINGS = {"tensor", "model", "fraction", "seed", "status", "steps_taken", "cells_observed", *MEASURES}


def to_csv(rows: Sequence[Row]) -> str:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(inert, columns))
    writer.writerows([inert(row.get(name, "")) for name in columns] for row in rows)
    return text.getvalue()


def grouped(rows: Iterable[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def label(row: Row, without: str = "") -> str:
    """The method's name with its settings, such as "cpds, rank 3"."""
    settings = [
        name for name, value in row.items() if name not in _NOT_SETTINGS and name != without and value != ""
    ]
    return ", ".join([row["model"], *(f"{name} {row[name]}" for name in settings)])


def distinct_labels(rows: Sequence[Row], without: Collection[str] = ()) -> list[str]:
    """Each row's label. Methods that would share one, as a model and its peer can, are numbered."""
    shown = ({name: value for name, value in row.items() if name not in without} for row in rows)
    return [label(row) + number for row, number in zip(shown, copy_numbers(rows), strict=True)]


def copy_numbers(rows: Sequence[Row]) -> list[str]:
    """What ends each row's label: nothing, or " (2)" for the second method of that label on those cells."""
    numbers, seen = [], Counter[tuple[Any, ...]]()
    for row in rows:
        place = label(row), row["tensor"], row["fraction"], row["seed"]
        seen[place] += 1
        numbers.append("" if seen[place] == 1 else f" ({seen[place]})")
    return numbers


def condition(row: Row) -> str:
    """How the row's cells were observed, such as "5% observed, design corner"."""
    parts = [f"{100 * row['fraction']:.12g}% observed"]
    parts += [f"design {row['design']}"] if row.get("design", "random") != "random" else []
    parts += [f"{100 * row['history_fraction']:.12g}% of the history"] if row.get("history_fraction") else []
    return ", ".join(parts)


def summary(rows: Sequence[Row], measure: str) -> str:
    """Mean ± standard deviation over the seeds: a line for each method, a column for each tensor."""
    by_fraction = len({row["fraction"] for row in rows}) > 1
    cells: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name, row in zip(distinct_labels(rows), rows, strict=True):
        method = name + (f", {100 * row['fraction']:g}% observed" if by_fraction else "")
        cells[method][row["tensor"]].append(row[measure])
    tensors = list(dict.fromkeys(row["tensor"] for row in rows))
    lines = [
        [method, *(_entry(scores[name], measure) for name in tensors)] for method, scores in cells.items()
    ]
    if len(tensors) > 1 and measure in ("mae", "relative_error", "rmse"):
        for line, scores in zip(lines, cells.values(), strict=True):
            line.append(_geometric_mean([scores[name] for name in tensors]))
        tensors.append("geometric mean")
    return markdown([MEASURES[measure].title, *tensors], lines)


def best_cells(best: Sequence[Row]) -> str:
    sections = []
    for tensor, rows in grouped(best, lambda row: row["tensor"]).items():
        lines = []
        for row in rows:
            values = f"{row['predicted']:.4f}", f"{row['true']:.4f}"
            lines.append([*row["cell"].values(), *values, row["true_rank"], row["observed"]])
        table = markdown([*rows[0]["cell"], "predicted", "true", "true rank", "observed"], lines)
        title = f"Best predicted cells of {tensor} ({rows[0]['model']}, first seed)"
        sections.append(f"{title}:\n\n{table}")
    return "\n\n".join(sections)


def markdown(header: Sequence[Any], lines: Iterable[Sequence[Any]], escape: bool = True) -> str:
    """A table that also lines up in a terminal."""
    cells = [[" ".join(str(cell).split()) for cell in line] for line in (header, *lines)]
    cells = [list(map(escaped, line)) for line in cells] if escape else cells
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells)


def escaped(text: str) -> str:
    """Keeps text from ending a table's cell, or starting an HTML tag."""
    return re.sub(r"([|<])", r"\\\1", text)


def _entry(scores: Sequence[Any], measure: str) -> str:
    if "" in scores:  # The method does not have this measure.
        return ""
    if measure == "parameters":
        return f"{scores[0]:,}"
    if measure == "compile_seconds":
        return f"{max(scores):.1f}"
    finite = [score for score in scores if np.isfinite(score)]
    note = f" ({len(scores) - len(finite)} diverged)" if len(finite) < len(scores) else ""
    return (f"{np.mean(finite):.4f} ± {np.std(finite):.4f}" if finite else "-") + note


def _geometric_mean(by_tensor: Sequence[Sequence[float]]) -> str:
    """Of the means that the line shows. Without one of them, it could not be compared with other lines'."""
    finite = [[score for score in scores if np.isfinite(score)] for scores in by_tensor]
    diverged = sum(map(len, by_tensor)) - sum(map(len, finite))
    note = f" ({diverged} diverged)" if diverged else ""
    if not all(finite):
        return f"-{note}"
    return f"{np.prod([np.mean(scores) ** (1 / len(finite)) for scores in finite]):.4f}{note}"
