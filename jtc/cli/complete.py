"""Predicts the rest of a grid from a table of results, and writes it out with a report."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from jtc.cli import table_flags
from jtc.errors import InputError
from jtc.io import files

_OUTPUTS = ("completed.csv", "report.html", "completion.jtc")


def main(arguments: Sequence[str]) -> None:
    flags = table_flags.parser("complete", __doc__)
    flags.add_argument("--out", metavar="DIR", type=Path, required=True, help="the folder for the results")
    flags.add_argument("--model", default="auto", help="auto, or one of the paper's models")
    options = flags.parse_args(arguments)
    table, account = table_flags.read(options)
    completed, page, saved = outputs = [options.out / name for name in _OUTPUTS]
    for output in filter(Path.exists, outputs):
        if any(output.samefile(given) for given in (options.file, options.grid) if given):
            raise InputError(f"{output} is an input, and would be overwritten. Choose another --out.")
    options.out.mkdir(parents=True, exist_ok=True)
    print(account, end="\n\n", flush=True)

    from jtc.completion import complete
    from jtc.report.summary import Summary

    result = complete(table.observations, options.model, grid=table.grid, seed=options.seed)
    summary = Summary(table, result, not options.minimize)
    listings = summary.listings()
    title = f"{table.target} in {Path(options.file).name}"
    texts = {completed: summary.completed_csv(), page: summary.page(listings, title, account)}
    # No earlier file is replaced until all three are written.
    with contextlib.ExitStack() as drafts:
        for path, text in texts.items():
            draft = drafts.enter_context(files.replacing(path))
            draft.write(text.encode())
            draft.flush()
        result.save(saved)
    print(summary.text(listings), end="\n\n")
    if summary.is_large:
        print(f"The grid is too large to list, so {completed} has only its best cells.")
    print(f"Wrote {completed}, {saved} and {page}")
