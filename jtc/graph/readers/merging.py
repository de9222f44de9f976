"""Finds names that are one name typed in several ways, and warns of them or merges them."""

import dataclasses
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from jtc.graph.graph import OBJECT, RELATION, SUBJECT, Graph, Literal
from jtc.graph.names import Names, whole

_LEGAL_FORMS = (
    *("inc", "incorporated", "ltd", "limited", "ltée", "ltee", "corp", "corporation", "co", "company", "llc"),
    *("llp", "lp", "ulc", "plc", "pty", "pvt", "gmbh", "ag", "kg", "sa", "sas", "sarl", "srl", "spa", "bv"),
    *("nv", "oy", "sro", "spol"),
)
# Short forms may be spelt out with points, as in s.r.o. Without them, "as" and "ab" are too often words.
_LEGAL_FORM = "|".join([*(r"(?:\. ?)?".join(form) for form in _LEGAL_FORMS), r"a\. ?s", "a/s", r"s r\. ?o"])
_LEGAL_SUFFIX = re.compile(rf"(?<=\S)(?:[ ,]+\(?(?:{_LEGAL_FORM})[.)]*){{1,3}}$")
# These carry meaning: 1.5 is not 15, -1 is not 1, and C# is not C.
_MEANINGFUL = re.compile(r"((?<=\d)\W+(?=\d)|^[-.](?=\d)|[#%])")


def essence(name: str) -> str:
    """What is left of a name without its case, spacing, punctuation and legal suffix."""
    if name.startswith("_:"):  # A blank node's label is arbitrary.
        return name
    if "://" in name:
        return name.casefold()
    plain = " ".join(unicodedata.normalize("NFKC", whole(name)).casefold().replace("&", " and ").split())
    if plain.isalnum():
        return plain
    parts = _MEANINGFUL.split(_LEGAL_SUFFIX.sub("", plain))
    parts[::2] = ("".join(c for c in part if unicodedata.category(c)[0] not in "PZ") for part in parts[::2])
    return "".join(parts) or name


def lookalikes(names: Sequence[str], known: Iterable[str]) -> dict[str, str]:
    """Each of the `names` that is another spelling of a known name, with the first such name."""
    first = {essence(name): name for name in reversed([*known])} if names else {}
    matches = ((name, first.get(essence(name), name)) for name in dict.fromkeys(names))
    return {name: match for name, match in matches if match != name}


def warn_of_lookalikes(graph: Graph) -> None:
    for names, keepers in zip((graph.entities, graph.relations), _keepers(graph), strict=True):
        if alike := list(_merged_names(names, keepers).aliases.items()):
            warnings.warn(
                f"Names that look alike are kept apart, such as {alike[0][1]!r} and {alike[0][0]!r} "
                f"({len(alike):,} in all). To merge them, give --merge-names, or merge_names=True in Python.",
                stacklevel=4,
            )


def merged(graph: Graph, merge_names: bool) -> Graph:
    """The graph with one entity, or relation, for each set of lookalikes, or else only for 2 and 2.0."""
    keepers = _keepers(graph) if merge_names else (_numbers(graph.entities), _numbers(graph.relations))
    if all((kept == np.arange(len(kept))).all() for kept in keepers):
        return graph
    entities, relations = map(_merged_names, (graph.entities, graph.relations), keepers)
    entity_of, relation_of = (np.unique(kept, return_inverse=True)[1] for kept in keepers)
    subject, relation, object_ = graph.links.T
    links = np.stack([entity_of[subject], relation_of[relation], entity_of[object_]], axis=1)
    literals = (Literal(int(entity_of[entity]), *rest) for entity, *rest in graph.literals)  # type: ignore[arg-type]

    def renamed(declared: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
        joined: dict[str, Sequence[str]] = {}
        for name, types in declared.items():
            joined[relations.full(name)] = sorted({*types, *joined.get(relations.full(name), ())})
        return joined

    return dataclasses.replace(
        Graph.from_arrays(entities, relations, links, graph.weights, graph.dates),
        literals=tuple(dict.fromkeys(literals)),
        types={name: np.unique(entity_of[list(members)]).tolist() for name, members in graph.types.items()},
        domains=renamed(graph.domains),
        ranges=renamed(graph.ranges),
    )


def _numbers(names: Names) -> np.ndarray:
    return np.array([names.positions[names.by_number.get(whole(name), name)] for name in names])


def _keepers(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """For each entity, and each relation, the position of the one that it merges into."""
    types = defaultdict(set)
    for name, members in graph.types.items():
        for entity in members:
            types[entity].add(name)
    return (
        _most_used_lookalikes(graph.entities, graph.links[:, [SUBJECT, OBJECT]].ravel(), types),
        _most_used_lookalikes(graph.relations, graph.links[:, RELATION], {}),
    )


def _most_used_lookalikes(names: Names, uses: np.ndarray, types: Mapping[int, set[str]]) -> np.ndarray:
    """Names that have types, but none in common, stay apart: a firm is not the town that it is named for."""
    keepers = np.arange(len(names))
    kept: dict[str, list[int]] = defaultdict(list)
    for position in np.argsort(-np.bincount(uses, minlength=len(names)), kind="stable").tolist():
        alike, own = kept[essence(names[position])], types.get(position)
        fitting = [other for other in alike if not own or own & types.get(other, own)]
        if fitting:
            keepers[position] = fitting[0]
        else:
            alike.append(position)
    return keepers


def _merged_names(names: Names, keepers: np.ndarray) -> Names:
    pairs = [(name, names[keeper]) for name, keeper in zip(names, keepers.tolist(), strict=True)]
    aliases = {name: keeper for name, keeper in pairs if name != keeper}
    return Names(names.kind, (name for name in names if name not in aliases), aliases)
