"""The file of a saved matcher. docs/formats.md describes it."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from jtc.errors import InputError
from jtc.graph.extensions.terms import Vocabulary
from jtc.graph.graph import Graph, Literal
from jtc.graph.settings import Rule, Settings
from jtc.graph.solvers.problem import Factors
from jtc.io import archive

KIND = archive.Kind("saved matcher", "jtc_matcher", 1, compressed=False, max_bytes=0)
# The attribute of `Settings` for each stored name. A stored name never changes.
SETTINGS = {
    name: name
    for name in (
        *("rank", "solver", "seed", "iterations", "penalty", "relation_penalty", "term_penalty"),
        *("learning_rate", "negatives", "relation_loss", "loops", "average", "terms", "term_weight", "bins"),
        *("language", "typed", "ageing", "relation_weights", "similarity", "similar"),
    )
}
Parts = tuple[Graph, Settings, Vocabulary, Factors, np.ndarray]


def write(
    path: str | os.PathLike[str],
    graph: Graph,
    settings: Settings,
    vocabulary: Vocabulary,
    factors: Factors,
    losses: np.ndarray,
) -> None:
    stored_settings = {name: getattr(settings, attribute) for name, attribute in SETTINGS.items()}
    about = {
        "entities": list(graph.entities),
        "relations": list(graph.relations),
        "literals": graph.literals,
        "types": graph.types,
        "domains": graph.domains,
        "ranges": graph.ranges,
        "settings": {**stored_settings, "rules": list(settings.rules)},
        "vocabulary": {"terms": vocabulary.terms, "rarity": vocabulary.rarity, "edges": vocabulary.edges},
    }
    arrays = {"A": factors.entities, "R": factors.relations, "V": factors.terms, "loops": factors.loops}
    arrays |= {"links": graph.links, "weights": graph.weights, "dates": graph.dates, "losses": losses}
    archive.write(path, KIND, about, arrays)


def read(path: str | os.PathLike[str], rules: Mapping[str, Rule]) -> Parts:
    with archive.read(path, KIND) as (about, arrays):
        graph, settings, vocabulary, factors, losses = _parts(about, arrays)
        ruled_relations = about["settings"]["rules"]
    settings = dataclasses.replace(settings, rules=rules).for_graph(graph)
    if missing := [name for name in ruled_relations if name not in settings.rules]:
        raise InputError(
            f"{path} was fitted with a rule for {missing[0]}, and a file holds no code. "
            f"Pass it again: jtc.graph.load(path, rules={{{missing[0]!r}: ...}})."
        )
    return graph, settings, vocabulary, factors, losses


def _parts(about: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Parts:
    graph = dataclasses.replace(
        Graph.from_arrays(
            about["entities"], about["relations"], arrays["links"], arrays["weights"], arrays["dates"]
        ),
        literals=tuple(Literal(*literal) for literal in about["literals"]),
        types=about["types"],
        domains=about["domains"],
        ranges=about["ranges"],
    )
    given = {SETTINGS[name]: value for name, value in about["settings"].items() if name != "rules"}
    settings, words = Settings(**given).for_graph(graph), about["vocabulary"]
    vocabulary = Vocabulary(list(map(tuple, words["terms"])), words["rarity"], words["edges"])
    factors = Factors(arrays["A"], arrays["R"], arrays["V"], arrays["loops"])
    rank, relations = settings.rank, len(graph.relations)
    shapes = [
        (len(graph.entities), rank),
        (relations, rank, rank),
        (len(vocabulary.terms), rank),
        (relations,),
    ]
    if [factor.shape for factor in factors] != shapes:
        raise ValueError("its factors do not fit its graph")
    return graph, settings, vocabulary, factors, arrays["losses"]
