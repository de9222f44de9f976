"""Settings of RESCAL × seeds × folds of a graph. docs/graphs.md describes the config's fields."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from jtc.doubts import Doubts
from jtc.errors import InputError, check_choice, check_count
from jtc.experiments.runner import Block, Record, Results, Row
from jtc.experiments.settings import alternatives, combinations, is_sweep, with_defaults
from jtc.graph import split
from jtc.graph.batching import fit_many
from jtc.graph.evaluation.measures import check_options, default_ends
from jtc.graph.evaluation.validation import Fold
from jtc.graph.readers.reading import read_each
from jtc.graph.settings import AUTO, Settings
from jtc.report import tables

_DEFAULTS: dict[str, Any] = {
    "graph": [],  # Lists here, since a journal holds a single name as it was given.
    "read": {},
    "test": "",
    "known": [],
    "relation": "",
    "folds": 5,
    "by_time": False,
    "new_subjects": False,
    "ends": "",
    "k": 10,
    "seeds": 1,
    "model": {},
}
_READING = ("subject", "columns", "literals", "types", "merge_names", "read_as")
# These take a sequence as one value.
_NEVER_SWEPT = ("terms", "similar")


class GraphSweep:
    """A `runner.Sweep` with a record for each fit. The config's `model` holds the settings of `graph.fit`."""

    def __init__(self, given: dict[str, Any]) -> None:
        config = with_defaults(given, _DEFAULTS)
        self.folds, model = _folds(config), config["model"]
        self.ends, self.k = config["ends"] or default_ends(config["relation"] or None), config["k"]
        check_count("seeds", config["seeds"])
        check_options(self.ends, self.k)
        if "seed" in model or model.get("rules"):
            raise InputError("A sweep takes its seeds from `seeds`, and takes no rules.")
        axes = {name: value for name, value in model.items() if is_sweep(value) and name not in _NEVER_SWEPT}
        self.swept = [name for name in axes if name != "rank"]
        choices = combinations({**axes, "seed": [*range(config["seeds"])]})
        self.members = [Settings.of(model | choice) for choice in choices]
        if any(member.solver == AUTO for member in self.members):
            raise InputError(
                "A sweep compares settings that you give. For solver auto, use jtc match validate."
            )
        graph = self.folds[0].to_fit()
        self.ranks = [member.for_graph(graph).rank for member in self.members]

        self.about, self.defaults = {"config": config}, _DEFAULTS
        self.identity = {**config, "data": _fingerprint(self.folds[0])}
        self.fit_count = len(self.folds) * len(self.members)

    def fits_in(self, record: Record) -> int:
        return 1

    def blocks(self, records: Iterable[Record]) -> list[Block]:
        done = {(record["fold"], record["member"]) for record in records}
        return [
            (fold, [member for member in range(len(self.members)) if (fold, member) not in done])
            for fold in range(len(self.folds))
        ]

    def run(self, block: Block, progress: Callable[[int], Any]) -> Iterator[Record]:
        number, waiting = block
        fold = self.folds[number]
        for position, matcher in fit_many(fold.to_fit(), [self.members[member] for member in waiting]):
            measures = None if matcher.diverged else fold.measure(matcher, self.ends, self.k)
            yield {"fold": number, "member": waiting[position], "measures": measures}

    def results(self, records: Callable[[], Iterable[Record]]) -> Results:
        """A row for each fit, and one for popularity in each fold."""
        rows, baselines = [], {}
        for record in sorted(records(), key=lambda record: (record["member"], record["fold"])):
            member, fold, measures = self.members[record["member"]], record["fold"], record["measures"]
            row = {"model": "rescal", "rank": self.ranks[record["member"]]}
            row |= {name: getattr(member, name) for name in self.swept} | {"seed": member.seed, "fold": fold}
            row |= {"status": "ok", **measures["rescal"]} if measures else {"status": "diverged"}
            rows.append(row)
            if measures:
                baselines[fold] = {"fold": fold, "status": "ok", **measures["popularity"]}
        rows += [{"model": "popularity", **baseline} for baseline in baselines.values()]
        return Results(_summary(rows, ["model", "rank", *self.swept]), {"results": lambda: rows}, {})


def _folds(config: dict[str, Any]) -> list[Fold]:
    reading = config["read"]
    for name in reading:
        check_choice("field of read:", name, _READING)
    if not alternatives(config["graph"]):
        raise InputError("The config's graph must name a file.")
    others = [[path] for path in (*alternatives(config["known"]), config["test"]) if path]
    try:
        graph, *known = read_each([alternatives(config["graph"]), *others], **reading)
    except Doubts as asked:  # A sweep has no flag for the answers.
        answered = {**reading, **next(asked.proposals())[1]}
        raise InputError(f"{asked}\n\nIf that is right, set the config's read to {answered}.") from None
    if config["test"]:
        if config["relation"] or config["by_time"] or config["new_subjects"]:
            raise InputError(
                "A test file takes the place of relation, by_time and new_subjects. Clear those."
            )
        return [Fold(graph, known[-1], known=known[:-1])]
    options = {name: config[name] for name in ("by_time", "new_subjects")}
    pairs = split(graph, config["relation"] or None, config["folds"], **options)
    return [Fold(train, test, config["new_subjects"], known) for train, test in pairs]


def _fingerprint(fold: Fold) -> str:
    """Keeps a work folder from resuming after its files have changed."""
    digest = hashlib.sha256()
    for graph in (fold.train, fold.test, *fold.known):
        for array in (graph.links, graph.weights, graph.dates):
            digest.update(array.tobytes())
        names = [list(graph.entities), list(graph.relations), graph.literals, graph.types]
        digest.update(json.dumps(names).encode())
    return digest.hexdigest()


def _summary(rows: Sequence[Row], settings: Sequence[str]) -> str:
    """Means over the folds and seeds."""
    measures = [name for name in rows[-1] if name not in (*settings, "seed", "fold", "status")]
    groups = tables.grouped(rows, lambda row: tuple(str(row.get(name, "")) for name in settings))
    lines = [
        [*label, *(f"{np.mean([row.get(name, np.nan) for row in group]):.3f}" for name in measures)]
        for label, group in groups.items()
    ]
    return tables.markdown([*settings, *measures], lines)
