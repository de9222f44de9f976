"""`jtc run` for a config that names a `graph`. docs/graphs.md describes its fields."""

import hashlib
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jtc.errors import InputError, check_choice
from jtc.graph import Graph, read, split
from jtc.graph.evaluation.sweep import Sweep
from jtc.graph.evaluation.validation import Fold, default_ends
from jtc.io import files
from jtc.io.journal import Journal
from jtc.report import tables

_DEFAULTS: dict[str, Any] = {
    "graph": (),
    "read": {},
    "test": "",
    "known": (),
    "relation": "",
    "folds": 5,
    "by_time": False,
    "new_subjects": False,
    "ends": "",
    "k": 10,
    "seeds": 1,
    "model": {},
}


def run(given: Mapping[str, Any], choose_workdir: Callable[[], Path]) -> None:
    for name in given:
        check_choice("field of the config:", name, _DEFAULTS)
    config = _DEFAULTS | dict(given)
    for name in ("read", "model"):
        if not isinstance(config[name], dict):
            raise InputError(f"{name} holds fields of its own, as in --config.{name}.FIELD=VALUE.")
    for name in config["read"]:
        check_choice("field of read:", name, ["subject", "columns", "literals", "types"])
    folds, relation = _folds(config), config["relation"] or None
    sweep = Sweep(
        folds, config["model"], config["seeds"], config["ends"] or default_ends(relation), config["k"]
    )

    workdir = choose_workdir()
    with Journal(workdir / "journal.jsonl", {**config, "data": _fingerprint(folds[0])}) as journal:
        print(f"Work folder: {workdir}", file=sys.stderr)
        files.write_text(workdir / "config.json", json.dumps({"config": config}, indent=2) + "\n")
        rows = sweep.run(journal)
    summary = _summary(rows, ["model", "rank", *sweep.swept])
    files.write_text(workdir / "results.csv", tables.to_csv(rows))
    files.write_text(workdir / "results.md", summary + "\n")
    print(f"{summary}\nResults: {workdir / 'results.csv'}")


def _folds(config: Mapping[str, Any]) -> list[Fold]:
    paths, known = ([each] if isinstance(each, str) else each for each in (config["graph"], config["known"]))
    if not paths:
        raise InputError("The config's graph must name a file.")
    graph = read(*paths, **config["read"])
    if config["test"]:
        if config["relation"] or config["by_time"] or config["new_subjects"]:
            raise InputError(
                "A test file takes the place of relation, by_time and new_subjects. Clear those."
            )
        test, *others = (read(path, **config["read"]) for path in (config["test"], *known))
        return [Fold(graph, test, known=others)]
    options = {name: config[name] for name in ("by_time", "new_subjects")}
    pairs = split(graph, config["relation"] or None, config["folds"], **options)
    others = [read(path, **config["read"]) for path in known]
    return [Fold(train, test, config["new_subjects"], others) for train, test in pairs]


def _fingerprint(fold: Fold) -> str:
    """Keeps a work folder from resuming after its files have changed."""
    digest = hashlib.sha256()
    graph: Graph
    for graph in (fold.train, fold.test, *fold.known):
        for array in (graph.links, graph.weights, graph.dates):
            digest.update(array.tobytes())
        digest.update(
            json.dumps([list(graph.entities), list(graph.relations), graph.literals, graph.types]).encode()
        )
    return digest.hexdigest()


def _summary(rows: Sequence[Mapping[str, Any]], settings: Sequence[str]) -> str:
    """Means over the folds and seeds."""
    measures = [name for name in rows[-1] if name not in (*settings, "seed", "fold", "status")]
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(str(row.get(name, "")) for name in settings)].append(row)
    lines = [
        [*label, *(f"{np.mean([row.get(name, np.nan) for row in own]):.3f}" for name in measures)]
        for label, own in groups.items()
    ]
    return tables.markdown([*settings, *measures], lines)
