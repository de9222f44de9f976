"""`jtc suggest`."""

import csv
import json
import re
import sys
from collections.abc import Sequence

from jtc.cli import table_flags
from jtc.cli.command import Command, Given, Option
from jtc.errors import check_count

_JSON_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def _suggest(given: Given) -> None:
    """Prints the cells to run next, given a table of results. Only they go to standard output."""
    check_count("--count", given.count)
    table, account = table_flags.read(given)
    print(account, file=sys.stderr)

    from jtc.search import Search
    from jtc.search.stores import TableStore
    from jtc.tables.axes import spelt

    store = TableStore(table.grid, table.observations, table.failed, table.running)
    search = Search(
        table.grid, maximize=not given.minimize, seed=given.seed, strategy=given.strategy, store=store
    )
    rows = [spelt(table.grid, trial.cell) for trial in search.reserve(given.count)]

    if len(rows) < given.count:
        print(f"Only {len(rows)} cells are left to run. --grid can add levels.", file=sys.stderr)
    if given.format == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows([table.grid.names, *rows])
    else:
        sys.stdout.writelines(_json_line(table.grid.names, row) for row in rows)


def _json_line(names: Sequence[str], row: Sequence[str]) -> str:
    """A number keeps its spelling, which `json.dumps` would change. An inactive axis is left out."""
    values = (text if _JSON_LITERAL.fullmatch(text) else json.dumps(text) for text in row)
    pairs = (f"{json.dumps(name)}: {text}" for name, text in zip(names, values, strict=True) if text != '""')
    return f"{{{', '.join(pairs)}}}\n"


COMMAND = Command(
    _suggest,
    [
        *table_flags.OPTIONS,
        Option("--count=N", "how many cells", int, 8),
        Option("--format=FORMAT", "of the output", default="csv", choices=("csv", "jsonl")),
        Option("--strategy=NAME", "what to seek: a cell or a map", default="best", choices=("best", "map")),
    ],
)
