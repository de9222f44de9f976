"""Writes stored files into tests/fixtures with the jtc on the path, and records the answers that it gives.

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE python tests/release/write_fixtures.py completions others journals

A file that exists is kept. After a change of format, run the part concerned with the new code, and keep
the older files. Their answers stay as they were recorded.
"""

import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

import jax
import jobs
import numpy as np
from jobs import FIXTURES

import jtc
from jtc import models
from jtc.engine import Training

GRID = jtc.Grid(
    {"layers": [(8,), (8, 4), None], "rate": [0.1, 1.0], "flag": [1, 1.0, True]}, ordered=["rate"]
)
FULL = np.arange(18.0).reshape(GRID.shape) ** 0.5
VALUES = np.where(np.arange(18).reshape(GRID.shape) % 5 < 3, FULL, np.nan)


def trained(model, **options):
    return jtc.complete(VALUES, model, grid=GRID, training=Training(steps=20), **options)


def conditional():
    space = [
        {"kernel": ["linear"], "C": [0.1, 1, 10]},
        {"kernel": ["rbf"], "C": [0.1, 1, 10], "gamma": [1, 2]},
    ]
    cells = [{"kernel": "linear", "C": C} for C in (0.1, 10)]
    cells += [{"kernel": "rbf", "C": C, "gamma": gamma} for C, gamma in ((0.1, 1), (1, 2), (10, 1))]
    return jtc.Search(space, results=list(zip(cells, (0.6, 0.7, 0.4, 0.9, 0.8), strict=True))).completion


def every_model():
    members = [models.CPD(2), models.CPDS(2, axes=("rate",)), models.TuckER(2), models.TensorTrain(2)]
    members += [models.NeAT(2, width=4), models.CoSTCo(2, width=4), models.Naive(), models.Median()]
    return trained(jtc.Ensemble(members, "mean"))


def replicates():
    seen = [(GRID.params(cell), VALUES[tuple(cell)]) for cell in np.argwhere(np.isfinite(VALUES))]
    return jtc.complete(
        [*seen, (seen[0][0], 0.5)], "cpds", grid=GRID, clip=False, training=Training(steps=20)
    )


def censored():
    """All that only format 2 can hold."""
    grid = jtc.Grid(GRID.axes, descriptors={"layers": [[8, 1], [12, 2], [0, 0]]})
    values = np.where(VALUES == 1, 1e6, VALUES)
    return jtc.complete(values, grid=grid, bounds=(0, None), below=[((0, 1, 0), 2)], above=[((2, 0, 1), 3)])


def minimised():
    """Format 3: a direction, and a best cell that is predicted beyond the observed range."""
    cells = [{"a": a, "b": b} for a in range(4) for b in range(4) if a + b]
    results = [(cell, 1.0 + cell["a"] + cell["b"]) for cell in cells]
    return jtc.Search({"a": range(4), "b": range(4)}, maximize=False, results=results).completion


COMPLETIONS = {
    "minimised": minimised,
    "censored": censored,
    "auto": lambda: jtc.complete(VALUES, grid=GRID),
    "transfer": lambda: jtc.complete(VALUES, grid=GRID, history=[1.1 * FULL]),
    "conditional": conditional,
    "constant": lambda: jtc.complete(np.array([[2.0, np.nan], [2.0, 2.0]])),
    "replicates": replicates,
    "every_model": every_model,
    "ensemble": lambda: trained(jtc.Ensemble(["cpds", "costco"], "mlp")),
    "finetuned": lambda: trained(jtc.Ensemble([models.CPD(1), models.CPD(2)], "cnn", finetune=True)),
    "fork": lambda: trained(jobs.Squashed(rank=2, gain=1.5, squash="tanh"), history=[1.1 * FULL]),
}


def record(name, answers):
    path = FIXTURES / "answers.json"
    recorded = {name: answers} | (json.loads(path.read_text()) if path.exists() else {})
    lines = [f"{json.dumps(key)}: {json.dumps(recorded[key])}" for key in sorted(recorded)]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def completions():
    """A later format holds some of the earlier completions, saved again."""
    for name, complete in COMPLETIONS.items():
        earlier = sorted(FIXTURES.glob(f"completion_{name}_format_*.jtc"))
        result = jtc.load(earlier[0], models=[jobs.Squashed]) if earlier else complete()
        result.save("new.jtc")
        version = json.loads(np.load("new.jtc")["about"].item())["jtc_completion"]
        path = FIXTURES / f"completion_{name}_format_{version}.jtc"
        if not path.exists() and (not earlier or name in ("censored", "ensemble", "finetuned")):
            shutil.copy("new.jtc", path)
        record(f"completion_{name}", jobs.completion_answers(result))


