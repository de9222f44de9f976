"""`jtc complete`."""

import contextlib
from pathlib import Path

from jtc.cli import table_flags
from jtc.cli.command import Command, Given, Option
from jtc.errors import InputError
from jtc.io import files

_OUTPUTS = ("completed.csv", "report.html", "completion.jtc")


def _complete(given: Given) -> None:
    """Predicts the rest of a grid from a table of results, and writes it out with a report."""
    table, account = table_flags.read(given)
    completed, page, saved = outputs = [given.out / name for name in _OUTPUTS]
    for output in filter(Path.exists, outputs):
        if any(output.samefile(source) for source in (given.file, given.grid) if source):
            raise InputError(f"{output} is an input, and would be overwritten. Choose another --out.")
    given.out.mkdir(parents=True, exist_ok=True)
    print(account, end="\n\n", flush=True)

    from jtc.completion import complete
    from jtc.report.summary import Summary

    result = complete(table.observations, given.model, grid=table.grid, seed=given.seed)
    summary = Summary(table, result, not given.minimize)
    listings = summary.listings()
    title = f"{table.target} in {Path(given.file).name}"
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


COMMAND = Command(
    _complete,
    [
        *table_flags.OPTIONS,
        Option("--out=DIR", "the folder for the results", Path, required=True),
        Option("--model=NAME", "auto, or one of the paper's models", default="auto"),
    ],
)
