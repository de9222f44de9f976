"""Usage: jtc cardinality fit FILE --where='a AND (b OR c)' [--tables=NAME] [--distinct=COLUMN] [OPTIONS]
       jtc cardinality fit --config=NAME_OR_FILE [--config.FIELD=VALUE ...] [OPTIONS]
       jtc cardinality estimate MODEL.npz 'a <= 33' 'b >= 2024-01-31' ... [--level=0.9]
       jtc cardinality estimate MODEL.npz --queries=FILE.csv [--level=0.9]

`fit` runs a few of a grid's COUNT queries, completes the others, and saves the model. FILE is a CSV, Parquet,
DuckDB or SQLite file, and is only read. After an interruption, the same command goes on where it stopped.

  --quantiles=5    with FILE: the thresholds for each column, each compared with <= and >=
  --fraction=0.05  the share of the grid's queries to run
  --seed=0
  --out=FILE.npz   by default NAME_model.npz in the current folder

`estimate` prints a count and its interval, as CSV. A file of queries has a column for each axis, and cells
such as "<= 33".
"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from jtc import cardinality
from jtc.cli import configs
from jtc.cli.generate import plain_warnings, to_task
from jtc.errors import InputError, check_choice
from jtc.io import delimited, parsing
from jtc.tasks.generation import journal_beside
from jtc.tasks.sql import formula
from jtc.tasks.sql.predicates import Predicate

_COMPARISON = r"\s*(<=|>=|<>|!=|==|=|<|>)\s*(.*?)\s*"


def main(arguments: Sequence[str]) -> None:
    if not arguments or {"-h", "--help"} & set(arguments):
        print(__doc__)
        return
    actions = {"fit": _fit, "estimate": _estimate}
    check_choice("action", arguments[0], actions)
    actions[arguments[0]](arguments[1:])


def _fit(arguments: Sequence[str]) -> None:
    values = flags.FlagValues()
    out = flags.DEFINE_string("out", None, "The .npz file to write.", flag_values=values)
    fraction = flags.DEFINE_float("fraction", 0.05, "The share of the queries.", flag_values=values)
    seed = flags.DEFINE_integer("seed", 0, "Chooses the queries.", flag_values=values)
    if any(argument.startswith("--config") for argument in arguments):
        path, config = configs.parse(arguments, values, "data", __doc__)
        if config.setdefault("task", "sql") != "sql":
            raise InputError(f"{path.name} describes the task {config['task']!r}, and not SQL queries.")
    else:
        path, config = _config_of_flags(arguments, values)

    target = Path(out.value or f"{path.stem}_model.npz")
    journal = journal_beside(target)
    with to_task(config) as task, plain_warnings():
        print(task.description, file=sys.stderr)
        model = cardinality.fit(task, fraction.value, seed=seed.value, journal=journal, progress=True)
    model.save(target)
    for name, own in model.predicates.items():
        print(f"{name} {' or '.join(own.comparisons)} {', '.join(map(str, own.thresholds))}")
    print(f"Wrote {target}: {model.counts.size:,} cells from {model.queries:,} queries.")


def _config_of_flags(arguments: Sequence[str], values: flags.FlagValues) -> tuple[Path, dict[str, Any]]:
    where = flags.DEFINE_string("where", "", "Columns, joined by AND and OR.", flag_values=values)
    tables = flags.DEFINE_string("tables", "", "The table of a database.", flag_values=values)
    distinct = flags.DEFINE_string("distinct", "", "The column whose values to count.", flag_values=values)
    quantiles = flags.DEFINE_integer("quantiles", 5, "Thresholds for each column.", flag_values=values)
    sources = _positional(arguments, values)
    if len(sources) != 1 or not where.value:
        raise InputError("Give one file and --where='a AND b AND c', or --config=FILE.")
    return Path(sources[0]), {
        "task": "sql",
        "source": sources[0],
        "tables": tables.value or (),
        "where": where.value,
        "axes": {name: {"quantiles": quantiles.value} for name in formula.names(formula.parse(where.value))},
        "distinct": distinct.value,
    }


def _estimate(arguments: Sequence[str]) -> None:
    values = flags.FlagValues()
    level = flags.DEFINE_float("level", 0.9, "The interval's probability.", flag_values=values)
    queries = flags.DEFINE_string("queries", None, "A table of queries.", flag_values=values)
    given = _positional(arguments, values)
    if not given or bool(given[1:]) == bool(queries.value):
        raise InputError("Give a model, and then either a predicate for each axis or --queries=FILE.")
    model = cardinality.load(given[0])
    if queries.value:
        table = delimited.read_table(queries.value)
        cells = {name: table.column(name) for name in model.predicates}
    else:
        cells = _by_axis(given[1:], [*model.predicates])
    query = {name: _pairs(name, own, model.predicates[name]) for name, own in cells.items()}
    rows = zip(*model.estimate(query, level.value), strict=True)
    print("\n".join(["estimate,low,high", *(",".join(map(str, row)) for row in rows)]))


def _positional(arguments: Sequence[str], values: flags.FlagValues) -> list[str]:
    values.set_gnu_getopt(True)
    try:
        return values(["jtc", *arguments])[1:]
    except flags.Error as error:
        raise InputError(str(error)) from error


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


def _pairs(name: str, cells: Sequence[str], own: Predicate) -> tuple[list[str], list[Any]]:
    """The comparisons and the thresholds in cells such as "<= 33". Text that does not convert stays text."""
    comparisons, texts = [], []
    for cell in cells:
        if not (match := re.fullmatch(_COMPARISON, cell, re.DOTALL)):
            raise InputError(f"{name} needs a comparison and a threshold, as in '<= 5', not {cell!r}.")
        quoted = re.fullmatch("'(.*)'", match[2], re.DOTALL)
        comparisons.append(match[1])
        texts.append(quoted[1].replace("''", "'") if quoted else match[2])
    if own.kind == "number":
        numbers = zip(texts, parsing.numbers(texts), strict=True)
        return comparisons, [text if number is None else number for text, number in numbers]
    truth = {"true": True, "false": False} if own.kind == "boolean" else {}
    return comparisons, [truth.get(text.lower(), text) for text in texts]
