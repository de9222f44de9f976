"""Estimates the counts of SQL queries from a few of them.

  jtc cardinality fit FILE --where='a AND (b OR c)' [--tables=NAME] [--distinct=COLUMN] [--quantiles=5]
  jtc cardinality fit --config=NAME_OR_FILE [--config.FIELD=VALUE ...]
  jtc cardinality estimate MODEL.npz 'a <= 33' 'b >= 2024-01-31' ... [--level=0.9]
  jtc cardinality estimate MODEL.npz --queries=FILE.csv [--level=0.9]

`fit` also takes --fraction, --seed and --out.
"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jtc import cardinality
from jtc.cli import configs
from jtc.cli.command import CONFIG, Actions, Command, Given, Option
from jtc.cli.generate import to_task
from jtc.errors import InputError, check_choice
from jtc.io import delimited, parsing
from jtc.tasks.generation import journal_beside
from jtc.tasks.sql import formula
from jtc.tasks.sql.predicates import Predicate

_COMPARISON = r"\s*(<=|>=|<>|!=|==|=|<|>)\s*(.*?)\s*"


def _fit(given: Given) -> None:
    """Runs a few of a grid's COUNT queries, completes the others, and saves the model.

    After an interruption, the same command goes on where it stopped.
    """
    if given.config is None:
        path, config = _config_of_flags(given)
    elif any(flag is not None for flag in (given.where, given.tables, given.distinct, given.quantiles)):
        raise InputError("--where, --tables, --distinct and --quantiles go with a file, not with --config.")
    else:
        path, config = configs.load(given.config, given.overrides, "data")
    if config.setdefault("task", "sql") != "sql":
        raise InputError(f"{path.name} describes the task {config['task']!r}, and not SQL queries.")

    target = Path(given.out or f"{path.stem}_model.npz")
    journal = journal_beside(target)
    with to_task(config) as task:
        print(task.description, file=sys.stderr)
        model = cardinality.fit(task, given.fraction, seed=given.seed, journal=journal, progress=True)
    model.save(target)
    for name, predicate in model.predicates.items():
        print(f"{name} {' or '.join(predicate.comparisons)} {', '.join(map(str, predicate.thresholds))}")
    print(f"Wrote {target}: {model.counts.size:,} cells from {model.queries:,} queries.")


def _config_of_flags(given: Given) -> tuple[Path, dict[str, Any]]:
    if given.file is None or not given.where:
        raise InputError("Give one file and --where='a AND b AND c', or --config=FILE.")
    quantiles = 5 if given.quantiles is None else given.quantiles
    return Path(given.file), {
        "source": given.file,
        "tables": given.tables or (),
        "where": given.where,
        "axes": {name: {"quantiles": quantiles} for name in formula.names(formula.parse(given.where))},
        "distinct": given.distinct or "",
    }


def _estimate(given: Given) -> None:
    """Prints the count of each query and its interval, as CSV."""
    if bool(given.predicate) == bool(given.queries):
        raise InputError("Give a model, and then either a predicate for each axis or --queries=FILE.")
    model = cardinality.load(given.model)
    if given.queries:
        table = delimited.read_table(given.queries)
        cells = {name: table.column(name) for name in model.predicates}
    else:
        cells = _by_axis(given.predicate, [*model.predicates])
    query = {name: _pairs(name, texts, model.predicates[name]) for name, texts in cells.items()}
    rows = zip(*model.estimate(query, given.level), strict=True)
    print("\n".join(["estimate,low,high", *(",".join(map(str, row)) for row in rows)]))


def _by_axis(predicates: Sequence[str], names: Sequence[str]) -> dict[str, list[str]]:
    """From "age <= 33" to {"age": ["<= 33"]}. Known names are tried first, as one may hold a comparison."""
    cells: dict[str, list[str]] = {}
    for text in predicates:
        match = re.fullmatch(rf"\s*({'|'.join(map(re.escape, names))}|.*?)({_COMPARISON})", text, re.DOTALL)
        if not match:
            raise InputError(
                f"Cannot read {text!r}. Write each predicate in quotes, as in '{names[0]} <= 5'."
            )
        check_choice("axis", match[1], names)
        if match[1] in cells:
            raise InputError(f"The axis {match[1]} has two predicates.")
        cells[match[1]] = [match[2]]
    return cells


def _pairs(name: str, cells: Sequence[str], predicate: Predicate) -> tuple[list[str], list[Any]]:
    """The comparisons and the thresholds in cells such as "<= 33". Text that does not convert stays text."""
    comparisons, texts = [], []
    for cell in cells:
        if not (match := re.fullmatch(_COMPARISON, cell, re.DOTALL)):
            raise InputError(f"{name} needs a comparison and a threshold, as in '<= 5', not {cell!r}.")
        quoted = re.fullmatch("'(.*)'", match[2], re.DOTALL)
        comparisons.append(match[1])
        texts.append(quoted[1].replace("''", "'") if quoted else match[2])
    if predicate.kind == "number":
        numbers = zip(texts, parsing.numbers(texts), strict=True)
        return comparisons, [text if number is None else number for text, number in numbers]
    truth = {"true": True, "false": False} if predicate.kind == "boolean" else {}
    return comparisons, [truth.get(text.lower(), text) for text in texts]


_FIT = [
    Option("FILE", "a CSV, Parquet, DuckDB or SQLite file, which is only read"),
    Option("--where=FORMULA", "with FILE: columns, joined by AND and OR"),
    Option("--tables=NAME", "with FILE: the table of a database"),
    Option("--distinct=COLUMN", "with FILE: count this column's distinct values"),
    Option("--quantiles=N", "with FILE: thresholds per column, used with <= and >=; default: 5", int),
    CONFIG,
    Option("--fraction=SHARE", "the share of the grid's queries to run", float, 0.05),
    Option("--seed=N", "chooses the queries", int, 0),
    Option("--out=FILE.npz", "by default NAME_model.npz in the current folder"),
]
_ESTIMATE = [
    Option("MODEL", "a file that fit wrote", required=True),
    Option("PREDICATE", "one for each axis, such as 'a <= 33'", repeatable=True),
    Option("--queries=FILE", "a table with a column for each axis, and cells such as <= 33"),
    Option("--level=P", "the interval's probability", float, 0.9),
]
COMMAND = Actions(
    __doc__,
    {
        "fit": Command(_fit, _FIT, config_folder="data", status=1),
        "estimate": Command(_estimate, _ESTIMATE, status=1),
    },
    status=1,
)
