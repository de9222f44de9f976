"""The file of a saved matcher. docs/formats.md describes it."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from jtc.errors import InputError
from jtc.graph import patterns
from jtc.graph.choice import Choice
from jtc.graph.extensions.terms import Vocabulary
from jtc.graph.graph import Graph, Literal
from jtc.graph.names import Names
from jtc.graph.settings import Rule, Settings
from jtc.graph.solvers.problem import Factors
from jtc.io import archive

KIND = archive.Kind("saved matcher", "jtc_matcher", 2, compressed=False, max_bytes=0)
# The attribute of `Settings` for each stored name. A stored name never changes.
SETTINGS = {
    name: name
    for name in (
        *("rank", "solver", "seed", "iterations", "penalty", "relation_penalty", "term_penalty"),
        *("learning_rate", "negatives", "relation_loss", "loops", "average", "terms", "term_weight", "bins"),
        *("language", "typed", "ageing", "relation_weights", "similarity", "similar"),
    )
}
CHOICE = {name: name for name in ("chosen", "trials", "relation", "links", "measures")}
Parts = tuple[Graph, Settings, Vocabulary, Factors, np.ndarray, patterns.Blend | None, Choice | None]


def write(
    path: str | os.PathLike[str],
    graph: Graph,
    settings: Settings,
    vocabulary: Vocabulary,
    factors: Factors,
    losses: np.ndarray,
    blend: patterns.Blend | None,
    choice: Choice | None,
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
        "aliases": {"entities": graph.entities.aliases, "relations": graph.relations.aliases},
        "blend": blend and {"weights": blend.weights.tolist(), "fitted": blend.fitted},
        "choice": choice and {name: getattr(choice, attribute) for name, attribute in CHOICE.items()},
    }
    arrays = {"A": factors.entities, "R": factors.relations, "V": factors.terms, "loops": factors.loops}
    arrays |= {"links": graph.links, "weights": graph.weights, "dates": graph.dates, "losses": losses}
    archive.write(path, KIND, about, arrays)


def read(path: str | os.PathLike[str], rules: Mapping[str, Rule]) -> Parts:
    with archive.read(path, KIND) as (about, arrays):
        parts = _parts(about, arrays)
        graph, settings = parts[:2]
        ruled_relations = about["settings"]["rules"]
    settings = dataclasses.replace(settings, rules=rules).for_graph(graph)
    if missing := [name for name in ruled_relations if name not in settings.rules]:
        raise InputError(
            f"{path} was fitted with a rule for {missing[0]}, and a file holds no code. "
            f"Pass it again: jtc.graph.load(path, rules={{{missing[0]!r}: ...}})."
        )
    return graph, settings, *parts[2:]


def _parts(about: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Parts:
    aliases = about.get("aliases", {})  # Format 1 has no aliases, blend or choice.
    names = (
        Names("entity", about["entities"], aliases.get("entities")),
        Names("relation", about["relations"], aliases.get("relations")),
    )
    graph = dataclasses.replace(
        Graph.from_arrays(*names, arrays["links"], arrays["weights"], arrays["dates"]),
        literals=tuple(Literal(*literal) for literal in about["literals"]),
        types={name: list(map(int, entities)) for name, entities in about["types"].items()},
        domains=dict(about["domains"]),
        ranges=dict(about["ranges"]),
    )
    given = {SETTINGS[name]: value for name, value in about["settings"].items() if name != "rules"}
    settings, words = Settings(**given).for_graph(graph), about["vocabulary"]
    rarity = np.array(words["rarity"], float).reshape(len(words["terms"])).tolist()
    edges = {field: list(map(float, cuts)) for field, cuts in words["edges"].items()}
    vocabulary = Vocabulary([(field, term) for field, term in words["terms"]], rarity, edges)
    factors = Factors(arrays["A"], arrays["R"], arrays["V"], arrays["loops"])
    rank, relations = settings.rank, len(graph.relations)
    shapes = [
        (len(graph.entities), rank),
        (relations, rank, rank),
        (len(vocabulary.terms), rank),
        (relations,),
    ]
    if [factor.shape for factor in factors if factor.dtype.kind == "f"] != shapes:
        raise ValueError("its factors do not fit its graph")
    blend = choice = None
    if stored := about.get("blend"):
        weights = np.array(stored["weights"], np.float32).reshape(2 * relations, 1 + len(patterns.NAMES))
        blend = patterns.Blend(weights, stored["fitted"])
    if stored := about.get("choice"):
        stored["trials"] = list(map(tuple, stored["trials"]))
        choice = Choice(**{attribute: stored[name] for name, attribute in CHOICE.items()})
        str(choice)  # Fails here, and not in use, if it lacks a measure.
    return graph, settings, vocabulary, factors, arrays["losses"], blend, choice
