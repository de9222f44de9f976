"""`jtc compare`."""

from pathlib import Path

from jtc.cli.command import Command, Given, Option
from jtc.experiments.finished import FinishedRun, compare
from jtc.io.files import naming_errors
from jtc.report.comparison import PAIRED_MEASURES


def _compare(given: Given) -> None:
    """Compares two finished runs seed by seed, and refuses runs whose cells differ.

    Each method of B is compared with the method of the same label in A. If A has none, it is
    compared with A's CPD-S of rank 3, or else with A's first method.
    """
    with naming_errors(f"the journal.jsonl of {given.a} or {given.b}", "finished run's journal", lead=""):
        text = compare(
            FinishedRun.read(given.a), FinishedRun.read(given.b), given.measure, given.baseline or ""
        )
    print(text)


COMMAND = Command(
    _compare,
    [
        Option("A", "the work folder of the run to compare against", Path, required=True),
        Option("B", "the work folder of the run to judge", Path, required=True),
        Option("--baseline=METHOD", "compare every method of B with this method of A"),
        Option("--measure=NAME", "what to compare", default="mae", choices=PAIRED_MEASURES),
    ],
)
