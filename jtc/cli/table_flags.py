"""The flags that `jtc complete` and `jtc suggest` share, and the reading of their table."""

import argparse
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jtc.tables import Table

_USUALLY_MINIMISED = re.compile(r"(?<![a-z])(loss|error|r?mse|mae|perplexity|latency)(?![a-z])")


def parser(command: str, description: str | None) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(f"jtc {command}", description=description, allow_abbrev=False)
    flags.add_argument("file", help="a CSV, TSV or Parquet table with a row for each run")
    flags.add_argument("--target", metavar="COLUMN", help="the column of scores")
    flags.add_argument(
        "--axes", metavar="A,B", help="the parameters' columns; found from the table unless given"
    )
    flags.add_argument("--minimize", action="store_true", help="lower scores are better")
    flags.add_argument(
        "--grid", metavar="FILE", help="the whole space, as JSON or as a CSV column for each axis"
    )
    flags.add_argument("--seed", type=int, default=0)
    return flags


def read(options: argparse.Namespace) -> tuple["Table", str]:
    """The table, and what was understood of it."""
    from jtc import tables

    axes = None if options.axes is None else [name.strip() for name in options.axes.split(",")]
    table = tables.read(options.file, options.target, axes=axes, grid=options.grid)
    direction = f"{'Lower' if options.minimize else 'Higher'} {table.target} is better."
    if not options.minimize and _USUALLY_MINIMISED.search(table.target.casefold()):
        direction += " Its name suggests otherwise: if so, add --minimize."
    return table, f"{table}\n{direction}"
