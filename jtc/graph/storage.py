"""The file of a saved matcher: a NumPy archive of plain arrays and JSON. docs/graphs.md describes it."""

import dataclasses
import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from jtc.errors import InputError, check_format
from jtc.graph.graph import Graph, Literal
from jtc.graph.settings import Rule, Settings
from jtc.graph.solvers.problem import Factors
from jtc.graph.terms import Vocabulary
from jtc.io import files

FORMAT = 1
Parts = tuple[Graph, Settings, Vocabulary, Factors, np.ndarray]


def check_target(path: str | os.PathLike[str]) -> None:
    if not Path(path).parent.is_dir():
        raise InputError(f"Cannot save {path}: there is no folder {Path(path).parent}.")
    if Path(path).is_dir():
        raise InputError(f"Cannot save {path}: it is a folder.")


def write(
    path: str | os.PathLike[str],
    graph: Graph,
    settings: Settings,
    vocabulary: Vocabulary,
    factors: Factors,
    losses: np.ndarray,
) -> None:
    check_target(path)
    about = {
        "jtc_matcher": FORMAT,
        "entities": list(graph.entities),
        "relations": list(graph.relations),
        **{name: getattr(graph, name) for name in ("literals", "types", "domains", "ranges")},
        "settings": {**vars(settings), "rules": list(settings.rules)},
        "vocabulary": {name: getattr(vocabulary, name) for name in ("terms", "rarity", "edges")},
    }
    text = np.frombuffer(json.dumps(about, default=lambda number: number.item()).encode(), np.uint8)
    A, R, V, loops = factors
    arrays = {"links": graph.links, "weights": graph.weights, "dates": graph.dates, "losses": losses}
    with files.replacing(path) as file:
        np.savez(file, allow_pickle=False, about=text, A=A, R=R, V=V, loops=loops, **arrays)


def read(path: str | os.PathLike[str], rules: Mapping[str, Rule]) -> Parts:
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}.")
    with Path(path).open("rb") as file:
        try:
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            # Nothing in it is compressed, so a small file cannot ask for much memory.
            if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > Path(path).stat().st_size:
                raise ValueError("it is compressed")
            about = json.loads(archive["about"].tobytes())
            version = about["jtc_matcher"]
            if version == FORMAT:
                graph, settings, vocabulary, factors, losses = _parts(about, archive)
        except Exception as error:  # A damaged file can fail anywhere in zipfile, NumPy or json.
            raise InputError(f"{path} is damaged, or is not a saved matcher: {error}") from error
    check_format(path, version, FORMAT)
    settings = dataclasses.replace(settings, rules=rules).for_graph(graph)
    if missing := [name for name in about["settings"]["rules"] if name not in settings.rules]:
        raise InputError(
            f"{path} was fitted with a rule for {missing[0]}, and a file holds no code. "
            f"Pass it again: jtc.graph.load(path, rules={{{missing[0]!r}: ...}})."
        )
    return graph, settings, vocabulary, factors, losses


def _parts(about: dict, archive: Mapping[str, np.ndarray]) -> Parts:
    graph = dataclasses.replace(
        Graph.from_arrays(
            about["entities"], about["relations"], archive["links"], archive["weights"], archive["dates"]
        ),
        literals=tuple(Literal(*each) for each in about["literals"]),
        **{name: about[name] for name in ("types", "domains", "ranges")},
    )
    settings = Settings(**about["settings"] | {"rules": {}}).for_graph(graph)
    vocabulary = Vocabulary(**about["vocabulary"] | {"terms": list(map(tuple, about["vocabulary"]["terms"]))})
    factors = Factors(*(archive[name] for name in ("A", "R", "V", "loops")))
    rank, relations = settings.rank, len(graph.relations)
    shapes = [
        (len(graph.entities), rank),
        (relations, rank, rank),
        (len(vocabulary.terms), rank),
        (relations,),
    ]
    if [each.shape for each in factors] != shapes:
        raise ValueError("its factors do not fit its graph")
    return graph, settings, vocabulary, factors, archive["losses"]
