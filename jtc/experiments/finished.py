"""Reads finished runs from their journals, and compares two that saw the same cells."""

import dataclasses
from pathlib import Path
from typing import Any, Self

from jtc.errors import InputError
from jtc.experiments import measures
from jtc.io import journal, migrations
from jtc.report import comparison, tables
from jtc.report.tables import Row


@dataclasses.dataclass(frozen=True)
class FinishedRun:
    """`cells` names all that decides the cells, and `fingerprints` the draws, where the journal has them."""

    folder: Path
    rows: list[Row]
    maximize: bool
    cells: dict[str, Any]
    checksums: dict[tuple[str, float], str]  # By tensor and history fraction.
    fingerprints: dict[tuple[Any, ...], str]
    measures: list[str]

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / "journal.jsonl").is_file():
            raise InputError(f"{folder} has no journal.jsonl. Give the work folder of a `jtc run`.")
        job, unread = journal.read(folder / "journal.jsonl")
        records = list(unread)
        if "graph" in job or "searchers" in job:
            kind = "a graph's sweep" if "graph" in job else "a sweep of searches"
            raise InputError(f"{folder} is {kind}. Only runs that complete tensors can be paired.")
        if "tensor values" not in job:
            raise InputError(f"{folder} is not the work folder of a `jtc run`.")
        done = len({(record["problem"], seed) for record in records for seed in record["seeds"]})
        if missing := len(job["tensor values"]) * job["seeds"] - done:
            raise InputError(
                f"{folder} is not finished: {missing} of its {done + missing} pairs of a tensor and a seed "
                f"are missing. Repeat its command with --workdir={folder}."
            )

        rows = [row for record in records for row in record["rows"]]
        checksums, fingerprints, designs = {}, {}, set()
        for record in records:
            problem = record["rows"][0]["tensor"], record["rows"][0].get("history_fraction", 0.0)
            checksums[problem] = job["tensor values"][record["problem"]]
            for draw in migrations.with_cells(record)["cells"]:
                designs.add(draw["design"])
                fingerprints[*problem, draw["design"], draw["fraction"], draw["seed"]] = draw["fingerprint"]
        cells = {
            "tensors": sorted({tensor for tensor, _ in checksums}),
            "fractions": sorted(job["fractions"]),
            "designs": sorted(designs),
            "history fractions": sorted(job["history_fractions"]),
            "scored cells (score_on)": job["score_on"],
        }
        return cls(
            folder,
            rows,
            job["maximize"],
            cells,
            checksums,
            fingerprints,
            [*map(measures.column, job.get("measures", ()))],
        )

    @property
    def seeds(self) -> set[int]:
        return {row["seed"] for row in self.rows}


def compare(first: FinishedRun, second: FinishedRun, measure: str, baseline: str = "") -> str:
    """Each method of `second` against its namesake in `first`, or else against the baseline of `first`.

    A given `baseline` serves for every method.
    """
    _check_same_cells(first, second)
    seeds = first.seeds & second.seeds
    if not seeds:
        spans = (f"{min(run.seeds)} to {max(run.seeds)} in {run.folder}" for run in (first, second))
        raise InputError(f"The runs share no seed, so their cells differ: {', and '.join(spans)}.")
    for run in (first, second):
        if not any(measure in row for row in run.rows):
            raise InputError(f"{run.folder} did not record {measure}.")
    if not comparison.is_paired(measure):
        raise InputError(f"Runs cannot be compared by {measure}, which is neither better low nor high.")
    if measure == "regret" and first.maximize != second.maximize:
        raise InputError("The runs differ in `maximize`, so their regrets are of different cells.")

    earlier, later = (
        comparison.by_method(tables.gathered((x for x in run.rows if x["seed"] in seeds), run.measures))
        for run in (first, second)
    )
    reference = comparison.choose_baseline(baseline, list(earlier))
    baselines = {
        f"B: {name}": f"A: {name if name in earlier and not baseline else reference}" for name in later
    }
    methods = {f"A: {name}": rows for name, rows in earlier.items()}
    methods |= {f"B: {name}": rows for name, rows in later.items()}

    heading = f"A is {first.folder}, and B is {second.folder}. Seeds in both: {len(seeds)}"
    if first.seeds != second.seeds:
        heading += f", of A's {len(first.seeds)} and B's {len(second.seeds)}; the others are left out"
    return f"{tables.escaped(heading)}.\n\n{comparison.markdown(methods, baselines, measure)}"


def _check_same_cells(first: FinishedRun, second: FinishedRun) -> None:
    def refusal(cause: str) -> InputError:
        return InputError(f"{first.folder} and {second.folder} cannot be paired. They differ in {cause}.")

    for name, value in first.cells.items():
        if value != second.cells[name]:
            raise refusal(f"their {name}: {value} against {second.cells[name]}")
    for (tensor, history_fraction), checksum in first.checksums.items():
        if checksum != second.checksums[tensor, history_fraction]:
            raise refusal(f"the values of {tensor}{' or of its history' if history_fraction else ''}")
    for draw, fingerprint in first.fingerprints.items():
        if fingerprint != second.fingerprints.get(draw, fingerprint):
            raise refusal(f"the cells of {draw[0]} that seed {draw[-1]} observed")
