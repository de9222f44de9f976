"""Fits a graph, with the solver that is named or with what ranks held-out links best."""

import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError, check_choice, check_flag
from jtc.graph import ranking
from jtc.graph.batching import fit_many
from jtc.graph.choosing.search import Search
from jtc.graph.graph import Graph
from jtc.graph.matcher import Matcher
from jtc.graph.names import Names
from jtc.graph.settings import AUTO, GRADIENT_ONLY, SOLVERS, Settings

_UNSET_BY_NONE = ("rank", "iterations", "penalty", "relation_penalty", "term_penalty", "negatives")


def fit(
    graph: Graph,
    rank: int | None = None,
    solver: str | None = None,
    seed: int = 0,
    *,
    relation: str | None = None,
    devices: Sequence[Any] | None = None,
    progress: bool = False,
    **settings: Any,
) -> Matcher:
    """Factorises `graph`. docs/graphs.md lists the `settings`. The links are sharded over `devices`.

    Unless a solver is named, the settings that are not given are chosen on held-out links: those of
    `relation`, if its objects are what will be asked for. The matcher's `choice` then says what was chosen.
    """
    given = {
        name: value
        for name, value in {"rank": rank, "seed": seed, **settings}.items()
        if value is not None or name not in _UNSET_BY_NONE
    }
    solver = _implied_solver(given, devices) if solver is None else solver
    check_choice("solver", solver, [AUTO, *SOLVERS])
    check_flag("progress", progress)
    checked = Settings.of(given | {"solver": "gradient" if solver == AUTO else solver}).for_graph(graph)
    if checked.similar and not checked.similarity:
        raise InputError("The pairs in similar take effect only with a similarity above 0.")
    if relation is not None:
        graph.relations.index(relation)
    if solver == AUTO:
        matcher = Search(graph, given, relation, devices, progress).matcher()
    else:
        [(_, matcher)] = fit_many(graph, [checked], devices, progress)
    if matcher.diverged:
        raise InputError("The fit diverged. Raise the penalty, or lower the learning rate or the weights.")
    if progress and matcher.choice:
        print(matcher.choice, file=sys.stderr)
    for doubt in _doubts(matcher):
        warnings.warn(doubt, stacklevel=2)
    return matcher


def _implied_solver(given: Mapping[str, Any], devices: Sequence[Any] | None) -> str:
    """ALS was once the default, and a call with a setting of only one solver still gets it."""
    if named := [name for name in GRADIENT_ONLY if name in given]:
        warnings.warn(
            f"{named[0]} is a setting of the gradient solver, but with no solver named it gives als. "
            "Name gradient or auto as the solver.",
            stacklevel=3,
        )
    return "als" if named or devices else AUTO


def _doubts(matcher: Matcher) -> Iterator[str]:
    measures = matcher.choice.measures if matcher.choice else {}
    if measures and measures["rescal"]["mrr"] <= measures["popularity"]["mrr"]:
        yield (
            f"The matcher does not beat popularity on held-out links: its MRR is "
            f"{measures['rescal']['mrr']:.3f}, against {measures['popularity']['mrr']:.3f}."
        )
    if matcher.blend is None and (unfitted := _unfitted(matcher)):
        yield (
            f"All scores are near zero for: {unfitted.sample()}. Raise the rank or the weight of "
            "these relations, lower the penalty, or use the gradient solver."
        )


def _unfitted(matcher: Matcher) -> Names:
    """The relations whose links all score near zero, as the sparsest do in ALS if the rank is too low."""
    graph, names = matcher.graph, []
    for relation, name in enumerate(graph.relations):
        links = graph.of_relation(relation)
        if len(links) and matcher.settings.relation_weights.get(name, 1):
            scores = ranking.of_links(matcher.factors, links[:: 1 + len(links) // 1000])
            names += [name] * bool(np.abs(scores).max() < 1e-9)
    return Names("relation", names)
