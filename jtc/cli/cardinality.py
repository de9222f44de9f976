"""Estimates the counts of SQL queries, from a log of past queries or from part of a grid.

With a log, and with a grid:

  jtc cardinality learn log.csv --source=adult.csv --out=adult.npz
  jtc cardinality estimate adult.npz "age >= 30 AND sex = 'Male'"

  jtc cardinality fit adult.csv --where='age AND (gain OR loss)'
  jtc cardinality estimate adult_model.npz 'age <= 33' 'gain >= 0' 'loss >= 100'
"""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jtc import cardinality
from jtc.cli import configs
from jtc.cli.generate import to_task
from jtc.errors import InputError, check_choice
from jtc.io import archive, delimited, files, parsing
from jtc.sql import formula
from jtc.sql.postgres import is_address, not_address
from jtc.sql.predicates import Predicate
from jtc.tasks.generation import journal_beside

_COMPARISON = r"\s*(<=|>=|<>|!=|==|=|<|>)\s*(.*?)\s*"


def _learn(given: Namespace) -> None:
    """Learns a model from a log of queries and their counts, and saves it."""
    target = _target(
        given.out or f"{Path(not_address(given.log[0])).stem}_model.npz", [*given.log, *given.source]
    )
    model = cardinality.learn(given.log, _source(given.source), seed=given.seed)
    files.write_output(target, model.save)
    print(f"{model.summary}\nWrote {target}.")


def _update(given: Namespace) -> None:
    """Learns from more queries, and saves the model again."""
    model, target = _log_model(given.model), _target(given.out or given.model, [*given.log, *given.source])
    files.write_output(target, model.update(given.log, _source(given.source)).save)
    print(f"{model.summary}\nWrote {target}.")


def _check(given: Namespace) -> None:
    """Says whether the latest queries of a log still fit a model. If not, the exit status is 3."""
    print(found := _log_model(given.model).check(given.log))
    if not found.fits:
        sys.exit(3)


def _source(given: Sequence[str]) -> Any:
    return given if given[1:] else given[0] if given else None


def _target(path: str, inputs: Sequence[str]) -> str:
    """Checked before the work starts."""
    archive.check_target(not_address(path))
    files.check_is_no_input(path, inputs)
    return path


def _log_model(path: str) -> "cardinality.LogModel":
    if isinstance(model := cardinality.load(not_address(path)), cardinality.Estimator):
        raise InputError(f"{path} is a model of a grid. This needs one from `jtc cardinality learn`.")
    return model


def _fit(given: Namespace) -> None:
    """Runs a few of a grid's COUNT queries, completes the others, and saves the model.

    After an interruption, the same command goes on where it stopped.
    """
    if given.config is None:
        path, config = _config_of_flags(given)
    elif mixed := {given.file, given.where, given.tables, given.distinct, given.quantiles} - {None}:
        raise InputError(f"Give --config, or a file with --where and its flags, but not both: {mixed.pop()}.")
    else:
        path, config = configs.load(given.config, given.overrides, "data")
    if config.setdefault("task", "sql") != "sql":
        raise InputError(f"{path.name} describes the task {config['task']!r}, and not SQL queries.")

    target = Path(given.out or f"{path.stem}_model.npz")
    journal = journal_beside(target)
    with to_task(config) as task:
        print(task.description, file=sys.stderr)
        model = cardinality.fit(task, given.fraction, seed=given.seed, journal=journal, progress=True)
    files.write_output(target, model.save)
    for name, predicate in model.predicates.items():
        print(f"{name} {' or '.join(predicate.comparisons)} {', '.join(map(str, predicate.thresholds))}")
    print(f"Wrote {target}: {model.counts.size:,} cells from {model.queries:,} queries.")


def _config_of_flags(given: Namespace) -> tuple[Path, dict[str, Any]]:
    if given.file is None or not given.where:
        raise InputError("Give one file and --where='a AND b AND c', or --config=FILE.")
    quantiles = 5 if given.quantiles is None else given.quantiles
    name = re.sub(r"\W", "_", given.tables or "database") if is_address(given.file) else given.file
    return Path(name), {
        "source": given.file,
        "tables": given.tables or (),
        "where": given.where,
        "axes": {name: {"quantiles": quantiles} for name in formula.names(formula.parse(given.where))},
        "distinct": given.distinct or "",
    }


