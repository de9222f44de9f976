"""Prints the cells to run next, given a table of results. Only they go to standard output."""

import csv
import json
import re
import sys
from collections.abc import Sequence

from jtc.cli import table_flags
from jtc.errors import check_count

_JSON_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def main(arguments: Sequence[str]) -> None:
    flags = table_flags.parser("suggest", __doc__)
    flags.add_argument("--count", type=int, default=8, help="how many cells (default: 8)")
    flags.add_argument("--format", choices=("csv", "jsonl"), default="csv")
    flags.add_argument(
        "--strategy", choices=("best", "map"), default="best", help="seek the best cell, or a good map"
    )
    options = flags.parse_args(arguments)
    check_count("--count", options.count)
    table, account = table_flags.read(options)
    print(account, file=sys.stderr)

    from jtc.search import Search
    from jtc.search.stores import TableStore
    from jtc.tables.axes import spelt

    store = TableStore(table.grid, table.observations, table.failed, table.running)
    search = Search(
        table.grid, maximize=not options.minimize, seed=options.seed, strategy=options.strategy, store=store
    )
    rows = [spelt(table.grid, trial.cell) for trial in search.reserve(options.count)]

    if len(rows) < options.count:
        print(f"Only {len(rows)} cells are left to run. --grid can add levels.", file=sys.stderr)
    if options.format == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows([table.grid.names, *rows])
    else:
        sys.stdout.writelines(_json_line(table.grid.names, row) for row in rows)


def _json_line(names: Sequence[str], row: Sequence[str]) -> str:
    """A number keeps its spelling, which `json.dumps` would change. An inactive axis is left out."""
    values = (text if _JSON_LITERAL.fullmatch(text) else json.dumps(text) for text in row)
    pairs = (f"{json.dumps(name)}: {text}" for name, text in zip(names, values, strict=True) if text != '""')
    return f"{{{', '.join(pairs)}}}\n"
