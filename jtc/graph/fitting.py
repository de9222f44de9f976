"""Fits a graph, with the solver that is named or with what ranks held-out links best."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError, check_choice, check_flag
from jtc.graph import ranking
from jtc.graph.batching import fit_many
from jtc.graph.choosing.search import Search
from jtc.graph.graph import Graph
from jtc.graph.matcher import Matcher
from jtc.graph.names import Names
from jtc.graph.settings import AUTO, SOLVERS, Settings

_UNSET_BY_NONE = ("rank", "iterations", "penalty", "relation_penalty", "term_penalty", "negatives")


def fit(
    graph: Graph,
    rank: int | None = None,
    solver: str = AUTO,
    seed: int = 0,
    *,
    relation: str | None = None,
    devices: Sequence[Any] | None = None,
    progress: bool = False,
    **settings: Any,
) -> Matcher:
    """Factorises a graph by RESCAL, to rank its missing links.

    Args:
      graph: from `read`, `Graph.from_triples` or `Graph.from_arrays`.
      rank: the length of an entity's row of A. With a solver named, 64 or the number of entities.
      solver: "als", "gradient", or "auto", which chooses the solver and the settings that are not given on
        held-out links, and adds patterns counted from the known links to the score.
      seed: of the start, the batches and the held-out links.
      relation: the one whose objects will be asked for. Only its links are then held out.
      devices: shard the links over these, as in `jax.devices()`.
      progress: show each trial and the choice on standard error.
      **settings: of the solvers and the extensions, such as `penalty`, `terms` and `rules`.

    Returns:
      The matcher. It comes with a warning if it does not beat popularity on the held-out links.

    Examples:
      >>> import jtc
      >>> graph = jtc.graph.read("synthetic_awards", merge_names=True)
      >>> len(jtc.graph.fit(graph, 16, "gradient").top("C001", "supplier", k=3))
      3
    """
    named = {"rank": rank, "seed": seed, **settings}
    given = {name: value for name, value in named.items() if value is not None or name not in _UNSET_BY_NONE}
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
