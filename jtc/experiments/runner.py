"""Runs a sweep in a work folder. Finished work goes to the journal, so a killed sweep resumes."""

import importlib.metadata
import json
import os
import platform
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import jax
import matplotlib

from jtc.errors import InputError
from jtc.experiments import hosts
from jtc.io import files, migrations
from jtc.io.journal import Journal, recorded_job
from jtc.io.progress import Bar
from jtc.report import tables

Row = dict[str, Any]  # Of results.csv.
Record = dict[str, Any]  # Of the journal.
Block = tuple[int, list[int]]  # Fits that run together: a tensor and some seeds, or a fold and some settings.
_OUTPUTS = (
    "results.csv",
    "results.md",
    "results.tex",
    "config.json",
    "figure.png",
    "figure.pdf",
    "losses.csv",
    "losses.png",
)
_UNREPEATABLE = (
    "A GPU adds in no fixed order, so a second run may differ. To prevent that, at some cost in speed, set "
    "XLA_FLAGS=--xla_gpu_deterministic_ops=true."
)
_PACKAGES = ("jtc", "jax", "jaxlib", "optax", "flax", "numpy")


class Results(NamedTuple):
    """`tables` and `figures` are by the stems of their files. A table is read twice, and never held whole."""

    markdown: str
    tables: Mapping[str, Callable[[], Iterable[Row]]]
    figures: Mapping[str, Any]


class Sweep(Protocol):
    """Making one loads the data and checks every setting, before anything is trained or written."""

    about: dict[str, Any]  # For config.json.
    identity: dict[str, Any]  # All that decides the results. A journal of another identity is refused.
    defaults: dict[str, Any]  # Of the fields of `identity`, nested in the same way.
    fit_count: int

    def fits_in(self, record: Record) -> int: ...

    def blocks(self, records: Iterable[Record]) -> list[Block]:
        """The work that `records` do not hold."""

    def run(self, block: Block, progress: Callable[[int], Any]) -> Iterator[Record]:
        """A sweep that several processes may share yields exactly one record for each block."""

    def results(self, records: Callable[[], Iterable[Record]]) -> Results: ...


def run(sweep: Sweep, folder: str | None, name: str) -> None:
    """Without a `folder`, makes one after `name`. Of several processes, only the first writes."""
    if len(set(hosts.gather(json.dumps(sweep.identity)))) > 1:
        raise InputError("The processes were given different configs or tensors.")
    if not hosts.is_writer():
        return _run_blocks(sweep, None)
    workdir = Path(folder) if folder else _new_workdir(name)
    with _open_journal(sweep, workdir) as journal:
        print(f"Work folder: {workdir}", file=sys.stderr)
        about = {**sweep.about, "versions": _versions()}
        files.write_output(workdir / "config.json", json.dumps(about, indent=2) + "\n")
        _run_blocks(sweep, journal)
        jax.distributed.shutdown()  # The others would not wait long for the figure to be drawn.
        with files.naming_errors(journal.path, "sweep's journal", lead=""):
            results = sweep.results(lambda: journal.records)
            for stem, rows in results.tables.items():
                with (
                    files.output(workdir / f"{stem}.csv") as draft,
                    draft.open("w", encoding="utf-8", newline="") as file,
                ):
                    tables.write_csv(rows, file)
        is_unrepeatable = jax.default_backend() == "gpu" and "deterministic_ops" not in os.environ.get(
            "XLA_FLAGS", ""
        )
        markdown = results.markdown + f"\n\n{_UNREPEATABLE}" * is_unrepeatable
        files.write_output(workdir / "results.md", markdown + "\n")
        files.write_output(workdir / "results.tex", tables.latex(markdown))
        for stem, figure in results.figures.items():
            for kind, metadata in {"png": None, "pdf": {"CreationDate": None}}.items() if figure else ():
                with (
                    files.output(workdir / f"{stem}.{kind}") as draft,
                    matplotlib.rc_context({"pdf.fonttype": 42}),
                ):
                    figure.savefig(draft, format=kind, dpi=120, metadata=metadata)
    print(f"{markdown}\n\nResults: {workdir / 'results.csv'}")


def _run_blocks(sweep: Sweep, journal: Journal | None) -> None:
    """Each round, every process takes a block, and the one with the journal keeps all their records."""
    with files.naming_errors(journal.path if journal else "", "sweep's journal", lead=""):
        blocks, done = (
            (sweep.blocks(journal.records), sum(map(sweep.fits_in, journal.records))) if journal else ([], 0)
        )
    blocks = hosts.gather(blocks)[0]
    with Bar("Training", sweep.fit_count, done, shown=bool(journal), leave=True) as bar:
        for first in range(0, len(blocks), jax.process_count()):
            number = first + jax.process_index()
            for record in sweep.run(blocks[number], bar.update) if number < len(blocks) else [None]:
                for finished in hosts.gather(record):
                    if journal and finished:
                        journal.append(finished)
                        done += sweep.fits_in(finished)
                        bar.update(done - bar.done)


def _new_workdir(name: str) -> Path:
    Path("runs").mkdir(exist_ok=True)
    made = tempfile.mkdtemp(prefix=f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-", dir="runs")
    return Path("runs", Path(made).name)


def _open_journal(sweep: Sweep, workdir: Path) -> Journal:
    path = workdir / "journal.jsonl"
    for name in () if files.has_content(path) else _OUTPUTS:
        if (workdir / name).exists():
            raise InputError(f"{workdir} already holds another run's {name}. Choose another --workdir.")
    identity, defaults = json.loads(json.dumps([sweep.identity, sweep.defaults]))
    return Journal(path, migrations.without_new_fields(identity, defaults, recorded_job(path)))


def _versions() -> dict[str, Any]:
    packages = {name: importlib.metadata.version(name) for name in _PACKAGES}
    devices = [device.device_kind for device in jax.devices()]
    return {**packages, "python": platform.python_version(), "devices": devices}