def others():
    record("tensor", jobs.tensor_answers(jtc.datasets.load(FIXTURES / "tensor_format_1.npz")))
    record(
        "cardinality", jobs.cardinality_answers(jtc.cardinality.load(FIXTURES / "cardinality_format_1.npz"))
    )
    path = FIXTURES / "matcher_gradient_format_1.jtc"
    if not path.exists():
        rows = [
            f"c{n}\tabout\t{('pumping', 'paving')[n % 2]} work\nc{n}\tprice\t{10 * n}\n" for n in range(12)
        ]
        Path("literals.tsv").write_text("".join(rows))
        Path("types.tsv").write_text("".join(f"s{n}\tsupplier\n" for n in range(4)))
        graph = jtc.graph.read(FIXTURES / "sweep_graph.tsv", literals="literals.tsv", types="types.tsv")
        settings = {"relation_weights": {"buyer": 0.5}, "similar": [("buyer", "won_by", 0.1)], "bins": 3}
        settings |= {"similarity": 0.1, "rules": jobs.RULES}
        jtc.graph.fit(graph, 3, solver="gradient", seed=1, iterations=5, **settings).save(path)
    record("matcher_gradient", jobs.matcher_answers(jtc.graph.load(path, rules=jobs.RULES)))


def chosen_matcher():
    """Format 2: with merged names, the weights of the patterns, and the record of the choice."""
    path = FIXTURES / "matcher_chosen_format_2.jtc"
    if not path.exists():
        Path("more.tsv").write_text("c12\twon_by\tS1 Ltd.\n")
        rows = [f"c{n}\tabout\t{('pumping', 'paving')[n % 2]}\nc{n}\tprice\t{10 * n}\n" for n in range(12)]
        Path("literals.tsv").write_text("".join(rows))
        files = (FIXTURES / "sweep_graph.tsv", "more.tsv")
        graph = jtc.graph.read(*files, literals="literals.tsv", merge_names=True)
        jtc.graph.fit(graph, 3, relation="won_by").save(path)
    record("matcher_chosen", jobs.chosen_matcher_answers(jtc.graph.load(path)))


def journals():
    """Each job runs to its end, and the first half of its journal is kept."""
    for name, job in jobs.JOURNALS.items():
        Path(name).mkdir()
        journal = jobs.journal_in(Path(name), name)
        results = job(journal)
        header, *records = journal.read_text().splitlines(keepends=True)
        path = FIXTURES / f"journal_{name}_format_{json.loads(header)['jtc_journal']}.jsonl"
        if not path.exists():
            path.write_text("".join([header, *records[: len(records) // 2]]))
        record(f"journal_{name}", {"results": results, "finished": jobs.finished_records(journal)})


def study():
    """A trial that is done, one failed, one asked for, and one that lost its process."""
    from jtc.trials.study import database  # Older releases, which write the other parts, lack these.
    from jtc.trials.study.store import SharedStore

    space = [{"kind": ["a"], "rate": jtc.Float(0.01, 1, log=True)}, {"kind": [(8, 4)], "n": jtc.Int(1, 9)}]
    told = [({"kind": "a", "rate": 0.25}, {"loss": 0.5, "size": 3}), ({"kind": (8, 4), "n": 2}, None)]
    options = {"objectives": {"loss": "min"}, "limits": {"size": (None, 8)}}
    jtc.Search(space, study="study", results=told, **options).close()
    with SharedStore("study", holds=False) as asker, SharedStore("study") as holder:
        asker.reserve([asker.grid.cell({"kind": "a", "rate": 0.5})])
        holder.reserve([holder.grid.cell({"kind": (8, 4), "n": 7})])
        if not (path := FIXTURES / f"study_format_{database.FORMAT}.db").exists():
            shutil.copy("study/study.db", path)


if __name__ == "__main__":
    jax.config.update("jax_num_cpu_devices", 2)  # `jtc run` would set it too late.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for data in jobs.SWEEP_DATA:
            shutil.copy(FIXTURES / data, folder)
        for part in sys.argv[1:]:
            {job.__name__: job for job in (completions, others, chosen_matcher, journals, study)}[part]()
