"""The flags that `jtc complete` and `jtc suggest` share, and the reading of their table."""

import re
from typing import TYPE_CHECKING

from jtc.cli.command import Given, Option

if TYPE_CHECKING:
    from jtc.tables import Table

USUALLY_MINIMISED = re.compile(r"(?<![a-z])(loss|error|r?mse|mae|perplexity|latency)(?![a-z])")

OPTIONS = (
    Option("FILE", "a CSV, TSV or Parquet table with a row for each run", required=True),
    Option("--target=COLUMN", "the column of scores"),
    Option("--axes=A,B", "the parameters' columns; found from the table unless given"),
    Option("--minimize", "lower scores are better"),
    Option("--grid=FILE", "the whole space, as JSON or as a CSV column for each axis"),
    Option("--seed=N", "of the random draws", int, 0),
)


def read(given: Given) -> tuple["Table", str]:
    """The table, and what was understood of it."""
    from jtc import tables

    axes = None if given.axes is None else [name.strip() for name in given.axes.split(",")]
    table = tables.read(given.file, given.target, axes=axes, grid=given.grid)
    direction = f"{'Lower' if given.minimize else 'Higher'} {table.target} is better."
    if not given.minimize and USUALLY_MINIMISED.search(table.target.casefold()):
        direction += " Its name suggests otherwise: if so, add --minimize."
    return table, f"{table}\n{direction}"
