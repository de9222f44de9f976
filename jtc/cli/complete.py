"""`jtc complete`."""

import contextlib
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from jtc.cli import table_flags
from jtc.io import files

_SUGGESTED = 5


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", type=Path, required=True, help="the folder for the results")
    add("--model", metavar="NAME", default="auto", help="auto (default), or a paper's model, such as cpds")
    add("--all", action="store_true", help="list up to 250,000 cells, however long that takes")
    table_flags.add_arguments(parser)


def run(given: Namespace) -> None:
    """Predicts the rest of a grid from a table of results, and writes it out with a report.

      jtc complete examples/networks.csv --target=f1 --out=runs/networks

    It writes report.html, completed.csv, and completion.jtc for `jtc.load`.
    """
    completed, report = given.out / "completed.csv", given.out / "report.html"
    for output in (completed, report):
        files.check_is_no_input(output, [given.file, given.grid])
    job = table_flags.read(given)
    saved = [given.out / f"completion{f'-{n + 1}' * (n > 0)}.jtc" for n in range(len(job.maximize))]
    given.out.mkdir(parents=True, exist_ok=True)
    print(job.account, end="\n\n", flush=True)
    print("Fitting the model...", file=sys.stderr)

    from jtc.report import page
    from jtc.report.findings import Findings
    from jtc.report.summary import Summary

    outcomes = job.outcomes(given, endings := job.endings(given), given.model)
    print("Choosing the next runs and writing the report...", file=sys.stderr)
    next_runs = job.next_runs(given)
    findings = Findings(
        f"{', '.join(job.maximize)} in {Path(given.file).resolve().name}",
        next_runs.goal,
        outcomes,
        job.details.runs,
        next_runs.recommended(outcomes),
        next_runs.explained(next_runs.choose(_SUGGESTED), outcomes),
        next_runs.advice(_SUGGESTED),
        job.account,
        job.details.retired,
        endings,
        job.details.sheet.last_step,
        job.details.labels,
    )
    summary = Summary(findings, lists_all=given.all)
    # No earlier file is replaced until all are written.
    with contextlib.ExitStack() as drafts:
        for path, text in {completed: summary.completed_csv(), report: page.render(summary)}.items():
            drafts.enter_context(files.output(path)).write_bytes(text.encode())
        for path, outcome in zip(saved, outcomes, strict=True):
            outcome.completion.save(drafts.enter_context(files.output(path)))
    print(summary.text(), end="\n\n")
    if summary.is_large:
        hint = " --all lists every cell." * (not Summary(findings, lists_all=True).is_large)
        print(f"The grid is too large to list, so {completed} has only its best cells.{hint}")
    print(f"Wrote {', '.join(map(str, [completed, *saved]))} and {report}")
