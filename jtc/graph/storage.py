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
from jtc.graph.fitted import Fitted
from jtc.graph.graph import Graph, Literal
from jtc.graph.names import Names
from jtc.graph.settings import Rule, Settings
from jtc.graph.solvers.problem import Factors
from jtc.io import archive, migrations

KIND = archive.Kind("saved matcher", "jtc_matcher", migrations.MATCHER, compressed=False, max_bytes=0)


def write(path: str | os.PathLike[str], fitted: Fitted) -> None:
    graph, vocabulary, factors, blend = fitted.graph, fitted.vocabulary, fitted.factors, fitted.blend
    about = {
        "entities": list(graph.entities),
        "relations": list(graph.relations),
        "literals": graph.literals,
        "types": graph.types,
        "domains": graph.domains,
        "ranges": graph.ranges,
        "settings": {**vars(fitted.settings), "rules": list(fitted.settings.rules)},
        "vocabulary": {"terms": vocabulary.terms, "rarity": vocabulary.rarity, "edges": vocabulary.edges},
        "aliases": {"entities": graph.entities.aliases, "relations": graph.relations.aliases},
        "blend": blend and {"weights": blend.weights.tolist(), "fitted": blend.fitted},
        "choice": fitted.choice and vars(fitted.choice),
    }
    arrays = {"A": factors.entities, "R": factors.relations, "V": factors.terms, "loops": factors.loops}
    arrays |= {"links": graph.links, "weights": graph.weights, "dates": graph.dates, "losses": fitted.losses}
    archive.write(path, KIND, about, arrays)


def read(path: str | os.PathLike[str], rules: Mapping[str, Rule]) -> Fitted:
    with archive.read(path, KIND) as (about, arrays):
        fitted, ruled_relations = _fitted(about, arrays), about["settings"]["rules"]
    settings = dataclasses.replace(fitted.settings, rules=rules).for_graph(fitted.graph)
    if missing := [name for name in ruled_relations if name not in settings.rules]:
        raise InputError(
            f"{path} was fitted with a rule for {missing[0]}, and a file holds no code. "
            f"Pass it again: jtc.graph.load(path, rules={{{missing[0]!r}: ...}})."
        )
    return dataclasses.replace(fitted, settings=settings)


def _fitted(about: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Fitted:
    entities = Names("entity", about["entities"], about["aliases"]["entities"])
    relations = Names("relation", about["relations"], about["aliases"]["relations"])
    graph = dataclasses.replace(
        Graph.from_arrays(entities, relations, arrays["links"], arrays["weights"], arrays["dates"]),
        literals=tuple(Literal(*literal) for literal in about["literals"]),
        types={name: list(map(int, entities)) for name, entities in about["types"].items()},
        domains=dict(about["domains"]),
        ranges=dict(about["ranges"]),
    )
    settings, words = Settings(**about["settings"] | {"rules": {}}).for_graph(graph), about["vocabulary"]
    rarity = np.array(words["rarity"], float).reshape(len(words["terms"])).tolist()
    edges = {field: list(map(float, cuts)) for field, cuts in words["edges"].items()}
    vocabulary = Vocabulary([(field, term) for field, term in words["terms"]], rarity, edges)
    factors = Factors(arrays["A"], arrays["R"], arrays["V"], arrays["loops"])
    rank, count = settings.rank, len(relations)
    shapes = [(len(entities), rank), (count, rank, rank), (len(vocabulary.terms), rank), (count,)]
    if [factor.shape for factor in factors if factor.dtype.kind == "f"] != shapes:
        raise ValueError("its factors do not fit its graph")
    blend = choice = None
    if stored := about["blend"]:
        weights = np.array(stored["weights"], np.float32).reshape(2 * count, 1 + len(patterns.NAMES))
        blend = patterns.Blend(weights, stored["fitted"])
    if stored := about["choice"]:
        choice = Choice(**stored | {"trials": list(map(tuple, stored["trials"]))})
        str(choice)  # Fails here, and not in use, if it lacks a measure.
    return Fitted(graph, settings, vocabulary, factors, arrays["losses"], blend, choice)