def _estimate(given: Namespace) -> None:
    """Prints the count of each query and its interval, as CSV."""
    if bool(given.predicate) == bool(given.queries):
        raise InputError("Give a model, and then either predicates or --queries=FILE.")
    model = cardinality.load(not_address(given.model))
    if isinstance(model, cardinality.Estimator):
        queries: Any = _grid_queries(given, model.predicates)
    else:
        queries = given.predicate or delimited.read_table(not_address(given.queries)).column("query")
    rows = zip(*model.estimate(queries, given.level), strict=True)
    print("\n".join(["estimate,low,high", *(",".join(map(str, row)) for row in rows)]))


def _grid_queries(given: Namespace, predicates: Mapping[str, Predicate]) -> Any:
    """In a table, an empty cell leaves its axis out."""
    if not given.queries:
        cells = _by_axis(given.predicate, [*predicates])
        return {name: _pairs(name, texts, predicates[name]) for name, texts in cells.items()}
    table = delimited.read_table(not_address(given.queries))
    queries: list[dict[str, Any]] = [{} for _ in table.rows]
    for name, predicate in predicates.items():
        filled = {row: cell for row, cell in enumerate(table.column(name)) if cell}
        for row, *pair in zip(filled, *_pairs(name, [*filled.values()], predicate), strict=True):
            queries[row][name] = pair
    return queries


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


def _add_log(parser: ArgumentParser, is_learnt: bool = True) -> None:
    add = parser.add_argument
    add("log", metavar="LOG", nargs="+", help="columns query and count, or EXPLAIN (ANALYZE, FORMAT JSON)")
    if is_learnt:
        source = "the tables or their database, for row counts and each column's distribution; repeatable"
        add("--source", metavar="FILE_OR_URL", action="append", default=[], help=source)


def _learn_arguments(parser: ArgumentParser) -> None:
    _add_log(parser)
    add = parser.add_argument
    add("--seed", metavar="N", type=int, default=0, help="of the models and held-out queries (default: 0)")
    add("--out", metavar="FILE.npz", help="by default LOG_model.npz in the current folder")


def _check_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that learn wrote")
    _add_log(parser, is_learnt=False)


def _update_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that learn wrote")
    _add_log(parser)
    parser.add_argument("--out", metavar="FILE.npz", help="by default MODEL, which is replaced")


def _fit_arguments(parser: ArgumentParser) -> None:
    configs.add_argument(parser, "data")
    add = parser.add_argument
    add("--fraction", metavar="SHARE", type=float, default=0.05, help="of the queries to run (default: 0.05)")
    add("--seed", metavar="N", type=int, default=0, help="chooses the queries (default: 0)")
    add("--out", metavar="FILE.npz", help="by default NAME_model.npz in the current folder")
    add = parser.add_argument_group("in place of --config").add_argument
    add("file", metavar="FILE", nargs="?", help="CSV, Parquet, DuckDB, SQLite or postgresql://...; only read")
    add("--where", metavar="FORMULA", help="columns, joined by AND and OR")
    add("--tables", metavar="NAME", help="the table of a database")
    add("--distinct", metavar="COLUMN", help="count this column's distinct values")
    add("--quantiles", metavar="N", type=int, help="thresholds per column, used with <= and >= (default: 5)")


def _estimate_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file that learn or fit wrote")
    predicate = "a condition or a SELECT; for a grid, one axis's, such as 'a <= 33'"
    add("predicate", metavar="PREDICATE", nargs="*", default=[], help=predicate)
    add("--queries", metavar="FILE", help="a table with a column query; for a grid, cells such as <= 33")
    add("--level", metavar="P", type=float, default=0.9, help="the interval's probability (default: 0.9)")


ACTIONS = {
    "learn": (_learn_arguments, _learn),
    "check": (_check_arguments, _check),
    "update": (_update_arguments, _update),
    "fit": (_fit_arguments, _fit),
    "estimate": (_estimate_arguments, _estimate),
}
