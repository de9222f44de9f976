"""An experiment's rows as CSV and as Markdown tables."""

import array
import csv
import io
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import IO, Any, NamedTuple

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
    "search_regret": Measure("Regret"),
    "coverage": Measure("Coverage of the 90% intervals", higher_is_better=None),
    "seconds": Measure("Seconds to train and predict"),
    "compile_seconds": Measure("Seconds to compile"),
    "parameters": Measure("Parameters"),
}
# The columns that decide which cells a seed sees.
CONDITIONS = ("fraction", "design", "history_fraction", "evaluations")
_BY_SEED = {"seed", "status", "steps_taken", "cells_observed", *MEASURES}
_NOT_SETTINGS = {"tensor", "model", "fraction", "evaluations", *_BY_SEED}
_IN_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    "±": r"$\pm$",
    "−": "$-$",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "*": "{*}",
}


def measure_of(name: str) -> Measure:
    """A user's own is better high if its name ends in _score, as in scikit-learn."""
    return MEASURES.get(name) or Measure(name, name.endswith("_score"))


def to_csv(rows: Sequence[Row]) -> str:
    write_csv(lambda: rows, text := io.StringIO())
    return text.getvalue()


def write_csv(rows: Callable[[], Iterable[Row]], file: IO[str]) -> None:
    columns = [*dict.fromkeys(itertools.chain(*dict.fromkeys(map(tuple, rows()))))]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(inert, columns))
    cells = ([row.get(name, "") for name in columns] for row in rows())
    writer.writerows([inert(x) if type(x) is str else x for x in row] for row in cells)


def gathered(rows: Iterable[Row], measures: Collection[str] = ()) -> list[Row]:
    """A row for each method on each tensor, with its seeds and each measure as arrays.

    A measure that the method lacks is empty, and `status` is 1 where it diverged. A seed that comes again is
    another method's, of the same label.
    """
    series: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    layouts: dict[Any, tuple[list[str], list[str]]] = {}
    for row in rows:
        if isinstance(row["seed"], np.ndarray):
            return list(rows)
        if (columns := tuple(row)) not in layouts:
            numbers = [name for name in row if name in _BY_SEED or name in measures]
            layouts[columns] = [name for name in row if name not in numbers], numbers
        (names, numbers), seed = layouts[columns], row["seed"]
        twins = series[columns, *map(row.get, names)]
        if (own := next((each for each in twins if not _has_seed(each["seed"], seed)), None)) is None:
            twins.append(own := {**row, **{name: array.array("d") for name in numbers}})
        for name in numbers:
            if (value := row[name] == "diverged" if name == "status" else row[name]) != "":
                own[name].append(value)
    return [
        {name: np.array(x) if isinstance(x, array.array) else x for name, x in own.items()}
        for twins in series.values()
        for own in twins
    ]


def _has_seed(seeds: Sequence[float], seed: int) -> bool:
    """Seeds mostly rise, so a repeat is mostly the last."""
    return seed <= seeds[-1] and seed in reversed(seeds)


def grouped(rows: Iterable[Any], key: Callable[[Any], Any]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def label(row: Row, without: str = "") -> str:
    """The method's name with its settings, such as "cpds, rank 3"."""
    settings = [
        name
        for name, value in row.items()
        if name not in _NOT_SETTINGS and name != without and not isinstance(value, np.ndarray) and value != ""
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
        place = label(row), row["tensor"], amount(row), None if np.ndim(row["seed"]) else row["seed"]
        seen[place] += 1
        numbers.append("" if seen[place] == 1 else f" ({seen[place]})")
    return numbers


def amount(row: Row) -> str:
    return (
        f"{row['evaluations']} evaluations"
        if "evaluations" in row
        else f"{100 * row['fraction']:.12g}% observed"
    )


def condition(row: Row) -> str:
    """How the row's cells were observed, such as "5% observed, design corner"."""
    parts = [amount(row)]
    parts += [f"design {row['design']}"] if row.get("design", "random") != "random" else []
    parts += [f"{100 * row['history_fraction']:.12g}% of the history"] if row.get("history_fraction") else []
    return ", ".join(parts)


def summary(rows: Sequence[Row], measure: str) -> str:
    """Mean ± standard deviation over the seeds: a line for each method, a column for each tensor."""
    rows, cells = gathered(rows), defaultdict[str, dict[str, np.ndarray]](dict)
    by_amount = len({*map(amount, rows)}) > 1
    for name, row in zip(distinct_labels(rows), rows, strict=True):
        cells[name + f", {amount(row)}" * by_amount][row["tensor"]] = row[measure]
    tensors = list(dict.fromkeys(row["tensor"] for row in rows))
    lines = [
        [method, *(_entry(scores[name], measure) for name in tensors)] for method, scores in cells.items()
    ]
    if len(tensors) > 1 and measure in ("mae", "relative_error", "rmse"):
        for line, scores in zip(lines, cells.values(), strict=True):
            line.append(_geometric_mean([scores[name] for name in tensors]))
        tensors.append("geometric mean")
    return markdown([measure_of(measure).title, *tensors], lines)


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


def latex(text: str) -> str:
    """The tables of a Markdown text, for the booktabs package, each under its heading as a comment."""
    parts = []
    for block in text.split("\n\n"):
        if not block.startswith("|"):
            parts.append("".join(f"% {line}\n" for line in block.splitlines()))
            continue
        cells = (
            [re.sub(r"\\([|<])", r"\1", x.strip()) for x in re.split(r"(?<!\\)\|", line)[1:-1]]
            for line in block.splitlines()
        )
        header, _, *lines = (
            " & ".join(x.translate(str.maketrans(_IN_LATEX)) for x in row) + r" \\" for row in cells
        )
        columns = "l" + "r" * header.count(" & ")
        body = [
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            header,
            r"\midrule",
            *lines,
            r"\bottomrule",
            r"\end{tabular}",
        ]
        parts.append("\n".join(body) + "\n\n")
    return "".join(parts)


def escaped(text: str) -> str:
    """Keeps text from ending a table's cell, or starting an HTML tag."""
    return re.sub(r"([|<])", r"\\\1", text)


def _entry(scores: np.ndarray, measure: str) -> str:
    if not len(scores):
        return ""
    if measure == "parameters":
        return f"{scores[0]:,.0f}"
    if measure == "compile_seconds":
        return f"{max(scores):.1f}"
    finite = scores[np.isfinite(scores)]
    note = f" ({len(scores) - len(finite)} diverged)" if len(finite) < len(scores) else ""
    return (f"{np.mean(finite):.4f} ± {np.std(finite):.4f}" if len(finite) else "-") + note


def _geometric_mean(by_tensor: Sequence[np.ndarray]) -> str:
    """Of the means that the line shows. Without one of them, it could not be compared with other lines'."""
    finite = [scores[np.isfinite(scores)] for scores in by_tensor]
    diverged = sum(map(len, by_tensor)) - sum(map(len, finite))
    note = f" ({diverged} diverged)" if diverged else ""
    if not all(map(len, finite)):
        return f"-{note}"
    return f"{np.prod([np.mean(scores) ** (1 / len(finite)) for scores in finite]):.4f}{note}"
