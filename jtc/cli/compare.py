"""`jtc compare`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from jtc.io.files import naming_errors


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("a", metavar="A", type=Path, help="the work folder of the run to compare against")
    add("b", metavar="B", type=Path, help="the work folder of the run to judge")
    add("--baseline", metavar="METHOD", default="", help="compare every method of B with this method of A")
    add("--measure", metavar="NAME", default="mae", help="what to compare (default: mae)")


def run(given: Namespace) -> None:
    """Compares two finished runs seed by seed, and refuses runs whose cells differ.

    Each method of B is compared with the method of the same label in A. If A has none, it is
    compared with A's CPD-S of rank 3, or else with A's first method.
    """
    from jtc.experiments.finished import FinishedRun, compare

    with naming_errors(f"the journal.jsonl of {given.a} or {given.b}", "finished run's journal", lead=""):
        text = compare(FinishedRun.read(given.a), FinishedRun.read(given.b), given.measure, given.baseline)
    print(text)
