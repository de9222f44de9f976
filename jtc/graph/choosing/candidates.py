"""The settings that the default tries, and what each costs."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from jtc.graph.extensions.terms import label, words
from jtc.graph.graph import Graph
from jtc.graph.settings import Settings

# Costs are counts of multiplications, not seconds, so that a choice does not depend on the machine.
BUDGET = 8e11
_PASSES = (10, 20)
_LINKS_VISITED = 500_000  # By all the passes, as far as `_PASSES` allows.
_MOST_LINKS_VISITED = 40_000_000
_FEWEST_PASSES = 4
_RANKS = (64, 128)
_LINKS_FOR_THE_HIGHER_RANK = 2**14
_PENALTY_STEP = 2.5
_DENSE = 10  # Links for each entity. With fewer, more rank or more to predict only overfits.
_MOST_PARAMETERS = 2**25  # For a higher rank to be tried: about a gigabyte in training.
Changes = list[dict[str, Any]]


def completed(graph: Graph, named: Mapping[str, Any]) -> Settings:
    """The settings, with short training and averaged passes where the gradient solver's are not named."""
    settings = Settings.of(named)
    if settings.solver == "gradient":
        passes = min(max(_LINKS_VISITED // len(graph), _PASSES[0]), _PASSES[1])
        passes = min(passes, max(_MOST_LINKS_VISITED // len(graph), _FEWEST_PASSES))
        passes = max(passes, named.get("average", 1)) if settings.iterations is None else settings.iterations
        settings = dataclasses.replace(settings, iterations=passes).for_graph(graph)
        return dataclasses.replace(settings, average=named.get("average", max(passes // 2, 1)))
    return settings.for_graph(graph)


def first(graph: Graph, given: Mapping[str, Any]) -> dict[str, Any]:
    """Where the search starts, which is also the choice if nothing can be held out."""
    start = {"solver": "gradient", **given}
    if "rank" not in given and len(graph) >= _LINKS_FOR_THE_HIGHER_RANK and len(graph.entities) > _RANKS[1]:
        higher = start | {"rank": _RANKS[1]}
        is_small = _parameters(graph, _RANKS[1]) <= _MOST_PARAMETERS
        if is_small and cost(graph, completed(graph, higher)) <= BUDGET / 2:
            return higher
    return start


def changes(graph: Graph, best: Callable[[], Settings]) -> Iterator[Changes]:
    """Changes to the best settings so far, those that matter most first. A list is tried as one batch."""
    if graph.types:
        yield [{"typed": False}]
    if graph.literals:
        yield [{"terms": ()}]
    if _has_worded_names(graph):
        yield [{"terms": (*best().terms, "names")}]
    yield [{"solver": "als"}]
    is_dense = len(graph) >= _DENSE * len(graph.entities)
    if is_dense and best().solver == "gradient" and len(graph.relations) > 1:
        yield [{"relation_loss": 1.0}]
    yield [{"penalty": best().penalty * _PENALTY_STEP**power} for power in (-1, 1)]
    rank = min(2 * best().rank, len(graph.entities)) if is_dense else max(best().rank // 2, 1)
    if rank != best().rank and _parameters(graph, rank) <= _MOST_PARAMETERS:
        yield [{"rank": rank}]


def cost(graph: Graph, settings: Settings) -> float:
    rank, entities = settings.rank, len(graph.entities)
    terms = 2 * (entities * ("names" in settings.terms) + len(graph) * ("links" in settings.terms))
    if "literals" in settings.terms:
        terms += sum(1 + str(literal.value).count(" ") for literal in graph.literals)
    if settings.solver == "als":
        return settings.iterations * rank * (rank * (len(graph) + entities) + 16 * terms)
    rivals = entities if settings.negatives == "all" else settings.negatives
    products = 2 + bool(settings.relation_loss) * len(graph.relations)
    # The constants stand for gathering and updating rows, which takes longer than its arithmetic.
    return settings.iterations * rank * (len(graph) * (2 * rivals + products * rank + 512) + 512 * terms)


def _parameters(graph: Graph, rank: int) -> int:
    return rank * (len(graph.entities) + rank * len(graph.relations))


def _has_worded_names(graph: Graph) -> bool:
    """Whether names can share words. Codes such as Q42 cannot."""
    sample = list(graph.entities)[:: 1 + len(graph.entities) // 1000]
    return sum(len(words(label(name))) > 1 for name in sample) > len(sample) / 20
